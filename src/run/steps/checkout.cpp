#include "run/steps/checkout.hpp"

#include <fmt/format.h>

#include "cumatrix/index/git.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {
namespace {

Path root_of_checkout(const CellRun& run, const Step& step) {
  return run.space.folder() / ("sources-" + step.id);
}

}  // namespace

Path folder_of(const CellRun& run, const Step& step) {
  if (step.checkout) return root_of_checkout(run, step) / step.dir;
  return step.dir.empty() ? "." : step.dir;
}

void fetch_checkout(CellRun& run, const Step& step) {
  if (!step.checkout || std::filesystem::exists(root_of_checkout(run, step))) return;
  const Checkout& checkout = *step.checkout;
  run.space.say(fmt::format("{} at {}, which is {}", checkout.git, checkout.ref, checkout.commit));
  if (run.options.offline && !checkout.git.starts_with("file:"))
    throw Halt(RunOutcome::unknown,
               fmt::format("step {} needs {}, and --offline is set", step.id, checkout.git));
  const auto found =
      index::check_out(checkout.git, checkout.commit, root_of_checkout(run, step), index::History::none);
  if (found.state != State::ready)
    throw Halt(found.state == State::absent ? RunOutcome::stale_plan : RunOutcome::unknown, found.reason);
}

}  // namespace cumatrix::run
