#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cumatrix/base/process.hpp"
#include "cumatrix/index/client.hpp"
#include "cumatrix/model/cell.hpp"
#include "cumatrix/model/index_addresses.hpp"
#include "cumatrix/model/result.hpp"
#include "cumatrix/run/cache.hpp"

namespace cumatrix::run {

struct Options {
  Path results = "results";
  std::string python;        ///< A path or a name on PATH; empty to find one of the cell's version.
  bool existing = false;     ///< Check and use the environment of `python` as it is.
  std::string installer;     ///< "uv" or "pip"; empty for uv where there is one.
  Path cuda_home;            ///< Empty for CUDA_HOME, then CUDA_PATH.
  std::vector<Path> wheels;  ///< Folders in which a planned file is looked for before its index.
  Path keep;                 ///< Work in a folder under this one, and leave it there.
  bool stand_in = false;     ///< Let this machine's GPU and driver stand in for the declared ones.
  bool offline = false;
  bool quiet = false;                                 ///< Write no log.
  std::uint64_t cache_limit = k_default_cache_limit;  ///< In bytes.
  IndexAddresses addresses;
  std::optional<std::uint64_t> seed;
  std::vector<std::string> command;  ///< The words that run this plan again, less --cell.
  /// The last step of a part of a cell. Without the suite, such a part runs on any GPU or none.
  std::string only_step;
  /// Called in place of that step's suite and command, with its folder and variables.
  std::function<void(Command)> visit;
};

/// Throws InputError if the cell was not planned, or was edited since.
void require_as_planned(const Cell& cell);

/// Sweeps the cache, and drops from it if its disk is nearly full. run_cell() begins with this; call it also
/// before writing anything else that a full disk would stop.
void make_room(const Options& options, const index::Client& client);

/// Installs and tests a ready cell, with its log on stderr. Its result is on disk from the start, and is
/// brought up to date after each step. Call catch_interrupts() first.
Result run_cell(const Cell& cell, const Options& options, index::Client& client);

struct Session {
  std::vector<Result> results;
  ExitCode code = ExitCode::ok;
};

/// Runs the cells in turn, and refuses each that is not ready. Throws InputError before anything runs if
/// a cell was not planned, or was edited since.
Session run_cells(const std::vector<Cell>& cells, const Options& options, index::Client& client);

/// The same for those that this machine fits. If there is none, it names the nearest, and runs that one
/// only with Options::stand_in.
Session run_cells_here(const std::vector<Cell>& cells, const Options& options, index::Client& client);

}  // namespace cumatrix::run
