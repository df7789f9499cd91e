#include "suite/launch/programs/order_model.hpp"

#include "suite/launch/programs/work_cases.hpp"

namespace cumatrix::suite {

std::optional<std::size_t> body_that_runs(const Operation& operation) {
  std::size_t which = 0;
  if (operation.verb == Verb::condition)
    which = operation.is_switch ? operation.condition : static_cast<std::size_t>(operation.condition == 0);
  if (which >= operation.bodies.size()) return std::nullopt;
  return operation.bodies[which];
}

RunSet Order::ahead_of(unsigned stream) const {
  RunSet past = m_host | m_tails[stream];
  if (is_blocking(stream)) past |= m_tails[k_legacy];
  for (unsigned other = 0; other < k_streams && stream == k_legacy; ++other) {
    if (is_blocking(other)) past |= m_tails[other];
  }
  return past;
}

RunSet Order::perform(const Operation& operation, RunSet past, unsigned stream) {
  std::vector<Run>& runs = m_script.runs;
  if (operation.verb <= Verb::write) {
    runs.push_back({operation.work, m_counts[operation.work]++, past});
    past.set(runs.size() - 1);
  } else if (operation.verb == Verb::await) {
    for (std::size_t run = 0; run < runs.size(); ++run) {
      if (runs[run].work == operation.work) past = (past | runs[run].before).set(run);
    }
  } else if (operation.verb == Verb::record) {
    m_events[operation.event] = {past, stream, false};
  } else if (operation.verb == Verb::wait) {
    past |= m_events[operation.event].past;
  } else if (const auto body = body_that_runs(operation)) {
    past = perform(m_script.graphs[*body], past, stream);
  }
  return past;
}

RunSet Order::perform(const Graph& graph, const RunSet& start, unsigned stream) {
  std::vector<RunSet> ends;
  RunSet end = start;
  for (const Node& node : graph) {
    RunSet past = start;
    for (const std::size_t earlier : members(node.after)) past |= ends[earlier];
    end |= ends.emplace_back(perform(node.operation, past, stream));
  }
  return end;
}

void Order::enqueue(const Operation& operation, unsigned stream) {
  const RunSet end = perform(operation, ahead_of(stream), stream);
  // Only work is sure to bind the legacy and the blocking streams: a driver may drop a needless wait.
  if (operation.verb <= Verb::await) m_tails[stream] = end;
  if (operation.verb == Verb::wait) m_tails[stream] |= m_events[operation.event].past;
  m_busy.set();
}

RunSet Order::launch(const Graph& graph, unsigned stream, const RunSet& earlier) {
  m_busy.set();
  const std::size_t runs = m_script.runs.size();
  const RunSet end = perform(graph, ahead_of(stream) | earlier, stream);
  if (m_script.runs.size() == runs) return earlier;
  return m_tails[stream] = end;
}

void Order::ask(Action& action) {
  const Verb verb = action.operation.verb;
  Event& event = m_events[action.operation.event];
  const bool of_event = verb == Verb::query_event || verb == Verb::sync_event;
  action.done = m_host | (of_event ? event.past : m_tails[action.stream]);
  action.must_succeed = of_event ? event.over : !m_busy[action.stream];
  if (verb == Verb::query_event || verb == Verb::query_stream) return;

  if (verb == Verb::sync_context) {
    for (const RunSet& tail : m_tails) action.done |= tail;
    m_busy.reset();
  }
  if (verb == Verb::sync_stream) m_busy.reset(action.stream);
  for (Event& one : m_events)
    one.over |= of_event ? &one == &event : verb == Verb::sync_context || one.stream == action.stream;
  action.blocks = true;
  action.awaited = m_host = action.done;
}

void Order::return_from(Action& action) {
  const Work& work = m_script.works[action.operation.work];
  const bool from_host = work.verb == Verb::copy && on_host(work.from);
  action.blocks = on_host(work.place) || from_host;
  action.awaited = m_tails[action.stream];
  // A copy from pageable memory may return once it has its source, and one within the device at once.
  const bool from_pinned = from_host && work.from == MemoryKind::pinned && work.copier <= CopyForm::directed;
  if (on_host(work.place) || from_pinned) action.done = m_host = action.awaited;
}

}  // namespace cumatrix::suite
