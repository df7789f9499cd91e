#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cumatrix/model/row.hpp"
#include "cumatrix/packaging/specifier.hpp"

namespace cumatrix {

/// What is known of packages, and goes out of date. The rules file may add to it.
struct PackageFacts {
  /// The toolkit's wheels, by their names with no "-cuNN".
  struct Nvidia {
    int first_major_without_suffix = 0;
    std::vector<std::string> numbered_like_cuda;  ///< Their version starts with the CUDA major.
    std::vector<std::string> numbered_otherwise;
    /// The libraries that call nvJitLink: by name and toolkit series, their first version in that series.
    std::map<std::string, std::map<std::string, std::string>> linker_users;
  };

  /// The GPUs that some builds of torch have code for.
  struct TorchBuild {
    SpecifierSet torch;
    SpecifierSet cuda;  ///< Of the variant: cu128 is 12.8.
    std::optional<Arch> arch;
    int oldest_sm = 0;
    int newest_sm = 0;  ///< 0 for no limit.
    std::string fix;    ///< For any other GPU; may be empty.
  };

  /// The variant that PyPI has of some releases of torch, for x86-64 Linux.
  struct TorchDefault {
    SpecifierSet torch;
    std::string variant;  ///< "cu128".
  };

  /// NVIDIA's archives of the toolkit.
  struct Toolkit {
    /// In those releases, a component that is absent has another name or is part of another.
    struct Change {
      std::string component;
      SpecifierSet cuda;
      std::string is;
    };

    std::string url;
    std::string sanitizer;  ///< The component that holds compute-sanitizer.
    std::vector<Change> changes;
  };

  /// What `init` writes, oldest first.
  struct Starter {
    std::vector<std::string> cuda;  ///< One of each major.
    std::vector<std::string> python;
    std::string next_python;  ///< Only for packages that allow none of those.
  };

  Nvidia nvidia;
  std::vector<TorchBuild> torch_builds;  ///< The first that fits a wheel counts.
  std::vector<TorchDefault> torch_defaults;
  std::vector<std::string> torch_companions;  ///< Built once for each variant of torch.
  std::vector<std::string> classifiers;       ///< That PyPI takes, beside those of data/classifiers.txt.
  std::vector<std::string> licenses;          ///< Likewise, beside those of data/licenses.txt.
  Starter init;
  Toolkit toolkit;

  /// From data/packages.json.
  static const PackageFacts& built_in();
};

}  // namespace cumatrix
