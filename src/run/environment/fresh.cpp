#include "run/environment/fresh.hpp"

#include <fmt/format.h>

#include <utility>

#include "run/halt.hpp"

namespace cumatrix::run {

StepEnvironment::StepEnvironment(CellRun& run, const Step& step) : m_run(run) {
  if (!step.fresh) return;
  if (!run.installer) {
    throw Halt(RunOutcome::unknown,
               fmt::format("step {} needs an environment of its own, and --existing makes none", step.id));
  }
  run.space.heading(step.id + ": an environment of its own");
  const Path python =
      run.installer->create_environment(run.python.executable.string(), run.space, "env-" + step.id);
  auto seen = inspect_interpreter(python.string(), run.space);
  if (const auto* reason = std::get_if<std::string>(&seen))
    throw Halt(RunOutcome::bad_runner, "could not make an environment: python " + *reason);
  m_shared = std::exchange(run.python, std::get<Interpreter>(std::move(seen)));
  m_placed.swap(run.placed);
}

StepEnvironment::~StepEnvironment() {
  if (!m_shared) return;
  m_run.python = std::move(*m_shared);
  m_run.placed.swap(m_placed);
}

}  // namespace cumatrix::run
