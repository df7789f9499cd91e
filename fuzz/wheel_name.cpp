// Input: file names, one a line.
#include <algorithm>
#include <vector>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/distribution.hpp"
#include "cumatrix/packaging/tags.hpp"
#include "fuzz.hpp"

using namespace cumatrix;

void fuzz(std::string_view input) {
  static const std::vector<TagSet> k_targets = {TagSet({3, 12, false, Os::linux, Arch::amd64}),
                                                TagSet({3, 15, true, Os::windows, Arch::arm64})};
  std::vector<DistributionFile> files;
  std::size_t ours = 0;
  for (const std::string& line : split(input, '\n')) {
    files.push_back({.filename = line});
    const auto wheel = WheelName::parse(line);
    if (!wheel) continue;
    ours += wheel->name == "a-b" ? 1 : 0;
    require(line.find_first_of("/\\:") == std::string::npos, "a wheel's name is no path");
    require(WheelTags::parse(wheel->tags.to_string()) == wheel->tags, "tags read back from their text");
    for (const TagSet& target : k_targets) {
      require(!target.rank(*wheel) || (target.fits_python(wheel->tags) && target.fits_platform(wheel->tags)),
              "a wheel that fits does so in both respects");
    }
  }
  const Listing listing("a-b", files);
  std::size_t listed = 0;
  for (const Listing::Release& release : listing.releases()) {
    require(listing.find(release.version) == &release, "releases are sorted and distinct");
    listed += release.wheels.size();
  }
  require(listed == ours, "a listing holds just the project's valid wheels");
}
