#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/environment/wheels.hpp"
#include "run/workspace.hpp"

namespace cumatrix::run {

/// uv or pip, kept from every index and from the user's settings.
class Installer {
public:
  /// `wanted` is "uv", "pip", or empty for either. `python`'s own pip is preferred to one on PATH.
  static std::optional<Installer> find(const std::string& wanted, const Path& python);

  const std::string& name() const { return m_name; }
  const std::string& version() const { return m_version; }

  /// Makes an empty environment in the workspace, and returns its interpreter. `python` is a path, or
  /// for uv a version to download. Throws Halt.
  Path create_environment(const std::string& python, Workspace& space, const std::string& name = "env") const;
  /// Installs these files and nothing else, in place of any other version or build of them.
  /// The environment may be any that create_environment() made. Throws Halt if a file cannot be had.
  ProcessResult install(const std::vector<Package>& packages, const Interpreter& python, Wheels& wheels,
                        Workspace& space) const;

  /// The parts of those two, for one who runs them elsewhere than in the log.
  Command creation(const std::string& python, const Path& folder) const;
  static Path python_in(const Path& folder);
  /// Of all that is not linked, which it copies to the new folder `scratch`. Each wheel must have its tree.
  Command installation(const std::vector<const Wheel*>& wheels, const Path& python,
                       const Path& scratch) const;

private:
  std::string m_name;
  std::string m_version;
  std::vector<std::string> m_command;
};

}  // namespace cumatrix::run
