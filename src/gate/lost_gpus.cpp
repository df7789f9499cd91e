#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/binaries.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "gate/parts.hpp"

namespace cumatrix::gate {
namespace {

/// The one that has the same tags, or else any for the same platform; null if there is none.
const DistributionFile* predecessor_of(const Listing::Wheel& wheel, const Listing::Release& last) {
  const auto platform_of = [](const Listing::Wheel& one) {
    return platforms_of_tag(one.tags->platforms.front());
  };
  const DistributionFile* found = nullptr;
  for (const auto& old : last.wheels) {
    if (old.file->yanked) continue;
    if (*old.tags == *wheel.tags) return old.file;
    if (platform_of(old) == platform_of(wheel) || old.tags->platforms.front() == "any") found = old.file;
    if (!found && wheel.tags->platforms.front() == "any") found = old.file;
  }
  return found;
}

Answer<binaries::Contents> read_published(const plan::Planner& planner, const IndexRef& index,
                                          const DistributionFile& wheel) {
  auto& client = planner.index();
  while (client.directory(index, wheel).state == State::waiting) client.wait();
  const auto directory = client.directory(index, wheel);
  if (!directory.value) return {directory.state, nullptr, directory.reason};
  std::vector<index::WantedMember> wanted;
  for (const auto& member : directory.value->members) {
    if (member.is_library() || member.key.ends_with(".fatbin") || member.key.ends_with(".cubin") ||
        member.key.ends_with(".ptx"))
      wanted.push_back({index, &wheel, &member});
  }
  auto allowance = std::numeric_limits<std::uint64_t>::max();
  const auto answers = client.members(wanted, allowance, {});
  binaries::Contents contents{directory.value};
  for (std::size_t i = 0; i < answers.size(); ++i) {
    if (!answers[i].value) return {answers[i].state, nullptr, answers[i].reason};
    if (answers[i].value->over_limit) return {State::absent, nullptr, answers[i].value->fault};
    contents.binaries[wanted[i].member->path] = answers[i].value;
  }
  return {State::ready, std::make_shared<const binaries::Contents>(std::move(contents))};
}

std::string gpu_in_words(int sm, const HardwareFacts& hardware) {
  std::vector<std::string> models;
  for (const auto& [name, capability] : hardware.gpus) {
    if (capability == sm && models.size() < 2) models.push_back(name);
  }
  return fmt::format("sm_{}{}", sm, models.empty() ? "" : " (" + join(models, ", ") + ")");
}

}  // namespace

std::vector<Finding> check_lost_gpus(const plan::Planner& planner, const IndexRef& index, const Listing& own,
                                     const Listing& published, const std::set<std::string>& announced) {
  const auto* last_final = last_release(own, published);
  if (!last_final) return {};
  const auto& last = *last_final;
  auto dropped = planner.project().rules.release.dropped_sms;
  for (const auto& name : announced) {
    if (const auto sm = rules::parse_sm(name)) dropped.push_back(*sm);
  }
  const auto& hardware = planner.project().rules.hardware;
  std::vector<Finding> findings;
  std::map<std::vector<int>, std::vector<std::string>> files_by_loss;
  for (const auto& wheel : own.releases().back().wheels) {
    const auto* before = predecessor_of(wheel, last);
    if (!before || !planner.release()->damage(*wheel.file).empty()) continue;
    const auto old = read_published(planner, index, *before);
    if (!old.value) {
      auto found = old.state == State::failed
                       ? checks::finding(checks::Kind::index_failure, old.reason)
                       : checks::not_inspected("the GPUs of the last release of " + own.name(), old.reason,
                                               "", {own.name()});
      if (std::ranges::find(findings, found) == findings.end()) findings.push_back(std::move(found));
      continue;
    }
    try {
      const auto lost =
          checks::gpus_lost(*old.value, planner.index().contents(*wheel.file), dropped, hardware);
      if (!lost.empty()) files_by_loss[lost].push_back(wheel.file->filename);
    } catch (const binaries::Malformed& fault) {
      findings.push_back(
          checks::finding(checks::Kind::damaged_wheel,
                          fmt::format("{} cannot be installed: {}", wheel.file->filename, fault.what()),
                          "build it again", {own.name()}));
    }
  }
  for (const auto& [lost, files] : files_by_loss) {
    std::vector<std::string> gpus, options;
    for (const int sm : lost) {
      gpus.push_back(gpu_in_words(sm, hardware));
      options.push_back(fmt::format("sm_{}", sm));
    }
    findings.push_back(checks::finding(
        checks::Kind::lost_gpu,
        fmt::format("{} {} has no code for {}, which {} had code for\n  {}", own.name(),
                    own.releases().back().version.to_string(), list_in_words(gpus, "or"),
                    last.version.to_string(), join(files, "\n  ")),
        "build it for those too, or announce the loss with --drop " + join(options, ","), {own.name()}));
  }
  return findings;
}

}  // namespace cumatrix::gate
