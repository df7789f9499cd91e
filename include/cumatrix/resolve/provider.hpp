#pragma once

#include <string>

#include "cumatrix/packaging/answer.hpp"
#include "cumatrix/packaging/distribution.hpp"
#include "cumatrix/packaging/metadata.hpp"

namespace cumatrix::resolve {

/// Where one resolution learns about packages. No call may block: asking is what starts a request.
/// A solver repeats a question only while its answer is `waiting`. Names are normalised.
class Provider {
public:
  virtual ~Provider() = default;

  virtual Answer<Listing> listing(const std::string& name) = 0;
  /// `wheel` is a file of listing(name). Here `absent` counts as `failed`.
  virtual Answer<CoreMetadata> metadata(const std::string& name, const DistributionFile& wheel) = 0;
  /// This wheel will probably be taken, so what else is wanted of it may be asked for now.
  virtual void expect(const std::string& /*name*/, const DistributionFile& /*wheel*/) {}
  /// Where listing(name) looks, as the subject of a sentence: "the default index", "index torch/cu130".
  virtual std::string source_of(const std::string& name) const = 0;
};

}  // namespace cumatrix::resolve
