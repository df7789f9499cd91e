#pragma once

#include <memory>
#include <string>

#include "cumatrix/packaging/distribution.hpp"
#include "cumatrix/packaging/metadata.hpp"

namespace cumatrix::resolve {

enum class State {
  waiting,  ///< Not yet: the solver asks again when it is next advanced.
  ready,
  absent,  ///< There is no such project. Of metadata, this counts as `failed`.
  failed,  ///< Could not find out.
};

template <class Value>
struct Answer {
  State state = State::waiting;
  std::shared_ptr<const Value> value;  ///< Set when ready.
  std::string reason;                  ///< Set when failed: one line that names what was asked.
};

/// Where one resolution learns about packages. No call may block: asking is what starts a request.
/// A solver repeats a question only while its answer is `waiting`. Names are normalised.
class Provider {
public:
  virtual ~Provider() = default;

  virtual Answer<Listing> listing(const std::string& name) = 0;
  /// `wheel` is a file of listing(name).
  virtual Answer<CoreMetadata> metadata(const std::string& name, const DistributionFile& wheel) = 0;
  /// Where listing(name) looks, as the subject of a sentence: "the default index", "index torch/cu130".
  virtual std::string source_of(const std::string& name) const = 0;
};

}  // namespace cumatrix::resolve
