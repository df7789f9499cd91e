#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "cumatrix/rules/make_cell.hpp"
#include "gate/parts.hpp"
#include "gate/variants.hpp"

namespace cumatrix::gate {
namespace {

[[noreturn]] void refuse(const std::string& option, const std::string& when) {
  throw InputError({option}, "it has no effect " + when, "leave it out");
}

template <class T>
void append_new(std::vector<T>& values, const T& value) {
  if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
}

std::vector<PythonVersion> promised_pythons(const Options& options, const rules::ReleasePromise& promise) {
  std::vector<PythonVersion> pythons;
  for (const auto& text : options.pythons) {
    const auto python = PythonVersion::parse(to_lower(text));
    if (!python)
      throw InputError({"--python"}, fmt::format("'{}' is not a version like 3.14 or 3.14t", text));
    append_new(pythons, *python);
  }
  return pythons.empty() ? promise.pythons : pythons;
}

std::vector<Platform> promised_platforms(const std::vector<std::string>& typed,
                                         const rules::ReleasePromise& promise) {
  std::vector<Platform> platforms;
  for (const auto& text : typed) {
    const auto platform = Platform::parse(to_lower(text));
    if (!platform) {
      throw InputError({"--platform"},
                       fmt::format("'{}' is not {}", text, list_in_words(Platform::names(), "or")));
    }
    append_new(platforms, *platform);
  }
  return platforms.empty() ? promise.platforms : platforms;
}

std::vector<MatrixEntry> promised_rows(const plan::Planner& planner, const Options& options,
                                       const std::vector<Cell>& matrix_cells) {
  const auto& promise = planner.project().rules.release;
  const auto pythons = promised_pythons(options, promise);
  const auto platforms = promised_platforms(planner.options().selection.platforms, promise);
  std::vector<MatrixEntry> rows;
  const auto add = [&](const PythonVersion& python, const Platform& platform) {
    MatrixEntry entry{platform.os,
                      "gate",
                      {{{row_key::arch, to_string(platform.arch)}, {row_key::py_ver, python.to_string()}}}};
    entry.kind = CellKind::gate;
    if (!options.glibc.empty() && platform.os == Os::linux) entry.row.set(row_key::glibc, options.glibc);
    append_new(rows, entry);
  };
  for (const auto& python : pythons) {
    for (const auto& platform : platforms) add(python, platform);
  }
  if (!rows.empty()) return rows;
  for (const auto& cell : matrix_cells) {
    for (const auto& python : pythons.empty() ? std::vector{cell.target.python} : pythons)
      add(python, cell.target.platform);
  }
  if (rows.empty() && !(options.published && pythons.empty())) {
    throw InputError(
        Location{},
        fmt::format("the gate does not know which {} to check", pythons.empty() ? "Pythons" : "platforms"),
        "give --python and --platform, or 'release' in the rules file");
  }
  return rows;
}

/// Nothing, then each extra of the target's own wheel.
std::vector<std::vector<std::string>> extras_to_try(const index::WheelFolder& release,
                                                    const Artifact& artifact, const Target& target,
                                                    const Options& options) {
  std::vector<std::vector<std::string>> all{{}};
  const auto listing = plan::of_variant(release.listing(artifact.name), artifact.variant);
  const auto* wheel = plan::best_wheel(*listing, target);
  if (!wheel) return all;
  const auto metadata = release.metadata(*wheel);
  for (const auto& extra : metadata->provides_extra) {
    const auto skips = [&](const std::string& pattern) { return glob_match(normalize_name(pattern), extra); };
    if (std::none_of(options.skipped_extras.begin(), options.skipped_extras.end(), skips))
      all.push_back({extra});
  }
  return all;
}

Cell cell_of_release(const rules::Rules& plain, const config::Project& project, MatrixEntry entry,
                     const std::string& name, const std::vector<std::string>& extras,
                     const Variant& variant) {
  const auto asked = Requirement{.name = name, .extras = extras}.to_string();
  entry.row.set("PACKAGE", variant.label.empty() ? asked : asked + " +" + variant.label);
  for (const auto& [key, value] : variant.keys) entry.row.set(key, value);
  auto cell = rules::make_cell(plain, project.versions, entry);
  cell.name = fmt::format("{}, {}", entry.row.get("PACKAGE"), cell.summary());
  cell.sources = {{"release", plan::WheelSources::k_main}};
  auto& installs = cell.steps.front().installs;
  installs = {{.group = asked,
               .source = plan::WheelSources::k_main,
               .origin = {"--wheels"},
               .artifacts = {{.name = name, .extras = extras, .variant = variant.label}}}};
  installs.insert(installs.end(), variant.installs.begin(), variant.installs.end());
  return cell;
}

std::vector<Cell> own_cells(const plan::Planner& planner, const Options& options,
                            const std::vector<Cell>& matrix_cells) {
  const auto& project = planner.project();
  const auto* release = planner.release();
  // The release's users have none of our constraints or waivers.
  rules::Rules plain;
  if (const auto own = project.rules.indexes.find(IndexRef::k_default); own != project.rules.indexes.end()) {
    plain.indexes.insert(*own);
  }
  const auto rows = promised_rows(planner, options, matrix_cells);
  std::vector<Cell> cells;
  if (!release) {
    for (const auto& entry : rows) cells.push_back(rules::make_cell(plain, project.versions, entry));
    return cells;
  }
  const Variants variants(planner);
  for (const auto& name : release->projects()) {
    for (const auto& entry : rows) {
      const auto target = Target::of(entry);
      for (const auto& variant : variants.of(name, target)) {
        for (const auto& extras :
             extras_to_try(*release, {.name = name, .variant = variant.label}, target, options))
          cells.push_back(cell_of_release(plain, project, entry, name, extras, variant));
      }
    }
  }
  return cells;
}

/// Some options bear only on cells that this gate may turn out not to have.
void refuse_idle_options(const plan::Options& asked, const Options& options, const std::vector<Cell>& cells) {
  const auto has_glibc = [](const Cell& cell) {
    return cell.entry.kind == CellKind::gate && cell.entry.os == Os::linux;
  };
  if (!options.glibc.empty() && std::none_of(cells.begin(), cells.end(), has_glibc))
    refuse("--glibc", "unless --python or --wheels gives the gate Linux cells of its own");
  for (const auto& [option, given] : {std::pair{"--require", !asked.requirements.empty()},
                                      {"--constraint", !asked.constraints.empty()},
                                      {"--pre", asked.prereleases},
                                      {"--resolution", asked.strategy.has_value()},
                                      {"--exclude-newer", asked.exclude_newer.has_value()},
                                      {"--platform", !asked.selection.platforms.empty()},
                                      {"--skip-extra", !options.skipped_extras.empty()}}) {
    if (given && cells.empty()) refuse(option, "without a matrix or a promised Python and platform");
  }
}

}  // namespace

Plan list_cells(const plan::Planner& planner, const Options& options) {
  const auto& asked = planner.options();
  const auto* release = planner.release();
  const bool by_target = !options.pythons.empty(), has_matrix = !planner.project().matrix.blocks.empty();
  const bool with_matrix =
      !asked.selection.tiers.empty() || asked.selection.partial() || (!by_target && has_matrix);
  if (release ? release->projects().empty() : options.published)
    throw InputError({"--wheels"}, "there are no wheels to release", "name the folder that holds them");
  if (!release && !with_matrix && asked.requirements.empty())
    throw InputError(Location{}, "the gate has nothing to check",
                     "give --require, --wheels or a matrix's --tier");
  if (with_matrix && !has_matrix) {
    throw InputError(Location{},
                     "--tier, --where and --cell choose among a matrix's cells, and there are none",
                     "without a matrix, choose with --python and --platform");
  }
  if (!release && !with_matrix && !asked.wheels.empty())
    refuse("--wheels", "for another source than main, without a matrix's cells");
  if (!release && options.tag) refuse("--tag", "without --wheels to release");
  if (!release && !options.dropped.empty()) refuse("--drop", "without --wheels to release");
  if (!release && !options.skipped_extras.empty()) refuse("--skip-extra", "without --wheels to release");

  Plan listed = with_matrix ? planner.list() : Plan{};
  if (!with_matrix || by_target || release) {
    for (auto& cell : own_cells(planner, options, listed.cells))
      planner.prepare(listed.cells.emplace_back(std::move(cell)));
  }
  refuse_idle_options(asked, options, listed.cells);
  return listed;
}

}  // namespace cumatrix::gate
