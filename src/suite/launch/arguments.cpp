#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "suite/buffer.hpp"
#include "suite/launch/argument_model.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/launcher.hpp"

namespace cumatrix::suite {
namespace {

bool driver_tells_offsets() {
  return driver().cuda_version() >= driver().func_get_param_info.version;
}

std::vector<std::size_t> argument_offsets(Context& context, CUfunction kernel, const ArgumentCase& echo) {
  std::vector<std::size_t> offsets = natural_offsets(echo.arguments);
  for (std::size_t i = 0; i < offsets.size() && driver_tells_offsets(); ++i) {
    std::size_t offset = 0;
    std::size_t size = 0;
    driver().func_get_param_info(kernel, i, &offset, &size);
    context.expect_equal(echo.arguments[i].size(), size, fmt::format("the size of parameter {}", i));
    if (echo.naturally_aligned)
      context.expect_equal(offsets[i], offset, fmt::format("the offset of parameter {}", i));
    offsets[i] = offset;
  }
  return offsets;
}

void expect_echo(Context& context, std::string_view unit, ArgumentCase echo, Launcher launcher, bool packed) {
  const Buffer out(context, echo.echo.size());
  const std::vector<CUdeviceptr> address{out.address()};
  echo.arguments.emplace(echo.arguments.begin(), bytes_of(address).begin(), bytes_of(address).end());

  Launch launch{.kernel = context.kernel(unit, echo.kernel),
                .shape = {.block = {echo.arguments.size() == 2 ? 256U : 1U}}};
  for (Bytes& argument : echo.arguments) launch.arguments.push_back(argument.data());
  Bytes buffer;
  if (packed) buffer = pack_arguments(echo.arguments, argument_offsets(context, launch.kernel, echo));
  std::size_t size = buffer.size();
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, buffer.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                             &size, CU_LAUNCH_PARAM_END};
  if (packed) launch.extra = extra.data();
  launch_by(context, launcher, launch);

  // The driver must have taken its copy by now.
  for (Bytes& argument : std::span(echo.arguments).subspan(1)) std::fill(argument.begin(), argument.end(), 0);
  out.expect(echo.echo, "the echo");
}

void echo_every_way(Context& context, std::string_view unit,
                    const std::function<ArgumentCase(Random&)>& make) {
  for (const Launcher launcher :
       {Launcher::plain, Launcher::extended, Launcher::cooperative, Launcher::graph_node}) {
    for (const bool packed : {false, true}) {
      if (packed && launcher == Launcher::cooperative) continue;
      context.for_cases(2, [&](Case& current) {
        const ArgumentCase echo = make(current.random);
        const bool pack = packed && (echo.naturally_aligned || driver_tells_offsets());
        current.description = fmt::format("{} by {}, from {}", echo.kernel, name_of(launcher),
                                          pack ? "a packed buffer" : "an array of pointers");
        expect_echo(context, unit, echo, launcher, pack);
      });
    }
  }
}

}  // namespace

void check_arguments(Context& context) {
  echo_every_way(context, "launch", scalar_arguments);
  echo_every_way(context, "launch", structure_arguments);
  echo_every_way(context, "launch", row_arguments);
  echo_every_way(context, "launch",
                 [](Random& random) { return block_argument(random, "echo_block", 4088); });
}

void check_large_arguments(Context& context) {
  echo_every_way(context, "launch_large",
                 [](Random& random) { return block_argument(random, "echo_large_block", 32756); });
}

}  // namespace cumatrix::suite
