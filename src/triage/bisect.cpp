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

/// So that the user sees whether this is the failure to search for.
void show_failure(const StepResult& step) {
  constexpr std::size_t k_most = 10;
  auto lines = last_lines(step.output, k_most);
  for (const auto& line : split(step.reason, '\n')) lines.push_back(line);
  for (const auto& line : lines) show_progress("  " + line);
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
      if (find_symptom() && (ends_differ() || find_other_good_end())) {
        do search_between();
        while (culprit_brings_the_cause());
      }
    } catch (const Stopped&) {
      m_answer.verdict = Answered::stopped;
    } catch (const SystemError& error) {
      m_answer.verdict = Answered::unknown;
      m_answer.remarks.emplace_back(error.what());
    }
    if (!m_answer.culprits.empty()) remark_on_companions(m_found, *m_stacks, m_answer);
    m_answer.tests.assign(m_symptom.checks.begin(), m_symptom.checks.end());
    m_answer.tests.insert(m_answer.tests.end(), m_symptom.tests.begin(), m_symptom.tests.end());
    if (!m_failing_anyway.empty()) {
      m_answer.remarks.push_back(fmt::format(
          "left out, for failing with the good versions too: {}{}", m_failing_anyway.front(),
          m_failing_anyway.size() > 1 ? fmt::format(" and {} more", m_failing_anyway.size() - 1) : ""));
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
    for (const auto& note : std::set(cell.notes.begin(), cell.notes.end()))
      m_answer.remarks.push_back(fmt::format("of {}, {}", option, note));
    return cell;
  }

  Cell part_of(const Cell& cell, Extent extent) const {
    const auto& step = m_symptom.step;
    auto part =
        extent == Extent::earlier_steps_too ? run::up_to_step(cell, step) : run::step_alone(cell, step);
    if (extent == Extent::failing_tests) m_symptom.narrow(part.steps.back());
    return part;
  }

  Result run_part(const Cell& cell, const std::string& title) {
    return m_trials.run(part_of(cell, m_extent), m_symptom.step, title);
  }

  Trial trial_of(const Cell& cell, const std::string& title) { return judged(run_part(cell, title)); }

  /// Of a cell that is to be the good end.
  bool is_good(const Cell& cell, const std::string& title) {
    const auto result = run_part(cell, title);
    if (judged(result) != Trial::passes) return false;
    m_symptom.compare_with_good(result);
    return true;
  }

  Trial judged(const Result& result) const {
    const auto trial = m_symptom.shown_by(result);
    constexpr std::array k_words{"passes", "fails", "cannot be tested"};
    const auto why = split(result.reason, '\n');
    show_progress(fmt::format(
        "run {} {}{}", m_trials.count(), k_words.at(static_cast<std::size_t>(trial)),
        trial != Trial::untestable
            ? ""
            : ": " + (why.empty() ? "the failing tests skip, xfail or do not run" : why.front())));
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
      show_progress(fmt::format("run {} {}", m_trials.count(), symptom ? "fails" : "passes"));
      if (!symptom) continue;
      if (m_options.run.quiet) show_failure(*std::ranges::find(result.steps, symptom->step, &StepResult::id));
      m_symptom = *symptom;
      m_answer.step = symptom->step;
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
      if (is_good(m_good, "the good versions")) return true;
    }
    if (auto result = run_part(m_good, "the good versions"); judged(result) != Trial::passes)
      m_failure_of_good = std::move(result);
    m_answer.verdict = Answered::random;
    return false;
  }

  /// The good end may fail for what it could not take from the good plan, or in only some of the tests.
  bool find_other_good_end() {
    if (!m_failure_of_good) return false;
    if (ends_differ_without_limits() || older_newcomers_pass(m_saved_good, m_good)) return true;
    m_failing_anyway = m_symptom.compare_with_good(*m_failure_of_good);
    if (!m_failing_anyway.empty()) return true;
    m_answer.verdict = why_good_fails();
    return false;
  }

  /// A pin that was raised keeps the good versions out, and the first bad release may lie below it.
  bool ends_differ_without_limits() {
    const auto names = not_kept(m_good);
    if (names.empty()) return false;
    const auto loose = without_limits_on(names, m_saved_bad);
    auto good = plan_again(m_planner, loose, m_saved_good), bad = plan_again(m_planner, loose, m_saved_bad);
    if (!good.is(Status::ready) || !bad.is(Status::ready) || not_kept(good) == names ||
        !is_good(good, "the good versions, past today's limits"))
      return false;
    m_basis = loose;
    m_good = std::move(good);
    m_bad = std::move(bad);
    m_answer.remarks = {
        fmt::format("the rules refuse the good plan's {}: the search set that aside, and a fix must too",
                    list_in_words(names))};
    return true;
  }

  /// A package that only `failing` has was never seen to pass, so this looks for a release that does, twice
  /// as far back each time. That becomes the good end.
  bool older_newcomers_pass(const Cell& before, const Cell& failing) {
    auto packages = newcomers(before, failing, m_symptom.step);
    std::erase_if(packages, [&](const Package& one) { return m_newcomers.contains(one.name); });
    std::set<std::string> tried{failing.verdict->digest};
    for (std::size_t back = 1;; back *= 2) {
      m_trials.check_time();
      auto older = with_older(m_planner, basis(), failing, packages, back);
      if (!older) return false;
      if (!older->is(Status::ready) || !tried.insert(older->verdict->digest).second) continue;
      std::vector<std::string> names, releases;
      for (const auto& now : newcomers(before, *older, m_symptom.step)) {
        const auto was = std::ranges::find(packages, now.name, &Package::name);
        if (was == packages.end() || was->version == now.version) continue;
        names.push_back(now.name);
        releases.push_back(now.name + " " + now.version);
      }
      if (names.empty() || !is_good(*older, "what failed, but " + list_in_words(releases))) continue;
      m_good = std::move(*older);
      m_newcomers.insert(names.begin(), names.end());
      m_answer.remarks.push_back("the good plan has no " + list_in_words(names, "or"));
      return true;
    }
  }

  /// Whether the release that was found only brings in another that is at fault.
  bool culprit_brings_the_cause() {
    if (m_answer.verdict != Answered::release) return false;
    for (const auto& cause : m_found.causes) {
      for (const auto& edge : cause) {
        if (older_newcomers_pass(m_stacks->cell_at(edge.passes), m_stacks->cell_at(edge.fails))) return true;
      }
    }
    return false;
  }

  /// Today's wheel is not at fault if it passes with the good plan's own steps and files.
  std::optional<Trial> todays_wheel_in_the_good_plan() {
    Cell cell;
    try {
      cell = plan_again(m_planner, m_saved_good, m_saved_good);
    } catch (const InputError&) {
      return std::nullopt;  // It names a file that the checkout no longer has.
    }
    if (!cell.is(Status::ready)) return std::nullopt;
    cell = with_files_of(m_saved_good, std::move(cell));
    if (digest_of(part_of(cell, m_extent)) == digest_of(part_of(m_good, m_extent))) return Trial::fails;
    return trial_of(cell, "the good plan, but today's wheel");
  }

  Answered why_good_fails() {
    const bool new_wheel = own_wheels(m_saved_good) != own_wheels(m_good);
    const bool had_step = std::ranges::count(m_saved_good.steps, m_symptom.step, &Step::id) > 0;
    if (!had_step) return Answered::plan;
    const auto saved = part_of(m_saved_good, m_extent);
    if (digest_of(saved) == digest_of(part_of(m_good, m_extent))) return Answered::machine;
    const auto with_new_wheel = new_wheel ? todays_wheel_in_the_good_plan() : Trial::passes;
    if (new_wheel && with_new_wheel == Trial::passes) return Answered::plan;
    const Trial trial = trial_of(m_saved_good, "the good plan as it was saved");
    if (trial == Trial::fails) return Answered::machine;
    if (trial == Trial::untestable) {
      if (new_wheel) return Answered::own_wheel_or_machine;
      m_answer.remarks.emplace_back(
          "the good versions fail here, and the good plan can no longer be run as it was saved");
      return Answered::unknown;
    }
    const bool by_wheel =
        with_new_wheel == Trial::fails || (new_wheel && is_same(saved, part_of(m_good, m_extent)));
    return by_wheel ? Answered::own_wheel : Answered::plan;
  }

  const Cell& basis() const { return m_basis ? *m_basis : m_saved_bad; }

  void search_between() {
    m_answer.culprits.clear();
    m_answer.constraints.clear();
    m_answer.constraints_checked = false;
    const auto& stacks = m_stacks.emplace(m_planner, basis(), m_good, m_bad, m_symptom.step,
                                          m_extent == Extent::earlier_steps_too);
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
    // The runs that looked for a good end leave the search its repeats, which catch a pass by chance.
    m_found = search(*this, stacks.bad_end(), m_newcomers.empty() ? m_trials.count() : 2);
    write_answer(m_found, stacks, m_answer);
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
  std::optional<Result> m_failure_of_good;
  std::vector<std::string> m_failing_anyway;
  std::set<std::string> m_newcomers;  ///< Those that the good end has taken on.
  std::optional<Stacks> m_stacks;
  Found m_found;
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
