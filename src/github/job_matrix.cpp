#include "cumatrix/github/job_matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/model/build.hpp"
#include "cumatrix/model/json_fields.hpp"

namespace cumatrix::github {
namespace {

using json::Json;

/// GitHub ignores the case of keys, and its parsers disagree about two that differ only in that. The later
/// wins.
void set_key(Json& object, const std::string& key, Json value) {
  for (const auto& item : object.items()) {
    if (to_lower(item.key()) != to_lower(key)) continue;
    object.erase(std::string(item.key()));
    break;
  }
  object[key] = std::move(value);
}

/// `env` holds all that the row's ENV does, and `matrix.ENV` finds it too.
Json job_of(const Cell& cell) {
  auto job = Json::object(), variables = Json::object();
  const KeyValues own{{"id", cell.id}, {"name", cell.name}, {"runner", cell.runner}};
  for (const auto* values : {&cell.entry.row.keys, &cell.fields, &own}) {
    for (const auto& [key, value] : *values) set_key(job, key, value);
  }
  for (const auto& [name, value] : cell.env) set_key(variables, name, value);
  set_key(job, "env", std::move(variables));
  return job;
}

Json build_of(const Cell& cell, const Artifact& artifact) {
  const auto record = BuildRecord::of(artifact, cell.target);
  auto build = Json::object();
  const KeyValues own{{"platform", record.platform},
                      {row_key::py_ver, record.python},
                      {"package", artifact.name},
                      {"id", build_id(artifact, cell.target)}};
  for (const auto* values : {&artifact.keys, &own}) {
    for (const auto& [key, value] : *values) set_key(build, key, value);
  }
  if (!artifact.variant.empty()) set_key(build, "variant", artifact.variant);
  if (!artifact.from.empty()) set_key(build, "from", artifact.from);
  return build;
}

/// Each wheel that a cell which may still run needs built. A variant's keys are those of its first cell.
Json builds_of(const Plan& plan) {
  auto builds = Json::array();
  std::set<std::string> seen;
  for (const auto& cell : plan.cells) {
    if (cell.is(Status::blocked)) continue;
    for (const auto& step : cell.steps) {
      for (const auto& install : step.installs) {
        for (const auto* artifact : wheels_to_build(install)) {
          if (seen.insert(build_id(*artifact, cell.target)).second)
            builds.push_back(build_of(cell, *artifact));
        }
      }
    }
  }
  return builds;
}

std::string job_matrix(const Plan& plan) {
  const auto jobs = jobs_of(plan);
  if (jobs.size() > k_max_jobs) {
    std::vector<std::string> platforms;
    for (const auto* cell : jobs) platforms.push_back("on " + cell->target.platform.name());
    throw InputError(
        {},
        fmt::format("{} gives {} jobs ({}), and GitHub allows a matrix {}",
                    plan.selection.empty() ? "the matrix" : plan.selection, jobs.size(), tally(platforms),
                    k_max_jobs),
        "split it over several jobs with --tier, --platform or --where, or thin it with `cover: 2`");
  }
  auto include = Json::array();
  for (const auto* cell : jobs) include.push_back(job_of(*cell));
  return json::dump({{"include", include}});
}

}  // namespace

std::vector<const Cell*> jobs_of(const Plan& plan) {
  std::vector<const Cell*> jobs;
  for (const auto& cell : plan.cells) {
    if (!cell.verdict || cell.is(Status::ready)) jobs.push_back(&cell);
  }
  return jobs;
}

std::string build_id(const Artifact& artifact, const Target& target) {
  const auto record = BuildRecord::of(artifact, target);
  return fmt::format("{}-{}-py{}-{:.8}", record.package, record.platform, record.python,
                     sha256(record.from + '\n' + record.variant));
}

bool nothing_affected(const Plan& plan) {
  return plan.cells.empty() && !plan.left_out.empty();
}

Variables outputs_of(const Plan& plan, bool need_matrix) {
  const auto jobs = jobs_of(plan).size();
  const auto builds = builds_of(plan);
  Variables outputs = {{"jobs", std::to_string(jobs)},
                       {"affected", nothing_affected(plan) ? "false" : "true"},
                       {"builds", builds.empty() ? "" : json::dump({{"include", builds}})}};
  try {
    auto with_matrix = outputs;
    with_matrix.emplace_back("matrix", job_matrix(plan));
    format_outputs(with_matrix);
    return with_matrix;
  } catch (const InputError&) {
    if (need_matrix) throw;
  }
  return outputs;
}

}  // namespace cumatrix::github
