#include "cumatrix/packaging/distribution.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "cumatrix/packaging/name.hpp"

namespace cumatrix {
namespace {

/// Works out a value once for each distinct text. Neighbouring files mostly share theirs.
template <class Value>
class OncePerText {
public:
  template <class Make>
  Value get(std::string_view text, Make make) {
    if (m_last == nullptr || m_last->first != text) {
      const auto [entry, is_new] = m_values.try_emplace(text);
      if (is_new) entry->second = make(text);
      m_last = &*entry;
    }
    return m_last->second;
  }

private:
  std::unordered_map<std::string_view, Value> m_values;
  const std::pair<const std::string_view, Value>* m_last = nullptr;
};

template <class Value>
const Value* keep_in(std::deque<Value>& store, std::optional<Value> value) {
  return value ? &store.emplace_back(std::move(*value)) : nullptr;
}

/// The version in the file name of an sdist of `project`, or nothing. Old ones have dashes in their names.
std::string_view sdist_version(std::string_view filename, std::string_view project) {
  for (const std::string_view suffix : {".tar.gz", ".zip", ".tar.bz2", ".tar.xz", ".tgz"}) {
    if (!filename.ends_with(suffix)) continue;
    filename.remove_suffix(suffix.size());
    for (auto dash = filename.find('-'); dash != std::string_view::npos;
         dash = filename.find('-', dash + 1)) {
      if (normalize_name(filename.substr(0, dash)) == project) return filename.substr(dash + 1);
    }
    break;
  }
  return {};
}

}  // namespace

Listing::Listing(std::string_view name, std::vector<DistributionFile> files)
    : m_name(normalize_name(name)), m_files(std::move(files)) {
  std::map<Version, Release> by_version;
  OncePerText<bool> names;
  OncePerText<Release*> releases;
  OncePerText<const WheelTags*> tag_sets;
  OncePerText<const SpecifierSet*> pythons;
  const auto release_of = [&](std::string_view text) -> Release* {
    const auto version = Version::parse(text);
    if (!version) return nullptr;
    return &by_version.try_emplace(by_version.end(), *version, Release{.version = *version})->second;
  };
  const auto is_ours = [&](std::string_view text) { return normalize_name(text) == m_name; };
  const auto tags_of = [&](std::string_view text) { return keep_in(m_tags, WheelTags::parse(text)); };
  const auto python_of = [&](std::string_view text) {
    return text.empty() ? nullptr : keep_in(m_requires_python, SpecifierSet::try_parse(text));
  };

  for (const DistributionFile& file : m_files) {
    const auto fields = WheelNameFields::split(file.filename);
    if (!fields) {
      Release* release = releases.get(sdist_version(file.filename, m_name), release_of);
      if (release != nullptr) release->sdists.push_back(&file);
      continue;
    }
    const WheelTags* tags = tag_sets.get(fields->tags, tags_of);
    if (tags == nullptr || !names.get(fields->name, is_ours) || !BuildTag::parse(fields->build)) continue;
    if (Release* release = releases.get(fields->version, release_of)) {
      release->wheels.push_back({&file, tags, pythons.get(file.requires_python, python_of), fields->build});
    }
  }
  m_releases.reserve(by_version.size());
  for (auto& entry : by_version) m_releases.push_back(std::move(entry.second));
}

const Listing::Release* Listing::find(const Version& version) const {
  const auto found = std::partition_point(m_releases.begin(), m_releases.end(),
                                          [&](const Release& release) { return release.version < version; });
  return found != m_releases.end() && found->version == version ? &*found : nullptr;
}

}  // namespace cumatrix
