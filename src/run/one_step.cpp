#include "cumatrix/run/one_step.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/terminal.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/log.hpp"
#include "cumatrix/model/plan.hpp"

namespace cumatrix::run {
namespace {

/// A cell that was edited by hand keeps its wrong digest, for which it is refused.
template <class Change>
Cell changed_cell(Cell cell, const Change& change) {
  if (!cell.is(Status::ready) || digest_of(cell) != cell.verdict->digest) return cell;
  change(cell);
  cell.verdict->packages = cell.environment_of(cell.closing_step());
  cell.verdict->digest = digest_of(cell);
  return cell;
}

void only_install(Step& step) {
  step = {.id = step.id,
          .origin = step.origin,
          .installs = step.installs,
          .packages = step.packages,
          .fresh = step.fresh};
}

/// Whether words on the end of this script would reach a command that it is plainly about.
bool ends_in_plain_command(const std::string& script) {
  const auto lines = split(script, '\n');
  const std::string last(trim(lines.back()));
  const bool closes = std::ranges::any_of(std::vector{"fi", "done", "esac"}, [&](const std::string& word) {
    return last == word || last.ends_with(" " + word) || last.ends_with(";" + word);
  });
  return !closes && script.find("<<") == std::string::npos && last.find_first_of("|;") == std::string::npos &&
         (" " + last).find(" #") == std::string::npos && !last.ends_with('&') && !last.starts_with('(') &&
         last != "}" && last != ")";
}

void add_arguments(Step& step, const std::vector<std::string>& arguments) {
  std::string script(trim(step.run));
  if (script.empty())
    throw InputError(step.origin, fmt::format("step {} has no command to take the arguments", step.id));
  const auto has = [&](const char* text) { return script.find(text) != std::string::npos; };
  if (has("$@") || has("${@")) {
    step.run = fmt::format("set -- {}; {}", shell_line(arguments), script);
  } else if (ends_in_plain_command(script)) {
    step.run = script + " " + shell_line(arguments);
  } else {
    throw InputError(step.origin, fmt::format("it is not clear where step {} takes the arguments", step.id),
                     "write \"$@\" in its command, or use 'cumatrix shell'");
  }
}

}  // namespace

const Step& find_step(const Cell& cell, const std::string& id) {
  std::vector<std::string> ids;
  for (const auto& step : cell.steps) {
    if (step.id == id) return step;
    ids.push_back(step.id);
  }
  throw InputError({"--step"}, fmt::format("{} has no step '{}'", cell.id, id),
                   "give " + list_in_words(ids, "or"));
}

Cell up_to_step(Cell cell, const std::string& id) {
  const auto count = &find_step(cell, id) - cell.steps.data() + 1;
  return changed_cell(std::move(cell), [&](Cell& part) { part.steps.resize(count); });
}

Cell step_alone(Cell cell, const std::string& id, const std::vector<std::string>& arguments) {
  return changed_cell(up_to_step(std::move(cell), id), [&](Cell& part) {
    const bool fresh = part.steps.back().fresh;
    std::erase_if(part.steps, [&](const Step& step) { return step.id != id && (fresh || step.fresh); });
    std::for_each(part.steps.begin(), part.steps.end() - 1, only_install);
    if (arguments.empty()) return;
    add_arguments(part.steps.back(), arguments);
    part.steps.back().min_tests = {};  // The arguments may choose a few.
  });
}

int open_shell(const Cell& cell, const std::string& step, const std::vector<std::string>& words,
               Options options, index::Client& client) {
  const auto bash = find_bash();
  if (!bash) throw SystemError("there is no bash");
  if (cell.steps.empty()) throw InputError({}, cell.id + " has no steps");
  const TemporaryFolder results;
  std::optional<int> code;
  options.results = results.path();
  options.only_step = step.empty() ? cell.closing_step().id : step;
  options.visit = [&](Command command) {
    if (step.empty()) command.directory.clear();
    // A start-up file could put another Python first.
    command.arguments = {bash->string(), "--noprofile", "--norc"};
    if (words.empty()) {
      command.environment->insert_or_assign("PS1", "(${CUMATRIX_CELL}) \\w\\$ ");
    } else {
      command.arguments.insert(command.arguments.end(), {"-c", "exec -- \"$@\"", "cumatrix shell"});
      command.arguments.insert(command.arguments.end(), words.begin(), words.end());
    }
    code = run_attached(command);
  };
  const auto session = run_cells({step_alone(cell, options.only_step)}, options, client);
  if (code) return *code;
  for (const auto& result : session.results) write_to(Stream::error, github::for_log(result.reason + "\n"));
  return static_cast<int>(session.code == ExitCode::ok ? ExitCode::no : session.code);
}

}  // namespace cumatrix::run
