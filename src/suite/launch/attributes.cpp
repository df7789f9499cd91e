#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "suite/launch/checks.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/resources.hpp"

// The attributes of launches, nodes and streams. Most change only speed, so they are read back.
namespace cumatrix::suite {
namespace {

using Attributes = std::vector<CUlaunchAttribute>;

std::string attribute_text(CUlaunchAttributeID id, const CUlaunchAttributeValue& value) {
  const auto& window = value.accessPolicyWindow;
  switch (id) {
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      if (window.num_bytes == 0) return "no window";
      return fmt::format("a window of {} bytes at {} with ratio {}/4, hits {} and misses {}",
                         window.num_bytes, window.base_ptr, std::lround(4 * window.hitRatio),
                         fmt::underlying(window.hitProp), fmt::underlying(window.missProp));
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      return fmt::format("clusters of {}x{}x{}", value.clusterDim.x, value.clusterDim.y, value.clusterDim.z);
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
      return fmt::format("domains {} and {}", value.memSyncDomainMap.default_, value.memSyncDomainMap.remote);
    default:
      return fmt::format("attribute {} at {}", fmt::underlying(id), value.priority);  // Each is an int.
  }
}

std::string attributes_text(const Attributes& attributes) {
  std::vector<std::string> texts;
  for (const CUlaunchAttribute& one : attributes) texts.push_back(attribute_text(one.id, one.value));
  return fmt::format("{}", fmt::join(texts, "; "));
}

/// A kernel is cooperative or in clusters, and a stream is neither.
enum class Bearer { stream, cooperative_kernel, clustered_kernel };

/// Each that the bearer has on this GPU, in any order.
Attributes random_attributes(Context& context, Random& random, const Region& memory, Bearer bearer) {
  Attributes all;
  const auto add = [&](CUlaunchAttributeID id, const CUlaunchAttributeValue& value) {
    all.insert(all.begin() + random.below(all.size() + 1), {.id = id, .value = value});
  };
  if (driver().attribute(CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE, k_device) > 0) {
    const auto property = [&] {
      return random.pick({CU_ACCESS_PROPERTY_NORMAL, CU_ACCESS_PROPERTY_STREAMING});
    };
    const bool persists = driver().attribute(CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE, k_device) > 0;
    const std::size_t unit = memory.size / 8;
    add(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW,
        {.accessPolicyWindow = {reinterpret_cast<void*>(memory.address + unit * random.below(4)),
                                unit * random.below(5), static_cast<float>(random.between(1, 4)) / 4,
                                persists && random.one_in(2) ? CU_ACCESS_PROPERTY_PERSISTING : property(),
                                property()}});
  }
  const bool hopper = context.gpu().sm >= 90;
  if (hopper) {
    const int domains = driver().attribute(CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT, k_device);
    const auto domain = [&] { return static_cast<unsigned char>(random.below(domains)); };
    add(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN,
        {.memSyncDomain =
             random.pick({CU_LAUNCH_MEM_SYNC_DOMAIN_DEFAULT, CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE})});
    add(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, {.memSyncDomainMap = {domain(), domain()}});
  }
  int least = 0;
  int greatest = 0;
  driver().ctx_get_stream_priority_range(&least, &greatest);
  add(CU_LAUNCH_ATTRIBUTE_PRIORITY, {.priority = random.between(greatest, least)});
  if (bearer == Bearer::stream) {
    add(CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY,
        {.syncPolicy = random.pick({CU_SYNC_POLICY_AUTO, CU_SYNC_POLICY_SPIN, CU_SYNC_POLICY_YIELD,
                                    CU_SYNC_POLICY_BLOCKING_SYNC})});
    return all;
  }
  if (driver().cuda_version() >= 12080)
    add(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        {.sharedMemCarveout = random.pick({1U, 100U, 1 + random.below(100)})});
  if (!hopper || bearer == Bearer::cooperative_kernel) {
    add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = random.between(0, 1)});
    return all;
  }
  const unsigned axis = random.below(3);
  add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
      {.clusterDim = {1U + (axis == 0), 1U + (axis == 1), 1U + (axis == 2)}});
  add(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
      {.clusterSchedulingPolicyPreference =
           random.pick({CU_CLUSTER_SCHEDULING_POLICY_DEFAULT, CU_CLUSTER_SCHEDULING_POLICY_SPREAD,
                        CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING})});
  return all;
}

