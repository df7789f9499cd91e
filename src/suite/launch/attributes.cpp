#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "suite/launch/checks.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/resources.hpp"

// The attributes of launches, nodes, edges and streams. Most change only speed, so they are read back.
namespace cumatrix::suite {
namespace {

using Attributes = std::vector<CUlaunchAttribute>;

std::string attribute_text(CUlaunchAttributeID id, const CUlaunchAttributeValue& value) {
  const auto& window = value.accessPolicyWindow;
  switch (id) {
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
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

/// Most of those that this GPU has, in any order.
Attributes random_attributes(Context& context, Random& random, const Region& memory, bool of_stream) {
  Attributes all;
  const auto add = [&](CUlaunchAttributeID id, const CUlaunchAttributeValue& value) {
    if (random.one_in(5)) return;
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
                                unit * (1 + random.below(4)), static_cast<float>(random.between(1, 4)) / 4,
                                persists && random.one_in(2) ? CU_ACCESS_PROPERTY_PERSISTING : property(),
                                property()}});
  }
  const bool hopper = context.gpu().sm >= 90;
  if (hopper) {
    const int domains = driver().attribute(CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT, k_device);
    const auto domain = [&] { return static_cast<unsigned char>(random.below(domains)); };
    add(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, {.memSyncDomain = CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE});
    add(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, {.memSyncDomainMap = {domain(), domain()}});
  }
  if (of_stream) {
    add(CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY,
        {.syncPolicy =
             random.pick({CU_SYNC_POLICY_SPIN, CU_SYNC_POLICY_YIELD, CU_SYNC_POLICY_BLOCKING_SYNC})});
    return all;
  }
  int least = 0;
  int greatest = 0;
  driver().ctx_get_stream_priority_range(&least, &greatest);
  add(CU_LAUNCH_ATTRIBUTE_PRIORITY, {.priority = random.between(greatest, least)});
  if (driver().cuda_version() >= 12080)
    add(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, {.sharedMemCarveout = 1 + random.below(100)});
  if (!hopper || random.one_in(2)) {
    add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = random.between(0, 1)});
    return all;
  }
  const unsigned axis = random.below(3);
  add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
      {.clusterDim = {1U + (axis == 0), 1U + (axis == 1), 1U + (axis == 2)}});
  add(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
      {.clusterSchedulingPolicyPreference =
           random.pick({CU_CLUSTER_SCHEDULING_POLICY_SPREAD, CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING})});
  return all;
}

template <typename Get, typename Handle>
void expect_attributes(const Attributes& given, const Get& get, Handle handle, std::string_view whose) {
  for (const CUlaunchAttribute& one : given) {
    CUlaunchAttributeValue value{};
    get(handle, one.id, &value);
    expect(attribute_text(one.id, value) == attribute_text(one.id, one.value),
           fmt::format("{} has {}, expected {}", whose, attribute_text(one.id, value),
                       attribute_text(one.id, one.value)));
  }
}

CUgraphNode captured_node(Context& context, Resources& resources, CUstream stream, Launch launch,
                          CUgraph& graph) {
  launch.shape.stream = stream;
  graph = resources.capture(stream, [&] { launch_by(context, Launcher::extended, launch); });
  CUgraphNode node = nullptr;
  std::size_t count = 1;
  driver().graph_get_nodes(graph, &node, &count);
  return node;
}

void check_attributes_of_node(Context& context, Case& current, const Region& memory) {
  const Driver& cu = driver();
  const bool captured = current.index % 2 == 0;
  Launch launch = idle_launch(context);
  launch.shape.grid = {2, 2, 2};
  launch.attributes = random_attributes(context, current.random, memory, false);
  current.description = fmt::format("a kernel node that is {} {}", captured ? "captured with" : "given",
                                    attributes_text(launch.attributes));
  current.size = launch.attributes.size();
  Resources resources(context);
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  if (captured) {
    node = captured_node(context, resources, context.stream(), launch, graph);
  } else {
    node = add_kernel_node(graph = resources.graph(), {}, launch);
    for (const CUlaunchAttribute& one : launch.attributes)
      cu.graph_kernel_node_set_attribute(node, one.id, &one.value);
  }
  CUgraph clone = nullptr;
  CUgraphNode twin = nullptr;
  cu.graph_clone(&clone, graph);
  resources.defer(cu.graph_destroy, clone);
  cu.graph_node_find_in_clone(&twin, node, clone);
  expect(twin != node, "its clone is the node itself");
  const CUgraphNode copy = add_kernel_node(graph, {}, launch);
  cu.graph_kernel_node_copy_attributes(copy, node);
  expect_attributes(launch.attributes, cu.graph_kernel_node_get_attribute, node, "the node");
  expect_attributes(launch.attributes, cu.graph_kernel_node_get_attribute, twin, "its clone");
  expect_attributes(launch.attributes, cu.graph_kernel_node_get_attribute, copy,
                    "the node that they were copied to");
}

