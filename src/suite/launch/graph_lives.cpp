#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "suite/buffer.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/gate.hpp"
#include "suite/launch/launch_model.hpp"
#include "suite/launch/launcher.hpp"

// Long lives of several graphs and executable graphs at once. Each keeps its own parameters whatever becomes
// of the others, and a launch has those of the moment of its call.
namespace cumatrix::suite {
namespace {

/// Kernels change the words of the first half. Copies and fills write the second.
constexpr std::size_t k_half = 512;
constexpr std::size_t k_cell = 32;

enum class LinkType { kernel, copy, fill };

struct Link {
  LinkType type = LinkType::kernel;
  std::size_t from = 0;
  std::size_t to = 0;
  std::size_t words = 0;  ///< Of 4 bytes, in a fill or a copy.
  std::uint64_t term = 0;
};

struct Chain {
  CUgraph graph = nullptr;
  std::vector<CUgraphNode> nodes;
  std::vector<Link> links;
};

struct LoadedChain {
  CUgraphExec executable = nullptr;
  const Chain* origin = nullptr;
  std::vector<Link> links;
  bool enabled = true;
};

class GraphLives {
public:
  GraphLives(Context& context, const Gate& gate, Case& current, std::size_t length,
             LinkType first = LinkType::kernel)
      : m_context(context),
        m_gate(gate),
        m_case(current),
        m_random(current.random),
        m_model(m_random.bytes(2 * k_half)),
        m_buffer(context, m_model),
        m_resources(context) {
    m_case.description = fmt::format("graph 0 is a chain of {} kernels, copies and fills, and then:", length);
    m_chains.push_back({m_resources.graph()});
    lengthen(m_chains[0], first);
    while (m_chains[0].links.size() < length)
      lengthen(m_chains[0],
               m_random.pick({LinkType::kernel, LinkType::kernel, LinkType::copy, LinkType::fill}));
    instantiate(0);
  }

  void take_turn() {
    const std::size_t graph = m_random.below(m_chains.size());
    const std::size_t loaded = m_random.below(m_loaded.size());
    const unsigned choice = m_random.below(32);
    if (choice < 1 && m_chains.size() < 3) return clone(graph);
    if (choice < 2 && m_loaded.size() < 3) return instantiate(graph);
    if (choice < 9) return set_in_graph(graph);
    if (choice < 16) set_in_executable(loaded);
    if (choice >= 16 && choice < 20) update(loaded, graph);
    if (choice < 20 && m_random.one_in(2)) return;
    launch(loaded);
    if (m_random.one_in(2)) verify();
  }

  /// For a chain of one node: in a longer one, driver 580 loses order around a disabled copy or fill.
  void switch_node() {
    if (m_loaded.size() < 2) instantiate(0);
    LoadedChain& loaded = m_loaded[0];
    loaded.enabled = !loaded.enabled;
    say(loaded.enabled ? "its node is enabled" : "its node is disabled");
    m_cu.graph_node_set_enabled(loaded.executable, m_chains[0].nodes[0],
                                loaded.enabled ? 1 + m_random.below(2) : 0);
    for (const int change : {0, 1, 2}) {
      if (change == 1) set_in_executable(0);
      if (change == 2) set_in_graph(0);
      if (change == 2) update(0, 0);
      unsigned told = 2;
      m_cu.graph_node_get_enabled(loaded.executable, m_chains[0].nodes[0], &told);
      m_context.expect_equal(loaded.enabled, told != 0, "whether it is enabled");
      launch(0);
      launch(1);
      m_cu.ctx_synchronize();
      verify();
    }
  }

  /// A graph of another length is refused and changes nothing. Then one launch follows another, many times.
  void finish() {
    say("graph 0 gets a node more");
    lengthen(m_chains[0], LinkType::kernel);
    update(0, 0);
    for (std::size_t left = 1 + 300 / m_loaded[0].links.size(); left > 0; --left) launch(0);
    verify();
  }

private:
  void say(const std::string& call) {
    m_case.description += "\n  " + call;
    ++m_case.size;
  }

