#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/specifier.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::rules {
namespace {

/// The words that a key takes, where they are few. DRIVER also takes a version.
const std::vector<std::string>& words_of(std::string_view key) {
  static const std::map<std::string, std::vector<std::string>, std::less<>> k_words = {
      {row_key::arch, {"amd64", "arm64"}},
      {row_key::local_ctk, {"0", "1"}},
      {row_key::gpu_partition, {"mig", "vgpu"}},
      {row_key::driver, {"latest", "earliest"}},
      {row_key::driver_mode, {"TCC", "WDDM", "MCDM"}},
      {"os", {"linux", "windows"}},
      {"platform", Platform::names()},
      {"free_threaded", {"0", "1"}},
      {"cuda_vs_build", {"same", "other-minor", "other-major"}}};
  static const std::vector<std::string> k_none;
  const auto found = k_words.find(key);
  return found == k_words.end() ? k_none : found->second;
}

bool is_numbers(const std::string& text) {
  const auto pieces = split(text, '.');
  return !pieces.empty() && std::all_of(pieces.begin(), pieces.end(), [](const std::string& piece) {
    return parse_integer(piece) && piece[0] != '-';
  });
}

/// What a key that has no list of words wants, if the value is not that.
std::string form_wanted(std::string_view key, const std::string& value) {
  if (key == row_key::py_ver && !PythonVersion::parse(value))
    return "a version such as 3.14, 3.14t or 3.13.1";
  if (key == row_key::cuda_ver && value != k_no_cuda && !CudaVersion::parse(value))
    return "a version such as 13.0.2";
  if (key == row_key::glibc && !(value.starts_with("2.") && CudaVersion::parse(value)))
    return "a version such as 2.28";
  // These facts are in selectors alone, where another form would never match.
  if (key == "cuda_major" && !parse_integer(value)) return "a number such as 13";
  if (key == "cuda_series" && !(is_numbers(value) && std::ranges::count(value, '.') == 1))
    return "a series such as 13.0";
  if (key == "py_nodot" && value.find('.') != std::string::npos) return "a form such as 314 or 314t";
  if (key == row_key::gpu_count) {
    const auto count = parse_integer(value).value_or(0);
    if (count < 1 || count > 1024) return "a number from 1 to 1024";
  }
  if (key == row_key::torch_ver && value.find_first_of("0123456789") == 0 &&
      !SpecifierSet::try_parse("==" + value))
    return "a version such as 2.11.0";
  if (key == row_key::torch_cuda && glob_match("cu1??", value) && !parse_integer(value.substr(2)))
    return "a variant such as cu130";
  if ((key == row_key::gpu || key == row_key::flavor || key == row_key::torch_ver ||
       key == row_key::torch_cuda) &&
      value.find_first_of("\n,:") != std::string::npos) {
    return "a single value";
  }
  return {};
}

/// Sound in form, but no Python that wheels are built for.
std::optional<std::string> remedy_for_python(const std::string& value) {
  const auto python = PythonVersion::parse(value);
  if (python && python->minor == 1) return "did you mean 3.10? Keep it in quotes, or other tools drop its 0";
  if (python && python->free_threaded && python->minor < 13) return "free-threaded builds begin with 3.13t";
  return std::nullopt;
}

/// The version in "python3.12", "v13.0.2" or "3,12".
std::string version_within(const std::string& value) {
  const auto first = value.find_first_of("0123456789");
  if (first == std::string::npos) return {};
  const auto rest = replace_all(value.substr(first), ",", ".");
  return rest.substr(0, rest.find_first_not_of("0123456789.t"));
}

/// `sm` is 90 for compute capability 9.0, which people also write as 9.0, 9 and sm_90.
std::string capability_pattern(std::string_view pattern) {
  std::vector<std::string> clauses;
  for (const auto& clause : split(to_lower(pattern), ',')) {
    const auto start = std::min(clause.find_first_not_of("<>=!~ "), clause.size());
    auto number = replace_all(trim(std::string_view(clause).substr(start)), "sm_", "");
    if (glob_match("?.?", number) || glob_match("1?.?", number)) {
      number = replace_all(replace_all(number, ".*", "?"), ".", "");
    } else if (const auto major = parse_integer(number); major && *major > 0 && *major < 30) {
      number += '0';
    }
    clauses.push_back(clause.substr(0, start) + number);
  }
  return join(clauses, ",");
}

}  // namespace

const std::vector<std::string>& known_row_keys() {
  static const std::vector<std::string> k_keys = {
      row_key::arch,      row_key::py_ver,    row_key::cuda_ver,    row_key::local_ctk,    row_key::gpu,
      row_key::gpu_count, row_key::driver,    row_key::driver_mode, row_key::flavor,       row_key::glibc,
      row_key::mode,      row_key::torch_ver, row_key::torch_cuda,  row_key::gpu_partition};
  return k_keys;
}

bool is_known_row_key(std::string_view key) {
  const auto& known = known_row_keys();
  return std::find(known.begin(), known.end(), key) != known.end();
}

std::string usual_spelling(std::string_view key, std::string_view value) {
  if (key == row_key::mode || (words_of(key).empty() && !is_known_row_key(key))) {
    return std::string(value);
  }
  if (key == row_key::driver_mode) return to_upper(trim(value));
  std::string word = to_lower(trim(value));
  if (key == row_key::arch) {
    if (word == "x86_64" || word == "x86-64" || word == "x64") return "amd64";
    if (word == "aarch64") return "arm64";
  } else if (key == row_key::local_ctk || key == "free_threaded") {
    if (word == "true" || word == "yes" || word == "on") return "1";
    if (word == "false" || word == "no" || word == "off") return "0";
  }
  return word;
}

std::string usual_pattern(std::string_view key, std::string_view pattern) {
  if (pattern.find('{') != std::string_view::npos) return std::string(pattern);
  if (key == "sm") return capability_pattern(pattern);
  const std::size_t start = pattern.starts_with("==") || pattern.starts_with("!=") ? 2 : 0;
  return std::string(pattern.substr(0, start)) + usual_spelling(key, pattern.substr(start));
}

std::optional<Diagnostic> value_fault(std::string_view key, const std::string& value) {
  const auto refuse = [&](std::string remedy) {
    return Diagnostic{.message = fmt::format("{} cannot be '{}'", key, value), .remedy = std::move(remedy)};
  };
  if (const auto remedy = key == row_key::py_ver ? remedy_for_python(value) : std::nullopt)
    return refuse(*remedy);
  const auto& words = words_of(key);
  std::string wanted = form_wanted(key, value);
  std::optional<std::string> meant;
  if (!wanted.empty()) {
    if (auto version = version_within(value);
        !version.empty() && form_wanted(key, version).empty() && wanted.starts_with("a version")) {
      meant = version;
    }
  } else if (!words.empty() && std::find(words.begin(), words.end(), value) == words.end() &&
             !(key == row_key::driver && is_numbers(value))) {
    wanted = key == row_key::driver ? "latest, earliest or a version such as 580.65.06"
                                    : list_in_words(words, "or");
    if (value.size() > 1) meant = likely_meant(value, words);
  } else if (key == row_key::flavor && value != "wsl2" && value != "wsl" && likely_meant(value, {"wsl"})) {
    wanted = "wsl";
    meant = "wsl";
  } else {
    return std::nullopt;
  }
  return refuse(meant ? fmt::format("did you mean {}?", *meant) : "use " + wanted);
}

}  // namespace cumatrix::rules
