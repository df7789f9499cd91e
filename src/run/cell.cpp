#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/terminal.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/revision.hpp"
#include "cumatrix/judge/machine_fit.hpp"
#include "run/cell_run.hpp"
#include "run/environment/archives.hpp"
#include "run/environment/fresh.hpp"
#include "run/environment/inherited.hpp"
#include "run/environment/packages.hpp"
#include "run/environment/provenance.hpp"
#include "run/environment/room.hpp"
#include "run/halt.hpp"
#include "run/machine/fit.hpp"
#include "run/steps/suite.hpp"

namespace cumatrix::run {
namespace {

/// Makes the attempt's folder. Earlier ones stay, so that a report can tell a flaky cell.
Path claim_attempt(const Path& cell_folder, int& attempt) {
  constexpr std::string_view k_prefix = "attempt-";
  const auto number = [](std::string_view text) {
    return static_cast<int>(std::clamp(parse_integer(text).value_or(0), 0LL, 1'000'000LL));
  };
  std::filesystem::create_directories(cell_folder);
  attempt = std::max(1, number(github::run_attempt()));
  for (const auto& entry : std::filesystem::directory_iterator(cell_folder)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(k_prefix)) attempt = std::max(attempt, number(name.substr(k_prefix.size())) + 1);
  }
  for (;; ++attempt) {
    Path folder = cell_folder / fmt::format("{}{}", k_prefix, attempt);
    if (std::filesystem::create_directory(folder)) return folder;
  }
}

Interpreter suitable_interpreter(const std::string& executable, const CellRun& run) {
  auto found =
      inspect_interpreter(executable, run.space, run.options.existing ? Inspect::packages : Inspect::version,
                          judge::wheels_under_test(run.cell));
  if (const auto* reason = std::get_if<std::string>(&found)) {
    throw Halt(RunOutcome::failed, fmt::format("{} is no Python that works: it {}", executable, *reason));
  }
  auto& interpreter = std::get<Interpreter>(found);
  if (!interpreter.suits(run.cell.target)) {
    throw Halt(
        RunOutcome::failed,
        fmt::format("the cell wants cpython {} for {}, and {} is {}", run.cell.target.python.to_string(),
                    run.cell.target.platform.name(), executable, interpreter.describe()));
  }
  return std::move(interpreter);
}

void make_environment(CellRun& run) {
  const Options& options = run.options;
  const auto base = options.python.empty() ? find_interpreter(run.cell.target, run.space)
                                           : suitable_interpreter(options.python, run);
  if (!base && (options.installer == "pip" || !uv_may_download(options.offline))) {
    throw Halt(RunOutcome::bad_runner, fmt::format("the cell wants Python {}, and there is none on PATH or "
                                                   "to be had from uv; give one with --python",
                                                   run.cell.target.python.to_string()));
  }
  run.installer = Installer::find(options.installer, base ? base->executable : Path());
  if (!run.installer) {
    throw Halt(RunOutcome::bad_runner,
               "there is no " + (options.installer.empty() ? "uv or pip" : options.installer));
  }
  run.result.installer = run.installer->name();
  const std::string request = base ? base->executable.string() : uv_request(run.cell.target.python);
  run.python = suitable_interpreter(run.installer->create_environment(request, run.space).string(), run);
  run.space.say(fmt::format("{} in a fresh environment, with {} {}", run.python.describe(),
                            run.installer->name(), run.installer->version()));
}

void fetch_wheels(CellRun& run) {
  const Stopwatch clock;
  std::vector<Package> packages;
  for (const auto& step : run.cell.steps)
    packages.insert(packages.end(), step.packages.begin(), step.packages.end());
  run.wheels.fetch(packages, run.python);
  run.result.download_seconds = clock.seconds();
}

void adopt_environment(CellRun& run) {
  run.python = suitable_interpreter(run.options.python.empty() ? "python" : run.options.python, run);
  run.space.say(fmt::format("{} in {}", run.python.describe(), run.python.prefix.generic_string()));
  const auto faults = judge::missing_from(versions_of(run.python.packages), run.cell.verdict->packages);
  if (!faults.empty()) throw Halt(RunOutcome::failed, join(faults, "\n"));
  check_existing_wheels(run);
  for (const auto& package : run.cell.verdict->packages)
    run.placed[package.name] = {package, run.python.packages.at(package.name)};
}

void take_toolkit(CellRun& run) {
  if (const auto& planned = run.cell.toolkit) {
    run.toolkit = {assemble_toolkit(run, *planned, "cuda"), planned->version};
  } else {
    run.toolkit = Toolkit::locate(run.options.cuda_home);
    if (const auto reason = run.toolkit.mismatch(run.cell.declared.cuda); !reason.empty())
      throw Halt(RunOutcome::bad_runner, reason);
  }
  run.result.toolkit = run.toolkit.root.generic_string();
  run.space.say(fmt::format("CUDA {} in {}", run.toolkit.version, run.result.toolkit));
}

void check_machine(CellRun& run) {
  const auto probed = probe_machine(run.cell.env);
  if (const auto* reason = std::get_if<std::string>(&probed)) throw Halt(RunOutcome::bad_runner, *reason);
  const Machine& machine = run.result.machine.emplace(std::get<Machine>(probed));
  run.space.say(fmt::format("{}, driver {}", machine.gpu, machine.driver));
  if (run.options.stand_in && !judge::mismatches(run.cell.declared, machine).empty()) {
    run.result.stand_in = judge::stand_in_for(run.cell.declared, machine);
  }
  if (const auto reasons = judge::mismatches(run.declared(), machine); !reasons.empty()) {
    throw Halt(RunOutcome::bad_runner, join(reasons, "\n"));
  }
}

/// A part of a cell is no pass anyway, and its command may well need no GPU.
void check_unless_needless(CellRun& run, void (*check)(CellRun&)) {
  try {
    check(run);
  } catch (const Halt& halt) {
    const bool has_suite = !run.options.visit && std::ranges::any_of(run.cell.steps, &Step::suite);
    if (run.options.only_step.empty() || has_suite || halt.outcome() != RunOutcome::bad_runner) throw;
    run.space.say(fmt::format("going on, though this is not the cell's machine: {}", halt.what()));
  }
}

/// The machine is checked before anything is downloaded, a Python included. A wrong Python that was given is
/// a definite no, which outranks.
void prepare(CellRun& run) {
  run.space.heading(fmt::format("{} (attempt {})", run.cell.id, run.result.attempt));
  note_inherited_variables(run);
  if (const auto reason = host_mismatch(run.cell.target); !reason.empty())
    throw Halt(RunOutcome::bad_runner, reason);
  const bool python_is_given = run.options.existing || !run.options.python.empty();
  if (python_is_given) (run.options.existing ? adopt_environment : make_environment)(run);
  if (needs_gpu(run.cell)) check_unless_needless(run, check_machine);
  if (run.cell.declared.local_toolkit) check_unless_needless(run, take_toolkit);
  if (!python_is_given) make_environment(run);
  if (!run.options.existing) fetch_wheels(run);
}

/// Keeps the result on disk true at every moment, for a job that is killed.
class ResultKeeper {
public:
  ResultKeeper(const Cell& cell, const Options& options)
      : m_cell(cell), m_options(options), m_secrets(Secrets::of(cell, options)) {
    m_result = {.cell = cell.id, .digest = cell.verdict->digest};
    const auto start = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
    m_result.started = std::chrono::floor<std::chrono::seconds>(start);
    m_result.started_millisecond = static_cast<int>((start - m_result.started).count());
    m_result.version = CUMATRIX_VERSION;
    m_result.revision = github::current_revision();
    for (const auto& step : cell.steps) m_result.steps.push_back({.id = step.id});
    m_result.runner = github::runner_name();
    m_result.host = host_name();
    m_result.only_step = options.only_step;
    m_folder = claim_attempt(options.results / cell.id, m_result.attempt);
    save_unfinished("before its first step");
  }

