#pragma once

#include <fmt/format.h>
#include <zip.h>

#include <map>
#include <set>
#include <stdexcept>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/plan/planner.hpp"

// For tests of plan and of the layers above it: indexes in memory, and a repository to plan.
namespace cumatrix::plan {

struct FakeRelease {
  std::string id;  ///< "name version".
  std::vector<std::string> needs;
  std::vector<std::string> tags = {"py3-none-any"};  ///< On an index, "sdist" is one too.
  std::string headers;                               ///< More lines of METADATA.
  bool yanked = false;
  std::string uploaded;
  std::string index = IndexRef::k_default;  ///< The key of the index that has it.

  std::string name() const { return split(id, ' ')[0]; }
  std::string version() const { return split(id, ' ')[1]; }
  std::string stem() const { return replace_all(name(), "-", "_") + '-' + version(); }
  std::string metadata() const {
    std::string text =
        fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n{}", name(), version(), headers);
    for (const auto& need : needs) text += "Requires-Dist: " + need + '\n';
    return text;
  }
};

/// Like the real client, it answers only after wait(), and holds to an answer until it expires.
class FakeIndex : public index::Index {
public:
  std::vector<FakeRelease> releases;
  /// A package that is here is answered from here, as from a cache, until it is revalidated.
  std::vector<FakeRelease> cached;
  std::set<std::string> failing;              ///< Packages whose page cannot be had.
  std::map<std::string, std::string> hashes;  ///< By file; any other has the hash of its name.
  std::set<std::string> unserved;             ///< Files that are listed, but cannot be downloaded.
  Date date = *parse_date("2027-01-15");      ///< The plan's today.
  std::map<std::string, std::vector<std::string>> paths;  ///< By file: what is in it, all empty.
  std::function<void()> on_expire;
  std::vector<std::string> asked;  ///< Each page and download, in order.

  const Answer<Listing>& listing(const IndexRef& from, std::string_view name) override {
    const auto [page, is_new] = m_pages.try_emplace({from.key(), std::string(name)});
    if (is_new) {
      asked.emplace_back(name);
      m_pending.emplace_back([this, page = page] { page->second = page_of(page->first); });
    }
    return page->second;
  }

  const Answer<CoreMetadata>& metadata(const IndexRef&, const DistributionFile& wheel) override {
    auto& answer = m_metadata[wheel.url];
    if (!answer.value) {
      m_pending.emplace_back([&answer, text = m_texts.at(wheel.url)] {
        answer = {State::ready, std::make_shared<const CoreMetadata>(CoreMetadata::parse(text))};
      });
    }
    return answer;
  }

  const Answer<binaries::Directory>& directory(const IndexRef&, const DistributionFile& wheel) override {
    std::vector<binaries::Member> members;
    for (const auto& path : paths[wheel.filename]) members.push_back({.path = path});
    return m_directories[wheel.url] = {
               State::ready, std::make_shared<const binaries::Directory>(binaries::Directory::of(members))};
  }

  std::vector<Answer<binaries::Binary>> members(const std::vector<index::WantedMember>& wanted,
                                                std::uint64_t&, const OnProgress&) override {
    return {wanted.size(), {State::ready, std::make_shared<const binaries::Binary>()}};
  }

  binaries::Contents contents(const DistributionFile& local) override {
    return binaries::read_wheel(local.url);
  }

  bool wait() override {
    const auto due = std::exchange(m_pending, {});
    for (const auto& answer : due) answer();
    return !due.empty();
  }

  bool revalidate(const IndexRef& from, std::string_view name) override {
    if (std::erase_if(cached, [&](const FakeRelease& release) { return release.name() == name; }) == 0)
      return false;
    m_pages.erase({from.key(), std::string(name)});
    return true;
  }

  void expire() override {
    wait();
    cached.clear();
    m_pages.clear();
    if (on_expire) on_expire();
  }

  std::vector<index::Download> download(const std::vector<index::WantedFile>& files,
                                        const OnProgress&) override {
    std::vector<index::Download> done;
    for (const auto& file : files) {
      asked.push_back(file.filename);
      done.push_back({.state = unserved.contains(file.filename) ? State::absent : State::ready,
                      .sha256 = hash_of(file.filename)});
    }
    return done;
  }

  const index::GitSources& git_sources(const std::string&, const std::string&,
                                       const std::vector<std::string>&) override {
    static const index::GitSources k_none{.reason = "this index knows no repository"};
    return k_none;
  }
  index::Progress progress() const override { return {.pending = m_pending.size()}; }
  std::optional<Date> replay_date() const override { return date; }

private:
  using PageKey = std::pair<std::string, std::string>;  ///< The index's key, and the package.

