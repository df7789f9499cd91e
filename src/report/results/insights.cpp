#include "report/results/insights.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace cumatrix::report {
namespace {

/// Calls `visit` with each step of each result that counts.
template <class Visit>
void for_each_step(const Report& report, Visit visit) {
  for (const auto& judged : report.cells) {
    if (const auto* result = judged.result()) {
      for (const auto& step : result->steps) visit(*result, step);
    }
  }
}

class SkipCounter {
public:
  void add(const std::string& name, const Result& result, bool skipped, const std::string& reason) {
    if (!skipped) {
      m_ran.insert(name);
      return;
    }
    auto& skips = m_skips[name];
    if (skips.cells.empty()) skips.reason = reason;
    skips.cells.insert(&result);
  }

  std::vector<NeverRun> never_run() const {
    std::vector<NeverRun> all;
    for (const auto& [name, skips] : m_skips) {
      if (!m_ran.contains(name)) all.push_back({name, skips.cells.size(), skips.reason});
    }
    return all;
  }

private:
  struct Skips {
    std::set<const Result*> cells;
    std::string reason;
  };

  std::set<std::string> m_ran;
  std::map<std::string, Skips> m_skips;
};

Durations largest_first(const std::map<std::string, double>& seconds) {
  Durations durations;
  for (const auto& [name, time] : seconds) {
    if (time > 0) durations.emplace_back(name, time);
  }
  std::stable_sort(durations.begin(), durations.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return durations;
}

void add_parts(std::map<std::string, double>& parts, const Result& result) {
  double rest = result.seconds - result.download_seconds;
  parts["downloads"] += result.download_seconds;
  for (const auto& step : result.steps) {
    parts["installs"] += step.install_seconds;
    parts["the suite"] += step.suite_seconds;
    parts["step " + step.id] += step.seconds - step.install_seconds - step.suite_seconds;
    rest -= step.seconds;
  }
  parts["set-up"] += std::max(rest, 0.0);
}

}  // namespace

std::vector<NeverRun> tests_never_run(const Report& report) {
  SkipCounter counter;
  for_each_step(report, [&](const Result& result, const StepResult& step) {
    for (const auto& test : step.tests)
      counter.add(test.name, result, test.outcome == TestOutcome::skipped, test.message);
  });
  return counter.never_run();
}

std::vector<NeverRun> checks_never_run(const Report& report) {
  SkipCounter counter;
  for_each_step(report, [&](const Result& result, const StepResult& step) {
    for (const auto& check : step.checks) {
      counter.add(check.id, result, check.outcome == CheckOutcome::not_applicable, check.reason);
    }
  });
  return counter.never_run();
}

TimeSpent time_spent(const Report& report) {
  double total = 0;
  std::map<std::string, double> parts;
  std::map<std::string, double> gpus;
  for (const auto& judged : report.cells) {
    for (const auto& attempt : judged.attempts) {
      if (!attempt.result) continue;
      const auto& result = *attempt.result;
      const auto& gpu = result.stand_in ? result.stand_in->gpu : judged.cell.declared.gpu;
      total += result.seconds;
      const auto* without_name = judged.cell.declared.cuda.empty() ? "none" : "unnamed";
      gpus[gpu.empty() ? without_name : gpu] += result.seconds;
      if (&attempt == &judged.attempts.back()) {
        add_parts(parts, result);
      } else {
        parts["earlier attempts"] += result.seconds;
      }
    }
  }
  return {total, largest_first(parts), largest_first(gpus)};
}

std::vector<Addition> unplanned_additions(const Report& report) {
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> counts;
  for_each_step(report, [&](const Result&, const StepResult& step) {
    for (const auto& [name, version] : step.unplanned) ++counts[{step.id, name, version}];
  });
  std::vector<Addition> additions;
  for (const auto& [key, cells] : counts)
    additions.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), cells});
  return additions;
}

}  // namespace cumatrix::report
