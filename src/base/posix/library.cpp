#include "cumatrix/base/library.hpp"

#include <dlfcn.h>
#ifdef __linux__
#include <link.h>
#else
#include <mach-o/dyld.h>
#endif

#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix {

SharedLibrary::SharedLibrary(const Path& name) : m_handle(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (m_handle == nullptr) throw SystemError(dlerror());
}

void* SharedLibrary::symbol(const std::string& name) const {
  return dlsym(m_handle, name.c_str());
}

Path SharedLibrary::path() const {
#ifdef __linux__
  const link_map* map = nullptr;
  if (dlinfo(m_handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0) {
    return std::filesystem::weakly_canonical(map->l_name);
  }
#else
  for (auto image = _dyld_image_count(); image-- > 0;) {
    const char* name = _dyld_get_image_name(image);
    if (dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD) == m_handle)
      return std::filesystem::weakly_canonical(name);
  }
#endif
  throw SystemError("cannot find out which file a library was loaded from");
}

}  // namespace cumatrix
