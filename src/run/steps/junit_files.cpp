#include "run/steps/junit_files.hpp"

#include <fmt/format.h>

#include <set>

#include "run/steps/junit.hpp"

namespace cumatrix::run {

JunitFiles::JunitFiles(CellRun& run, const Step& step, Path folder)
    : m_run(run), m_step(step), m_folder(std::move(folder)) {
  wait_for_turn();
  for (const auto& glob : step.junit) m_before.merge(matching(glob));
}

/// A plain name is taken alone. A pattern could match any file, so it takes the whole checkout.
void JunitFiles::wait_for_turn() {
  if (m_step.junit.empty()) return;
  std::set<Path> names;
  bool has_pattern = false;
  for (const auto& glob : m_step.junit) {
    has_pattern |= glob.find_first_of("*?") != std::string::npos;
    names.insert((m_folder / glob).lexically_normal());
  }
  const Stopwatch clock;
  const auto say = [&] {
    m_run.space.say("waiting for another cell, whose JUnit files may have the same names");
  };
  Turn& turn = m_turn.emplace();
  if (has_pattern) {
    turn.take(".", say);
  } else {
    turn.share(".");
    for (const auto& name : names) turn.take(name, say);
  }
  m_run.space.extend_time(clock.seconds());
}

JunitFiles::WriteTimes JunitFiles::matching(const std::string& glob) const {
  WriteTimes times;
  for (const auto& file : files_matching(m_folder, glob))
    times[file] = std::filesystem::last_write_time(file);
  return times;
}

void JunitFiles::collect(StepResult& result) const {
  constexpr auto k_kind = StepFault::Kind::junit;
  std::set<Path> written;
  for (const auto& glob : m_step.junit) {
    auto files = matching(glob);
    std::erase_if(files, [&](const auto& file) {
      return m_before.contains(file.first) && m_before.at(file.first) == file.second;
    });
    if (files.empty())
      result.faults.push_back(
          {k_kind, fmt::format("the command wrote no JUnit file that matches '{}'", glob)});
    for (const auto& file : files) written.insert(file.first);
  }
  const auto step_number = 1 + (&m_step - m_run.cell.steps.data());
  int file_number = 0;
  for (const auto& file : written) {
    // Before a message is cut short, and a secret with it.
    const std::string xml = m_run.secrets.mask(read_file(file).value_or(""));
    write_file(m_run.folder / "junit" /
                   fmt::format("{}-{}-{}", step_number, ++file_number, file.filename().string()),
               xml);
    try {
      const auto tests = parse_junit(xml, file.generic_string());
      result.tests.insert(result.tests.end(), tests.begin(), tests.end());
    } catch (const InputError& error) {
      result.faults.push_back({k_kind, file.generic_string() + " is " + error.diagnostics().front().message});
    }
  }
}

}  // namespace cumatrix::run
