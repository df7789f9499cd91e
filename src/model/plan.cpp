#include "cumatrix/model/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"

namespace cumatrix {

Plan load_plan(const Path& path) {
  constexpr std::size_t k_limit = std::size_t{1} << 30;
  return plan_from_json(read_input_file(path, k_limit), path.generic_string());
}

const Cell& find_cell(const std::vector<Cell>& cells, std::string_view part) {
  std::vector<const Cell*> found;
  for (const auto& cell : cells) {
    if (cell.id == part) return cell;
    if (cell.id.find(part) != std::string::npos) found.push_back(&cell);
  }
  if (found.size() == 1) return *found.front();
  if (found.empty()) {
    throw InputError({}, fmt::format("no cell has '{}' in its id", part), "'cumatrix list' shows the ids");
  }
  std::string message = fmt::format("{} cells have '{}' in their id:", found.size(), part);
  for (std::size_t i = 0; i < std::min<std::size_t>(found.size(), 8); ++i) message += "\n  " + found[i]->id;
  if (found.size() > 8) message += fmt::format("\n  and {} more", found.size() - 8);
  throw InputError({}, message, "give more of the id");
}

ExitCode exit_code_of(const Plan& plan, Strictness strictness) {
  bool no = !plan.problems.empty();
  bool unknown = !plan.unknowns.empty();
  for (const auto& cell : plan.cells) {
    no |= cell.is(Status::blocked) && !cell.verdict->waived && !strictness.keep_going;
    unknown |= cell.is(Status::unknown) || (cell.is(Status::pending) && strictness.final);
  }
  if (no) return ExitCode::no;
  return unknown ? ExitCode::unknown : ExitCode::ok;
}

}  // namespace cumatrix
