#include "cumatrix/gate/gate.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/checks/waivers.hpp"
#include "cumatrix/github/log.hpp"
#include "cumatrix/github/revision.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {
namespace {

struct GateArguments {
  PlanOptions options;
  gate::Options gate;
  report::Output output;
  std::vector<std::string> accepted;
  std::string tag;
  std::string wait;
  std::string interval = "20s";
};

ExitCode run_gate(GateArguments& given) {
  report::check_saves(given.output, report::k_plan_formats);
  for (const auto& text : given.accepted) given.gate.accepted.push_back(checks::parse_acceptance(text));
  if (!given.wait.empty()) given.gate.patience = duration_option("--wait", given.wait);
  given.gate.interval = duration_option("--interval", given.interval);
  given.gate.on_waiting = [](const std::string& text) { write_to(Stream::error, github::for_log(text)); };
  if (given.options.index.offline)
    throw InputError({"--offline"}, "a gate always asks the index", "use 'plan --offline' or --replay");
  auto paths = given.options.files.paths();
  paths.needs_matrix = false;
  const auto project = config::load_project(paths);
  auto asking = given.options.index.client_options();
  if (given.gate.patience.count() > 0)
    asking.deadline = std::chrono::steady_clock::now() + given.gate.patience + gate::k_time_for_last_round;
  index::Client client(asking);
  auto options = given.options.planner_options();
  options.releasing = true;
  plan::Planner planner(project, client, std::move(options));
  Plan planned = gate::decide(planner, given.gate);
  planned.revision = github::current_revision();
  const auto emitted = report::emit_plan(planned, given.output);
  given.options.index.save_recording(client, planned);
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
  command.list("--drop", "NAME,...", given->gate.dropped,
               "Platforms, Pythons, glibcs or GPUs (sm_70) that it gives up");
  // An empty one, as from a variable that is not set, must not pass for none.
  command.option("--tag", "TAG", given->tag, "The release's version must be the one in this tag").take =
      [given](const std::string& text) { given->gate.tag = text; };
  command.list("--skip-extra", "NAME,...", given->gate.skipped_extras, "Extras that need not resolve");
  command.option("--accept", "KIND[:PACKAGE]", given->accepted, "A finding that is true by design; repeats");
  command.flag("--published", given->gate.published,
               "After the upload: the index must serve these very files");
  command.option("--wait", "TIME", given->wait, "Keep asking for this long, such as 30m");
  command.option("--interval", "TIME", given->interval, "Between two rounds of asking; default 20s");
  given->options.add_to(command);
  add_output_options(command, given->output, report::k_plan_formats);
  command.refuse({"--changed-since"}, "on a gate, which answers for all that is released",
                 [] { return true; });
  command.refuse({"--interval"}, "without --wait", [given] { return given->wait.empty(); });
  command.refuse({"--wait"}, "with --replay, whose answers never change",
                 [given] { return !given->options.index.replay.empty(); });
  command.action = [given] { return run_gate(*given); };
  return command;
}

}  // namespace cumatrix::cli
