#include "suite/launch/programs/work_cases.hpp"

#include <algorithm>
#include <utility>

namespace cumatrix::suite {
namespace {

/// No byte that work writes is poison, so that any byte left out shows.
constexpr std::uint32_t k_unlike_poison = 0x7F7F7F7F;

void draw_kernel(Work& work, const Setting& setting, Random& random) {
  const auto up_to = [&](unsigned most) { return 1 + random.below(most); };
  work.shape = {.grid = {up_to(3), up_to(2), up_to(2)},
                .block = {31 + up_to(40), up_to(2), up_to(2)},
                .shared = random.one_in(2) ? 0 : up_to(3000)};
  work.launcher = random.pick({KernelForm::plain, KernelForm::packed, KernelForm::extended});
  if (!setting.in_graph && random.one_in(12)) work.launcher = KernelForm::cooperative;
}

Transfer linear_box(Random& random, std::size_t element) {
  const std::size_t width = element * (1 + random.below(random.pick({2U, 100U})));
  const auto place = [&] {
    return Placement{.offset = element * random.below(18), .pitch = width, .rows = 1};
  };
  return {.width = width, .from = place(), .to = place(), .slot_size = k_slot_size};
}

Transfer pitched_box(Random& random, bool volume) {
  Transfer box{.width = 1 + random.below(12),
               .height = 1 + random.below(3),
               .depth = volume ? 1 + random.below(2) : 1,
               .slot_size = k_slot_size};
  for (Placement* place : {&box.from, &box.to}) {
    *place = {.offset = random.below(18),
              .x = random.below(4),
              .y = random.below(3),
              .z = volume ? random.below(2) : 0};
    place->pitch = place->x + box.width + random.below(5);
    place->rows = place->y + box.height + random.below(3);
  }
  return box;
}

void draw_fill(Work& work, Random& random) {
  const unsigned element = random.pick({1U, 2U, 4U});
  work.box = linear_box(random, element);
  if (work.variant) {
    work.box.width = std::size_t{element} * (1 + random.below(12));
    work.box.height = 1 + random.below(4);
    work.box.to.pitch = work.box.width + std::size_t{element} * random.below(9);
  }
  work.box.element = element;
  work.box.value = work.term & (k_unlike_poison >> (32 - 8 * element));
}

/// The word starts as poison, 0xCD in each byte. Its top byte decides, so a comparison of the low half of a
/// wide word passes at once; and so, mostly, does one comparison in the place of another.
void draw_write(Work& work, bool nor, Random& random) {
  work.wide = random.one_in(2);
  work.comparison = random.pick({CU_STREAM_WAIT_VALUE_GEQ, CU_STREAM_WAIT_VALUE_EQ, CU_STREAM_WAIT_VALUE_AND,
                                 nor ? CU_STREAM_WAIT_VALUE_NOR : CU_STREAM_WAIT_VALUE_GEQ});
  const unsigned top = work.wide ? 56 : 24;
  const std::uint64_t high = work.comparison == CU_STREAM_WAIT_VALUE_GEQ ? 0xE0 : 0x72;
  work.value = high << top | random.next() >> (64 - top);
  if (work.wide && work.comparison <= CU_STREAM_WAIT_VALUE_EQ)
    work.value = work.value >> 32 << 32 | 0xCDCDCDCD;
  work.awaited = work.value;
  if (work.comparison == CU_STREAM_WAIT_VALUE_GEQ) work.awaited -= random.below(2);
  if (work.comparison == CU_STREAM_WAIT_VALUE_AND) work.awaited = std::uint64_t{0x32} << top;
  if (work.comparison == CU_STREAM_WAIT_VALUE_NOR) work.awaited = (std::uint64_t{0x80} << top) - 1;
}

/// An executable graph takes no new child that has one.
bool has_pitched_copy(const Script& script, const Operation& operation) {
  if (operation.verb == Verb::copy) return script.works[operation.work].copier > CopyForm::directed;
  if (operation.bodies.empty()) return false;
  const Graph& body = script.graphs[operation.bodies.front()];
  return std::any_of(body.begin(), body.end(),
                     [&](const Node& node) { return has_pitched_copy(script, node.operation); });
}

}  // namespace

bool on_host(MemoryKind kind) {
  return kind == MemoryKind::pinned || kind == MemoryKind::registered || kind == MemoryKind::pageable;
}

NodeSet with_ancestors(const Graph& graph, const NodeSet& nodes) {
  NodeSet all = nodes;
  for (const std::size_t node : members(nodes)) all |= graph[node].ancestors;
  return all;
}

bool WorkMaker::has_room() const {
  return m_script.works.size() + 16 <= k_most_works;
}

MemoryKind WorkMaker::place(Random& random) const {
  // The body of a conditional node takes only these two.
  if (m_features.conditions) return random.pick({MemoryKind::device, MemoryKind::pinned});
  return m_features.places[random.below(static_cast<std::uint32_t>(m_features.places.size()))];
}

void WorkMaker::draw_copy(Work& work, const Setting& setting, Random& random) const {
  work.source = setting.source;
  work.from = work.source == k_constant_slot ? place(random) : m_script.works[work.source].place;
  if (work.streamless && !on_host(work.from) && !random.one_in(3))
    work.place = random.pick({MemoryKind::pageable, MemoryKind::pinned});
  if (work.streamless && work.source == k_constant_slot && !on_host(work.place) && random.one_in(2))
    work.from = MemoryKind::pageable;
  if (on_host(work.from) && on_host(work.place)) work.place = MemoryKind::device;

  work.copier = random.pick({CopyForm::inferred, CopyForm::directed, CopyForm::plane, CopyForm::volume});
  const bool within_device = !on_host(work.from) && !on_host(work.place);
  // There, only cuMemcpy2DUnaligned promises to take any pitch.
  if (work.copier == CopyForm::plane && within_device && !work.streamless) work.copier = CopyForm::volume;
  if (!setting.in_graph && !work.streamless && random.one_in(4)) {
    const bool peers = work.from == MemoryKind::device && work.place == MemoryKind::device;
    if (setting.stream != k_legacy && m_features.driver >= 12080)
      work.copier = m_features.driver >= 13000 && random.one_in(2) ? CopyForm::batch_v2 : CopyForm::batch;
    if (peers && random.one_in(2)) work.copier = CopyForm::peer;
  }
  const bool pitched = work.copier == CopyForm::plane || work.copier == CopyForm::volume;
  work.box = pitched ? pitched_box(random, work.copier == CopyForm::volume) : linear_box(random, 1);
}

Operation WorkMaker::work(Verb verb, bool gated, const Setting& setting, Random& random) {
  Work work{.verb = verb,
            .place = place(random),
            .variant = random.one_in(2),
            .term = static_cast<std::uint32_t>(random.next())};
  work.gated = gated && work.looks();
  work.streamless = (verb == Verb::copy || verb == Verb::fill) && !setting.in_graph &&
                    setting.stream >= k_per_thread && random.one_in(2);
  if (verb == Verb::kernel) draw_kernel(work, setting, random);
  if (verb == Verb::copy) draw_copy(work, setting, random);
  if (verb == Verb::fill) {
    if (on_host(work.place)) work.place = MemoryKind::device;
    draw_fill(work, random);
  }
  // A graph takes no callback.
  if (verb == Verb::host && setting.in_graph) work.variant = false;
  if (verb == Verb::write) {
    // There the host can end a wait whose write went missing.
    work.place = MemoryKind::pinned;
    work.variant |= setting.as_node;
    draw_write(work, m_features.nor, random);
  }
  m_script.works.push_back(work);
  return {.verb = verb, .work = m_script.works.size() - 1};
}

NodeSet WorkMaker::predecessors(const Graph& graph, Random& random) {
  NodeSet nodes;
  const unsigned choice = graph.size() > 8 && random.one_in(2) ? 7 : random.below(8);
  for (std::size_t node = 0; node < graph.size() && choice > 0; ++node) {
    const bool last = node + 1 == graph.size();
    nodes[node] = choice < 4 ? last : choice == 7 || random.one_in(2);
  }
  return nodes;
}

std::size_t WorkMaker::feeder(const Graph& graph, const NodeSet& nodes) {
  for (std::size_t node = graph.size(); node-- > 0;) {
    const Operation& operation = graph[node].operation;
    if (!nodes[node] || operation.verb != Verb::kernel) continue;
    Work& kernel = m_script.works[operation.work];
    if (kernel.block_size != 0) continue;
    kernel.feeds = true;
    return operation.work;
  }
  return k_constant_slot;
}

std::size_t WorkMaker::body(int most_nodes, bool nests, Random& random) {
  Graph graph;
  for (int left = random.between(1, most_nodes); left > 0; --left) {
    Node node{.after = predecessors(graph, random)};
    node.ancestors = with_ancestors(graph, node.after);
    const Verb verb = random.pick({Verb::kernel, Verb::kernel, Verb::copy, Verb::fill});
    if (nests && random.one_in(5)) {
      node.operation = {.verb = Verb::child, .bodies = {body(2, false, random)}};
    } else {
      const std::size_t source = verb == Verb::copy ? feeder(graph, node.ancestors) : k_constant_slot;
      node.operation = work(verb, random.one_in(3), {true, true, 0, source}, random);
    }
    graph.push_back(std::move(node));
  }
  m_script.graphs.push_back(std::move(graph));
  return m_script.graphs.size() - 1;
}

Operation WorkMaker::with_bodies(Verb verb, Random& random) {
  Operation operation{.verb = verb};
  int bodies = 1;
  if (verb == Verb::condition) {
    // ELSE and SWITCH came with CUDA 12.8.
    operation.is_switch = m_features.driver >= 12080 && random.one_in(3);
    if (m_features.driver >= 12080) bodies = random.between(1, operation.is_switch ? 3 : 2);
    operation.condition = operation.is_switch ? random.below(bodies + 1) : random.pick({0U, 1U, 2U});
  }
  for (; bodies > 0; --bodies) operation.bodies.push_back(body(3, verb == Verb::child, random));
  return operation;
}

std::optional<Operation> WorkMaker::replacement(const Node& node, Random& random) {
  const Operation& old = node.operation;
  if (old.verb == Verb::child) {
    if (has_pitched_copy(m_script, old)) return std::nullopt;
    Graph graph = m_script.graphs[old.bodies.front()];
    for (Node& inner : graph) inner.operation = replacement(inner, random).value_or(inner.operation);
    m_script.graphs.push_back(std::move(graph));
    return Operation{.verb = Verb::child, .bodies = {m_script.graphs.size() - 1}};
  }
  if (old.verb > Verb::fill) return std::nullopt;
  Work work = m_script.works[old.work];
  // How a capture describes a copy or a fill is the driver's affair, and an update must match it.
  if (work.feeds || (!work.looks() && node.manner == Manner::captured)) return std::nullopt;
  work.term = static_cast<std::uint32_t>(random.next());
  if (work.verb == Verb::kernel) {
    work.variant = random.one_in(2);
    draw_kernel(work, {.in_graph = true}, random);
  } else if (work.verb == Verb::fill) {
    work.box.value = work.term & (k_unlike_poison >> (32 - 8 * work.box.element));
  } else if (work.verb == Verb::copy) {
    if (work.copier > CopyForm::directed) return std::nullopt;
    work.box = linear_box(random, 1);
  }
  m_script.works.push_back(work);
  return Operation{.verb = work.verb, .work = m_script.works.size() - 1};
}

}  // namespace cumatrix::suite
