#include <fmt/format.h>

#include <chrono>
#include <cstring>
#include <thread>

#include "suite/buffer.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/gate.hpp"

// Long batches of writes of values, whose order shows in the words that they share.
namespace cumatrix::suite {
namespace {

using ValueBatch = std::vector<CUstreamBatchMemOpParams>;

enum class BatchWay { singly, batch, captured, node, node_set, executable_set, count };

constexpr std::size_t k_batch_bytes = 512;

ValueBatch random_writes(Random& random, const Region& region, std::size_t count, Bytes& model) {
  ValueBatch batch(count);
  for (CUstreamBatchMemOpParams& one : batch) {
    const std::size_t size = random.pick({4U, 8U});
    const std::size_t offset = size * random.below(random.pick<std::size_t>({16, k_batch_bytes}) / size);
    const std::uint64_t value =
        random.pick<std::uint64_t>({0, ~std::uint64_t{0}, random.next(), random.next()}) >> (64 - 8 * size);
    one.writeValue = {
        .operation = size == 4 ? CU_STREAM_MEM_OP_WRITE_VALUE_32 : CU_STREAM_MEM_OP_WRITE_VALUE_64,
        .address = region.address + offset,
        .value64 = value};
    std::memcpy(&model[offset], &value, size);
  }
  return batch;
}

/// A node is first made of `decoy`, where the way is to set it later.
void enqueue_batch(Context& context, Resources& resources, BatchWay way, ValueBatch batch, ValueBatch decoy) {
  const Driver& cu = driver();
  const CUstream stream = context.stream();
  const auto count = static_cast<unsigned>(batch.size());
  const auto as_one = [&] { cu.stream_batch_mem_op(stream, count, batch.data(), 0); };
  if (way == BatchWay::batch) return as_one();
  if (way == BatchWay::captured)
    return cu.graph_launch(resources.instantiate(resources.capture(stream, as_one)), stream);
  if (way == BatchWay::singly) {
    for (const CUstreamBatchMemOpParams& one : batch) {
      const auto& [type, address, value, flags] =
          std::tuple(one.operation, one.writeValue.address, one.writeValue.value64, one.writeValue.flags);
      if (type == CU_STREAM_MEM_OP_WAIT_VALUE_32) cu.stream_wait_value32(stream, address, value, flags);
      if (type == CU_STREAM_MEM_OP_WRITE_VALUE_32) cu.stream_write_value32(stream, address, value, flags);
      if (type == CU_STREAM_MEM_OP_WRITE_VALUE_64) cu.stream_write_value64(stream, address, value, flags);
    }
    return;
  }
  const CUDA_BATCH_MEM_OP_NODE_PARAMS wanted{current_context(), count, batch.data()};
  const CUDA_BATCH_MEM_OP_NODE_PARAMS other{current_context(), count, decoy.data()};
  const CUgraph graph = resources.graph();
  CUgraphNode node = nullptr;
  cu.graph_add_batch_mem_op_node(&node, graph, nullptr, 0, way == BatchWay::node ? &wanted : &other);
  if (way == BatchWay::node_set) cu.graph_batch_mem_op_node_set_params(node, &wanted);
  const CUgraphExec executable = resources.instantiate(graph);
  if (way == BatchWay::executable_set) cu.graph_exec_batch_mem_op_node_set_params(executable, node, &wanted);
  cu.graph_launch(executable, stream);
}

void check_batch(Context& context, Case& current, const Region& words, const Region& signals) {
  Random& random = current.random;
  const auto way = static_cast<BatchWay>(current.index % static_cast<std::size_t>(BatchWay::count));
  const std::size_t count = 1 + random.below(random.pick({8U, 40U, 250U}));
  constexpr std::array k_ways{"one by one",
                              "as a batch",
                              "as a captured batch",
                              "as a node",
                              "as a node that is set",
                              "as a node that is set in its executable graph"};
  current.description = fmt::format("{} writes to {} memory with a wait among them, {}", count,
                                    name_of(words.kind), k_ways.at(static_cast<std::size_t>(way)));
  current.size = count;
  Resources resources(context);
  poison(context, words);
  Bytes model(words.size, k_poison);
  ValueBatch batch = random_writes(random, words, count, model);

  // The host sets word 0, and the write of word 1 must wait for it. A call may block if launches do.
  auto* const signal = reinterpret_cast<volatile std::uint32_t*>(signals.host);
  const bool holds = !launches_block();
  signal[0] = holds ? 0 : 1;
  signal[1] = 0;
  ValueBatch pair(2);
  pair[0].waitValue = {.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32,
                       .address = signals.address,
                       .value64 = 1,
                       .flags = CU_STREAM_WAIT_VALUE_EQ};
  pair[1].writeValue = {
      .operation = CU_STREAM_MEM_OP_WRITE_VALUE_32, .address = signals.address + 4, .value64 = 1};
  batch.insert(batch.begin() + random.below(count + 1), pair.begin(), pair.end());
  ValueBatch decoy = batch;
  for (CUstreamBatchMemOpParams& one : decoy) {
    if (one.operation != CU_STREAM_MEM_OP_WAIT_VALUE_32) one.writeValue.value ^= 2;
  }

  try {
    enqueue_batch(context, resources, way, batch, decoy);
  } catch (...) {
    signal[0] = 1;
    throw;
  }
  std::this_thread::sleep_for(std::chrono::microseconds(50 + count));
  const bool early = holds && signal[1] != 0;
  signal[0] = 1;
  context.expect_bytes(model, download(context, words), "the words");
  expect(!early, "a write did not keep behind the wait");
  context.expect_equal(1, signal[1], "the word that is written after the wait");
}

}  // namespace

void check_value_batches(Context& context) {
  Resources resources(context);
  const Region signals = resources.allocate(MemoryKind::pinned, 8);
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::pinned}) {
    const Region words = resources.allocate(kind, k_batch_bytes);
    context.for_cases(18, [&](Case& current) { check_batch(context, current, words, signals); });
  }
}

}  // namespace cumatrix::suite
