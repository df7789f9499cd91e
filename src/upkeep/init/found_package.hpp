#pragma once

#include <map>
#include <string>
#include <vector>

#include "cumatrix/config/project.hpp"
#include "cumatrix/config/pyproject.hpp"
#include "upkeep/init/writing.hpp"

namespace cumatrix::upkeep {

/// An entry of [tool.uv.sources].
struct UvSource {
  std::string from;       ///< As the rules write a folder or a git address.
  std::string index_url;  ///< Or else this; both are empty for a form that the rules lack.
  std::string extra;      ///< The extra or group that it is limited to.
  bool has_marker = false;
};

struct FoundPackage {
  std::string folder;
  config::Pyproject declared;  ///< Without a [project] table, what setup.cfg and setup.py spell out.
  std::vector<std::string> classifiers;
  std::map<std::string, std::vector<UvSource>> sources;  ///< By package.
  bool has_pyproject = false;
  bool gets_cuda_suffix = false;  ///< Its build adds -cu12 or the like to its name.
  bool builds_against_torch = false;
  bool computes_extras = false;  ///< Its setup.py has some that cannot be read.

  std::string name_in_rules() const { return declared.name + (gets_cuda_suffix ? "-cu{cuda_major}" : ""); }
};

/// In the working directory and up to three folders below it. Throws InputError if there is none.
std::vector<FoundPackage> find_packages(Notes& notes);

/// Those that can hold the repository's own code, sorted: no hidden one, link, environment or build output.
std::vector<Path> own_folders_in(const Path& folder);

/// The lines of each key's value.
using Settings = std::map<std::string, std::vector<std::string>>;

/// Of a file such as setup.cfg or pytest.ini.
Settings ini_section(const std::string& text, const std::string& name);

/// Fills in what the folder's setup.cfg and setup.py say in plain literals. Nothing is run.
void read_setuptools_files(FoundPackage& package);

}  // namespace cumatrix::upkeep
