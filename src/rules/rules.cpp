#include "cumatrix/rules/rules.hpp"

#include "cumatrix/base/text.hpp"
#include "cumatrix/rules/versions.hpp"

namespace cumatrix::rules {

const InstallGroup* Rules::find_group(std::string_view group_name) const {
  for (const auto& group : install) {
    if (group.name == group_name) return &group;
  }
  return nullptr;
}

const PackageRule* Rules::find_package(std::string_view package_name) const {
  for (const auto& package : packages) {
    if (package.name == package_name) return &package;
  }
  for (const auto& package : packages) {
    if (glob_match(Template::parse(package.name).render([](const std::string&) { return "*"; }),
                   package_name))
      return &package;
  }
  return nullptr;
}

const Versions::Value* Versions::find(std::string_view path) const {
  const auto found = values.find(to_lower(path));
  return found == values.end() ? nullptr : &found->second;
}

std::string Versions::text(std::string_view path) const {
  const auto* value = find(path);
  return value ? join(value->items, ",") : "";
}

}  // namespace cumatrix::rules
