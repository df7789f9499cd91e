#include <algorithm>
#include <set>
#include <utility>

#include "suite/launch/programs/order_model.hpp"
#include "suite/launch/programs/script.hpp"
#include "suite/launch/programs/work_cases.hpp"

// From draws to legal calls. Nodes, captured or added, go to one graph at a time, the draft, which its
// first launch closes.
namespace cumatrix::suite {
namespace {

/// Leaves room in a NodeSet for any one draw, and for what closes a draft.
constexpr std::size_t k_most_nodes = 48;

class ScriptWriter {
public:
  explicit ScriptWriter(const Features& features) : m_features(features) {}

  Script write(const Program& program) {
    for (const Draw& draw : program) {
      m_draw = draw;
      m_random = Random(draw.seed);
      if (m_maker.has_room() && (!m_draft || draft().size() < k_most_nodes)) take();
    }
    if (m_draft) launch();
    return std::move(m_script);
  }

private:
  struct Executable {
    std::size_t graph;
    Graph source;  ///< As the graph has it now.
    Graph loaded;
    NodeSet disabled;
    RunSet end;
    unsigned launches = 0;
    /// It has nodes replaced or disabled, never both: driver 580 can lose a kernel that is set, disabled and
    /// enabled again.
    std::optional<bool> switches;
  };

  Graph& draft() { return m_script.graphs[*m_draft]; }
  bool in_graph() const { return m_draw.as_node || m_captures[m_draw.stream].has_value(); }

  void open_draft() {
    if (m_draft) return;
    m_draft = m_script.graphs.size();
    m_script.graphs.emplace_back();
  }

  Action& emit(Operation operation) {
    const unsigned stream = m_draw.stream;
    Action action{.operation = std::move(operation),
                  .stream = stream,
                  .null_handle = stream >= k_per_thread && m_random.one_in(2),
                  .seed = m_random.next(),
                  .graph = m_draft.value_or(0),
                  .runs = m_script.runs.size()};
    for (unsigned one = 0; one < k_streams; ++one) {
      if (m_captures[one]) action.captures[one] = with_ancestors(draft(), *m_captures[one]);
    }
    return m_script.actions.emplace_back(std::move(action));
  }

  void take() {
    const Verb verb = m_draw.verb;
    // During a capture the legacy stream is out of use, and so are the calls that wait or ask.
    const bool hosts_own = verb >= Verb::query_stream && verb <= Verb::begin;
    if (m_origin && verb != Verb::launch && verb != Verb::end && (hosts_own || m_draw.stream == k_legacy))
      return;
    if (verb <= Verb::write) return work();
    if (verb == Verb::record || verb == Verb::wait) return event();
    if (verb == Verb::await && m_last_write) put({.verb = verb, .work = *m_last_write});
    if (verb == Verb::free) drain();
    if (verb == Verb::empty) put({.verb = verb});
    if (verb == Verb::child || verb == Verb::condition) put(m_maker.with_bodies(verb, m_random));
    if (verb == Verb::begin) begin();
    if (verb == Verb::end) end();
    if (verb == Verb::launch) launch();
    if (verb == Verb::update) update();
    const bool of_event = verb == Verb::query_event || verb == Verb::sync_event;
    if (hosts_own && verb != Verb::begin && !(of_event && m_spent[m_draw.event]))
      m_order.ask(emit({.verb = verb, .event = m_draw.event}));
  }

  /// What a node of this draw would follow.
  NodeSet next_predecessors() {
    open_draft();
    const auto& capture = m_captures[m_draw.stream];
    if (capture) return *capture;
    if (!m_features.joins) return WorkMaker::predecessors(draft(), m_random);
    NodeSet nodes;
    for (std::size_t node = 0; node < draft().size() && !m_draw.root; ++node)
      nodes[node] = m_random.below(5) < 2;
    return nodes;
  }

  /// On the draw's stream, or into the draft.
  void put(const Operation& operation, std::optional<NodeSet> after = {}) {
    if (!in_graph()) {
      m_order.enqueue(operation, m_draw.stream);
      emit(operation);
      return;
    }
    Node node{.operation = operation, .after = after ? *after : next_predecessors()};
    node.ancestors = with_ancestors(draft(), node.after);
    node.newer = m_features.driver >= 12030 && (operation.verb == Verb::condition || m_random.one_in(3));
    if (!m_draw.as_node) {
      node.manner = Manner::captured;
    } else if (!m_features.graph_memory && !m_origin && m_random.one_in(2)) {
      choose_manner(node);
    }
    draft().push_back(std::move(node));
    if (auto& capture = m_captures[m_draw.stream]) capture = NodeSet().set(draft().size() - 1);
    emit(operation).node = draft().size() - 1;
  }

