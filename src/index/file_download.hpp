#pragma once

#include <memory>
#include <string>

#include "cumatrix/index/client.hpp"
#include "index/source.hpp"

namespace cumatrix::index {

/// One planned file on its way into the cache. A plan holds no addresses, so it asks the index where the file
/// is.
class FileDownload : public std::enable_shared_from_this<FileDownload> {
public:
  FileDownload(WantedFile wanted, Source& source, Services& services);

  /// Takes the next step if it can. False once there is a result.
  bool advance();
  /// A failure, if it has not finished.
  Download result() const;

private:
  void request(const DistributionFile& file);
  void end(State state, const std::string& reason);

  WantedFile m_wanted;
  Source& m_source;
  Services& m_services;
  Download m_result;
  bool m_requested = false;
};

}  // namespace cumatrix::index
