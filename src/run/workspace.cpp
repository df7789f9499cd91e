#include "run/workspace.hpp"

#include <algorithm>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::embedded {
std::string_view python_probe();
}

namespace cumatrix::run {

Workspace::Workspace(const Path& kept) {
  m_folder = std::filesystem::absolute(kept.empty() ? m_temporary.emplace().path() : kept);
  if (!kept.empty() && std::filesystem::exists(kept)) {
    if (!std::filesystem::exists(probe())) {
      throw InputError({kept.generic_string()},
                       "this folder is in the way, and an earlier run did not make it",
                       "give --keep another folder");
    }
    std::filesystem::remove_all(m_folder);
  }
  write_file(probe(), embedded::python_probe());
}

ProcessResult Workspace::stream(Command command) {
  constexpr std::size_t k_kept_bytes = 4000;
  std::string tail;
  command.on_output = [&](Stream, std::string_view text) {
    m_log.write(text);
    tail += text;
    if (tail.size() > k_kept_bytes) tail.erase(0, tail.size() - k_kept_bytes);
  };
  auto result = run_process(in_time(std::move(command)));
  if (!tail.empty() && tail.back() != '\n') m_log.write("\n");
  result.out = std::move(tail);
  return result;
}

Command Workspace::in_time(Command command) const {
  if (!m_deadline) return command;
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(*m_deadline - std::chrono::steady_clock::now());
  command.time_limit = std::min(left, command.time_limit.value_or(left));
  return command;
}

void Workspace::limit_time(int seconds) {
  m_deadline.reset();
  if (seconds > 0) m_deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
}

void Workspace::extend_time(double seconds) {
  if (m_deadline)
    *m_deadline += std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

double Stopwatch::seconds() const {
  const auto spent = std::chrono::steady_clock::now() - m_start;
  return static_cast<double>(std::chrono::round<std::chrono::milliseconds>(spent).count()) / 1000;
}

std::string how_it_ended(const ProcessResult& process) {
  const auto lines = split(trim(process.error.empty() ? process.out : process.error), '\n');
  if (lines.empty() || process.end == ProcessResult::End::not_started) return process.describe();
  return process.describe() + ": " + std::string(trim(lines.back()));
}

void link_or_copy(const Path& from, const Path& to) {
  std::filesystem::create_directories(to.parent_path());
  std::error_code error;
  std::filesystem::create_hard_link(std::filesystem::canonical(from), to, error);
  if (error) std::filesystem::copy_file(from, to);
}

}  // namespace cumatrix::run
