#include "cumatrix/index/client.hpp"

#include <algorithm>
#include <deque>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "index/file_download.hpp"
#include "index/source.hpp"
#include "index/wheel_reader.hpp"

namespace cumatrix::index {

class Client::Impl {
public:
  explicit Impl(const Options& options)
      : services{.options = options, .cache = Cache(options.cache_folder), .http = Http(options)} {
    if (!options.replay.empty()) {
      services.replay = Recording::load(options.replay);
    }
  }

  Source& source(const IndexRef& index) {
    const auto found =
        std::find_if(sources.begin(), sources.end(), [&](const Source& s) { return s.index() == index; });
    return found == sources.end() ? sources.emplace_back(index, services) : *found;
  }

  Services services;
  std::deque<Source> sources;
  std::map<std::string, GitSources> repositories;  ///< Keyed as in a recording.
  WheelReader wheels{services, [this](const IndexRef& index) -> Source& { return source(index); }};
};

Client::Client(const Options& options) : m_impl(std::make_unique<Impl>(options)) {}
Client::~Client() = default;

const Answer<Listing>& Client::listing(const IndexRef& index, std::string_view name) {
  return m_impl->source(index).listing(name);
}

const Answer<CoreMetadata>& Client::metadata(const IndexRef& index, const DistributionFile& wheel) {
  return m_impl->source(index).metadata(wheel);
}

const Answer<binaries::Directory>& Client::directory(const IndexRef& index, const DistributionFile& wheel) {
  return m_impl->wheels.directory(index, wheel);
}

std::vector<Answer<binaries::Binary>> Client::members(const std::vector<WantedMember>& wanted,
                                                      std::uint64_t& allowance,
                                                      const OnProgress& on_progress) {
  return m_impl->wheels.members(wanted, allowance, on_progress);
}

binaries::Contents Client::contents(const DistributionFile& local) {
  return m_impl->wheels.contents(local);
}

bool Client::wait() {
  if (progress().pending == 0) {
    return false;
  }
  m_impl->services.http.wait();
  return true;
}

bool Client::revalidate(const IndexRef& index, std::string_view name) {
  return m_impl->source(index).revalidate(name);
}

void Client::expire() {
  m_impl->services.options.refresh = true;
  m_impl->services.http.forgive();
  m_impl->repositories.clear();
  m_impl->wheels.expire();
  for (Source& source : m_impl->sources) {
    source.expire();
  }
}

std::vector<Download> Client::download(const std::vector<WantedFile>& files, const OnProgress& on_progress) {
  std::vector<std::shared_ptr<FileDownload>> downloads;
  for (const WantedFile& file : files) {
    downloads.push_back(std::make_shared<FileDownload>(file, m_impl->source(file.index), m_impl->services));
  }
  const auto advance = [&](bool urgent, bool may_start) {
    return std::count_if(downloads.begin(), downloads.end(), [&](const auto& each) {
             return each->is_urgent() == urgent && each->advance(may_start);
           }) > 0;
  };
  while (!interrupted()) {
    const bool urgent_left = advance(true, true);
    if (!advance(false, !urgent_left) && !urgent_left) break;
    if (!wait()) sleep_for(std::chrono::milliseconds(10));  // One pauses before it asks again.
    if (on_progress) on_progress(progress());
  }
  std::vector<Download> results;
  for (const auto& each : downloads) {
    results.push_back(each->result());
  }
  return results;
}

const Options& Client::options() const {
  return m_impl->services.options;
}

const GitSources& Client::git_sources(const std::string& url, const std::string& ref,
                                      const std::vector<std::string>& paths) {
  const auto [known, is_new] =
      m_impl->repositories.try_emplace(std::string(trim(url + '@' + ref + ' ' + join(paths, " "))));
  auto& [key, sources] = *known;
  if (!is_new) return sources;
  const auto& replay = m_impl->services.replay;
  if (replay && replay->repositories.contains(key)) {
    sources = replay->repositories.at(key);
  } else if (replay || m_impl->services.options.offline) {
    sources.reason =
        url + " at " + ref + (replay ? " is not in the recording" : " cannot be read with --offline");
  } else {
    sources = read_from_git(url, ref, paths);
  }
  return sources;
}

Progress Client::progress() const {
  return m_impl->services.http.progress();
}

std::optional<Date> Client::replay_date() const {
  const auto& replay = m_impl->services.replay;
  return replay ? std::optional(replay->date) : std::nullopt;
}

void Client::save_recording() const {
  const Path& path = m_impl->services.options.record;
  if (path.empty()) {
    return;
  }
  Recording recording{.date = replay_date().value_or(today())};
  for (const Source& source : m_impl->sources) {
    source.record(recording.indexes[source.index().key()]);
  }
  m_impl->wheels.record(recording);
  for (const auto& [key, sources] : m_impl->repositories) {
    if (sources.state != State::failed) recording.repositories[key] = sources;
  }
  write_file(path, recording.to_string());
}

}  // namespace cumatrix::index