  void choose_manner(Node& node) {
    const Operation& operation = node.operation;
    node.manner = m_random.pick(
        {Manner::edges_later, Manner::edges_removed, Manner::neighbour_destroyed, Manner::parameters_set});
    if (node.manner == Manner::neighbour_destroyed) {
      node.decoy = m_maker.work(Verb::kernel, false, {true, true}, m_random);
    } else if (node.manner == Manner::parameters_set && operation.verb <= Verb::fill) {
      node.decoy = m_maker.work(operation.verb, false, {true, true}, m_random);
    } else if (node.manner == Manner::parameters_set) {
      node.decoy = {.verb = operation.verb, .event = k_joining_event};
      if (operation.verb != Verb::record && operation.verb != Verb::wait) node.manner = Manner::edges_later;
    }
  }

  /// The last kernel that the draw's stream follows, if its slot lasts.
  std::size_t feeder() const {
    const RunSet past = m_order.ahead_of(m_draw.stream);
    for (std::size_t run = m_script.runs.size(); run-- > 0;) {
      const std::size_t index = m_script.runs[run].work;
      const Work& work = m_script.works[index];
      // Driver 580 reads a small source on the host at once if the stream itself is idle, although the
      // legacy or a blocking stream has yet to write it.
      if (is_blocking(m_draw.stream) && on_host(work.place)) continue;
      if (past[run] && work.verb == Verb::kernel && work.block_size == 0) return index;
    }
    return k_constant_slot;
  }

  void work() {
    const Verb verb = m_draw.verb;
    Setting setting{in_graph(), m_draw.as_node, m_draw.stream};
    std::optional<NodeSet> after;
    if (in_graph()) after = next_predecessors();
    if (verb == Verb::copy)
      setting.source = after ? m_maker.feeder(draft(), with_ancestors(draft(), *after)) : feeder();
    const Operation operation = m_maker.work(verb, m_draw.gated, setting, m_random);
    Work& made = m_script.works[operation.work];

    const bool allocates = after ? m_features.graph_memory && m_graph_blocks.size() < 3
                                 : m_features.pools && !m_origin && m_random.one_in(2);
    if (verb == Verb::kernel && allocates && !m_random.one_in(3)) {
      made.place = MemoryKind::pool;
      made.block_size = k_slot_size * (1 + m_random.below(m_random.pick({1U, 100U})));
      put({.verb = Verb::allocate, .work = operation.work}, after);
      if (after) after = NodeSet().set(draft().size() - 1);
      after ? m_graph_blocks.push_back(draft().size()) : m_blocks.push_back(m_script.runs.size());
    }
    put(operation, after);
    if (verb == Verb::write && !after) m_last_write = operation.work;
    // A batch of copies refuses the null stream of either flavour.
    if (made.copier >= CopyForm::batch) m_script.actions.back().null_handle = false;
    if (made.streamless) {
      m_script.actions.back().null_handle = true;
      m_order.return_from(m_script.actions.back());
    }
  }

  /// Copies from a kernel's block, which nothing else reads, and frees it.
  void drain(std::size_t kernel, std::optional<NodeSet> after, bool frees = true) {
    // As if on no default stream, so that the copy does not block.
    const Operation copy = m_maker.work(Verb::copy, false, {true, m_draw.as_node, 0, kernel}, m_random);
    put(copy, after);
    if (after) after = NodeSet().set(draft().size() - 1);
    if (frees) put({.verb = Verb::free, .work = kernel}, after);
  }

  /// The first block whose kernel the draw's stream follows.
  void drain() {
    const auto& capture = m_captures[m_draw.stream];
    if (m_origin && !capture) return;
    std::vector<std::size_t>& blocks = capture ? m_graph_blocks : m_blocks;
    const auto block = std::find_if(blocks.begin(), blocks.end(), [&](std::size_t one) -> bool {
      return capture ? with_ancestors(draft(), *capture).test(one)
                     : m_order.ahead_of(m_draw.stream).test(one);
    });
    if (block == blocks.end()) return;
    drain(capture ? draft()[*block].operation.work : m_script.runs[*block].work, capture);
    blocks.erase(block);
  }

  void event() {
    const Operation operation{.verb = m_draw.verb, .event = m_draw.event};
    const bool records = m_draw.verb == Verb::record;
    const bool external = m_draw.event >= k_first_external_event && m_draw.event < k_joining_event;
    auto& capture = m_captures[m_draw.stream];
    auto& captured = m_captured_events[m_draw.event];
    if (in_graph() && external) {
      // What an event stands for within a graph that also records it is not promised.
      if (m_draft_events.insert(m_draw.event).second) put(operation);
    } else if (records && capture) {
      captured = capture;
      m_spent[m_draw.event] = true;
      emit(operation);
    } else if (!records && captured) {
      capture = capture.value_or(NodeSet()) | *captured;
      emit(operation);
    } else if (!in_graph() && (records || !m_spent[m_draw.event])) {
      captured.reset();
      m_spent[m_draw.event] = false;
      put(operation);
    }
  }

  void begin() {
    if (m_draw.stream == k_legacy || (m_draft && m_features.driver < 12030)) return;
    const bool into_graph = m_draft || (m_features.driver >= 12030 && m_random.one_in(4));
    open_draft();
    const NodeSet after = WorkMaker::predecessors(draft(), m_random);
    m_origin = m_draw.stream;
    m_captures[m_draw.stream] = after;
    Action& action = emit({.verb = Verb::begin});
    action.after = after;
    action.newer = into_graph;
  }

