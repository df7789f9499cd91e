#include "run/environment/inherited.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"

namespace cumatrix::run {
namespace {

// PYTHONOPTIMIZE removes every `assert`, and the last two run kernels on the CPU.
const std::vector<std::string> k_choosers = {"PYTHONPATH",
                                             "PYTHONHOME",
                                             "PYTHONOPTIMIZE",
                                             "PYTEST_ADDOPTS",
                                             "PYTEST_PLUGINS",
                                             "PYTEST_DISABLE_*",
                                             "TOXENV",
                                             "TOX_SKIP_ENV",
                                             "TOX_OVERRIDE",
                                             "NOXSESSION",
                                             "NOXPYTHON",
                                             "GTEST_FILTER",
                                             "GTEST_FLAGFILE",
                                             "GTEST_LIST_TESTS",
                                             "GTEST_REPEAT",
                                             "GTEST_TOTAL_SHARDS",
                                             "GTEST_SHARD_INDEX",
                                             "TESTBRIDGE_TEST_ONLY",
                                             "LIT_FILTER*",
                                             "LIT_OPTS",
                                             "PYTORCH_TESTING_DEVICE_*",
                                             "NUMBA_ENABLE_CUDASIM",
                                             "TRITON_INTERPRET"};

std::string as_host_spells(const std::string& name) {
  return host().os == Os::windows ? to_upper(name) : name;
}

bool is_named_by(const std::vector<std::string>& globs, const std::string& name) {
  return std::ranges::any_of(globs, [&](const auto& glob) { return glob_match(as_host_spells(glob), name); });
}

bool is_cleared(const Cell& cell, const std::string& name) {
  return is_named_by(k_choosers, name) && !is_named_by(cell.inherit_env, name);
}

}  // namespace

Environment inherited_variables(const Cell& cell) {
  auto variables = current_environment();
  std::erase_if(variables, [&](const auto& variable) { return is_cleared(cell, variable.first); });
  // These would keep tests from being counted, and imports from being watched.
  variables.erase("PYTEST_CURRENT_TEST");
  variables.erase("CUMATRIX_IN_TESTS");
  variables.erase("CUMATRIX_IMPORT_LOG");
  return variables;
}

void note_inherited_variables(CellRun& run) {
  std::vector<std::string> cleared;
  for (const auto& [name, value] : current_environment()) {
    if (value.empty()) continue;
    if (is_cleared(run.cell, name)) cleared.push_back(name);
    if (is_named_by(run.cell.inherit_env, name)) run.result.inherited.emplace_back(name, value);
  }
  if (cleared.empty()) return;
  run.space.say(fmt::format("cleared the runner's {}; the rules' `inherit_env` can keep {}",
                            list_in_words(cleared), cleared.size() == 1 ? "it" : "them"));
}

void require_variables(const CellRun& run, const Step& step, StepResult& result) {
  if (step.required_env.empty()) return;
  auto variables = variables_for(run, step);
  for (const auto& name : step.required_env) {
    if (!variables[as_host_spells(name)].empty()) continue;
    result.faults.push_back(
        {StepFault::Kind::not_started,
         fmt::format("the step requires {}, which is unset or empty{}", name,
                     is_cleared(run.cell, name) ? "\nfix: name it in `inherit_env`" : "")});
  }
}

}  // namespace cumatrix::run
