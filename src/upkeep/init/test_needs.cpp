#include "upkeep/init/test_needs.hpp"

#include <fmt/format.h>

#include "cumatrix/config/requirements.hpp"

namespace cumatrix::upkeep {
namespace {

/// Each as the package would spell it and as the rules do; the most specific first.
KeyValues names_for_toolkit(const std::optional<CudaVersion>& cuda, const std::string& prefix) {
  if (!cuda) return {{prefix + "cpu", prefix + "cpu"}};
  KeyValues names;
  for (const std::string form : {"cu{cuda_major}{CUDA_VER:minor}", "cu{cuda_major}", "cuda{cuda_major}",
                                 "cuda{cuda_major}x", "cuda-{cuda_major}"}) {
    const auto with_major = replace_all(form, "{cuda_major}", std::to_string(cuda->major));
    names.emplace_back(prefix + replace_all(with_major, "{CUDA_VER:minor}", std::to_string(cuda->minor)),
                       prefix + form);
  }
  return names;
}

KeyValues test_names_for_toolkit(const std::optional<CudaVersion>& cuda) {
  auto names = names_for_toolkit(cuda, "test-");
  std::ranges::move(names_for_toolkit(cuda, "tests-"), std::back_inserter(names));
  return names;
}

bool brings_toolkit_wheels(const config::Pyproject::Dependency& dependency) {
  const auto& need = dependency.requirement;
  const auto is_for_cuda = [&](const std::string& extra) {
    return glob_match("cu*1?", extra) || extra == "ctk" || (extra == "all" && need.name.starts_with("cuda-"));
  };
  return need.name == "cuda-toolkit" || glob_match("nvidia-*-cu1?", need.name) ||
         glob_match("nvidia-cu*", need.name) || glob_match("nvidia-nv*", need.name) ||
         std::ranges::any_of(need.extras, is_for_cuda);
}

class NeedsChooser {
public:
  NeedsChooser(const FoundPackage& package, bool local_toolkit)
      : m_package(package), m_local_toolkit(local_toolkit) {
    add(package.declared.dependencies);
  }

  /// These take the first of the names that the package has, and say whether there was one.
  bool take_extra(const KeyValues& names) {
    return std::ranges::any_of(names, [&](const auto& name) {
      const auto extra = m_package.declared.extras.find(name.first);
      return extra != m_package.declared.extras.end() && take(name, extra->second, needs.extras);
    });
  }
  bool take_group(const KeyValues& names) {
    return std::ranges::any_of(names, [&](const auto& name) {
      const auto group = m_package.declared.groups.find(name.first);
      return group != m_package.declared.groups.end() && take(name, group->second.members, needs.groups);
    });
  }

  bool take_file(Notes& notes) {
    for (const char* name :
         {"tests/requirements.txt", "test/requirements.txt", "requirements-test.txt", "requirements_test.txt",
          "test-requirements.txt", "requirements/test.txt", "requirements-dev.txt", "requirements/dev.txt"}) {
      const auto file = (Path(m_package.folder) / name).lexically_normal();
      if (!std::filesystem::exists(file)) continue;
      try {
        for (const auto& line : config::load_requirements(file, {}).requirements)
          needs.requirements.push_back(line.requirement);
        needs.requirements_file = file.generic_string();
        return true;
      } catch (const InputError& error) {
        const auto& fault = error.diagnostics().front();
        notes.add(
            fmt::format("{}: {}, so this file is not installed", fault.location.to_string(), fault.message));
      }
    }
    return false;
  }

  TestNeeds needs;

private:
  bool take(const std::pair<std::string, std::string>& name, const config::Pyproject::Dependencies& members,
            std::vector<std::string>& to) {
    if (m_local_toolkit && name.first != name.second && std::ranges::any_of(members, brings_toolkit_wheels))
      return false;
    to.push_back(name.second);
    needs.chosen.push_back(name.first);
    add(members);
    return true;
  }

  /// `app[test]` among app's own requirements stands for that extra.
  void add(const config::Pyproject::Dependencies& members) {
    for (const auto& member : members) {
      const auto& need = member.requirement;
      if (std::ranges::count(needs.requirements, need) > 0) continue;
      needs.requirements.push_back(need);
      for (const auto& [name, more] : m_package.declared.extras) {
        if (need.name == m_package.declared.name && std::ranges::count(need.extras, name) > 0) add(more);
      }
    }
  }

  const FoundPackage& m_package;
  bool m_local_toolkit;
};

}  // namespace

TestNeeds TestNeeds::of(const FoundPackage& package, const std::optional<CudaVersion>& cuda,
                        bool local_toolkit, Notes& notes) {
  const KeyValues plain{{"test", "test"}, {"tests", "tests"}, {"testing", "testing"}}, dev{{"dev", "dev"}};
  NeedsChooser chooser(package, local_toolkit);
  chooser.take_extra(names_for_toolkit(cuda, ""));
  // test-cu12 need not include test, so both are taken.
  const auto for_toolkit = test_names_for_toolkit(cuda);
  bool found = chooser.take_group(plain) || chooser.take_extra(plain);
  found |= chooser.take_group(for_toolkit) || chooser.take_extra(for_toolkit);
  chooser.needs.declares_test_needs =
      found || chooser.take_file(notes) || chooser.take_group(dev) || chooser.take_extra(dev);
  return std::move(chooser.needs);
}

bool has_needs_for(const FoundPackage& package, const CudaVersion& cuda) {
  auto names = test_names_for_toolkit(cuda);
  std::ranges::move(names_for_toolkit(cuda, ""), std::back_inserter(names));
  return std::ranges::any_of(names, [&](const auto& name) {
    return package.declared.extras.contains(name.first) || package.declared.groups.contains(name.first);
  });
}

}  // namespace cumatrix::upkeep
