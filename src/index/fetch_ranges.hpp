#pragma once

#include "cumatrix/binaries/read.hpp"
#include "index/fetch.hpp"

// Parts of a wheel. Neither ever costs the whole of a large one. Each calls exactly one of its callbacks.
namespace cumatrix::index {

inline constexpr const char* k_no_ranges = "the index serves no parts of files";

/// Gets why the part cannot be had however often we ask, as a clause.
using OnUnreadable = std::function<void(const std::string& reason)>;

void fetch_directory(Http& http, const Address& index, const DistributionFile& wheel,
                     std::function<void(binaries::Directory)> on_directory, OnUnreadable on_unreadable,
                     OnFailure on_failure);

/// Streams the member's packed bytes to `path`.
void fetch_member(Http& http, const Address& index, const DistributionFile& wheel,
                  const binaries::Member& member, const Path& path,
                  std::function<void(binaries::MemberInFile)> on_member, OnUnreadable on_unreadable,
                  OnFailure on_failure);

}  // namespace cumatrix::index
