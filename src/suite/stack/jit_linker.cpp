#include "suite/stack/jit_linker.hpp"

#include <fmt/format.h>

#include <memory>

#include "cumatrix/base/text.hpp"
#include "suite/context.hpp"

namespace cumatrix::suite {
namespace {

/// Its calls take only pointers and integers, and return 0 for success.
template <typename... Arguments>
int call_linker(const SharedLibrary& library, const std::string& name, Arguments... arguments) {
  // Plain names came with 12.3.
  void* symbol = library.symbol("nvJitLink" + name);
  if (!symbol) symbol = library.symbol(fmt::format("__nvJitLink{}_12_0", name));
  return symbol ? reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...) : -1;
}

std::string linker_product(const SharedLibrary& library, void* handle, const std::string& what) {
  std::size_t size = 0;
  call_linker(library, "Get" + what + "Size", handle, &size);
  std::string bytes(size, '\0');
  if (size > 0) call_linker(library, "Get" + what, handle, bytes.data());
  return bytes;
}

}  // namespace

std::optional<int> JitLinker::version() const {
  unsigned major = 0;
  unsigned minor = 0;
  if (call_linker(m_library, "Version", &major, &minor) != 0) return std::nullopt;
  return static_cast<int>(major * 1000 + minor * 10);
}

std::string JitLinker::link(Input kind, const std::array<std::string, 2>& units, int target) const {
  const std::string architecture = fmt::format("-arch=sm_{}", target);
  std::array options{architecture.c_str(), "-lto"};
  void* handle = nullptr;
  const int created =
      call_linker(m_library, "Create", &handle, kind == Input::lto_ir ? 2U : 1U, options.data());
  expect(created == 0, fmt::format("nvJitLinkCreate for sm_{} returned {}", target, created));
  const auto destroy = [this](void** own) { call_linker(m_library, "Destroy", own); };
  const std::unique_ptr<void*, decltype(destroy)> owner(&handle, destroy);

  int result = 0;
  for (const std::string& unit : units) {
    if (result == 0)
      result = call_linker(m_library, "AddData", handle, kind, unit.data(), unit.size(), "stack");
  }
  if (result == 0) result = call_linker(m_library, "Complete", handle);
  if (result == 0) return linker_product(m_library, handle, "LinkedCubin");
  const std::string log = linker_product(m_library, handle, "ErrorLog");
  throw Failure(fmt::format("nvJitLink returned {}: {}", result, trim(log.substr(0, log.find('\0')))));
}

}  // namespace cumatrix::suite
