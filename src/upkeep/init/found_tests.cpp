#include "upkeep/init/found_tests.hpp"

#include <fmt/format.h>

#include "cumatrix/config/located_values.hpp"

namespace cumatrix::upkeep {
namespace {

bool is_python_package(const Path& folder) {
  return std::filesystem::exists(folder / "__init__.py");
}

std::vector<Path> test_files_in(const Path& folder, const std::string& below = "") {
  auto files = files_matching(folder, below + "test_*.py");
  for (const auto& file : files_matching(folder, below + "*_test.py"))
    files.push_back(folder / file.filename());
  return files;
}

bool is_named_for_tests(const Path& folder) {
  const auto name = folder.filename().string();
  return name == "tests" || name == "test" || name == "testing" || name.ends_with("_tests");
}

/// Below the first level that has any, only those in Python packages count: the others are of some tool.
std::vector<Path> test_folders_under(const Path& root, const std::vector<FoundPackage>& packages) {
  std::vector<Path> found;
  for (std::vector<Path> level{root}; !level.empty();) {
    const bool only_in_packages = !found.empty();
    std::vector<Path> next;
    for (const auto& folder : level) {
      for (const auto& child : own_folders_in(folder)) {
        if (std::ranges::count(packages, child.lexically_normal().generic_string(), &FoundPackage::folder) >
            0)
          continue;
        if (!is_named_for_tests(child) || test_files_in(child, "**/").empty()) {
          next.push_back(child);
        } else if (!only_in_packages || is_python_package(folder)) {
          found.push_back(child.lexically_relative(root));
        }
      }
    }
    level = std::move(next);
  }
  return found;
}

std::vector<Path> configured_test_paths(const Path& root) {
  const config::SourceFile file{"pyproject.toml", read_file(root / "pyproject.toml").value_or("")};
  std::vector<Path> paths;
  for (const char* key : {"tool.pytest.ini_options.testpaths", "tool.pytest.testpaths"}) {
    for (const auto& value : config::toml_values(file, key)) {
      if (value.text != "." && std::filesystem::exists(root / value.text)) paths.emplace_back(value.text);
    }
  }
  return paths;
}

/// Tests in a package's own modules can only be imported from where that package is installed.
std::optional<std::string> module_of_tests(const Path& root, const Path& tests) {
  const auto in_package = tests.has_parent_path() && is_python_package(root / tests.parent_path());
  if (!is_python_package(root / tests) || (!in_package && is_named_for_tests(tests))) return std::nullopt;
  std::vector<std::string> names;
  Path folder = root;
  for (const auto& part : tests) {
    folder /= part;
    if (!part.empty() && (!names.empty() || is_python_package(folder))) names.push_back(part.string());
  }
  return join(names, ".");
}

std::optional<FoundTests> tests_in(const Path& root, const std::string& name,
                                   const std::vector<FoundPackage>& packages, Notes& notes) {
  for (const auto& child : own_folders_in(root)) {
    if (is_named_for_tests(child) &&
        read_file(child / "pytest.ini").value_or("").find("--pyargs") != std::string::npos)
      return FoundTests{name, child.lexically_normal().generic_string()};
  }
  auto paths = configured_test_paths(root);
  if (paths.empty()) paths = test_folders_under(root, packages);
  for (const auto& file : paths.empty() ? test_files_in(root) : std::vector<Path>())
    paths.push_back(file.filename());
  if (paths.empty()) return std::nullopt;
  FoundTests tests{name, root.generic_string()};
  bool by_module = false, adds_checkout = std::filesystem::exists(root / "conftest.py");
  for (const auto& path : paths) {
    const auto module = module_of_tests(root, path);
    tests.arguments.push_back(module.value_or(path.generic_string()));
    by_module |= module.has_value();
    adds_checkout |= path.extension() == ".py" || is_python_package(root / path) ||
                     is_python_package(root / path.parent_path());
    if (module) notes.add(fmt::format("the tests in {} run from the wheel, which must hold them", *module));
  }
  if (by_module) tests.arguments.insert(tests.arguments.begin(), "--pyargs");
  // pytest would otherwise put the checkout before the wheel on sys.path.
  if (adds_checkout) tests.arguments.insert(tests.arguments.begin(), "--import-mode=append");
  return tests;
}

}  // namespace

std::vector<FoundTests> find_tests(const std::vector<FoundPackage>& packages, Notes& notes) {
  std::vector<FoundTests> all;
  for (const auto& package : packages) {
    auto tests = tests_in(package.folder, package.declared.name, packages, notes);
    if (!tests && packages.size() == 1) tests = tests_in(".", package.declared.name, packages, notes);
    if (tests) all.push_back(std::move(*tests));
  }
  if (all.empty() && packages.size() > 1) {
    if (auto shared = tests_in(".", packages.front().declared.name, packages, notes)) return {*shared};
  }
  for (const auto& package : packages) {
    if (std::ranges::count(all, package.declared.name, &FoundTests::package) == 0)
      notes.add(fmt::format("found no tests of {}: if it has some, add a step", package.declared.name));
  }
  return all;
}

}  // namespace cumatrix::upkeep
