#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "suite/launch/checks.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/resources.hpp"

// Random changes to the edges of a graph of kernels, by each call that makes edges or gives them data.
namespace cumatrix::suite {
namespace {

/// By type and port. All but the first are for compute capability 9.0.
constexpr std::array<CUgraphEdgeData, 3> k_edge_kinds{
    {{},
     {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC},
     {.from_port = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER, .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC}}};

class EdgeBench {
public:
  EdgeBench(Context& context, Case& current, bool with_kinds)
      : m_context(context),
        m_case(current),
        m_random(current.random),
        m_with_kinds(with_kinds),
        m_resources(context),
        m_graph(m_resources.graph()) {
    m_case.description = "a graph of four kernels, and then:";
    while (m_nodes.size() < 4) m_nodes.push_back(add_kernel_node(m_graph, {}, m_idle));
  }

  void take_turn() {
    switch (m_random.below(m_newer ? 9 : 6)) {
      case 0:
      case 1: return change_edges(true);
      case 2:
      case 3: return change_edges(false);
      case 4: return destroy_node();
      case 5: return clone();
      case 6: return add_node();
      default: return capture();
    }
  }

  void verify() {
    const bool plain = std::ranges::all_of(m_edges, [](const auto& edge) { return edge.second == 0; });
    const bool newer = !plain || (m_newer && m_random.one_in(2));
    const std::size_t room = m_nodes.size() * m_nodes.size();
    std::vector<CUgraphNode> from(room);
    std::vector<CUgraphNode> to(room);
    std::vector<CUgraphEdgeData> data;
    std::size_t count = 0;
    Edges told;
    const auto ask = [&](const auto& older, const auto& with_data, auto... lists) {
      count = room;
      data.assign(room, {});
      newer ? with_data(lists..., data.data(), &count) : older(lists..., &count);
      for (std::size_t i = 0; i < count; ++i) told[{index_of(from[i]), index_of(to[i])}] = kind_of(data[i]);
    };
    const auto expect_told = [&](const char* call) {
      expect(told == m_edges, fmt::format("{} gives the edges {}, expected {}", call, told, m_edges));
      told.clear();
    };
    ask(m_cu.graph_get_edges, m_cu.graph_get_edges_v2, m_graph, from.data(), to.data());
    m_context.expect_equal(std::ssize(m_edges), static_cast<std::int64_t>(count), "the number of edges");
    expect_told("cuGraphGetEdges");
    for (const CUgraphNode node : m_nodes) {
      to.assign(room, node);
      ask(m_cu.graph_node_get_dependencies, m_cu.graph_node_get_dependencies_v2, node, from.data());
    }
    expect_told("cuGraphNodeGetDependencies");
    for (const CUgraphNode node : m_nodes) {
      from.assign(room, node);
      ask(m_cu.graph_node_get_dependent_nodes, m_cu.graph_node_get_dependent_nodes_v2, node, to.data());
    }
    expect_told("cuGraphNodeGetDependentNodes");

    std::vector<CUgraphNode> roots = m_nodes;
    for (const auto& [ends, kind] : m_edges) std::erase(roots, m_nodes[ends.second]);
    m_cu.graph_get_root_nodes(m_graph, from.data(), &(count = room));
    expect(std::ranges::is_permutation(roots, std::span(from).first(count)), "it tells of other roots");
    if (plain) return;
    expect_result(CUDA_ERROR_LOSSY_QUERY,
                  m_cu.graph_get_edges_v2.attempt(m_graph, from.data(), to.data(), nullptr, &(count = room)),
                  "asking for edges without their data");
  }

private:
  /// From a node to a later one, and its place in k_edge_kinds.
  using Edges = std::map<std::pair<std::size_t, std::size_t>, std::size_t>;

  struct Lists {
    std::vector<CUgraphNode> from;
    std::vector<CUgraphNode> to;
    std::vector<CUgraphEdgeData> data;
  };

  static std::size_t kind_of(const CUgraphEdgeData& data) {
    const auto same = [&](const CUgraphEdgeData& kind) {
      return kind.type == data.type && kind.from_port == data.from_port && kind.to_port == data.to_port;
    };
    return std::ranges::find_if(k_edge_kinds, same) - k_edge_kinds.begin();
  }

  std::size_t index_of(CUgraphNode node) const { return std::ranges::find(m_nodes, node) - m_nodes.begin(); }
  std::size_t any_kind() { return m_with_kinds ? m_random.below(k_edge_kinds.size()) : 0; }

  void say(const std::string& call) {
    m_case.description += "\n  " + call;
    ++m_case.size;
  }

  Lists lists_of(const Edges& edges) {
    std::vector<std::pair<Edges::key_type, std::size_t>> shuffled(edges.begin(), edges.end());
    m_random.shuffle(shuffled);
    Lists lists;
    for (const auto& [ends, kind] : shuffled) {
      lists.from.push_back(m_nodes[ends.first]);
      lists.to.push_back(ends.second < m_nodes.size() ? m_nodes[ends.second] : nullptr);
      lists.data.push_back(k_edge_kinds.at(kind));
    }
    return lists;
  }

