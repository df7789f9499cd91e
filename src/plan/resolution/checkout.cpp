// The sources of another project, which a step tests at the planned version.
#include <fmt/format.h>

#include <algorithm>
#include <variant>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/packaging/name.hpp"
#include "plan/resolution/resolution.hpp"

namespace cumatrix::plan {
namespace {

/// The `ref` of the step's checkout for these versions, or nothing if it names a package that has none. The
/// request then keeps those that it names, so that the groups at a tag cannot move the release away from it.
std::optional<std::string> pin_and_fill_ref(const Step& step,
                                            const std::map<std::string, std::string>& versions,
                                            resolve::Request& request) {
  std::string ref = step.checkout->ref;
  const auto opening = fmt::format("{{{}", rules::Rules::k_resolved);
  for (auto at = ref.find(opening); at != std::string::npos; at = ref.find(opening)) {
    const auto size = ref.find('}', at) - at;
    const auto found = versions.find(normalize_name(ref.substr(at + opening.size(), size - opening.size())));
    if (found == versions.end()) return std::nullopt;
    const auto& [name, version] = *found;
    // A local label, such as torch's +cu130, is no part of a tag.
    ref.replace(at, size + 1, version.substr(0, version.find('+')));
    request.constraints.push_back(
        {Requirement::parse(fmt::format("{}=={}", name, version)), "the checkout of step " + step.id});
  }
  return ref;
}

/// Adds the dependency groups at `ref` to the request. Gives the commit.
std::variant<std::string, Finding> ask_for_checkout(Shared& shared, const Step& step, const std::string& ref,
                                                    resolve::Request& request) {
  const Checkout& checkout = *step.checkout;
  const auto lacking = [&](const std::string& what, const std::string& fix) {
    return checks::finding(checks::Kind::no_sources, what, fix, {}, step.origin);
  };
  std::vector<std::string> paths;
  for (const auto& group : checkout.groups) paths.push_back(group.pyproject);
  const auto& sources = shared.client.git_sources(checkout.git, ref, paths);
  if (sources.state == State::absent) return lacking(sources.reason, "correct the step's `ref`");
  if (sources.state != State::ready) return checks::finding(checks::Kind::index_failure, sources.reason);

  request.left_out.insert(checkout.without.begin(), checkout.without.end());
  for (const auto& group : checkout.groups) {
    const auto file = sources.files.find(group.pyproject);
    if (file == sources.files.end())
      return lacking(fmt::format("{} has no {} at {}", checkout.git, group.pyproject, ref),
                     "correct the step's `groups`");
    // A fault in another project's file stops only the cells that need it.
    try {
      const auto pyproject =
          config::parse_pyproject(fmt::format("{}:{}", ref, group.pyproject), file->second);
      for (const auto& member : pyproject.group(group.name, step.origin)) {
        if (std::ranges::none_of(checkout.without,
                                 [&](const auto& glob) { return glob_match(glob, member.requirement.name); }))
          request.roots.push_back({member.requirement, member.location.to_string()});
      }
    } catch (const InputError& error) {
      const auto& fault = error.diagnostics().front();
      return lacking(fmt::format("in {}, {}", checkout.git, fault.message), fault.remedy);
    }
  }
  return sources.commit;
}

}  // namespace

bool Resolution::take_checkout(const resolve::Solution& solution) {
  const auto& step = m_cell.steps[steps.size()];
  if (!step.checkout || checkouts.contains(step.id)) return false;
  std::map<std::string, std::string> versions;
  for (const auto& [name, installed] : m_installed) versions[name] = installed.version;
  for (const auto& resolved : solution.packages) {
    if (resolved.file) versions[resolved.name] = resolved.version.to_string();
  }
  const auto ref = pin_and_fill_ref(step, versions, m_request);
  if (!ref) return false;
  auto read = ask_for_checkout(m_shared, step, *ref, m_request);
  if (auto* lacking = std::get_if<Finding>(&read)) {
    problem = std::move(*lacking);
  } else {
    auto& taken = checkouts[step.id] = *step.checkout;
    taken.ref = *ref;
    taken.commit = std::get<std::string>(read);
  }
  return true;
}

}  // namespace cumatrix::plan
