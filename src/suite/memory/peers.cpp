#include <fmt/format.h>

#include <vector>

#include "suite/buffer.hpp"
#include "suite/memory/checks.hpp"
#include "suite/memory/kernel_model.hpp"
#include "suite/memory/transfer_model.hpp"
#include "suite/stack/code_forms.hpp"

namespace cumatrix::suite {
namespace {

/// Makes a context current for a while.
class InContext {
public:
  explicit InContext(CUcontext context) { driver().ctx_push_current(context); }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    CUcontext popped = nullptr;
    m_driver.ctx_pop_current.attempt(&popped);
  }

private:
  const Driver& m_driver = driver();
};

struct Peer {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUdeviceptr memory = 0;
  CUfunction step = nullptr;
};

constexpr std::size_t k_peer_memory = k_mib;

Peer open_peer(Context& context, Resources& resources, int ordinal) {
  Peer peer;
  driver().device_get(&peer.device, ordinal);
  driver().device_primary_ctx_retain(&peer.context, peer.device);
  resources.defer(driver().device_primary_ctx_release, peer.device);
  const InContext current(peer.context);
  peer.memory = resources.allocate(MemoryKind::device, k_peer_memory).address;

  // A library, unlike a module, can be unloaded from any context.
  const std::string image = portable_image(context, "memory");
  CUlibrary library = nullptr;
  driver().library_load_data(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  resources.defer(driver().library_unload, library);
  CUkernel kernel = nullptr;
  driver().library_get_kernel(&kernel, library, "step_bytes");
  driver().kernel_get_function(&peer.step, kernel);
  return peer;
}

void put_on(Context& context, const Peer& peer, ByteView bytes) {
  const InContext current(peer.context);
  driver().memcpy_htod(peer.memory, bytes.data(), bytes.size());
  context.wait(CU_STREAM_LEGACY);
}

Bytes get_from(const Peer& peer, std::size_t size) {
  const InContext current(peer.context);
  Bytes bytes(size);
  driver().memcpy_dtoh(bytes.data(), peer.memory, size);
  return bytes;
}

/// Copies need no peer access, and take another path with it.
void copy_between(Context& context, const Peer& from, const Peer& to, Random& random) {
  const TransferBatch batch = linear_copies(random, Sweep::brief);
  const Bytes source = transfer_source(random, batch.source_size);
  put_on(context, from, source);
  put_on(context, to, Bytes(batch.destination_size, k_poison));
  const InContext current(from.context);
  for (const Transfer& copy : batch.transfers) {
    const CUdeviceptr target = to.memory + copy.slot + copy.to.offset;
    if (random.one_in(2)) {
      driver().memcpy_peer(target, to.context, from.memory + copy.from.offset, from.context, copy.width);
    } else {
      driver().memcpy_peer_async(target, to.context, from.memory + copy.from.offset, from.context, copy.width,
                                 nullptr);
    }
  }
  context.wait(CU_STREAM_LEGACY);
  const Bytes actual = get_from(to, batch.destination_size);
  Bytes expected;
  for (const Transfer& copy : batch.transfers) {
    model_slot(copy, source, expected);
    context.expect_bytes(expected, ByteView(actual).subspan(copy.slot, copy.slot_size), copy.describe());
  }
}

void check_pair(Context& context, const Peer& from, const Peer& to, Random& random) {
  const Driver& cu = driver();
  copy_between(context, from, to, random);

  const InContext current(from.context);
  int reachable = 0;
  cu.device_can_access_peer(&reachable, from.device, to.device);
  context.note(fmt::format("access from GPU {} to {}", from.device, to.device), reachable ? "yes" : "no");
  // No cell declares how its GPUs are wired, so a refusal only has to be consistent.
  if (!reachable) {
    expect(cu.ctx_enable_peer_access.attempt(to.context, 0) != CUDA_SUCCESS,
           "access was granted to an unreachable peer");
    return;
  }

  Resources access(context);
  cu.ctx_enable_peer_access(to.context, 0);
  access.defer(cu.ctx_disable_peer_access, to.context);
  expect_result(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, cu.ctx_enable_peer_access.attempt(to.context, 0),
                "enabling access twice");
  copy_between(context, from, to, random);

  const Bytes bytes = random.bytes(1 + random.below(64 * k_kib));
  put_on(context, to, bytes);
  context.launch(from.step, {.grid = {64}, .block = {256}, .stream = CU_STREAM_LEGACY}, to.memory, to.memory,
                 std::uint64_t{bytes.size()}, std::uint32_t{5});
  context.wait(CU_STREAM_LEGACY);
  context.expect_bytes(model_step(bytes, 5), get_from(to, bytes.size()),
                       "what a kernel changed in its peer's memory");

  cu.ctx_disable_peer_access(to.context);
  expect_result(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, cu.ctx_disable_peer_access.attempt(to.context),
                "revoking access twice");
}

}  // namespace

void check_peers(Context& context) {
  const int count = context.gpu().machine().gpu_count;
  if (count < 2) throw Skip("this machine has one GPU");
  Resources resources(context);
  std::vector<Peer> peers;
  for (int ordinal = 0; ordinal < count; ++ordinal) peers.push_back(open_peer(context, resources, ordinal));
  for (const Peer& from : peers) {
    for (const Peer& to : peers) {
      if (&from == &to) continue;
      context.for_cases(1, [&](Case& current) {
        current.description = fmt::format("from GPU {} to GPU {}", from.device, to.device);
        check_pair(context, from, to, current.random);
      });
    }
  }
}

}  // namespace cumatrix::suite