void check_attributes_of_stream(Context& context, Case& current, const Region& memory) {
  const Driver& cu = driver(current.random.pick({StreamFlavour::legacy, StreamFlavour::per_thread}));
  Attributes given = random_attributes(context, current.random, memory, true);
  current.description = "a stream of priority -1 that is given " + attributes_text(given);
  current.size = given.size();
  Resources resources(context);
  CUstream stream = nullptr;
  cu.stream_create_with_priority(&stream, CU_STREAM_NON_BLOCKING, -1);
  resources.defer(cu.stream_destroy, stream);
  for (const CUlaunchAttribute& one : given) cu.stream_set_attribute(stream, one.id, &one.value);
  const CUstream copy = resources.stream();
  cu.stream_copy_attributes(copy, stream);
  expect_attributes(given, cu.stream_get_attribute, stream, "the stream");
  expect_attributes(given, cu.stream_get_attribute, copy, "the stream that they were copied to");

  std::erase_if(given, [](const auto& one) { return one.id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY; });
  given.push_back({.id = CU_LAUNCH_ATTRIBUTE_PRIORITY, .value = {.priority = -1}});
  CUgraph graph = nullptr;
  expect_attributes(given, cu.graph_kernel_node_get_attribute,
                    captured_node(context, resources, stream, idle_launch(context), graph),
                    "a node captured from it");
}

/// Several kernels lead to one, each by an edge of its own kind.
void check_kinds_of_edge(Context& context, Case& current) {
  const Driver& cu = driver();
  constexpr std::array<CUgraphEdgeData, 3> k_kinds{
      {{},
       {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC},
       {.from_port = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER, .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC}}};
  const std::size_t way = current.index % 3;
  current.description =
      fmt::format("edges between kernels, by {}",
                  std::array{"a capture", "cuGraphAddNode", "cuGraphAddDependencies"}.at(way));
  Resources resources(context);
  Launch launch = idle_launch(context);
  CUgraph graph = nullptr;
  std::vector<CUgraphNode> from;
  std::vector<CUgraphEdgeData> kinds;
  CUgraphNode last = nullptr;
  if (way == 0) {
    const int overlaps = static_cast<int>(current.index / 3 % 2);
    graph = resources.capture(context.stream(), [&] {
      launch_by(context, Launcher::plain, launch);
      launch.attributes = {{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                            .value = {.programmaticStreamSerializationAllowed = overlaps}}};
      launch_by(context, Launcher::extended, launch);
    });
    std::size_t count = 1;
    CUgraphEdgeData ignored{};
    cu.graph_get_edges_v2(graph, &from.emplace_back(), &last, &ignored, &count);
    kinds = {k_kinds.at(overlaps)};
  } else {
    graph = resources.graph();
    for (std::size_t i = 0; i < 4; ++i) {
      from.push_back(add_kernel_node(graph, {}, launch));
      kinds.push_back(k_kinds.at((i + current.index / 3) % k_kinds.size()));
    }
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_KERNEL};
    parameters.kernel = {launch.kernel, 1, 1, 1, 1, 1, 1, 0, launch.arguments.data()};
    cu.graph_add_node(&last, graph, from.data(), way == 1 ? kinds.data() : nullptr,
                      way == 1 ? from.size() : 0, &parameters);
    // One at a time, as driver 580 gives every edge of a call the data of the first.
    for (std::size_t i = 0; way == 2 && i < from.size(); ++i)
      cu.graph_add_dependencies_v2(graph, &from[i], &last, &kinds[i], 1);
  }

  std::vector<CUgraphNode> told(from.size());
  std::vector<CUgraphNode> targets(from.size());
  std::vector<CUgraphEdgeData> data(from.size());
  std::size_t count = from.size();
  const auto expect_kind = [&](CUgraphNode start, const CUgraphEdgeData& edge, const char* call) {
    const auto place = std::ranges::find(from, start);
    expect(place != from.end(), fmt::format("{} tells of an edge that was not made", call));
    const CUgraphEdgeData& given = kinds.at(place - from.begin());
    context.expect_equal(given.type, edge.type, fmt::format("an edge's type by {}", call));
    context.expect_equal(given.from_port, edge.from_port, fmt::format("an edge's port by {}", call));
  };
  cu.graph_get_edges_v2(graph, told.data(), targets.data(), data.data(), &count);
  for (std::size_t i = 0; i < from.size(); ++i) expect_kind(told[i], data[i], "cuGraphGetEdges");
  data.assign(from.size(), {});
  cu.graph_node_get_dependencies_v2(last, told.data(), data.data(), &count);
  for (std::size_t i = 0; i < from.size(); ++i) expect_kind(told[i], data[i], "cuGraphNodeGetDependencies");
  for (const CUgraphNode start : from) {
    count = 1;
    data[0] = {};
    cu.graph_node_get_dependent_nodes_v2(start, told.data(), data.data(), &count);
    expect_kind(start, data[0], "cuGraphNodeGetDependentNodes");
  }
}

}  // namespace

void check_attributes(Context& context) {
  Resources resources(context);
  const Region memory = resources.allocate(MemoryKind::device, 2 * k_mib);
  context.for_cases(60, [&](Case& current) { check_attributes_of_node(context, current, memory); });
  context.for_cases(12, [&](Case& current) { check_attributes_of_stream(context, current, memory); });
  if (context.gpu().sm >= 90 && driver().graph_get_edges_v2)
    context.for_cases(9, [&](Case& current) { check_kinds_of_edge(context, current); });
}

}  // namespace cumatrix::suite
