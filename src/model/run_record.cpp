#include "cumatrix/model/run_record.hpp"

#include <array>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/json_fields.hpp"

namespace cumatrix::json {

void fields(Fields& f, Tested& tested) {
  f.always("tests", tested.tests);
  f.always("ran", tested.ran);
  f.always("packages", tested.packages);
  f.always("machine", tested.machine);
}

void fields(Fields& f, CellRecord& cell) {
  f.always("id", cell.id);
  f.always("outcome", cell.outcome);
  f.always("ok", cell.ok);
  if (f.has("tested")) f.always("tested", cell.tested);
}

void fields(Fields& f, RunRecord& run) {
  f.always("cells", run.cells);
}

}  // namespace cumatrix::json

namespace cumatrix {
namespace {

/// The note reads "cccl: 40; driver: 2", and its counts follow the seed.
std::string tma_path_in(const std::string& note) {
  std::vector<std::string> builders;
  for (const auto& part : split(note, ';')) builders.emplace_back(trim(part.substr(0, part.rfind(':'))));
  return join(builders, ", ");
}

void add_tested_step(const StepResult& step, Tested& tested) {
  constexpr std::array k_outcomes{"passed", "failed", "skipped", "xfailed"};
  for (const auto& test : step.tests) {
    tested.tests[k_outcomes.at(static_cast<std::size_t>(test.outcome))].push_back(step.id + ": " + test.name);
    tested.ran[step.id] += test.outcome == TestOutcome::skipped ? 0 : 1;
  }
  for (const auto& check : step.checks) {
    tested.tests[std::string(to_string(check.outcome))].push_back(step.id + ": " + check.name());
    if (const auto note = check.notes.find("descriptors built by"); note != check.notes.end())
      tested.machine["TMA descriptors of " + check.id] = tma_path_in(note->second);
  }
  // Not by path, which has the name of a scratch folder in it.
  for (const auto& library : step.libraries) {
    tested.machine[fmt::format("{} in {} (step {})", library.name, library.loaded_by, step.id)] = trim(
        fmt::format("{} from {}", library.version, library.origin.empty() ? library.path : library.origin));
  }
  for (const auto& [name, version] : step.unplanned)
    tested.packages[fmt::format("{} (step {})", name, step.id)] = version.empty() ? "removed" : version;
}

}  // namespace

Tested Tested::of(const Cell& cell, const Result& result) {
  Tested tested{.machine = {{"runner", result.runner}, {"host", result.host}, {"Python", result.python}}};
  if (const auto& machine = result.machine)
    tested.machine.insert({{"GPU", machine->gpu}, {"driver", machine->driver}});
  std::erase_if(tested.machine, [](const auto& fact) { return fact.second.empty(); });
  for (const auto& package : cell.verdict->packages) tested.packages[package.name] = package.version;
  for (const auto& step : cell.steps) {
    for (const auto& package : step.packages) {
      if (std::ranges::count(cell.verdict->packages, package.file, &Package::file) == 0)
        tested.packages[fmt::format("{} (step {})", package.name, step.id)] = package.version;
    }
  }
  for (const auto& step : result.steps) add_tested_step(step, tested);
  return tested;
}

json::Json Tested::to_json() const {
  return json::write(*this);
}

std::optional<RunRecord> run_record_from_json(std::string_view text, const std::string& file) {
  // A report's verdict is among its first keys, and a plan has none.
  if (text.substr(0, 200).find("\"verdict\"") == std::string_view::npos) return std::nullopt;
  return json::read_document<RunRecord>(text, file, "report", 1);
}

}  // namespace cumatrix
