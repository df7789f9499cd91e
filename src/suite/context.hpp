#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <future>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cumatrix/base/system.hpp"
#include "cumatrix/model/catalogue.hpp"
#include "suite/check.hpp"
#include "suite/compiler.hpp"
#include "suite/driver.hpp"
#include "suite/gpu.hpp"
#include "suite/options.hpp"
#include "suite/random.hpp"

namespace cumatrix::suite {

struct Dim3 {
  unsigned x = 1, y = 1, z = 1;
};

struct Shape {
  Dim3 grid;
  Dim3 block;
  unsigned shared = 0;        ///< Dynamic shared memory. Above 48 KiB, the kernel is opted in.
  unsigned cluster = 0;       ///< Blocks a cluster, along x; 0 for none.
  CUstream stream = nullptr;  ///< Null for Context::stream().
};

/// One turn of Context::for_cases.
struct Case {
  std::uint64_t index = 0;
  Random random;  ///< Depends on the seed, the check and `index` alone.
  /// Set both before anything can fail. Of the cases that fail, that of least size is reported.
  std::string description;
  std::uint64_t size = 0;
};

/// All that one run of a check, on one route, works with. Device 0's primary context is current.
class Context {
public:
  /// `options` are narrowed to this run.
  Context(Gpu& gpu, const Options& options, CheckResult& result);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  Gpu& gpu() const { return m_gpu; }
  const Options& options() const { return m_options; }
  const std::string& id() const { return m_result.id; }
  Route route() const { return m_result.route; }
  /// From --seed, the check's id and the round of --budget; the same on each route.
  std::uint64_t seed() const { return m_seed; }
  Random& random() { return m_random; }

  /// From kernels/UNIT.cu by this run's route. A check that has no route of its own gets the embedded
  /// image where that loads, and else NVRTC's.
  CUmodule module(std::string_view unit) const;
  CUfunction kernel(std::string_view unit, const std::string& name) const;
  /// A non-blocking stream for this run alone.
  CUstream stream() const;

  /// Each argument must have the very size of its parameter.
  template <typename... Arguments>
  void launch(CUfunction kernel, const Shape& shape, const Arguments&... arguments) const {
    const void* pointers[] = {&arguments..., nullptr};
    launch_with(kernel, shape, const_cast<void**>(pointers));
  }
  void launch_with(CUfunction kernel, const Shape& shape, void** arguments) const;

  /// Waits for stream(), or for the given one. After 10 s it throws Failure.
  void wait() const { wait(stream()); }
  void wait(CUstream stream) const;
  /// The median, in seconds by device events, of `repeats` runs of what `enqueue` puts on stream().
  double time(int repeats, const std::function<void()>& enqueue) const;

  /// Throws Failure with `what` and the first wrong byte. This is where --corrupt changes a byte.
  void expect_bytes(ByteView expected, ByteView actual, std::string_view what);
  /// Throws Failure: "`what` is 3, expected 4". --corrupt acts here too.
  void expect_equal(std::int64_t expected, std::int64_t actual, std::string_view what);
  /// True once, if --corrupt names this check: for a check that compares by itself.
  bool take_corruption();

  /// Runs and counts `count` cases. After a failure it goes on for a moment to find a smaller one, and
  /// then throws CaseFailure with that case, which --case replays. Later calls number on from earlier ones.
  void for_cases(std::uint64_t count, const std::function<void(Case&)>& body);
  /// For cases that are run in batches, outside for_cases.
  void count(std::uint64_t cases) { m_result.cases += cases; }
  /// Sets aside `count` case numbers for them, and returns the first.
  std::uint64_t number_cases(std::uint64_t count) { return std::exchange(m_next_case, m_next_case + count); }

  /// A measurement, which is never a verdict.
  void figure(const std::string& name, double value, const std::string& unit);
  /// Something seen that a reader may want, such as a library's path.
  void note(const std::string& name, const std::string& text);

  /// Starts this check's `child` in a fresh process, with the same route and seed and with `variables`
  /// added to its environment (an empty value unsets). get() gives what the child returned, or throws
  /// Failure if it threw, crashed or took over 20 s. It inherits `handles`, as in Command.
  std::future<std::string> in_child(const std::string& argument, const Environment& variables = {},
                                    const std::vector<std::intptr_t>& handles = {}) const;

private:
  const Driver& m_driver = driver();  ///< For the destructor, as driver() may throw.
  Gpu& m_gpu;
  const Options& m_options;
  CheckResult& m_result;
  std::uint64_t m_seed;
  Random m_random;
  mutable CUstream m_stream = nullptr;
  std::uint64_t m_next_case = 0;
  bool m_corrupt;
};

/// Throws Failure unless `holds`.
void expect(bool holds, std::string_view otherwise);

/// "byte 17 of 64 is 0x3c, expected 0x5a (2 bytes differ)"; empty if they are equal.
std::string first_difference(ByteView expected, ByteView actual);

}  // namespace cumatrix::suite
