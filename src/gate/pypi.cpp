#include "gate/pypi.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/binaries/read.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/packaging/name.hpp"
#include "gate/parts.hpp"

namespace cumatrix::gate {
namespace {

constexpr std::uint64_t k_mebibyte = 1 << 20;
constexpr std::uint64_t k_file_limit = 100 * k_mebibyte;
constexpr std::uint64_t k_project_limit = 10240 * k_mebibyte;
constexpr std::chrono::days k_open_for{14};

std::string in_mebibytes(std::uint64_t bytes) {
  const auto tenths = (bytes * 10 + k_mebibyte - 1) / k_mebibyte;
  return tenths % 10 == 0 ? fmt::format("{} MiB", tenths / 10)
                          : fmt::format("{}.{} MiB", tenths / 10, tenths % 10);
}

bool pypi_takes_platform(const std::string& tag) {
  const auto matches = [&](const std::string& pattern) { return glob_match(pattern, tag); };
  static const auto k_others = split(
      "any win32 win_amd64 win_arm64 win_ia64 linux_armv6l linux_armv7l manylinux1_x86_64 manylinux1_i686 "
      "manylinux2010_x86_64 manylinux2010_i686 macosx_10_* macosx_??_0_* ios_* android_* "
      "pyemscripten_*_wasm32",
      ' ');
  static const auto k_processors = split("x86_64 i686 aarch64 armv7l ppc64 ppc64le s390x riscv64", ' ');
  return std::ranges::any_of(k_others, matches) ||
         std::ranges::any_of(k_processors, [&](const auto& processor) {
           return tag == "manylinux2014_" + processor || matches("manylinux_?_*_" + processor) ||
                  matches("musllinux_?_*_" + processor);
         });
}

void refuse_platforms(const Listing::Wheel& wheel, Refusals& refusals) {
  for (const auto& tag : wheel.tags->platforms) {
    if (pypi_takes_platform(tag)) continue;
    refusals.push_back({"it does not take the platform tag " + tag,
                        tag.starts_with("linux_") ? "repair it to a manylinux tag, as auditwheel does"
                                                  : "build it for a standard platform tag"});
  }
}

void refuse_name(const Listing& own, const Version& version, const DistributionFile& file,
                 Refusals& refusals) {
  if (!version.local().empty())
    refusals.push_back(
        {"it takes no local version, such as +" + version.local(), "build it from a clean, tagged commit"});
  if (const auto stem = replace_all(own.name(), "-", "_"); !file.filename.starts_with(stem + '-'))
    refusals.push_back({"its name must be normalised, as " + stem, "use a newer build backend"});
}

/// How a member's own header is at fault; empty if it is not.
std::string fault_in_header(std::istream& archive, const binaries::Member& member) {
  std::string header(30 + member.path.size(), '\0');
  archive.seekg(static_cast<std::streamoff>(member.offset));
  archive.read(header.data(), static_cast<std::streamsize>(header.size()));
  const auto number = [&](std::size_t at, std::size_t bytes) {
    std::uint64_t value = 0;
    while (bytes-- > 0) value = value << 8 | static_cast<unsigned char>(header[at + bytes]);
    return value;
  };
  if ((number(6, 2) & 8) != 0) return "has a data descriptor";
  const bool agrees = archive && number(26, 2) == member.path.size() && header.ends_with(member.path) &&
                      (number(22, 4) == member.size || number(22, 4) == 0xFFFFFFFF) &&
                      (number(18, 4) < member.span || number(18, 4) == 0xFFFFFFFF);
  return agrees ? "" : "has a local header that disagrees with the directory";
}

void refuse_archive(const DistributionFile& wheel, const binaries::Directory& directory, Refusals& refusals) {
  std::ifstream archive(Path(wheel.url), std::ios::binary);
  std::set<std::string_view> paths;
  std::uint64_t unpacked = 0;
  for (const auto& member : directory.members) {
    unpacked += member.size;
    const auto fault = paths.insert(member.path).second ? fault_in_header(archive, member) : "is a duplicate";
    if (fault.empty()) continue;
    refusals.push_back(
        {fmt::format("its member {} {}", member.path, fault), "pack it again, as `wheel pack` does"});
    return;
  }
  if (unpacked > 64 * k_mebibyte && unpacked > 50 * wheel.size.value_or(unpacked)) {
    refusals.push_back({fmt::format("it unpacks to {}, a compression ratio above 50", in_mebibytes(unpacked)),
                        "leave out what is so repetitive, or store it uncompressed"});
  }
}

/// Returns whether its description could not be checked.
bool refuse_contents(const Version& version, const DistributionFile& wheel, const PackageFacts& facts,
                     Refusals& refusals) {
  binaries::Directory directory;
  try {
    directory = binaries::read_directory(wheel.url);
  } catch (const binaries::Malformed& fault) {
    refusals.push_back({fault.what(), "pack it again, as `wheel pack` does"});
    return false;
  }
  refuse_archive(wheel, directory, refusals);
  const auto fields = WheelNameFields::split(wheel.filename).value_or(WheelNameFields{});
  const auto folder = fmt::format("{}-{}.dist-info/", fields.name, fields.version);
  const auto text = index::WheelFolder::member(wheel, folder + "METADATA");
  if (!text) {
    refusals.push_back(
        {"it has no " + folder + "METADATA", "build it under this name and version: do not rename it"});
    return false;
  }
  const auto headers = MetadataHeaders::parse(*text);
  if (Version::parse(headers.first("version")) != version ||
      normalize_name(headers.first("name")) != normalize_name(fields.name)) {
    refusals.push_back({fmt::format("its metadata has the name {} and the version {}", headers.first("name"),
                                    headers.first("version")),
                        "build it again"});
  }
  refuse_metadata(headers, facts, refusals);
  // Before 2.4 the field meant nothing, and twine leaves it out.
  for (const auto& licence : headers.all("license-file")) {
    const auto path = fmt::format("{}licenses/{}", folder, licence);
    if (dotted_order(headers.first("metadata-version"), "2.4") >= 0 &&
        std::ranges::count(directory.members, path, &binaries::Member::path) == 0)
      refusals.push_back(
          {fmt::format("its License-File {} is not at {}", licence, path), "add the file to the wheel"});
  }
  refuse_entry_points(index::WheelFolder::member(wheel, folder + "entry_points.txt").value_or(""), refusals);
  return has_rst_description(headers);
}

std::optional<Timestamp> first_upload(const Listing::Release& release) {
  auto files = release.sdists;
  for (const auto& wheel : release.wheels) files.push_back(wheel.file);
  std::optional<Timestamp> first;
  for (const auto* file : files) {
    if (file->upload_time && (!first || file->upload_time < first)) first = file->upload_time;
  }
  return first;
}

/// The source archives that lie beside a project's wheels, and so go up with them. Some are other projects'.
std::vector<DistributionFile> sdists_beside(const Listing& own) {
  std::set<Path> folders;
  for (const auto& wheel : own.files()) folders.insert(Path(wheel.url).parent_path());
  std::map<std::string, DistributionFile> by_name;
  for (const auto& folder : folders) {
    for (const auto& path : files_matching(folder, "*.tar.gz")) {
      const auto name = path.filename().string();
      by_name[name] = {
          .filename = name, .url = path.generic_string(), .size = std::filesystem::file_size(path)};
    }
  }
  std::vector<DistributionFile> files;
  for (auto& entry : by_name) files.push_back(std::move(entry.second));
  return files;
}

/// The files of one project, as PyPI would take them one by one.
class Upload {
public:
  Upload(const Listing& own, const Listing* published, const rules::Rules& rules, Timestamp time)
      : m_own(own), m_published(published), m_rules(rules), m_time(time) {
    for (const auto& file : published ? published->files() : std::span<const DistributionFile>()) {
      m_held[file.filename] = &file;
      m_largest = std::max(m_largest, file.size.value_or(0));
      m_held_bytes += file.size.value_or(0);
    }
  }

