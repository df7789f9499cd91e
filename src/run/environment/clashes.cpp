#include "run/environment/clashes.hpp"

#include <algorithm>
#include <deque>

#include "cumatrix/checks/binaries.hpp"
#include "cumatrix/checks/waivers.hpp"
#include "run/cache/unpack_wheel.hpp"

namespace cumatrix::run {
namespace {

checks::WheelFacts files_of(const Wheel& wheel) {
  auto members = binaries::read_directory(wheel.tree->root() + std::string(k_rest_wheel)).members;
  for (const auto& entry : wheel.tree->entries()) {
    if (entry.name.starts_with(k_site))
      members.push_back(
          {.path = entry.name.substr(k_site.size()), .crc = entry.checksum, .size = entry.size});
  }
  return {
      .package = wheel.package,
      .ours = !wheel.package.source.empty(),
      .contents = {std::make_shared<const binaries::Directory>(binaries::Directory::of(std::move(members)))}};
}

}  // namespace

std::vector<std::string> clashes_in(CellRun& run, const Step& step) {
  std::deque<checks::WheelFacts> facts;
  std::vector<const checks::WheelFacts*> wheels;
  for (const Wheel* wheel : run.wheels.fetch(run.cell.environment_of(step), run.python)) {
    if (wheel->tree) wheels.push_back(&facts.emplace_back(files_of(*wheel)));
  }
  checks::Findings found;
  checks::check_clashes(wheels, run.cell.declared.os, found);
  std::vector<std::string> reasons;
  for (const auto& clash : found.problems) {
    // A waiver that the plan applied holds for the plan's life.
    const bool planned = std::ranges::count(run.cell.verdict->warnings, clash.cause, &Finding::cause) > 0;
    if (!planned && !checks::runs_in_spite_of(run.cell, clash, today())) reasons.push_back(clash.message);
  }
  return reasons;
}

}  // namespace cumatrix::run