/// What a stream or a node should tell, in words.
using Kept = std::map<CUlaunchAttributeID, std::string>;

void keep(Kept& kept, const Attributes& given) {
  for (const CUlaunchAttribute& one : given) kept[one.id] = attribute_text(one.id, one.value);
}

/// A few streams and kernel nodes whose attributes are set, copied, inherited and set again.
class AttributeBench {
public:
  AttributeBench(Context& context, Case& current, const Region& memory)
      : m_context(context),
        m_case(current),
        m_random(current.random),
        m_cu(driver(m_random.pick({StreamFlavour::legacy, StreamFlavour::per_thread}))),
        m_kernels(m_random.pick({Bearer::cooperative_kernel, Bearer::clustered_kernel})),
        m_memory(memory),
        m_resources(context),
        m_graph(m_resources.graph()) {
    m_case.description = "two new streams and two new nodes, and then:";
    m_launch.shape.grid = {2, 2, 2};
    // Not all defaults are documented, so the first of each kind sets the pattern.
    m_new_stream = told(m_cu.stream_get_attribute, m_resources.stream(), Bearer::stream);
    m_new_node =
        told(m_cu.graph_kernel_node_get_attribute, add_kernel_node(m_graph, {}, m_launch), m_kernels);
    for (const std::size_t one : {0, 1}) {
      m_streams.at(one) = {m_resources.stream(), m_new_stream};
      m_nodes.at(one) = {add_kernel_node(m_graph, {}, m_launch), m_new_node};
    }
  }

  void take_turn() {
    const std::size_t one = m_random.below(2);
    auto& [stream, of_stream] = m_streams.at(one);
    auto& [node, of_node] = m_nodes.at(one);
    const auto say = [&](std::string_view call, const Attributes& given = {}) {
      m_case.description += fmt::format("\n  {} {}: {}", call, one, attributes_text(given));
      ++m_case.size;
      return given;
    };
    switch (m_random.below(11)) {
      case 0:
      case 1:
        return set(m_cu.stream_set_attribute, stream, of_stream, say("set stream", some(Bearer::stream)));
      case 2:
      case 3:
        return set(m_cu.graph_kernel_node_set_attribute, node, of_node, say("set node", some(m_kernels)));
      case 4:
        say("copy the other's to stream");
        of_stream = m_streams.at(1 - one).second;
        return m_cu.stream_copy_attributes(stream, m_streams.at(1 - one).first);
      case 5:
        say("copy the other's to node");
        of_node = m_nodes.at(1 - one).second;
        return m_cu.graph_kernel_node_copy_attributes(node, m_nodes.at(1 - one).first);
      case 6:
        say("begin anew with stream and node");
        m_streams.at(one) = {m_resources.stream(), m_new_stream};
        m_nodes.at(one) = {add_kernel_node(m_graph, {}, m_launch), m_new_node};
        return;
      case 7: {
        say("set the parameters of node");
        const CUDA_KERNEL_NODE_PARAMS parameters = m_launch.node();
        return m_cu.graph_kernel_node_set_params(node, &parameters);
      }
      case 8: say("clone the graph of node"); return clone();
      default:
        m_resources.capture(stream, [&, one] {
          for (int left = 3; left > 0; --left)
            capture_launch(one,
                           say("capture on stream", m_random.one_in(3) ? Attributes() : some(m_kernels)));
        });
    }
  }

