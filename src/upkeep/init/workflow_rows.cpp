#include "upkeep/init/workflow_rows.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "cumatrix/config/limits.hpp"
#include "upkeep/init/github_matrix.hpp"

namespace cumatrix::upkeep {
namespace {

/// A null node if there is none.
const config::Node& workflow_node(const config::Node& from, std::initializer_list<const char*> keys) {
  static const config::Node k_none;
  const config::Node* node = &from;
  for (const char* key : keys) node = node ? node->find(key) : nullptr;
  return node ? *node : k_none;
}

std::string tier_of_workflow(const config::Document& workflow) {
  const auto& events = workflow_node(workflow.root, {"on"});
  const bool on_change = events.find("pull_request") || events.find("push") || events.find("merge_group");
  return events.find("schedule") && !on_change ? "nightly" : "pull-request";
}

bool is_named_for_other_work(const std::string& id) {
  const auto words = words_in(id);
  const auto has = [&](std::initializer_list<const char*> starts) {
    return std::ranges::any_of(starts, [&](const char* start) {
      return std::ranges::any_of(words, [&](const auto& word) { return word.starts_with(start); });
    });
  };
  return !has({"test"}) &&
         has({"build", "lint", "check", "doc", "format", "publish", "release", "upload", "deploy"});
}

bool is_switched_off(const config::Node& job) {
  const auto condition = replace_all(to_lower(workflow_node(job, {"if"}).text), " ", "");
  return condition == "false" || condition == "${{false}}";
}

/// The places outside its matrix where a job may name its Python, toolkit or machine.
std::vector<std::pair<std::string, config::Node>> settings_of_job(const config::Node& job) {
  std::vector<std::pair<std::string, config::Node>> settings;
  const auto add_known = [&](const config::Node& map) {
    for (const auto& [key, value] : map.entries()) {
      const auto name = to_lower(key.text);
      if (!meaning_of_key(name).empty() || name == "backend" || name == "device")
        settings.emplace_back(name, value);
    }
  };
  add_known(workflow_node(job, {"with"}));
  for (const auto& step : workflow_node(job, {"steps"}).items()) {
    const auto& action = workflow_node(step, {"uses"}).text;
    if (glob_match("*/setup-*", action) || glob_match("*/cuda-toolkit@*", action))
      add_known(workflow_node(step, {"with"}));
  }
  add_known(workflow_node(job, {"env"}));
  const auto& container = workflow_node(job, {"container"});
  settings.emplace_back("container", container.is_map() ? workflow_node(container, {"image"}) : container);
  const auto& runner = workflow_node(job, {"runs-on"});
  settings.emplace_back("runs-on", runner.is_map() ? workflow_node(runner, {"labels"}) : runner);
  settings.emplace_back("runner", workflow_node(runner, {"group"}));
  std::erase_if(settings, [](const auto& setting) { return setting.second.is_null(); });
  return settings;
}

std::string text_of_setting(const config::Node& node) {
  if (!node.is_list()) return node.text;
  std::vector<std::string> items;
  for (const auto& item : node.items()) items.push_back(item.text);
  return join(items, ",");
}

/// Such a text is JSON, of which a called workflow makes its own matrix.
bool is_several_values(const std::string& text) {
  return text.starts_with('[') || text.starts_with('{');
}

/// Whether it has a matrix, or else names a toolkit or a GPU.
bool can_give_rows(const config::Node& job) {
  return !workflow_node(job, {"strategy", "matrix"}).is_null() ||
         std::ranges::any_of(settings_of_job(job), [](const auto& setting) {
           const auto meaning = meaning_of_key(setting.first), text = text_of_setting(setting.second);
           if (is_several_values(text)) return false;
           return meaning == row_key::cuda_ver || (meaning == "os" && is_gpu_machine(text));
         });
}

class WorkflowReader {
public:
  WorkflowReader(const std::string& file, const AssumedVersions& assumed, Notes& notes)
      : m_workflow(config::parse_yaml(file, read_input_file(file, config::k_max_file_bytes),
                                      config::Owner::another_tool)),
        m_assumed(assumed),
        m_notes(notes) {}

  /// Adds the ids of the jobs that it takes to `taken`.
  std::vector<MatrixEntry> read(const std::vector<std::string>& asked, std::set<std::string>& taken) {
    const auto jobs = workflow_node(m_workflow.root, {"jobs"}).entries();
    if (jobs.empty())
      throw InputError({m_workflow.file}, "this has no `jobs`", "name a workflow of GitHub Actions");
    const bool has_test_job = std::ranges::any_of(jobs, [](const config::Entry& job) {
      return can_give_rows(job.value) && !is_switched_off(job.value) &&
             !is_named_for_other_work(job.key.text);
    });
    std::vector<MatrixEntry> entries;
    std::vector<std::string> passed_over;
    for (const auto& job : jobs) {
      const auto& id = job.key.text;
      const bool likely = can_give_rows(job.value) && !(has_test_job && is_named_for_other_work(id));
      if (asked.empty() && is_switched_off(job.value)) {
        m_notes.add(fmt::format("{}: job {} is left out: it has `if: false`",
                                m_workflow.locate(job.key).to_string(), id));
      } else if (asked.empty() ? likely : std::ranges::count(asked, id) > 0) {
        taken.insert(id);
        std::ranges::move(read_job(job), std::back_inserter(entries));
      } else if (asked.empty()) {
        passed_over.push_back(id);
      }
    }
    if (!passed_over.empty()) {
      m_notes.add(fmt::format(
          "{}: left out for having no matrix or GPU, or for their names: {}; --job takes one all the same",
          m_workflow.file, list_in_words(passed_over)));
    }
    return entries;
  }

private:
  /// Nothing if its matrix has a value that matters and cannot be read.
  std::optional<WorkflowJob> job_for(const config::Entry& job, const KeyValues& combination) {
    WorkflowJob result{.id = job.key.text};
    KeyValues context;
    for (const auto* owner : {&m_workflow.root, &job.value}) {
      for (const auto& [key, value] : workflow_node(*owner, {"env"}).entries()) {
        if (const auto text = fill_expressions(value.text, context))
          set_value(context, "env." + to_lower(key.text), *text);
      }
    }
    for (const auto& [key, value] : combination) {
      const auto text = fill_expressions(value, context);
      if (!text)
        note_unread(job.key, value,
                    meaning_of_key(key).empty() ? "its key is left out" : "its rows are left out");
      if (!text && !meaning_of_key(key).empty()) return std::nullopt;
      if (text) result.matrix.emplace_back(key, *text);
    }
    for (const auto& [key, value] : result.matrix) context.emplace_back("matrix." + key, value);
    for (const auto& [key, node] : settings_of_job(job.value)) {
      const auto written = text_of_setting(node);
      auto text = fill_expressions(written, context);
      if (text && is_several_values(*text)) text.reset();
      if (text) result.settings.emplace_back(key, *text);
      if (!text) note_unread(node, written, "it is ignored");
    }
    return result;
  }

