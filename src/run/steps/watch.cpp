#include "run/steps/watch.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "cumatrix/base/json.hpp"
#include "cumatrix/base/text.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {
namespace {

/// Whether the script has `env -i`, `python -I` or `python -E`, under which PYTHONPATH does nothing.
bool drops_python_path(const std::string& script) {
  std::istringstream words(script);
  for (std::string program, word; words >> word;) {
    if (!word.starts_with('-')) {
      program = word.substr(word.rfind('/') + 1);
    } else if (program == "env"
                   ? word == "-i" || word == "--ignore-environment"
                   : program.starts_with("python") && (word.starts_with("-I") || word.starts_with("-E"))) {
      return true;
    }
  }
  return false;
}

TestOutcome test_outcome_named(const std::string& name) {
  if (name == "passed") return TestOutcome::passed;
  if (name == "xfailed") return TestOutcome::xfailed;
  return name == "skipped" ? TestOutcome::skipped : TestOutcome::failed;
}

/// The lines of one session's file. A test that started and never ended is a failure if `hidden`: the exit
/// code that would have told of it was dropped, as by `|| true` or `&`.
std::vector<json::Json> tests_of_session(const Path& file, bool hidden) {
  std::vector<json::Json> ended;
  std::map<std::string, json::Json> running;
  for (const auto& line : split(read_file(file).value_or(""), '\n')) {
    auto told = json::Json::parse(line, nullptr, false);
    if (!told.is_object()) continue;
    const std::string name = told.at("name");
    if (told.at("outcome") == "started") {
      if (hidden) running[name] = std::move(told);
    } else {
      running.erase(name);
      ended.push_back(std::move(told));
    }
  }
  for (auto& [name, told] : running) {
    told["message"] = "it never ended: pytest crashed, or was left running";
    ended.push_back(std::move(told));
  }
  return ended;
}

}  // namespace

Watch::Watch(const CellRun& run, Environment& variables)
    : m_folder(run.space.folder() / "watch"),
      m_hook(run.installer ? run.python.site_packages / "_cumatrix_watch.pth" : Path()) {
  std::filesystem::remove_all(m_folder);
  Command command{.arguments = {run.python.executable.string(), "-I", run.space.probe().string(), "watch",
                                m_folder.string(), m_hook.string()}};
  for (const auto& [name, placed] : run.placed) {
    if (!placed.first.source.empty()) command.arguments.push_back(name);
  }
  if (const auto process = run_process(command); !process.succeeded())
    throw Halt(RunOutcome::failed, "the environment no longer works: python " + how_it_ended(process));
  if (!m_hook.empty()) return;
  auto& path = variables["PYTHONPATH"];
  path = (m_folder / "path").string() + (path.empty() ? "" : path_separator() + path);
}

Watch::~Watch() {
  std::error_code gone;
  std::filesystem::remove(m_hook, gone);
}

void Watch::record_imports(const Step& step, StepResult& result) const {
  for (const auto& name : json::Json::parse(read_file(m_folder / "wheels").value_or("")))
    result.imported[name.get<std::string>()] = false;
  for (const auto& marker : files_under(m_folder / "imported"))
    result.imported[marker.stem().string()] = true;
  result.unwatched = m_hook.empty() && !result.imported.empty() && drops_python_path(step.run);

  std::set<std::string> lines;
  for (const auto& line : split(trim(read_file(m_folder / "foreign").value_or("")), '\n'))
    lines.emplace(trim(line));
  if (lines.empty()) return;
  std::vector<std::string> faults(lines.begin(), lines.end());
  faults.emplace_back(
      "fix: keep the sources off sys.path: use another `dir`, `python -P`, or plain `pytest` with no "
      "`pythonpath` or conftest.py beside them");
  faults.emplace_back("if it is meant, put CUMATRIX_IMPORT_LOG= before that command");
  record_faults(result, StepFault::Kind::foreign_import, faults);
}

void Watch::record_tests(const Secrets& secrets, StepResult& result) const {
  constexpr std::size_t k_longest = 500;
  // Of the earlier sessions: `pytest || pytest --last-failed` gives a test a second try.
  std::map<std::string, std::size_t> failed;
  for (const auto& session : files_under(m_folder / "pytest")) {
    result.ran_pytest = true;
    const auto failed_before = failed;
    for (const auto& told : tests_of_session(session, result.faults.empty())) {
      const TestCase test{told.at("name"), test_outcome_named(told.at("outcome")),
                          secrets.mask(told.at("message").get<std::string>()).substr(0, k_longest),
                          told.at("seconds")};
      const auto key = told.at("root").get<std::string>() + '\n' + test.name;
      if (const auto first_try = failed_before.find(key);
          first_try != failed_before.end() && test.outcome != TestOutcome::skipped) {
        result.tests[first_try->second] = test;
        if (test.outcome != TestOutcome::failed) failed.erase(key);
        continue;
      }
      if (test.outcome == TestOutcome::failed) failed[key] = result.tests.size();
      result.tests.push_back(test);
    }
  }
}

}  // namespace cumatrix::run
