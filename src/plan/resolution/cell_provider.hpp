#pragma once

#include <map>
#include <string>
#include <vector>

#include "cumatrix/config/pyproject.hpp"
#include "cumatrix/config/requirements.hpp"
#include "cumatrix/plan/planner.hpp"
#include "cumatrix/resolve/provider.hpp"

namespace cumatrix::plan {

/// What all the resolutions of one planner share.
struct Shared {
  const WheelSources& wheels;
  const index::WheelFolder* release;  ///< As Planner::release().
  index::Index& client;
  const Options& options;
  std::map<std::string, config::Pyproject> pyprojects;
  /// A release's files together with an index's, by package and the index's listing.
  std::map<std::pair<std::string, std::shared_ptr<const Listing>>, std::shared_ptr<const Listing>> merged;
  std::map<std::string, config::RequirementsFile> requirement_files;
  std::map<std::string, config::Lock> locks;

  /// Reads each file once. Throws InputError at `named_at` if it is absent.
  const config::Pyproject& pyproject(const std::string& path, const Location& named_at);
  bool is_under_test(const Cell& cell, const std::string& name) const;
};

/// Answers for one cell: each package comes from its wheel folder, the index that it is bound to,
/// or the default index.
class CellProvider : public resolve::Provider {
public:
  /// The wheels of a package that comes from a wheel folder.
  struct Built {
    std::string source;
    const index::WheelFolder* folder = nullptr;
    std::shared_ptr<const Listing> listing;  ///< Null if the folder has none.
    std::string built_from;                  ///< Of a dependency.
  };

  /// The files that will do, of the versions that a line allows. It says nothing of other versions.
  struct Hashes {
    SpecifierSet versions;
    std::vector<std::string> allowed;
  };

  /// What the steps of one environment have settled.
  struct Bindings {
    std::vector<IndexRef> preferred;
    std::map<std::string, IndexRef> indexes;
    std::map<std::string, Built> artifacts;
    std::map<std::string, std::map<Location, Hashes>> hashes;  ///< By package and the line that gives them.
    std::map<std::string, std::string> locked_wheels;          ///< A lock's hashes, by file name.
  };

  CellProvider(Shared& shared, const Cell& cell);

  Bindings& bindings() { return m_bindings; }

  /// Bindings hold for the later steps too. An artifact is never unbound.
  void bind(const std::string& name, const IndexRef& index);
  void bind_artifact(const std::string& name, Built wheels);
  /// The indexes to try, before the default one, for packages that are not bound.
  void prefer(const std::vector<IndexRef>& indexes);

  Answer<Listing> listing(const std::string& name) override;
  Answer<CoreMetadata> metadata(const std::string& name, const DistributionFile& wheel) override;
  void expect(const std::string& name, const DistributionFile& wheel) override;
  std::string source_of(const std::string& name) const override;

  /// A chosen file as a plan names it. Binds the package to where the file came from.
  Package adopt(const std::string& name, const Version& version, const DistributionFile& file);
  /// The index's, or else a lock's; empty if neither gives one.
  std::string hash_of(const DistributionFile& file) const;
  /// The line whose hashes rule out this file of an index; null if none does.
  const Location* refuses_hash(const std::string& name, const DistributionFile& file) const;
  /// Has the client ask again about the pages that it answered from its cache; true if there were any.
  bool revalidate();
  /// Likewise, for the packages that no index had, and that a solution may have gone round.
  bool revalidate_absent();
  /// Whether the default index has served no page, at an address that lacks the usual /simple/.
  bool suspects_address() const;
  /// Null if that package's page was never read.
  std::shared_ptr<const Listing> seen(const std::string& name) const;

private:
  struct Page {
    IndexRef index;
    std::shared_ptr<const Listing> listing;
  };

  Answer<Listing> ask(const IndexRef& index, const std::string& name);
  Answer<Listing> with_release(const std::string& name, Answer<Listing> published);
  bool rules_out(const Hashes& hashes, const DistributionFile& file) const;
  /// Less the files whose hashes a line rules out, unless that leaves the line no wheel.
  Answer<Listing> with_allowed_hashes(const std::string& name, Answer<Listing> all) const;
  /// The folder that holds this file; null if it is on an index.
  const index::WheelFolder* folder_of(const std::string& name, const DistributionFile& file) const;

  Shared& m_shared;
  Row m_row;
  Target m_target;
  IndexRef m_default;
  Bindings m_bindings;
  std::map<std::string, Page> m_pages;  ///< Where each package was last looked for.
  std::map<std::pair<std::string, std::string>, IndexRef> m_asked;  ///< By package and index key.
};

}  // namespace cumatrix::plan
