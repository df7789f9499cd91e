#include "index/wheel_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "index/fetch_ranges.hpp"

namespace cumatrix::index {
namespace {

using binaries::Binary;
using binaries::Directory;

/// Fetched members wait on disk until they are read, so they are fetched in batches.
constexpr std::uint64_t k_batch_bytes = 512 << 20;
/// In a recording, before the reason why something could not be read.
constexpr char k_unreadable = '!';

template <class Value>
Answer<Value> ready(Value value) {
  return {State::ready, std::make_shared<const Value>(std::move(value))};
}

std::string recorded_name(const IndexRef& index, const DistributionFile& wheel) {
  return index.key() + ' ' + wheel.filename;
}

std::string member_suffix(const binaries::Member& member) {
  return fmt::format(" {} {:08x} {} v{}", member.path, member.crc, member.size, Binary::k_format);
}

}  // namespace

// A part of a file cannot be held to the file's hash, so what one server said is never taken for another's.
std::string WheelReader::cache_key(const IndexRef& index, const DistributionFile& wheel) {
  return fmt::format("inside {} {} {}", m_services.replay ? "" : m_source_of(index).address().url,
                     recorded_name(index, wheel), wheel.sha256);
}

template <class Value>
bool WheelReader::recall(Entry<Value>& entry, const std::string& key) {
  const auto& options = m_services.options;
  std::optional<std::string> text;
  if (const auto& replay = m_services.replay) {
    const auto found = replay->contents.find(entry.name);
    text = found == replay->contents.end()
               ? k_unreadable + std::string("the recording does not hold what is inside the wheels")
               : found->second;
  } else {
    std::optional<std::chrono::seconds> max_age;
    if (!entry.has_hash && !options.offline) max_age = std::chrono::minutes(options.refresh ? 0 : 10);
    text = m_services.cache.metadata(key, max_age);
    // A server may learn to serve ranges, so its refusal holds no longer than a page.
    if (!text && !options.refresh)
      text = m_services.cache.metadata(k_unreadable + key, std::chrono::minutes(10));
    if (!text && options.offline)
      text = k_unreadable + std::string("--offline is set, and the cache lacks what is inside the wheels");
  }
  if (!text) return false;
  try {
    entry.answer = text->starts_with(k_unreadable) ? Answer<Value>{State::absent, nullptr, text->substr(1)}
                                                   : ready(Value::parse(*text));
  } catch (const binaries::Malformed&) {
    entry.answer = {State::failed, nullptr, fmt::format("the stored entry for {} is damaged", entry.name)};
  }
  return true;
}

const Answer<Directory>& WheelReader::directory(const IndexRef& index, const DistributionFile& wheel) {
  const auto [found, is_new] = m_directories.try_emplace(cache_key(index, wheel));
  const std::string& key = found->first;
  auto& entry = found->second;
  if (!entry.name.empty()) return entry.answer;
  entry = {.name = recorded_name(index, wheel), .has_hash = !wheel.sha256.empty()};
  if (recall(entry, key)) return entry.answer;
  Source& source = m_source_of(index);
  fetch_directory(
      m_services.http, source.address(), wheel,
      [this, &entry, &key](Directory directory) {
        m_services.cache.store_metadata(key, directory.to_string());
        entry.answer = ready(std::move(directory));
      },
      [this, &entry, &key](const std::string& reason) {
        if (reason == k_no_ranges) m_services.cache.store_metadata(k_unreadable + key, k_unreadable + reason);
        entry.answer = {State::absent, nullptr, reason};
      },
      [&entry, &source, filename = wheel.filename](const std::string& reason) {
        entry.answer = {State::failed, nullptr, source.failure("the directory of " + filename, reason)};
      });
  return entry.answer;
}

std::vector<Answer<Binary>> WheelReader::members(const std::vector<WantedMember>& wanted,
                                                 std::uint64_t& allowance,
                                                 const Index::OnProgress& on_progress) {
  std::vector<const Entry<Binary>*> entries;
  std::vector<std::pair<const WantedMember*, std::string>> batch;
  std::uint64_t bytes = 0;
  for (const auto& one : wanted) {
    const auto suffix = member_suffix(*one.member), key = cache_key(one.index, *one.wheel) + suffix;
    auto& entry = m_members[key];
    entries.push_back(&entry);
    if (!entry.name.empty()) continue;
    // The key holds the member's CRC, which tells a wheel that was replaced.
    entry = {.name = recorded_name(one.index, *one.wheel) + suffix, .has_hash = true};
    if (recall(entry, key)) continue;
    if (one.member->span > allowance) {
      entry.answer = {State::absent, nullptr, "a plan downloads at most 1 GB of libraries"};
      continue;
    }
    allowance -= one.member->span;
    batch.emplace_back(&one, key);
    bytes += one.member->span;
    if (bytes < k_batch_bytes) continue;
    fetch(std::exchange(batch, {}), on_progress);
    bytes = 0;
  }
  if (!batch.empty()) fetch(batch, on_progress);
  std::vector<Answer<Binary>> answers;
  for (const auto* entry : entries) answers.push_back(entry->answer);
  return answers;
}

void WheelReader::fetch(const std::vector<std::pair<const WantedMember*, std::string>>& batch,
                        const Index::OnProgress& on_progress) {
  const TemporaryFolder folder;
  std::vector<binaries::MemberInFile> files;
  std::vector<std::size_t> positions;
  std::size_t ended = 0;
  const auto fail = [&](std::size_t i, const std::string& reason) {
    const auto& [one, key] = batch[i];
    m_members[key].answer = {
        State::failed, nullptr,
        m_source_of(one->index).failure(one->member->path + " in " + one->wheel->filename, reason)};
  };
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const auto& one = *batch[i].first;
    fetch_member(
        m_services.http, m_source_of(one.index).address(), *one.wheel, *one.member,
        folder.path() / std::to_string(i),
        [&, i](binaries::MemberInFile file) {
          files.push_back(std::move(file));
          positions.push_back(i);
          ++ended;
        },
        [&, i](const std::string& reason) {
          m_members[batch[i].second].answer = {State::absent, nullptr, reason};
          ++ended;
        },
        [&, i](const std::string& reason) {
          fail(i, reason);
          ++ended;
        });
  }
  while (ended < batch.size()) {
    m_services.http.wait();
    if (on_progress) on_progress(m_services.http.progress());
  }
  auto read = binaries::read_members(files);
  for (std::size_t n = 0; n < read.size(); ++n) {
    const auto& key = batch[positions[n]].second;
    // The fault may be the transfer's, so it is not kept.
    if (read[n].fault == binaries::k_does_not_unpack) {
      fail(positions[n], "what was sent does not unpack");
      continue;
    }
    m_services.cache.store_metadata(key, read[n].to_string());
    m_members[key].answer = ready(std::move(read[n]));
  }
}

