#include "suite/worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>

#include "suite/context.hpp"
#include "suite/stack/capabilities.hpp"
#include "suite/supervisor.hpp"
#include "suite/watchdog.hpp"

namespace cumatrix::suite {
namespace {

using WorkerClock = std::chrono::steady_clock;

constexpr std::chrono::seconds k_start_patience{120};
constexpr std::chrono::seconds k_check_patience{60};
constexpr std::chrono::seconds k_recovery_patience{2};

void tell_supervisor(const std::string& line) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  write_to(Stream::out, line);
}

[[noreturn]] void leave_with(const SuiteReport& last) {
  tell_supervisor(report_line(last));
  std::_Exit(0);
}

std::map<std::string, std::string> excuses_by_key(Stack stack, const Options& options) {
  stack.faults = options.faults;
  std::map<std::string, std::string> excuses;
  for (const Expectation& one : expectations(stack)) excuses[Task{one.id, one.route}.key()] = one.excuse;
  return excuses;
}

class Worker {
public:
  Worker(Gpu& gpu, const Options& options)
      : m_gpu(gpu),
        m_options(options),
        m_machine_excuses(excuses_by_key(Stack::found(gpu.machine(), gpu.packages()), options)),
        m_cell_excuses(options.declared ? excuses_by_key(Stack::promised_on(gpu.machine(), *options.declared,
                                                                            gpu.packages()),
                                                         options)
                                        : m_machine_excuses) {}

  void run() {
    std::map<Schedule, std::vector<Task>> queues;
    std::vector<Task> by_children;
    std::size_t in_sequence = 0;
    for (const Task& task : m_options.tasks()) {
      const std::string& excuse = m_machine_excuses.at(task.key());
      const Schedule schedule = find_check(task.id).schedule;
      in_sequence += excuse.empty() && schedule != Schedule::background;
      if (std::find(m_options.done.begin(), m_options.done.end(), task.key()) != m_options.done.end())
        continue;
      if (excuse.empty() && m_gpu.machine().exclusive && find_check(task.id).child) {
        by_children.push_back(task);
      } else if (excuse.empty()) {
        queues[schedule].push_back(task);
      } else {
        tell_supervisor(report_line({.checks = {{task.id, task.route, outcome_of_skip(task), excuse}}}));
      }
    }
    m_share = m_options.budget / std::max<std::size_t>(in_sequence, 1);

    if (!by_children.empty()) run_without_context(by_children);

    // The NVRTC route comes last, to give the compiler time. The checks of memory come before it, and late:
    // while children open the GPU, allocations wait for them. So does NVML, and on a fresh machine the
    // children also bring the driver's compiler from the disk.
    std::ranges::stable_sort(queues[Schedule::in_turn], {}, [](const Task& task) {
      const bool late = task.id.starts_with("memory.") || task.id == "stack.driver" ||
                        task.id == "stack.code-forms" || task.id == "stack.modules";
      return std::pair(task.route == Route::nvrtc, late);
    });
    std::vector<std::thread> background;
    for (const Task& task : queues[Schedule::background]) {
      background.emplace_back([this, task] { tell_supervisor(report_line({.checks = {repeat(task)}})); });
    }
    for (const Task& task : queues[Schedule::in_turn]) run_in_turn(task);
    for (std::thread& thread : background) thread.join();
    for (const Task& task : queues[Schedule::alone]) run_in_turn(task);
  }

private:
  CheckOutcome outcome_of_skip(const Task& task) const {
    return m_cell_excuses.at(task.key()).empty() ? CheckOutcome::skipped : CheckOutcome::not_applicable;
  }

  /// In exclusive mode a child gets the GPU only while this process does not have it. Nothing is loaded yet.
  void run_without_context(const std::vector<Task>& tasks) {
    driver().ctx_set_current(nullptr);
    driver().device_primary_ctx_release(m_gpu.device);
    for (const Task& task : tasks) tell_supervisor(report_line({.checks = {repeat(task)}}));
    const CUresult result = driver().device_primary_ctx_retain.attempt(&m_gpu.handle, m_gpu.device);
    if (result != CUDA_SUCCESS) throw BadRunner("the GPU did not open again: " + driver().describe(result));
    driver().ctx_set_current(m_gpu.handle);
  }

