#include "cumatrix/matrix/select.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/model/plan.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::matrix {
namespace {

constexpr std::string_view k_where_operators = "<>=!";

/// "GPU=l4,t4,cuda_major>=12,<14" has two conditions: a piece with a key before its operator starts one.
std::vector<rules::Condition> parse_where(const config::Project& project, const std::string& text) {
  const Location origin{"--where"};
  std::vector<std::pair<std::string, std::vector<std::string>>> typed;
  for (const auto& untrimmed : split(text, ',')) {
    const std::string piece(trim(untrimmed));
    const auto at = piece.find_first_of(k_where_operators);
    if (at != 0 && at != std::string::npos) {
      const bool plain = piece[at] == '=' && piece.find_first_of(k_where_operators, at + 1) != at + 1;
      typed.push_back(
          {std::string(trim(piece.substr(0, at))), {std::string(trim(piece.substr(at + (plain ? 1 : 0))))}});
    } else if (typed.empty()) {
      break;
    } else if (at == 0) {
      typed.back().second.back() += ',' + piece;
    } else {
      const bool negated = typed.back().second.back().starts_with("!=");
      typed.back().second.push_back(negated ? "!=" + piece : piece);
    }
  }
  if (typed.empty()) {
    throw InputError(origin, fmt::format("'{}' is not a key, an operator and a value", text),
                     "write GPU=l4 or 'cuda_major>=13', in quotes if it has < or >");
  }
  std::vector<rules::Condition> conditions;
  for (const auto& [key, patterns] : typed) {
    conditions.push_back({.key = config::fact_named(project, key, origin)});
    for (const auto& pattern : patterns) {
      if (const auto fault = rules::pattern_fault(pattern)) throw InputError(origin, *fault);
      auto value = rules::Template::parse(rules::usual_pattern(conditions.back().key, pattern), origin);
      for (auto& piece : value.pieces) {
        if (!piece.name.empty()) piece.name = config::fact_named(project, piece.name, origin);
      }
      conditions.back().patterns.push_back(std::move(value));
    }
  }
  return conditions;
}

/// Narrows a list of cells an option at a time, so that the one that empties it can be named.
class Narrowing {
public:
  Narrowing(const config::Project& project, std::vector<Cell> cells)
      : m_project(project), m_cells(std::move(cells)) {}

  /// Each of the values must match some cell.
  void by_any(const std::string& option, const std::string& fact, const std::vector<std::string>& values) {
    if (values.empty()) return;
    const auto facts = facts_of_cells(fact);
    for (const auto& value : values) {
      if (std::none_of(facts.begin(), facts.end(), [&](const auto& f) { return rules::fits(value, f); })) {
        refuse(shell_line({option, value}), fact, value);
      }
    }
    keep([&](std::size_t i) {
      return std::any_of(values.begin(), values.end(),
                         [&](const auto& v) { return rules::fits(v, facts[i]); });
    });
    m_applied.push_back(shell_line({option, join(values, ",")}));
  }

  void by_where(const std::string& text) {
    for (const auto& condition : parse_where(m_project, text)) {
      std::vector<bool> holds;
      for (const auto& cell : m_cells) {
        holds.push_back(condition.holds(rules::Facts(m_project.rules, m_project.versions, cell).lookup()));
      }
      if (std::find(holds.begin(), holds.end(), true) == holds.end()) {
        refuse(shell_line({"--where", text}), condition.key, condition.patterns.front().to_string());
      }
      keep([&](std::size_t i) { return holds[i]; });
    }
    m_applied.push_back(shell_line({"--where", text}));
  }

  void by_ids(const std::vector<std::string>& parts) {
    if (parts.empty()) return;
    std::set<std::string> ids;
    for (const auto& part : parts) ids.insert(find_cell(m_cells, part).id);
    keep([&](std::size_t i) { return ids.contains(m_cells[i].id); });
  }

  std::vector<Cell> take() { return std::move(m_cells); }

private:
  std::vector<std::string> facts_of_cells(const std::string& fact) const {
    std::vector<std::string> values;
    for (const auto& cell : m_cells)
      values.push_back(rules::Facts(m_project.rules, m_project.versions, cell).get(fact));
    return values;
  }

  template <typename Wanted>
  void keep(const Wanted& wanted) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < m_cells.size(); ++i) {
      if (wanted(i) && kept++ != i) m_cells[kept - 1] = std::move(m_cells[i]);
    }
    m_cells.resize(kept);
  }

  [[noreturn]] void refuse(const std::string& option, const std::string& fact,
                           const std::string& value) const {
    const auto all = facts_of_cells(fact);
    std::set<std::string> present(all.begin(), all.end());
    present.erase("");
    std::vector<std::string> values(present.begin(), present.end());
    std::string remedy = fmt::format("no cell has a value for {}", fact);
    if (constexpr std::size_t k_most = 12; values.size() > k_most) {
      values.resize(k_most);
      values.emplace_back("others");
    }
    if (!values.empty()) remedy = fmt::format("the cells' {} is {}", fact, list_in_words(values, "or"));
    if (const auto& tiers = m_project.matrix.tiers;
        fact == "tier" && std::find(tiers.begin(), tiers.end(), value) != tiers.end()) {
      remedy = "that tier is empty; " + remedy;
    }
    throw InputError(
        {},
        fmt::format("{} matches no cell{}", option, m_applied.empty() ? "" : " of " + join(m_applied, " ")),
        remedy);
  }

  const config::Project& m_project;
  std::vector<Cell> m_cells;
  std::vector<std::string> m_applied;
};

}  // namespace

std::string Selection::to_string() const {
  std::vector<std::string> words;
  const auto add = [&](const char* option, const std::vector<std::string>& values) {
    for (const auto& value : values) words.insert(words.end(), {option, value});
  };
  add("--tier", tiers);
  add("--platform", platforms);
  add("--where", where);
  add("--cell", cells);
  return shell_line(words);
}

std::vector<Cell> select(const config::Project& project, std::vector<Cell> cells,
                         const Selection& selection) {
  if (cells.empty()) {
    throw InputError(
        {project.matrix_document.file}, "the matrix has no cells",
        "add a row such as { ARCH: amd64, PY_VER: '3.13', CUDA_VER: '13.0.2' }, or exclude fewer");
  }
  Narrowing narrowing(project, std::move(cells));
  narrowing.by_any("--tier", "tier", selection.tiers);
  narrowing.by_any("--platform", "platform", selection.platforms);
  for (const auto& text : selection.where) narrowing.by_where(text);
  narrowing.by_ids(selection.cells);
  return narrowing.take();
}

}  // namespace cumatrix::matrix
