#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "judge/rules.hpp"

// Did the tests run, or skip themselves?
namespace cumatrix::judge {
namespace {

using Words = std::vector<std::string>;
using Vocabulary = std::set<std::string_view>;

const Vocabulary k_gpus = {"gpu", "gpus", "cuda", "nvidia"};

/// "isn't" is two of them.
Words words_of(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  auto words = split(replace_all(to_lower(text) + ' ', "n t ", " not "), ' ');
  std::erase(words, "");
  return words;
}

bool has_any(const Words& words, const Vocabulary& wanted) {
  return std::ranges::any_of(words, [&](const std::string& word) { return wanted.contains(word); });
}

/// Whether the words name a GPU and say one of `verbs` of it, and nothing else. Any further word may well
/// make it another GPU, as in "needs 2 GPUs" or "no GPU with fp8".
bool says_only(const Words& words, const Vocabulary& verbs) {
  static const Vocabulary k_fillers = {
      "1",       "a",       "an",       "any",      "are",    "at",          "available", "be",
      "because", "can",     "capable",  "could",    "detect", "detected",    "device",    "devices",
      "driver",  "enabled", "error",    "find",     "for",    "found",       "here",      "host",
      "is",      "least",   "machine",  "on",       "one",    "present",     "run",       "since",
      "skip",    "skipped", "skipping", "system",   "test",   "tests",       "the",       "there",
      "these",   "this",    "to",       "torch",    "usable", "visible",     "was",       "were",
      "your",    "as",      "due",      "ca",       "in",     "environment", "runner",    "hardware",
      "runtime", "pytorch", "returned", "compiled", "built",  "with",        "current"};
  return has_any(words, k_gpus) && has_any(words, verbs) && std::ranges::all_of(words, [&](const auto& word) {
           return k_gpus.contains(word) || k_fillers.contains(word) || verbs.contains(word);
         });
}

/// "not available on CUDA" and "cannot run with a GPU" are said by a test that has found one.
bool is_about_the_test(Words words) {
  std::erase_if(
      words, [](const auto& word) { return word == "a" || word == "an" || word == "the" || word == "this"; });
  const auto gpu = std::ranges::find_if(words, [](const auto& word) { return k_gpus.contains(word); });
  return gpu != words.begin() && has_any({gpu[-1]}, {"on", "for", "in", "with"}) &&
         !has_any(words, {"compiled", "built"});
}

/// "CUDA is not available", "no GPU found, skipping the kernels".
bool found_no_gpu(const std::string& reason) {
  static const Vocabulary k_absent = {"no", "not", "cannot", "unavailable", "missing", "false", "without"};
  if (has_any(words_of(reason), {"or", "if", "when", "unless", "only"})) return false;
  auto clauses = reason;
  for (const char* mark : {",", ";", ":", ". ", " - ", " ("}) clauses = replace_all(clauses, mark, "\n");
  return std::ranges::any_of(split(clauses, '\n'), [](const std::string& clause) {
    const auto words = words_of(clause);
    // "runs without a GPU" is a test for machines that have none, and "cannot run without" the reverse.
    const bool wants_none = has_any(words, {"without"}) && !has_any(words, {"not", "cannot"});
    return says_only(words, k_absent) && !is_about_the_test(words) && !wants_none;
  });
}

/// "requires CUDA", which a test also says of its variant for the CPU.
bool wanted_a_gpu(const std::string& reason) {
  return says_only(words_of(reason), {"need", "needs", "needed", "require", "requires", "required"});
}

using SkipCounts = std::map<std::string, std::size_t>;

SkipCounts skips_of(const StepResult& step) {
  SkipCounts counts;
  for (const auto& test : step.tests) {
    if (test.outcome == TestOutcome::skipped) ++counts[first_line(test.message)];
  }
  return counts;
}

std::size_t total_of(const SkipCounts& counts) {
  std::size_t total = 0;
  for (const auto& entry : counts) total += entry.second;
  return total;
}

/// A line for each of the commonest.
std::string commonest_reasons(const SkipCounts& counts) {
  constexpr std::size_t k_most = 3;
  std::vector<std::pair<std::string, std::size_t>> reasons(counts.begin(), counts.end());
  std::erase_if(reasons, [](const auto& reason) { return reason.first.empty(); });
  std::ranges::stable_sort(reasons, [](const auto& a, const auto& b) { return a.second > b.second; });
  std::string lines;
  for (std::size_t i = 0; i < std::min(reasons.size(), k_most); ++i)
    lines += fmt::format("\n  {} skipped: {}", reasons[i].second, reasons[i].first);
  return lines;
}

bool hides_the_gpu(const StepFacts& facts) {
  bool hidden = false;
  for (const auto* variables : {&facts.cell.env, &facts.planned.env}) {
    for (const auto& [name, value] : *variables) {
      if (name == "CUDA_VISIBLE_DEVICES") hidden = value.empty() || value == "-1";
    }
  }
  return hidden;
}

}  // namespace

void enough_tests_ran(const StepFacts& facts, Objections& found) {
  const auto& step = facts.step;
  // The first release took an xfail for a skip.
  const MinTests least = facts.result.version.empty() ? MinTests{.percent = 0} : facts.planned.min_tests;
  const bool has_tests =
      !facts.planned.junit.empty() || step.ran_pytest || facts.planned.min_tests != MinTests{};
  if (!has_tests || trim(facts.planned.run).empty()) return;
  // Whatever else failed the step explains why it has too few tests, but not why they skipped.
  const bool failed_anyway =
      !step.faults.empty() || (facts.result.version.empty() && step.outcome != StepOutcome::passed);
  const auto skips = skips_of(step);
  if (failed_anyway && skips.empty()) return;
  const auto all = step.tests.size(), ran = all - total_of(skips);
  const bool too_few = std::cmp_less(ran, least.count);
  if (!too_few && 100 * static_cast<double>(ran) >= least.percent * static_cast<double>(all)) return;
  const auto line =
      ran == 0 ? fmt::format("no test ran: {} skipped", count_of(all, "test"))
               : fmt::format("only {} of {} ran, and `min_tests` is {}", ran, count_of(all, "test"),
                             too_few ? std::to_string(least.count) : fmt::format("{}%", least.percent));
  found.push_back({line + (facts.result.version.empty() ? "" : commonest_reasons(skips))});
}

void tests_found_the_gpu(const StepFacts& facts, Objections& found) {
  if (facts.cell.declared.gpu.empty() || facts.result.version.empty() || hides_the_gpu(facts) ||
      is_accepted(facts.cell, "gpu-not-found"))
    return;
  SkipCounts certain, likely;
  for (const auto& skip : skips_of(facts.step)) {
    if (found_no_gpu(skip.first)) certain.insert(skip);
    if (wanted_a_gpu(skip.first)) likely.insert(skip);
  }
  if (10 * total_of(likely) >= facts.step.tests.size()) certain.merge(likely);
  if (certain.empty()) return;
  found.push_back({fmt::format(
      "{} found no GPU, and the row has GPU {}{}\n"
      "fix: install builds for CUDA, and let the tests see the GPU\n"
      " or: `accept` it if it is by design (check: gpu-not-found)",
      count_of(total_of(certain), "test"), facts.cell.declared.gpu, commonest_reasons(certain))});
}

}  // namespace cumatrix::judge
