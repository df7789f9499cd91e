#include <fmt/format.h>
#include <toml++/toml.h>

#include "cumatrix/base/text.hpp"
#include "cumatrix/base/url.hpp"
#include "cumatrix/config/requirements.hpp"

namespace cumatrix::config {
namespace {

using TomlView = toml::node_view<const toml::node>;

std::vector<TomlView> toml_items(TomlView list) {
  std::vector<TomlView> items;
  if (const auto* array = list.as_array()) {
    for (const auto& item : *array) items.emplace_back(item);
  }
  return items;
}

/// A lock's reader chooses no extras or groups, so each comparison with them is taken to hold.
std::string for_any_extras(const std::string& marker) {
  std::string text, comparison;
  bool of_extras = false;
  const auto close = [&](const std::string& word) {
    text += (of_extras ? "python_version >= '0' " : comparison) + word + ' ';
    comparison.clear();
    of_extras = false;
  };
  for (const auto& word : split(replace_all(replace_all(marker, "(", " ( "), ")", " ) "), ' ')) {
    if (word == "and" || word == "or" || word == "(" || word == ")") {
      close(word);
    } else {
      of_extras |= word == "extra" || word == "extras" || word == "dependency_groups";
      comparison += word + ' ';
    }
  }
  close("");
  return text;
}

std::optional<Marker> locked_marker(TomlView package) {
  std::vector<std::string> any;
  for (const auto& marker : toml_items(package["resolution-markers"]))
    any.push_back("(" + marker.value_or(std::string()) + ")");
  const std::string text = package["marker"].value_or(join(any, " or "));
  return text.empty() ? std::nullopt : std::optional(Marker::parse(for_any_extras(text)));
}

/// Of a package that the lock takes from git or from a file elsewhere; otherwise empty.
std::string locked_address(TomlView package) {
  std::string address;
  for (const auto& view : {package["source"]["git"], package["vcs"]["url"]})
    address += view ? "git+" + view.value_or(std::string()) : "";
  for (const auto& view : {package["source"]["url"], package["archive"]["url"]})
    address += view.value_or(std::string());
  return without_credentials(address);
}

std::string locked_hash(TomlView file) {
  constexpr std::string_view k_sha256 = "sha256:";
  const auto hash = file["hash"].value_or(std::string());
  return to_lower(
      file["hashes"]["sha256"].value_or(hash.starts_with(k_sha256) ? hash.substr(k_sha256.size()) : ""));
}

std::vector<std::string> locked_hashes(TomlView package) {
  auto files = toml_items(package["wheels"]);
  if (package["sdist"]) files.push_back(package["sdist"]);
  std::vector<std::string> hashes;
  for (const auto& file : files) {
    hashes.push_back(locked_hash(file));
    if (hashes.back().empty()) return {};  // Then that file may have any.
  }
  return hashes;
}

std::map<std::string, std::string> locked_wheels(TomlView package) {
  std::map<std::string, std::string> wheels;
  for (const auto& file : toml_items(package["wheels"])) {
    const auto place = file["name"].value_or(file["url"].value_or(file["path"].value_or(std::string())));
    const auto name = replace_all(replace_all(place.substr(place.rfind('/') + 1), "%2B", "+"), "%21", "!");
    if (const auto hash = locked_hash(file); hash.size() == 64) wheels[name] = hash;
  }
  return wheels;
}

/// Reads the Pythons and the environments that it was made for.
void read_scope(const std::string& file, TomlView python, TomlView environments, Lock& lock) {
  Location place;
  const auto turn_to = [&](TomlView view) {
    return place = {file, view ? static_cast<int>(view.node()->source().begin.line) : 0};
  };
  try {
    lock.python_location = turn_to(python);
    lock.requires_python = SpecifierSet::parse(python.value_or(std::string()));
    lock.environments_location = turn_to(environments);
    for (const auto& marker : toml_items(environments))
      lock.environments.push_back(Marker::parse(for_any_extras(marker.value_or(std::string()))));
  } catch (const ParseError& error) {
    throw InputError(place, error.what());
  }
}

}  // namespace

bool is_lock_file(const Path& path) {
  const auto name = path.filename().string();
  return name == "uv.lock" || name.ends_with(".py.lock") || name.ends_with(".toml");
}

Lock parse_lock(const std::string& file, std::string_view text) {
  toml::table parsed;
  try {
    parsed = toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw InputError({file, static_cast<int>(error.source().begin.line)},
                     fmt::format("not valid TOML: {}", error.description()));
  }
  const toml::table& root = parsed;
  const bool is_uvs = root["version"].value_or(0) == 1;
  if (!is_uvs && !root["lock-version"].value_or(std::string()).starts_with("1."))
    throw InputError({file}, "this is neither a uv.lock of version 1 nor a pylock.toml of version 1");
  Lock lock;
  read_scope(file, root["requires-python"], root[is_uvs ? "supported-markers" : "environments"], lock);
  for (const auto& package : toml_items(root[is_uvs ? "package" : "packages"])) {
    const bool from_index = is_uvs ? bool(package["source"]["registry"])
                                   : !package["vcs"] && !package["directory"] && !package["archive"];
    const auto address = locked_address(package);
    if (address.empty() && (!from_index || !package["version"])) continue;
    const Location location{file, static_cast<int>(package.node()->source().begin.line)};
    try {
      const auto pin = address.empty() ? "==" + package["version"].value_or(std::string()) : "";
      auto requirement = Requirement::parse(package["name"].value_or(std::string()) + pin);
      requirement.url = address;
      requirement.marker = locked_marker(package);
      lock.pins.push_back({std::move(requirement), location, locked_hashes(package), locked_wheels(package)});
    } catch (const ParseError& error) {
      throw InputError(location, error.what());
    }
  }
  return lock;
}

}  // namespace cumatrix::config
