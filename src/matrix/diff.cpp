#include "cumatrix/matrix/diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/build.hpp"
#include "matrix/change_list.hpp"

namespace cumatrix::matrix {
namespace {

Named row_values(const Cell& cell) {
  Named values(cell.entry.row.keys.begin(), cell.entry.row.keys.end());
  values.insert(cell.entry.row.env.begin(), cell.entry.row.env.end());
  return values;
}

std::string install_in_words(const Install& install) {
  auto words = install.requirements;
  for (const auto* artifact : wheels_to_build(install)) words.push_back(artifact_in_words(*artifact));
  for (const auto& file : install.requirement_files) words.push_back("the requirements in " + file);
  for (const auto& name : install.without) words.push_back("without " + name);
  for (const auto& group : install.groups) words.push_back("group " + group.name);
  if (install.floor) words.push_back("the oldest " + install.floor->package);
  return join(words, ", ") + (install.index ? " from index " + install.index->key() : "") +
         (install.no_deps ? ", no dependencies" : "");
}

void add_step_values(const Step& step, Named& values) {
  const auto name = "step " + step.id, command = std::string(trim(step.run));
  values[name] = step.suite        ? "the suite" + (command.empty() ? "" : ", then " + command)
                 : command.empty() ? "installs"
                                   : command;
  values[name + ": dir"] = step.dir;
  values[name + ": fresh"] = step.fresh ? "true" : "";
  if (step.checkout) values[name + ": checkout"] = checkout_in_words(*step.checkout);
  if (step.sanitizer) values[name + ": sanitizer"] = sanitizer_in_words(*step.sanitizer);
  values[name + ": junit"] = join(step.junit, ", ");
  values[name + ": unplanned"] = step.unplanned;
  values[name + ": require_env"] = join(step.required_env, ", ");
  if (const auto& least = step.min_tests; least != MinTests{})
    values[name + ": min_tests"] =
        least.percent > 0 ? fmt::format("{}%", least.percent) : std::to_string(least.count);
  if (step.time_limit > 0)
    values[name + ": timeout"] = format_duration(std::chrono::seconds(step.time_limit));
  for (const auto& [variable, value] : step.env) values[fmt::format("{}: {}", name, variable)] = value;
  for (const auto& install : step.installs)
    values[name + ": install " + install.group] = install_in_words(install);
}

void add_exemptions(const std::string& noun, const std::vector<Exemption>& exemptions, Named& values) {
  for (const auto& exemption : exemptions) {
    values[noun + (exemption.subject.empty() ? "" : " of " + exemption.subject) +
           (exemption.package.empty() ? "" : " for " + exemption.package)] =
        exemption.is_acceptance() ? "accepted" : "until " + format_date(exemption.until);
  }
}

Named job_values(const Cell& cell) {
  Named values{{"runner", cell.runner}};
  for (const auto& [name, value] : cell.env) {
    if (!find_value(cell.entry.row.env, name)) values[name] = value;
  }
  for (const auto& [name, value] : cell.fields) values["field " + name] = value;
  for (const auto& constraint : cell.constraints) {
    values["constraint " + constraint.requirement] =
        constraint.until == Exemption::k_never ? "holds" : "until " + format_date(constraint.until);
  }
  for (const auto& file : cell.constraint_files) values["the constraints in " + file.path] = "hold";
  values["inherit_env"] = join(cell.inherit_env, ", ");
  if (cell.strategy != Strategy::newest)
    values["resolution"] = cell.strategy == Strategy::oldest ? "oldest" : "oldest-direct";
  if (cell.prereleases) values["pre-releases"] = "allowed";
  if (cell.toolkit) values["toolkit"] = toolkit_in_words(*cell.toolkit);
  values["TMA builder"] = cell.tma_builder;
  add_exemptions("waiver", cell.waivers, values);
  add_exemptions("allowed failure", cell.allowed_failures, values);
  add_exemptions("expected failure", cell.expected_failures, values);
  for (const auto& step : cell.steps) add_step_values(step, values);
  std::erase_if(values, [](const auto& value) { return value.second.empty(); });
  return values;
}

/// A version; or the file, where the other side has that version from another one.
Named package_values(const std::vector<Package>& packages, const std::vector<Package>& others) {
  Named values;
  for (const auto& package : packages) {
    const bool replaced =
        package.source.empty() && std::any_of(others.begin(), others.end(), [&](const Package& twin) {
          return twin.name == package.name && twin.version == package.version &&
                 twin.sha256 != package.sha256;
        });
    values[package.name] =
        replaced ? fmt::format("{} (sha256 {})", package.file, package.sha256.substr(0, 8)) : package.version;
  }
  return values;
}

/// The closing environment's by name. A step's other changes carry the name of the first step that has them.
void compare_packages(const Cell& old, const Cell& now, ChangeList& changes) {
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  const auto compare = [&](const auto& before, const auto& after, const std::string& label) {
    ChangeList here;
    here.compare(package_values(before, after), package_values(after, before), now.id);
    for (const auto& change : here.changes()) {
      if (seen.emplace(change.subject, change.before, change.after).second)
        changes.compare({{change.subject + label, change.before}}, {{change.subject + label, change.after}},
                        now.id);
    }
  };
  compare(old.verdict->packages, now.verdict->packages, "");
  for (const auto& step : now.steps) {
    const auto twin = std::ranges::find(old.steps, step.id, &Step::id);
    if (twin != old.steps.end())
      compare(old.environment_of(*twin), now.environment_of(step), " (step " + step.id + ")");
  }
}

/// Two builds of one commit seldom have one hash, so this is no change to count.
void note_rebuilt_wheels(const Cell& old, const Cell& now, std::set<std::string>& names) {
  for (const auto& step : now.steps) {
    for (const auto& package : step.packages) {
      const auto is_other_build = [&](const Package& twin) {
        return twin.source == package.source && twin.file == package.file && twin.sha256 != package.sha256;
      };
      const auto has_one = [&](const Step& one) { return std::ranges::any_of(one.packages, is_other_build); };
      if (!package.source.empty() && std::ranges::any_of(old.steps, has_one)) names.insert(package.name);
    }
  }
}

bool fails_plan(const Cell& cell) {
  return cell.is(Status::blocked) && !cell.verdict->waived;
}

Named verdict_values(const Cell& cell) {
  return {{"status", cell.verdict->waived ? "waived" : std::string(to_string(cell.verdict->status))}};
}

/// What is tested, by tier, platform and Python: each artifact with its source.
std::map<std::string, std::set<std::string>> tested_in(const Plan& plan) {
  std::map<std::string, std::set<std::string>> tested;
  for (const auto& cell : plan.cells) {
    auto python = cell.target.python;
    python.patch.reset();
    auto& here = tested[fmt::format("{}, {}, Python {}", cell.entry.tier, cell.target.platform.name(),
                                    python.to_string())];
    here.merge(artifacts_tested_by(cell));
    if (cell.runs_anything()) here.insert("anything beyond the install");
  }
  return tested;
}

std::vector<std::string> coverage_lost_between(const Plan& before, const Plan& after) {
  const auto now = tested_in(after);
  std::vector<std::string> lost;
  for (const auto& [target, artifacts] : tested_in(before)) {
    const auto kept = now.find(target);
    if (kept == now.end()) {
      lost.push_back(target + ": no cell is left");
      continue;
    }
    std::vector<std::string> gone;
    std::set_difference(artifacts.begin(), artifacts.end(), kept->second.begin(), kept->second.end(),
                        std::back_inserter(gone));
    if (!gone.empty()) lost.push_back(fmt::format("{}: no cell tests {}", target, list_in_words(gone, "or")));
  }
  return lost;
}

/// For each new cell its old self: by id, else a vanished cell that differs only in the versions that a bump
/// moves.
std::vector<const Cell*> predecessors(const Plan& before, const Plan& after) {
  std::vector<const Cell*> found(after.cells.size());
  std::set<const Cell*> taken;
  const auto match_by = [&](const auto& key_of) {
    std::multimap<std::string, const Cell*> open;
    for (const auto& cell : before.cells) {
      if (!taken.contains(&cell)) open.emplace(key_of(cell), &cell);
    }
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i]) continue;
      const auto [first, end] = open.equal_range(key_of(after.cells[i]));
      if (first == end) continue;
      taken.insert(found[i] = first->second);
      open.erase(first);
    }
  };
  match_by([](const Cell& cell) { return cell.id; });
  for (const std::set<std::string>& moved : {std::set<std::string>{row_key::cuda_ver},
                                             {row_key::torch_ver},
                                             {row_key::cuda_ver, row_key::torch_ver, row_key::torch_cuda}}) {
    match_by([&](const Cell& cell) {
      std::string key = to_string(cell.entry.os) + "\n" + cell.entry.tier;
      for (const auto& [name, value] : row_values(cell))
        key += "\n" + name + "=" + (moved.contains(name) ? "" : value);
      return key;
    });
  }
  return found;
}

}  // namespace

