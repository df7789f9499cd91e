#include "cli/planning.hpp"

#include <fmt/format.h>

#include <set>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/upkeep/changes.hpp"

namespace cumatrix::cli {
namespace {

config::Project project_for(const PlanOptions& options, Planning::Purpose purpose) {
  auto paths = options.files.paths();
  paths.needs_matrix = purpose != Planning::Purpose::gate;
  return config::load_project(paths);
}

index::Options client_options_for(const IndexOptions& options, Planning::Purpose purpose) {
  auto result = options.client_options();
  if (purpose != Planning::Purpose::gate) return result;
  if (options.offline)
    throw InputError({"--offline"}, "a gate always asks the index", "use 'plan --offline' or --replay");
  result.refresh = true;
  return result;
}

/// A bare date lets in the whole of that day.
Timestamp cutoff_of(const std::string& text) {
  if (const auto date = parse_date(text)) return *date + std::chrono::days(1);
  if (const auto time = parse_timestamp(text)) return *time;
  throw InputError({"--exclude-newer"},
                   fmt::format("'{}' is not like 2027-01-31 or 2027-01-31T08:00:00Z", text));
}

/// Redraws one line on the terminal, once the work has taken long enough to be noticed.
auto progress_line() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds k_pause(150);
  return [next = Clock::now() + k_pause, k_pause, shown = false](std::size_t done, std::size_t total,
                                                                 const index::Progress& requests) mutable {
    if (done == total && std::exchange(shown, false)) write_to(Stream::error, fmt::format("\r{:79}\r", ""));
    if (done == total || Clock::now() < next) return;
    next = Clock::now() + k_pause;
    shown = true;
    write_to(
        Stream::error,
        fmt::format("\r{:79}", fmt::format("Resolving: {} of {} done; {} answered, {} under way", done, total,
                                           count_of(requests.finished, "request"), requests.pending)));
  };
}

plan::Options planner_options(const PlanOptions& options, const index::WheelFolder* release) {
  const auto& install = options.install;
  plan::Options result{.additions = {install.requirements, install.constraints, install.prereleases},
                       .addresses = options.index.addresses(),
                       .release = release};
  if (!install.resolution.empty()) {
    result.additions.strategy = install.resolution == "newest"   ? Strategy::newest
                                : install.resolution == "oldest" ? Strategy::oldest
                                                                 : Strategy::oldest_direct;
  }
  if (!install.exclude_newer.empty()) result.exclude_newer = cutoff_of(install.exclude_newer);
  if (is_terminal(Stream::error)) result.on_progress = progress_line();
  return result;
}

}  // namespace

void PlanOptions::add_to(Subcommand& command) {
  files.add_to(command);
  cells.add_to(command);
  install.add_to(command);
  index.add_to(command);
}

Planning::Planning(const PlanOptions& options, Purpose purpose)
    : Planning(options, project_for(options, purpose), purpose) {}

Planning::Planning(const PlanOptions& options, config::Project loaded, Purpose purpose)
    : project(std::move(loaded)),
      wheels(options.install.wheels, project.rules),
      release(purpose == Purpose::gate ? wheels.folder(plan::WheelSources::k_main) : nullptr),
      client(client_options_for(options.index, purpose)),
      planner(project, wheels, client, planner_options(options, release)),
      m_cells(options.cells) {}

Plan Planning::list() {
  auto warnings = project.warnings;
  const auto& selection = m_cells.selection;
  Plan listed{.selection = selection.to_string(), .partial = selection.partial()};
  listed.cells =
      matrix::select(project, matrix::make_cells(project, planner.has_wheel(), warnings), selection);
  if (!m_cells.changed_since.empty()) {
    upkeep::keep_affected(project, upkeep::changed_paths(project, m_cells.changed_since), listed);
  }
  for (auto& cell : listed.cells) planner.prepare(cell);
  show_diagnostics(warnings);
  return listed;
}

void Planning::widen(Plan& listed, const std::function<bool(const Cell&)>& wanted) {
  std::set<std::string> ids;
  for (const auto& cell : listed.cells) ids.insert(cell.id);
  std::vector<Diagnostic> shown_already;
  for (auto& cell : matrix::make_cells(project, planner.has_wheel(), shown_already)) {
    if (ids.contains(cell.id) || !wanted(cell)) continue;
    planner.prepare(listed.cells.emplace_back(std::move(cell)));
  }
}

void Planning::finish(Plan& plan) {
  planner.offer_fixes(plan);
  client.save_recording();
}

Plan Planning::plan() {
  Plan planned = list();
  planner.plan(planned);
  finish(planned);
  return planned;
}

}  // namespace cumatrix::cli
