#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

namespace cumatrix::os {

/// What is not valid in either encoding becomes U+FFFD.
std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);

/// The system's words for an error code.
std::string error_text(DWORD error = GetLastError());

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

}  // namespace cumatrix::os
