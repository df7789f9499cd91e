#include "upkeep/init/found_package.hpp"

#include <fmt/format.h>

#include <set>

#include "cumatrix/config/located_values.hpp"
#include "cumatrix/packaging/name.hpp"

namespace cumatrix::upkeep {
namespace {

std::string toml_text(const config::SourceFile& file, const std::string& key) {
  const auto values = config::toml_values(file, key);
  return values.empty() ? "" : values.front().text;
}

std::string uv_index_url(const config::SourceFile& file, const std::string& name) {
  for (int i = 0;; ++i) {
    const auto key = fmt::format("tool.uv.index[{}]", i);
    if (config::toml_keys(file, key).empty()) return "";
    if (toml_text(file, key + ".name") == name) return toml_text(file, key + ".url");
  }
}

UvSource uv_source_at(const config::SourceFile& file, const std::string& key, const Path& folder) {
  std::map<std::string, std::string> given;
  for (const auto& name : config::toml_keys(file, key))
    given[name] = toml_text(file, fmt::format("{}.{}", key, name));
  UvSource source{.extra = normalize_name(given["extra"] + given["group"]),
                  .has_marker = given.contains("marker")};
  if (given.contains("git")) {
    const auto ref = given["rev"] + given["tag"] + given["branch"], below = given["subdirectory"];
    source.from = fmt::format("git+{}@{}{}", given["git"], ref.empty() ? "HEAD" : ref,
                              below.empty() ? "" : "#subdirectory=" + below);
  } else if (const auto path = (folder / given["path"]).lexically_normal();
             !given["path"].empty() && std::filesystem::is_directory(path)) {
    source.from = path.generic_string();
  } else if (given.contains("index")) {
    source.index_url = uv_index_url(file, given["index"]);
  }
  return source;
}

void read_tool_tables(const config::SourceFile& file, FoundPackage& package) {
  for (const auto& value : config::toml_values(file, "project.classifiers"))
    package.classifiers.push_back(value.text);
  package.gets_cuda_suffix = !config::toml_keys(file, "tool.rapids-build-backend").empty() &&
                             toml_text(file, "tool.rapids-build-backend.disable-cuda") != "true";
  for (const auto& name : config::toml_keys(file, "tool.uv.sources")) {
    const auto key = "tool.uv.sources." + name;
    auto& sources = package.sources[normalize_name(name)];
    const auto add = [&](const std::string& at) {
      if (config::toml_keys(file, at).empty()) return false;
      sources.push_back(uv_source_at(file, at, package.folder));
      return true;
    };
    add(key);
    for (int i = 0; add(fmt::format("{}[{}]", key, i));) ++i;
  }
}

/// Poetry's "^2.5", "2.5.1" or ">=2.5". Any other form allows every version.
SpecifierSet poetry_range(const std::string& text) {
  const auto start = text.find_first_not_of('^');
  const auto numbers =
      start == std::string::npos ? std::vector<long long>() : dotted_numbers(text.substr(start));
  auto range = text;
  if (!numbers.empty())
    range = start == 0 ? "==" + text : fmt::format(">={},<{}", text.substr(start), numbers[0] + 1);
  return SpecifierSet::try_parse(range).value_or(SpecifierSet());
}

void read_poetry_tables(const config::SourceFile& file, config::Pyproject& declared) {
  if (declared.name.empty()) declared.name = normalize_name(toml_text(file, "tool.poetry.name"));
  if (declared.is_static) return;
  for (const auto& name : config::toml_keys(file, "tool.poetry.dependencies")) {
    const auto key = "tool.poetry.dependencies." + name;
    if (!is_valid_name(name) || toml_text(file, key + ".optional") == "true") continue;
    const auto range =
        poetry_range(toml_text(file, config::toml_keys(file, key).empty() ? key : key + ".version"));
    if (name != "python") {
      declared.dependencies.push_back({Requirement::parse(name + range.to_string())});
    } else if (declared.requires_python.empty()) {
      declared.requires_python = range;
    }
  }
}

/// Its name is empty if the folder is no package.
FoundPackage read_package_in(const Path& folder, Notes& notes) {
  FoundPackage package{.folder = folder.lexically_normal().generic_string()};
  auto& declared = package.declared;
  if (const auto file = (folder / "pyproject.toml").lexically_normal(); std::filesystem::exists(file)) {
    declared = config::load_pyproject(file);
    package.has_pyproject = true;
    const config::SourceFile source{declared.file, read_file(file).value_or("")};
    read_tool_tables(source, package);
    read_poetry_tables(source, declared);
  }
  read_setuptools_files(package);
  if (declared.name.empty() && std::filesystem::exists(folder / "setup.py")) {
    const auto guess = std::filesystem::weakly_canonical(folder).filename().string();
    declared.name = is_valid_name(guess) ? normalize_name(guess) : "package";
    notes.add(fmt::format("{} computes the package's name; the rules call it {}: correct that",
                          (folder / "setup.py").lexically_normal().generic_string(), declared.name));
  }
  package.builds_against_torch |= std::ranges::any_of(
      declared.build_dependencies, [](const auto& need) { return need.requirement.name == "torch"; });
  return package;
}

void collect_packages(const Path& folder, int depth, std::vector<FoundPackage>& packages, Notes& notes) {
  auto package = read_package_in(folder, notes);
  const auto is_same = [&](const FoundPackage& other) {
    return other.declared.name == package.declared.name;
  };
  // The members of a workspace inherit its root's sources.
  auto inherited = package.sources;
  if (!package.declared.name.empty() && std::ranges::none_of(packages, is_same))
    packages.push_back(std::move(package));
  const auto first_below = packages.size();
  for (const auto& child : depth > 0 ? own_folders_in(folder) : std::vector<Path>()) {
    if (child.filename() != "test" && child.filename() != "tests")
      collect_packages(child, depth - 1, packages, notes);
  }
  for (auto i = first_below; i < packages.size(); ++i)
    packages[i].sources.insert(inherited.begin(), inherited.end());
}

}  // namespace

std::vector<Path> own_folders_in(const Path& folder) {
  static const std::set<std::string> k_foreign{"3rdparty", "benchmarks",   "build",       "dist",
                                               "docs",     "examples",     "extern",      "external",
                                               "vendor",   "node_modules", "third_party", "thirdparty"};
  std::vector<Path> children;
  for (const auto& child : std::filesystem::directory_iterator(
           folder, std::filesystem::directory_options::skip_permission_denied)) {
    const auto name = child.path().filename().string();
    std::error_code ignored;
    const auto holds = [&](const char* file) {
      return std::filesystem::exists(child.path() / file, ignored);
    };
    if (!name.starts_with('.') && !k_foreign.contains(name) && !child.is_symlink() && child.is_directory() &&
        !holds("pyvenv.cfg") && !holds(".git"))
      children.push_back(child.path());
  }
  std::ranges::sort(children);
  return children;
}

std::vector<FoundPackage> find_packages(Notes& notes) {
  std::vector<FoundPackage> packages;
  collect_packages(".", 3, packages, notes);
  if (packages.empty()) {
    throw InputError(Location{},
                     "found no pyproject.toml with a name and no setup.py, here or up to three folders below",
                     "run this in the repository's root");
  }
  for (const auto& package : packages) {
    if (package.gets_cuda_suffix || !package.declared.is_static) {
      notes.add(
          fmt::format("the dependencies of {} are known only once it is built: plan again with --wheels",
                      package.name_in_rules()));
    }
  }
  return packages;
}

}  // namespace cumatrix::upkeep
