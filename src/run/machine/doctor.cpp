#include "cumatrix/run/doctor.hpp"

#include "run/environment/installer.hpp"
#include "run/machine/fit.hpp"
#include "run/machine/interpreter.hpp"

namespace cumatrix::run {
namespace {

/// Any definite answer shows that the index is there, so the project asked for need not be.
void ask_index(Diagnosis& found, const IndexRef& index, index::Client& client) {
  try {
    const auto& answer = client.listing(index, "cuda-pathfinder");
    while (answer.state == State::waiting) client.wait();
    if (answer.state != State::failed) return;
    found.index = Diagnosis::Index::silent;
    found.index_fault = answer.reason;
  } catch (const InputError& error) {
    found.index = Diagnosis::Index::none;
    found.index_fault = error.diagnostics().front().message;
  }
}

}  // namespace

Diagnosis diagnose(const std::vector<Cell>& cells, const Options& options, index::Client& client) {
  Survey survey(options);
  Diagnosis found{.machine = survey.machine(),
                  .toolkit = survey.toolkit().root,
                  .toolkit_version = survey.toolkit().version,
                  .uv_may_download = uv_may_download(options.offline),
                  .bash = find_bash().value_or(Path())};
  const auto pythons = interpreters_on_path(survey.space());
  for (const auto& python : pythons)
    found.pythons.emplace_back(python.version.to_string(), python.executable.generic_string());
  if (const auto installer =
          Installer::find(options.installer, pythons.empty() ? Path() : pythons.back().executable))
    found.installer = installer->name() + " " + installer->version();
  const IndexRef index = cells.empty()
                             ? options.addresses.apply({}, {})
                             : options.addresses.apply(cells.front().default_index, cells.front().entry.row);
  if (options.offline || client.replay_date()) {
    found.index = options.offline ? Diagnosis::Index::offline : Diagnosis::Index::replayed;
  } else {
    ask_index(found, index, client);
  }
  for (const auto& cell : cells) found.cells.push_back({cell.id, survey.fit(cell).reasons()});
  if (!cells.empty()) found.nearest = survey.nearest(cells) - cells.data();
  return found;
}

}  // namespace cumatrix::run
