#include "cumatrix/plan/gate.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/planning.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/github/log.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {
namespace {

struct GateArguments {
  PlanOptions options;
  plan::GateOptions gate;
  report::Output output;
  std::string wait = "0";
  std::string interval = "20s";
};

/// The matrix's cells, unless --python asks about other targets alone; then the gate's own.
Plan cells_to_gate(Planning& planning, GateArguments& given) {
  const auto& selection = given.options.cells.selection;
  const bool by_target = !given.gate.pythons.empty();
  const bool with_matrix = !selection.tiers.empty() || selection.partial() ||
                           (!by_target && !planning.project.matrix.blocks.empty());
  if (planning.release ? planning.release->projects().empty() : given.gate.published) {
    throw InputError({"--wheels"}, "there are no wheels to release", "name the folder that holds them");
  }
  if (!planning.release && !with_matrix && given.options.install.requirements.empty()) {
    throw InputError(Location{}, "the gate has nothing to check",
                     "give --require, --wheels or a matrix's --tier");
  }
  if (with_matrix && planning.project.matrix.blocks.empty()) {
    throw InputError(Location{},
                     "--tier, --where and --cell choose among a matrix's cells, and there are none",
                     "without a matrix, choose with --python and --platform");
  }
  Plan listed = with_matrix ? planning.list() : Plan{};
  if (with_matrix && !by_target && !planning.release) return listed;
  given.gate.platforms = selection.platforms;
  for (auto& cell : plan::gate_cells(planning.project, given.gate, planning.release, listed.cells)) {
    planning.planner.prepare(cell);
    listed.cells.push_back(std::move(cell));
  }
  return listed;
}

ExitCode run_gate(GateArguments& given) {
  report::check_plan_output(given.output);
  const auto patience = duration_option("--wait", given.wait),
             interval = duration_option("--interval", given.interval);
  Planning planning(given.options, Planning::Purpose::gate);
  const Plan listed = cells_to_gate(planning, given);
  std::optional<plan::ReleaseCheck> release;
  if (planning.release) {
    const auto index = listed.cells.empty() ? IndexRef{} : listed.cells.back().default_index;
    release.emplace(*planning.release, planning.project.rules.release, given.gate, planning.client,
                    given.options.index.addresses().apply(index, {}));
  }
  const auto attempt = [&] {
    Plan planned = listed;
    planning.planner.expire();
    planning.planner.plan(planned);
    planned.command = "gate";
    if (release) release->add_to(planned);
    return planned;
  };
  Plan planned = plan::wait_for_gate(attempt, patience, interval, [](const std::string& text) {
    write_to(Stream::error, github::for_log(text));
  });
  planning.finish(planned);
  const auto emitted = report::emit_plan(planned, given.output);
  return emitted == ExitCode::ok ? exit_code_of(planned, {.final = true}) : emitted;
}

}  // namespace

Subcommand gate_command() {
  auto given = std::make_shared<GateArguments>();
  Subcommand command{
      .name = "gate",
      .summary = "Decide whether a release may go out",
      .examples = {"cumatrix gate --python 3.15,3.15t --platform linux-64 --require 'cuda-bindings==12.*'",
                   "cumatrix gate --tier pull-request --wheels dist --wait 30m"}};
  command.list("--python", "VERSION,...", given->gate.pythons,
               "Check these on each --platform; needs no files");
  command.option("--glibc", "VERSION", given->gate.glibc, "The oldest glibc promised; default 2.28");
  command.list("--drop", "NAME,...", given->gate.dropped, "Platforms or Pythons that this release gives up");
  command.list("--skip-extra", "NAME,...", given->gate.skipped_extras, "Extras that need not resolve");
  command.flag("--published", given->gate.published,
               "After the upload: the index must serve these very files");
  command.option("--wait", "TIME", given->wait, "Keep asking for this long, such as 30m");
  command.option("--interval", "TIME", given->interval, "Between two rounds of asking; default 20s");
  given->options.add_to(command);
  add_output_options(command, given->output, report::k_plan_formats);
  command.action = [given] { return run_gate(*given); };
  return command;
}

}  // namespace cumatrix::cli
