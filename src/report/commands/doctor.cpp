#include <fmt/format.h>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/model/suite_report_json.hpp"
#include "cumatrix/report/emit.hpp"
#include "report/forms/deliver.hpp"

namespace cumatrix::report {
namespace {

std::string toolkit_in_words(const Diagnosis& found) {
  if (found.toolkit.empty()) return "none: neither --cuda-home nor CUDA_HOME names one";
  if (found.toolkit_version.empty()) return "none in " + found.toolkit.generic_string();
  return fmt::format("CUDA {} in {}", found.toolkit_version, found.toolkit.generic_string());
}

std::string index_in_words(const Diagnosis& found) {
  using enum Diagnosis::Index;
  if (found.index == answers) return "the default index answers";
  if (found.index == offline) return "not asked: --offline";
  if (found.index == replayed) return "not asked: --replay";
  return (found.index == none ? "none: " : "no answer: ") + found.index_fault;
}

KeyValues machine_in_words(const Diagnosis& found) {
  KeyValues facts{{"host", fmt::format("{} on {}{}{}", to_string(host().os), to_string(host().arch),
                                       host().glibc.empty() ? "" : ", glibc " + host().glibc,
                                       host().wsl ? ", WSL" : "")}};
  if (const auto* machine = std::get_if<Machine>(&found.machine)) {
    facts.emplace_back(
        "gpu",
        fmt::format("{} x {}, compute capability {}.{}, {} GiB{}{}{}",
                    machine->gpu_count - std::ssize(machine->other_gpus), machine->gpu, machine->sm / 10,
                    machine->sm % 10, machine->memory >> 30,
                    machine->partition.empty() ? "" : ", " + machine->partition,
                    machine->exclusive ? ", exclusive mode" : "",
                    machine->other_gpus.empty() ? "" : "; also " + list_in_words(machine->other_gpus)));
    facts.emplace_back(
        "driver",
        fmt::format("{}, for CUDA up to {}.{}{}", machine->driver.empty() ? "unknown" : machine->driver,
                    machine->driver_cuda / 1000, machine->driver_cuda % 1000 / 10,
                    machine->driver_mode.empty() ? "" : ", " + machine->driver_mode));
  } else {
    facts.emplace_back("gpu", "none: " + std::get<std::string>(found.machine));
  }
  facts.emplace_back("toolkit", toolkit_in_words(found));
  std::vector<std::string> pythons;
  for (const auto& [version, path] : found.pythons) pythons.push_back(fmt::format("{} {}", version, path));
  if (pythons.empty()) pythons.emplace_back("none on PATH");
  if (found.uv_may_download) pythons.emplace_back("uv may download others");
  facts.emplace_back("python", join(pythons, "\n"));
  facts.emplace_back("installer", found.installer.empty() ? "none: install uv or pip" : found.installer);
  facts.emplace_back("bash",
                     found.bash.empty() ? "none: steps cannot run commands" : found.bash.generic_string());
  facts.emplace_back("index", index_in_words(found));
  return facts;
}

std::string fitting_cells(const Diagnosis& found) {
  if (found.cells.empty()) return "there is no matrix here";
  std::vector<std::string> ids;
  for (const auto& cell : found.cells) {
    if (cell.reasons.empty()) ids.push_back(cell.id);
  }
  const auto count =
      fmt::format("this machine fits {} of {}", ids.size(), count_of(found.cells.size(), "cell"));
  if (!ids.empty()) return count + "\n" + join(ids, "\n");
  const auto& nearest = found.cells[found.nearest];
  return fmt::format("{}; the nearest is\n{}\n  {}", count, nearest.id, join(nearest.reasons, "\n  "));
}

}  // namespace

void emit_diagnosis(const Diagnosis& diagnosis, const Output& output) {
  auto facts = machine_in_words(diagnosis);
  if (output.format == Format::json) {
    const auto* machine = std::get_if<Machine>(&diagnosis.machine);
    Json document{{"schema", 1},
                  {"facts", json::write(facts)},
                  {"machine", machine ? json::write(*machine) : Json()},
                  {"cells", Json::array()}};
    for (const auto& [id, reasons] : diagnosis.cells)
      document["cells"].push_back({{"id", id}, {"fits", reasons.empty()}, {"reasons", reasons}});
    return deliver(output, json::dump(document, 1) + "\n");
  }
  facts.emplace_back("cells", fitting_cells(diagnosis));
  std::string text;
  for (const auto& [name, value] : facts)
    text += fmt::format("{:<11}{}\n", name, replace_all(value, "\n", "\n           "));
  deliver(output, text);
}

}  // namespace cumatrix::report