  /// If the disk fills up before the first step, half of the cache gives way to another try, and then all.
  Result run(index::Client& client) {
    const Result unbegun = m_result;
    for (const double share : {0.5, 0.0}) {
      if (!attempt(client, share) || m_began || interrupted()) return m_result;
      write_to(Stream::error, "the disk is full: starting again with less in the cache\n");
      m_result = unbegun;
      save_unfinished("before its first step");
    }
    attempt(client, 1);
    return m_result;
  }

private:
  /// Returns whether a full disk stopped the cell, and the cache was then cut to `share` of its size.
  bool attempt(index::Client& client, double share) {
    std::optional<Room> room;
    std::optional<Wheels> wheels;
    bool broke = false;
    try {
      room.emplace(m_cell, m_options, client);
      wheels.emplace(m_cell, m_options, client, room->store(), room->space());
      CellRun run{.cell = m_cell,
                  .options = m_options,
                  .client = client,
                  .space = room->space(),
                  .store = room->store(),
                  .wheels = *wheels,
                  .result = m_result,
                  .folder = m_folder,
                  .secrets = m_secrets};
      try {
        run_steps(run, *room);
      } catch (const Halt& halt) {
        if (halt.outcome() == RunOutcome::failed) require_room(run.space);
        throw;
      }
      m_result.outcome = RunOutcome::passed;  // Nothing stopped it; the judge has the last word.
    } catch (const Halt& halt) {
      stop(halt.outcome(), halt.what());
      wheels.reset();
    } catch (const std::exception& error) {
      stop(RunOutcome::unknown, error.what());
      wheels.reset();
      broke = true;
    }
    const bool full = m_result.outcome == RunOutcome::unknown && speaks_of_a_full_disk(m_result.reason);
    const bool gave_way = full && room && room->give_way(share);
    if (broke || full) room.reset();
    try {
      // Before the workspace goes, which takes a while: a cancelled job has only seconds left.
      save();
    } catch (const SystemError&) {
      wheels.reset();
      room.reset();  // It may have taken the last of the disk.
      save();
    }
    if (room) room->space().close_heading();
    if (wheels) as_upkeep([&] { wheels->close(); });
    return gave_way;
  }

