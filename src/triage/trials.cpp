#include "triage/trials.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/terminal.hpp"
#include "cumatrix/github/log.hpp"
#include "triage/search.hpp"

namespace cumatrix::triage {

void show_progress(const std::string& line) {
  write_to(Stream::error, github::for_log("bisect: " + line + "\n"));
}

Trials::Trials(const Cell& good, const Cell& bad, const Options& options, index::Client& client)
    : m_options(options),
      m_client(client),
      m_deadline(std::chrono::steady_clock::now() + options.time_limit) {
  const auto search = fmt::format("{} {} {} {}", good.verdict->digest, bad.verdict->digest, host_name(),
                                  std::filesystem::current_path().generic_string());
  m_journal = options.journals / sha256(search).substr(0, 16);
  if (options.restart) finish();
}

void Trials::check_time() const {
  if (interrupted() || std::chrono::steady_clock::now() >= m_deadline) throw Stopped{};
}

void Trials::finish() const {
  std::filesystem::remove_all(m_journal);
}

Result Trials::run(Cell cell, const std::string& step, const std::string& title) {
  const auto digest = digest_of(cell);
  const Path entry = m_journal / fmt::format("{}-{}.json", digest.substr(0, 16), ++m_times_run[digest]);
  if (const auto text = read_file(entry)) {
    show_progress(fmt::format("run {}, from before it was stopped: {}", ++m_count, title));
    return result_from_json(*text, entry.generic_string());
  }
  check_time();
  show_progress(fmt::format("run {}: {}", m_count + 1, title));
  const auto left = std::chrono::ceil<std::chrono::seconds>(m_deadline - std::chrono::steady_clock::now());
  const int seconds = static_cast<int>(std::clamp<long long>(left.count(), 1, 1'000'000'000));
  for (auto& one : cell.steps)
    one.time_limit = one.time_limit > 0 ? std::min(one.time_limit, seconds) : seconds;
  cell.verdict->digest = digest_of(cell);

  const TemporaryFolder results;
  auto options = m_options.run;
  options.results = results.path();
  options.only_step = step;
  auto result = run::run_cell(cell, options, m_client);
  if (interrupted() || std::ranges::count(result.steps, StepOutcome::timed_out, &StepResult::outcome) > 0)
    check_time();
  if (result.outcome == RunOutcome::bad_runner || result.outcome == RunOutcome::unknown)
    throw SystemError(result.reason);
  ++m_count;
  write_file(entry, result_to_json(result));
  return result;
}

}  // namespace cumatrix::triage