  /// All are of one kind, as driver 580 gives every edge of a call the data of the first.
  void change_edges(bool adds) {
    const std::size_t kind = any_kind();
    const unsigned rarity = m_random.pick({1U, 2U, 6U});
    Edges chosen;
    for (std::size_t to = 0; to < m_nodes.size(); ++to) {
      for (std::size_t from = 0; from < to; ++from) {
        const auto there = m_edges.find({from, to});
        const bool fits = there == m_edges.end() ? adds : !adds && there->second == kind;
        if (fits && m_random.one_in(rarity)) chosen[{from, to}] = kind;
      }
    }
    if (chosen.empty()) return;
    say(fmt::format("{} {}", adds ? "add" : "remove", chosen));
    const auto [from, to, data] = lists_of(chosen);
    if (kind != 0 || (m_newer && m_random.one_in(2))) {
      const auto& call = adds ? m_cu.graph_add_dependencies_v2 : m_cu.graph_remove_dependencies_v2;
      call(m_graph, from.data(), to.data(), data.data(), from.size());
    } else {
      const auto& call = adds ? m_cu.graph_add_dependencies : m_cu.graph_remove_dependencies;
      call(m_graph, from.data(), to.data(), from.size());
    }
    std::erase_if(m_edges, [&](const auto& edge) { return chosen.contains(edge.first); });
    if (adds) m_edges.merge(chosen);
  }

  void destroy_node() {
    if (m_nodes.size() < 4) return;
    const std::size_t gone = m_random.below(m_nodes.size());
    say(fmt::format("destroy node {}", gone));
    m_cu.graph_destroy_node(m_nodes[gone]);
    std::erase(m_nodes, CUgraphNode{m_nodes[gone]});
    Edges left;
    for (const auto& [ends, kind] : m_edges) {
      const auto [from, to] = ends;
      if (from != gone && to != gone) left[{from - (from > gone), to - (to > gone)}] = kind;
    }
    m_edges = left;
  }

  void clone() {
    say("go on with a clone");
    const CUgraph original = m_graph;
    m_cu.graph_clone(&m_graph, original);
    m_resources.defer(m_cu.graph_destroy, m_graph);
    for (CUgraphNode& node : m_nodes) m_cu.graph_node_find_in_clone(&node, node, m_graph);
  }

  /// Draws the edges to the node that comes next.
  Lists next_edges(std::string_view call) {
    Edges chosen;
    for (std::size_t from = 0; from < m_nodes.size(); ++from) {
      if (m_random.one_in(2)) chosen[{from, m_nodes.size()}] = any_kind();
    }
    say(fmt::format("a node by {}, with {}", call, chosen));
    m_edges.insert(chosen.begin(), chosen.end());
    return lists_of(chosen);
  }

  void add_node() {
    const auto [from, to, data] = next_edges("cuGraphAddNode");
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_KERNEL};
    parameters.kernel = {m_idle.kernel, 1, 1, 1, 1, 1, 1, 0, m_idle.arguments.data()};
    m_cu.graph_add_node(&m_nodes.emplace_back(), m_graph, from.data(), data.data(), from.size(), &parameters);
  }

  /// A kernel with edges from the stream's end, and then a chain in which some may overlap the one before.
  void capture() {
    const CUstream stream = m_context.stream();
    const bool at_start = m_random.one_in(2);
    Lists first = next_edges(at_start ? "cuStreamBeginCaptureToGraph" : "cuStreamUpdateCaptureDependencies");
    const bool given = at_start && !first.from.empty();
    m_cu.stream_begin_capture_to_graph(stream, m_graph, given ? first.from.data() : nullptr,
                                       given ? first.data.data() : nullptr, given ? first.from.size() : 0,
                                       CU_STREAM_CAPTURE_MODE_RELAXED);
    Resources ending(m_context);
    ending.defer(m_cu.stream_end_capture, stream, &m_captured);
    if (!at_start) {
      m_cu.stream_update_capture_dependencies_v2(stream, first.from.data(), first.data.data(),
                                                 first.from.size(), CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    }
    CUstreamCaptureStatus status{};
    const CUgraphNode* end = nullptr;
    const CUgraphEdgeData* data = nullptr;
    std::size_t count = 0;
    m_cu.stream_get_capture_info_v3(stream, &status, nullptr, nullptr, &end, &data, &count);
    m_context.expect_equal(std::ssize(first.from), static_cast<std::int64_t>(count),
                           "the size of the stream's end");
    for (std::size_t i = 0; i < count; ++i) {
      const auto edge = m_edges.find({index_of(end[i]), m_nodes.size()});
      expect(edge != m_edges.end() && edge->second == kind_of(data[i]), "the stream tells of another end");
    }

    const int links = m_random.between(0, 2);
    for (int link = 0; link <= links; ++link) {
      Launch launch = m_idle;
      const int overlaps = link > 0 && m_with_kinds && m_random.one_in(2);
      if (overlaps || (m_with_kinds && m_random.one_in(2))) {
        launch.attributes = {{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                              .value = {.programmaticStreamSerializationAllowed = overlaps}}};
      }
      if (link > 0) say(overlaps ? "a captured kernel that may overlap it" : "a captured kernel after it");
      if (link > 0) m_edges[{m_nodes.size() - 1, m_nodes.size()}] = overlaps;
      const bool extended = !launch.attributes.empty() || m_random.one_in(2);
      launch_by(m_context, extended ? Launcher::extended : Launcher::plain, launch);
      m_nodes.push_back(capture_end(stream).at(0));
    }
  }

  const Driver& m_cu = driver();
  const bool m_newer = static_cast<bool>(m_cu.graph_get_edges_v2);
  Context& m_context;
  Case& m_case;
  Random& m_random;
  bool m_with_kinds;
  Launch m_idle = idle_launch(m_context);
  Resources m_resources;
  CUgraph m_graph;
  CUgraph m_captured = nullptr;
  std::vector<CUgraphNode> m_nodes;
  Edges m_edges;
};

}  // namespace

void check_edges(Context& context) {
  const bool has_kinds = context.gpu().sm >= 90 && driver().graph_get_edges_v2;
  context.for_cases(24, [&](Case& current) {
    EdgeBench bench(context, current, has_kinds && current.index % 2 == 0);
    for (int left = 12; left > 0; --left) {
      bench.take_turn();
      bench.verify();
    }
  });
}

}  // namespace cumatrix::suite
