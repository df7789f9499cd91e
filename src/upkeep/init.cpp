#include "cumatrix/upkeep/init.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/config/pyproject.hpp"
#include "cumatrix/upkeep/starter_workflow.hpp"

namespace cumatrix::upkeep {
namespace {

struct FoundPackage {
  std::string folder;
  config::Pyproject pyproject;

  bool has_extra_for(const std::string& toolkit) const {
    return pyproject.extras.contains("cu" + split(toolkit, '.')[0]);
  }

  /// Empty if it has none.
  std::string tests_folder() const {
    for (const char* name : {"tests", "test"}) {
      if (std::filesystem::is_directory(Path(folder) / name)) return name;
    }
    return "";
  }
};

std::string single_quoted(const std::string& text) {
  return "'" + replace_all(text, "'", "''") + "'";
}

void find_packages(const Path& folder, int depth, std::vector<FoundPackage>& packages) {
  static const std::set<std::string> k_foreign{"benchmarks",   "build", "dist",  "docs",        "examples",
                                               "node_modules", "test",  "tests", "third_party", "vendor"};
  if (const auto file = (folder / "pyproject.toml").lexically_normal(); std::filesystem::exists(file)) {
    auto pyproject = config::load_pyproject(file);
    const bool known = std::any_of(packages.begin(), packages.end(),
                                   [&](const auto& p) { return p.pyproject.name == pyproject.name; });
    if (!pyproject.name.empty() && !known)
      packages.push_back({folder.lexically_normal().generic_string(), std::move(pyproject)});
  }
  std::set<Path> children;
  for (const auto& child : std::filesystem::directory_iterator(
           folder, std::filesystem::directory_options::skip_permission_denied)) {
    const auto name = child.path().filename().string();
    const bool ours =
        !name.starts_with('.') && !k_foreign.contains(name) && child.is_directory() && !child.is_symlink();
    if (depth > 0 && ours && !std::filesystem::exists(child.path() / "pyvenv.cfg"))
      children.insert(child.path());
  }
  for (const auto& child : children) find_packages(child, depth - 1, packages);
}

std::vector<std::string> needs_among(const FoundPackage& package, const std::vector<FoundPackage>& all) {
  auto dependencies = package.pyproject.dependencies;
  for (const auto& extra : package.pyproject.extras)
    dependencies.insert(dependencies.end(), extra.second.begin(), extra.second.end());
  std::vector<std::string> needs;
  for (const auto& other : all) {
    const auto names_it = [&](const auto& dependency) {
      return dependency.requirement.name == other.pyproject.name;
    };
    if (&other != &package && std::any_of(dependencies.begin(), dependencies.end(), names_it))
      needs.push_back(other.pyproject.name);
  }
  return needs;
}

/// The toolkits of the majors that the packages' cuNN extras name, or else all.
std::vector<std::string> toolkits_for(const std::vector<FoundPackage>& packages,
                                      const PackageFacts::Starter& starter) {
  auto toolkits = starter.cuda;
  std::erase_if(toolkits, [&](const std::string& version) {
    return std::ranges::none_of(packages, [&](const FoundPackage& p) { return p.has_extra_for(version); });
  });
  return toolkits.empty() ? starter.cuda : toolkits;
}

std::vector<std::string> pythons_for(const std::vector<FoundPackage>& packages,
                                     const PackageFacts::Starter& starter) {
  const auto refused = [&](const std::string& text) {
    return std::ranges::any_of(packages, [&](const FoundPackage& p) {
      return !p.pyproject.requires_python.contains(*Version::parse(text));
    });
  };
  auto pythons = starter.python;
  std::erase_if(pythons, refused);
  if (!pythons.empty()) return pythons;
  if (!refused(starter.next_python)) return {starter.next_python};
  throw InputError(Location{},
                   fmt::format("the packages' requires-python allow no Python from {} to {} together",
                               starter.python.front(), starter.next_python));
}

std::string flow_list(std::vector<std::string> items) {
  for (auto& item : items) item = single_quoted(item);
  return "[" + join(items, ", ") + "]";
}

std::string install_rule_for(const FoundPackage& package, const std::vector<std::string>& toolkits,
                             const PackageFacts::Starter& starter) {
  const auto& pyproject = package.pyproject;
  std::vector<std::string> extras, majors;
  std::string tests = package.tests_folder().empty() ? "" : ", require: pytest";
  for (const std::string name : {"tests", "test"}) {
    if (pyproject.groups.contains(name)) tests += ", groups: " + single_quoted(package.folder + ":" + name);
    if (pyproject.groups.contains(name)) break;
    if (pyproject.extras.contains(name)) extras.push_back(name);
  }
  const auto rule = [&] {
    const auto artifact = pyproject.name + (extras.empty() ? "" : "[" + join(extras, ",") + "]");
    return "artifact: " + single_quoted(artifact) + tests;
  };
  const auto group = "own_" + replace_all(pyproject.name, "-", "_"), plain = rule();
  for (const auto& toolkit : starter.cuda) {
    if (package.has_extra_for(toolkit)) majors.push_back(split(toolkit, '.')[0]);
  }
  if (!majors.empty()) extras.insert(extras.begin(), "cu{cuda_major}");
  if (majors.size() != 1 || toolkits.size() == 1) return fmt::format("  {}: {{ {} }}\n", group, rule());
  return fmt::format("  {}:\n    - {{ when: {{ cuda_major: {} }}, {} }}\n    - {{ {} }}\n", group,
                     majors.front(), rule(), plain);
}

/// Sorted; of toolkits, the newest of each major.
std::vector<std::string> versions_in(const std::vector<MatrixEntry>& rows, const std::string& key) {
  std::map<std::pair<Version, std::string>, std::string> all;
  for (const auto& entry : rows) {
    const auto text = entry.row.get(key);
    if (text == k_no_cuda) continue;
    all[{*Version::parse(text.substr(0, text.find('t'))), text}] = text;
  }
  std::vector<std::string> versions;
  for (const auto& [order, text] : all) {
    const bool same_major = !versions.empty() && split(versions.back(), '.')[0] == split(text, '.')[0];
    if (key == row_key::cuda_ver && same_major) versions.pop_back();
    if (key == row_key::cuda_ver || order.first.release().size() == 2) versions.push_back(text);
  }
  return versions;
}

std::string rules_for(const std::vector<FoundPackage>& packages, const std::vector<std::string>& toolkits,
                      const PackageFacts::Starter& starter) {
  std::string listed, installs, steps;
  std::vector<std::string> groups;
  for (const auto& package : packages) {
    const auto& name = package.pyproject.name;
    const auto needs = needs_among(package, packages);
    listed += fmt::format("  {}: {{ path: {}{} }}\n", name, single_quoted(package.folder),
                          needs.empty() ? "" : ", needs: " + flow_list(needs));
    installs += install_rule_for(package, toolkits, starter);
    groups.push_back("own_" + replace_all(name, "-", "_"));
    if (package.tests_folder().empty()) {
      steps += fmt::format("  # {} has no tests folder, so no step runs its tests yet.\n", name);
      continue;
    }
    steps +=
        fmt::format("  - {{ id: test-{}, dir: {}, run: pytest {} --junitxml=junit.xml, junit: junit.xml }}\n",
                    name, single_quoted(package.folder), package.tests_folder());
  }
  return fmt::format(R"(packages:
{}
runner: '{{os}}-{{ARCH}}-gpu-{{GPU}}'  # The label of your GPU runners.

install:
{}  toolkit: {{ require: 'cuda-toolkit[nvrtc,cudart]=={{cuda_series}}.*' }}

steps:
  - {{ id: suite, install: [{}, toolkit], suite: true }}
{})",
                     listed, installs, join(groups, ", "), steps);
}

}  // namespace