std::set<std::string> artifacts_tested_by(const Cell& cell) {
  std::set<std::string> tested;
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      for (const auto& artifact : install.artifacts) tested.insert(artifact.name + " from " + install.source);
    }
  }
  return tested;
}

Diff diff(const Plan& before, const Plan& after) {
  Diff result{.coverage_lost = coverage_lost_between(before, after)};
  ChangeList rows, sources, jobs, packages, verdicts;
  std::set<std::string> rebuilt;
  const auto old_selves = predecessors(before, after);
  for (std::size_t i = 0; i < after.cells.size(); ++i) {
    const Cell& now = after.cells[i];
    const Cell* old = old_selves[i];
    if (fails_plan(now) && !(old && fails_plan(*old))) {
      result.newly_blocked.push_back(
          {now.id, now.verdict->problems.empty() ? "" : now.verdict->problems.front().cause});
    }
    if (!old) {
      result.added.push_back(now.id);
      continue;
    }
    if (old->id != now.id) result.renamed.push_back({old->id, now.id});
    rows.compare(row_values(*old), row_values(now), now.id);
    sources.compare({old->sources.begin(), old->sources.end()}, {now.sources.begin(), now.sources.end()},
                    now.id);
    jobs.compare(job_values(*old), job_values(now), now.id);
    if (!old->verdict || !now.verdict) continue;
    verdicts.compare(verdict_values(*old), verdict_values(now), now.id);
    if (old->verdict->packages.empty() || now.verdict->packages.empty()) continue;
    compare_packages(*old, now, packages);
    note_rebuilt_wheels(*old, now, rebuilt);
  }
  if (!rebuilt.empty()) {
    result.remarks.push_back(fmt::format("The plans have different builds of {}, with the same version.",
                                         list_in_words({rebuilt.begin(), rebuilt.end()})));
  }
  const std::set<const Cell*> kept(old_selves.begin(), old_selves.end());
  for (const auto& cell : before.cells) {
    if (!kept.contains(&cell)) result.removed.push_back(cell.id);
  }
  result.rows = rows.changes();
  result.sources = sources.changes();
  result.jobs = jobs.changes();
  result.packages = packages.changes();
  result.verdicts = verdicts.changes();
  return result;
}

}  // namespace cumatrix::matrix