binaries::Contents WheelReader::contents(const DistributionFile& local) {
  auto& contents = m_local[local.url];
  if (contents.directory) return contents;
  // A small wheel is read as quickly as its summary, and a replay needs no cache.
  if (local.sha256.empty() || m_services.replay || std::filesystem::file_size(local.url) < (256 << 10))
    return contents = binaries::read_wheel(local.url);
  const auto key = fmt::format("contents {} v{}", local.sha256, Binary::k_format);
  if (const auto text = m_services.cache.metadata(key, {}))
    return contents = binaries::Contents::parse(*text);
  contents = binaries::read_wheel(local.url);
  m_services.cache.store_metadata(key, contents.to_string());
  return contents;
}

void WheelReader::expire() {
  if (m_services.replay || m_services.options.offline) return;
  const auto forget = [](auto& entries) {
    for (auto& [key, entry] : entries) {
      const State state = entry.answer.state;
      if (state == State::failed || (state != State::waiting && !entry.has_hash)) entry = {};
    }
  };
  forget(m_directories);
  forget(m_members);
}

void WheelReader::record(Recording& recording) const {
  const auto add = [&](const auto& entries) {
    for (const auto& [key, entry] : entries) {
      if (entry.answer.value) recording.contents[entry.name] = entry.answer.value->to_string();
      if (entry.answer.state == State::absent)
        recording.contents[entry.name] = k_unreadable + entry.answer.reason;
    }
  };
  add(m_directories);
  add(m_members);
}

}  // namespace cumatrix::index
