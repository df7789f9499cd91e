#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/binaries/gpu_fit.hpp"
#include "cumatrix/binaries/library_names.hpp"
#include "cumatrix/model/hardware.hpp"
#include "cumatrix/report/inspection.hpp"
#include "report/forms/deliver.hpp"

namespace cumatrix::report {
namespace {

using binaries::Binary;
using binaries::Fit;

/// "cubin", "PTX", "none" or "unknown"; "part" if only some of its containers have code.
std::string fit_in_a_word(const Binary& binary, int sm) {
  const auto best = binaries::best_fit(binary, sm);
  if (!best.has_code()) return best.kind == Fit::Kind::none ? "none" : "unknown";
  auto worst = best.kind;
  for (const auto& containers : binary.code)
    worst = std::min(worst, binaries::fit_of(containers.entries, sm).kind);
  return worst == Fit::Kind::cubin ? "cubin" : worst == Fit::Kind::ptx ? "PTX" : "part";
}

/// One well-known GPU for each capability.
std::map<int, std::string> gpus_to_show(const HardwareFacts& hardware) {
  std::map<int, std::string> gpus;
  for (const std::string name : {"v100", "t4", "a100", "a10", "l4", "h100", "b200", "b300", "rtx5090"})
    gpus[hardware.capability_of(name)] = name;
  return gpus;
}

struct WheelNeeds {
  std::set<std::string> platforms;
  std::set<std::string> libraries;  ///< From other wheels, or a toolkit.
  std::set<std::string> machines;
  int glibc_minor = 0;

  explicit WheelNeeds(const binaries::Contents& contents) {
    std::set<std::string> own;
    for (const auto& member : contents.directory->members) own.insert(to_lower(member.filename()));
    for (const auto& [path, binary] : contents.binaries) {
      if (binary->format == Binary::Format::elf || binary->format == Binary::Format::pe)
        platforms.insert(platform_of(*binary));
      glibc_minor = std::max(glibc_minor, binary->glibc_minor);
      for (const auto& name : binary->needed) {
        if (!own.contains(to_lower(name))) (binaries::is_machines(name) ? machines : libraries).insert(name);
      }
    }
  }

