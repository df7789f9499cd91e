#pragma once

#include <fmt/format.h>
#include <uv.h>

#include <algorithm>
#include <string_view>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/files.hpp"

// Files are reached through libuv, since mingw's std::filesystem cannot take Windows' long paths.
namespace cumatrix {

/// Makes one of libuv's file calls synchronously. Negative results are its error codes.
template <typename Function, typename... Arguments>
int file_call(Function function, Arguments... arguments) {
  uv_fs_t request;
  const int result = function(nullptr, &request, arguments..., nullptr);
  uv_fs_req_cleanup(&request);
  return result;
}

[[noreturn]] inline void fail_to(std::string_view verb, const Path& path, std::string_view reason) {
  throw SystemError(fmt::format("cannot {} {}: {}", verb, path.generic_string(), reason));
}

template <typename Name>
void check_call(int result, std::string_view verb, const Name& path) {
  if (result < 0) fail_to(verb, path, uv_strerror(result));
}

template <typename Name>
void write_all(int descriptor, std::string_view bytes, const Name& path) {
  check_call(descriptor, "write", path);
  while (!bytes.empty()) {
    const auto size = static_cast<unsigned>(std::min<std::size_t>(bytes.size(), 1 << 30));
    const uv_buf_t buffer = uv_buf_init(const_cast<char*>(bytes.data()), size);
    const int count = file_call(uv_fs_write, descriptor, &buffer, 1U, -1);
    check_call(count, "write", path);
    bytes.remove_prefix(count);
  }
}

}  // namespace cumatrix
