

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "cumatrix/base/system.hpp"
#include "suite/compile_all.hpp"
#include "suite/gpu.hpp"
#include "suite/options.hpp"
#include "suite/output.hpp"
#include "suite/supervisor.hpp"
#include "suite/tma/export.hpp"
#include "suite/worker.hpp"

namespace cumatrix::suite {
namespace {

void deliver(const Path& file, const std::string& text) {
  if (file == "-") {
    write_to(Stream::out, text);
  } else if (!file.empty()) {
    write_file(file, text);
  }
}

std::string list_of_ids(const Options& options) {
  std::string text;
  std::string last;
  for (const Task& task : options.tasks()) {
    if (task.id != last) text += task.id + "\n";
    last = task.id;
  }
  return text;
}

/// With no cell to take NVRTC from, that of this machine's toolkit serves. The table's heading names it.
Options with_some_nvrtc(Options options) {
  if (options.declared || !options.libraries.empty()) return options;
  const Path toolkit = environment_variable("CUDA_HOME")
                           .value_or(environment_variable("CUDA_PATH").value_or("/usr/local/cuda"));
  if (find_cuda_library("nvrtc", toolkit)) options.libraries = {toolkit};
  return options;
}

ExitCode run_checks(const Options& options) {
  const SuiteReport report = supervise(
      options, [&](const std::vector<std::string>& done) { return start_own_worker(options, done); });
  const bool stdout_is_taken = options.json == "-" || options.junit == "-";
  write_to(stdout_is_taken || !report.machine ? Stream::error : Stream::out, render_table(report));
  deliver(options.json, to_json(report) + "\n");
  deliver(options.junit, render_junit(report));
  return report.exit_code();
}

ExitCode run_mode(const Options& options) {
  switch (options.mode) {
    case Options::Mode::run: return run_checks(with_some_nvrtc(options));
    case Options::Mode::compile: return compile_for_all_gpus(with_some_nvrtc(options));
    case Options::Mode::worker: run_worker(options);
    case Options::Mode::child: run_child(options);
    case Options::Mode::help: write_to(Stream::out, options.help); break;
    case Options::Mode::list: write_to(Stream::out, list_of_ids(options)); break;
    case Options::Mode::probe: write_to(Stream::out, to_json(probe_machine()) + "\n"); break;
    case Options::Mode::export_cases: deliver(options.export_to, tma::export_cases(options.seed)); break;
  }
  return ExitCode::ok;
}

}  // namespace
}  // namespace cumatrix::suite

int main(int argc, char** argv) {
  using namespace cumatrix;
  try {
    return static_cast<int>(suite::run_mode(suite::parse_options(start_program(argc, argv))));
  } catch (const InputError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return static_cast<int>(ExitCode::bad_input);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return static_cast<int>(ExitCode::unknown);
  }
}