  /// With the type of `like`, and the size too if that is a fill.
  Link varied(Link like) {
    // Often one value alone is new.
    const unsigned fields = like.to == 0 || m_random.one_in(2) ? 15 : 1U << m_random.below(4);
    if (fields & 1) like.from = k_cell * m_random.below(k_half / k_cell);
    if (fields & 2) like.to = k_half + k_cell * m_random.below(k_half / k_cell);
    if (fields & 4 && like.type == LinkType::copy) like.words = 1 + m_random.below(k_cell / 4);
    if (fields & 8) like.term = m_random.one_in(6) ? 0 : m_random.next();
    return like;
  }

  /// Calls the one of three functions that is for the link's type, with its parameters.
  CUresult with_parameters(const Link& link, const auto& kernel, const auto& copy, const auto& fill) const {
    const CUdeviceptr from = m_buffer.address() + link.from;
    const CUdeviceptr to = m_buffer.address() + link.to;
    Launch launch{m_advance, {}, pointers_to(from, link.term)};
    const CUDA_KERNEL_NODE_PARAMS of_kernel = launch.node();
    const CUDA_MEMCPY3D of_copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                .srcDevice = from,
                                .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                .dstDevice = to,
                                .WidthInBytes = 4 * link.words,
                                .Height = 1,
                                .Depth = 1};
    const CUDA_MEMSET_NODE_PARAMS of_fill{to, 0, static_cast<unsigned>(link.term), 4, link.words, 1};
    if (link.type == LinkType::kernel) return kernel(&of_kernel);
    return link.type == LinkType::copy ? copy(&of_copy) : fill(&of_fill);
  }

  void lengthen(Chain& chain, LinkType type) {
    const Link link = varied({.type = type, .words = k_cell / 4});
    CUgraphNode node = nullptr;
    const std::size_t edges = chain.nodes.empty() ? 0 : 1;
    const auto adding = [&](const auto& entry, auto... context) {
      return [&, context...](auto given) {
        return entry.attempt(&node, chain.graph, edges ? &chain.nodes.back() : nullptr, edges, given,
                             context...);
      };
    };
    expect_result(CUDA_SUCCESS,
                  with_parameters(link, adding(m_cu.graph_add_kernel_node),
                                  adding(m_cu.graph_add_memcpy_node, m_handle),
                                  adding(m_cu.graph_add_memset_node, m_handle)),
                  "adding a node");
    chain.nodes.push_back(node);
    chain.links.push_back(link);
  }

  void clone(std::size_t graph) {
    say(fmt::format("graph {} is cloned", graph));
    Chain chain = m_chains[graph];
    m_cu.graph_clone(&chain.graph, m_chains[graph].graph);
    m_resources.defer(m_cu.graph_destroy, chain.graph);
    for (CUgraphNode& node : chain.nodes) m_cu.graph_node_find_in_clone(&node, node, chain.graph);
    m_chains.push_back(chain);
  }

  void instantiate(std::size_t graph) {
    say(fmt::format("graph {} gives executable {}", graph, m_loaded.size()));
    const Chain& chain = m_chains[graph];
    m_loaded.push_back({m_resources.instantiate(chain.graph), &chain, chain.links});
  }

  void set_in_graph(std::size_t graph) {
    Chain& chain = m_chains[graph];
    const std::size_t at = m_random.below(chain.links.size());
    say(fmt::format("node {} of graph {} is set", at, graph));
    chain.links[at] = varied(chain.links[at]);
    const auto setting = [&](const auto& entry) {
      return [&](auto given) { return entry.attempt(chain.nodes[at], given); };
    };
    expect_result(CUDA_SUCCESS,
                  with_parameters(chain.links[at], setting(m_cu.graph_kernel_node_set_params),
                                  setting(m_cu.graph_memcpy_node_set_params),
                                  setting(m_cu.graph_memset_node_set_params)),
                  "that");
  }

