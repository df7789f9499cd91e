#include "index/wheel_archive.hpp"

#include <zip.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>

#include "cumatrix/base/hash.hpp"
#include "index/wheel_record.hpp"

namespace cumatrix::index {
namespace {

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;
using Member = std::unique_ptr<zip_file_t, int (*)(zip_file_t*)>;

struct ZipError {
  zip_error_t error;

  ZipError() { zip_error_init(&error); }
  ZipError(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(&error); }
};

Archive open_archive(zip_source_t* source, ZipError& fault) {
  Archive archive(source ? zip_open_from_source(source, ZIP_RDONLY, &fault.error) : nullptr, zip_discard);
  if (!archive) {
    zip_source_free(source);
    throw BadWheel(std::string("it cannot be opened (") + zip_error_strerror(&fault.error) + ')');
  }
  return archive;
}

Archive open_file(const Path& wheel) {
  ZipError fault;
  return open_archive(zip_source_file_create(wheel.string().c_str(), 0, -1, &fault.error), fault);
}

/// Vendored packages may bring their own, further down.
zip_stat_t find_metadata(zip_t* archive) {
  constexpr std::string_view suffix = ".dist-info/METADATA";
  std::optional<zip_stat_t> found;
  const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(archive, 0));
  for (zip_uint64_t i = 0; i < count; ++i) {
    const char* raw = zip_get_name(archive, i, ZIP_FL_ENC_RAW);
    const std::string_view name = raw ? raw : "";
    if (name.ends_with(suffix) && name.find('/') == name.rfind('/')) {
      if (found) {
        throw BadWheel("it has more than one .dist-info folder");
      }
      zip_stat_index(archive, i, 0, &found.emplace());
    }
  }
  if (!found) {
    throw BadWheel("it has no METADATA");
  }
  if (std::max(found->size, found->comp_size) > k_metadata_limit) {
    throw BadWheel("its METADATA is over the limit of " + std::to_string(k_metadata_limit >> 20) + " MiB");
  }
  return *found;
}

std::string read_member(zip_t* archive, const zip_stat_t& member) {
  const Member file(zip_fopen_index(archive, member.index, 0), zip_fclose);
  std::string text(member.size, '\0');
  char beyond = 0;
  // libzip compares the CRC only on reaching the end.
  if (!file || zip_fread(file.get(), text.data(), text.size()) != static_cast<zip_int64_t>(text.size()) ||
      zip_fread(file.get(), &beyond, 1) != 0) {
    const std::string name = member.name;
    throw BadWheel("its " + name.substr(name.rfind('/') + 1) + " is damaged");
  }
  return text;
}

std::optional<std::string> read_named(zip_t* archive, const std::string& path) {
  constexpr std::uint64_t k_limit = 256 << 20;
  zip_stat_t member;
  if (zip_stat(archive, path.c_str(), 0, &member) != 0) return std::nullopt;
  if (member.size > k_limit) throw BadWheel("its " + path + " is over the limit of 256 MiB");
  return read_member(archive, member);
}

/// A libzip source that fails where the wheel has a gap, and remembers the place.
struct GappedSource {
  const PartialWheel& wheel;
  std::uint64_t position = 0;
  std::optional<std::uint64_t> gap;
  ZipError fault;

  zip_int64_t read(char* out, std::uint64_t wanted) {
    wanted = std::min(wanted, wheel.size - position);
    std::uint64_t done = 0;
    for (const auto& [offset, bytes] : wheel.pieces) {
      if (offset <= position && position < offset + bytes.size()) {
        const std::size_t count = bytes.copy(out + done, wanted - done, position - offset);
        done += count;
        position += count;
      }
    }
    if (done == wanted) {
      return static_cast<zip_int64_t>(done);
    }
    gap = gap.value_or(position);
    zip_error_set(&fault.error, ZIP_ER_READ, 0);
    return -1;
  }

  static zip_int64_t on_command(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& source = *static_cast<GappedSource*>(self);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_READ: return source.read(static_cast<char*>(data), length);
      case ZIP_SOURCE_SEEK: {
        const auto target = zip_source_seek_compute_offset(source.position, source.wheel.size, data, length,
                                                           &source.fault.error);
        source.position = static_cast<std::uint64_t>(std::max<zip_int64_t>(target, 0));
        return std::min<zip_int64_t>(target, 0);
      }
      case ZIP_SOURCE_TELL: return static_cast<zip_int64_t>(source.position);
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = source.wheel.size;
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&source.fault.error, data, length);
      default: return 0;
    }
  }
};

}  // namespace

std::string read_wheel_metadata(const Path& wheel) {
  const Archive archive = open_file(wheel);
  return read_member(archive.get(), find_metadata(archive.get()));
}

std::optional<std::string> read_wheel_member(const Path& wheel, const std::string& path) {
  return read_named(open_file(wheel).get(), path);
}

void verify_wheel(const Path& wheel) {
  const Archive archive = open_file(wheel);
  const std::string metadata = find_metadata(archive.get()).name;
  const std::string folder = metadata.substr(0, metadata.find('/') + 1);
  if (!read_named(archive.get(), folder + "WHEEL")) throw BadWheel("it has no WHEEL");
  const auto listed = read_named(archive.get(), folder + "RECORD");
  if (!listed) throw BadWheel("it has no RECORD");
  WheelRecord record(folder + "RECORD", *listed);
  std::string buffer(1 << 16, '\0');
  const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(archive.get(), 0));
  for (zip_uint64_t i = 0; i < count; ++i) {
    const std::string name = zip_get_name(archive.get(), i, 0);
    const Member file(zip_fopen_index(archive.get(), i, 0), zip_fclose);
    Sha256 hash;
    std::uint64_t size = 0;
    zip_int64_t got = -1;
    while (file && (got = zip_fread(file.get(), buffer.data(), buffer.size())) > 0) {
      hash.update({buffer.data(), static_cast<std::size_t>(got)});
      size += static_cast<std::uint64_t>(got);
    }
    if (got < 0) throw BadWheel("its " + name + " is damaged");
    record.check(name, size, hash.finish());
  }
  record.check_none_is_left();
}

std::variant<std::string, ByteRange> read_wheel_metadata(const PartialWheel& wheel) {
  GappedSource source{.wheel = wheel};
  std::uint64_t span =
      k_metadata_limit;  // Until it is open, the gap is in the directory, which runs to the tail.
  try {
    ZipError fault;
    const Archive archive =
        open_archive(zip_source_function_create(GappedSource::on_command, &source, &fault.error), fault);
    const zip_stat_t member = find_metadata(archive.get());
    span = member.comp_size + 4096;  // With room for the member's own header.
    return read_member(archive.get(), member);
  } catch (const BadWheel&) {
    if (!source.gap) {
      throw;
    }
  }
  const auto next = wheel.pieces.upper_bound(*source.gap);
  const std::uint64_t end = next == wheel.pieces.end() ? wheel.size : next->first;
  return ByteRange{.first = *source.gap, .last = std::min(*source.gap + span, end) - 1};
}

}  // namespace cumatrix::index
