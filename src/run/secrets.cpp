#include "run/secrets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>

#include "cumatrix/base/json.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/index/settings.hpp"

namespace cumatrix::run {
namespace {

/// Shorter values, such as "true", would be found everywhere.
constexpr std::size_t k_shortest_secret = 6;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

/// Where each "user:password" of an address starts, and its length.
std::vector<std::pair<std::size_t, std::size_t>> credentials_in(std::string_view text) {
  std::vector<std::pair<std::size_t, std::size_t>> found;
  for (auto at = text.find("://"); at != std::string_view::npos; at = text.find("://", at + 3)) {
    const auto rest = text.substr(at + 3);
    const auto length = rest.substr(0, rest.find_first_of("/ \t\r\n\"<>")).rfind('@');
    if (length != std::string_view::npos) found.emplace_back(at + 3, length);
  }
  return found;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || c == '-' || c == '.' || c == '_' || c == '~';
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string percent_decoded(std::string text) {
  const auto is_hex = [&](std::size_t at) {
    return std::isxdigit(static_cast<unsigned char>(text[at])) != 0;
  };
  for (std::size_t at = 0; at + 2 < text.size(); ++at) {
    if (text[at] == '%' && is_hex(at + 1) && is_hex(at + 2))
      text.replace(at, 3, 1, static_cast<char>(std::stoi(text.substr(at + 1, 2), nullptr, 16)));
  }
  return text;
}

std::vector<std::string> netrc_passwords() {
  std::vector<std::string> passwords;
  const Path home = home_folder().value_or(Path());
  for (const Path& file :
       {Path(environment_variable("NETRC").value_or("")), home / ".netrc", home / "_netrc"}) {
    try {
      std::istringstream words(file.empty() ? "" : read_file(file).value_or(""));
      for (std::string word; words >> word;) {
        if (word == "password" && words >> word) passwords.push_back(word);
      }
    } catch (const SystemError&) {
      continue;  // No step can read it either.
    }
  }
  return passwords;
}

}  // namespace

bool is_named_like_a_secret(std::string_view name) {
  const auto words = split(replace_all(to_upper(name), "-", "_"), '_');
  if (words.empty() || is_among(words.back(), {"FILE", "PATH", "DIR", "SOCK", "PROVIDER", "TYPE"}))
    return false;
  return std::any_of(words.begin(), words.end(),
                     [](const std::string& word) {
                       constexpr std::array k_ends = {"TOKEN",  "SECRET",     "PASSWORD",
                                                      "PASSWD", "PASSPHRASE", "APIKEY"};
                       return std::any_of(k_ends.begin(), k_ends.end(),
                                          [&](const char* end) { return word.ends_with(end); }) ||
                              is_among(word, {"KEY", "PASS", "PAT", "AUTH", "AUTHORIZATION", "CREDENTIAL",
                                              "CREDENTIALS", "SECRETS", "COOKIE", "WEBHOOK"});
                     }) ||
         (words.size() > 1 && words.back() == "PWD");
}

Secrets Secrets::of(const Cell& cell, const Options& options) {
  Secrets secrets;
  const auto add_variables = [&](const auto& variables) {
    for (const auto& [name, value] : variables) {
      if (is_named_like_a_secret(name)) secrets.add(value);
      secrets.add_credentials(value);
    }
  };
  add_variables(current_environment());
  add_variables(cell.env);
  for (const auto& step : cell.steps) {
    add_variables(step.env);
    for (const auto& install : step.installs)
      secrets.add_credentials(install.index ? install.index->url : "");
  }
  secrets.add_credentials(cell.default_index.url);
  secrets.add_credentials(index::default_index_url());
  for (const auto& named : options.addresses.by_name()) secrets.add_credentials(named.second);
  for (const auto& password : netrc_passwords()) secrets.add(password);
  return secrets;
}

/// A user with no password is a token, and so may be a value in the query.
void Secrets::add_credentials(std::string_view text) {
  for (const auto& [start, length] : credentials_in(text)) {
    const auto login = text.substr(start, length);
    const auto colon = login.find(':');
    const auto secret = colon < login.size() - 1 ? login.substr(colon + 1) : login.substr(0, colon);
    add(secret);
    add(percent_decoded(std::string(secret)));
  }
  const auto query = text.find('?', text.find("://"));
  for (const auto& pair : split(query == std::string_view::npos ? "" : text.substr(query + 1), '&')) {
    const auto name = to_lower(pair.substr(0, pair.find('=')));
    if (name.size() < pair.size() &&
        (is_named_like_a_secret(name) || name == "sig" || name.ends_with("signature")))
      add(pair.substr(name.size() + 1));
  }
}

void Secrets::add(std::string_view value) {
  for (const auto& whole : split(value, '\n')) {
    const std::string line(trim(whole));
    if (line.size() < k_shortest_secret) continue;
    const auto in_json = json::dump(json::Json(line));
    const auto in_xml = replace_all(replace_all(replace_all(line, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
    for (auto spelling : {line, percent_encoded(line), in_json.substr(1, in_json.size() - 2), in_xml,
                          replace_all(in_xml, "\"", "&quot;"), replace_all(line, "'", R"('\'')")}) {
      add_spelling(std::move(spelling));
    }
  }
}

void Secrets::add_spelling(std::string text) {
  if (std::find(m_values.begin(), m_values.end(), text) != m_values.end()) return;
  const auto is_shorter = [&](const std::string& other) { return other.size() < text.size(); };
  const auto place = std::find_if(m_values.begin(), m_values.end(), is_shorter);
  m_values.insert(place, std::move(text));
}

std::string Secrets::mask(std::string text) const {
  // The places in a binary file must stay where they are.
  const bool binary = text.find('\0') != std::string::npos;
  for (const auto& value : m_values) {
    if (text.find(value) != std::string::npos)
      text = replace_all(text, value, binary ? std::string(value.size(), '*') : std::string(k_mask));
  }
  if (binary) return text;
  std::string masked;
  std::size_t done = 0;
  for (const auto& [start, length] : credentials_in(text)) {
    const auto colon = std::string_view(text).substr(start, length).find(':');
    if (colon == std::string_view::npos) continue;
    masked.append(text, done, start + colon + 1 - done).append(k_mask);
    done = start + length;
  }
  return masked.append(text, done);
}

/// The end of a longer text may start within a secret.
std::string Secrets::mask_tail(std::string text) const {
  for (const std::string_view value : m_values) {
    for (std::size_t cut = 1; cut + k_shortest_secret <= value.size(); ++cut) {
      if (text.starts_with(value.substr(cut))) return mask(text.replace(0, value.size() - cut, k_mask));
    }
  }
  return mask(std::move(text));
}

void Secrets::mask(Result& result) const {
  const auto hide = [&](auto&... texts) { ((texts = mask(std::move(texts))), ...); };
  hide(result.reason);
  for (auto& [name, value] : result.inherited) value = is_named_like_a_secret(name) ? k_mask : mask(value);
  for (auto& trial : result.import_trials) {
    hide(trial.stopped, trial.error);
    for (auto& crash : trial.crashes) hide(crash.error);
  }
  for (auto& step : result.steps) {
    hide(step.reason);
    step.output = mask_tail(std::move(step.output));
    for (auto& fault : step.faults) hide(fault.text);
    for (auto& test : step.tests) hide(test.name, test.message);
    for (auto& check : step.checks) {
      hide(check.reason, check.replay);
      for (auto& note : check.notes) hide(note.second);
    }
  }
}

void Secrets::mask_files(const Path& folder) const {
  const std::size_t overlap = std::max<std::size_t>(m_values.empty() ? 0 : m_values.front().size(), 1024);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(
           folder, std::filesystem::directory_options::skip_permission_denied)) {
    if (entry.is_symlink() || !entry.is_regular_file() || entry.path() == folder / k_result_file) continue;
    // A step may leave gigabytes, which are read whole only if they must change.
    bool holds_one = false;
    std::string window;
    read_file_in_pieces(entry.path(), [&](std::string_view piece) {
      window.erase(0, window.size() - std::min(window.size(), overlap)).append(piece);
      holds_one = holds_one || mask(window) != window;
    });
    if (holds_one) write_file(entry.path(), mask(read_file(entry.path()).value_or("")));
  }
}

}  // namespace cumatrix::run
