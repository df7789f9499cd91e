#include "cumatrix/plan/planner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/waivers.hpp"
#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/plan/changes.hpp"
#include "cumatrix/plan/pins.hpp"
#include "cumatrix/rules/install.hpp"
#include "cumatrix/rules/make_cell.hpp"
#include "plan/inspection/inspect.hpp"
#include "plan/resolution/resolved_cell.hpp"
#include "plan/toolkits.hpp"
#include "plan/unnamed_builds.hpp"

namespace cumatrix::plan {
namespace {

std::string checked_requirement(const std::string& text, const Location& option) {
  try {
    return Requirement::parse(text).to_string();
  } catch (const ParseError& error) {
    throw InputError(option, error.what());
  }
}

/// Turns the artifacts that are no part of the release into requirements on the index. One that is numbered
/// like CUDA keeps to the row's major, as its build would have.
void take_from_index(Cell& cell, Step& step, const WheelSources& wheels, const index::WheelFolder& release,
                     const PackageFacts& facts) {
  const auto cuda = CudaVersion::parse(cell.declared.cuda);
  std::vector<Install> split_off;
  for (auto& install : step.installs) {
    const auto* folder = wheels.folder(install.source);
    if (folder && folder != &release) continue;
    const auto is_released = [&](const Artifact& artifact) {
      return folder && release.listing(artifact.name);
    };
    const bool whole = std::ranges::none_of(install.artifacts, is_released);
    for (const auto& artifact : install.artifacts) {
      if (is_released(artifact)) continue;
      auto& published = whole ? install
                              : split_off.emplace_back(Install{.group = install.group + "/" + artifact.name,
                                                               .origin = install.origin,
                                                               .no_deps = install.no_deps});
      published.source = "published";
      published.requirements.push_back(
          Requirement{.name = artifact.name, .extras = artifact.extras}.to_string());
      set_value(cell.sources, published.group, published.source);
      if (!cuda || std::ranges::count(facts.nvidia.numbered_like_cuda, artifact.name) == 0) continue;
      const Constraint major{fmt::format("{}=={}.*", artifact.name, cuda->major), install.origin};
      if (std::ranges::count(cell.constraints, major) == 0) cell.constraints.push_back(major);
    }
    std::erase_if(install.artifacts, std::not_fn(is_released));
  }
  step.installs.insert(step.installs.end(), split_off.begin(), split_off.end());
}

void add_options(const Options& options, Cell& cell) {
  Install added{.group = "--require", .source = "published", .origin = {"--require"}};
  for (const auto& text : options.requirements) {
    if (rules::names_a_file(text) && text.ends_with(".txt")) {
      added.requirement_files.push_back(text);
    } else {
      added.requirements.push_back(checked_requirement(text, added.origin));
    }
  }
  for (auto& step : cell.steps) {
    if (!options.requirements.empty()) step.installs.push_back(added);
  }
  const Location origin{"--constraint"};
  for (const auto& text : options.constraints) {
    // A bare name would constrain nothing.
    if (text.find_first_of("<>=") == std::string::npos) {
      cell.constraint_files.push_back({text, origin});
    } else {
      cell.constraints.push_back({checked_requirement(text, origin), origin});
    }
  }
  if (options.pin_from) pin_to(cell, *options.pin_from);
  cell.prereleases |= options.prereleases;
  cell.strategy = options.strategy.value_or(cell.strategy);
}

std::map<std::string, int> sizes_of_tiers(const std::vector<Cell>& cells) {
  std::map<std::string, int> sizes;
  for (const auto& cell : cells) ++sizes[cell.entry.tier];
  return sizes;
}

}  // namespace

Planner::Planner(const config::Project& project, index::Index& index, Options options)
    : m_project(project),
      m_index(index),
      m_options(std::move(options)),
      m_wheels(m_options.wheels, project.rules),
      m_resolutions(std::make_unique<Resolutions>(Shared{m_wheels, release(), index, m_options})),
      m_shelf(std::make_unique<WheelShelf>(m_resolutions->shared)) {
  std::vector<std::string> known{IndexRef::k_default, IndexRef::of_toolkits({}).name};
  for (const auto& named : project.rules.indexes) known.push_back(named.first);
  for (const auto& [name, url] : m_options.addresses.by_name()) {
    if (std::find(known.begin(), known.end(), name) != known.end()) continue;
    const auto meant = likely_meant(name, known);
    throw InputError(
        {"--index"}, fmt::format("the rules have no index '{}'", name),
        meant ? fmt::format("did you mean {}?", *meant) : "add it under 'indexes', and name it in a rule");
  }
}

Planner::~Planner() = default;

const index::WheelFolder* Planner::release() const {
  return m_options.releasing ? m_wheels.folder(WheelSources::k_main) : nullptr;
}

Plan Planner::plan() {
  Plan planned = list();
  resolve(planned);
  offer_fixes(planned);
  return planned;
}

Plan Planner::list() const {
  auto warnings = m_project.warnings;
  const auto& selection = m_options.selection;
  auto cells = matrix::make_cells(m_project, has_wheel(), warnings);
  const auto whole_tiers = sizes_of_tiers(cells);
  Plan listed{.selection = selection.to_string(),
              .cells = matrix::select(m_project, std::move(cells), selection)};
  for (const auto& [tier, size] : sizes_of_tiers(listed.cells)) {
    listed.tier_sizes[tier] = whole_tiers.at(tier);
    listed.partial |= size < whole_tiers.at(tier);
  }
  if (const auto& ref = m_options.changed_since; !ref.empty()) {
    keep_affected(m_project, changed_paths(m_project, ref), m_wheels.folder(WheelSources::k_main), listed);
    listed.partial |= !listed.left_out.empty();
    listed.selection = trim(listed.selection + ' ' + shell_line({"--changed-since", ref}));
  }
  if (!listed.partial) listed.tier_sizes.clear();
  for (auto& cell : listed.cells) prepare(cell);
  if (m_options.on_warnings) m_options.on_warnings(warnings);
  return listed;
}

void Planner::widen(Plan& listed, const std::function<bool(const Cell&)>& wanted) const {
  std::set<std::string> ids;
  for (const auto& cell : listed.cells) ids.insert(cell.id);
  std::vector<Diagnostic> shown_already;
  for (auto& cell : matrix::make_cells(m_project, has_wheel(), shown_already)) {
    if (!ids.contains(cell.id) && wanted(cell)) prepare(listed.cells.emplace_back(std::move(cell)));
  }
}

rules::HasWheel Planner::has_wheel() const {
  if (!release()) return m_wheels.has_wheel();
  // A release cannot wait for another CI build.
  return [this, in_folder = m_wheels.has_wheel()](const std::string& source, const Artifact& artifact,
                                                  const Target& target) {
    return m_wheels.folder(source) && in_folder(source, artifact, target);
  };
}

void Planner::prepare(Cell& cell) const {
  add_options(m_options, cell);
  if (!release()) return;
  for (auto& step : cell.steps)
    take_from_index(cell, step, m_wheels, *release(), m_project.rules.package_facts);
}

Cell Planner::make_cell(const MatrixEntry& entry) const {
  auto cell = rules::make_cell(m_project.rules, m_project.versions, entry, has_wheel());
  prepare(cell);
  return cell;
}

void Planner::resolve(Plan& listed) {
  auto& cells = listed.cells;
  std::vector<std::shared_ptr<Resolution>> resolutions, blocked;
  const Date date = m_index.replay_date().value_or(today());
  do {
    resolutions = m_resolutions->resolve(cells);
    blocked.clear();
    for (std::size_t i = 0; i < cells.size(); ++i)
      give_verdict(cells[i], *resolutions[i], m_wheels, m_project.rules);
    inspect_cells(cells, resolutions, *m_shelf, m_options.inspect, m_project.rules.hardware, date);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].is(Status::blocked)) blocked.push_back(resolutions[i]);
    }
    // No cell is blocked on the word of a cached page.
  } while (m_resolutions->revalidate(blocked));

  for (std::size_t i = 0; i < cells.size(); ++i) complete_steps(cells[i], *resolutions[i]);
  for (auto& cell : cells) note_pins_not_kept(cell);
  compare_neighbours(cells, resolutions);
  pin_toolkits(*this, cells);
  find_unnamed_builds(*this, m_wheels, cells);
  checks::apply_waivers(cells, date);
  for (auto& cell : cells) cell.verdict->digest = digest_of(cell);
  listed.command = "plan";
  listed.date = format_date(date);
  listed.replayed = m_index.replay_date().has_value();
}

void Planner::expire() {
  m_index.expire();
  m_resolutions->clear();
  m_shelf->clear();
}

}  // namespace cumatrix::plan
