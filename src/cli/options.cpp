#include "cli/options.hpp"

#include <fmt/format.h>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/finding.hpp"
#include "cumatrix/github/log.hpp"
#include "cumatrix/github/publish.hpp"

namespace cumatrix::cli {
namespace {

/// A bare date lets in the whole of that day.
Timestamp cutoff_of(const std::string& text) {
  if (const auto date = parse_date(text)) return *date + std::chrono::days(1);
  if (const auto time = parse_timestamp(text)) return *time;
  throw InputError({"--exclude-newer"},
                   fmt::format("'{}' is not like 2027-01-31 or 2027-01-31T08:00:00Z", text));
}

/// Redraws one line on the terminal, once the work has taken long enough to be noticed.
auto progress_line() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds k_pause(150);
  return [next = Clock::now() + k_pause, k_pause, shown = false](std::size_t done, std::size_t total,
                                                                 const index::Progress& requests) mutable {
    if (done == total && std::exchange(shown, false)) write_to(Stream::error, fmt::format("\r{:79}\r", ""));
    if (done == total || Clock::now() < next) return;
    next = Clock::now() + k_pause;
    shown = true;
    write_to(
        Stream::error,
        fmt::format("\r{:79}", fmt::format("Resolving: {} of {} done; {} answered, {} under way", done, total,
                                           count_of(requests.finished, "request"), requests.pending)));
  };
}

void show_reading(const index::Progress& requests) {
  const auto line = fmt::format("Fetching libraries: {} under way; {} MB so far", requests.pending,
                                requests.bytes / 1'000'000);
  write_to(Stream::error, fmt::format("\r{:79}\r", requests.pending == 0 ? "" : line));
}

}  // namespace

void FileOptions::add_to(Subcommand& command) {
  command.section = "Files";
  command.option("--matrix", "FILE", matrix, "Default: ci/test-matrix.yml");
  command.option("--versions", "FILE", versions, "Default: ci/versions.yml, if it is there");
  command.option("--rules", "FILE", rules, "Default: ci/rules.yml, if it is there");
}

void SelectionOptions::add_to(Subcommand& command) {
  command.section = "Selection";
  command.list("--tier", "NAME,...", selection.tiers, "Only these tiers");
  command.list("--platform", "NAME,...", selection.platforms,
               "Only linux-64, linux-aarch64, win-64 or win-arm64");
  command.option("--cell", "ID", selection.cells, "Only this cell, by any unique part of its id; repeats");
  command.option("--where", "KEY=VALUE", selection.where,
                 "Only cells that match, such as 'cuda_major>=13'; repeats");
  command.option("--changed-since", "REF", changed_since,
                 "Only the cells and steps that the changes since this git ref can affect");
}

void InstallOptions::add_to(Subcommand& command) {
  command.section = "What to install";
  command.option("--wheels", "[SOURCE=]DIR", wheels,
                 "The built wheels of a source, by default main; repeats");
  command.option("--require", "REQ", requirements, "A further requirement for every cell; repeats");
  command.option("--constraint", "REQ|FILE", constraints,
                 "A limit on a package's versions, or a file of them or a lock; repeats");
  command.flag("--pre", prereleases, "Rank pre-releases with final releases");
  command.option("--resolution", "WHICH", resolution, "Versions to take").choices = {"newest", "oldest",
                                                                                     "oldest-direct"};
  command.option("--exclude-newer", "DATE", exclude_newer, "Ignore files uploaded after this day or time");
  command.option("--inspect", "WHOSE", inspect, "Whose binaries to read; default: own").choices = {
      "none", "own", "all"};
}