  void end() {
    if (!m_origin) return;
    const Draw draw = m_draw;
    for (unsigned stream = 0; stream < k_streams; ++stream) {
      if (!m_captures[stream] || stream == *m_origin) continue;
      m_draw = {Verb::record, stream, k_joining_event};
      event();
      m_draw = {Verb::wait, *m_origin, k_joining_event};
      event();
    }
    m_draw.stream = *std::exchange(m_origin, std::nullopt);
    m_captures = {};
    m_captured_events = {};
    emit({.verb = Verb::end});
    m_draw = draw;
  }

  void instantiate() {
    const bool frees_on_launch = !m_graph_blocks.empty() && m_random.one_in(3);
    m_draw.as_node = true;
    for (const std::size_t node : std::exchange(m_graph_blocks, {}))
      drain(draft()[node].operation.work, NodeSet().set(node), !frees_on_launch);
    Action& action = emit({.verb = Verb::instantiate});
    action.frees_on_launch = frees_on_launch;
    action.cloned = !m_features.graph_memory && !m_features.conditions && m_random.one_in(4);
    m_executable = {*m_draft, draft(), draft()};
    m_draft.reset();
    m_draft_events.clear();
  }

  void launch() {
    end();
    if (m_draft) instantiate();
    if (!m_executable || m_executable->launches++ >= k_most_runs) return;
    Graph graph = m_executable->loaded;
    for (const std::size_t node : members(m_executable->disabled)) graph[node].operation = {};
    m_executable->end = m_order.launch(graph, m_draw.stream, m_executable->end);
    emit({.verb = Verb::launch}).graph = m_executable->graph;
  }

  void update() {
    if (m_origin || !m_executable || m_executable->loaded.empty()) return;
    if (m_features.graph_memory || m_features.conditions || m_features.values) return;
    Executable& executable = *m_executable;
    if (!executable.switches) executable.switches = m_random.one_in(5);
    Change change =
        *executable.switches ? Change::disable : m_random.pick({Change::in_executable, Change::whole_graph});
    std::size_t index = m_random.below(static_cast<std::uint32_t>(executable.loaded.size()));
    if (executable.disabled.any() && m_random.one_in(2)) {
      change = Change::enable;
      index = members(executable.disabled).front();
    }
    Operation& loaded = executable.loaded[index].operation;
    std::optional<Operation> replacement;
    if (change >= Change::disable) {
      // With a fill disabled, driver 580 can report a launch done while its kernel still runs.
      if (loaded.verb != Verb::kernel || m_script.works[loaded.work].feeds) return;
      executable.disabled[index] = change == Change::disable;
    } else {
      replacement = replacement_in(executable, index);
      if (!replacement) return;
      if (loaded.verb == Verb::child) change = Change::in_executable;
      loaded = *replacement;
      if (change == Change::whole_graph) {
        executable.source[index].operation = *replacement;
        executable.loaded = executable.source;
      }
    }
    Action& action = emit({.verb = Verb::update});
    action.graph = executable.graph;
    action.node = index;
    action.change = change;
    action.replacement = replacement.value_or(Operation());
    action.newer = m_features.driver >= 12030 && m_random.one_in(3);
  }

  std::optional<Operation> replacement_in(const Executable& executable, std::size_t index) {
    const auto has_event = [](const Node& node) {
      return node.operation.verb == Verb::record || node.operation.verb == Verb::wait;
    };
    const Node& node = executable.loaded[index];
    if (!has_event(node)) return m_maker.replacement(node, m_random);
    if (std::count_if(executable.loaded.begin(), executable.loaded.end(), has_event) > 1) return std::nullopt;
    return Operation{.verb = node.operation.verb, .event = node.operation.event ^ 1};
  }

  const Features& m_features;
  Script m_script;
  WorkMaker m_maker{m_script, m_features};
  Order m_order{m_script};
  Draw m_draw;
  Random m_random{0};

  std::optional<std::size_t> m_last_write;
  std::vector<std::size_t> m_blocks;  ///< The runs of the kernels whose blocks are not yet freed.
  std::bitset<k_events> m_spent;      ///< Last recorded in a capture, and of no use outside it.

  std::optional<std::size_t> m_draft;
  std::set<unsigned> m_draft_events;
  std::vector<std::size_t> m_graph_blocks;  ///< As m_blocks, by their kernels' nodes.
  std::optional<unsigned> m_origin;         ///< The stream on which the capture began.
  std::array<std::optional<NodeSet>, k_streams> m_captures;
  std::array<std::optional<NodeSet>, k_events> m_captured_events;
  std::optional<Executable> m_executable;
};

}  // namespace

Script script_of(const Program& program, const Features& features) {
  return ScriptWriter(features).write(program);
}

}  // namespace cumatrix::suite
