#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "plan/resolution.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {
namespace {

/// Longer lists of files or releases are summed up, unless the user asked about that package.
constexpr std::size_t k_few = 6;

class Explanation {
public:
  Explanation(const Cell& cell, Resolution& resolution, std::string package)
      : m_cell(cell), m_resolution(resolution), m_package(std::move(package)) {}

  std::string write() {
    write_row();
    for (std::size_t i = 0; i < m_cell.steps.size(); ++i) write_step(i);
    if (!m_package.empty() && !m_package_seen) {
      throw InputError({"--package"}, fmt::format("{} has no part in this cell", m_package));
    }
    return std::move(m_text);
  }

private:
  void line(std::size_t depth, const std::string& text) {
    m_text += std::string(2 * depth, ' ') + text + "\n";
  }

  static std::string at(const Location& origin) {
    return origin.file.empty() ? "" : "  (" + origin.to_string() + ")";
  }

  void write_row() {
    line(0, "Cell " + m_cell.id + at(m_cell.entry.origin));
    for (const auto* values : {&m_cell.entry.row.keys, &m_cell.entry.row.env}) {
      for (const auto& [key, value] : *values) line(1, fmt::format("{}: {}", key, value));
    }
    const TagSet tags(tag_target_of(m_cell.target));
    line(1, fmt::format("takes wheels for {} on {}", tags.abi(), tags.platform()));
    if (!m_cell.runner.empty()) line(1, "runs on " + m_cell.runner);
    for (const auto& [name, value] : m_cell.env) line(1, fmt::format("exports {}={}", name, value));
    for (const auto& constraint : m_cell.constraints)
      line(1, "is held to " + constraint.requirement + at(constraint.origin));
    for (const auto& note : m_cell.notes) line(1, note);
  }

  void write_install(const Install& install) {
    line(1, fmt::format("{}: {}{}{}", install.group, install.source,
                        install.no_deps ? ", no dependencies" : "", at(install.origin)));
    for (const auto& artifact : install.artifacts) {
      line(2, "artifact " + Requirement{.name = artifact.name, .extras = artifact.extras}.to_string());
    }
    for (const auto& text : install.requirements)
      line(2, text + (install.index ? " from index " + install.index->key() : ""));
    for (const auto& group : install.groups)
      line(2, fmt::format("group {} of {}", group.name, group.pyproject));
    if (install.floor)
      line(2, fmt::format("the oldest {} that {} allows", install.floor->package, install.floor->artifact));
  }

  void write_step(std::size_t place) {
    const auto& step = m_cell.steps[place];
    line(0, "\nStep " + step.id + at(step.origin));
    for (const auto& install : step.installs) write_install(install);
    if (place < m_resolution.solvers.size()) {
      auto& solver = m_resolution.solvers[place];
      if (const auto* solution = std::get_if<resolve::Solution>(&solver.advance())) {
        for (const auto& resolved : solution->packages)
          write_package(solver, resolved, m_resolution.steps[place]);
      } else if (m_resolution.conflict) {
        for (const auto& name : m_resolution.conflict->packages) {
          if (!wanted(name) || !(name == m_resolution.conflict->package || name == m_package)) continue;
          line(1, fmt::format("- {}, looked for in {}", name, m_resolution.provider.source_of(name)));
          write_releases(solver.explain(name));
        }
      }
    }
    if (step.suite) line(1, "then the conformance suite");
    if (!step.run.empty()) line(1, "then: " + replace_all(trim(step.run), "\n", "\n        "));
  }

  bool wanted(const std::string& name) {
    m_package_seen |= name == m_package;
    return m_package.empty() || name == m_package;
  }

  void write_package(resolve::Solver& solver, const resolve::Resolved& resolved, const ResolvedStep& step) {
    if (!wanted(resolved.name)) return;
    if (!resolved.file) return line(1, fmt::format("? {} is not built yet", resolved.name));
    const auto label = fmt::format("{} {}", resolved.name, resolved.version.to_string());
    if (std::none_of(step.changes.begin(), step.changes.end(),
                     [&](const Package& p) { return p.name == resolved.name; })) {
      return line(1, "= " + label + " stays");
    }
    line(1, fmt::format("+ {} from {}", label, m_resolution.provider.source_of(resolved.name)));
    for (const auto& by : resolved.required_by) {
      const auto who =
          by.package.empty() ? by.origin : by.package + (by.extra.empty() ? "" : "[" + by.extra + "]");
      line(3, fmt::format("{} asks for {}", who, by.requirement->to_string_without_marker()));
    }
    write_releases(solver.explain(resolved.name));
  }

  /// Neighbours refused for one reason share a line.
  void write_releases(const std::vector<resolve::ReleaseChoice>& releases) {
    for (auto first = releases.begin(); first != releases.end();) {
      auto end = std::find_if(first, releases.end(),
                              [&](const auto& release) { return release.refusal != first->refusal; });
      if (!first->files.empty() && (!m_package.empty() || std::size_t(end - first) <= k_few)) end = first + 1;
      const auto span = end - first > 1 ? " to " + (end - 1)->version.to_string() : "";
      if (!first->refusal.empty())
        line(3, fmt::format("refused {}{}: {}", first->version.to_string(), span, first->refusal));
      if (span.empty()) write_files(first->files, first->refusal.empty());
      first = end;
    }
  }

  void write_files(const std::vector<resolve::FileChoice>& files, bool taken) {
    const std::size_t depth = taken ? 3 : 4;
    std::map<std::string, std::vector<std::string>> by_refusal;
    for (const auto& file : files) by_refusal[file.refusal].push_back(file.file->filename);
    for (const auto& [refusal, names] : by_refusal) {
      if (refusal.empty()) {
        line(depth, (taken ? "took " : "would fit: ") + names.front());
      } else if (m_package.empty() && files.size() > k_few && names.size() > 1) {
        line(depth, fmt::format("refused {}: {}", count_of(names.size(), "file"), refusal));
      } else {
        for (const auto& name : names) line(depth, fmt::format("refused {}: {}", name, refusal));
      }
    }
  }

  const Cell& m_cell;
  Resolution& m_resolution;
  std::string m_package;
  bool m_package_seen = false;
  std::string m_text;
};

}  // namespace

std::string Planner::explain(const Cell& planned, const std::string& package) {
  Resolution resolution(m_resolutions->shared, planned, true);
  m_resolutions->finish({&resolution});
  return Explanation(planned, resolution, normalize_name(package)).write();
}

}  // namespace cumatrix::plan
