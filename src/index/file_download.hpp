#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "cumatrix/index/client.hpp"
#include "index/source.hpp"

namespace cumatrix::index {

/// One planned file on its way into the cache. A plan holds no addresses, so it asks the index where the file
/// is.
class FileDownload : public std::enable_shared_from_this<FileDownload> {
public:
  FileDownload(WantedFile wanted, Source& source, Services& services);

  /// Takes the next step if it can, but for the transfer itself unless it `may_start`. False once there is a
  /// result.
  bool advance(bool may_start);
  bool is_urgent() const { return m_wanted.urgent; }
  /// A failure, if it has not finished.
  Download result() const;

private:
  void request(const DistributionFile& file);
  void arrive(const std::string& digest);
  void doubt_absence(const std::string& reason);
  void end(State state, const std::string& reason);

  WantedFile m_wanted;
  Source& m_source;
  Services& m_services;
  Download m_result;
  Path m_cached;
  bool m_requested = false;
  int m_doubts = 0;
  std::optional<std::chrono::steady_clock::time_point> m_ask_again;
};

}  // namespace cumatrix::index