  std::string hash_of(const std::string& file) const {
    return hashes.contains(file) ? hashes.at(file) : sha256(file);
  }

  Answer<Listing> page_of(const PageKey& key) {
    const auto& name = key.second;
    if (failing.contains(name)) return {State::failed, nullptr, "no answer about " + name};
    std::vector<DistributionFile> files;
    for (const auto* source : {&cached, &releases}) {
      if (!files.empty()) break;
      for (const auto& release : *source) {
        if (release.index != key.first || release.name() != name) continue;
        for (const auto& tag : release.tags) {
          const auto file = release.stem() + (tag == "sdist" ? ".tar.gz" : '-' + tag + ".whl");
          const auto url = key.first + '/' + file;
          m_texts[url] = release.metadata();
          files.push_back({.filename = file,
                           .url = url,
                           .sha256 = hash_of(file),
                           .yanked = release.yanked,
                           .upload_time = parse_timestamp(release.uploaded)});
        }
      }
    }
    if (files.empty()) return {State::absent};
    return {State::ready, std::make_shared<const Listing>(name, std::move(files))};
  }

  std::map<PageKey, Answer<Listing>> m_pages;
  std::map<std::string, Answer<CoreMetadata>> m_metadata;  ///< By the file's address.
  std::map<std::string, std::string> m_texts;              ///< Likewise.
  std::map<std::string, Answer<binaries::Directory>> m_directories;
  std::vector<std::function<void()>> m_pending;
};

/// Set the members, then ask for a planner.
class FakeRepository {
public:
  std::string matrix;  ///< YAML; empty for none.
  std::string rules;
  Options options;
  FakeIndex index;

  /// A tier `pr` with a row for each Python.
  void set_pythons(const std::vector<std::string>& pythons) {
    matrix = "linux:\n  pr:\n";
    for (const auto& python : pythons)
      matrix += "  - {ARCH: amd64, PY_VER: '" + python + "', CUDA_VER: 13.0.2}\n";
  }

  /// Writes real wheels into the folder of main, and returns the hash of each.
  std::map<std::string, std::string> build(const FakeRelease& release) {
    options.wheels = {m_folder.path().string()};
    std::map<std::string, std::string> hashes;
    const auto metadata = release.metadata();
    const auto record = fmt::format("{0}.dist-info/METADATA,,\n{0}.dist-info/WHEEL,,\n", release.stem());
    for (const auto& tag : release.tags) {
      const auto file = fmt::format("{}-{}.whl", release.stem(), tag);
      zip_t* archive =
          zip_open((m_folder.path() / file).string().c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
      for (const std::string_view member : {"METADATA", "WHEEL", "RECORD"}) {
        const auto& text = member == "RECORD" ? record : metadata;
        zip_file_add(archive, fmt::format("{}.dist-info/{}", release.stem(), member).c_str(),
                     zip_source_buffer(archive, text.data(), text.size(), 0), 0);
      }
      if (zip_close(archive) != 0) throw std::runtime_error("cannot write " + file);
      hashes[file] = sha256_of_file(m_folder.path() / file);
    }
    return hashes;
  }

  /// A new one, which replaces the last.
  Planner& planner() {
    m_planner.reset();
    m_project = config::parse_project({matrix.empty() ? "" : "matrix.yml", matrix}, {}, {"rules.yml", rules});
    return m_planner.emplace(m_project, index, options);
  }

private:
  TemporaryFolder m_folder;
  config::Project m_project;
  std::optional<Planner> m_planner;
};

inline std::string kinds_of(const std::vector<Finding>& findings) {
  std::vector<std::string> kinds;
  for (const auto& finding : findings) kinds.push_back(finding.kind);
  return join(kinds, ", ");
}

/// For each cell, "ready: app 1.0, lib 2.0" or "blocked: no-wheel".
inline std::vector<std::string> verdicts_of(const Plan& plan) {
  std::vector<std::string> lines;
  for (const auto& cell : plan.cells) {
    std::vector<std::string> packages;
    for (const auto& package : cell.verdict->packages)
      packages.push_back(package.name + ' ' + package.version);
    const auto& problems = cell.verdict->problems;
    lines.push_back(fmt::format("{}: {}", to_string(cell.verdict->status),
                                problems.empty() ? join(packages, ", ") : kinds_of(problems)));
  }
  return lines;
}

}  // namespace cumatrix::plan
