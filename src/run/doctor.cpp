#include "cumatrix/run/doctor.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/suite_report_json.hpp"
#include "run/fit.hpp"
#include "run/installer.hpp"
#include "run/interpreter.hpp"

namespace cumatrix::run {
namespace {

std::string host_in_words() {
  return fmt::format("{} on {}{}{}", to_string(host().os), to_string(host().arch),
                     host().glibc.empty() ? "" : ", glibc " + host().glibc, host().wsl ? ", WSL" : "");
}

void add_gpu_facts(KeyValues& facts, const Survey& survey) {
  const auto* machine = std::get_if<Machine>(&survey.machine());
  if (!machine) {
    facts.emplace_back("gpu", "none: " + std::get<std::string>(survey.machine()));
    return;
  }
  facts.emplace_back(
      "gpu", fmt::format("{} x {}, compute capability {}.{}, {} GiB", machine->gpu_count, machine->gpu,
                         machine->sm / 10, machine->sm % 10, machine->memory >> 30));
  facts.emplace_back("driver", fmt::format("{}, for CUDA up to {}.{}{}",
                                           machine->driver.empty() ? "unknown" : machine->driver,
                                           machine->driver_cuda / 1000, machine->driver_cuda % 1000 / 10,
                                           machine->driver_mode.empty() ? "" : ", " + machine->driver_mode));
}

std::string toolkit_in_words(const Toolkit& toolkit) {
  if (toolkit.root.empty()) return "none: neither --cuda-home nor CUDA_HOME names one";
  if (toolkit.version.empty()) return "none in " + toolkit.root.generic_string();
  return fmt::format("CUDA {} in {}", toolkit.version, toolkit.root.generic_string());
}

void add_python_facts(KeyValues& facts, const Survey& survey, const Options& options) {
  const auto pythons = interpreters_on_path(survey.space());
  std::vector<std::string> lines;
  for (const auto& python : pythons)
    lines.push_back(python.version.to_string() + " " + python.executable.generic_string());
  if (lines.empty()) lines.emplace_back("none on PATH");
  if (uv_may_download(options.offline)) lines.emplace_back("uv may download others");
  facts.emplace_back("python", join(lines, "\n"));
  const auto installer =
      Installer::find(options.installer, pythons.empty() ? Path() : pythons.back().executable);
  facts.emplace_back("installer",
                     installer ? installer->name() + " " + installer->version() : "none: install uv or pip");
  const auto bash = find_bash();
  facts.emplace_back("bash", bash ? bash->generic_string() : "none: steps cannot run commands");
}

/// Any definite answer shows that the index is there, so the project asked for need not be.
std::string index_in_words(const IndexRef& index, index::Client& client) {
  try {
    const auto& answer = client.listing(index, "cuda-pathfinder");
    while (answer.state == index::State::waiting) client.wait();
    return answer.state == index::State::failed ? "no answer: " + answer.reason : "the default index answers";
  } catch (const InputError& error) {
    return "none: " + error.diagnostics().front().message;
  }
}

std::string cells_in_words(const std::vector<Cell>& cells, Survey& survey) {
  if (cells.empty()) return "there is no matrix here";
  std::vector<std::string> lines;
  for (const auto& cell : cells) {
    if (survey.fit(cell).fits()) lines.push_back(cell.id);
  }
  const std::string count =
      fmt::format("this machine fits {} of {}", lines.size(), count_of(cells.size(), "cell"));
  if (!lines.empty()) return count + "\n" + join(lines, "\n");
  const Cell& nearest = *survey.nearest(cells);
  return fmt::format("{}; the nearest is\n{}\n  {}", count, nearest.id,
                     join(survey.fit(nearest).reasons(), "\n  "));
}

}  // namespace

std::string diagnose(const std::vector<Cell>& cells, const Options& options, index::Client& client,
                     std::string_view format) {
  Survey survey(options);
  KeyValues facts{{"host", host_in_words()}};
  add_gpu_facts(facts, survey);
  facts.emplace_back("toolkit", toolkit_in_words(survey.toolkit()));
  add_python_facts(facts, survey, options);
  const IndexRef index = cells.empty()
                             ? options.addresses.apply({}, {})
                             : options.addresses.apply(cells.front().default_index, cells.front().entry.row);
  facts.emplace_back("index", options.offline        ? "not asked: --offline"
                              : client.replay_date() ? "not asked: --replay"
                                                     : index_in_words(index, client));
  if (format == "json") {
    const auto* machine = std::get_if<Machine>(&survey.machine());
    json::Json document{{"schema", 1},
                        {"facts", json::write(facts)},
                        {"machine", machine ? json::write(*machine) : json::Json()},
                        {"cells", json::Json::array()}};
    for (const auto& cell : cells) {
      const Fit fit = survey.fit(cell);
      document["cells"].push_back({{"id", cell.id}, {"fits", fit.fits()}, {"reasons", fit.reasons()}});
    }
    return json::dump(document, 1) + "\n";
  }
  facts.emplace_back("cells", cells_in_words(cells, survey));
  std::string text;
  for (const auto& [name, value] : facts)
    text += fmt::format("{:<11}{}\n", name, replace_all(value, "\n", "\n           "));
  return text;
}

}  // namespace cumatrix::run
