#include "cumatrix/base/library.hpp"

#include "base/windows/api.hpp"
#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix {

SharedLibrary::SharedLibrary(const Path& name) : m_handle(nullptr) {
  DWORD search = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
  Path file = name;
  if (name.has_parent_path()) {
    file = std::filesystem::absolute(name).make_preferred();
    search |= LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
    // NVRTC opens its builtins library later, by bare name, and must get the one beside it.
    SetDllDirectoryW(file.parent_path().c_str());
  }
  m_handle = LoadLibraryExW(file.c_str(), nullptr, search);
  if (m_handle == nullptr) {
    const std::string reason = os::error_text();
    throw SystemError(name.generic_string() + ": " + reason);
  }
}

void* SharedLibrary::symbol(const std::string& name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(m_handle), name.c_str()));
}

Path SharedLibrary::path() const {
  std::wstring name(1 << 15, L'\0');
  name.resize(GetModuleFileNameW(static_cast<HMODULE>(m_handle), name.data(), DWORD(name.size())));
  if (name.empty()) throw SystemError("cannot find out which file a library was loaded from");
  return name;
}

}  // namespace cumatrix
