#include "run/steps/sanitizer.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"
#include "run/environment/archives.hpp"

namespace cumatrix::run {
namespace {

constexpr std::string_view k_sanitizer = "compute-sanitizer";

std::optional<Path> find_sanitizer(CellRun& run, const Sanitizer& wanted, const std::string& path) {
  const bool planned = !wanted.from.components.empty();
  const Path root = planned ? assemble_toolkit(run, wanted.from, "sanitizer") : run.toolkit.root;
  for (const Path& folder : {root / k_sanitizer, root / "bin"}) {
    if (auto found = root.empty() ? std::nullopt : find_on_path(k_sanitizer, folder.string())) return found;
  }
  return planned ? std::nullopt : find_on_path(k_sanitizer, path);
}

/// The count in "========= ERROR SUMMARY: 3 errors", or in racecheck's like line. Nothing for a log without
/// one.
std::optional<long long> reports_in(const std::string& log) {
  constexpr std::string_view k_summary = " SUMMARY: ";
  std::optional<long long> count;
  for (const auto& line : split(log, '\n')) {
    const auto at = line.find(k_summary);
    const auto numbers = dotted_numbers(at == std::string::npos ? "" : line.substr(at + k_summary.size()));
    if (!numbers.empty()) count = std::max(count.value_or(0), numbers.front());
  }
  return count;
}

}  // namespace

SanitizedCommand::SanitizedCommand(CellRun& run, const Step& step, Command& command) : m_run(run) {
  if (!step.sanitizer) return;
  const Sanitizer& wanted = *step.sanitizer;
  std::string& path = (*command.environment)["PATH"];
  const auto program = find_sanitizer(run, wanted, path);
  const auto version =
      program ? run_process({.arguments = {program->string(), "--version"}}) : ProcessResult{};
  if (!program || !version.succeeded()) {
    m_obstacle = program ? fmt::format("{} {}", program->generic_string(), version.describe())
                         : "the step runs under compute-sanitizer, and neither its toolkit nor PATH has one";
    return;
  }
  const auto said = version.out.substr(std::min(version.out.find("Version "), version.out.size()));
  m_description =
      trim(fmt::format("{} {} {}", k_sanitizer, split(said + " ? ", ' ')[1], join(wanted.options, " ")));
  const Path folder = run.space.folder() / "sanitized";
  disk::remove_all(folder.string());
  m_logs = folder / "logs";
  disk::make_folders(m_logs.string());
  std::vector<std::string> words{program->generic_string()};
  words.insert(words.end(), wanted.options.begin(), wanted.options.end());
  words.push_back(fmt::format("--log-file={}/%p.log", m_logs.generic_string()));
  words.emplace_back(wanted.only.empty() ? "--target-processes=all" : "--target-processes=application-only");
  if (wanted.only.empty()) {
    command.arguments.insert(command.arguments.begin(), words.begin(), words.end());
    return;
  }
  // Each wrapper takes its own folder off PATH, so that it finds the real program, whose children run
  // plainly.
  for (const auto& name : wanted.only) {
    write_file(folder / name,
               fmt::format("#!/bin/sh\nPATH=${{PATH%%\"${{0%/*}}\":*}}${{PATH#*\"${{0%/*}}\":}}\n"
                           "exec {} \"$(command -v {})\" \"$@\"\n",
                           shell_line(words), shell_line({name})));
    disk::make_executable((folder / name).string());
  }
  path = folder.string() + path_separator() + path;
}

void SanitizedCommand::record(StepResult& result) const {
  if (m_logs.empty()) return;
  constexpr std::size_t k_shown = 4000;
  const auto logs = files_under(m_logs);
  std::vector<std::string> faults;
  for (const auto& file : logs) {
    const auto log = read_file(file).value_or("");
    const auto reports = reports_in(log);
    if (reports == 0) continue;
    faults.push_back(reports ? fmt::format("{} reported {}", k_sanitizer, count_of(*reports, "error"))
                             : fmt::format("{} did not come to a summary", k_sanitizer));
    m_run.space.say(log.substr(0, k_shown));
    if (faults.size() == 1) result.output += log.substr(0, k_shown);
  }
  record_faults(result, StepFault::Kind::command, faults);
  if (logs.empty()) {
    record_faults(result, StepFault::Kind::not_started, {fmt::format("nothing ran under {}", k_sanitizer)});
  } else {
    result.sanitizer = m_description;
  }
}

}  // namespace cumatrix::run
