#pragma once

#include <stdexcept>
#include <string>

#include "run/cache/tree.hpp"
#include "run/cache/zip_stream.hpp"

// A wheel as a tree. What goes into site-packages as it is, we link. The rest is left to the installer, as a
// wheel of its own: the metadata, from which it makes scripts, and the files that go elsewhere.
namespace cumatrix::run {

inline constexpr std::string_view k_site = "site/";
inline constexpr std::string_view k_rest_wheel = "/rest.whl";
/// The lines of RECORD for what is under k_site.
inline constexpr std::string_view k_site_record = "/record";
/// The name of the .dist-info folder, the version in METADATA, then each member of the rest; a line each.
inline constexpr std::string_view k_rest_list = "/rest";

/// what() says what is wrong with it: "it has no RECORD".
class UnfitWheel : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Gets ahead with a wheel that is still on its way.
StreamedMembers unpack_arriving_wheel(GrowingFile& wheel, const std::string& root);

/// Fills `root`, keeping those of the `streamed` files that are right. Throws UnfitWheel.
Checksums unpack_wheel(const Path& wheel, const std::string& root, StreamedMembers streamed);

/// A member of the rest of the wheel that was unpacked into `root`.
std::string read_from_rest(const std::string& root, const std::string& name);

}  // namespace cumatrix::run
