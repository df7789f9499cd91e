#include <algorithm>
#include <array>
#include <utility>

#include "suite/launch/programs/program.hpp"

namespace cumatrix::suite {
namespace {

/// Draws in phrases, as calls drawn one by one would seldom depend on each other.
class ProgramWriter {
public:
  ProgramWriter(Random& random, const Features& features) : m_random(random), m_features(features) {
    for (int left = random.between(2, 3); left > 0; --left)
      m_streams.push_back(random.one_in(5) ? k_legacy : random.below(k_streams));
    m_stream = m_streams.front();
  }

  Program write() {
    if (!m_random.one_in(6)) add(Verb::kernel, true);
    if (m_features.joins) {
      joining_graph();
    } else if (m_features.graphs) {
      for (int left = m_random.pick({1, 1, 2}); left > 0; --left) graph();
    } else {
      for (int left = m_random.between(4, 10); left > 0; --left) phrase();
    }
    return std::move(m_program);
  }

private:
  void add(Verb verb, bool gated = false, bool as_node = false) {
    m_program.push_back({verb, m_stream, m_event, gated, as_node, m_random.next()});
  }

  void maybe(unsigned one_in, Verb verb) {
    if (m_random.one_in(one_in)) add(verb);
  }

  void change_stream() {
    const unsigned before = m_stream;
    for (int tries = 0; tries < 3 && m_stream == before; ++tries)
      m_stream = m_streams[m_random.below(static_cast<std::uint32_t>(m_streams.size()))];
  }

  void work(bool as_node = false) {
    Verb verb = m_random.pick({Verb::kernel, Verb::kernel, Verb::copy, Verb::copy, Verb::fill});
    if (m_random.one_in(16)) verb = Verb::host;
    if (m_features.values && m_random.one_in(8)) verb = Verb::write;
    add(verb, m_random.one_in(verb == Verb::host ? 2 : 3), as_node);
  }

  void hand_over(unsigned events) {
    if (m_random.one_in(2)) m_event = m_random.below(events);
    const bool by_value = m_features.values && !m_features.graphs && !m_random.one_in(4);
    add(by_value ? Verb::write : Verb::record);
    maybe(3, Verb::query_event);
    if (m_random.one_in(4)) work();
    change_stream();
    add(by_value ? Verb::await : Verb::wait);
    // A wait is for what the event held when the call was made.
    if (m_random.one_in(6)) {
      const unsigned waiting = m_stream;
      change_stream();
      add(Verb::record);
      m_stream = waiting;
    }
    if (!m_random.one_in(5)) work();
  }

  void host_waits() {
    const Verb verb = m_random.pick({Verb::sync_stream, Verb::sync_event, Verb::sync_context});
    if (verb != Verb::sync_stream && !m_random.one_in(4)) add(Verb::record);
    add(verb);
    maybe(2, Verb::query_event);
    maybe(2, Verb::query_stream);
    add(Verb::kernel, true);
    if (m_random.one_in(2)) {
      add(Verb::record);
      add(m_random.pick({Verb::query_event, Verb::query_event, Verb::sync_event}));
    }
  }

  void phrase() {
    const unsigned choice = m_random.below(16);
    if (choice < 5) return work();
    if (choice < 9) return hand_over(k_joining_event);
    if (choice < 11) {
      change_stream();
      return work();
    }
    if (choice < 12) return host_waits();
    if (choice < 13) return add(m_random.pick({Verb::query_stream, Verb::query_event}));
    if (choice < 14) return add(m_random.pick({Verb::free, Verb::free, Verb::wait}));
    // The calls that take no stream work on a default one.
    const unsigned before = std::exchange(m_stream, m_random.pick({k_legacy, k_legacy, k_per_thread}));
    add(m_random.pick({Verb::copy, Verb::copy, Verb::fill}));
    m_stream = before;
  }

  void node() {
    const unsigned choice = m_random.below(12);
    if (m_features.conditions && choice >= 8) return add(Verb::condition, false, true);
    if (choice >= 5) return work(true);
    if (choice < 2) m_event = k_first_external_event + m_random.below(2);
    const std::array verbs{Verb::record, Verb::wait, Verb::empty, Verb::child,
                           m_features.values && m_random.one_in(2) ? Verb::await : Verb::child};
    add(verbs.at(choice), false, true);
  }

