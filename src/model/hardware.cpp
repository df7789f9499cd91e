#include "cumatrix/model/hardware.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/json_fields.hpp"
#include "cumatrix/model/target.hpp"

namespace cumatrix {

namespace embedded {
std::string_view hardware_facts();
}

namespace json {

void fields(Fields& f, HardwareFacts::Toolkit& toolkit) {
  f.always("oldest_sm", toolkit.oldest_sm);
  f.if_set("newest_sm", toolkit.newest_sm);
  f.if_set("linux_driver", toolkit.linux_driver);
  f.if_set("windows_driver", toolkit.windows_driver);
}

void fields(Fields& f, HardwareFacts& facts) {
  f.always("gpus", facts.gpus);
  f.always("toolkits", facts.toolkits);
  f.always("minimum_drivers", facts.minimum_drivers);
  f.always("drivers_oldest_sm", facts.drivers_oldest_sm);
}

}  // namespace json

namespace {

template <class Value>
Value value_or_empty(const std::map<std::string, Value>& map, const std::string& key) {
  const auto found = map.find(key);
  return found == map.end() ? Value{} : found->second;
}

std::string branch_of(const std::string& driver) {
  return driver.substr(0, driver.find('.'));
}

}  // namespace

const HardwareFacts& HardwareFacts::built_in() {
  static const auto k_facts = json::read_document<HardwareFacts>(embedded::hardware_facts(),
                                                                 "data/hardware.json", "table of facts", 1);
  return k_facts;
}

HardwareFacts::Toolkit HardwareFacts::toolkit_of(const CudaVersion& cuda) const {
  if (toolkits.contains(cuda.series())) return toolkits.at(cuda.series());
  Toolkit unknown;
  for (const auto& [series, toolkit] : toolkits) {
    if (dotted_order(series, cuda.series()) < 0)
      unknown.oldest_sm = std::max(unknown.oldest_sm, toolkit.oldest_sm);
  }
  return unknown;
}

std::string HardwareFacts::minimum_driver_of(const CudaVersion& cuda, Os os) const {
  return value_or_empty(value_or_empty(minimum_drivers, std::to_string(cuda.major)), to_string(os));
}

int HardwareFacts::cuda_of_driver(std::string_view driver) const {
  int newest = 12000;
  for (const auto& [series, toolkit] : toolkits) {
    const auto cuda = CudaVersion::parse(series);
    const std::string branch = branch_of(toolkit.linux_driver);
    if (cuda && !branch.empty() && dotted_order(driver, branch) >= 0)
      newest = std::max(newest, cuda->major * 1000 + cuda->minor * 10);
  }
  return newest;
}

std::string HardwareFacts::first_branch_for(int sm) const {
  std::optional<std::string> first;
  for (const auto& [series, toolkit] : toolkits) {
    if (toolkit.newest_sm > 0 && toolkit.newest_sm / 10 < sm / 10) continue;
    const std::string branch = branch_of(toolkit.linux_driver);
    // Only the toolkits from before every driver that we know of tell nothing by having none.
    if (branch.empty() && toolkit.newest_sm == 0) continue;
    if (!first || dotted_order(branch, *first) < 0) first = branch;
  }
  return first.value_or("");
}

std::string HardwareFacts::branch_that_dropped(int sm) const {
  for (const auto& [branch, oldest] : drivers_oldest_sm) {
    if (sm > 0 && sm < oldest) return branch;
  }
  return {};
}

bool is_driver(std::string_view driver, std::string_view wanted) {
  auto found = dotted_numbers(driver);
  const auto numbers = dotted_numbers(wanted);
  if (found.empty()) return false;
  if (numbers.size() == 1 && numbers[0] % 5 == 0) return found[0] / 5 == numbers[0] / 5;
  found.resize(numbers.size());
  return found == numbers;
}

Declared Declared::of(const MatrixEntry& entry, const HardwareFacts& facts) {
  const Row& row = entry.row;
  Declared declared{.os = entry.os,
                    .arch = parse_arch(row.get(row_key::arch)).value_or(Arch::other),
                    .cuda = row.get(row_key::cuda_ver),
                    .local_toolkit = row.get(row_key::local_ctk) == "1",
                    .gpu = to_lower(row.get(row_key::gpu)),
                    .gpu_count = static_cast<int>(parse_integer(row.get(row_key::gpu_count)).value_or(1)),
                    .driver = row.get(row_key::driver),
                    .driver_mode = row.get(row_key::driver_mode),
                    .wsl = row.get(row_key::flavor).starts_with("wsl"),
                    .partition = row.get(row_key::gpu_partition)};
  if (declared.cuda == k_no_cuda) declared.cuda.clear();
  if (declared.gpu == "none" || declared.gpu == "cpu") declared.gpu.clear();
  declared.gpu_models = facts.models_in(declared.gpu);
  declared.sm = facts.capability_of(declared.gpu);
  if (declared.has_exact_driver()) {
    declared.minimum_driver = declared.driver;
  } else if (const auto cuda = CudaVersion::parse(declared.cuda)) {
    declared.minimum_driver = facts.minimum_driver_of(*cuda, declared.os);
  }
  declared.driver_cuda = facts.cuda_of_driver(declared.minimum_driver);
  return declared;
}

bool Declared::has_exact_driver() const {
  return !driver.empty() && driver != "latest" && driver != "earliest";
}

}  // namespace cumatrix
