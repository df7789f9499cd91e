#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/build.hpp"
#include "cumatrix/packaging/requirement.hpp"
#include "cumatrix/report/emit.hpp"
#include "report/forms/deliver.hpp"

namespace cumatrix::report {
namespace {

/// Longer lists of files or releases are summed up, unless the user asked about that package.
constexpr std::size_t k_few = 6;

class Story {
public:
  Story(const Cell& cell, const Explanation& explanation) : m_in_full(explanation.one_package) {
    line(0, "Cell " + cell.id + at(cell.entry.origin));
    for (const auto* values : {&cell.entry.row.keys, &cell.entry.row.env}) {
      for (const auto& [key, value] : *values) line(1, fmt::format("{}: {}", key, value));
    }
    line(1, fmt::format("takes wheels for {} on {}", explanation.abi, explanation.platform));
    if (!cell.runner.empty()) line(1, "runs on " + cell.runner);
    for (const auto& [name, value] : cell.env) line(1, fmt::format("exports {}={}", name, value));
    for (const auto& constraint : cell.constraints)
      line(1, "is held to " + constraint.requirement +
                  (constraint.until == Exemption::k_never ? "" : " until " + format_date(constraint.until)) +
                  (constraint.reason.empty() ? "" : ": " + constraint.reason) + at(constraint.origin));
    if (cell.toolkit) {
      line(1, "has " + toolkit_in_words(*cell.toolkit) + at(cell.toolkit->origin));
      for (const auto& archive : cell.toolkit->archives) line(2, "took " + archive.file);
    }
    for (const auto& note : cell.notes) line(1, note);
    for (std::size_t i = 0; i < cell.steps.size(); ++i) write_step(cell.steps[i], explanation.steps[i]);
  }

  const std::string& text() const { return m_text; }

private:
  void line(std::size_t depth, const std::string& text) {
    m_text += std::string(2 * depth, ' ') + text + "\n";
  }

  static std::string at(const Location& origin) {
    return origin.file.empty() ? "" : "  (" + origin.to_string() + ")";
  }

  void write_step(const Step& step, const std::vector<Explanation::Choice>& choices) {
    line(0, "\nStep " + step.id + at(step.origin));
    if (step.fresh) line(1, "in an environment of its own");
    if (step.checkout) line(1, "in the sources of " + checkout_in_words(*step.checkout));
    for (const auto& install : step.installs) write_install(install);
    for (const auto& choice : choices) write_choice(choice);
    if (step.suite) line(1, "then the conformance suite");
    if (step.sanitizer) line(1, "under " + sanitizer_in_words(*step.sanitizer));
    if (!step.run.empty()) line(1, "then: " + replace_all(trim(step.run), "\n", "\n        "));
  }

  void write_install(const Install& install) {
    line(1, fmt::format("{}: {}{}{}", install.group, install.source,
                        install.no_deps ? ", no dependencies" : "", at(install.origin)));
    for (const auto* artifact : wheels_to_build(install)) line(2, "artifact " + artifact_in_words(*artifact));
    for (const auto& file : install.requirement_files) line(2, "the requirements in " + file);
    if (!install.without.empty()) line(2, "without " + list_in_words(install.without));
    for (const auto& text : install.requirements)
      line(2, text + (install.index ? " from index " + install.index->key() : ""));
    for (const auto& group : install.groups)
      line(2, fmt::format("group {} of {}", group.name, group.pyproject));
    if (install.floor)
      line(2, fmt::format("the oldest {} that {} allows", install.floor->package, install.floor->artifact));
  }

  void write_choice(const Explanation::Choice& choice) {
    using enum Explanation::State;
    const auto& [package, state, version, source, asked_for, releases] = choice;
    if (state == not_built) line(1, fmt::format("? {} is not built yet", package));
    if (state == stays) line(1, fmt::format("= {} {} stays", package, version));
    if (state == added) line(1, fmt::format("+ {} {} from {}", package, version, source));
    if (state == in_conflict) line(1, fmt::format("- {}, looked for in {}", package, source));
    for (const auto& [who, requirement] : asked_for) line(3, fmt::format("{} asks for {}", who, requirement));
    // Neighbours refused for one reason share a line.
    for (auto first = releases.begin(); first != releases.end();) {
      auto end = std::find_if(first, releases.end(),
                              [&](const auto& release) { return release.refusal != first->refusal; });
      if (!first->files.empty() && (m_in_full || std::size_t(end - first) <= k_few)) end = first + 1;
      const auto span = end - first > 1 ? " to " + (end - 1)->version : "";
      if (!first->refusal.empty())
        line(3, fmt::format("refused {}{}: {}", first->version, span, first->refusal));
      if (span.empty()) write_files(first->files, first->refusal.empty());
      first = end;
    }
  }

  void write_files(const KeyValues& files, bool taken) {
    const std::size_t depth = taken ? 3 : 4;
    std::map<std::string, std::vector<std::string>> by_refusal;
    for (const auto& [name, refusal] : files) by_refusal[refusal].push_back(name);
    for (const auto& [refusal, names] : by_refusal) {
      if (refusal.empty()) {
        line(depth, (taken ? "took " : "would fit: ") + names.front());
      } else if (!m_in_full && files.size() > k_few && names.size() > 1) {
        line(depth, fmt::format("refused {}: {}", count_of(names.size(), "file"), refusal));
      } else {
        for (const auto& name : names) line(depth, fmt::format("refused {}: {}", name, refusal));
      }
    }
  }

  bool m_in_full;
  std::string m_text;
};

}  // namespace

void emit_explanation(const Plan& plan, const Explanation& explanation, const Output& output) {
  deliver(output, [&](Format format, bool colour) {
    const auto story = format == Format::table ? Story(plan.cells.front(), explanation).text() + "\n" : "";
    return story + write_plan(plan, format, colour);
  });
}

}  // namespace cumatrix::report