  void capture() {
    if (m_stream == k_legacy) m_stream = m_random.below(k_legacy);
    const unsigned origin = m_stream;
    add(Verb::begin);
    for (int left = m_random.between(2, 6); left > 0; --left) {
      const unsigned choice = m_random.below(10);
      if (choice < 4) work();
      if (choice >= 4 && choice < 7) hand_over(m_random.one_in(4) ? k_joining_event : k_first_external_event);
      if (choice == 7) node();
      if (choice == 8) m_stream = origin;
      if (choice == 9) add(m_features.graph_memory ? Verb::free : Verb::kernel, true);
    }
    add(Verb::end);
  }

  /// What a wait node or a node that awaits a value can then wait for.
  void signal_from_elsewhere() {
    change_stream();
    add(Verb::kernel, true);
    if (m_features.values) add(Verb::write);
    for (const unsigned event : {0U, 1U}) {
      m_event = k_first_external_event + event;
      add(Verb::record);
    }
    change_stream();
  }

  void joining_graph() {
    for (int node = 0; node < 12; ++node) {
      const Verb verb = m_random.pick({Verb::kernel, Verb::host, Verb::copy, Verb::fill, Verb::empty,
                                       Verb::child, m_random.pick({Verb::record, Verb::wait})});
      m_event = k_first_external_event + m_random.below(2);
      add(verb, m_random.one_in(3), true);
      m_program.back().root = node < 5;
    }
    add(Verb::launch);
    work();
  }

  void graph() {
    if (m_random.one_in(3)) signal_from_elsewhere();
    const unsigned making = m_random.below(6);
    const auto nodes = [&](int most) {
      for (int left = m_random.between(1, most); left > 0; --left) node();
    };
    if (making < 4) add(Verb::kernel, true, true);
    if (making < 4) nodes(making < 3 ? 7 : 2);
    // So that some nodes have many neighbours.
    for (int left = making == 0 && m_random.one_in(3) ? 16 : 0; left > 0; --left) node();
    if (making >= 3) capture();
    if (making == 5) nodes(2);
    for (int launch = m_random.between(1, 3); launch > 0; --launch) {
      add(Verb::launch);
      if (m_random.one_in(3)) {
        change_stream();
        add(m_random.pick({Verb::wait, Verb::wait, Verb::query_event, Verb::sync_event}));
      }
      if (!m_random.one_in(4)) m_random.one_in(2) ? work() : phrase();
      if (launch == 1) break;
      for (unsigned left = m_random.below(4); left > 0; --left) add(Verb::update);
      if (m_random.one_in(2)) change_stream();
    }
  }

  Random& m_random;
  const Features& m_features;
  std::vector<unsigned> m_streams;
  unsigned m_stream = 0;
  unsigned m_event = 0;
  Program m_program;
};

}  // namespace

Program random_program(Random& random, const Features& features) {
  return ProgramWriter(random, features).write();
}

Program shrink(Program program, const std::function<bool(const Program&)>& fails) {
  const auto keep_if_it_fails = [&](Program candidate) {
    const bool failed = fails(candidate);
    if (failed) program = std::move(candidate);
    return failed;
  };
  for (auto span = std::max<std::ptrdiff_t>(std::ssize(program) / 2, 1); span > 0;) {
    bool shrunk = false;
    for (std::ptrdiff_t end = std::ssize(program); end >= span;) {
      Program candidate = program;
      candidate.erase(candidate.begin() + (end - span), candidate.begin() + end);
      const bool kept = keep_if_it_fails(std::move(candidate));
      shrunk |= kept;
      // Pairs, such as a record and its wait, may lie anywhere.
      end -= kept || span > 2 ? span : 1;
    }
    if (!shrunk) span = span == 3 ? 2 : span / 2;
  }
  for (std::size_t i = 0; i < program.size(); ++i) {
    Program candidate = program;
    if (std::exchange(candidate[i].gated, false)) keep_if_it_fails(std::move(candidate));
  }
  return program;
}

}  // namespace cumatrix::suite
