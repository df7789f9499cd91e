#include "suite/stack/images.hpp"

#include <fmt/format.h>

#include <mutex>
#include <optional>
#include <vector>

#include "suite/stack/code_model.hpp"

namespace cumatrix::suite {
namespace {

struct KeptImages {
  std::mutex mutex;
  std::optional<StackImages> images;
};

StackImages start_images(const Gpu& gpu, std::launch policy) {
  using Halves = StackImages::Halves;
  const Compiler& compiler = gpu.compiler();
  const int target = best_target(compiler.targets(), gpu.sm);
  const auto compile = [&compiler, target](std::vector<std::string> options) {
    options.push_back(fmt::format("-arch=sm_{}", target));
    return compiler.compile(kernel_unit("stack").source, "stack.cu", options);
  };
  const auto halves = [compile](const char* option) {
    return Halves{compile({option, "-DONLY_CALLER"}), compile({option, "-DONLY_CALLEE"})};
  };
  StackImages images{.target = target,
                     .whole = std::async(policy, compile, std::vector<std::string>{}),
                     .relocatable = std::async(policy, halves, "-rdc=true")};

  const std::optional<Path> linker = gpu.library("nvJitLink");
  if (!linker) return images;
  const auto link = [&](JitLinker::Input kind, const std::shared_future<Halves>& units,
                        std::string Compiled::* form) {
    images.linked[kind] = std::async(policy, [=] {
      return JitLinker(*linker).link(kind, {units.get()[0].*form, units.get()[1].*form}, target);
    });
  };
  link(JitLinker::Input::ptx, images.relocatable, &Compiled::ptx);
  link(JitLinker::Input::cubin, images.relocatable, &Compiled::cubin);
  link(JitLinker::Input::lto_ir, std::async(policy, halves, "-dlto"), &Compiled::lto_ir);
  return images;
}

}  // namespace

const StackImages& stack_images(Gpu& gpu, bool all) {
  KeptImages& kept = gpu.kept<KeptImages>();
  const std::lock_guard lock(kept.mutex);
  if (!kept.images) kept.images = start_images(gpu, all ? std::launch::async : std::launch::deferred);
  return *kept.images;
}

}  // namespace cumatrix::suite
