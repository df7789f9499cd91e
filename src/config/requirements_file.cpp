#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/config/limits.hpp"
#include "cumatrix/config/requirements.hpp"

namespace cumatrix::config {
namespace {

constexpr std::string_view k_blanks = " \t";
constexpr const char* k_use_from = "give an install rule { artifact: NAME, from: FOLDER or git+ADDRESS }";
constexpr const char* k_use_index =
    "name it under `indexes`, and `require` its packages in a rule with `index`";

/// The options that cannot be honoured, each with the rule that does the same.
const std::map<std::string, const char*> k_refused_options = {
    {"-e", k_use_from},
    {"--editable", k_use_from},
    {"-i", "give it as `indexes: { default: URL }` in the rules, or with --index-url"},
    {"--index-url", "give it as `indexes: { default: URL }` in the rules, or with --index-url"},
    {"--extra-index-url", k_use_index},
    {"-f", "name its wheels as an `artifact`, and give their folder with --wheels"},
    {"--find-links", "name its wheels as an `artifact`, and give their folder with --wheels"},
    {"--no-index", "name the wheels as an `artifact`, and give their folder with --wheels"},
    {"--pre", "write `prereleases: true` in the rules"},
    {"--no-binary", "give an install rule { artifact: NAME, from: sdist }"}};
/// What these ask for holds anyway, or has no bearing on which files are chosen.
const std::set<std::string> k_idle_options = {"--only-binary", "--prefer-binary", "--require-hashes",
                                              "--trusted-host", "--use-feature"};

/// PowerShell's `pip freeze > FILE` writes UTF-16. Only comments can hold more than ASCII.
std::string as_plain_text(const std::string& bytes) {
  const bool little = bytes.starts_with("\xFF\xFE");
  if (!little && !bytes.starts_with("\xFE\xFF"))
    return bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  std::string text;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2)
    text += bytes[little ? at + 1 : at] == 0 ? bytes[little ? at : at + 1] : '?';
  return text;
}

/// Where `mark` first starts a word.
std::size_t find_word_start(std::string_view text, std::string_view mark) {
  auto at = text.find(mark);
  while (at != std::string_view::npos && at > 0 && k_blanks.find(text[at - 1]) == std::string_view::npos)
    at = text.find(mark, at + 1);
  return at;
}

/// Without comments and empty lines, and joined where one ends in a backslash; each with its first number.
std::vector<std::pair<int, std::string>> logical_lines(const std::string& text) {
  std::vector<std::pair<int, std::string>> lines;
  bool continued = false;
  int number = 0;
  for (const auto& line : split(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n"), '\n')) {
    ++number;
    if (!continued) lines.emplace_back(number, "");
    continued = line.ends_with('\\') && !trim(line).starts_with('#');
    lines.back().second +=
        trim(line).starts_with('#') ? "" : line.substr(0, line.size() - (continued ? 1 : 0));
  }
  for (auto& line : lines)
    line.second = std::string(trim(line.second.substr(0, find_word_start(line.second, "#"))));
  std::erase_if(lines, [](const auto& line) { return line.second.empty(); });
  return lines;
}

/// Options with their values, from "-rFILE", "--name=VALUE" and "--name 'A VALUE'" alike.
std::vector<std::pair<std::string, std::string>> options_in(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> options;
  while (!(text = trim(text)).empty()) {
    const auto end = text.starts_with("--") ? text.find_first_of("= \t") : 2;
    auto& [name, value] = options.emplace_back(text.substr(0, end), "");
    text = trim(text.substr(std::min(end, text.size())));
    if (text.starts_with('=')) text.remove_prefix(1);
    if (text.empty() || text.starts_with('-')) continue;
    const bool quoted = text.starts_with('"') || text.starts_with('\'');
    const auto stop =
        std::min(quoted ? text.find(text.front(), 1) : text.find_first_of(k_blanks), text.size());
    value = quoted ? text.substr(1, stop - 1) : text.substr(0, stop);
    text.remove_prefix(std::min(stop + 1, text.size()));
  }
  return options;
}

/// Addresses are never quoted, since they may hold a password.
Requirement requirement_in(std::string_view text, const Location& location) {
  const auto first = text.substr(0, text.find_first_of(" \t;@["));
  const bool is_file = first.ends_with(".whl") || first.ends_with(".tar.gz") || first.ends_with(".zip");
  const auto egg = text.find("#egg=");
  try {
    if (first.find("://") != std::string_view::npos && egg != std::string_view::npos) {
      const auto name = text.substr(egg + 5);
      return Requirement::parse(fmt::format("{} @ {}", name.substr(0, name.find_first_of("&; \t")), text));
    }
    if (is_file || first.starts_with('.') || first.find_first_of("/\\") != std::string_view::npos)
      throw InputError(location, "a path or an address cannot be planned", k_use_from);
    return Requirement::parse(text);
  } catch (const ParseError& error) {
    const bool has_address = text.find("://") != std::string_view::npos;
    throw InputError(location, has_address ? "this is not a valid requirement" : error.what());
  }
}

std::vector<std::string> hashes_in(std::string_view options, const Location& location) {
  constexpr std::string_view k_sha256 = "sha256:";
  std::vector<std::string> hashes;
  for (const auto& [name, value] : options_in(options)) {
    if (name != "--hash") {
      throw InputError(location, fmt::format("{} after a requirement cannot be honoured", name),
                       k_refused_options.contains(name) ? k_refused_options.at(name) : k_use_from);
    }
    if (!value.starts_with(k_sha256)) continue;
    const auto& hash = hashes.emplace_back(to_lower(value.substr(k_sha256.size())));
    if (hash.size() != 64 || hash.find_first_not_of("0123456789abcdef") != std::string::npos)
      throw InputError(location, fmt::format("'{}' is not a SHA-256", value));
  }
  if (hashes.empty() && !options.empty())
    throw InputError(location, "none of these hashes is a SHA-256", "write --hash=sha256:HEX");
  return hashes;
}

class RequirementsReader {
public:
  RequirementsFile read(const Path& path, const Location& named_at) && {
    include(path, named_at, false);
    if (!m_faults.empty()) throw InputError(std::move(m_faults));
    return std::move(m_result);
  }

private:
  void include(const Path& path, const Location& named_at, bool constrains) {
    const std::string file = path.lexically_normal().generic_string();
    if (is_lock_file(path)) {
      throw InputError(named_at, file + " is a lock file, and not in pip's format",
                       "name it under `constraints` in the rules");
    }
    if (std::ranges::find(m_including, file) != m_including.end() || m_including.size() == k_max_depth)
      throw InputError(named_at, fmt::format("{} includes itself", file), "break the cycle");
    if (!m_read.emplace(file, constrains).second) return;
    const auto lines = logical_lines(as_plain_text(read_named_file(file, named_at)));
    m_including.push_back(file);
    for (const auto& [number, line] : lines) {
      try {
        read_line(line, {file, number}, constrains);
      } catch (const InputError& error) {
        if (m_faults.size() < k_max_faults) m_faults.push_back(error.diagnostics().front());
      }
    }
    m_including.pop_back();
  }

  void read_line(std::string_view line, const Location& location, bool constrains) {
    // A plan must follow from the files alone. An address is left to the refusal that names its rule.
    if (line.find("${") != std::string_view::npos && line.find("://") == std::string_view::npos) {
      throw InputError(location, "a variable cannot be honoured here",
                       "`require` it in a rule, with a placeholder for a key of the row");
    }
    if (!line.starts_with('-')) {
      const auto options = std::min(find_word_start(line, "--"), line.size());
      (constrains ? m_result.constraints : m_result.requirements)
          .push_back({requirement_in(trim(line.substr(0, options)), location), location,
                      hashes_in(line.substr(options), location)});
      return;
    }
    for (const auto& [name, value] : options_in(line)) {
      const bool names_constraints = name == "-c" || name == "--constraint";
      if (names_constraints || name == "-r" || name == "--requirement") {
        if (value.empty() || value.find("://") != std::string::npos)
          throw InputError(location, name + " must name a file of the repository");
        include(Path(location.file).parent_path() / replace_all(value, "\\", "/"), location,
                constrains || names_constraints);
      } else if (name == "--no-binary" && value == ":none:") {
        continue;
      } else if (k_refused_options.contains(name)) {
        throw InputError(location, name + " cannot be honoured here", k_refused_options.at(name));
      } else if (!k_idle_options.contains(name)) {
        throw InputError(location, name + " is no option of a requirements file",
                         name == "--hash" ? "end the line before it with a backslash" : "");
      }
    }
  }

  RequirementsFile m_result;
  std::vector<std::string> m_including;
  std::set<std::pair<std::string, bool>> m_read;
  std::vector<Diagnostic> m_faults;
};

}  // namespace

std::string read_named_file(const Path& path, const Location& named_at) {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored))
    throw InputError(named_at, "there is no file " + path.generic_string());
  return read_input_file(path, k_max_file_bytes);
}

RequirementsFile load_requirements(const Path& path, const Location& named_at) {
  return RequirementsReader().read(path, named_at);
}

}  // namespace cumatrix::config