  void note_unread(const config::Node& where, const std::string& text, const char* effect) {
    m_notes.add(
        fmt::format("{}: cannot read {}, so {}", m_workflow.locate(where).to_string(), trim(text), effect));
  }

  std::vector<MatrixEntry> read_job(const config::Entry& job) {
    const auto& matrix = workflow_node(job.value, {"strategy", "matrix"});
    const auto place = fmt::format("{}: job {}", m_workflow.locate(job.key).to_string(), job.key.text);
    std::vector<JobRow> rows;
    std::set<std::string> own_keys;
    std::map<std::string, std::vector<std::string>> left_out;
    for (const auto& combination :
         matrix.is_null() ? std::vector<KeyValues>(1) : github_combinations(m_workflow, matrix, m_notes)) {
      const auto one = job_for(job, combination);
      if (!one) continue;
      auto row = row_of_job(*one, m_assumed);
      if (row.left_out.empty()) {
        for (const auto& assumption : row.assumptions) m_notes.add(fmt::format("{} {}", place, assumption));
        own_keys.insert(row.own_keys.begin(), row.own_keys.end());
        rows.push_back(std::move(row));
        continue;
      }
      std::vector<std::string> values;
      for (const auto& pair : one->matrix) values.push_back(pair.second);
      std::erase(values, "");
      left_out[row.left_out].push_back(join(values, ", "));
    }
    for (const auto& [reason, jobs] : left_out) {
      m_notes.add(fmt::format("{}: {} left out ({}):\n    {}", place, count_of(jobs.size(), "row"), reason,
                              join(jobs, "\n    ")));
    }
    own_keys.erase("CXX11_ABI");  // It goes into the variant.
    if (!own_keys.empty()) {
      m_notes.add(fmt::format("{}: its rows keep {}, which no rule uses yet", place,
                              list_in_words({own_keys.begin(), own_keys.end()})));
    }
    if (!rows.empty() && workflow_node(job.value, {"if"}).text.find("github.event") != std::string::npos) {
      m_notes.add(fmt::format("{}: its `if` is not read, so its rows are in the tier {}", place,
                              tier_of_workflow(m_workflow)));
    }
    // Jobs on two images of one system are two rows.
    std::map<std::pair<Os, KeyValues>, std::set<std::string>> systems;
    for (const auto& row : rows) systems[{row.entry.os, row.entry.row.keys}].insert(row.system);
    std::vector<MatrixEntry> entries;
    for (auto& row : rows) {
      if (systems[{row.entry.os, row.entry.row.keys}].size() > 1) row.entry.row.set("SYSTEM", row.system);
      row.entry.tier = tier_of_workflow(m_workflow);
      row.entry.origin = {fmt::format("{}, job {}", m_workflow.file, job.key.text)};
      entries.push_back(std::move(row.entry));
    }
    return entries;
  }

  const config::Document m_workflow;
  const AssumedVersions& m_assumed;
  Notes& m_notes;
};

}  // namespace

std::vector<MatrixEntry> rows_of_workflows(const InitRequest& request, const AssumedVersions& assumed,
                                           Notes& notes) {
  std::vector<MatrixEntry> entries;
  std::set<std::string> taken, tiers;
  std::set<std::tuple<Os, std::string, KeyValues>> seen;
  Notes own;
  for (const auto& file : request.workflows) {
    for (auto& entry : WorkflowReader(file, assumed, own).read(request.jobs, taken)) {
      tiers.insert(entry.tier);
      if (seen.emplace(entry.os, entry.tier, entry.row.keys).second) {
        entries.push_back(std::move(entry));
      } else {
        own.add(entry.origin.file + ": rows that only repeat others are left out");
      }
    }
  }
  for (const auto& job : request.jobs) {
    if (!taken.contains(job)) throw InputError({"--job"}, fmt::format("there is no job {}", job));
  }
  if (entries.empty()) {
    throw InputError({"--from"}, printable("no job gives a row\n  " + join(own.lines, "\n  ")),
                     "name another workflow, or leave out --from");
  }
  for (const auto& line : own.lines) notes.add(line);
  for (const char* tier : {"pull-request", "nightly"}) {
    if (!tiers.contains(tier))
      notes.add(fmt::format("the matrix has no {} tier: add one before a workflow asks for it", tier));
  }
  return entries;
}

}  // namespace cumatrix::upkeep
