#include "suite/stack/code_forms.hpp"

#include <fmt/format.h>

#include <vector>

#include "suite/buffer.hpp"
#include "suite/resources.hpp"
#include "suite/stack/checks.hpp"
#include "suite/stack/code_model.hpp"
#include "suite/stack/images.hpp"

namespace cumatrix::suite {
namespace {

struct CodeForm {
  std::string name;
  std::string image;
  CUresult expected = CUDA_SUCCESS;
};

CodeForm ptx_form(const std::string& name, const std::string& ptx) {
  return {fmt::format("{} (PTX {:.1f})", name, ptx_version(ptx) / 10.0), ptx,
          driver_takes(ptx) ? CUDA_SUCCESS : CUDA_ERROR_UNSUPPORTED_PTX_VERSION};
}

std::vector<CodeForm> code_forms(const Context& context, Route route) {
  const KernelUnit& unit = kernel_unit("stack");
  std::vector<CodeForm> forms;
  if (route == Route::embedded) {
    if (unit.image.empty()) throw Skip("this suite was built without nvcc");
    forms = {{"the embedded fatbin", std::string(unit.image)},
             ptx_form("the embedded PTX", ptx_in_fatbin(unit.image))};
  } else {
    const int target = stack_images(context.gpu()).target;
    const Compiled& compiled = stack_images(context.gpu()).whole.get();
    // A cubin runs on the later capabilities of its major version, and on no others.
    forms = {{fmt::format("NVRTC's cubin for sm_{}", target), compiled.cubin,
              target / 10 == context.gpu().sm / 10 ? CUDA_SUCCESS : CUDA_ERROR_NO_BINARY_FOR_GPU},
             ptx_form("NVRTC's PTX", compiled.ptx)};
  }
  const int future = newest_ptx(driver().cuda_version()) + 10;
  forms.push_back(ptx_form("the same from a later toolkit", with_ptx_version(forms.back().image, future)));
  return forms;
}

void expect_triangles(Context& context, CUfunction kernel, Random& random) {
  const auto base = static_cast<std::uint32_t>(random.next());
  const std::vector<std::uint32_t> expected = model_triangles(base, 256);
  const Buffer out(context, bytes_of(expected).size());
  context.launch(kernel, {.block = {256}}, out.address(), base);
  out.expect(bytes_of(expected), "the kernel's output");
}

void check_as_module(Context& context, const CodeForm& form, Random& random) {
  if (form.expected == CUDA_SUCCESS) return expect_image_runs(context, form.image, random);
  CUmodule module = nullptr;
  expect_result(form.expected, driver().module_load_data.attempt(&module, form.image.data()),
                "cuModuleLoadData");
}

void check_as_library(Context& context, const CodeForm& form, Random& random) {
  Resources resources(context);
  CUlibrary library = nullptr;
  driver().library_load_data(&library, form.image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  resources.defer(driver().library_unload, library);
  CUkernel kernel = nullptr;
  driver().library_get_kernel(&kernel, library, "write_triangles");
  CUfunction function = nullptr;
  driver().kernel_get_function(&function, kernel);
  expect_triangles(context, function, random);
}

void check_forms_of(Context& context, Route route) {
  for (const CodeForm& form : code_forms(context, route)) {
    // A library may put off its complaint until any later call, so only a module is asked to refuse.
    for (const bool library : {false, true}) {
      if (library && form.expected != CUDA_SUCCESS) continue;
      context.for_cases(1, [&](Case& current) {
        current.description = fmt::format("{} as a {}", form.name, library ? "library" : "module");
        (library ? check_as_library : check_as_module)(context, form, current.random);
      });
    }
  }
}

/// Eager, unless that is how the other checks load their code.
std::string other_loading_mode() {
  return environment_variable("CUDA_MODULE_LOADING") == "EAGER" || driver().cuda_version() < 12020 ? "LAZY"
                                                                                                   : "EAGER";
}

}  // namespace

std::string portable_image(const Context& context, std::string_view unit) {
  const KernelUnit& found = kernel_unit(unit);
  const Gpu& gpu = context.gpu();
  return gpu.can_load_embedded() ? std::string(found.image) : gpu.compiler().image(found, gpu.sm);
}

bool driver_takes(std::string_view ptx) {
  return ptx_version(ptx) <= newest_ptx(driver().cuda_version());
}

void expect_image_runs(Context& context, const std::string& image, Random& random) {
  Resources resources(context);
  const CUmodule module = resources.module(image.data());
  CUfunction kernel = nullptr;
  expect_result(CUDA_ERROR_NOT_FOUND, driver().module_get_function.attempt(&kernel, module, "write_triangle"),
                "asking for a kernel that is not there");
  driver().module_get_function(&kernel, module, "write_triangles");
  expect_triangles(context, kernel, random);
}

void check_code_forms(Context& context) {
  check_forms_of(context, context.route());
}

void check_loading_modes(Context& context) {
  const std::string mode = other_loading_mode();
  context.note("mode", mode);
  const std::string found =
      context.in_child("", {{"CUDA_MODULE_LOADING", mode}, {"CUDA_CACHE_DISABLE", "1"}}).get();
  context.expect_equal(mode == "EAGER" ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING, std::stoi(found),
                       "the loading mode under CUDA_MODULE_LOADING=" + mode);
  context.count(1);
}

std::string load_in_mode(Context& context, const std::string& /*argument*/) {
  if (context.gpu().can_load_embedded()) check_forms_of(context, Route::embedded);
  if (context.gpu().library("nvrtc")) check_forms_of(context, Route::nvrtc);
  auto mode = CU_MODULE_LAZY_LOADING;
  driver().module_get_loading_mode(&mode);
  return std::to_string(mode);
}

}  // namespace cumatrix::suite
