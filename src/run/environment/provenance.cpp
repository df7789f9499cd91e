#include "run/environment/provenance.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/json.hpp"
#include "cumatrix/model/metadata_digest.hpp"
#include "cumatrix/packaging/name.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {

void check_unhashed_files(CellRun& run, const Step& step) {
  for (const auto& package : step.packages) {
    if (!run.installer || !package.sha256.empty()) continue;
    const Wheel& wheel = *run.wheels.fetch({package}, run.python).front();
    set_value(run.result.hashes, package.file, wheel.sha256);
    const auto metadata = read_file(run.python.site_packages / wheel.dist_info() / "METADATA");
    if (package.metadata.empty() || digest_of(CoreMetadata::parse(metadata.value_or(""))) == package.metadata)
      continue;
    throw Halt(RunOutcome::stale_plan,
               fmt::format("{} is not the file that was planned: its requirements differ\n"
                           "fix: plan again with --refresh",
                           package.file));
  }
}

void check_existing_wheels(const CellRun& run) {
  const auto& planned = run.cell.verdict->packages;
  for (const auto& file : files_matching(run.python.site_packages, "*.dist-info/direct_url.json")) {
    const auto folder = file.parent_path().filename().string();
    const auto package =
        std::ranges::find(planned, normalize_name(folder.substr(0, folder.find('-'))), &Package::name);
    const auto noted = json::Json::parse(read_file(file).value_or(""), nullptr, false);
    if (package == planned.end() || package->source.empty() || !noted.is_object()) continue;
    const auto hash = noted.value(json::Json::json_pointer("/archive_info/hashes/sha256"), package->sha256);
    if (noted.contains("archive_info") && hash == package->sha256) continue;
    throw Halt(
        RunOutcome::failed,
        fmt::format("{} was installed from {}, not from the wheel under test\nfix: install {}", package->name,
                    noted.contains("archive_info") ? "another build" : "its sources", package->file));
  }
}

}  // namespace cumatrix::run
