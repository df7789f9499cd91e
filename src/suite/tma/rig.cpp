#include "suite/tma/rig.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>
#include <thread>

#include "suite/tma/reduce_model.hpp"

namespace cumatrix::suite::tma {
namespace {

constexpr std::size_t k_max_lanes = 16;

/// What one host thread needs to keep the GPU busy: a stream, and scratch memory on both sides.
struct Lane {
  CUstream stream = nullptr;
  CUdeviceptr device = 0;
  std::uint8_t* pinned = nullptr;
};

/// Pinning memory takes longer than most checks, so a process does it once.
struct KeptLanes {
  std::vector<Lane> lanes;
};

const std::vector<Lane>& lanes_of(Gpu& gpu) {
  std::vector<Lane>& lanes = gpu.kept<KeptLanes>().lanes;
  if (!lanes.empty()) return lanes;
  const std::size_t count = std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, k_max_lanes);
  CUdeviceptr device = 0;
  void* pinned = nullptr;
  driver().mem_alloc(&device, count * Rig::k_scratch_size);
  driver().mem_host_alloc(&pinned, count * Rig::k_scratch_size, 0);
  for (std::size_t i = 0; i < count; ++i) {
    Lane lane{.device = device + i * Rig::k_scratch_size,
              .pinned = static_cast<std::uint8_t*>(pinned) + i * Rig::k_scratch_size};
    driver().stream_create(&lane.stream, CU_STREAM_NON_BLOCKING);
    lanes.push_back(lane);
  }
  return lanes;
}

/// What the threads of one run share.
struct SharedRun {
  Context& context;
  const Rig::MakeCopy& make;
  const Method& method;
  ByteView source;
  std::uint64_t end;
  std::atomic<std::uint64_t> next;
  std::atomic<bool> corrupt;
  std::atomic<bool> stop = false;
};

/// Takes cases from a run until there are none left or one fails.
class LaneRunner {
public:
  LaneRunner(SharedRun& run, const Lane& lane)
      : m_run(run), m_lane(lane), m_batch(run.source, run.method.receivers) {}

  std::optional<Mismatch> mismatch;
  std::vector<bool> verified = std::vector<bool>(k_form_numbers);
  std::uint64_t cases = 0;

  void work() {
    driver().ctx_set_current(m_run.context.gpu().handle);
    while (!m_run.stop) {
      const std::uint64_t first = m_run.next.fetch_add(m_run.method.batch_size);
      if (first >= m_run.end) return;
      const std::uint64_t end = std::min<std::uint64_t>(first + m_run.method.batch_size, m_run.end);
      for (std::uint64_t index = first; index < end && !mismatch; ++index) {
        add(index);
        if (index + 1 == end || !m_batch.has_room() || m_jobs + k_max_repeats > Rig::k_max_jobs) flush();
      }
      if (mismatch) m_run.stop = true;
    }
  }

private:
  void add(std::uint64_t index) {
    Random random(m_run.context.seed(), index);
    Copy copy = m_run.make(random);
    if (copy.loads()) {
      // Often flush with an end of the source, where a stray access would leave the allocation.
      const auto last =
          static_cast<std::uint32_t>(m_run.method.source_size - copy.reach) / copy.map.alignment();
      copy.base_offset =
          copy.map.alignment() * random.pick({0U, last, random.below(last + 1), random.below(last + 1)});
    }
    m_batch.add(index, copy, random);
    m_jobs += copy.repeats;
  }

  /// Scratch memory holds the maps, the jobs, and then the batch's data.
  void flush() {
    const std::size_t jobs_at = m_jobs * sizeof(CUtensorMap);
    const std::size_t data_at = (jobs_at + m_jobs * sizeof(BlockJob) + 127) / 128 * 128;
    Staged staged{
        .batch = m_batch,
        .host_maps = {reinterpret_cast<CUtensorMap*>(m_lane.pinned), m_jobs},
        .maps = m_lane.device,
        .jobs = m_lane.device + jobs_at,
        .data = m_lane.device + data_at,
        .shape = {
            .grid = {static_cast<unsigned>(m_jobs)}, .block = {k_job_threads}, .stream = m_lane.stream}};
    if (!stage(staged, m_lane.pinned + jobs_at)) return;
    const std::span<std::uint8_t> data = m_batch.data();
    std::uint8_t* transfer = m_lane.pinned + data_at;
    std::memcpy(transfer, data.data(), data.size());

    try {
      const auto host = reinterpret_cast<CUdeviceptr>(m_lane.pinned);
      driver().memcpy_async(m_lane.device, host, data_at + data.size(), m_lane.stream);
      m_run.method.launch(staged);
      driver().memcpy_async(host + data_at, staged.data, data.size(), m_lane.stream);
      m_batch.apply_model();
      m_run.context.wait(m_lane.stream);
    } catch (const std::runtime_error& error) {
      m_run.stop = true;
      throw Failure(fmt::format("cases {} to {}: {}", m_batch.entries().front().index,
                                m_batch.entries().back().index, error.what()));
    }

    if (m_run.corrupt.exchange(false)) {
      const Batch::Entry& first = m_batch.entries().front();
      data[first.copy.loads() ? first.job.data_offset : first.tensor_offset] ^= 1;
    }
    mismatch = m_batch.compare({transfer, data.size()});
    for (const Batch::Entry& entry : m_batch.entries()) {
      if (!mismatch && !entry.copy.map.im2col) verified[form_of(entry.copy).number()] = true;
    }
    cases += m_batch.entries().size();
    m_batch.clear();
    m_jobs = 0;
  }

