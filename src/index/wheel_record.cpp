#include "index/wheel_record.hpp"

#include <charconv>
#include <utility>
#include <vector>

#include "cumatrix/base/text.hpp"
#include "index/wheel_archive.hpp"

namespace cumatrix::index {
namespace {

std::vector<std::string> csv_fields(std::string_view line) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && quoted && line.substr(i + 1).starts_with('"')) {
      fields.back() += line[++i];
    } else if (line[i] == '"' && (quoted || fields.back().empty())) {
      quoted = !quoted;
    } else if (line[i] == ',' && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += line[i];
    }
  }
  return fields;
}

/// Base64 for URLs with no padding, as RECORD has it. Three hex digits are two of its own.
std::string record_form(const std::string& hex) {
  constexpr std::string_view k_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  const std::string padded = hex + "00";
  std::string text;
  for (std::size_t i = 0; i < hex.size(); i += 3) {
    unsigned bits = 0;
    std::from_chars(&padded[i], &padded[i] + 3, bits, 16);
    text += {k_digits[bits >> 6], k_digits[bits & 63]};
  }
  return text.substr(0, (hex.size() * 4 + 5) / 6);
}

}  // namespace

WheelRecord::WheelRecord(std::string path, std::string_view text) : m_path(std::move(path)) {
  for (const auto& line : split(replace_all(text, "\r", "\n"), '\n')) {
    auto fields = csv_fields(line);
    fields.resize(3);
    const auto member = replace_all(fields[0], "\\", "/");
    if (!member.empty() && !member.ends_with('/')) m_entries[member] = {fields[1], fields[2]};
  }
}

void WheelRecord::check(const std::string& member, std::uint64_t size, const std::string& sha256) {
  const auto path = replace_all(member, "\\", "/");
  // A name may stand twice in an archive.
  m_seen.insert(m_entries.extract(path));
  if (path.ends_with('/') || path == m_path || path == m_path + ".jws" || path == m_path + ".p7s") return;
  const auto entry = m_seen.find(path);
  if (entry == m_seen.end()) throw BadWheel("its RECORD does not list " + member);
  const auto& [hash, listed_size] = entry->second;
  bool same = listed_size.empty() || std::to_string(size) == trim(listed_size);
  if (hash.starts_with("sha256=")) {
    // Some tools pad it, or write plain base64 or hex. No installer minds.
    const auto digest = replace_all(replace_all(replace_all(hash.substr(7), "=", ""), "+", "-"), "/", "_");
    same &= digest == record_form(sha256) || to_lower(digest) == sha256;
  }
  if (!same) throw BadWheel("its RECORD has another hash or size for " + member);
}

void WheelRecord::check_none_is_left() const {
  if (!m_entries.empty()) throw BadWheel("its RECORD lists " + m_entries.begin()->first + ", which it lacks");
}

}  // namespace cumatrix::index
