#include <fmt/format.h>

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "cumatrix/base/library.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/model/target.hpp"
#include "suite/resources.hpp"
#include "suite/stack/checks.hpp"
#include "suite/stack/code_forms.hpp"
#include "suite/stack/code_model.hpp"

// The cell's own libraries, and the linkers.
namespace cumatrix::suite {
namespace {

/// nvJitLink, whose calls take only pointers and integers, and return 0 for success.
class JitLinker {
public:
  /// As nvJitLinkInputType numbers them.
  enum Input { cubin = 1, ptx = 2, lto_ir = 3 };

  explicit JitLinker(const Path& path) : m_library(path) {}

  /// As the driver counts. Before 12.3 it cannot tell.
  std::optional<int> version() const {
    unsigned major = 0;
    unsigned minor = 0;
    if (!m_library.symbol("nvJitLinkVersion")) return std::nullopt;
    expect(call("Version", &major, &minor) == 0, "nvJitLinkVersion failed");
    return static_cast<int>(major * 1000 + minor * 10);
  }

  /// A cubin. Throws Failure with the linker's log.
  std::string link(Input kind, const std::array<std::string, 2>& units, int target) const {
    const std::string architecture = fmt::format("-arch=sm_{}", target);
    std::array options{architecture.c_str(), "-lto"};
    void* handle = nullptr;
    const int created = call("Create", &handle, kind == lto_ir ? 2U : 1U, options.data());
    expect(created == 0, fmt::format("nvJitLinkCreate for sm_{} returned {}", target, created));
    const auto destroy = [this](void** own) { call("Destroy", own); };
    const std::unique_ptr<void*, decltype(destroy)> owner(&handle, destroy);

    int result = 0;
    for (const std::string& unit : units) {
      if (result == 0) result = call("AddData", handle, kind, unit.data(), unit.size(), "stack");
    }
    if (result == 0) result = call("Complete", handle);
    if (result != 0)
      throw Failure(
          fmt::format("nvJitLink returned {}: {}", result, trim(product(handle, "ErrorLog").c_str())));
    return product(handle, "LinkedCubin");
  }

private:
  template <typename... Arguments>
  int call(const std::string& name, Arguments... arguments) const {
    // Plain names came with 12.3.
    void* symbol = m_library.symbol("nvJitLink" + name);
    if (!symbol) symbol = m_library.symbol(fmt::format("__nvJitLink{}_12_0", name));
    return symbol ? reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...) : -1;
  }

  std::string product(void* handle, const std::string& what) const {
    std::size_t size = 0;
    call("Get" + what + "Size", handle, &size);
    std::string bytes(size, '\0');
    if (size > 0) call("Get" + what, handle, bytes.data());
    return bytes;
  }

  SharedLibrary m_library;
};

/// kernels/stack.cu in two halves, of which the first calls the second.
struct SeparateUnits {
  SeparateUnits(const Context& context, const std::string& option)
      : target(best_target(context.gpu().compiler().targets(), context.gpu().sm)) {
    const auto half = [&](const std::string& which) {
      return context.gpu().compiler().compile(kernel_unit("stack").source, "stack.cu",
                                              {fmt::format("-arch=sm_{}", target), option, which});
    };
    halves = {half("-DONLY_CALLER"), half("-DONLY_CALLEE")};
  }

  std::array<std::string, 2> as(std::string Compiled::* form) const {
    return {halves[0].*form, halves[1].*form};
  }

  int target;
  std::array<Compiled, 2> halves;
};

void link_in_driver(Context& context, CUjitInputType kind, std::array<std::string, 2> units, Random& random) {
  Resources resources(context);
  CUlinkState state = nullptr;
  driver().link_create(0, nullptr, nullptr, &state);
  resources.defer(driver().link_destroy, state);
  const CUresult expected =
      kind == CU_JIT_INPUT_PTX && !driver_takes(units[0]) ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION : CUDA_SUCCESS;
  for (std::string& unit : units) {
    expect_result(
        expected,
        driver().link_add_data.attempt(state, kind, unit.data(), unit.size(), "stack", 0, nullptr, nullptr),
        "cuLinkAddData");
    if (expected != CUDA_SUCCESS) return;
  }
  void* cubin = nullptr;
  std::size_t size = 0;
  driver().link_complete(state, &cubin, &size);
  expect_image_runs(context, std::string(static_cast<const char*>(cubin), size), random);
}

/// Notes the real path of the cell's library, if it has one.
std::optional<Path> noted_library(Context& context, const std::string& name) {
  const std::optional<Path> path = context.gpu().library(name);
  if (path) context.note(name, std::filesystem::weakly_canonical(*path).string());
  return path;
}

void expect_linker_fits(Context& context, const JitLinker& linker) {
  const int compiler = context.gpu().compiler().version();
  // One that cannot tell its version is 12.2 at most.
  const int version = linker.version().value_or(12020);
  expect(
      version >= compiler && version / 1000 == compiler / 1000,
      fmt::format(
          "nvJitLink {} cannot link what NVRTC {} makes: it must be of the same major version, and no older",
          linker.version() ? cuda_version_text(version) : "before 12.3", cuda_version_text(compiler)));
}

}  // namespace