  void set_in_executable(std::size_t index) {
    LoadedChain& loaded = m_loaded[index];
    const std::size_t at = m_random.below(loaded.links.size());
    say(fmt::format("node {} of executable {} is set", at, index));
    Link link = varied(loaded.links[at]);
    if (link.type == LinkType::fill && m_random.one_in(2)) link.words = k_cell / 8;
    const auto setting = [&](const auto& entry, auto... context) {
      return [&, context...](auto given) {
        return entry.attempt(loaded.executable, loaded.origin->nodes[at], given, context...);
      };
    };
    const CUresult result = with_parameters(link, setting(m_cu.graph_exec_kernel_node_set_params),
                                            setting(m_cu.graph_exec_memcpy_node_set_params, m_handle),
                                            setting(m_cu.graph_exec_memset_node_set_params, m_handle));
    // A fill of another size may be refused.
    if (result != CUDA_SUCCESS && link.type == LinkType::fill && link.words != loaded.links[at].words) return;
    expect_result(CUDA_SUCCESS, result, "that");
    loaded.links[at] = link;
  }

  void update(std::size_t index, std::size_t graph) {
    say(fmt::format("executable {} is updated from graph {}", index, graph));
    LoadedChain& loaded = m_loaded[index];
    const bool fits = m_chains[graph].links.size() == loaded.links.size();
    CUgraphExecUpdateResultInfo outcome{.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    expect_result(fits ? CUDA_SUCCESS : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
                  m_cu.graph_exec_update.attempt(loaded.executable, m_chains[graph].graph, &outcome), "that");
    m_context.expect_equal(fits ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED,
                           outcome.result, "its outcome");
    if (fits) loaded.links = m_chains[graph].links;
  }

  void launch(std::size_t index) {
    say(fmt::format("executable {} is launched", index));
    // So the launch has yet to run when the next change is made.
    if (m_random.one_in(4)) m_gate.delay(m_context.stream(), std::chrono::microseconds(40));
    const LoadedChain& loaded = m_loaded[index];
    m_cu.graph_launch(loaded.executable, m_context.stream());
    if (!loaded.enabled) return;
    for (const Link& link : loaded.links) {
      if (link.type == LinkType::copy) std::memcpy(&m_model[link.to], &m_model[link.from], 4 * link.words);
      for (std::size_t i = 0; link.type == LinkType::fill && i < link.words; ++i)
        std::memcpy(&m_model[link.to + 4 * i], &link.term, 4);
      if (link.type != LinkType::kernel) continue;
      std::uint64_t word = 0;
      std::memcpy(&word, &m_model[link.from], sizeof word);
      word = model_advance(word, link.term);
      std::memcpy(&m_model[link.from], &word, sizeof word);
    }
  }

  void verify() {
    m_buffer.expect(m_model, "the words of the kernels, then the bytes of the copies and fills");
    m_buffer.write(m_model = m_random.bytes(m_model.size()));
  }

  const Driver& m_cu = driver();
  Context& m_context;
  const CUcontext m_handle = m_context.gpu().handle;
  const CUfunction m_advance = m_context.kernel("launch", "advance");
  const Gate& m_gate;
  Case& m_case;
  Random& m_random;
  Bytes m_model;
  Buffer m_buffer;
  Resources m_resources;
  std::deque<Chain> m_chains;
  std::vector<LoadedChain> m_loaded;
};

}  // namespace

void check_graph_lives(Context& context) {
  Resources resources(context);
  const Gate gate(context, resources);
  context.for_cases(8, [&](Case& current) {
    const bool long_chain = current.index % 8 == 0;
    GraphLives lives(context, gate, current,
                     long_chain ? current.random.between(260, 300) : current.random.between(2, 9));
    for (int left = long_chain ? 16 : 80; left > 0; --left) lives.take_turn();
    lives.finish();
  });
  for (const LinkType type : {LinkType::kernel, LinkType::copy, LinkType::fill}) {
    context.for_cases(1, [&](Case& current) {
      GraphLives lives(context, gate, current, 1, type);
      for (int left = 4; left > 0; --left) lives.switch_node();
    });
  }
}

}  // namespace cumatrix::suite
