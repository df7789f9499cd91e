#include "triage/answer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "cumatrix/base/text.hpp"

namespace cumatrix::triage {
namespace {

Bisection::Culprit culprit_at(const Edge& edge, std::size_t package, const Stacks& stacks) {
  const auto& move = stacks.moves()[package];
  return {move.name, move.releases[edge.passes[package]], move.releases[edge.fails[package]]};
}

std::string constraint_for(const Bisection::Culprit& culprit) {
  const auto good = *Version::parse(culprit.good), bad = *Version::parse(culprit.bad);
  if (good.compare_public(bad) == 0) return fmt::format("{}!={}", culprit.name, culprit.bad);
  // `<2.0rc2` is right, but `<2.0` would shut out 2.0rc1 too.
  const bool by_good = !culprit.untried.empty() || good.is_prerelease();
  return fmt::format("{}{}{}{}", culprit.name, good < bad ? "<" : ">", by_good ? "=" : "",
                     (by_good ? good : bad).without_local().to_string());
}

void add_culprits(const Edge& edge, int cause, const Stacks& stacks, Bisection& answer) {
  const auto packages = edge.packages();
  for (const auto package : packages) {
    auto& culprit = answer.culprits.emplace_back(culprit_at(edge, package, stacks));
    culprit.cause = cause;
    for (const auto other : packages) {
      if (other != package) culprit.in_step.push_back(stacks.moves()[other].name);
    }
    for (auto release = edge.passes[package] + 1; release < edge.fails[package]; ++release)
      culprit.untried.push_back(stacks.moves()[package].releases[release]);
  }
}

}  // namespace

void write_answer(const Found& found, const Stacks& stacks, Bisection& answer) {
  using enum Bisection::Verdict;
  answer.verdict = found.end == Found::End::found    ? release
                   : found.end == Found::End::random ? random
                                                     : stopped;
  answer.constraints_checked = found.held_back;
  int number = 0;
  for (const auto& cause : found.causes) {
    const auto first = answer.culprits.size();
    ++number;
    for (const auto& edge : cause) add_culprits(edge, number, stacks, answer);
    for (std::size_t i = 0; i < cause.front().packages().size(); ++i)
      answer.constraints.push_back(constraint_for(answer.culprits[first + i]));
    std::ranges::stable_sort(std::span(answer.culprits).subspan(first), {}, &Bisection::Culprit::name);
  }
  if (found.end != Found::End::stopped) return;
  for (const auto package : found.open.packages())
    answer.suspects.push_back(culprit_at(found.open, package, stacks));
}

void remark_on_companions(const Found& found, const Stacks& stacks, Bisection& answer) {
  for (const auto& cause : found.causes) {
    for (const auto& edge : cause) {
      const auto before = stacks.versions_at(edge.passes);
      std::vector<std::string> others;
      for (const auto& [name, version] : stacks.versions_at(edge.fails)) {
        const bool same = before.contains(name) && before.at(name) == version;
        if (!same && std::ranges::count(answer.culprits, name, &Bisection::Culprit::name) == 0)
          others.push_back(fmt::format("{} {}", name, version));
      }
      if (others.empty()) continue;
      const auto last = culprit_at(edge, edge.packages().back(), stacks);
      answer.remarks.push_back(
          fmt::format("{} {} also brings in {}", last.name, last.bad, list_in_words(others)));
    }
  }
}

std::string title_of(const Point& point, const Stacks& stacks) {
  constexpr std::size_t k_most = 4;
  std::vector<std::string> moved;
  for (std::size_t i = 0; i < point.size(); ++i) {
    if (point[i] > 0) moved.push_back(stacks.moves()[i].name + " " + stacks.moves()[i].releases[point[i]]);
  }
  if (moved.empty()) return "the good versions";
  if (moved.size() > k_most) {
    const auto more = moved.size() - k_most + 1;
    moved.erase(moved.begin(), moved.end() - (k_most - 1));
    moved.push_back(fmt::format("{} more", more));
  }
  return "the good versions, but " + list_in_words(moved);
}

}  // namespace cumatrix::triage