  static std::string platform_of(const Binary& binary) {
    if (binary.format != Binary::Format::elf && binary.format != Binary::Format::pe) return {};
    return binary.arch == Arch::other
               ? "other"
               : Platform{binary.format == Binary::Format::pe ? Os::windows : Os::linux, binary.arch}.name();
  }
};

Json containers_as_data(const std::vector<binaries::Containers>& code) {
  Json list = Json::array();
  for (const auto& [entries, count] : code) {
    Json each = Json::array();
    for (const auto& entry : entries) {
      const auto kind = std::min<std::size_t>(static_cast<std::size_t>(entry.kind), 3);
      each.push_back(
          {{"kind", std::array{"cubin", "ptx", "lto", "unknown"}[kind]}, {"target", entry.target()}});
      if (entry.isa != 0) each.back()["isa"] = fmt::format("{}.{}", entry.isa / 100, entry.isa % 100);
    }
    list.push_back({{"containers", count}, {"entries", each}});
  }
  return list;
}

Json glibc_as_data(int minor) {
  return minor == 0 ? Json() : Json(fmt::format("2.{}", minor));
}

Json wheel_as_data(const InspectedWheel& wheel, const HardwareFacts& hardware) {
  const WheelNeeds needs(wheel.contents);
  Json data{
      {"file", wheel.file},       {"platforms", needs.platforms}, {"glibc", glibc_as_data(needs.glibc_minor)},
      {"needs", needs.libraries}, {"system", needs.machines},     {"binaries", Json::array()}};
  for (const auto& [path, binary] : wheel.contents.binaries) {
    Json gpus = Json::object();
    for (const auto& [name, sm] : hardware.gpus) {
      if (!binary->code.empty())
        gpus[name] = {{"code", to_lower(fit_in_a_word(*binary, sm))},
                      {"driver_cuda", binaries::best_fit(*binary, sm).driver_cuda}};
    }
    data["binaries"].push_back({{"path", path},
                                {"fault", binary->fault},
                                {"platform", WheelNeeds::platform_of(*binary)},
                                {"glibc", glibc_as_data(binary->glibc_minor)},
                                {"needs", binary->needed},
                                {"gpus", gpus},
                                {"code", containers_as_data(binary->code)},
                                {"other_code", containers_as_data(binary->other_code)},
                                {"empty_code", containers_as_data(binary->empty_code)}});
  }
  return data;
}

std::string one_line(std::string_view name) {
  return replace_all(printable(name), "\n", "?");
}

/// The items after a label, in lines that keep to the terminal's width.
std::string labelled(const std::string& label, const std::set<std::string>& items) {
  std::string text, line = fmt::format("  {:<10}", label);
  for (const auto& item : items) {
    if (line.size() > 12 && line.size() + item.size() + 2 > k_columns)
      text += std::exchange(line, std::string(12, ' ')) + '\n';
    line += ' ' + one_line(item) + (&item == &*items.rbegin() ? "" : ",");
  }
  return items.empty() ? "" : text + line + '\n';
}

/// A row for each library. Those with the same code stand together, above a line that spells it out.
std::string table_by_gpu(const binaries::Contents& contents, const HardwareFacts& hardware) {
  constexpr std::size_t k_name_width = 34;
  const auto row = [&](const std::string& name, const std::vector<std::string>& values) {
    // A long path gets a line to itself.
    auto text = name.size() < k_name_width ? fmt::format("  {:<{}}", name, k_name_width)
                                           : fmt::format("  {}\n  {:<{}}", name, "", k_name_width);
    for (const auto& value : values) text += &value == &values.back() ? value : fmt::format("{:<7}", value);
    return text + '\n';
  };
  std::vector<std::string> names, capabilities;
  for (const auto& [sm, name] : gpus_to_show(hardware)) {
    names.push_back(name);
    capabilities.push_back(fmt::format("sm_{}", sm));
  }
  std::map<std::string, std::string> rows_by_code;
  for (const auto& [path, binary] : contents.binaries) {
    if (binary->code.empty()) continue;
    std::vector<std::string> fits;
    for (const auto& [sm, name] : gpus_to_show(hardware))
      fits.push_back(replace_all(replace_all(fit_in_a_word(*binary, sm), "none", "-"), "unknown", "?"));
    rows_by_code[binaries::code_in_words(binary->code)] += row(one_line(path), fits);
  }
  if (rows_by_code.empty()) return "  no device code\n";
  auto text = '\n' + row("", names) + row("has code for", capabilities);
  for (const auto& [code, rows] : rows_by_code) text += fmt::format("{}    {}\n", rows, code);
  return text;
}

std::string wheel_in_words(const InspectedWheel& wheel, const HardwareFacts& hardware) {
  const WheelNeeds needs(wheel.contents);
  std::string text = one_line(wheel.file) + '\n';
  if (wheel.contents.binaries.empty()) return text + "  no binaries\n";
  text += labelled("for", needs.platforms);
  if (needs.glibc_minor > 0) text += labelled("glibc", {fmt::format("2.{} or later", needs.glibc_minor)});
  std::set<std::string> machines;
  for (const auto& name : needs.machines) machines.insert(name.starts_with("api-ms-") ? "api-ms-*" : name);
  text += labelled("needs", needs.libraries) + labelled("system", machines);
  for (const auto& [path, binary] : wheel.contents.binaries) {
    if (!binary->fault.empty())
      text += labelled(binary->over_limit ? "not read" : "damaged", {path + ": " + binary->fault});
  }
  return text + table_by_gpu(wheel.contents, hardware);
}

}  // namespace

void emit_inspection(const std::vector<InspectedWheel>& wheels, const HardwareFacts& hardware,
                     const Output& output) {
  Json data = Json::array();
  std::vector<std::string> texts;
  for (const auto& wheel : wheels) {
    if (output.format == Format::json) {
      data.push_back(wheel_as_data(wheel, hardware));
    } else {
      texts.push_back(wheel_in_words(wheel, hardware));
    }
  }
  deliver(output, output.format == Format::json ? json::dump({{"schema", 1}, {"wheels", data}}, 1) + '\n'
                                                : join(texts, "\n"));
}

}  // namespace cumatrix::report
