#include "run/environment/fetch.hpp"

#include <fmt/format.h>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/text.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {
namespace {

using FilesByName = std::map<std::string, std::vector<Path>>;

FilesByName files_in_folders(const std::vector<Path>& folders) {
  FilesByName files;
  for (const auto& folder : folders) {
    for (const auto& path : files_under(folder)) files[path.filename().string()].push_back(path);
  }
  return files;
}

std::optional<Path> copy_with_hash(const std::vector<Path>& copies, const Package& package) {
  for (const auto& path : copies) {
    if (package.sha256.empty() || sha256_of_file(path) == package.sha256) return path;
  }
  return std::nullopt;
}

std::string why_artifact_is_stale(const std::vector<Path>& copies, const Package& package) {
  if (!copies.empty())
    return copies.front().generic_string() + " is not the file that was planned: its hash differs";
  return fmt::format("{}, of source '{}', is in no --wheels folder", package.file, package.source);
}

}  // namespace

FetchedFiles fetch_files(const Cell& cell, const Options& options, index::Client& client, Workspace& space) {
  auto local = files_in_folders(options.wheels);
  FetchedFiles fetched;
  std::vector<index::WantedFile> wanted;
  std::vector<std::string> stale;
  int copies = 0;
  for (const auto& step : cell.steps) {
    for (const auto& package : step.packages) {
      if (const auto path = copy_with_hash(local[package.file], package)) {
        // A step may well clean the folder that a later one installs from.
        const Path kept = space.folder() / "kept" / std::to_string(++copies) / package.file;
        link_or_copy(*path, kept);
        fetched[{package.file, package.sha256}] = kept;
      } else if (const IndexRef* index = cell.find_index(package.index)) {
        wanted.push_back(
            {options.addresses.apply(*index, cell.entry.row), package.name, package.file, package.sha256});
      } else {
        stale.push_back(why_artifact_is_stale(local[package.file], package));
      }
    }
  }
  if (!stale.empty() && options.wheels.empty()) stale.emplace_back("fix: give --wheels, as `plan` was given");
  if (!stale.empty()) throw Halt(RunOutcome::stale_plan, join(stale, "\n"));
  space.say(fmt::format("{} from wheel folders, {} from indexes or the cache",
                        count_of(fetched.size(), "file"), wanted.size()));

  const Stopwatch clock;
  double next_line = 5;
  const auto downloads = client.download(wanted, [&](const index::Progress& progress) {
    if (clock.seconds() < next_line) return;
    next_line += 5;
    space.say(fmt::format("{} MB so far, {} to go", progress.bytes / 1'000'000,
                          count_of(progress.pending, "file")));
  });
  std::vector<std::string> failed;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto& download = downloads.at(i);
    if (download.state == State::ready) {
      fetched[{wanted[i].filename, wanted[i].sha256}] = download.path;
      continue;
    }
    const bool named = download.reason.find(wanted[i].filename) != std::string::npos;
    (download.state == State::absent ? stale : failed)
        .push_back(named ? download.reason : wanted[i].filename + ": " + download.reason);
  }
  if (!stale.empty()) throw Halt(RunOutcome::stale_plan, join(stale, "\n"));
  if (!failed.empty()) throw Halt(RunOutcome::unknown, join(failed, "\n"));
  return fetched;
}

}  // namespace cumatrix::run
