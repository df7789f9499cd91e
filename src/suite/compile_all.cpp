#include "suite/compile_all.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <set>

#include "cumatrix/base/system.hpp"
#include "suite/check.hpp"
#include "suite/compiler.hpp"

namespace cumatrix::suite {

ExitCode compile_for_all_gpus(const Options& options) {
  const auto library = options.library("nvrtc");
  if (!library) throw SystemError("found no NVRTC; name its toolkit or site-packages with --libraries");
  const Compiler compiler(*library);
  const std::vector<int> supported = compiler.targets();
  std::set<int> targets;
  for (const auto& [gpu, sm] : HardwareFacts::built_in().gpus) {
    if (std::binary_search(supported.begin(), supported.end(), sm)) targets.insert(sm);
  }

  std::vector<std::future<std::string>> lines;
  for (const KernelUnit& unit : kernel_units()) {
    lines.push_back(std::async(std::launch::async, [&, each = &unit] {
      std::string line = fmt::format("{}.cu:", each->name);
      for (auto sm = targets.lower_bound(each->min_sm); sm != targets.end(); ++sm) {
        compiler.image(*each, *sm, options.kernels);
        line += fmt::format(" sm_{}{}", *sm, each->arch_specific ? "a" : "");
      }
      return line;
    }));
  }
  write_to(Stream::error, fmt::format("nvrtc: {}\n", compiler.path().string()));
  ExitCode code = ExitCode::ok;
  for (auto& line : lines) {
    try {
      write_to(Stream::out, line.get() + "\n");
    } catch (const Failure& failure) {
      write_to(Stream::error, fmt::format("{}\n", failure.what()));
      code = ExitCode::no;
    }
  }
  return code;
}

}  // namespace cumatrix::suite
