#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/model/catalogue.hpp"

namespace cumatrix::suite {

/// One check on one route.
struct Task {
  std::string id;
  Route route = Route::driver;

  /// "tma.edges/nvrtc".
  std::string key() const { return id + "/" + std::string(to_string(route)); }
  bool operator==(const Task&) const = default;
};

/// The command line, checked.
struct Options {
  enum class Mode { run, help, list, probe, compile, export_cases, worker, child };

  Mode mode = Mode::run;
  std::string help;  ///< The text, in that mode.

  std::optional<Declared> declared;
  std::vector<Path> libraries;  ///< The only places where NVRTC and nvJitLink are looked for.
  std::vector<std::string> only;
  std::vector<Route> routes;
  std::uint64_t seed = 1;
  std::optional<std::uint64_t> only_case;
  std::chrono::milliseconds budget{0};
  bool thorough = false;  ///< Also the cases that take seconds each.
  bool faults = false;
  std::string corrupt;
  Path kernels;

  Path json;
  Path junit;
  Path export_to;

  std::vector<std::string> done;  ///< For a worker: the keys of tasks that already have a result.
  std::string child_argument;

  /// What is selected, in the catalogue's order.
  std::vector<Task> tasks() const;
  /// The file of "nvrtc", "nvJitLink" or "cudart" in `libraries`, of the declared CUDA major if there is one.
  std::optional<Path> library(std::string_view which) const;
  /// The arguments that give another process the same checks and inputs.
  std::vector<std::string> arguments() const;
  /// These options, for one round of one task.
  Options narrowed(const Task& task, std::uint64_t round_seed) const;
};

/// Throws InputError.
Options parse_options(const std::vector<std::string>& arguments);

}  // namespace cumatrix::suite
