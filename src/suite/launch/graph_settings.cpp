#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "cumatrix/base/files.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/resources.hpp"

// What graphs are told to keep, and what they tell, beyond the nodes and edges of the random programs.
namespace cumatrix::suite {
namespace {

void check_executable_flags(Context& context, Case& current) {
  const Driver& cu = driver();
  current.description = "the flags of an executable graph";
  Resources resources(context);
  const CUgraph graph = resources.graph();
  add_kernel_node(graph, {}, idle_launch(context));
  const cuuint64_t flags = current.index / 2 % 2 == 0 ? CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY
                                                      : CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
  CUDA_GRAPH_INSTANTIATE_PARAMS parameters{.flags = flags};
  CUgraphExec executable = nullptr;
  current.index % 2 == 0 ? cu.graph_instantiate_with_flags(&executable, graph, flags)
                         : cu.graph_instantiate_with_params(&executable, graph, &parameters);
  resources.defer(cu.graph_exec_destroy, executable);
  cuuint64_t told = 0;
  cu.graph_exec_get_flags(executable, &told);
  // Driver 580 does not tell of the flag for priorities.
  expect(told == flags || (told == 0 && flags == CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY),
         fmt::format("the executable graph's flags are {}, expected {}", told, flags));
}

/// The random programs only add to a stream's end what follows it anyway.
void check_capture_dependencies(Context& context, Case& current) {
  const Driver& cu = driver();
  const bool replaces = current.index % 2 == 0;
  const bool newer = current.index / 2 % 2 == 0 && cu.stream_update_capture_dependencies_v2;
  current.description =
      fmt::format("two nodes that are {} a capturing stream's end", replaces ? "set as" : "added to");
  const Launch idle = idle_launch(context);
  Resources resources(context);
  resources.capture(context.stream(), [&] {
    launch_by(context, Launcher::plain, idle);
    CUstreamCaptureStatus status{};
    CUgraph graph = nullptr;
    const CUgraphNode* end = nullptr;
    std::size_t count = 0;
    cu.stream_get_capture_info_v2(context.stream(), &status, nullptr, &graph, &end, &count);
    std::vector nodes{add_kernel_node(graph, {}, idle), add_kernel_node(graph, {}, idle)};
    cu.stream_get_capture_info_v2(context.stream(), &status, nullptr, &graph, &end, &count);
    std::vector expected = nodes;
    if (!replaces) expected.insert(expected.end(), end, end + count);
    const unsigned how = replaces ? CU_STREAM_SET_CAPTURE_DEPENDENCIES : CU_STREAM_ADD_CAPTURE_DEPENDENCIES;
    newer
        ? cu.stream_update_capture_dependencies_v2(context.stream(), nodes.data(), nullptr, nodes.size(), how)
        : cu.stream_update_capture_dependencies(context.stream(), nodes.data(), nodes.size(), how);
    cu.stream_get_capture_info_v2(context.stream(), &status, nullptr, &graph, &end, &count);
    expect(std::is_permutation(expected.begin(), expected.end(), end, end + count),
           fmt::format("the stream ends in {} nodes, which are not the {} expected", count, expected.size()));
  });
}

void check_dot_file(Context& context, Case& current) {
  current.description = "the DOT file of a chain of three kernels";
  Launch idle = idle_launch(context);
  idle.shape = {.grid = {4321}, .block = {57}};
  Resources resources(context);
  const CUgraph graph = resources.graph();
  std::vector<CUgraphNode> last;
  for (int node = 0; node < 3; ++node) last = {add_kernel_node(graph, last, idle)};
  const TemporaryFolder folder;
  const Path file = folder.path() / "graph.dot";
  driver().graph_debug_dot_print(graph, file.string().c_str(), CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS);
  const std::string text = read_file(file).value_or("");
  for (const std::string_view part : {"digraph", "->", "lean", "4321"})
    expect(text.find(part) != std::string::npos, fmt::format("it lacks '{}'", part));
}

/// References are given up in a random order, and the last one ends the object.
void check_user_object(Context& context, Case& current) {
  const Driver& cu = driver();
  const bool moves = current.index % 2 == 0;
  const unsigned lent = 2 + current.random.below(3);
  const unsigned kept = 2 + current.random.below(3);
  const std::size_t last = current.index / 2 % 3;
  current.description =
      fmt::format("a user object of which a graph {} {} references, and whose last is the {}'s",
                  moves ? "takes over" : "adds", lent, std::array{"host", "graph", "clone"}.at(last));
  // The driver's thread may come late, so it owns a share of the count.
  using Count = std::shared_ptr<std::atomic<int>>;
  const auto ends = std::make_shared<std::atomic<int>>(0);
  const CUhostFn end = [](void* count) { ++**std::unique_ptr<Count>(static_cast<Count*>(count)); };
  CUuserObject object = nullptr;
  cu.user_object_create(&object, new Count(ends), end, 2, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  cu.user_object_retain(object, kept + (moves ? lent : 0));
  Resources resources(context);
  const CUgraph graph = resources.graph();
  cu.graph_retain_user_object(graph, object, lent, moves ? CU_GRAPH_USER_OBJECT_MOVE : 0);
  CUgraph clone = nullptr;
  cu.graph_clone(&clone, graph);
  cu.user_object_release(object, kept + 1);
  cu.graph_release_user_object(graph, object, lent - 1);

  const std::array<std::function<void()>, 3> releases{[&] { cu.user_object_release(object, 1); },
                                                      [&] { cu.graph_release_user_object(graph, object, 1); },
                                                      [&] { cu.graph_destroy(clone); }};
  for (std::size_t turn = 1; turn <= releases.size(); ++turn) {
    std::this_thread::sleep_for(std::chrono::microseconds(300));
    context.expect_equal(0, *ends, "the number of its ends while a reference is left");
    releases.at((last + turn) % releases.size())();
  }
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (*ends == 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  context.expect_equal(1, *ends, "the number of its ends");
}

}  // namespace

void check_graph_settings(Context& context) {
  context.for_cases(4, [&](Case& current) { check_executable_flags(context, current); });
  context.for_cases(4, [&](Case& current) { check_capture_dependencies(context, current); });
  context.for_cases(1, [&](Case& current) { check_dot_file(context, current); });
  context.for_cases(6, [&](Case& current) { check_user_object(context, current); });
}

}  // namespace cumatrix::suite
