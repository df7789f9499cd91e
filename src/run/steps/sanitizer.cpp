#include "run/steps/sanitizer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "cumatrix/base/text.hpp"
#include "run/environment/archives.hpp"
#include "run/steps/sanitizer_log.hpp"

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

/// Left to itself it gives up on a program that makes no CUDA call in its first seconds, and the step hangs.
std::vector<std::string> with_no_launch_timeout(std::vector<std::string> options) {
  const auto sets_it = [](const std::string& option) { return option.starts_with("--launch-t"); };
  if (std::ranges::none_of(options, sets_it)) options.emplace_back("--launch-timeout=0");
  return options;
}

std::string verdict_of(const SanitizerLog& log) {
  if (log.errors) return "reported " + count_of(*log.errors, "error");
  return log.saw_no_cuda ? "saw no CUDA call, and so checked nothing" : "did not come to a summary";
}

}  // namespace

SanitizedCommand::SanitizedCommand(CellRun& run, const Step& step, Command& command) : m_run(run) {
  if (!step.sanitizer) return;
  const Sanitizer& wanted = *step.sanitizer;
  std::string& path = (*command.environment)["PATH"];
  const auto program = find_sanitizer(run, wanted, path);
  if (!program) {
    m_obstacle = "the step runs under compute-sanitizer, and neither its toolkit nor PATH has one";
    return;
  }
  const auto options = with_no_launch_timeout(wanted.options);
  // This also has it refuse an option that it does not know, whose message its usage would bury later.
  Command question{.arguments = {program->string(), "--version"}};
  question.arguments.insert(question.arguments.end(), options.begin(), options.end());
  const auto version = run_process(question);
  if (!version.succeeded()) {
    m_obstacle = fmt::format("{} {}", k_sanitizer, how_it_ended(version));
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
  words.insert(words.end(), options.begin(), options.end());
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
  const auto files = files_under(m_logs);
  if (files.empty())
    return record_faults(result, StepFault::Kind::not_started,
                         {fmt::format("nothing ran under {}", k_sanitizer)});
  result.sanitizer = m_description;
  constexpr std::size_t k_most_shown = 3;
  int number = 0;
  for (const auto& file : files) {
    const auto text = m_run.secrets.mask(read_file(file).value_or(""));
    const auto log = SanitizerLog::parse(text);
    if (log.errors == 0) continue;
    const auto kept = fmt::format("sanitizer/{}-{}.log", result.id, ++number);
    write_file(m_run.folder / kept, text);
    std::string fault = fmt::format("{} {} ({})", k_sanitizer, verdict_of(log), kept);
    for (const auto& report : std::span(log.reports).first(std::min(log.reports.size(), k_most_shown))) {
      m_run.space.say(report.text);
      fault += "\n  " + report.title;
    }
    if (log.reports.size() > k_most_shown)
      fault += fmt::format("\n  and {} more", log.reports.size() - k_most_shown);
    record_faults(result, StepFault::Kind::command, {fault});
  }
}

}  // namespace cumatrix::run
