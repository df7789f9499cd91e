#include "cumatrix/triage/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cumatrix/base/text.hpp"
#include "cumatrix/run/one_step.hpp"
#include "triage/answer.hpp"
#include "triage/symptom.hpp"
#include "triage/trials.hpp"

namespace cumatrix::triage {
namespace {

using Answered = Bisection::Verdict;

/// How much of the cell a trial runs.
enum class Extent { failing_tests, step, earlier_steps_too };

void require_ready(const Cell& cell, const char* option) {
  if (cell.is(Status::ready)) return;
  if (!cell.verdict)
    throw InputError({option}, "this is a list of cells, not a plan", "make one with 'cumatrix plan'");
  const auto& problems = cell.verdict->problems;
  throw InputError({option},
                   fmt::format("{} is {}, so it cannot run{}", cell.id, to_string(cell.verdict->status),
                               problems.empty() ? "" : ": " + problems.front().message),
                   cell.is(Status::pending) ? "give --wheels, as 'plan' was given" : "");
}

std::set<std::string> own_wheels(const Cell& cell) {
  std::set<std::string> hashes;
  for (const auto& step : cell.steps) {
    for (const auto& package : step.packages) {
      if (!package.source.empty()) hashes.insert(package.sha256);
    }
  }
  return hashes;
}

/// A release can gain a wheel that suits the cell better than the one that was planned.
std::set<std::string> new_files(const Cell& saved, const Cell& now) {
  std::set<std::string> remarks;
  for (const auto& step : now.steps) {
    const auto twin = std::ranges::find(saved.steps, step.id, &Step::id);
    if (twin == saved.steps.end()) continue;
    for (const auto& package : step.packages) {
      const auto old = std::ranges::find(twin->packages, package.name, &Package::name);
      if (old == twin->packages.end() || package.index.empty() || old->version != package.version) continue;
      if (old->file != package.file)
        remarks.insert(fmt::format("{} has given way to {}", old->file, package.file));
    }
  }
  return remarks;
}

class Bisector : public Lab {
public:
  Bisector(const Cell& good, const Cell& bad, const Options& options, plan::Planner& planner,
           index::Client& client)
      : m_saved_good(good),
        m_saved_bad(bad),
        m_options(options),
        m_planner(planner),
        m_trials(good, bad, options, client) {}

  Bisection find() && {
    m_answer = {.cell = m_saved_bad.id, .digest = m_saved_bad.verdict->digest, .step = m_options.step};
    try {
      m_bad = plan_end(m_saved_bad, "--bad");
      m_good = plan_end(m_saved_good, "--good");
      if (find_symptom() && (ends_differ() || ends_differ_without_limits())) search_between();
    } catch (const Stopped&) {
      m_answer.verdict = Answered::stopped;
    } catch (const SystemError& error) {
      m_answer.verdict = Answered::unknown;
      m_answer.remarks.emplace_back(error.what());
    }
    if (m_answer.verdict != Answered::stopped && m_answer.verdict != Answered::unknown) m_trials.finish();
    m_answer.runs = m_trials.count();
    return std::move(m_answer);
  }

  std::optional<Point> settle(const Point& low, const Point& high, const Point& wish) override {
    if (interrupted()) throw Stopped{};
    return m_stacks->settle(low, high, wish);
  }

  Trial test(const Point& point) override {
    return trial_of(m_stacks->cell_at(point), title_of(point, *m_stacks));
  }

private:
  Cell plan_end(const Cell& versions, const char* option) {
    auto cell = plan_again(m_planner, m_saved_bad, versions);
    require_ready(cell, option);
    auto notes = new_files(versions, cell);
    notes.insert(cell.notes.begin(), cell.notes.end());
    for (const auto& note : notes) m_answer.remarks.push_back(fmt::format("of {}, {}", option, note));
    return cell;
  }

  Cell part_of(const Cell& cell, Extent extent) const {
    const auto& step = m_symptom.step;
    auto part =
        extent == Extent::earlier_steps_too ? run::up_to_step(cell, step) : run::step_alone(cell, step);
    if (extent == Extent::failing_tests) m_symptom.narrow(part.steps.back());
    return part;
  }

  Trial trial_of(const Cell& cell, const std::string& title) {
    const auto trial = m_symptom.shown_by(m_trials.run(part_of(cell, m_extent), m_symptom.step, title));
    constexpr std::array k_words{"passes", "fails", "cannot be tested"};
    show_progress(fmt::format("run {} {}", m_trials.count(), k_words.at(static_cast<std::size_t>(trial))));
    return trial;
  }

  /// One pass of the bad plan proves little, so it gets three runs.
  bool find_symptom() {
    const auto& step = m_options.step;
    for (int run = 0; run < 3; ++run) {
      const Cell part = step.empty() ? m_bad
                        : run == 0   ? run::step_alone(m_bad, step)
                                     : run::up_to_step(m_bad, step);
      const auto result = m_trials.run(part, step, "the bad versions");
      const auto symptom = Symptom::of(result, step);
      if (!symptom && exit_code_of(result.outcome) != ExitCode::ok) throw SystemError(result.reason);
      if (!symptom) continue;
      m_symptom = *symptom;
      m_answer.step = symptom->step;
      m_answer.tests.assign(symptom->checks.begin(), symptom->checks.end());
      m_answer.tests.insert(m_answer.tests.end(), symptom->tests.begin(), symptom->tests.end());
      const auto failed = run::up_to_step(part, symptom->step);
      if (run == 0 || (run == 1 && !step.empty() && !is_same(failed, part_of(m_bad, Extent::step)))) {
        m_failed = failed;
        return true;
      }
      m_answer.verdict = Answered::random;
      return false;
    }
    m_answer.verdict = Answered::passes_here;
    if (own_wheels(m_saved_bad) != own_wheels(m_bad))
      m_answer.remarks.emplace_back("today's wheel is not the bad plan's, so it may have mended the fault");
    return false;
  }