void check_toolkit(Context& context) {
  const Compiler& compiler = context.gpu().compiler();
  const int version = compiler.version();
  context.note("nvrtc", compiler.path().string());
  context.note("nvrtc version", cuda_version_text(version));
  context.count(1);

  const Declared declared = context.gpu().declared();
  if (const auto cuda = CudaVersion::parse(declared.cuda)) {
    // Wheels may be of a later minor version than the cell names; the plan says which.
    const bool fits =
        version / 1000 == cuda->major && (!declared.local_toolkit || version % 1000 / 10 == cuda->minor);
    expect(fits, fmt::format("{} is NVRTC {}, and the cell is for CUDA {}", compiler.path().string(),
                             cuda_version_text(version), declared.cuda));
  }
  const auto builtins = find_cuda_library("nvrtc-builtins", compiler.path().parent_path(), version / 1000);
  expect(builtins.has_value(), fmt::format("there are no builtins beside {}, so it uses some from elsewhere",
                                           compiler.path().string()));

  const std::string source =
      "extern \"C\" { __device__ int version = 70000000 + __CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ "
      "* 10; }";
  const std::string ptx =
      compiler.compile(source, "version.cu", {fmt::format("-arch=compute_{}", compiler.targets().back())})
          .ptx;
  const std::size_t value = ptx.find("= 700");
  context.expect_equal(version,
                       value == std::string::npos ? 0 : parse_integer(ptx.substr(value + 5, 5)).value_or(0),
                       "the version that NVRTC gives to the code that it compiles");

  if (const auto path = noted_library(context, "nvJitLink")) expect_linker_fits(context, JitLinker(*path));
  noted_library(context, "cudart");
}

void check_linking(Context& context) {
  const SeparateUnits units(context, "-rdc=true");
  context.for_cases(1, [&](Case& current) {
    current.description = "two units of PTX";
    link_in_driver(context, CU_JIT_INPUT_PTX, units.as(&Compiled::ptx), current.random);
  });
  // The driver's linker is that of its own toolkit, and promises nothing for the objects of a later one.
  if (units.target != context.gpu().sm || context.gpu().compiler().version() > driver().cuda_version())
    return;
  context.for_cases(1, [&](Case& current) {
    current.description = "two cubins";
    link_in_driver(context, CU_JIT_INPUT_CUBIN, units.as(&Compiled::cubin), current.random);
  });
}

void check_jit_link(Context& context) {
  const auto path = context.gpu().library("nvJitLink");
  if (!path) throw Skip("found no nvJitLink where --libraries points");
  const JitLinker linker(*path);
  expect_linker_fits(context, linker);
  const SeparateUnits plain(context, "-rdc=true");
  if (plain.target / 10 != context.gpu().sm / 10) throw Skip("this toolkit makes no cubins for this GPU");

  const auto link = [&](const std::string& what, JitLinker::Input kind,
                        const std::array<std::string, 2>& units) {
    context.for_cases(1, [&](Case& current) {
      current.description = "two units of " + what;
      expect_image_runs(context, linker.link(kind, units, plain.target), current.random);
    });
  };
  link("PTX", JitLinker::ptx, plain.as(&Compiled::ptx));
  link("cubin", JitLinker::cubin, plain.as(&Compiled::cubin));
  link("LTO-IR", JitLinker::lto_ir, SeparateUnits(context, "-dlto").as(&Compiled::lto_ir));
}

}  // namespace cumatrix::suite
