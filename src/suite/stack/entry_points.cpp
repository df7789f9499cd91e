#include <fmt/format.h>

#include <string_view>
#include <type_traits>

#include "suite/buffer.hpp"
#include "suite/resources.hpp"
#include "suite/stack/checks.hpp"

namespace cumatrix::suite {
namespace {

/// Calls an entry point with one argument more than it takes, which every 64-bit calling convention
/// allows. A newer ABI in its place takes that argument for its own, and gives itself away.
template <typename Spare, typename... Arguments>
CUresult call_with_spare(const Entry<CUresult(CUDAAPI*)(Arguments...)>& entry, Spare spare,
                         std::type_identity_t<Arguments>... arguments) {
  if (!entry) entry.fail(CUDA_ERROR_NOT_FOUND);
  return reinterpret_cast<CUresult(CUDAAPI*)(Arguments..., Spare)>(entry.address)(arguments..., spare);
}

/// All but one call that takes a stream, or works on the null stream, has a per-thread form.
bool has_per_thread_form(std::string_view symbol) {
  if (symbol == "cuStreamGetGreenCtx") return false;
  for (const std::string_view prefix :
       {"cuMemcpy", "cuMemset", "cuLaunch", "cuStreamWait", "cuStreamWrite", "cuStreamGet", "cuStreamQuery",
        "cuStreamSynchronize", "cuEventRecord", "cuGraphLaunch"}) {
    if (symbol.starts_with(prefix)) return true;
  }
  return symbol.ends_with("Async") || symbol.ends_with("Capture");
}

void check_table(Context& context) {
  const auto& legacy = driver().entries();
  const auto& per_thread = driver(StreamFlavour::per_thread).entries();
  context.for_cases(legacy.size(), [&](Case& current) {
    const EntryPoint& entry = *legacy[current.index];
    current.description = fmt::format("{} of CUDA {}", entry.symbol, cuda_version_text(entry.version));
    if (entry.version > driver().cuda_version()) return;
    context.expect_equal(2, (entry ? 1 : 0) + (*per_thread[current.index] ? 1 : 0),
                         "the number of stream flavours that have it");
    expect(!has_per_thread_form(entry.symbol) || entry.address != per_thread[current.index]->address,
           "its legacy and per-thread forms are one function");
    for (const EntryPoint* other : legacy) {
      // The two forms of this one differ in behaviour alone.
      if (other == &entry || std::string_view(other->symbol) != entry.symbol ||
          other == &driver().event_elapsed_time || other == &driver().event_elapsed_time_v2) {
        continue;
      }
      expect(other->address != entry.address,
             fmt::format("it is the same function as that of CUDA {}, whose parameters differ",
                         cuda_version_text(other->version)));
    }
  });
}

/// With no context current, the old forms must fail and the new ones, which are given one, must work.
void check_context_arguments(Context& context) {
  const Driver& cu = driver();
  const CUcontext primary = context.gpu().handle;
  CUdevice device = -1;
  cu.ctx_get_device(&device);
  context.expect_equal(k_device, device, "cuCtxGetDevice's device");

  Resources restore(context);
  CUcontext popped = nullptr;
  cu.ctx_pop_current(&popped);
  restore.defer(cu.ctx_push_current, primary);
  expect(popped == primary && !current_context(), "cuCtxPopCurrent did not pop the current context");
  expect_result(CUDA_ERROR_INVALID_CONTEXT, call_with_spare(cu.ctx_get_device, primary, &device),
                "cuCtxGetDevice of CUDA 2.0 with no context");
  expect_result(CUDA_ERROR_INVALID_CONTEXT, call_with_spare(cu.ctx_synchronize, primary),
                "cuCtxSynchronize of CUDA 2.0 with no context");
  if (!cu.ctx_get_device_v2) return;
  device = -1;
  expect_result(CUDA_SUCCESS, cu.ctx_get_device_v2.attempt(&device, primary), "cuCtxGetDevice of CUDA 13.0");
  context.expect_equal(k_device, device, "the device by cuCtxGetDevice of CUDA 13.0");
  expect_result(CUDA_SUCCESS, cu.ctx_synchronize_v2.attempt(primary), "cuCtxSynchronize of CUDA 13.0");
}

/// A context takes a tenth of a second or more to make. Which of two bad arguments a form complains of
/// tells as well where it looks for them, and at once; only --thorough makes real ones.
void check_context_creation(Context& context) {
  const Driver& cu = driver();
  constexpr unsigned k_bad_flags = 1U << 30;
  constexpr CUdevice k_bad_device = 1 << 20;
  const auto check_form = [&](const EntryPoint& entry, const auto& create) {
    if (entry.version > cu.cuda_version()) return;
    const std::string form = "cuCtxCreate of CUDA " + cuda_version_text(entry.version);
    const auto outcome = [&](unsigned flags, CUdevice device) {
      CUcontext made = nullptr;
      const CUresult result = create(&made, flags, device);
      if (result == CUDA_SUCCESS) cu.ctx_destroy(made);
      return result;
    };
    expect_result(CUDA_ERROR_INVALID_DEVICE, outcome(0, k_bad_device), form + " for a GPU that is not there");
    expect_result(CUDA_ERROR_INVALID_VALUE, outcome(k_bad_flags, k_device), form + " with bad flags");
    if (context.options().thorough) expect_result(CUDA_SUCCESS, outcome(0, k_device), form);
  };
  check_form(cu.ctx_create, [&](CUcontext* made, unsigned flags, CUdevice device) {
    return call_with_spare(cu.ctx_create, k_device, made, flags, device);
  });
  check_form(cu.ctx_create_v3, [&](CUcontext* made, unsigned flags, CUdevice device) {
    return cu.ctx_create_v3.attempt(made, nullptr, 0, flags, device);
  });
  check_form(cu.ctx_create_v4, [&](CUcontext* made, unsigned flags, CUdevice device) {
    return call_with_spare(cu.ctx_create_v4, k_device, made, nullptr, flags, device);
  });
}

/// The newer forms write one result more, or write it one place further on.
void check_stream_queries(Context& context) {
  const Driver& cu = driver();
  const CUstream stream = context.stream();
  CUcontext owner = nullptr;
  std::size_t spare = 7;
  expect_result(CUDA_SUCCESS, call_with_spare(cu.stream_get_ctx, &spare, stream, &owner),
                "cuStreamGetCtx of CUDA 9.2");
  expect(owner == context.gpu().handle && spare == 7,
         "cuStreamGetCtx of CUDA 9.2 gave other results than its own");
  if (cu.stream_get_ctx_v2) {
    auto* green = reinterpret_cast<CUgreenCtx>(&spare);
    cu.stream_get_ctx_v2(stream, &owner, &green);
    expect(owner == context.gpu().handle && !green,
           "cuStreamGetCtx of CUDA 12.5 gave other results than its own");
  }

  const Buffer buffer(context, 1);
  Resources resources(context);
  resources.capture(stream, [&] {
    cu.memset_d8_async(buffer.address(), 0, 1, stream);
    CUstreamCaptureStatus status{};
    const CUgraphNode* nodes = nullptr;
    std::size_t count = 0;
    expect_result(CUDA_SUCCESS,
                  call_with_spare(cu.stream_get_capture_info_v2, &spare, stream, &status, nullptr, nullptr,
                                  &nodes, &count),
                  "cuStreamGetCaptureInfo of CUDA 11.3");
    expect(status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1 && spare == 7,
           "cuStreamGetCaptureInfo of CUDA 11.3 gave other results than its own");
    if (!cu.stream_get_capture_info_v3) return;
    const CUgraphEdgeData* edges = nullptr;
    count = 0;
    cu.stream_get_capture_info_v3(stream, &status, nullptr, nullptr, &nodes, &edges, &count);
    context.expect_equal(1, static_cast<std::int64_t>(count),
                         "the dependencies by cuStreamGetCaptureInfo of CUDA 12.3");
  });
}

}  // namespace

void check_entry_points(Context& context) {
  check_table(context);
  for (const auto check : {check_context_arguments, check_context_creation, check_stream_queries}) {
    context.for_cases(1, [&](Case& current) {
      current.description = "a call with several ABIs";
      check(context);
    });
  }
}

}  // namespace cumatrix::suite
