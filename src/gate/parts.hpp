#pragma once

#include <set>

#include "cumatrix/gate/gate.hpp"

namespace cumatrix::gate {

/// The matrix's cells, unless --python asks about other targets alone. Then the gate's own: one for each
/// promised Python and platform or, with a release, for each of those with each package, plain and with
/// each extra. What the options do not promise comes from the rules, else from the matrix.
Plan list_cells(const plan::Planner& planner, const Options& options);

/// What --tag says.
struct ReleaseTag {
  std::string text;
  std::string package;  ///< Empty unless it names one of the release.
  Version version;

  /// Takes "v1.7.0", "app-v1.7.0", "refs/tags/app/1.7.0" and the like. Throws InputError.
  static ReleaseTag parse(const std::string& text, const std::vector<std::string>& packages);
};

/// A platform tag without its OS version: "linux-64", "musllinux-aarch64", "macos-arm64", "any".
std::vector<std::string> platforms_of_tag(const std::string& tag);
/// The newest final release below ours that has a wheel which is not yanked; null if there is none.
const Listing::Release* last_release(const Listing& own, const Listing& published);

// Each of these checks one package of the release, `own`, and adds what it finds to the plan.
void check_tag(const ReleaseTag& tag, const Listing& own, Plan& plan);
void check_siblings(const index::WheelFolder& release, const Listing& own, Plan& plan);
void check_losses(const index::WheelFolder& release, const Listing& own, const Listing& published,
                  const std::set<std::string>& announced, const PackageFacts& facts, Plan& plan);
/// For an upload at `time`. `published` is null if the index does not have the project.
void check_for_pypi(const index::WheelFolder& release, const Listing& own, const Listing* published,
                    const rules::Rules& rules, Timestamp time, Plan& plan);

/// Reads the device code of the last release, which is on `index`.
std::vector<Finding> check_lost_gpus(const plan::Planner& planner, const IndexRef& index, const Listing& own,
                                     const Listing& published, const std::set<std::string>& announced);

/// Checks a release as a whole, as often as a gate waits. Each file is fetched from the index only once.
class ReleaseCheck {
public:
  ReleaseCheck(const plan::Planner& planner, const Options& options, IndexRef index);

  /// Adds what is wrong to the plan.
  void add_to(Plan& plan);

private:
  /// `published` is null if the index does not have the project.
  void check_uploads(const Listing& own, const Listing* published, Plan& plan);
  void check_kinds_of_file(const Listing& own, const Listing& published, Plan& plan);

  const plan::Planner& m_planner;
  const index::WheelFolder& m_release;
  index::Index& m_client;
  IndexRef m_index;
  bool m_must_be_published;
  std::optional<ReleaseTag> m_tag;
  std::set<std::string> m_announced;  ///< Platforms, Pythons, glibcs and GPUs that are given up.
  std::set<std::string> m_confirmed;  ///< Files that the index has served with our bytes.
};

/// The release's packages in rounds, each after those that it needs. The gate's own `cells`, planned,
/// show what a package needs by way of others on the index. A cycle is broken at its extras if it can be,
/// and else goes up in one round.
std::vector<std::vector<std::string>> upload_rounds(const index::WheelFolder& release,
                                                    const std::vector<Cell>& cells);

}  // namespace cumatrix::gate
