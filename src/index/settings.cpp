#include "cumatrix/index/settings.hpp"

#include <filesystem>
#include <initializer_list>
#include <map>
#include <sstream>
#include <utility>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "index/network_settings.hpp"

namespace cumatrix::index {
namespace {

std::string first_variable(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (auto value = environment_variable(name)) {
      return std::move(*value);
    }
  }
  return {};
}

/// The settings that `pip install` would take from its files.
class PipConfig {
public:
  PipConfig() {
    for (const Path& path : pip_config_files()) {
      try {
        read(read_file(path).value_or(""));
      } catch (const SystemError&) {
        continue;  // pip, too, passes over a file that it may not read.
      }
    }
  }

  std::string get(const std::string& key) const {
    for (const char* section : {"install.", "global."}) {
      if (const auto found = m_values.find(section + key);
          found != m_values.end() && !found->second.empty()) {
        return found->second;
      }
    }
    return {};
  }

  /// The first of the variables that is set, else the files' value.
  std::string get(std::initializer_list<std::string_view> variables, const std::string& key) const {
    const std::string value = first_variable(variables);
    return value.empty() ? get(key) : value;
  }

private:
  /// The format of Python's configparser, where a value goes on over lines that are indented further.
  void read(const std::string& text) {
    std::string section;
    std::string* value = nullptr;
    std::size_t key_indent = 0;
    for (const std::string& whole : split(replace_all(text, "\xEF\xBB\xBF", ""), '\n')) {
      const std::string_view line = trim(whole);
      const std::size_t indent = whole.find_first_not_of(" \t");
      if (line.empty() || line.starts_with('#') || line.starts_with(';')) {
        continue;
      }
      if (value && indent > key_indent) {
        value->append(value->empty() ? "" : " ").append(line);
      } else if (line.starts_with('[')) {
        section = line.substr(1, line.find(']') - 1);
        value = nullptr;
      } else if (const auto mark = line.find_first_of("=:"); mark != std::string_view::npos) {
        value = &m_values[section + '.' + normalize_name(trim(line.substr(0, mark)))];
        *value = trim(line.substr(mark + 1));
        key_indent = indent;
      }
    }
  }

  std::map<std::string, std::string> m_values;
};

}  // namespace

std::string default_index_url() {
  std::string url = first_variable({"PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"});
  // uv takes NAME=URL as well.
  if (const auto equals = url.find('='); equals < url.find(':')) {
    url.erase(0, equals + 1);
  }
  if (url.empty()) {
    url = PipConfig().get("index-url");
  }
  return url.empty() ? CUMATRIX_DEFAULT_INDEX : url;
}

NetworkSettings NetworkSettings::load() {
  const PipConfig pip;
  NetworkSettings settings{
      .proxy = pip.get({"PIP_PROXY"}, "proxy"),
      .http_proxy = first_variable({"http_proxy", "HTTP_PROXY"}),
      .has_proxy = !pip.get({"PIP_PROXY", "http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY",
                             "all_proxy", "ALL_PROXY"},
                            "proxy")
                        .empty(),
      .ca_file = pip.get({"PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}, "cert"),
      .ca_folder = first_variable({"SSL_CERT_DIR"}),
      .client_certificate = pip.get({"PIP_CLIENT_CERT", "SSL_CLIENT_CERT"}, "client-cert"),
      .netrc = first_variable({"NETRC"}),
  };
  if (std::error_code ignored; std::filesystem::is_directory(settings.ca_file, ignored)) {
    settings.ca_folder = std::exchange(settings.ca_file, {});
  }
  if (settings.ca_file.empty()) {
    settings.ca_file = ca_bundle().value_or(Path()).string();
  }
  for (const auto& entry : split(first_variable({"no_proxy", "NO_PROXY"}), ','))
    settings.no_proxy.push_back(to_lower(trim(entry)));
  std::istringstream hosts(to_lower(pip.get({"PIP_TRUSTED_HOST"}, "trusted-host")));
  for (std::string name; hosts >> name;) {
    settings.trusted_hosts.push_back(name);
  }
  return settings;
}

std::optional<Credentials> credentials_from_environment(std::string_view index_name) {
  const std::string prefix = "UV_INDEX_" + to_upper(replace_all(normalize_name(index_name), "-", "_"));
  Credentials credentials{.user = first_variable({prefix + "_USERNAME"}),
                          .password = first_variable({prefix + "_PASSWORD"})};
  if (credentials.user.empty() && credentials.password.empty()) {
    return std::nullopt;
  }
  return credentials;
}

}  // namespace cumatrix::index
