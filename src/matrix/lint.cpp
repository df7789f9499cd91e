#include "cumatrix/matrix/lint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/row.hpp"
#include "cumatrix/checks/waivers.hpp"
#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/rules/make_cell.hpp"
#include "matrix/misspelt_names.hpp"

namespace cumatrix::matrix {
namespace {

/// Equal for rows that differ only in spelling out a default.
std::string job_of(const Cell& cell) {
  auto entry = cell.entry;
  std::erase_if(entry.row.keys,
                [](const auto& pair) { return pair.second == rules::value_when_absent(pair.first); });
  return rules::cell_id(entry);
}

class Linter {
public:
  Linter(const config::Project& project, Date today) : m_project(project), m_today(today) {}

  std::vector<Diagnostic> run() {
    const auto entries = expand(m_project);
    std::map<std::string, Location> first_seen;
    std::vector<Cell> cells;
    for (const auto& entry : entries) {
      auto cell = rules::make_cell(m_project.rules, m_project.versions, entry);
      if (const auto [first, is_new] = first_seen.emplace(job_of(cell), entry.origin); !is_new) {
        add({entry.origin, fmt::format("a duplicate of the row on line {}", first->second.line),
             "remove one of them"});
        continue;
      }
      check_cell(cell);
      cells.push_back(std::move(cell));
    }
    check_blocks(entries);
    for (const auto& fault : misspelt_names(m_project, entries)) add(fault);
    check_torch_rows(cells);
    check_tma_builder(cells);
    check_excludes();
    check_dates(m_project.rules.waivers, "waiver");
    check_dates(m_project.rules.allowed_failures, "allowed failure");
    check_dates(m_project.rules.expected_failures, "expected failure");
    for (const auto& rule : m_project.rules.constraints) {
      if (!rule.require.empty()) check_date(rule.require.front().location, rule.until, "constraint");
    }
    for (const auto& warning : rules::unmatched_rules(m_project.rules, m_project.versions, entries))
      add(warning);
    for (const auto& fault : unmet_coverage(m_project, cells)) add(fault);
    return std::move(m_found);
  }

private:
  /// A block's many rows would each say the same.
  void add(const Diagnostic& diagnostic) {
    if (m_said.emplace(diagnostic.location, diagnostic.message).second) m_found.push_back(diagnostic);
  }

  void check_cell(const Cell& cell) {
    const auto& origin = cell.entry.origin;
    const auto say = [&](const std::vector<Finding>& findings, Severity severity) {
      for (const auto& found : findings) {
        if (!checks::waiver_for(cell.waivers, found, m_today))
          add({origin, found.message, found.fixes.front(), severity});
      }
    };
    const auto found = checks::check_row(cell, m_project.rules.hardware);
    say(found.warnings, Severity::warning);
    say(found.problems, Severity::error);
    const auto installs = [](const Step& step) { return !step.installs.empty(); };
    if (!cell.runs_anything() && std::ranges::any_of(cell.steps, installs)) {
      add({origin, "this row only installs", "give a step `suite: true` or a command", Severity::warning});
    }
    if (cell.runner.empty() && !m_project.rules.runner.empty()) {
      add({origin, "no `runner` applies to this row", "end the list with a label for all others",
           Severity::warning});
    }
    if (cell.runner.ends_with('-') || cell.runner.find("--") != std::string::npos) {
      add({origin, fmt::format("the runner label '{}' has a gap", cell.runner),
           "give the row the key that the label uses", Severity::warning});
    }
    check_machine(cell.declared, origin);
  }

