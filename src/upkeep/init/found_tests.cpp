#include "upkeep/init/found_tests.hpp"

#include <fmt/format.h>

#include "cumatrix/base/process.hpp"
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

/// The folders and files under a key of pytest's settings, without a final slash.
std::vector<Path> configured_paths(const Path& root, const std::string& key) {
  const auto text_of = [&](const char* file) { return read_file(root / file).value_or(""); };
  std::vector<std::string> names;
  const auto add_ini = [&](const char* file, const char* section) {
    auto settings = ini_section(text_of(file), section);
    if (names.empty()) names = split(replace_all(join(settings[key], " "), "\t", " "), ' ');
    std::erase(names, "");
  };
  const auto add_toml = [&](const char* file, const char* table) {
    const config::SourceFile source{(root / file).lexically_normal().generic_string(), text_of(file)};
    for (const auto& value : config::toml_values(source, table + key)) names.push_back(value.text);
  };
  if (std::filesystem::exists(root / "pytest.toml")) {
    add_toml("pytest.toml", "pytest.");
  } else if (std::filesystem::exists(root / "pytest.ini")) {
    add_ini("pytest.ini", "pytest");
  } else {
    add_toml("pyproject.toml", "tool.pytest.ini_options.");
    add_toml("pyproject.toml", "tool.pytest.");
    add_ini("tox.ini", "pytest");
    add_ini("setup.cfg", "tool:pytest");
  }
  std::vector<Path> paths;
  for (const auto& name : names) {
    const auto path = Path(name).lexically_normal();
    if (std::filesystem::exists(root / path))
      paths.push_back(path.has_filename() ? path : path.parent_path());
  }
  return paths;
}

/// Whether Python would find the package's own modules in this folder.
bool holds_own_modules(const Path& root, const Path& folder, const std::string& name) {
  if (!std::filesystem::is_directory(root / folder) || std::ranges::any_of(folder, is_named_for_tests))
    return false;
  if (folder == "." && std::filesystem::exists(root / "src" / replace_all(name, "-", "_"))) return false;
  return folder.filename() == "src" ||
         std::filesystem::exists(root / folder / (replace_all(name, "-", "_") + ".py")) ||
         std::ranges::any_of(own_folders_in(root / folder), [&](const Path& child) {
           return child.filename() == split(name, '-')[0] ||
                  (is_python_package(child) && !is_named_for_tests(child));
         });
}

/// The value of pytest's `pythonpath` without the folders that would hide the wheel; nothing if it has none.
std::optional<std::string> pythonpath_for_wheel(const Path& root, const std::string& name, Notes& notes) {
  std::vector<std::string> kept, hiding;
  for (const auto& folder : configured_paths(root, "pythonpath"))
    (holds_own_modules(root, folder, name) ? hiding : kept).push_back(folder.generic_string());
  if (hiding.empty()) return std::nullopt;
  notes.add(
      fmt::format("the step of {} takes {} out of pytest's pythonpath, so that its tests import the wheel",
                  name, flow_list(hiding)));
  return shell_line(kept);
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
  auto paths = configured_paths(root, "testpaths");
  std::erase(paths, Path("."));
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
  if (const auto pythonpath = pythonpath_for_wheel(root, name, notes))
    tests.arguments.insert(tests.arguments.begin(), {"-o", "pythonpath=" + *pythonpath});
  // pytest would otherwise put the checkout before the wheel on sys.path. At the end of it, a package called
  // `test` is hidden by Python's own.
  if (adds_checkout) {
    tests.arguments.insert(tests.arguments.begin(), is_python_package(root / "test")
                                                        ? "--import-mode=importlib"
                                                        : "--import-mode=append");
  }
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
