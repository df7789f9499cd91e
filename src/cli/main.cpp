#include <fmt/format.h>

#include <cstdio>
#include <exception>

#include "cli/commands.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/github/log.hpp"
#include "cumatrix/github/publish.hpp"

namespace cumatrix::cli {
namespace {

ExitCode run_and_explain(int argc, char** argv) {
  try {
    return dispatch(all_commands(), start_program(argc, argv));
  } catch (const InputError& error) {
    write_to(Stream::error, github::for_log(fmt::format("{}\n", error.what())));
    github::annotate(error.diagnostics());
    return ExitCode::bad_input;
  } catch (const std::exception& error) {
    write_to(Stream::error, github::for_log(fmt::format("error: {}\n", error.what())));
    return ExitCode::unknown;
  }
}

}  // namespace
}  // namespace cumatrix::cli

int main(int argc, char** argv) {
  try {
    return static_cast<int>(cumatrix::cli::run_and_explain(argc, argv));
  } catch (...) {
    std::fputs("error: could not print an error\n", stderr);
    return static_cast<int>(cumatrix::ExitCode::unknown);
  }
}
