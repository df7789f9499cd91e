#include "cumatrix/run/cache.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/report/cache.hpp"

namespace cumatrix::cli {
namespace {

struct CacheArguments {
  std::string folder;
  CacheLimit limit;
  bool trim = false;
  bool clear = false;
  report::Output output;
};

}  // namespace

void CacheLimit::add_to(Subcommand& command) {
  command.option("--cache-limit", "SIZE", typed, "Such as 8GB; default: CUMATRIX_CACHE_LIMIT, else 30GB");
}

std::uint64_t CacheLimit::bytes() const {
  constexpr const char* k_variable = "CUMATRIX_CACHE_LIMIT";
  const auto given = typed.empty() ? environment_variable(k_variable) : typed;
  if (!given) return run::k_default_cache_limit;
  const std::map<std::string, double, std::less<>> units{
      {"k", 1e3}, {"kb", 1e3}, {"kib", 0x1p10}, {"m", 1e6},  {"mb", 1e6},  {"mib", 0x1p20},
      {"g", 1e9}, {"gb", 1e9}, {"gib", 0x1p30}, {"t", 1e12}, {"tb", 1e12}, {"tib", 0x1p40}};
  const std::string text = to_lower(trim(*given));
  if (text == "0") return 0;
  const std::string digits = text.substr(0, text.find_first_not_of("0123456789."));
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  const auto unit = units.find(trim(std::string_view(text).substr(digits.size())));
  if (digits.empty() || *end != '\0' || unit == units.end()) {
    throw InputError({typed.empty() ? k_variable : "--cache-limit"},
                     fmt::format("'{}' is not a size such as 8GB or 500MB", *given));
  }
  return static_cast<std::uint64_t>(std::min(number * unit->second, 1e18));
}

Subcommand cache_command() {
  auto given = std::make_shared<CacheArguments>();
  Subcommand command{
      .name = "cache",
      .summary = "Show what the cache holds, or make room in it",
      .examples = {"cumatrix cache", "cumatrix cache --trim --cache-limit 8GB", "cumatrix cache --clear"}};
  command.flag("--trim", given->trim, "Drop what was used longest ago, down to the limit");
  command.flag("--clear", given->clear, "Drop all that no run is using");
  command.option("--cache-dir", "DIR", given->folder, "Default: the user's cache folder");
  given->limit.add_to(command);
  add_format_option(command, given->output.format);
  command.refuse({"--trim"}, "with --clear", [given] { return given->clear; });
  command.action = [given] {
    const auto limit = given->limit.bytes();
    const Path cache = index::open_cache(given->folder);
    if (given->trim || given->clear) run::trim_cache(cache, given->clear ? 0 : limit);
    const auto usage = run::measure_cache(cache);
    report::emit_cache({.folder = cache.parent_path().generic_string(),
                        .limit = limit,
                        .parts = {{"unpacked", usage.unpacked.entries, usage.unpacked.bytes},
                                  {"downloads", usage.downloads.entries, usage.downloads.bytes},
                                  {"answers", usage.answers.entries, usage.answers.bytes}}},
                       given->output);
    return ExitCode::ok;
  };
  return command;
}

}  // namespace cumatrix::cli