  /// Steps that only install are alike, whatever else their rules say.
  static bool is_same(const Cell& one, const Cell& other) {
    const auto work_of = [](const Cell& cell) {
      std::vector<std::tuple<std::string, bool, KeyValues>> work;
      for (const auto& step : cell.steps) {
        if (step.suite || !trim(step.run).empty()) work.emplace_back(step.run, step.suite, step.env);
      }
      return work;
    };
    return work_of(one) == work_of(other);
  }

  /// Takes the least extent in which the bad versions fail and the good ones pass.
  bool ends_differ() {
    const auto widest = part_of(m_bad, Extent::earlier_steps_too);
    for (const auto extent : {Extent::failing_tests, Extent::step, Extent::earlier_steps_too}) {
      const auto part = part_of(m_bad, extent);
      if (extent != Extent::failing_tests && is_same(part, part_of(m_bad, m_extent))) continue;
      m_extent = extent;
      if (!is_same(part, m_failed) && trial_of(m_bad, "the bad versions") != Trial::fails) {
        if (!is_same(part, widest)) continue;
        m_answer.verdict = Answered::random;
        return false;
      }
      if (trial_of(m_good, "the good versions") == Trial::passes) return true;
    }
    m_answer.verdict =
        trial_of(m_good, "the good versions") == Trial::passes ? Answered::random : why_good_fails();
    return false;
  }

  /// A pin that was raised keeps the good versions out, and the first bad release may lie below it.
  bool ends_differ_without_limits() {
    const auto names = not_kept(m_good);
    if (m_answer.verdict != Answered::plan || names.empty()) return false;
    const auto loose = without_limits_on(names, m_saved_bad);
    auto good = plan_again(m_planner, loose, m_saved_good), bad = plan_again(m_planner, loose, m_saved_bad);
    if (!good.is(Status::ready) || !bad.is(Status::ready) || not_kept(good) == names ||
        trial_of(good, "the good versions, past today's limits") != Trial::passes)
      return false;
    m_basis = loose;
    m_good = std::move(good);
    m_bad = std::move(bad);
    m_answer.remarks = {
        fmt::format("the rules refuse the good plan's {}: the search set that aside, and a fix must too",
                    list_in_words(names))};
    return true;
  }

  Answered why_good_fails() {
    const bool new_wheel = own_wheels(m_saved_good) != own_wheels(m_good);
    const bool had_step = std::ranges::count(m_saved_good.steps, m_symptom.step, &Step::id) > 0;
    if (!had_step) return Answered::plan;
    const auto saved = part_of(m_saved_good, m_extent);
    if (digest_of(saved) == digest_of(part_of(m_good, m_extent))) return Answered::machine;
    const Trial trial = trial_of(m_saved_good, "the good plan as it was saved");
    if (trial == Trial::fails) return Answered::machine;
    if (trial == Trial::untestable) {
      if (new_wheel) return Answered::own_wheel_or_machine;
      m_answer.remarks.emplace_back(
          "the good versions fail here, and the good plan can no longer be run as it was saved");
      return Answered::unknown;
    }
    return new_wheel && is_same(saved, part_of(m_good, m_extent)) ? Answered::own_wheel : Answered::plan;
  }

  void search_between() {
    const auto& stacks = m_stacks.emplace(m_planner, m_basis.value_or(m_saved_bad), m_good, m_bad,
                                          m_symptom.step, m_extent == Extent::earlier_steps_too);
    std::size_t releases = 0;
    for (const auto& move : stacks.moves()) releases += move.releases.size() - 1;
    if (releases == 0) {
      const bool alike = digest_of(part_of(m_good, m_extent)) == digest_of(part_of(m_bad, m_extent));
      m_answer.verdict = alike ? Answered::random : Answered::unknown;
      if (!alike)
        m_answer.remarks.emplace_back(
            "the two ends differ, but not in the version of a package that both have");
      return;
    }
    show_progress(fmt::format("{} moved in step {}, by {} in all", count_of(stacks.moves().size(), "package"),
                              m_symptom.step, count_of(releases, "release")));
    write_answer(search(*this, stacks.bad_end(), m_trials.count()), stacks, m_answer);
  }

  const Cell& m_saved_good;
  const Cell& m_saved_bad;
  const Options& m_options;
  plan::Planner& m_planner;
  Trials m_trials;
  Cell m_good;  ///< Both with today's wheels, and the bad plan's steps.
  Cell m_bad;
  std::optional<Cell> m_basis;  ///< What both were planned from, if not the bad plan's cell.
  Cell m_failed;                ///< The part of the bad one that showed the symptom.
  Symptom m_symptom;
  Extent m_extent = Extent::failing_tests;
  std::optional<Stacks> m_stacks;
  Bisection m_answer;
};

}  // namespace

Bisection bisect(const Cell& good, const Cell& bad, const Options& options, plan::Planner& planner,
                 index::Client& client) {
  for (const auto& [cell, option] : {std::pair(&good, "--good"), std::pair(&bad, "--bad")}) {
    require_ready(*cell, option);
    run::require_as_planned(*cell);
  }
  if (!options.step.empty()) run::find_step(bad, options.step);
  return Bisector(good, bad, options, planner, client).find();
}

}  // namespace cumatrix::triage
