#include "base/windows/api.hpp"

#include <fmt/format.h>

#include <array>

namespace cumatrix::os {

std::wstring widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), int(text.size()), wide.data(), int(wide.size())));
  return wide;
}

std::string narrow(std::wstring_view text) {
  std::string bytes(text.size() * 3, '\0');
  bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), int(text.size()), bytes.data(), int(bytes.size()),
                                   nullptr, nullptr));
  return bytes;
}

std::string error_text(DWORD error) {
  std::array<wchar_t, 512> buffer{};
  const DWORD size = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr,
                                    error, 0, buffer.data(), DWORD(buffer.size()), nullptr);
  const std::string text = narrow({buffer.data(), size});
  return fmt::format("{} (error {})", text.substr(0, text.find_last_not_of(". \r\n") + 1), error);
}

}  // namespace cumatrix::os