  /// Rows that no runner could fit, or that leave open what it can do.
  void check_machine(const Declared& declared, const Location& origin) {
    const bool windows = declared.os == Os::windows;
    if (!windows && !declared.driver_mode.empty()) {
      add({origin, "DRIVER_MODE is for Windows alone", "remove it"});
    }
    if (windows && declared.wsl) {
      add({origin, "a job under WSL runs on Linux", "move the row under `linux`, with no DRIVER_MODE"});
    } else if (windows && !declared.gpu.empty() && declared.driver_mode.empty()) {
      add({origin, "this Windows row has a GPU but no DRIVER_MODE, which decides what the GPU can do",
           "add TCC, WDDM or MCDM, as `cumatrix doctor` names it on the runner"});
    }
    if (declared.wsl && declared.has_exact_driver()) {
      add({origin, "under WSL the driver is the Windows host's, so a job cannot choose its version",
           "use DRIVER latest"});
    }
    // MIG came with 8.0, and the other chips of that generation lack it.
    if (declared.partition == "mig" && declared.sm != 0 && declared.sm != 80 && declared.sm < 90) {
      add({origin, fmt::format("GPU {} cannot be cut into MIG slices", declared.gpu),
           "remove GPU_PARTITION, or set it to vgpu"});
    }
  }

  void check_tma_builder(const std::vector<Cell>& cells) {
    const auto asks = [](const Cell& cell) { return !cell.tma_builder.empty(); };
    const auto can_tell = [&](const Cell& cell) {
      return asks(cell) && (cell.declared.sm == 0 || cell.declared.sm >= 90) &&
             std::ranges::any_of(cell.steps, &Step::suite);
    };
    const auto first = std::ranges::find_if(cells, asks);
    if (first == cells.end() || std::ranges::any_of(cells, can_tell)) return;
    add({first->entry.origin,
         "`tma_builder` is never checked: no row that has it runs the suite on a GPU with TMA",
         "give it to a row with compute capability 9.0 or more and a `suite` step, or remove it",
         Severity::warning});
  }

  void check_blocks(const std::vector<MatrixEntry>& entries) {
    if (entries.empty())
      return add(
          {{m_project.matrix_document.file}, "the matrix has no cells", "add a row, or exclude fewer"});
    std::set<Location> origins;
    for (const auto& entry : entries) origins.insert(entry.origin);
    for (const auto& block : m_project.matrix.blocks) {
      // The tier's other rows may leave a cover nothing to add.
      if (!block.product || block.product->cover || origins.contains(block.entry.origin)) continue;
      add({block.entry.origin, "the excludes leave this block no row", "exclude fewer, or remove it",
           Severity::warning});
    }
  }

  void check_torch_rows(const std::vector<Cell>& cells) {
    const auto names_torch = [](const Install& install) {
      return std::any_of(install.requirements.begin(), install.requirements.end(),
                         [](const auto& text) { return text.starts_with("torch"); });
    };
    for (const auto& cell : cells) {
      const auto installs_torch = [&](const Step& step) {
        return std::any_of(step.installs.begin(), step.installs.end(), names_torch);
      };
      if (cell.entry.row.get(row_key::torch_ver).empty() ||
          std::any_of(cell.steps.begin(), cell.steps.end(), installs_torch))
        continue;
      return add({cell.entry.origin, "this row has a TORCH_VER, but no rule installs torch",
                  "require 'torch=={TORCH_VER}' in a rule", Severity::warning});
    }
  }

  void check_excludes() {
    for (const auto& block : m_project.matrix.blocks) {
      if (!block.product) continue;
      for (const auto& exclude : block.product->excludes) {
        if (!forbidden_by(m_project, block, exclude).empty()) continue;
        add({exclude.location, "this exclude matches nothing", "remove it, or correct its selector",
             Severity::warning});
      }
    }
  }

  void check_date(const Location& origin, Date until, std::string_view noun) {
    if (m_today <= until) return;
    add({origin, fmt::format("this {} ended on {}", noun, format_date(until)),
         "remove it, or give it a new date", Severity::warning});
  }

  void check_dates(const std::vector<rules::ExemptionRule>& exemptions, std::string_view noun) {
    for (const auto& rule : exemptions) check_date(rule.exemption.origin, rule.exemption.until, noun);
  }

  const config::Project& m_project;
  Date m_today;
  std::vector<Diagnostic> m_found;
  std::set<std::pair<Location, std::string>> m_said;
};

}  // namespace

std::vector<Diagnostic> lint(const config::Project& project, Date today) {
  return Linter(project, today).run();
}

}  // namespace cumatrix::matrix