std::vector<config::SourceFile> starter_files(const std::vector<MatrixEntry>& kept_rows,
                                              const PackageFacts::Starter& starter) {
  std::vector<FoundPackage> packages;
  find_packages(".", 3, packages);
  if (packages.empty()) {
    throw InputError(Location{},
                     "found no pyproject.toml with a [project] name, here or up to three folders below",
                     "run this in the repository's root; without [project], write the rules by hand");
  }
  const auto pythons =
      kept_rows.empty() ? pythons_for(packages, starter) : versions_in(kept_rows, row_key::py_ver);
  const auto toolkits =
      kept_rows.empty() ? toolkits_for(packages, starter) : versions_in(kept_rows, row_key::cuda_ver);
  const auto matrix = fmt::format(R"(linux:
  pull-request:
    - matrix: &axes
        ARCH: [amd64]
        PY_VER: {}
        CUDA_VER: {}
        GPU: [l4]  # The GPUs of your runners.
      cover: 1  # Each value once; 2 is each pair.
  nightly:
    - matrix: *axes
)",
                                  flow_list(pythons), flow_list(toolkits));
  const auto previous =
      toolkits.size() > 1 ? fmt::format("  prev_build: {{ version: '{}' }}\n", toolkits[toolkits.size() - 2])
                          : "";
  const auto versions = fmt::format("cuda:\n  build: {{ version: '{}' }}\n{}python:\n  supported: {}\n",
                                    toolkits.back(), previous, flow_list(pythons));
  std::vector<std::string> folders;
  for (const auto& package : packages) folders.push_back(package.folder);
  auto files = starter_workflow_files(folders);
  files.insert(files.begin(), {{"ci/test-matrix.yml", matrix},
                               {"ci/versions.yml", versions},
                               {"ci/rules.yml", rules_for(packages, toolkits, starter)}});
  return files;
}

}  // namespace cumatrix::upkeep
