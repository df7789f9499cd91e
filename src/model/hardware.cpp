#include "cumatrix/model/hardware.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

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
}

}  // namespace json

namespace {

template <class Value>
Value value_or_empty(const std::map<std::string, Value>& map, const std::string& key) {
  const auto found = map.find(key);
  return found == map.end() ? Value{} : found->second;
}

std::string minimum_driver_of(const CudaVersion& cuda, Os os, const HardwareFacts& facts) {
  return value_or_empty(value_or_empty(facts.minimum_drivers, std::to_string(cuda.major)), to_string(os));
}

/// A series that we have not heard of drops at least what an earlier one dropped.
HardwareFacts::Toolkit toolkit_of(const CudaVersion& cuda, const HardwareFacts& facts) {
  if (facts.toolkits.contains(cuda.series())) return facts.toolkits.at(cuda.series());
  HardwareFacts::Toolkit unknown;
  for (const auto& [series, toolkit] : facts.toolkits) {
    const auto known = CudaVersion::parse(series);
    if (known && std::pair(known->major, known->minor) < std::pair(cuda.major, cuda.minor))
      unknown.oldest_sm = std::max(unknown.oldest_sm, toolkit.oldest_sm);
  }
  return unknown;
}

std::string capability_text(int sm) {
  return fmt::format("{}.{}", sm / 10, sm % 10);
}

}  // namespace

const HardwareFacts& HardwareFacts::built_in() {
  static const auto k_facts = json::read_document<HardwareFacts>(embedded::hardware_facts(),
                                                                 "data/hardware.json", "table of facts", 1);
  return k_facts;
}

int HardwareFacts::capability_of(const std::string& label) const {
  if (label.empty() || gpus.contains(label)) return value_or_empty(gpus, label);
  std::set<int> found;
  for (const auto& [model, sm] : gpus) {
    if (names_gpu_model(label, model)) found.insert(sm);
  }
  return found.size() == 1 ? *found.begin() : 0;
}

bool names_gpu_model(std::string_view label, std::string_view model) {
  const auto words_of = [](std::string_view text) {
    return split(replace_all(replace_all(to_lower(text), "-", " "), "_", " "), ' ');
  };
  const auto words = words_of(label);
  const auto is_named = [&](const std::string& part) {
    for (auto first = words.begin(); first != words.end(); ++first) {
      std::string run;
      for (auto word = first; word != words.end() && run.size() < part.size(); ++word) run += *word;
      if (run == part) return true;
    }
    return false;
  };
  const auto parts = words_of(model);
  return is_named(join(parts, "")) || std::all_of(parts.begin(), parts.end(), is_named);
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
                    .wsl = row.get(row_key::flavor).starts_with("wsl")};
  declared.gpu_is_model = facts.gpus.contains(declared.gpu);
  declared.sm = facts.capability_of(declared.gpu);
  if (declared.has_exact_driver()) {
    declared.minimum_driver = declared.driver;
  } else if (const auto cuda = CudaVersion::parse(declared.cuda)) {
    const auto toolkit = toolkit_of(*cuda, facts);
    const auto& own = declared.os == Os::windows ? toolkit.windows_driver : toolkit.linux_driver;
    declared.minimum_driver = minimum_driver_of(*cuda, declared.os, facts);
    if (declared.driver == "latest" && dotted_order(own, declared.minimum_driver) >= 0)
      declared.minimum_driver = own;
  }
  return declared;
}

bool Declared::has_exact_driver() const {
  return !driver.empty() && driver != "latest" && driver != "earliest";
}

std::vector<HardwareFinding> check_hardware(const Declared& declared, const HardwareFacts& facts) {
  std::vector<HardwareFinding> findings;
  const auto cuda = CudaVersion::parse(declared.cuda);
  if (!cuda) return findings;
  if (!declared.gpu.empty() && declared.sm == 0) {
    std::vector<std::string> models;
    for (const auto& known : facts.gpus) models.push_back(known.first);
    const auto meant = likely_meant(declared.gpu, models);
    findings.push_back({"unknown-gpu",
                        fmt::format("the compute capability of GPU '{}' is not known", declared.gpu),
                        (meant ? "did you mean " + *meant + "? If not, " : "") +
                            "give it under 'hardware' in the rules file"});
  }
  if (!facts.toolkits.contains(cuda->series())) {
    findings.push_back({"unknown-toolkit",
                        fmt::format("the GPUs and driver of CUDA {} are not known", cuda->series()),
                        "give them under 'hardware' in the rules file"});
  }
  const auto toolkit = toolkit_of(*cuda, facts);
  const bool dropped = declared.sm > 0 && declared.sm < toolkit.oldest_sm;
  // Code for an older GPU of the same generation still runs.
  const bool too_new = toolkit.newest_sm > 0 && declared.sm / 10 > toolkit.newest_sm / 10;
  if (dropped || too_new) {
    findings.push_back({"unsupported-gpu",
                        fmt::format("GPU {} has compute capability {}, and CUDA {} {} {}", declared.gpu,
                                    capability_text(declared.sm), cuda->series(),
                                    dropped ? "dropped all below" : "knows none above",
                                    capability_text(dropped ? toolkit.oldest_sm : toolkit.newest_sm)),
                        fmt::format("use {} toolkit or another GPU", dropped ? "an older" : "a newer"),
                        true});
  }
  // DRIVER may name a whole branch, whose later releases will do.
  const auto minimum = minimum_driver_of(*cuda, declared.os, facts);
  if (declared.has_exact_driver() && dotted_order(declared.driver, minimum) < 0 &&
      !minimum.starts_with(declared.driver + ".")) {
    findings.push_back(
        {"driver-too-old",
         fmt::format("CUDA {} needs driver {} or later, not {}", cuda->major, minimum, declared.driver),
         fmt::format("set DRIVER to {} or later", minimum), true});
  }
  return findings;
}

}  // namespace cumatrix