  void run_steps(CellRun& run, const Room& room) {
    prepare(run);
    m_began = true;
    m_result.python = run.python.version.to_string();
    for (std::size_t i = 0; i < m_cell.steps.size(); ++i) {
      m_step = &m_result.steps[i];
      m_step_clock = {};
      save_unfinished(fmt::format("in step '{}'", m_step->id));
      const Step& step = m_cell.steps[i];
      const StepEnvironment environment(run, step);
      run_step(run, step, *m_step);
      run.wheels.check_links(run.python);
      if (!m_step->faults.empty() || std::ranges::any_of(m_step->checks, &CheckResult::is_bad))
        require_room(run.space);
      if (std::ranges::count(m_step->faults, StepFault::Kind::full_disk, &StepFault::kind) > 0 &&
          room.is_cramped())
        throw SystemError("the disk is full: the step found no space left on device");
      if (!step.fresh || &step == &m_cell.closing_step())
        m_result.installed = versions_of(run.python.packages);
      if (interrupted()) throw Halt(RunOutcome::cancelled, {});
      m_step->seconds = m_step_clock.seconds();
    }
    m_step = nullptr;
    save_unfinished("after its last step");
    run.import_trials.finish(run);
  }

  /// Whatever went wrong after an interrupt did so because of it.
  void stop(RunOutcome outcome, const std::string& reason) {
    m_result.outcome = interrupted() ? RunOutcome::cancelled : outcome;
    m_result.reason = interrupted() ? "the job was cancelled " + m_place : reason;
    if (!m_step) return;
    m_step->seconds = m_step_clock.seconds();
    m_step->reason = m_result.reason;
    m_step->outcome = outcome == RunOutcome::failed ? StepOutcome::failed : StepOutcome::not_run;
    m_step->faults = {{StepFault::Kind::halt, m_result.reason}};
    if (!interrupted()) return;
    m_step->outcome = StepOutcome::cancelled;
    m_step->checks.clear();
  }

  void save_unfinished(const std::string& place) {
    m_place = place;
    m_result.reason = fmt::format("the job was killed {}, or is still running", place);
    save();
  }

  void save() {
    m_secrets.mask(m_result);
    judge::judge_result(m_cell, m_result);
    m_result.seconds = m_clock.seconds();
    write_file(m_folder / k_result_file, result_to_json(m_result));
    m_secrets.mask_files(m_folder);
  }

  const Cell& m_cell;
  const Options& m_options;
  Secrets m_secrets;
  Result m_result;
  Path m_folder;
  std::string m_place;
  bool m_began = false;  ///< With its steps.
  StepResult* m_step = nullptr;
  Stopwatch m_clock;
  Stopwatch m_step_clock;
};

}  // namespace

Result run_cell(const Cell& cell, const Options& options, index::Client& client) {
  make_room(options, client);
  return ResultKeeper(cell, options).run(client);
}

}  // namespace cumatrix::run