void IndexOptions::add_to(Subcommand& command) {
  command.section = "Indexes";
  command.option("--index-url", "URL", index_url, "The default index; else the rules', else pip's or uv's");
  command.option("--index", "NAME=URL", indexes, "Another address for an index of the rules; repeats");
  command.option("--cache-dir", "DIR", cache_dir, "Default: the user's cache folder");
  command.flag("--refresh", refresh, "Ask about every page, however fresh the cached one is");
  command.flag("--offline", offline, "Use the cache alone");
  command.option("--record", "FILE", record, "Save what the indexes said");
  command.option("--replay", "FILE", replay, "Use a recording alone, with its date as today");
  command.option("--retry-for", "TIME", retry_for, "How long to try a failing index; default 24s");
  command.refuse({"--refresh", "--retry-for"}, "with --offline or --replay, which ask no index",
                 [this] { return offline || !replay.empty(); });
}

index::Options IndexOptions::client_options() const {
  index::Options options{
      .cache_folder = cache_dir, .refresh = refresh, .offline = offline, .record = record, .replay = replay};
  if (!retry_for.empty()) options.retry_budget = duration_option("--retry-for", retry_for);
  return options;
}

void IndexOptions::save_recording(const index::Client& client, const Plan& planned) const {
  const auto is_in_doubt = [](const Cell& cell) {
    return std::ranges::any_of(cell.verdict->problems, checks::is_doubt);
  };
  std::error_code absent;
  if (!std::filesystem::is_regular_file(record, absent) ||
      (planned.unknowns.empty() && std::ranges::none_of(planned.cells, is_in_doubt)))
    return client.save_recording();
  show_diagnostics(
      {{{record}, "an index did not answer, so this recording is left as it was", {}, Severity::warning}});
}

Option& add_format_option(Subcommand& command, report::Format& format, const report::Formats& formats) {
  Option option{
      .name = "--format", .value_name = "NAME", .help = "The form of the output", .section = command.section};
  for (const auto known : formats) option.choices.emplace_back(to_string(known));
  option.take = [&format, formats](const std::string& name) {
    for (const auto known : formats) {
      if (to_string(known) == name) format = known;
    }
  };
  return command.options.emplace_back(std::move(option));
}

void PlanOptions::add_to(Subcommand& command) {
  files.add_to(command);
  cells.add_to(command);
  install.add_to(command);
  index.add_to(command);
}

plan::Options PlanOptions::planner_options() const {
  plan::Options result{.selection = cells.selection,
                       .changed_since = cells.changed_since,
                       .wheels = install.wheels,
                       .requirements = install.requirements,
                       .constraints = install.constraints,
                       .prereleases = install.prereleases,
                       .addresses = index.addresses(),
                       .on_warnings = show_diagnostics};
  if (!install.resolution.empty()) {
    result.strategy = install.resolution == "newest"   ? Strategy::newest
                      : install.resolution == "oldest" ? Strategy::oldest
                                                       : Strategy::oldest_direct;
  }
  if (!pin_from.empty()) result.pin_from = load_plan(pin_from);
  if (!install.exclude_newer.empty()) result.exclude_newer = cutoff_of(install.exclude_newer);
  if (install.inspect == "none") result.inspect = plan::Inspect::none;
  if (install.inspect == "all") result.inspect = plan::Inspect::all;
  if (is_terminal(Stream::error)) {
    result.on_progress = progress_line();
    result.on_reading = show_reading;
  }
  return result;
}

void add_output_options(Subcommand& command, report::Output& output, const report::Formats& formats) {
  command.section = "Output";
  add_format_option(command, output.format, formats);
  command.out_option(output.file, "Write it here instead of stdout");
  command.option("--save", "FILE", output.saves,
                 "Also write this file, in the format of its extension; repeats");
}

std::chrono::milliseconds duration_option(const std::string& option, const std::string& text) {
  if (const auto duration = parse_duration(text)) return *duration;
  throw InputError({option}, fmt::format("'{}' is not a time like 20s, 30m or 1h30m", text));
}

void show_diagnostics(const std::vector<Diagnostic>& diagnostics) {
  for (const auto& diagnostic : diagnostics)
    write_to(Stream::error, github::for_log(diagnostic.to_string() + "\n"));
  github::annotate(diagnostics);
}

}  // namespace cumatrix::cli
