#include "suite/context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <memory>
#include <numeric>
#include <optional>
#include <thread>

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::suite {
namespace {

constexpr std::chrono::seconds k_device_patience{10};
constexpr std::chrono::seconds k_child_patience{20};
constexpr std::chrono::milliseconds k_search_for_smaller{200};
constexpr unsigned k_shared_without_opt_in = 48 * 1024;

std::uint64_t seed_of_check(std::uint64_t seed, const std::string& id) {
  return std::accumulate(id.begin(), id.end(), mix(seed),
                         [](std::uint64_t state, char letter) { return mix(state + letter); });
}

auto timing_event() {
  const auto destroy = [](CUevent event) { driver().event_destroy.attempt(event); };
  CUevent event = nullptr;
  driver().event_create(&event, CU_EVENT_DEFAULT);
  return std::shared_ptr<CUevent_st>(event, destroy);
}

}  // namespace

Context::Context(Gpu& gpu, const Options& options, CheckResult& result)
    : m_gpu(gpu),
      m_options(options),
      m_result(result),
      m_seed(seed_of_check(options.seed, result.id)),
      m_random(m_seed, ~std::uint64_t{0}),
      m_corrupt(options.corrupt == result.id) {}

Context::~Context() {
  if (m_stream) m_driver.stream_destroy.attempt(m_stream);
}

CUmodule Context::module(std::string_view unit) const {
  if (route() != Route::driver) return m_gpu.module(unit, route());
  return m_gpu.module(unit, m_gpu.can_load_embedded() ? Route::embedded : Route::nvrtc);
}

CUfunction Context::kernel(std::string_view unit, const std::string& name) const {
  CUfunction function = nullptr;
  driver().module_get_function(&function, module(unit), name.c_str());
  return function;
}

CUstream Context::stream() const {
  if (!m_stream) driver().stream_create(&m_stream, CU_STREAM_NON_BLOCKING);
  return m_stream;
}

void Context::launch_with(CUfunction kernel, const Shape& shape, void** arguments) const {
  if (shape.shared > k_shared_without_opt_in) {
    driver().func_set_attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shape.shared);
  }
  CUstream on = shape.stream ? shape.stream : stream();
  const Dim3& grid = shape.grid;
  const Dim3& block = shape.block;
  if (shape.cluster == 0) {
    driver().launch_kernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shape.shared, on,
                           arguments, nullptr);
    return;
  }
  CUlaunchAttribute cluster{};
  cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  cluster.value.clusterDim = {shape.cluster, 1, 1};
  const CUlaunchConfig config{grid.x,  grid.y,       grid.z, block.x,  block.y,
                              block.z, shape.shared, on,     &cluster, 1};
  driver().launch_kernel_ex(&config, kernel, arguments, nullptr);
}

void Context::wait(CUstream stream) const {
  const auto deadline = std::chrono::steady_clock::now() + k_device_patience;
  for (;;) {
    const CUresult state = driver().stream_query.attempt(stream);
    if (state == CUDA_SUCCESS) return;
    if (state != CUDA_ERROR_NOT_READY) throw Failure("the GPU's work ended with " + driver().describe(state));
    if (std::chrono::steady_clock::now() > deadline) {
      throw Failure(fmt::format("the GPU did not finish in {} s", k_device_patience.count()));
    }
    std::this_thread::yield();
  }
}

double Context::time(int repeats, const std::function<void()>& enqueue) const {
  std::vector<std::shared_ptr<CUevent_st>> marks(repeats + 1);
  std::generate(marks.begin(), marks.end(), timing_event);
  // The first run warms up, and keeps the GPU busy while the timed ones are queued behind it.
  for (const auto& mark : marks) {
    enqueue();
    driver().event_record(mark.get(), stream());
  }
  wait();
  std::vector<float> milliseconds(repeats);
  for (int i = 0; i < repeats; ++i) {
    driver().event_elapsed_time(&milliseconds[i], marks[i].get(), marks[i + 1].get());
  }
  std::sort(milliseconds.begin(), milliseconds.end());
  return milliseconds[repeats / 2] / 1e3;
}

