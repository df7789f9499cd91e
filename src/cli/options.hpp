#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "cli/parser.hpp"
#include "cumatrix/config/project.hpp"
#include "cumatrix/index/client.hpp"
#include "cumatrix/plan/planner.hpp"
#include "cumatrix/report/output.hpp"

// The options that several commands share, as typed.
namespace cumatrix::cli {

struct FileOptions {
  std::string matrix;
  std::string versions;
  std::string rules;

  void add_to(Subcommand& command);
  config::Paths paths() const { return {matrix, versions, rules}; }
};

struct SelectionOptions {
  matrix::Selection selection;
  std::string changed_since;

  void add_to(Subcommand& command);
};

/// What each cell installs beyond its rules.
struct InstallOptions {
  std::vector<std::string> wheels;
  std::vector<std::string> requirements;
  std::vector<std::string> constraints;
  bool prereleases = false;
  std::string resolution;
  std::string exclude_newer;
  std::string inspect;

  void add_to(Subcommand& command);
};

struct IndexOptions {
  std::string index_url;
  std::vector<std::string> indexes;
  std::string cache_dir;
  bool refresh = false;
  bool offline = false;
  std::string record;
  std::string replay;
  std::string retry_for;

  void add_to(Subcommand& command);
  /// These throw InputError.
  index::Options client_options() const;
  /// Call once the plan is written. An outage leaves an earlier recording as it is.
  void save_recording(const index::Client& client, const Plan& planned) const;
  IndexAddresses addresses() const { return {index_url, indexes}; }
};

struct CacheLimit {
  std::string typed;

  void add_to(Subcommand& command);
  /// The option's, else the variable's, else the default. Throws InputError.
  std::uint64_t bytes() const;
};

Option& add_format_option(Subcommand& command, report::Format& format,
                          const report::Formats& formats = {report::Format::table, report::Format::json});
struct PlanOptions {
  FileOptions files;
  SelectionOptions cells;
  InstallOptions install;
  IndexOptions index;
  std::string pin_from;  ///< Only `plan` has this option.

  /// Adds all four.
  void add_to(Subcommand& command);
  /// Throws InputError.
  plan::Options planner_options() const;
};

/// A planner over the files on disk and the real indexes.
struct Planning {
  explicit Planning(const PlanOptions& options)
      : project(config::load_project(options.files.paths())),
        client(options.index.client_options()),
        planner(project, client, options.planner_options()) {}

  const config::Project project;
  index::Client client;
  plan::Planner planner;
};

/// --format, --out and --save.
void add_output_options(Subcommand& command, report::Output& output, const report::Formats& formats);

/// Throws InputError, naming the option.
std::chrono::milliseconds duration_option(const std::string& option, const std::string& text);

/// On stderr, and as annotations in a GitHub Actions job.
void show_diagnostics(const std::vector<Diagnostic>& diagnostics);

}  // namespace cumatrix::cli