  void add_wheel(const index::WheelFolder& release, const Version& version, const Listing::Wheel& wheel) {
    const auto& file = *wheel.file;
    // Its twin is either these bytes, which need no upload, or a finding of its own.
    if (m_held.contains(file.filename)) return;
    Refusals refusals;
    refuse_platforms(wheel, refusals);
    if (release.damage(file).empty() && refuse_contents(version, file, m_rules.package_facts, refusals))
      not_checked(fmt::format("whether all of {}'s reStructuredText renders", m_own.name()),
                  "run `twine check`");
    add(version, file, std::move(refusals));
  }

  void add_sdist(const Version& version, const DistributionFile& file) {
    if (const auto twin = m_held.find(file.filename); twin != m_held.end()) {
      if (const auto& hash = twin->second->sha256; !hash.empty() && hash != sha256_of_file(file.url))
        m_refused[{"it has a file of that name with other bytes",
                   "leave it out, or release under a new version"}]
            .push_back(file.filename);
      return;
    }
    // It would be a release of its own, which pip builds for those who ask for that version.
    const auto is_same = [&](const Listing::Release& built) {
      return built.version.compare_public(version) == 0;
    };
    if (std::ranges::none_of(m_own.releases(), is_same)) {
      m_found.add(
          checks::finding(checks::Kind::several_versions,
                          fmt::format("{} is of another version than the wheels beside it", file.filename),
                          "remove the files of other builds from the folder", {m_own.name()}));
    }
    add(version, file, {});
  }

