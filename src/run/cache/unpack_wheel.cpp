#include "run/cache/unpack_wheel.hpp"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <tuple>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/metadata.hpp"
#include "cumatrix/packaging/parse_error.hpp"

namespace cumatrix::run {
namespace {

using Zip = std::unique_ptr<zip_t, void (*)(zip_t*)>;

constexpr std::string_view k_loose_rest = "loose/";

struct WheelMember {
  std::string name;
  zip_uint64_t index = 0;
  StreamedMember content;
  bool executable = false;
};
/// By their places in the tree.
using WheelMembers = std::map<std::string, WheelMember>;

Zip open_zip(const std::string& path, int flags) {
  int code = 0;
  Zip zip(zip_open(path.c_str(), flags, &code), zip_discard);
  if (zip) return zip;
  if (code == ZIP_ER_OPEN || code == ZIP_ER_NOENT || code == ZIP_ER_READ || code == ZIP_ER_MEMORY)
    throw SystemError("cannot open " + path);
  throw UnfitWheel("it is no whole zip archive");
}

/// Empty for a name that could lead out of the tree.
std::string place_in_tree(const std::string& name) {
  auto parts = split(name, '/');
  const char* forbidden = host().os == Os::windows ? "\\:\n" : "\n";
  if (parts.empty() || parts.front().empty() || name.find_first_of(forbidden) != std::string::npos ||
      name.find('\0') != std::string::npos || std::count(parts.begin(), parts.end(), "..") > 0)
    return {};
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  if (parts.empty()) return {};
  const bool data = parts.size() > 1 && parts[0].ends_with(".data");
  if (data && parts.size() > 2 && (parts[1] == "purelib" || parts[1] == "platlib"))
    return std::string(k_site) + join({parts.begin() + 2, parts.end()}, "/");
  const bool rest = data || (parts.size() > 1 && parts[0].ends_with(".dist-info"));
  return std::string(rest ? k_loose_rest : k_site) + join(parts, "/");
}

WheelMembers members_of(zip_t* zip) {
  WheelMembers members;
  const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(zip, 0));
  for (zip_uint64_t i = 0; i < count; ++i) {
    zip_stat_t facts;
    if (zip_stat_index(zip, i, 0, &facts) != 0) throw UnfitWheel("its directory is damaged");
    const std::string name = facts.name;
    if (name.ends_with('/')) continue;
    const std::string place = place_in_tree(name);
    if (place.empty()) throw UnfitWheel(fmt::format("its file '{}' has no place in an environment", name));
    zip_uint32_t attributes = 0;
    zip_file_get_external_attributes(zip, i, 0, nullptr, &attributes);
    members[place] = {name, i, {facts.size, facts.crc}, (attributes >> 16 & 0111) != 0};
  }
  for (const auto& [place, member] : members) {
    const auto inner = members.lower_bound(place + '/');
    if (inner != members.end() && inner->first.starts_with(place + '/'))
      throw UnfitWheel(fmt::format("its '{}' is both a file and a folder", member.name));
  }
  return members;
}

void extract_member(zip_t* zip, const WheelMember& member, const std::string& path, std::string& buffer) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> in(zip_fopen_index(zip, member.index, 0),
                                                             zip_fclose);
  if (!in) throw UnfitWheel(fmt::format("its {} cannot be read: {}", member.name, zip_strerror(zip)));
  disk::File out(path, disk::File::Mode::create);
  for (zip_int64_t count = 0; (count = zip_fread(in.get(), buffer.data(), buffer.size())) != 0;) {
    if (count < 0) throw UnfitWheel(fmt::format("its {} is damaged", member.name));
    if (interrupted()) throw SystemError("unpacking was interrupted");
    out.write({buffer.data(), static_cast<std::size_t>(count)});
  }
}

/// The largest go first, each thread with a handle of its own on the archive.
void extract_members(const Path& wheel, const std::string& top,
                     std::vector<const WheelMembers::value_type*> left) {
  std::stable_sort(left.begin(), left.end(), [](auto* a, auto* b) {
    return a->second.content.size >> 20 > b->second.content.size >> 20;
  });
  std::uint64_t bytes = 0;
  for (const auto* member : left) bytes += member->second.content.size;
  std::atomic<std::size_t> next = 0;
  disk::in_parallel(std::min<std::uint64_t>(left.size(), 1 + (bytes >> 26)), 1, [&](std::size_t) {
    if (next >= left.size()) return;
    const Zip zip = open_zip(wheel.string(), ZIP_RDONLY);
    std::string buffer(1 << 19, '\0');
    for (std::size_t i = 0; (i = next++) < left.size();)
      extract_member(zip.get(), left[i]->second, top + left[i]->first, buffer);
  });
}

std::string dist_info_of(const WheelMembers& members) {
  std::string found;
  for (const auto& [place, member] : members) {
    if (!place.starts_with(k_loose_rest) || !place.ends_with(".dist-info/METADATA")) continue;
    const auto parts = split(place, '/');
    if (parts.size() != 3) continue;
    if (!found.empty()) throw UnfitWheel("it has more than one .dist-info folder");
    found = parts[1];
  }
  if (found.empty()) throw UnfitWheel("it has no METADATA");
  if (!members.contains(fmt::format("{}{}/RECORD", k_loose_rest, found)))
    throw UnfitWheel("it has no RECORD");
  return found;
}

