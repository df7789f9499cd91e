#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/report/inspection.hpp"

namespace cumatrix::cli {
namespace {

binaries::Contents contents_of(const Path& path) {
  const Location where{path.generic_string()};
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    throw InputError(where, "there is no such file", "name wheels, as in dist/*.whl");
  try {
    return binaries::read_wheel(path);
  } catch (const binaries::Malformed& fault) {
    throw InputError(where, std::string("this is no usable wheel: ") + fault.what());
  }
}

}  // namespace

Subcommand inspect_command() {
  struct Arguments {
    std::vector<std::string> wheels;
    report::Output output;
  };
  auto given = std::make_shared<Arguments>();
  Subcommand command{.name = "inspect",
                     .summary = "Show the GPUs, libraries and glibc that wheels need",
                     .examples = {"cumatrix inspect dist/*.whl", "cumatrix inspect dist --format json"}};
  command.option("WHEEL", "FILE", given->wheels, "A wheel, or a folder of them").required = true;
  command.section = "Output";
  add_format_option(command, given->output.format);
  command.out_option(given->output.file, "Write it here instead of stdout");
  command.action = [given] {
    std::vector<report::InspectedWheel> wheels;
    for (const Path typed : given->wheels) {
      std::error_code ignored;
      const auto paths = std::filesystem::is_directory(typed, ignored) ? files_matching(typed, "**/*.whl")
                                                                       : std::vector{typed};
      if (paths.empty()) throw InputError({typed.generic_string()}, "there is no wheel in this folder");
      for (const auto& path : paths) wheels.push_back({path.filename().string(), contents_of(path)});
    }
    report::emit_inspection(wheels, HardwareFacts::built_in(), given->output);
    auto code = ExitCode::ok;
    for (const auto& wheel : wheels) {
      for (const auto& [path, binary] : wheel.contents.binaries) {
        if (!binary->fault.empty() && code != ExitCode::no)
          code = binary->over_limit ? ExitCode::unknown : ExitCode::no;
      }
    }
    return code;
  };
  return command;
}

}  // namespace cumatrix::cli