  void report(Plan& plan) const {
    for (const auto& [refusal, files] : m_refused) {
      auto message = fmt::format("PyPI would refuse {}: {}", files.front(), refusal.why);
      if (files.size() > 1)
        message += fmt::format("\n  and {} likewise", count_of(files.size() - 1, "more file"));
      plan.problems.push_back(
          checks::finding(checks::Kind::not_for_pypi, message, refusal.fix, {m_own.name()}));
    }
    plan.problems.insert(plan.problems.end(), m_found.problems.begin(), m_found.problems.end());
    plan.warnings.insert(plan.warnings.end(), m_found.warnings.begin(), m_found.warnings.end());
  }

private:
  void not_checked(const std::string& what, const char* fix) {
    m_found.warn(checks::finding(checks::Kind::not_for_pypi, "not checked: " + what, fix, {m_own.name()}));
  }

  void add(const Version& version, const DistributionFile& file, Refusals refusals) {
    refuse_name(m_own, version, file, refusals);
    refuse_size(file.size.value_or(0), refusals);
    refuse_lateness(version, refusals);
    for (const auto& refusal : refusals) m_refused[refusal].push_back(file.filename);
  }

  void refuse_size(std::uint64_t size, Refusals& refusals) {
    const auto& promise = m_rules.release;
    const auto limit = promise.file_limit ? promise.file_limit : k_file_limit;
    if (size > limit && (promise.file_limit || m_largest <= limit)) {
      refusals.push_back(
          {fmt::format("it has {}, and the limit is {}", in_mebibytes(size), in_mebibytes(limit)),
           "make it smaller, or have the limit raised and give it as release.file_limit"});
    } else if (size > limit && size > m_largest + m_largest / 10) {
      not_checked(fmt::format("how far {}'s limit was raised; its largest file has {}", m_own.name(),
                              in_mebibytes(m_largest)),
                  "give it as release.file_limit");
    }
    m_added_bytes += size;
    const auto room = promise.project_limit ? promise.project_limit : k_project_limit;
    if (m_held_bytes + m_added_bytes > room && (promise.project_limit || m_held_bytes <= room)) {
      refusals.push_back(
          {fmt::format("the project would then be over its limit of {} GiB", room >> 30),
           "delete old releases, or have the limit raised and give it as release.project_limit"});
    }
  }

  void refuse_lateness(const Version& version, Refusals& refusals) {
    const auto* same = m_published ? m_published->find(version) : nullptr;
    if (const auto first = same ? first_upload(*same) : std::nullopt; first && m_time - *first > k_open_for) {
      refusals.push_back(
          {fmt::format("{} came out on {}, and a release takes no new file after 14 days",
                       version.to_string(), format_date(std::chrono::floor<std::chrono::days>(*first))),
           "release under a new version"});
    } else if (same && !first) {
      not_checked(fmt::format("whether {} {} is older than 14 days", m_own.name(), version.to_string()), "");
    }
  }

  const Listing& m_own;
  const Listing* m_published;
  const rules::Rules& m_rules;
  Timestamp m_time;
  std::map<std::string_view, const DistributionFile*> m_held;  ///< What the index has already.
  std::uint64_t m_largest = 0;
  std::uint64_t m_held_bytes = 0;
  std::uint64_t m_added_bytes = 0;
  std::map<Refusal, std::vector<std::string>> m_refused;  ///< The files.
  checks::Findings m_found;
};

}  // namespace

void check_for_pypi(const index::WheelFolder& release, const Listing& own, const Listing* published,
                    const rules::Rules& rules, Timestamp time, Plan& plan) {
  Upload upload(own, published, rules, time);
  for (const auto& built : own.releases()) {
    for (const auto& wheel : built.wheels) upload.add_wheel(release, built.version, wheel);
  }
  const Listing sources(own.name(), sdists_beside(own));
  for (const auto& built : sources.releases()) {
    for (const auto* file : built.sdists) upload.add_sdist(built.version, *file);
  }
  upload.report(plan);
}

}  // namespace cumatrix::gate
