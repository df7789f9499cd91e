#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cumatrix::suite {

class Context;

/// The stack did something wrong. Any other exception out of a check fails it too.
class Failure : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A failure of one numbered case, which --case replays.
class CaseFailure : public Failure {
public:
  CaseFailure(std::uint64_t index, const std::string& message) : Failure(message), m_index(index) {}

  std::uint64_t index() const { return m_index; }

private:
  std::uint64_t m_index;
};

/// The machine lacks what the check needs. Where the catalogue says that it must run, this fails the cell.
class Skip : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The machine is not what the cell declared, or its GPU is unusable: no verdict on the stack.
class BadRunner : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

enum class Schedule {
  in_turn,
  /// On a thread of its own, beside the others: for a check that only starts children, and makes no driver
  /// call itself.
  background,
  /// Last, with nothing else at work: for a check that times the GPU or counts its free memory.
  alone,
};

/// The code of one catalogue entry. It runs once for each of the entry's routes, in a worker process
/// that is replaced if it crashes, hangs or loses its context.
struct Check {
  std::string_view id;
  void (*run)(Context&) = nullptr;
  /// What Context::in_child starts. What it returns goes back to the parent, which makes no driver call
  /// itself: in exclusive mode it has no context, and one child at a time can have one.
  std::string (*child)(Context&, const std::string& argument) = nullptr;
  Schedule schedule = Schedule::in_turn;
};

std::vector<Check> stack_checks();
std::vector<Check> memory_checks();
std::vector<Check> launch_checks();
std::vector<Check> tma_checks();

}  // namespace cumatrix::suite
