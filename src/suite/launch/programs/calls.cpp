#include "suite/launch/programs/calls.hpp"

#include <cstring>

#include "suite/launch/programs/sighting_model.hpp"

namespace cumatrix::suite {
namespace {

void enqueue_kernel(const Driver& cu, const Work& work, const CUDA_KERNEL_NODE_PARAMS& k, CUstream stream) {
  const auto with_sides = [&](const auto& entry, auto... extra) {
    entry(k.func, k.gridDimX, k.gridDimY, k.gridDimZ, k.blockDimX, k.blockDimY, k.blockDimZ, k.sharedMemBytes,
          stream, k.kernelParams, extra...);
  };
  if (work.launcher == KernelForm::cooperative) return with_sides(cu.launch_cooperative_kernel);
  if (work.launcher != KernelForm::extended) return with_sides(cu.launch_kernel, k.extra);
  // None of these changes what must happen before what.
  std::array attributes{CUlaunchAttribute{.id = CU_LAUNCH_ATTRIBUTE_IGNORE},
                        CUlaunchAttribute{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 0}},
                        CUlaunchAttribute{.id = CU_LAUNCH_ATTRIBUTE_PRIORITY, .value = {.priority = 0}}};
  const CUlaunchConfig config{k.gridDimX,  k.gridDimY,       k.gridDimZ, k.blockDimX,       k.blockDimY,
                              k.blockDimZ, k.sharedMemBytes, stream,     attributes.data(), work.term % 4};
  cu.launch_kernel_ex(&config, k.func, k.kernelParams, nullptr);
}

/// It does not run if it is told of an error, or of no stream where it was given one.
template <bool Named>
void CUDA_CB witness_as_callback(CUstream stream, CUresult status, void* data) {
  if (status == CUDA_SUCCESS && (stream || !Named)) ProgramBench::witness(data);
}

CUDA_MEMCPY2D as_plane(const CUDA_MEMCPY3D& c) {
  return {c.srcXInBytes, c.srcY,        c.srcMemoryType, c.srcHost,       c.srcDevice, nullptr,
          c.srcPitch,    c.dstXInBytes, c.dstY,          c.dstMemoryType, c.dstHost,   c.dstDevice,
          nullptr,       c.dstPitch,    c.WidthInBytes,  c.Height};
}

/// Makes the call that takes a stream, or its twin that takes none.
auto either_form(const Work& work, CUstream stream) {
  return [&work, stream](const auto& plain, const auto& async, auto... arguments) {
    work.streamless ? plain(arguments...) : async(arguments..., stream);
  };
}

void enqueue_copy(const Driver& cu, const Work& work, const CUDA_MEMCPY3D& copy, CUstream stream) {
  const auto call = either_form(work, stream);
  const CUDA_MEMCPY2D plane = as_plane(copy);
  CUdeviceptr to = copy.dstDevice;
  CUdeviceptr from = copy.srcDevice;
  std::size_t size = copy.WidthInBytes;
  std::size_t first = 0;
  std::size_t failed = 0;
  CUmemcpyAttributes in_order{.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  switch (work.copier) {
    case CopyForm::inferred: return call(cu.memcpy, cu.memcpy_async, to, from, size);
    case CopyForm::directed:
      if (copy.srcHost) return call(cu.memcpy_htod, cu.memcpy_htod_async, to, copy.srcHost, size);
      if (copy.dstHost) return call(cu.memcpy_dtoh, cu.memcpy_dtoh_async, copy.dstHost, from, size);
      return call(cu.memcpy_dtod, cu.memcpy_dtod_async, to, from, size);
    case CopyForm::plane: {
      const bool aligned = (copy.srcHost || copy.dstHost) && work.term % 2 == 0;
      return call(aligned ? cu.memcpy_2d : cu.memcpy_2d_unaligned, cu.memcpy_2d_async, &plane);
    }
    case CopyForm::volume: return call(cu.memcpy_3d, cu.memcpy_3d_async, &copy);
    case CopyForm::peer:
      return cu.memcpy_peer_async(to, current_context(), from, current_context(), size, stream);
    case CopyForm::batch:
      return cu.memcpy_batch_async(&to, &from, &size, 1, &in_order, &first, 1, &failed, stream);
    case CopyForm::batch_v2:
      return cu.memcpy_batch_async_v2(&to, &from, &size, 1, &in_order, &first, 1, stream);
  }
}

void enqueue_fill(const Driver& cu, const Work& work, const CUDA_MEMSET_NODE_PARAMS& fill, CUstream stream) {
  const auto call = either_form(work, stream);
  const auto with = [&](auto value, const auto& line, const auto& line_async, const auto& box,
                        const auto& box_async) {
    work.variant ? call(box, box_async, fill.dst, fill.pitch, value, fill.width, fill.height)
                 : call(line, line_async, fill.dst, value, fill.width);
  };
  if (fill.elementSize == 1)
    with(static_cast<std::uint8_t>(fill.value), cu.memset_d8, cu.memset_d8_async, cu.memset_2d8,
         cu.memset_2d8_async);
  if (fill.elementSize == 2) {
    with(static_cast<std::uint16_t>(fill.value), cu.memset_d16, cu.memset_d16_async, cu.memset_2d16,
         cu.memset_2d16_async);
  }
  if (fill.elementSize == 4)
    with(fill.value, cu.memset_d32, cu.memset_d32_async, cu.memset_2d32, cu.memset_2d32_async);
}

void enqueue_values(const Driver& cu, const CUDA_BATCH_MEM_OP_NODE_PARAMS& batch, bool as_batch,
                    CUstream stream) {
  if (as_batch) return cu.stream_batch_mem_op(stream, batch.count, batch.paramArray, 0);
  const auto& wait = batch.paramArray->waitValue;
  const auto& write = batch.paramArray->writeValue;
  switch (batch.paramArray->operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
      return cu.stream_wait_value32(stream, wait.address, wait.value, wait.flags);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
      return cu.stream_wait_value64(stream, wait.address, wait.value64, wait.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
      return cu.stream_write_value32(stream, write.address, write.value, 0);
    default: return cu.stream_write_value64(stream, write.address, write.value64, 0);
  }
}

void enqueue_work(Stage& stage, const Action& action, const Parameters& parameters) {
  const Driver& cu = driver_for(action);
  const CUstream stream = stream_for(stage, action);
  const Work& work = stage.script.works[action.operation.work];
  if (work.verb == Verb::kernel) enqueue_kernel(cu, work, parameters.kernel, stream);
  if (work.verb == Verb::fill) enqueue_fill(cu, work, parameters.fill, stream);
  if (work.verb == Verb::write) enqueue_values(cu, parameters.batch, work.variant, stream);
  if (work.verb == Verb::host) {
    work.variant
        ? cu.stream_add_callback(
              stream, action.stream < k_per_thread ? witness_as_callback<true> : witness_as_callback<false>,
              parameters.host.userData, 0)
        : cu.launch_host_func(stream, parameters.host.fn, parameters.host.userData);
  }
  if (work.verb != Verb::copy) return;
  // Pageable memory is the caller's again when the copy returns.
  std::uint8_t* const pageable = stage.bench.slot(MemoryKind::pageable, k_constant_slot).host;
  if (work.from == MemoryKind::pageable) std::memcpy(pageable, constant_slot().data(), k_slot_size);
  enqueue_copy(cu, work, parameters.copy, stream);
  std::memset(pageable, 0, k_slot_size);
}

}  // namespace

Region Stage::slot(std::size_t work) const {
  const Work& its = script.works[work];
  if (its.block_size == 0) return bench.slot(its.place, work);
  return {.kind = its.place, .address = blocks[work] + its.block_size - k_slot_size, .size = k_slot_size};
}

Parameters::Parameters(const Stage& stage, const Operation& operation)
    : event(stage.events[operation.event]) {
  const std::size_t index = operation.work;
  switch (operation.verb) {
    case Verb::kernel: set_kernel(stage, index); break;
    case Verb::copy: set_copy(stage, index); break;
    case Verb::host:
      host = {
          stage.script.works[index].second_function() ? ProgramBench::second_witness : ProgramBench::witness,
          stage.bench.data_of_witness(index)};
      break;
    case Verb::fill: {
      const Transfer& box = stage.script.works[index].box;
      fill = {stage.slot(index).address + box.to.offset,
              box.to.pitch,
              box.value,
              box.element,
              box.width / box.element,
              box.height};
      break;
    }
    case Verb::write:
    case Verb::await: set_values(stage, operation); break;
    case Verb::allocate:
      allocation = {.poolProps = pool_properties(), .bytesize = stage.script.works[index].block_size};
      [[fallthrough]];
    default: block = stage.blocks[index];
  }
}

void Parameters::set_kernel(const Stage& stage, std::size_t index) {
  const Work& work = stage.script.works[index];
  const auto& [grid, sides, shared, cluster, stream] = work.shape;
  arguments = {stage.bench.board_address(), stage.slot(index).address, static_cast<std::uint32_t>(index),
               work.term};
  kernel = {stage.bench.kernel(work.variant), grid.x, grid.y, grid.z, sides.x, sides.y, sides.z, shared};
  if (work.launcher == KernelForm::packed) {
    m_pointers = {CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &m_packed_size,
                  CU_LAUNCH_PARAM_END};
    kernel.extra = m_pointers.data();
  } else {
    m_pointers = {&arguments.board, &arguments.slot, &arguments.work, &arguments.term};
    kernel.kernelParams = m_pointers.data();
  }
}

void Parameters::set_copy(const Stage& stage, std::size_t index) {
  const Work& work = stage.script.works[index];
  const Transfer& box = work.box;
  const Region source =
      work.source == k_constant_slot ? stage.bench.slot(work.from, k_constant_slot) : stage.slot(work.source);
  const Region from = source.part(box.from.offset, box.width);
  const Region to = stage.slot(index).part(box.to.offset, box.width);
  const auto type = [&](const Region& region) {
    if (work.variant && region.kind != MemoryKind::pageable) return CU_MEMORYTYPE_UNIFIED;
    return region.host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  };
  copy = {.srcXInBytes = box.from.x,
          .srcY = box.from.y,
          .srcZ = box.from.z,
          .srcMemoryType = type(from),
          .srcHost = from.host,
          .srcDevice = from.address,
          .srcPitch = box.from.pitch,
          .srcHeight = box.from.rows,
          .dstXInBytes = box.to.x,
          .dstY = box.to.y,
          .dstZ = box.to.z,
          .dstMemoryType = type(to),
          .dstHost = to.host,
          .dstDevice = to.address,
          .dstPitch = box.to.pitch,
          .dstHeight = box.to.rows,
          .WidthInBytes = box.width,
          .Height = box.height,
          .Depth = box.depth};
}

void Parameters::set_values(const Stage& stage, const Operation& operation) {
  const Work& work = stage.script.works[operation.work];
  const CUdeviceptr slot = stage.slot(operation.work).address;
  batch = {.ctx = current_context(), .paramArray = m_values.data()};
  const auto add = [&](CUstreamBatchMemOpType type, CUdeviceptr address, std::uint64_t value,
                       unsigned flags) {
    // A wait and a write have their fields alike, and every host is little-endian.
    m_values.at(batch.count++).waitValue = {
        .operation = type, .address = address, .value64 = value, .flags = flags};
  };
  if (operation.verb == Verb::await) {
    add(work.wide ? CU_STREAM_MEM_OP_WAIT_VALUE_64 : CU_STREAM_MEM_OP_WAIT_VALUE_32, slot + k_value_offset,
        work.awaited, work.comparison);
    return;
  }
  if (work.variant) add(CU_STREAM_MEM_OP_WRITE_VALUE_32, slot, work.term, 0);
  add(work.wide ? CU_STREAM_MEM_OP_WRITE_VALUE_64 : CU_STREAM_MEM_OP_WRITE_VALUE_32, slot + k_value_offset,
      work.value, 0);
}

const Driver& driver_for(const Action& action) {
  // Any other stream means the same in both flavours.
  const bool per_thread = action.null_handle ? action.stream == k_per_thread : action.seed >> 62 == 0;
  return driver(per_thread ? StreamFlavour::per_thread : StreamFlavour::legacy);
}

CUstream stream_for(const Stage& stage, const Action& action) {
  return action.null_handle ? nullptr : stage.bench.stream(action.stream);
}

void enqueue(Stage& stage, const Action& action) {
  const Driver& cu = driver_for(action);
  const CUstream stream = stream_for(stage, action);
  const Parameters parameters(stage, action.operation);
  const bool other_form = action.seed % 3 == 0;
  CUdeviceptr& block = stage.blocks[action.operation.work];
  switch (action.operation.verb) {
    case Verb::await: return enqueue_values(cu, parameters.batch, other_form, stream);
    case Verb::record:
      if (action.node) return cu.event_record_with_flags(parameters.event, stream, CU_EVENT_RECORD_EXTERNAL);
      return other_form ? cu.event_record_with_flags(parameters.event, stream, CU_EVENT_RECORD_DEFAULT)
                        : cu.event_record(parameters.event, stream);
    case Verb::wait:
      return cu.stream_wait_event(stream, parameters.event, action.node ? CU_EVENT_WAIT_EXTERNAL : 0);
    case Verb::allocate: {
      if (!other_form) return cu.mem_alloc_async(&block, parameters.allocation.bytesize, stream);
      CUmemoryPool pool = nullptr;
      cu.device_get_default_mem_pool(&pool, k_device);
      return cu.mem_alloc_from_pool_async(&block, parameters.allocation.bytesize, pool, stream);
    }
    case Verb::free: return cu.mem_free_async(block, stream);
    default: return enqueue_work(stage, action, parameters);
  }
}

}  // namespace cumatrix::suite
