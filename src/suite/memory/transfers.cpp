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

  std::string name(std::string_view base) const { return fmt::format("{}{}", base, stream ? "Async" : ""); }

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

void copy_directed(TransferBench& bench, CallForm form, KindPair kinds) {
  const bool from_device = kinds.first == MemoryKind::device;
  const bool to_device = kinds.second == MemoryKind::device;
  const std::string call = fmt::format("cuMemcpy{}to{}", from_device ? 'D' : 'H', to_device ? 'D' : 'H');
  bench.run(form.name(call), kinds.first, kinds.second, linear(Sweep::full),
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
  bench.run(form.name("cuMemcpy"), kinds.first, kinds.second, linear(sweep),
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

CUDA_MEMCPY3D describe_volume(const Transfer& copy, const Region& from, const Region& to) {
  auto box = describe_box<CUDA_MEMCPY3D>(copy, from, to);
  box.srcZ = copy.from.z;
  box.srcHeight = copy.from.rows;
  box.dstZ = copy.to.z;
  box.dstHeight = copy.to.rows;
  box.Depth = copy.depth;
  return box;
}

TransferBench::Make pitched(int dimensions, std::size_t pitch_unit) {
  return [=](Random& random) { return pitched_copies(random, dimensions, pitch_unit); };
}

void copy_volumes(TransferBench& bench, CallForm form, KindPair kinds) {
  bench.run(form.name("cuMemcpy3D"), kinds.first, kinds.second, pitched(3, 1),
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

template <typename Element, typename Plain, typename Async, typename Plain2d, typename Async2d>
void fill_with(Context& context, TransferBench& bench, const Plain& plain, const Async& async,
               const Plain2d& plain_2d, const Async2d& async_2d) {
  constexpr unsigned k_size = sizeof(Element);
  const auto boxes = [](Random& random) { return pitched_fills(random, k_size); };
  bench.run_whole("cuGraphAddMemsetNode", MemoryKind::device, MemoryKind::device, boxes, as_graph(context));
  for (const CallForm form : both_forms(context)) {
    bench.run(
        form.name(plain.symbol), MemoryKind::device, MemoryKind::device,
        [](Random& random) { return linear_fills(random, k_size); },
        [&](const Transfer& fill, const Region&, const Region& to) {
          form.call(plain, async, to.address, static_cast<Element>(fill.value), fill.width / k_size);
        });
    bench.run(form.name(plain_2d.symbol), MemoryKind::device, MemoryKind::device, boxes,
              [&](const Transfer& fill, const Region&, const Region& to) {
                form.call(plain_2d, async_2d, to.address, fill.to.pitch, static_cast<Element>(fill.value),
                          fill.width / k_size, fill.height);
              });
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
  for (const CallForm each : both_forms(context)) {
    copy_volumes(bench, each, {kind, kind});
    bench.run(each.name("cuMemcpy2D"), kind, kind, pitched(2, 512),
              [&](const Transfer& copy, const Region& from, const Region& to) {
                const auto box = describe_box<CUDA_MEMCPY2D>(copy, from, to);
                each.call(driver().memcpy_2d, driver().memcpy_2d_async, &box);
              });
    bench.run(
        each.name("cuMemsetD2D16"), MemoryKind::device, kind,
        [](Random& random) { return pitched_fills(random, 2); },
        [&](const Transfer& fill, const Region&, const Region& to) {
          each.call(driver().memset_2d16, driver().memset_2d16_async, to.address, fill.to.pitch,
                    static_cast<std::uint16_t>(fill.value), fill.width / 2, fill.height);
        });
  }
}

void check_pitched_copies(Context& context) {
  const Driver& cu = driver();
  TransferBench bench(context);
  for (const auto& [from_kind, to_kind] : k_directions) {
    // Within the device, only cuMemcpy2DUnaligned promises to take pitches other than cuMemAllocPitch's.
    const std::size_t unit = from_kind == to_kind ? 512 : 1;
    bench.run("cuMemcpy2DUnaligned", from_kind, to_kind, pitched(2, 1),
              [&](const Transfer& copy, const Region& from, const Region& to) {
                const auto box = describe_box<CUDA_MEMCPY2D>(copy, from, to);
                cu.memcpy_2d_unaligned(&box);
              });
    for (const CallForm form : both_forms(context)) {
      bench.run(form.name("cuMemcpy2D"), from_kind, to_kind, pitched(2, unit),
                [&](const Transfer& copy, const Region& from, const Region& to) {
                  const auto box = describe_box<CUDA_MEMCPY2D>(copy, from, to);
                  form.call(cu.memcpy_2d, cu.memcpy_2d_async, &box);
                });
      copy_volumes(bench, form, {from_kind, to_kind});
    }
  }
  for (const CallForm form : both_forms(context)) {
    if (has_memory(MemoryKind::managed))
      copy_volumes(bench, form, {MemoryKind::managed, MemoryKind::managed});
  }
  bench.run_whole("cuGraphAddMemcpyNode", MemoryKind::device, MemoryKind::device, pitched(3, 1),
                  as_graph(context));
}

void check_batch_copies(Context& context) {
  TransferBench bench(context);
  for (const bool newer : {false, true}) {
    if (newer && driver().cuda_version() < driver().memcpy_batch_async_v2.version) continue;
    for (const auto& [from_kind, to_kind] : k_directions) {
      bench.run_whole(newer ? "cuMemcpyBatchAsync of CUDA 13.0" : "cuMemcpyBatchAsync of CUDA 12.8",
                      from_kind, to_kind, linear(from_kind == to_kind ? Sweep::full : Sweep::brief),
                      [&](const TransferBatch& batch, const Region& from, const Region& to) {
                        copy_as_batch(batch, from, to, newer, context.stream());
                      });
    }
  }
}

void check_fills(Context& context) {
  const Driver& cu = driver();
  TransferBench bench(context);
  fill_with<std::uint8_t>(context, bench, cu.memset_d8, cu.memset_d8_async, cu.memset_2d8,
                          cu.memset_2d8_async);
  fill_with<std::uint16_t>(context, bench, cu.memset_d16, cu.memset_d16_async, cu.memset_2d16,
                           cu.memset_2d16_async);
  fill_with<std::uint32_t>(context, bench, cu.memset_d32, cu.memset_d32_async, cu.memset_2d32,
                           cu.memset_2d32_async);
}

}  // namespace cumatrix::suite