void Context::expect_bytes(ByteView expected, ByteView actual, std::string_view what) {
  Bytes changed;
  if (!expected.empty() && take_corruption()) {
    changed.assign(expected.begin(), expected.end());
    changed[changed.size() / 2] ^= 1;
    expected = changed;
  }
  const std::string difference = first_difference(expected, actual);
  if (!difference.empty()) throw Failure(fmt::format("{}: {}", what, difference));
}

void Context::expect_equal(std::int64_t expected, std::int64_t actual, std::string_view what) {
  if (take_corruption()) expected ^= 1;
  if (actual != expected) throw Failure(fmt::format("{} is {}, expected {}", what, actual, expected));
}

bool Context::take_corruption() {
  return m_corrupt && std::exchange(m_corrupt, false);
}

void Context::for_cases(std::uint64_t count, const std::function<void(Case&)>& body) {
  const std::uint64_t first = number_cases(count);
  std::optional<CaseFailure> smallest;
  std::uint64_t smallest_size = 0;
  auto deadline = std::chrono::steady_clock::time_point::max();
  for (std::uint64_t index = first; index < first + count; ++index) {
    if (m_options.only_case && index != m_options.only_case) continue;
    Case one{.index = index, .random = Random(m_seed, index)};
    ++m_result.cases;
    try {
      body(one);
    } catch (const Skip&) {
      if (!smallest) throw;
    } catch (const BadRunner&) {
      throw;
    } catch (const std::runtime_error& error) {
      if (!smallest) deadline = std::chrono::steady_clock::now() + k_search_for_smaller;
      // Once the context is lost every case fails, and the first is the one to blame.
      const CUresult state = driver().stream_query.attempt(stream());
      if (!smallest || (state == CUDA_SUCCESS && one.size < smallest_size)) {
        smallest.emplace(index, fmt::format("case {}: {}\n{}", index, one.description, error.what()));
        smallest_size = one.size;
      }
      if (state != CUDA_SUCCESS) break;
    }
    if (smallest && std::chrono::steady_clock::now() > deadline) break;
  }
  if (smallest) throw CaseFailure(*smallest);
}

void Context::figure(const std::string& name, double value, const std::string& unit) {
  std::erase_if(m_result.figures, [&](const Figure& earlier) { return earlier.name == name; });
  m_result.figures.push_back({name, value, unit});
}

void Context::note(const std::string& name, const std::string& text) {
  m_result.notes[name] = text;
}

std::future<std::string> Context::in_child(const std::string& argument, const Environment& variables,
                                           const std::vector<std::intptr_t>& handles) const {
  Command command{.arguments = m_options.arguments(),
                  .environment = current_environment(),
                  .time_limit = k_child_patience,
                  .handles = handles};
  // The colon keeps an empty argument, or one that starts with a dash, a value.
  command.arguments.insert(command.arguments.begin(),
                           {executable_path().string(), "--child", ":" + argument});
  for (const auto& [name, value] : variables) {
    command.environment->erase(name);
    if (!value.empty()) command.environment->emplace(name, value);
  }
  return std::async(std::launch::async, [command] {
    ProcessResult child = run_process(command);
    if (child.succeeded()) return std::move(child.out);
    throw Failure(fmt::format("a child process {}: {}", child.describe(), trim(child.error)));
  });
}

void expect(bool holds, std::string_view otherwise) {
  if (!holds) throw Failure(std::string(otherwise));
}

std::string first_difference(ByteView expected, ByteView actual) {
  if (expected.size() != actual.size()) {
    return fmt::format("there are {} bytes, expected {}", actual.size(), expected.size());
  }
  if (expected.empty() || std::memcmp(expected.data(), actual.data(), expected.size()) == 0) return {};
  const std::size_t at =
      std::mismatch(expected.begin(), expected.end(), actual.begin()).first - expected.begin();
  const std::size_t wrong = std::inner_product(expected.begin(), expected.end(), actual.begin(),
                                               std::size_t{0}, std::plus<>(), std::not_equal_to<>());
  return fmt::format("byte {} of {} is {:#04x}, expected {:#04x} ({} {})", at, expected.size(), actual[at],
                     expected[at], count_of(wrong, "byte"), wrong == 1 ? "differs" : "differ");
}

}  // namespace cumatrix::suite