  void run_in_turn(const Task& task) {
    tell_supervisor(started_line(task));
    const CheckResult result = repeat(task);
    tell_supervisor(report_line({.checks = {result}}));
    if (result.outcome != CheckOutcome::failed) return;
    // A context that is lost, or still busy, would fail the checks that follow. They get a new worker.
    const Watchdog watchdog(k_recovery_patience, [] { std::_Exit(0); });
    if (driver().ctx_set_current.attempt(m_gpu.handle) != CUDA_SUCCESS ||
        driver().ctx_synchronize.attempt() != CUDA_SUCCESS) {
      std::_Exit(0);
    }
  }

  /// Once, and then with the following seeds until the task's share of the budget is spent.
  CheckResult repeat(const Task& task) {
    const auto start = WorkerClock::now();
    CheckResult result{task.id, task.route};
    std::uint64_t seed = m_options.seed;
    do {
      run_round(task, m_options.narrowed(task, seed++), result);
    } while (result.outcome == CheckOutcome::passed && WorkerClock::now() - start < m_share);
    result.seconds = std::chrono::duration<double>(WorkerClock::now() - start).count();
    return result;
  }

  void run_round(const Task& task, Options options, CheckResult& result) {
    const Watchdog watchdog(k_check_patience, [task, options] {
      leave_with({.checks = {{task.id, task.route, CheckOutcome::failed,
                              fmt::format("it did not finish in {} s", k_check_patience.count()),
                              replay_command(options)}}});
    });
    try {
      Context context(m_gpu, options, result);
      find_check(task.id).run(context);
      expect(!context.take_corruption(), "--corrupt found no expected byte to change");
      expect(!options.only_case || result.cases > 0, "it has no such case");
    } catch (const BadRunner& error) {
      leave_with({.bad_runner = error.what()});
    } catch (const Skip& error) {
      result.outcome = outcome_of_skip(task);
      result.reason = error.what();
    } catch (const std::exception& error) {
      std::size_t free = 0;
      std::size_t total = 0;
      if (driver().mem_get_info.attempt(&free, &total) == CUDA_SUCCESS && total > 0 &&
          was_crowded_out(error.what(), free)) {
        leave_with({.bad_runner = fmt::format("the GPU has only {} MiB free, which is too little for {}",
                                              free / k_mib, task.id)});
      }
      if (const auto* one = dynamic_cast<const CaseFailure*>(&error)) options.only_case = one->index();
      result.outcome = CheckOutcome::failed;
      result.reason = error.what();
      result.replay = replay_command(options);
    }
  }

  Gpu& m_gpu;
  const Options& m_options;
  std::map<std::string, std::string> m_machine_excuses;
  std::map<std::string, std::string> m_cell_excuses;
  std::chrono::milliseconds m_share{};
};

}  // namespace

Check find_check(std::string_view id) {
  for (const auto& family : {stack_checks, memory_checks, launch_checks, tma_checks}) {
    for (const Check& check : family()) {
      if (check.id == id) return check;
    }
  }
  throw std::logic_error(fmt::format("no code for the check {}", id));
}

void run_worker(const Options& options) {
  std::optional<Watchdog> watchdog(std::in_place, k_start_patience, [] {
    leave_with({.bad_runner = fmt::format("the GPU did not open in {} s", k_start_patience.count())});
  });
  try {
    Gpu gpu(options);
    Worker worker(gpu, options);
    SuiteReport opened{.machine = gpu.machine()};
    for (const char* library : {"nvrtc", "nvJitLink"}) {
      if (const auto path = gpu.library(library)) {
        opened.libraries[library] = std::filesystem::weakly_canonical(*path).string();
      }
    }
    tell_supervisor(report_line(opened));
    watchdog.reset();
    worker.run();
    std::_Exit(0);
  } catch (const BadRunner& error) {
    leave_with({.bad_runner = error.what()});
  }
}

void run_child(const Options& options) {
  const Task task = options.tasks().front();
  Gpu gpu(options);
  CheckResult result{task.id, task.route};
  Context context(gpu, options, result);
  try {
    const auto child = find_check(task.id).child;
    expect(child != nullptr, task.id + " has no child");
    write_to(Stream::out, child(context, options.child_argument));
    std::_Exit(0);
  } catch (const std::exception& error) {
    write_to(Stream::error, error.what());
    std::_Exit(1);
  }
}

}  // namespace cumatrix::suite
