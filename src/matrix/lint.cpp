#include "cumatrix/matrix/lint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/rules/make_cell.hpp"

namespace cumatrix::matrix {
namespace {

class Linter {
public:
  Linter(const config::Project& project, Date today) : m_project(project), m_today(today) {}

  std::vector<Diagnostic> run() {
    const auto entries = expand(m_project);
    std::map<std::string, Location> first_seen;
    std::vector<Cell> cells;
    for (const auto& entry : entries) {
      auto cell = rules::make_cell(m_project.rules, m_project.versions, entry);
      if (const auto [first, is_new] = first_seen.emplace(cell.id, entry.origin); !is_new) {
        add({entry.origin, fmt::format("a duplicate of the row on line {}", first->second.line),
             "remove one of them"});
        continue;
      }
      check_cell(cell);
      cells.push_back(std::move(cell));
    }
    check_env_names(entries);
    check_torch_rows(cells);
    check_excludes();
    check_dates(m_project.rules.waivers, "waiver");
    check_dates(m_project.rules.allowed_failures, "allowed failure");
    check_dates(m_project.rules.expected_failures, "expected failure");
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
    const auto is_waived = [&](const std::string& kind) {
      return std::any_of(cell.waivers.begin(), cell.waivers.end(), [&](const Exemption& waiver) {
        return waiver.covers(kind) && !waiver.expired(m_today);
      });
    };
    const auto& origin = cell.entry.origin;
    for (const auto& found : check_hardware(cell.declared, m_project.rules.hardware)) {
      if (!is_waived(found.kind))
        add({origin, found.message, found.remedy, found.impossible ? Severity::error : Severity::warning});
    }
    if (cell.steps.empty() && !is_waived("no-steps")) {
      add({origin, "no step applies to this row, so it would test nothing",
           "correct the row, or add a step for it"});
    }
    if (cell.runner.ends_with('-') || cell.runner.find("--") != std::string::npos) {
      add({origin, fmt::format("the runner label '{}' has a gap", cell.runner),
           "give the row the key that the label uses", Severity::warning});
    }
    if (cell.declared.os == "linux" && !cell.declared.driver_mode.empty()) {
      add({origin, "DRIVER_MODE is for Windows alone", "remove it"});
    }
    if (cell.declared.wsl && cell.declared.has_exact_driver()) {
      add({origin, "under WSL the driver is the Windows host's, so a job cannot choose its version",
           "use DRIVER latest"});
    }
  }

  /// A misspelt variable does nothing, in silence. Without `known_env`, a name is suspect if it is one slip
  /// from a name that the rules have, or that more rows use.
  void check_env_names(const std::vector<MatrixEntry>& entries) {
    const auto& allowed = m_project.rules.known_env;
    std::vector<std::string> trusted = rules::known_row_keys();
    trusted.insert(trusted.end(), allowed.begin(), allowed.end());
    for (const auto& variable : m_project.rules.env) trusted.push_back(variable.name);
    for (const auto& step : m_project.rules.steps) {
      for (const auto& variable : step.env) trusted.push_back(variable.name);
    }
    std::map<std::string, std::vector<Location>> uses;
    for (const auto& entry : entries) {
      for (const auto& pair : entry.row.env) uses[pair.first].push_back(entry.origin);
    }
    for (const auto& use : uses) {
      const auto& name = use.first;
      if (std::any_of(trusted.begin(), trusted.end(),
                      [&](const auto& glob) { return glob_match(glob, name); }))
        continue;
      const auto meant = likely_meant(name, trusted);
      const auto twin = meant ? std::nullopt : commoner_twin(name, uses);
      for (const auto& origin : use.second) {
        if (!allowed.empty()) {
          add({origin, fmt::format("ENV has {}, which is not under known_env in the rules", name),
               meant ? fmt::format("did you mean {}?", *meant)
                     : "correct it, or add it to " + list_in_words(allowed)});
        } else if (meant || twin) {
          add({origin, fmt::format("ENV has {}, which is nearly {}", name, meant ? *meant : *twin),
               "correct it, or list the names that you use under known_env in the rules"});
        }
      }
    }
  }

  static std::optional<std::string> commoner_twin(const std::string& name,
                                                  const std::map<std::string, std::vector<Location>>& uses) {
    const auto without_digits = [](std::string text) {
      std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
      return text;
    };
    constexpr std::size_t k_shortest = 6;
    std::vector<std::string> others;
    for (const auto& [other, places] : uses) {
      if (places.size() >= uses.at(name).size() && without_digits(other) != without_digits(name))
        others.push_back(other);
    }
    return name.size() < k_shortest ? std::nullopt : likely_meant(name, others);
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
      if (cell.entry.row.get("TORCH_VER").empty() ||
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

  void check_dates(const std::vector<rules::ExemptionRule>& exemptions, std::string_view noun) {
    for (const auto& rule : exemptions) {
      if (!rule.exemption.expired(m_today)) continue;
      add({rule.exemption.origin, fmt::format("this {} ended on {}", noun, format_date(rule.exemption.until)),
           "remove it, or give it a new date", Severity::warning});
    }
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
