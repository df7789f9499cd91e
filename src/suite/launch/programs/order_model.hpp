#pragma once

#include <array>
#include <vector>

#include "suite/launch/programs/script.hpp"

namespace cumatrix::suite {

/// CUDA's rules of what must happen before what. It adds each run of work to a script, with all that
/// precedes it. It holds only what is documented: a driver may order more, and never less.
class Order {
public:
  explicit Order(Script& script) : m_script(script) {}

  /// What the next operation on `stream` would follow.
  RunSet ahead_of(unsigned stream) const;
  void enqueue(const Operation& operation, unsigned stream);
  /// `earlier` is the end of the same executable graph's last launch. Returns the end of this one.
  RunSet launch(const Graph& graph, unsigned stream, const RunSet& earlier);

  /// Sets what a query or a wait by the host covers, and learns from a wait.
  void ask(Action& action);
  /// The same for a copy or a fill that takes no stream, once it is enqueued.
  void return_from(Action& action);

private:
  struct Event {
    RunSet past;
    unsigned stream = 0;
    bool over = true;  ///< The host has waited for it, or it was never recorded.
  };

  RunSet perform(const Operation& operation, RunSet past, unsigned stream);
  RunSet perform(const Graph& graph, const RunSet& start, unsigned stream);

  Script& m_script;
  std::array<RunSet, k_streams> m_tails;
  std::array<Event, k_events> m_events;
  std::array<unsigned, k_most_works> m_counts{};
  RunSet m_host;                  ///< What the host has waited for.
  std::bitset<k_streams> m_busy;  ///< The streams that may say so.
};

/// Which of a child's or a conditional node's bodies runs.
std::optional<std::size_t> body_that_runs(const Operation& operation);

}  // namespace cumatrix::suite
