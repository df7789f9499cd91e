#include <fmt/format.h>

#include <array>
#include <optional>
#include <string>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/target.hpp"
#include "suite/resources.hpp"
#include "suite/stack/checks.hpp"
#include "suite/stack/code_forms.hpp"
#include "suite/stack/images.hpp"

// The cell's own libraries, and the linkers.
namespace cumatrix::suite {
namespace {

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
  // This check runs in the background from the start, so the later ones find their images ready.
  stack_images(context.gpu(), true);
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
  const StackImages& images = stack_images(context.gpu());
  const StackImages::Halves& units = images.relocatable.get();
  context.for_cases(1, [&](Case& current) {
    current.description = "two units of PTX";
    link_in_driver(context, CU_JIT_INPUT_PTX, {units[0].ptx, units[1].ptx}, current.random);
  });
  // The driver's linker is that of its own toolkit, and promises nothing for the objects of a later one.
  if (images.target != context.gpu().sm || context.gpu().compiler().version() > driver().cuda_version())
    return;
  context.for_cases(1, [&](Case& current) {
    current.description = "two cubins";
    link_in_driver(context, CU_JIT_INPUT_CUBIN, {units[0].cubin, units[1].cubin}, current.random);
  });
}

void check_jit_link(Context& context) {
  const auto path = context.gpu().library("nvJitLink");
  if (!path) throw Skip("found no nvJitLink where --libraries points");
  expect_linker_fits(context, JitLinker(*path));
  const StackImages& images = stack_images(context.gpu());
  if (images.target / 10 != context.gpu().sm / 10) throw Skip("this toolkit makes no cubins for this GPU");

  for (const auto& linked : images.linked) {
    context.for_cases(1, [&](Case& current) {
      constexpr std::array k_inputs{"cubin", "PTX", "LTO-IR"};
      current.description =
          fmt::format("two units of {}", k_inputs.at(static_cast<std::size_t>(linked.first) - 1));
      expect_image_runs(context, linked.second.get(), current.random);
    });
  }
}

}  // namespace cumatrix::suite
