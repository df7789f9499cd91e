// Input: a wheel's METADATA file.
#include "cumatrix/packaging/metadata.hpp"

#include <optional>

#include "fuzz.hpp"

using namespace cumatrix;

void fuzz(std::string_view input) {
  std::optional<CoreMetadata> whole;
  try {
    whole = CoreMetadata::parse(input);
  } catch (const ParseError&) {
    return;
  }
  const CoreMetadata cut = CoreMetadata::parse(CoreMetadata::essentials(input));
  require(cut.name == whole->name && cut.version == whole->version && cut.fault == whole->fault &&
              cut.requires_python == whole->requires_python && cut.requires_dist == whole->requires_dist &&
              cut.provides_extra == whole->provides_extra,
          "the essentials give the same metadata");
}
