#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cumatrix/model/target.hpp"
#include "run/workspace.hpp"

namespace cumatrix::run {

struct Distribution {
  std::string version;
  std::string record;  ///< A hash of its list of files, which tells two wheels of one version apart.

  bool operator==(const Distribution&) const = default;
};
using Distributions = std::map<std::string, Distribution>;

/// What an interpreter says of itself and its environment.
struct Interpreter {
  Path executable;
  std::string implementation;
  PythonVersion version;
  std::string platform;  ///< As Platform::name() gives it, if it is one of ours.
  Path prefix;
  Path scripts;
  Path site_packages;
  Distributions packages;  ///< Empty unless they were asked for.

  /// Whether it is the target's version and ABI.
  bool suits(const Target& target) const;
  /// "cpython 3.14.0t for linux-64".
  std::string describe() const;
};

enum class Inspect { version, packages };

/// The interpreter, or why `executable` is none. Of the packages `under_test`, `record` covers every byte.
std::variant<Interpreter, std::string> inspect_interpreter(const std::string& executable,
                                                           const Workspace& space,
                                                           Inspect depth = Inspect::version,
                                                           const std::vector<std::string>& under_test = {});

/// The first one on PATH that suits the target, else one that uv has installed.
std::optional<Interpreter> find_interpreter(const Target& target, const Workspace& space);

/// Each that works, a version once.
std::vector<Interpreter> interpreters_on_path(const Workspace& space);

/// Whether uv is there, and may fetch an interpreter.
bool uv_may_download(bool offline);

/// How uv is asked for this version.
std::string uv_request(const PythonVersion& version);

}  // namespace cumatrix::run
