// Contexts and their limits, in a child: these calls would pull the ground from under the other checks.

#include <fmt/format.h>

#include <array>
#include <future>
#include <vector>

#include "suite/resources.hpp"
#include "suite/stack/checks.hpp"

namespace cumatrix::suite {
namespace {

struct ContextLimit {
  CUlimit limit;
  const char* name;
  std::size_t unit;  ///< The driver rounds to less than this.
  int least;         ///< In units.
  int most;
};

constexpr std::array<ContextLimit, 3> k_context_limits{
    {{CU_LIMIT_STACK_SIZE, "the stack size", 64, 10, 20},
     {CU_LIMIT_PRINTF_FIFO_SIZE, "the printf buffer", 2 * k_mib, 1, 12},
     {CU_LIMIT_MALLOC_HEAP_SIZE, "the heap", 2 * k_mib, 5, 24}}};

using LimitValues = std::array<std::size_t, k_context_limits.size()>;

LimitValues current_limits() {
  LimitValues values{};
  for (std::size_t i = 0; i < values.size(); ++i)
    driver().ctx_get_limit(&values[i], k_context_limits[i].limit);
  return values;
}

/// Each limit goes up and down, and leaves the others as they are.
void check_limits(Context& context) {
  LimitValues model = current_limits();
  for (std::size_t turn = 0; turn < 2 * model.size(); ++turn) {
    const ContextLimit& limit = k_context_limits[turn % model.size()];
    const int middle = (limit.least + limit.most) / 2;
    const int units = turn < model.size() ? context.random().between(limit.most - 3, limit.most)
                                          : context.random().between(limit.least, middle);
    const std::size_t asked = limit.unit * units;
    driver().ctx_set_limit(limit.limit, asked);
    const LimitValues found = current_limits();
    const std::size_t kept = model[turn % model.size()] = found[turn % model.size()];
    expect(kept >= asked && kept < asked + limit.unit,
           fmt::format("{} was set to {}, and is {}", limit.name, asked, kept));
    expect(found == model, fmt::format("setting {} changed another limit", limit.name));
  }
}

void check_context_stack(Random& random, CUcontext first, CUcontext second) {
  std::vector model{first, second};
  for (int turn = 0; turn < 100; ++turn) {
    const CUcontext chosen = random.pick({first, second});
    const unsigned call = model.empty() ? 0 : random.below(3);
    if (call == 0) {
      driver().ctx_push_current(model.emplace_back(chosen));
    } else if (call == 1) {
      driver().ctx_set_current(model.back() = chosen);
    } else {
      CUcontext popped = nullptr;
      driver().ctx_pop_current(&popped);
      expect(popped == model.back(),
             fmt::format("cuCtxPopCurrent gave the wrong one of {} contexts", model.size()));
      model.pop_back();
    }
    constexpr std::array k_calls{"cuCtxPushCurrent", "cuCtxSetCurrent", "cuCtxPopCurrent"};
    expect(current_context() == (model.empty() ? nullptr : model.back()),
           fmt::format("the wrong context is current after {} left {} on the stack", k_calls.at(call),
                       model.size()));
  }
  for (CUcontext popped = nullptr; !model.empty(); model.pop_back()) driver().ctx_pop_current(&popped);
  driver().ctx_push_current(first);
  driver().ctx_push_current(second);
  expect(std::async(std::launch::async, current_context).get() == nullptr,
         "a new thread has a current context");
}

/// The context that owns an address; null if the driver does not know it.
CUcontext owner_of(CUdeviceptr address) {
  CUcontext owner = nullptr;
  return driver().pointer_get_attribute.attempt(static_cast<void*>(&owner), CU_POINTER_ATTRIBUTE_CONTEXT,
                                                address) == CUDA_SUCCESS
             ? owner
             : nullptr;
}

/// Copies between two contexts of one GPU take the calls of copies between GPUs. The second is current.
void check_copies_between(Context& context, CUdeviceptr from, CUdeviceptr to, std::size_t size) {
  const Driver& cu = driver();
  Random& random = context.random();
  const Bytes source = random.bytes(size);
  Bytes model = random.bytes(size);
  cu.memcpy_htod(from, source.data(), size);
  cu.memcpy_htod(to, model.data(), size);
  context.wait(CU_STREAM_LEGACY);
  for (std::size_t slot = 0; slot < 8; ++slot) {
    const std::size_t length = 1 + random.below(size / 16);
    const std::size_t start = random.below(size - length);
    const std::size_t place = slot * size / 8 + random.below(size / 16);
    if (slot % 2 == 0) {
      cu.memcpy_peer(to + place, current_context(), from + start, context.gpu().handle, length);
    } else {
      cu.memcpy_peer_async(to + place, current_context(), from + start, context.gpu().handle, length,
                           nullptr);
    }
    std::copy_n(&source[start], length, &model[place]);
  }
  context.wait(CU_STREAM_LEGACY);
  Bytes found(size);
  cu.memcpy_dtoh(found.data(), to, size);
  context.expect_bytes(model, found, "what cuMemcpyPeer and cuMemcpyPeerAsync brought from another context");

  int reachable = 1;
  cu.device_can_access_peer(&reachable, k_device, k_device);
  context.expect_equal(0, reachable, "whether a GPU is its own peer");
  expect(cu.ctx_enable_peer_access.attempt(current_context(), 0) != CUDA_SUCCESS,
         "a context was granted access to itself");
  expect(cu.ctx_disable_peer_access.attempt(context.gpu().handle) != CUDA_SUCCESS,
         "access that was never granted was revoked");
}

void check_second_context(Context& context, CUdeviceptr in_primary, std::size_t size) {
  const Driver& cu = driver();
  const CUcontext primary = context.gpu().handle;
  const LimitValues limits = current_limits();
  const unsigned flags =
      context.random().pick({CU_CTX_SCHED_SPIN, CU_CTX_SCHED_YIELD, CU_CTX_SCHED_BLOCKING_SYNC});
  CUcontext second = nullptr;
  if (cu.ctx_create_v4) {
    cu.ctx_create_v4(&second, nullptr, flags, k_device);
  } else {
    cu.ctx_create(&second, flags, k_device);
  }
  expect(second != primary && current_context() == second, "a new context is not the current one");
  unsigned kept = 0;
  cu.ctx_get_flags(&kept);
  context.expect_equal(flags, kept & CU_CTX_SCHED_MASK, "the scheduling flag of a new context");
  expect(current_limits() != limits, "a new context has the limits that were set in another");
  CUdeviceptr in_second = 0;
  cu.mem_alloc(&in_second, size);
  expect(owner_of(in_second) == second && owner_of(in_primary) == primary,
         "memory is said to be of another context");
  check_copies_between(context, in_primary, in_second, size);
  check_context_stack(context.random(), primary, second);
  cu.ctx_destroy(second);
  expect(current_context() == primary, "the context below one that was destroyed is not current");
  expect(!owner_of(in_second), "memory outlived its context");
  expect(current_limits() == limits, "another context changed the primary one's limits");
}

int primary_is_active() {
  unsigned flags = 0;
  int active = -1;
  driver().device_primary_ctx_get_state(k_device, &flags, &active);
  return active;
}

}  // namespace

void check_contexts(Context& context) {
  context.expect_equal(0, static_cast<std::int64_t>(context.in_child("").get().size()),
                       "the length of the child's answer");
  context.count(1);
}

std::string use_contexts(Context& context, const std::string& /*argument*/) {
  const Driver& cu = driver();
  check_limits(context);
  CUdevResource all{};
  if (cu.device_get_dev_resource.attempt(k_device, &all, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS) {
    CUdevResource own{};
    cu.ctx_get_dev_resource(context.gpu().handle, &own, CU_DEV_RESOURCE_TYPE_SM);
    context.expect_equal(all.sm.smCount, own.sm.smCount, "the primary context's number of multiprocessors");
  }
  constexpr std::size_t k_size = 16 * k_kib;
  CUdeviceptr memory = 0;
  cu.mem_alloc(&memory, k_size);
  if (cu.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, k_device) == CU_COMPUTEMODE_DEFAULT)
    check_second_context(context, memory, k_size);

  CUcontext again = nullptr;
  cu.device_primary_ctx_retain(&again, k_device);
  expect(again == context.gpu().handle, "the primary context is another when it is retained again");
  cu.device_primary_ctx_release(k_device);
  expect(primary_is_active() == 1 && owner_of(memory) == again,
         "one release undid two retains of the primary context");
  cu.device_primary_ctx_reset(k_device);
  context.expect_equal(0, primary_is_active(), "whether the primary context is active after a reset");
  expect(!owner_of(memory), "memory outlived a reset of the primary context");
  return {};
}

}  // namespace cumatrix::suite