std::string csv_field(std::string_view text) {
  if (text.find_first_of(",\"\r") == std::string::npos) return std::string(text);
  return '"' + replace_all(text, "\"", "\"\"") + '"';
}

/// Writes one RECORD for the rest and one for the site. Each lists the files that are really there.
void split_record(const WheelMembers& members, const std::string& root, const std::string& record) {
  std::unordered_map<std::string, std::string> hashes;
  for (const auto& line : split(read_file(record).value_or(""), '\n')) {
    const auto hash = line.rfind(',', line.rfind(',') - 1);
    if (hash != std::string::npos) hashes[line.substr(0, hash)] = trim(line.substr(hash));
  }
  std::string site, rest;
  for (const auto& [place, member] : members) {
    const bool linked = place.starts_with(k_site);
    const auto found = hashes.find(csv_field(member.name));
    (linked ? site : rest) += csv_field(std::string_view(place).substr(place.find('/') + 1)) +
                              (found == hashes.end() ? ",," : found->second) + '\n';
  }
  write_file(root + std::string(k_site_record), site);
  write_file(record, rest);
}

/// Returns the names of its members.
std::vector<std::string> pack_rest(const WheelMembers& members, const std::string& root) {
  const std::string path = root + std::string(k_rest_wheel);
  Zip zip = open_zip(path, ZIP_CREATE | ZIP_TRUNCATE);
  const auto fail = [&] {
    throw SystemError(fmt::format("cannot write {}: {}", path, zip_strerror(zip.get())));
  };
  std::vector<std::string> names;
  for (const auto& [place, member] : members) {
    if (!place.starts_with(k_loose_rest)) continue;
    const std::string& name = names.emplace_back(place.substr(k_loose_rest.size()));
    zip_source_t* source = zip_source_file(zip.get(), fmt::format("{}/{}", root, place).c_str(), 0, -1);
    const auto index = source ? zip_file_add(zip.get(), name.c_str(), source, ZIP_FL_ENC_UTF_8) : -1;
    if (index < 0) {
      zip_source_free(source);
      fail();
    }
    zip_set_file_compression(zip.get(), index, ZIP_CM_STORE, 0);
    zip_file_set_external_attributes(zip.get(), index, 0, ZIP_OPSYS_UNIX,
                                     (member.executable ? 0100755U : 0100644U) << 16);
  }
  if (zip_close(zip.get()) != 0) fail();
  std::ignore = zip.release();  // Closing has freed it.
  return names;
}

}  // namespace

StreamedMembers unpack_arriving_wheel(GrowingFile& wheel, const std::string& root) {
  try {
    return unzip_stream(wheel, [&](const std::string& name) {
      const std::string place = place_in_tree(name);
      return place.empty() ? place : root + '/' + place;
    });
  } catch (const SystemError&) {
    // The bytes are not yet known to be the wheel's. If the disk is the cause, unpack_wheel() meets it too.
    disk::remove_all(root);
    return {};
  }
}

Checksums unpack_wheel(const Path& wheel, const std::string& root, StreamedMembers streamed) {
  const WheelMembers members = members_of(open_zip(wheel.string(), ZIP_RDONLY).get());
  const std::string dist_info = dist_info_of(members), top = root + '/';
  std::vector<const WheelMembers::value_type*> left;
  Checksums checksums;
  for (const auto& entry : members) {
    checksums[entry.first] = entry.second.content.checksum;
    const auto ahead = streamed.extract(top + entry.first);
    if (!ahead || ahead.mapped() != entry.second.content) left.push_back(&entry);
  }
  for (const auto& stray : streamed) disk::remove_all(stray.first);
  extract_members(wheel, top, std::move(left));
  for (const auto& [place, member] : members) {
    if (member.executable) disk::make_executable(top + place);
  }

  const std::string loose = top + std::string(k_loose_rest);
  std::string version;
  try {
    version =
        CoreMetadata::parse(read_file(loose + dist_info + "/METADATA").value_or("")).version.to_string();
  } catch (const ParseError& error) {
    throw UnfitWheel(std::string("its METADATA cannot be read: ") + error.what());
  }
  split_record(members, root, loose + dist_info + "/RECORD");
  write_file(root + std::string(k_rest_list),
             fmt::format("{}\n{}\n{}", dist_info, version, join(pack_rest(members, root), "\n")));
  disk::remove_all(loose);
  return checksums;
}

std::string read_from_rest(const std::string& root, const std::string& name) {
  const Zip zip = open_zip(root + std::string(k_rest_wheel), ZIP_RDONLY);
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> in(zip_fopen(zip.get(), name.c_str(), 0),
                                                             zip_fclose);
  std::string text, buffer(1 << 16, '\0');
  for (zip_int64_t count = 0; (count = in ? zip_fread(in.get(), buffer.data(), buffer.size()) : -1) != 0;) {
    if (count < 0) throw SystemError(fmt::format("cannot read {} in {}", name, root));
    text.append(buffer, 0, static_cast<std::size_t>(count));
  }
  return text;
}

}  // namespace cumatrix::run