  /// Writes the maps and jobs. False if the driver refuses a map.
  bool stage(Staged& staged, std::uint8_t* jobs) {
    std::size_t slot = 0;
    for (const Batch::Entry& entry : m_batch.entries()) {
      const CUdeviceptr tensor =
          (entry.copy.loads() ? m_run.method.source : staged.data) + entry.tensor_offset;
      try {
        for (int turn = 0; turn < entry.copy.repeats; ++turn, ++slot) {
          m_run.method.encode(staged.host_maps[slot], entry.copy, tensor);
          std::memcpy(jobs + slot * sizeof(BlockJob), &entry.job, sizeof(BlockJob));
        }
      } catch (const std::runtime_error& error) {
        mismatch.emplace(entry.index, entry.copy, error.what());
        return false;
      }
      staged.shape.shared = std::max(staged.shape.shared, shared_bytes_for(entry.job.window));
    }
    return true;
  }

  SharedRun& m_run;
  Lane m_lane;
  Batch m_batch;
  std::size_t m_jobs = 0;
};

}  // namespace

Rig::Rig(Context& context)
    : m_context(context),
      m_source(context.random().bytes(k_source_size)),
      m_device_source(context, m_source),
      m_verified(k_form_numbers) {}

void Rig::run(std::uint64_t count, const MakeCopy& make, Method method) {
  std::uint64_t first = m_context.number_cases(count);
  if (const auto only = m_context.options().only_case) {
    if (*only < first || *only >= first + count) return;
    first = *only;
    count = 1;
  }
  if (!method.encode) {
    method.encode = [](CUtensorMap& map, const Copy& copy, CUdeviceptr tensor) {
      encode(map, copy.in_whole_tensor().map, tensor - copy.skipped_bytes());
    };
  }
  if (!method.launch) {
    method.launch = [this, kernel = m_context.kernel(k_tensor_unit, "tma_by_global")](const Staged& staged) {
      m_context.launch(kernel, staged.shape, staged.maps, staged.jobs, staged.data);
    };
  }
  if (!method.source) method.source = m_device_source.address();
  if (!method.source_size) method.source_size = k_source_size;

  std::vector<Lane> lanes = lanes_of(m_context.gpu());
  lanes.resize(method.scratch ? 1 : std::min<std::uint64_t>(lanes.size(), count / 1024 + 1));
  if (method.scratch) lanes[0].device = method.scratch;

  SharedRun shared{m_context, make, method, m_source, first + count, first, m_context.take_corruption()};
  std::vector<std::future<LaneRunner>> runners;
  for (const Lane& lane : lanes) {
    runners.push_back(
        std::async(lanes.size() > 1 ? std::launch::async : std::launch::deferred, [&shared, lane] {
          LaneRunner runner(shared, lane);
          runner.work();
          return runner;
        }));
  }
  std::optional<Mismatch> smallest;
  for (auto& future : runners) {
    const LaneRunner runner = future.get();
    m_context.count(runner.cases);
    if (runner.mismatch && (!smallest || *runner.mismatch < *smallest)) smallest = runner.mismatch;
    for (std::size_t form = 0; form < k_form_numbers; ++form)
      m_verified[form] = m_verified[form] || runner.verified[form];
  }
  if (smallest) throw CaseFailure(smallest->index, smallest->message);
}

std::vector<Form> Rig::forms_verified() const {
  std::vector<Form> forms = legal_forms();
  std::erase_if(forms, [this](const Form& form) { return !m_verified[form.number()]; });
  return forms;
}

}  // namespace cumatrix::suite::tma