  void verify() {
    for (const std::size_t one : {0, 1}) {
      const auto& [stream, of_stream] = m_streams.at(one);
      expect_kept(of_stream, m_cu.stream_get_attribute, stream, fmt::format("stream {}", one));
      expect_kept(m_nodes.at(one).second, m_cu.graph_kernel_node_get_attribute, m_nodes.at(one).first,
                  fmt::format("node {}", one));
    }
  }

private:
  Attributes some(Bearer bearer) {
    Attributes all = random_attributes(m_context, m_random, m_memory, bearer);
    all.resize(1 + m_random.below(all.size()));
    return all;
  }

  Kept told(const auto& get, auto handle, Bearer bearer) {
    Attributes all = random_attributes(m_context, m_random, m_memory, bearer);
    for (CUlaunchAttribute& one : all) get(handle, one.id, &(one.value = {}));
    Kept kept;
    keep(kept, all);
    return kept;
  }

  static void set(const auto& entry, auto handle, Kept& kept, const Attributes& given) {
    for (const CUlaunchAttribute& one : given) entry(handle, one.id, &one.value);
    keep(kept, given);
  }

  static void expect_kept(const Kept& kept, const auto& get, auto handle, std::string_view whose) {
    for (const auto& [id, expected] : kept) {
      CUlaunchAttributeValue value{};
      get(handle, id, &value);
      const std::string found = attribute_text(id, value);
      if (found != expected) expect(false, fmt::format("{} has {}, expected {}", whose, found, expected));
    }
  }

  void clone() {
    const CUgraph original = m_graph;
    m_cu.graph_clone(&m_graph, original);
    m_resources.defer(m_cu.graph_destroy, m_graph);
    for (auto& [node, kept] : m_nodes) {
      const CUgraphNode old = node;
      m_cu.graph_node_find_in_clone(&node, old, m_graph);
      expect(node != old, "a node's clone is the node itself");
    }
  }

  /// The node has what its launch was given, and else what its stream has. The stream keeps its own.
  void capture_launch(std::size_t one, const Attributes& given) {
    const auto& [stream, of_stream] = m_streams.at(one);
    Launch launch = m_launch;
    launch.shape.stream = stream;
    launch.attributes = given;
    Launcher launcher =
        given.empty() ? m_random.pick({Launcher::plain, Launcher::extended}) : Launcher::extended;
    if (launcher == Launcher::plain && m_kernels == Bearer::cooperative_kernel && m_random.one_in(2)) {
      launcher = Launcher::cooperative;
      launch.attributes = {{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}}};
    }
    launch_by(m_context, launcher, launch);
    Kept kept = m_new_node;
    for (auto& [id, text] : kept) text = of_stream.contains(id) ? of_stream.at(id) : text;
    keep(kept, launch.attributes);
    // A launch settles what the default is.
    constexpr auto k_policy = CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE;
    if (kept.contains(k_policy) && kept[k_policy] == attribute_text(k_policy, {})) kept.erase(k_policy);
    expect_kept(kept, m_cu.graph_kernel_node_get_attribute, capture_end(stream).at(0),
                fmt::format("the node of {}", name_of(launcher)));
  }

  Context& m_context;
  Case& m_case;
  Random& m_random;
  const Driver& m_cu;
  Bearer m_kernels;
  Region m_memory;
  Launch m_launch = idle_launch(m_context);
  Resources m_resources;
  CUgraph m_graph;
  Kept m_new_stream;
  Kept m_new_node;
  std::array<std::pair<CUstream, Kept>, 2> m_streams;
  std::array<std::pair<CUgraphNode, Kept>, 2> m_nodes;
};

}  // namespace

void check_attributes(Context& context) {
  Resources resources(context);
  const Region memory = resources.allocate(MemoryKind::device, 2 * k_mib);
  context.for_cases(32, [&](Case& current) {
    AttributeBench bench(context, current, memory);
    bench.verify();
    for (int left = 24; left > 0; --left) {
      bench.take_turn();
      bench.verify();
    }
  });
}

}  // namespace cumatrix::suite
