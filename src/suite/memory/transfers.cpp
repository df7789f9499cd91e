#include <fmt/format.h>

#include <array>
#include <utility>
#include <vector>

#include "suite/memory/checks.hpp"
#include "suite/memory/transfer_bench.hpp"
#include "suite/stack/capabilities.hpp"

namespace cumatrix::suite {
namespace {

using KindPair = std::pair<MemoryKind, MemoryKind>;

constexpr std::array k_directions{
    KindPair{MemoryKind::pinned, MemoryKind::device}, KindPair{MemoryKind::device, MemoryKind::pinned},
    KindPair{MemoryKind::device, MemoryKind::device}, KindPair{MemoryKind::pageable, MemoryKind::device},
    KindPair{MemoryKind::device, MemoryKind::pageable}};
constexpr std::array k_copied_kinds{MemoryKind::pageable, MemoryKind::device, MemoryKind::pinned,
                                    MemoryKind::registered, MemoryKind::managed};

/// The calls of one operation with and without a stream. `stream` is null for the one without.
struct CallForm {
  CUstream stream;

  TransferBench::Call named(std::string_view base) const {
    return {fmt::format("{}{}", base, stream ? "Async" : ""), stream};
  }

  template <typename Plain, typename Async, typename... Arguments>
  void call(const Plain& plain, const Async& async, Arguments... arguments) const {
    if (stream) {
      async(arguments..., stream);
    } else {
      plain(arguments...);
    }
  }
};

std::array<CallForm, 2> both_forms(const Context& context) {
  return {CallForm{nullptr}, CallForm{context.stream()}};
}

TransferBench::Make linear(Sweep sweep) {
  return [sweep](Random& random) { return linear_copies(random, sweep); };
}

bool lies_on_host(MemoryKind kind) {
  return kind == MemoryKind::pageable || kind == MemoryKind::pinned || kind == MemoryKind::registered;
}

void copy_directed(TransferBench& bench, CallForm form, KindPair kinds, Sweep sweep = Sweep::full) {
  const bool from_device = !lies_on_host(kinds.first);
  const bool to_device = !lies_on_host(kinds.second);
  const std::string call = fmt::format("cuMemcpy{}to{}", from_device ? 'D' : 'H', to_device ? 'D' : 'H');
  bench.run(form.named(call), kinds.first, kinds.second, linear(sweep),
            [&](const Transfer& copy, const Region& from, const Region& to) {
              const Driver& cu = driver();
              if (!from_device) {
                form.call(cu.memcpy_htod, cu.memcpy_htod_async, to.address, from.host, copy.width);
              } else if (!to_device) {
                form.call(cu.memcpy_dtoh, cu.memcpy_dtoh_async, to.host, from.address, copy.width);
              } else {
                form.call(cu.memcpy_dtod, cu.memcpy_dtod_async, to.address, from.address, copy.width);
              }
            });
}

void copy_inferred(TransferBench& bench, CallForm form, KindPair kinds, Sweep sweep) {
  bench.run(form.named("cuMemcpy"), kinds.first, kinds.second, linear(sweep),
            [&](const Transfer& copy, const Region& from, const Region& to) {
              form.call(driver().memcpy, driver().memcpy_async, to.address, from.address, copy.width);
            });
}

/// A third of the copies leave it to the driver to find out, where it knows the memory.
CUmemorytype memory_type(const Transfer& copy, const Region& region) {
  if (copy.width % 3 == 0 && region.kind != MemoryKind::pageable) return CU_MEMORYTYPE_UNIFIED;
  return region.host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

/// The fields that CUDA_MEMCPY2D and CUDA_MEMCPY3D share.
template <typename Description>
Description describe_box(const Transfer& copy, const Region& from, const Region& to) {
  Description box{.srcMemoryType = memory_type(copy, from), .dstMemoryType = memory_type(copy, to)};
  box.srcXInBytes = copy.from.x;
  box.srcY = copy.from.y;
  box.srcHost = from.host;
  box.srcDevice = from.address;
  box.srcPitch = copy.from.pitch;
  box.dstXInBytes = copy.to.x;
  box.dstY = copy.to.y;
  box.dstHost = to.host;
  box.dstDevice = to.address;
  box.dstPitch = copy.to.pitch;
  box.WidthInBytes = copy.width;
  box.Height = copy.height;
  return box;
}

template <typename Description = CUDA_MEMCPY3D>
Description describe_volume(const Transfer& copy, const Region& from, const Region& to) {
  auto box = describe_box<Description>(copy, from, to);
  box.srcZ = copy.from.z;
  box.srcHeight = copy.from.rows;
  box.dstZ = copy.to.z;
  box.dstHeight = copy.to.rows;
  box.Depth = copy.depth;
  return box;
}

TransferBench::Make pitched(int dimensions, std::size_t pitch_unit, Sweep sweep = Sweep::full) {
  return [=](Random& random) { return pitched_copies(random, dimensions, pitch_unit, sweep); };
}

void copy_planes(TransferBench& bench, CallForm form, KindPair kinds, Sweep sweep = Sweep::full) {
  const Driver& cu = driver();
  // Within the device, only cuMemcpy2DUnaligned promises to take pitches other than cuMemAllocPitch's.
  const std::size_t unit = lies_on_host(kinds.first) || lies_on_host(kinds.second) ? 1 : 512;
  bench.run(form.named("cuMemcpy2D"), kinds.first, kinds.second, pitched(2, unit, sweep),
            [&](const Transfer& copy, const Region& from, const Region& to) {
              const auto box = describe_box<CUDA_MEMCPY2D>(copy, from, to);
              form.call(cu.memcpy_2d, cu.memcpy_2d_async, &box);
            });
  if (form.stream) return;
  bench.run(form.named("cuMemcpy2DUnaligned"), kinds.first, kinds.second, pitched(2, 1, sweep),
            [&](const Transfer& copy, const Region& from, const Region& to) {
              const auto box = describe_box<CUDA_MEMCPY2D>(copy, from, to);
              cu.memcpy_2d_unaligned(&box);
            });
}

/// The calls that name a context for each end.
void copy_as_peers(TransferBench& bench, CallForm form, KindPair kinds, Sweep sweep) {
  const Driver& cu = driver();
  const CUcontext own = current_context();
  bench.run(form.named("cuMemcpyPeer"), kinds.first, kinds.second, linear(sweep),
            [&](const Transfer& copy, const Region& from, const Region& to) {
              form.call(cu.memcpy_peer, cu.memcpy_peer_async, to.address, own, from.address, own, copy.width);
            });
  bench.run(form.named("cuMemcpy3DPeer"), kinds.first, kinds.second, pitched(3, 1, sweep),
            [&](const Transfer& copy, const Region& from, const Region& to) {
              auto box = describe_volume<CUDA_MEMCPY3D_PEER>(copy, from, to);
              box.srcContext = box.dstContext = own;
              form.call(cu.memcpy_3d_peer, cu.memcpy_3d_peer_async, &box);
            });
}

void copy_volumes(TransferBench& bench, CallForm form, KindPair kinds, Sweep sweep = Sweep::full) {
  bench.run(form.named("cuMemcpy3D"), kinds.first, kinds.second, pitched(3, 1, sweep),
            [&](const Transfer& copy, const Region& from, const Region& to) {
              const CUDA_MEMCPY3D box = describe_volume(copy, from, to);
              form.call(driver().memcpy_3d, driver().memcpy_3d_async, &box);
            });
}

/// Runs a batch as one graph, of a node each.
TransferBench::IssueAll as_graph(Context& context) {
  return [&context](const TransferBatch& batch, const Region& from, const Region& to) {
    Resources resources(context);
    const CUgraph graph = resources.graph();
    for (const Transfer& one : batch.transfers) {
      const Region target = to.part(one.slot + one.to.offset, one.width);
      CUgraphNode node = nullptr;
      if (one.element == 0) {
        const CUDA_MEMCPY3D box = describe_volume(one, from.part(one.from.offset, one.width), target);
        driver().graph_add_memcpy_node(&node, graph, nullptr, 0, &box, context.gpu().handle);
      } else {
        const CUDA_MEMSET_NODE_PARAMS fill{target.address,          one.to.pitch, one.value, one.element,
                                           one.width / one.element, one.height};
        driver().graph_add_memset_node(&node, graph, nullptr, 0, &fill, context.gpu().handle);
      }
    }
    driver().graph_launch(resources.instantiate(graph), context.stream());
    context.wait();
  };
}

void copy_as_batch(const TransferBatch& batch, const Region& from, const Region& to, bool newer,
                   CUstream stream) {
  std::vector<CUdeviceptr> destinations;
  std::vector<CUdeviceptr> sources;
  std::vector<std::size_t> sizes;
  for (const Transfer& copy : batch.transfers) {
    if (copy.width == 0) continue;
    destinations.push_back(to.address + copy.slot + copy.to.offset);
    sources.push_back(from.address + copy.from.offset);
    sizes.push_back(copy.width);
  }
  std::array attributes{CUmemcpyAttributes{.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM},
                        CUmemcpyAttributes{.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_ANY}};
  std::array<std::size_t, 2> firsts{0, sizes.size() / 2};
  std::size_t failed = 0;
  if (newer) {
    driver().memcpy_batch_async_v2(destinations.data(), sources.data(), sizes.data(), sizes.size(),
                                   attributes.data(), firsts.data(), attributes.size(), stream);
  } else {
    driver().memcpy_batch_async(destinations.data(), sources.data(), sizes.data(), sizes.size(),
                                attributes.data(), firsts.data(), attributes.size(), &failed, stream);
  }
}

void copy_boxes_as_batch(const TransferBatch& batch, const Region& from, const Region& to, bool newer,
                         CUstream stream) {
  const auto operand = [](CUdeviceptr start, const Transfer& box, const Placement& at) {
    const CUdeviceptr corner = start + at.offset + (at.z * at.rows + at.y) * at.pitch + at.x;
    // A length of 0 stands for the box's own.
    const auto told = [&](std::size_t length, std::size_t own) {
      return length == own && box.width % 2 == 0 ? 0 : length;
    };
    return CUmemcpy3DOperand{.type = CU_MEMCPY_OPERAND_TYPE_POINTER,
                             .op = {.ptr = {corner, told(at.pitch, box.width), told(at.rows, box.height)}}};
  };
  std::vector<CUDA_MEMCPY3D_BATCH_OP> copies;
  for (const Transfer& copy : batch.transfers) {
    copies.push_back({operand(from.address, copy, copy.from),
                      operand(to.address + copy.slot, copy, copy.to),
                      {copy.width, copy.height, copy.depth},
                      CU_MEMCPY_SRC_ACCESS_ORDER_STREAM});
  }
  std::size_t failed = 0;
  newer ? driver().memcpy_3d_batch_async_v2(copies.size(), copies.data(), 0, stream)
        : driver().memcpy_3d_batch_async(copies.size(), copies.data(), &failed, 0, stream);
}

template <typename Element>
void fill_with(Context& context, TransferBench& bench, MemoryKind kind, const auto& plain, const auto& async,
               const auto& plain_2d, const auto& async_2d) {
  constexpr unsigned k_size = sizeof(Element);
  const Sweep sweep = kind == MemoryKind::device ? Sweep::full : Sweep::few;
  const auto boxes = [&](Random& random) { return pitched_fills(random, k_size, sweep); };
  if (kind == MemoryKind::device)
    bench.run_whole({"cuGraphAddMemsetNode", context.stream()}, kind, kind, boxes, as_graph(context));
  for (const CallForm form : both_forms(context)) {
    bench.run(
        form.named(plain.symbol), MemoryKind::device, kind,
        [&](Random& random) { return linear_fills(random, k_size, sweep); },
        [&](const Transfer& fill, const Region&, const Region& to) {
          form.call(plain, async, to.address, static_cast<Element>(fill.value), fill.width / k_size);
        });
    bench.run(form.named(plain_2d.symbol), MemoryKind::device, kind, boxes,
              [&](const Transfer& fill, const Region&, const Region& to) {
                form.call(plain_2d, async_2d, to.address, fill.to.pitch, static_cast<Element>(fill.value),
                          fill.width / k_size, fill.height);
              });
  }
}

void fill_every_way(Context& context, TransferBench& bench, MemoryKind kind) {
  const Driver& cu = driver();
  fill_with<std::uint8_t>(context, bench, kind, cu.memset_d8, cu.memset_d8_async, cu.memset_2d8,
                          cu.memset_2d8_async);
  fill_with<std::uint16_t>(context, bench, kind, cu.memset_d16, cu.memset_d16_async, cu.memset_2d16,
                           cu.memset_2d16_async);
  fill_with<std::uint32_t>(context, bench, kind, cu.memset_d32, cu.memset_d32_async, cu.memset_2d32,
                           cu.memset_2d32_async);
}

/// A few copies by each call, to and from a kind of memory that the full sweeps leave out.
void copy_every_way(Context& context, TransferBench& bench, MemoryKind kind) {
  for (const MemoryKind other : {MemoryKind::device, MemoryKind::pinned}) {
    if (lies_on_host(kind) && lies_on_host(other)) continue;
    for (const KindPair& kinds : {KindPair{kind, other}, KindPair{other, kind}}) {
      for (const CallForm form : both_forms(context)) {
        copy_directed(bench, form, kinds, Sweep::few);
        copy_planes(bench, form, kinds, Sweep::few);
        copy_volumes(bench, form, kinds, Sweep::few);
      }
    }
  }
  for (const CallForm form : both_forms(context)) {
    copy_inferred(bench, form, {kind, MemoryKind::pageable}, Sweep::few);
    copy_inferred(bench, form, {MemoryKind::pageable, kind}, Sweep::few);
  }
}

}  // namespace

void check_copies(Context& context) {
  TransferBench bench(context);
  for (const CallForm form : both_forms(context)) {
    for (const KindPair& kinds : k_directions) copy_directed(bench, form, kinds);
    copy_inferred(bench, form, {MemoryKind::device, MemoryKind::device}, Sweep::full);
    for (const MemoryKind from : k_copied_kinds) {
      for (const MemoryKind to : k_copied_kinds) {
        if (has_memory(from) && has_memory(to)) copy_inferred(bench, form, {from, to}, Sweep::brief);
      }
    }
  }
}

void check_copies_with(Context& context, MemoryKind kind) {
  TransferBench bench(context);
  const CallForm form{context.stream()};
  for (const KindPair& kinds :
       {KindPair{kind, kind}, KindPair{MemoryKind::pinned, kind}, KindPair{kind, MemoryKind::device}}) {
    copy_inferred(bench, form, kinds, Sweep::brief);
  }
  copy_volumes(bench, form, {kind, kind});
  copy_every_way(context, bench, kind);
  fill_every_way(context, bench, kind);
}

void check_pitched_copies(Context& context) {
  TransferBench bench(context);
  for (const CallForm form : both_forms(context)) {
    for (const KindPair& kinds : k_directions) {
      copy_planes(bench, form, kinds);
      copy_volumes(bench, form, kinds);
    }
    copy_planes(bench, form, {MemoryKind::pageable, MemoryKind::pinned}, Sweep::few);
    copy_volumes(bench, form, {MemoryKind::pinned, MemoryKind::pageable}, Sweep::few);
    copy_as_peers(bench, form, {MemoryKind::device, MemoryKind::device}, Sweep::brief);
  }
  for (const MemoryKind kind : {MemoryKind::registered, MemoryKind::managed}) {
    if (has_memory(kind)) copy_every_way(context, bench, kind);
  }
  for (const auto& [from, to] : std::span(k_directions).first(3)) {
    bench.run_whole({"cuGraphAddMemcpyNode", context.stream()}, from, to,
                    pitched(3, 1, from == to ? Sweep::full : Sweep::few), as_graph(context));
  }
}

void check_batch_copies(Context& context) {
  TransferBench bench(context);
  for (const bool newer : {false, true}) {
    if (newer && driver().cuda_version() < driver().memcpy_batch_async_v2.version) continue;
    for (const auto& [from_kind, to_kind] : k_directions) {
      bench.run_whole(
          {newer ? "cuMemcpyBatchAsync of CUDA 13.0" : "cuMemcpyBatchAsync of CUDA 12.8", context.stream()},
          from_kind, to_kind, linear(from_kind == to_kind ? Sweep::full : Sweep::brief),
          [&](const TransferBatch& batch, const Region& from, const Region& to) {
            copy_as_batch(batch, from, to, newer, context.stream());
          });
      bench.run_whole({newer ? "cuMemcpy3DBatchAsync of CUDA 13.0" : "cuMemcpy3DBatchAsync of CUDA 12.8",
                       context.stream()},
                      from_kind, to_kind, pitched(3, 1, from_kind == to_kind ? Sweep::full : Sweep::few),
                      [&](const TransferBatch& batch, const Region& from, const Region& to) {
                        copy_boxes_as_batch(batch, from, to, newer, context.stream());
                      });
    }
  }
  check_batches_of_pieces(context);
}

void check_fills(Context& context) {
  TransferBench bench(context);
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::pinned, MemoryKind::managed}) {
    if (has_memory(kind)) fill_every_way(context, bench, kind);
  }
}

}  // namespace cumatrix::suite
