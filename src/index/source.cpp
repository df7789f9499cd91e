#include "index/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/url.hpp"
#include "cumatrix/index/settings.hpp"
#include "cumatrix/packaging/name.hpp"
#include "index/network_settings.hpp"

namespace cumatrix::index {
namespace {

constexpr std::string_view k_not_recorded = "it is not in the recording";
constexpr std::string_view k_not_cached = "it is not in the cache, and --offline is set";

/// Wheels whose sidecars have one hash have the same metadata, so one request serves them all.
std::string metadata_key(const DistributionFile& wheel) {
  return wheel.sidecar_sha256.empty() ? wheel.filename + ' ' + wheel.sha256 : wheel.sidecar_sha256;
}

Answer<Listing> answer_of(std::shared_ptr<const Listing> listing) {
  return {.state = listing ? State::ready : State::absent, .value = std::move(listing)};
}

}  // namespace

const std::string& Source::configured_url() {
  if (m_url.empty()) {
    m_url = trim(m_index.url.empty() ? default_index_url() : m_index.url);
  }
  if (m_url.empty()) {
    throw InputError({}, "no package index is configured", "pass --index-url, or set PIP_INDEX_URL");
  }
  return m_url;
}

std::string Source::cache_key(std::string_view path) {
  return extend_path(without_credentials(as_folder(configured_url())), path);
}

const Address& Source::address() {
  if (m_address) {
    return *m_address;
  }
  auto parsed = Address::parse(configured_url());
  if (!parsed) {
    throw InputError(
        {}, fmt::format("the address of index {} is not a valid http or https URL", m_index.key()),
        "write it as https://HOST/PATH, with any special characters of a password percent-encoded");
  }
  if (!parsed->credentials) {
    parsed->credentials = credentials_from_environment(m_index.name);
  }
  parsed->url = as_folder(parsed->url);
  return m_address.emplace(std::move(*parsed));
}

std::string Source::failure(std::string_view what, std::string_view reason) const {
  return fmt::format("could not get {} from index {}: {}", what, m_index.key(), reason);
}

const RecordedProject* Source::recorded(std::string_view name) const {
  const auto& indexes = m_services.replay->indexes;
  const auto projects = indexes.find(m_index.key());
  if (projects == indexes.end()) {
    return nullptr;
  }
  const auto project = projects->second.find(name);
  return project == projects->second.end() ? nullptr : &project->second;
}

const Answer<Listing>& Source::listing(std::string_view name) {
  auto entry = m_pages.find(name);
  if (entry == m_pages.end()) {
    entry = m_pages.emplace(name, Page{}).first;
    m_services.replay ? replay_page(entry->first, entry->second) : load_page(entry->first, entry->second);
  }
  if (Page& page = entry->second; page.answer.state == State::waiting && !page.requested) {
    request_page(entry->first, page);
  }
  return entry->second.answer;
}

void Source::replay_page(const std::string& name, Page& page) {
  if (const RecordedProject* project = recorded(name)) {
    page.answer =
        answer_of(project->files ? std::make_shared<const Listing>(name, *project->files) : nullptr);
  } else {
    page.answer = {.state = State::failed, .reason = failure("the page of " + name, k_not_recorded)};
  }
}

void Source::load_page(const std::string& name, Page& page) {
  const Options& options = m_services.options;
  auto cached = m_services.cache.page(cache_key(name));
  if (cached) {
    page.stamp = std::move(cached->stamp);
    page.held = cached->files ? std::make_shared<const Listing>(name, std::move(*cached->files)) : nullptr;
  }
  if (cached && (options.offline || (page.stamp.is_fresh() && !options.refresh))) {
    page.answer = answer_of(page.held);
    page.unasked = !options.offline;
  } else if (options.offline) {
    address();  // If it is not valid, that is the cause to name.
    page.answer = {.state = State::failed, .reason = failure("the page of " + name, k_not_cached)};
  }
}

void Source::request_page(const std::string& name, Page& page) {
  page.answer = {};
  page.requested = true;
  page.unasked = false;
  const bool is_manifest = m_index.holds_toolkits();
  const std::string manifest = fmt::format("redistrib_{}.json", name);
  fetch_page(
      m_services.http, address(),
      {.url = extend_path(address().url, is_manifest ? manifest : name + '/'),
       .project = is_manifest ? manifest : name,
       .missing = m_index.missing,
       .condition = page.stamp.condition,
       .is_manifest = is_manifest},
      [this, &name, &page](FetchedPage fetched) { take_page(name, page, std::move(fetched)); },
      [this, &name, &page](const std::string& reason) {
        page.answer = {.state = State::failed, .reason = failure("the page of " + name, reason)};
      });
}

void Source::take_page(const std::string& name, Page& page, FetchedPage fetched) {
  if (fetched.kind == FetchedPage::Kind::absent) {
    page.held = nullptr;
  } else if (fetched.kind == FetchedPage::Kind::listed) {
    const auto old = page.held ? page.held->files() : std::span<const DistributionFile>();
    if (!page.held || !std::equal(old.begin(), old.end(), fetched.files.begin(), fetched.files.end())) {
      page.held = std::make_shared<const Listing>(name, std::move(fetched.files));
    }
  }
  page.stamp = std::move(fetched.stamp);
  page.answer = answer_of(page.held);
  m_services.cache.store_page(cache_key(name), page.stamp, page.held.get());
}

bool Source::revalidate(std::string_view name) {
  const auto entry = m_pages.find(name);
  if (entry == m_pages.end()) return false;
  Page& page = entry->second;
  const bool absent = page.answer.state == State::absent && page.requested;
  if (!page.unasked && (!absent || std::exchange(page.doubted, true))) return false;
  request_page(entry->first, entry->second);
  return true;
}

void Source::ask_again(std::string_view name) {
  auto& [project, page] = *m_pages.find(name);
  if (page.answer.state != State::waiting) request_page(project, page);
}

void Source::expire() {
  if (m_services.replay || m_services.options.offline) {
    return;
  }
  for (auto& [name, page] : m_pages) {
    if (page.answer.state != State::waiting) {
      page.answer = {};
      page.requested = page.unasked = page.doubted = false;
    }
  }
  for (auto& [key, metadata] : m_metadata) {
    if (metadata.answer.state == State::failed ||
        (metadata.answer.state == State::ready && !metadata.has_hash)) {
      metadata = {};
    }
  }
}

const Answer<CoreMetadata>& Source::metadata(const DistributionFile& wheel) {
  auto& [key, metadata] = *m_metadata.try_emplace(metadata_key(wheel)).first;
  if (!metadata.requested) {
    metadata.requested = true;
    metadata.has_hash = !wheel.sha256.empty() || !wheel.sidecar_sha256.empty();
    load_metadata(key, wheel, metadata);
  }
  return metadata.answer;
}

void Source::load_metadata(const std::string& key, const DistributionFile& wheel, Metadata& metadata) {
  const auto fail = [this, &metadata, filename = wheel.filename](std::string_view reason) {
    metadata.answer = {.state = State::failed, .reason = failure("the metadata of " + filename, reason)};
  };
  if (m_services.replay) {
    const auto name = WheelName::parse(wheel.filename);
    const RecordedProject* project = name ? recorded(name->name) : nullptr;
    const bool known = project && project->metadata.contains(wheel.filename);
    known ? take_metadata(metadata, project->metadata.at(wheel.filename)) : fail(k_not_recorded);
    return;
  }
  const Options& options = m_services.options;
  // A file with no hash may be replaced under its name, so it is trusted no longer than a page.
  std::optional<std::chrono::seconds> max_age;
  if (!metadata.has_hash && !options.offline) {
    max_age = std::chrono::minutes(options.refresh ? 0 : 10);
  }
  const std::string place = cache_key(key);
  if (const auto text = m_services.cache.metadata(place, max_age)) {
    take_metadata(metadata, *text);
  } else if (options.offline) {
    fail(k_not_cached);
  } else {
    const auto keep = [this, &metadata, place](const std::string& fetched) {
      take_metadata(metadata, fetched);
      m_services.cache.store_metadata(place, fetched);
    };
    fetch_metadata(m_services.http, address(), wheel, keep, fail);
  }
}

void Source::take_metadata(Metadata& metadata, const std::string& text) {
  auto parsed = m_parsed.find(text);
  if (parsed == m_parsed.end()) {
    parsed = m_parsed.emplace(text, std::make_shared<const CoreMetadata>(CoreMetadata::parse(text))).first;
  }
  metadata.text = &parsed->first;
  metadata.answer = {.state = State::ready, .value = parsed->second};
}

void Source::record(Recording::Projects& projects) const {
  for (const auto& [name, page] : m_pages) {
    if (page.answer.state == State::absent) {
      projects.try_emplace(name);
    } else if (page.answer.state == State::ready) {
      RecordedProject& project = projects[name];
      const auto files = page.answer.value->files();
      project.files.emplace(files.begin(), files.end());
      for (const DistributionFile& file : files) {
        if (const auto known = m_metadata.find(metadata_key(file));
            known != m_metadata.end() && known->second.text) {
          project.metadata[file.filename] = *known->second.text;
        }
      }
    }
  }
}

}  // namespace cumatrix::index
