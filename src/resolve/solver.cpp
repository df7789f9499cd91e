#include "cumatrix/resolve/solver.hpp"

#include <utility>

#include "resolve/results.hpp"

namespace cumatrix::resolve {

bool Request::is_offered(const DistributionFile& file) const {
  if (file.yanked || (exclude_newer && file.upload_time && *file.upload_time >= *exclude_newer)) return false;
  return SpecifierSet::try_parse(file.requires_python).value_or(SpecifierSet()).contains(python);
}

class Solver::Impl {
public:
  Impl(Request request, Provider& provider) : m_table(std::move(request), provider), m_search(m_table) {}

  const Outcome& advance() {
    if (!std::holds_alternative<Waiting>(m_outcome)) return m_outcome;
    m_result = m_search.advance();
    if (const auto* selection = std::get_if<Selection>(&m_result))
      m_outcome = make_solution(m_table, *selection);
    if (const auto* refutation = std::get_if<Refutation>(&m_result))
      m_outcome = make_conflict(m_table, *refutation);
    if (const auto* failure = std::get_if<Failure>(&m_result)) m_outcome = *failure;
    return m_outcome;
  }

  std::vector<ReleaseChoice> explain(const std::string& name) {
    Project& project = m_table.project(name);
    if (project.unbuilt) return {};
    std::vector<const Requirement*> requirements;
    for (const Root* root : project.roots) requirements.push_back(&root->requirement);
    for (const Root* root : project.constraints) requirements.push_back(&root->requirement);
    std::optional<std::size_t> taken;
    if (const auto* solution = std::get_if<Solution>(&m_outcome)) {
      for (const Resolved& package : solution->packages) {
        if (package.name != name) continue;
        taken = std::get<Selection>(m_result).at(&project);
        for (const Requirer& by : package.required_by) requirements.push_back(by.requirement);
      }
    } else if (const auto* refutation = std::get_if<Refutation>(&m_result)) {
      add_sole_demand(project, *refutation, requirements);
    }
    return release_choices(m_table, project, requirements, taken, unmet_dependencies(project));
  }

private:
  std::vector<const Fact*> unmet_dependencies(const Project& parent) const {
    std::vector<const Fact*> unmet;
    if (const auto* refutation = std::get_if<Refutation>(&m_result)) unmet = *refutation;
    if (const auto* selection = std::get_if<Selection>(&m_result)) {
      for (const Fact& fact : m_search.facts()) {
        const auto chosen = selection->find(fact.project);
        if (chosen == selection->end() || !fact.versions.contains(chosen->second)) unmet.push_back(&fact);
      }
    }
    std::erase_if(unmet, [&](const Fact* fact) { return fact->parent != &parent; });
    return unmet;
  }

  /// In a conflict no release is settled, so a dependency binds only if all that state one agree.
  static void add_sole_demand(const Project& project, const Refutation& refutation,
                              std::vector<const Requirement*>& requirements) {
    const Requirement* sole = nullptr;
    for (const Fact* fact : refutation) {
      if (fact->project != &project || fact->kind != Fact::Kind::dependency) continue;
      if (sole != nullptr && sole->specifiers != fact->requirement->specifiers) return;
      sole = fact->requirement;
    }
    if (sole != nullptr) requirements.push_back(sole);
  }

  ProjectTable m_table;
  Search m_search;
  Search::Result m_result;
  Outcome m_outcome;
};

Solver::Solver(Request request, Provider& provider)
    : m_impl(std::make_unique<Impl>(std::move(request), provider)) {}
Solver::Solver(Solver&&) noexcept = default;
Solver& Solver::operator=(Solver&&) noexcept = default;
Solver::~Solver() = default;

const Outcome& Solver::advance() {
  return m_impl->advance();
}

std::vector<ReleaseChoice> Solver::explain(const std::string& name) {
  return m_impl->explain(name);
}

}  // namespace cumatrix::resolve
