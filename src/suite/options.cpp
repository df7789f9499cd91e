#include "suite/options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/base/time.hpp"
#include "cumatrix/packaging/version.hpp"
#include "suite/compiler.hpp"

namespace cumatrix::suite {
namespace {

/// The options as they were typed.
struct Typed {
  bool list = false, probe = false, compile = false, thorough = false, faults = false, worker = false;
  std::optional<std::string> declared, seed, only_case, budget, child;
  std::string corrupt, kernels, json, junit, export_to;
  std::vector<std::string> libraries, only, routes, done;
};

void declare_options(CLI::App& app, Typed& typed) {
  app.add_flag("--list", typed.list, "Print the selected checks' ids; needs no GPU");
  app.add_flag("--probe", typed.probe, "Describe this machine as JSON");
  app.add_flag("--compile", typed.compile, "Compile each kernel for each known GPU with NVRTC; needs no GPU");
  app.add_option("--export", typed.export_to, "Write TMA cases and their kernel as JSON; needs no GPU")
      ->type_name("FILE");
  app.add_option("--declared", typed.declared, "The machine that the cell asks for; default: this one")
      ->type_name("JSON");
  app.add_option("--libraries", typed.libraries, "A toolkit, site-packages or file with NVRTC or nvJitLink")
      ->type_name("PATH");
  app.add_option("--only", typed.only, "Run the checks that match, such as 'tma.*'")->type_name("GLOB");
  app.add_option("--route", typed.routes, "Run only driver, embedded or nvrtc")->type_name("ROUTE");
  app.add_option("--seed", typed.seed, "The seed of all inputs; default 1")->type_name("N");
  app.add_option("--case", typed.only_case, "Replay one case of one check")->type_name("N");
  app.add_option("--budget", typed.budget, "Go on with further seeds for this long, such as 30s")
      ->type_name("TIME");
  app.add_flag("--thorough", typed.thorough, "Also run the few cases that take seconds each");
  app.add_flag("--faults", typed.faults, "Also provoke device faults; not for a shared GPU");
  app.add_option("--corrupt", typed.corrupt, "Change one byte that this check expects (or CUMATRIX_CORRUPT)")
      ->type_name("ID");
  app.add_option("--kernels", typed.kernels, "On the nvrtc route, take each NAME.cu from here if it is there")
      ->type_name("DIR");
  app.add_option("--json", typed.json, "Write the report as JSON; '-' for stdout")->type_name("FILE");
  app.add_option("--junit", typed.junit, "Write the report as JUnit XML; '-' for stdout")->type_name("FILE");
  // How the suite starts its own processes.
  app.add_flag("--worker", typed.worker)->group("");
  app.add_option("--done", typed.done)->group("");
  app.add_option("--child", typed.child)->group("");
}

std::uint64_t whole_number(const char* option, const std::string& text) {
  const auto number = parse_integer(text);
  if (!number || *number < 0) throw InputError({option}, fmt::format("'{}' is not a whole number", text));
  return *number;
}

void check_pattern(const char* option, const std::string& pattern, bool exact) {
  std::vector<std::string> ids;
  for (const CatalogueEntry& entry : catalogue()) {
    if (exact ? pattern == entry.id : glob_match(pattern, entry.id)) return;
    ids.emplace_back(entry.id);
  }
  const auto meant = likely_meant(pattern, ids);
  throw InputError({option}, fmt::format("no check matches '{}'", pattern),
                   meant ? fmt::format("did you mean '{}'?", *meant) : "see cumatrix-suite --list");
}

Route native_route(const std::string& text) {
  const auto route = parse_route(text);
  if (route && route != Route::python) return *route;
  throw InputError({"--route"}, fmt::format("'{}' is not driver, embedded or nvrtc", text),
                   route ? "'cumatrix run' starts the python route" : "");
}

void check_kernel_folder(const Path& folder) {
  const auto units = kernel_units();
  if (std::none_of(units.begin(), units.end(), [&](const KernelUnit& unit) {
        return std::filesystem::exists(folder / fmt::format("{}.cu", unit.name));
      })) {
    throw InputError({"--kernels"},
                     fmt::format("{} holds no file named as one in kernels/", folder.string()));
  }
}

Options::Mode mode_of(const Typed& typed) {
  using Mode = Options::Mode;
  if (typed.list + typed.probe + typed.compile + !typed.export_to.empty() > 1) {
    throw InputError({}, "give only one of --list, --probe, --compile and --export");
  }
  if (typed.list) return Mode::list;
  if (typed.probe) return Mode::probe;
  if (typed.compile) return Mode::compile;
  if (!typed.export_to.empty()) return Mode::export_cases;
  if (typed.child) return Mode::child;
  return typed.worker ? Mode::worker : Mode::run;
}

Options checked(const Typed& typed) {
  Options options{.mode = mode_of(typed),
                  .only = typed.only,
                  .thorough = typed.thorough,
                  .faults = typed.faults,
                  .corrupt = typed.corrupt,
                  .kernels = typed.kernels,
                  .json = typed.json,
                  .junit = typed.junit,
                  .export_to = typed.export_to,
                  .done = typed.done};
  if (typed.child)
    options.child_argument = typed.child->substr(std::min<std::size_t>(1, typed.child->size()));
  if (typed.declared) options.declared = parse_declared(*typed.declared, "--declared");
  if (typed.seed) options.seed = whole_number("--seed", *typed.seed);
  if (typed.only_case) options.only_case = whole_number("--case", *typed.only_case);
  if (typed.budget) {
    const auto budget = parse_duration(*typed.budget);
    if (!budget) throw InputError({"--budget"}, fmt::format("'{}' is not a time such as 30s", *typed.budget));
    options.budget = *budget;
  }
  for (const std::string& place : typed.libraries) {
    if (!std::filesystem::exists(place)) throw InputError({"--libraries"}, place + " does not exist");
    options.libraries.push_back(std::filesystem::absolute(place));
  }
  for (const std::string& route : typed.routes) options.routes.push_back(native_route(route));
  for (const std::string& pattern : options.only) check_pattern("--only", pattern, false);
  if (options.corrupt.empty()) options.corrupt = environment_variable("CUMATRIX_CORRUPT").value_or("");
  if (!options.corrupt.empty()) check_pattern("--corrupt", options.corrupt, true);
  if (!options.kernels.empty()) check_kernel_folder(options.kernels);

  const std::vector<Task> tasks = options.tasks();
  if (tasks.empty()) throw InputError({}, "--only and --route leave no check to run");
  if (options.only_case && tasks.front().id != tasks.back().id) {
    throw InputError({"--case"}, "a case belongs to one check", "name it with --only");
  }
  if (options.json == "-" && options.junit == "-")
    throw InputError({}, "--json and --junit cannot share stdout");
  return options;
}

}  // namespace

std::vector<Task> Options::tasks() const {
  std::vector<Task> selected;
  for (const CatalogueEntry& entry : catalogue()) {
    const auto matches = [&](const std::string& pattern) { return glob_match(pattern, entry.id); };
    if (!only.empty() && std::none_of(only.begin(), only.end(), matches)) continue;
    for (const Route route : entry.routes) {
      const bool wanted = routes.empty() || std::find(routes.begin(), routes.end(), route) != routes.end();
      if (wanted && route != Route::python) selected.push_back({std::string(entry.id), route});
    }
  }
  return selected;
}

std::optional<Path> Options::library(std::string_view which) const {
  const auto cuda = Version::parse(declared ? declared->cuda : "");
  for (const Path& place : libraries) {
    if (auto file = find_cuda_library(which, place, cuda ? static_cast<int>(cuda->at(0)) : 0)) return file;
  }
  return std::nullopt;
}

std::vector<std::string> Options::arguments() const {
  std::vector<std::string> words;
  const auto add = [&](const char* option, std::string_view value) {
    words.emplace_back(option);
    words.emplace_back(value);
  };
  for (const std::string& pattern : only) add("--only", pattern);
  for (const Route route : routes) add("--route", to_string(route));
  add("--seed", std::to_string(seed));
  if (only_case) add("--case", std::to_string(*only_case));
  if (budget.count() > 0) add("--budget", fmt::format("{}ms", budget.count()));
  if (thorough) words.emplace_back("--thorough");
  if (faults) words.emplace_back("--faults");
  if (!corrupt.empty()) add("--corrupt", corrupt);
  if (!kernels.empty()) add("--kernels", kernels.string());
  for (const Path& place : libraries) add("--libraries", place.string());
  if (declared) add("--declared", to_json(*declared));
  return words;
}

Options Options::narrowed(const Task& task, std::uint64_t round_seed) const {
  Options one = *this;
  one.only = {task.id};
  one.routes = {task.route};
  one.seed = round_seed;
  one.budget = {};
  if (corrupt != task.id) one.corrupt.clear();
  return one;
}

Options parse_options(const std::vector<std::string>& arguments) {
  CLI::App app("Checks memory, launches and TMA on this machine's first GPU.", "cumatrix-suite");
  app.footer(
      "Exit codes: 0 passed; 1 a check failed or was skipped; 2 bad usage; 3 no usable GPU, or not the\n"
      "declared machine.");
  Typed typed;
  declare_options(app, typed);
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return {.mode = Options::Mode::help, .help = app.help()};
  } catch (const CLI::ParseError& error) {
    throw InputError({}, error.what(), "see cumatrix-suite --help");
  }
  return checked(typed);
}

}  // namespace cumatrix::suite
