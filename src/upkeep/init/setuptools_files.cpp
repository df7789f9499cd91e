#include <cctype>
#include <span>

#include "cumatrix/packaging/name.hpp"
#include "upkeep/init/found_package.hpp"

namespace cumatrix::upkeep {
namespace {

struct PythonToken {
  std::string text;
  bool is_string = false;

  bool is(std::string_view sign) const { return !is_string && text == sign; }
};
using PythonTokens = std::span<const PythonToken>;

/// Words, strings without their quotes, and single signs, of which the line feed is one.
std::vector<PythonToken> python_tokens(const std::string& code) {
  const auto in_word = [&](std::size_t at) {
    return at < code.size() && (std::isalnum(static_cast<unsigned char>(code[at])) != 0 || code[at] == '_');
  };
  std::vector<PythonToken> tokens;
  for (std::size_t at = 0; at < code.size();) {
    auto end = at + 1;
    if (code[at] == '#') {
      end = code.find('\n', at);
    } else if (code[at] == '"' || code[at] == '\'') {
      const std::string quote(code.compare(at, 3, std::string(3, code[at])) == 0 ? 3 : 1, code[at]);
      const auto start = at + quote.size();
      for (end = start; end < code.size() && code.compare(end, quote.size(), quote) != 0;)
        end += code[end] == '\\' ? 2 : 1;
      if (!tokens.empty() && (tokens.back().is("f") || tokens.back().is("r"))) tokens.pop_back();
      tokens.push_back({code.substr(start, end - start), true});
      end += quote.size();
    } else if (code[at] != ' ' && code[at] != '\t' && code[at] != '\r') {
      while (in_word(at) && in_word(end)) ++end;
      tokens.push_back({code.substr(at, end - at)});
    }
    at = end;
  }
  return tokens;
}

/// Up to the comma, line end or bracket that ends the expression at the front.
PythonTokens leading_expression(PythonTokens tokens) {
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const auto& token = tokens[i];
    if (token.is("(") || token.is("[") || token.is("{")) ++depth;
    if (token.is(")") || token.is("]") || token.is("}")) --depth;
    if (depth < 0 || (depth == 0 && (token.is(",") || token.is("\n")))) return tokens.first(i);
  }
  return tokens;
}

/// What the first `name = ...` gives, outside any bracket that opens within `tokens`.
PythonTokens assigned_to(std::string_view name, PythonTokens tokens) {
  for (std::size_t i = 0; i + 2 < tokens.size(); i += leading_expression(tokens.subspan(i)).size() + 1) {
    if (tokens[i].is(name) && tokens[i + 1].is("=")) return leading_expression(tokens.subspan(i + 2));
  }
  return {};
}

/// An argument of setup(), or the value of the constant that it names.
PythonTokens setup_argument(std::string_view name, PythonTokens all) {
  for (std::size_t i = 0; i + 2 < all.size(); ++i) {
    if (!all[i].is("setup") || !all[i + 1].is("(")) continue;
    const auto value = assigned_to(name, all.subspan(i + 2));
    if (!value.empty())
      return value.size() == 1 && !value[0].is_string ? assigned_to(value[0].text, all) : value;
  }
  return {};
}

std::vector<std::string> strings_among(PythonTokens tokens) {
  std::vector<std::string> strings;
  for (const auto& token : tokens) {
    if (token.is_string) strings.push_back(token.text);
  }
  return strings;
}

/// By setuptools' own names; an extra is "extras_require.NAME".
Settings fields_of_setup_py(const std::string& code) {
  const auto tokens = python_tokens(code);
  Settings fields;
  for (const char* key : {"name", "python_requires", "install_requires", "classifiers"}) {
    const auto value = setup_argument(key, tokens);
    if (value.empty() || !(value[0].is_string || value[0].is("[") || value[0].is("("))) continue;
    fields[key] = strings_among(value);
    // "app-cu" + major is read as f"app-cu{major}" is.
    if (value[0].is_string && value.size() > 1) fields[key] = {value[0].text + "{}"};
  }
  const auto extras = setup_argument("extras_require", tokens);
  for (std::size_t i = 0; i + 2 < extras.size(); ++i) {
    if (extras[i].is_string ? extras[i + 1].is(":") : extras[i + 1].is("="))
      fields["extras_require." + extras[i].text] = strings_among(leading_expression(extras.subspan(i + 2)));
  }
  return fields;
}

Settings fields_of_setup_cfg(const std::string& text) {
  auto fields = ini_section(text, "metadata");
  fields.merge(ini_section(text, "options"));
  for (const auto& [extra, lines] : ini_section(text, "options.extras_require"))
    fields["extras_require." + extra] = lines;
  return fields;
}

config::Pyproject::Dependencies requirements_among(const std::vector<std::string>& texts) {
  config::Pyproject::Dependencies found;
  for (const auto& text : texts) {
    try {
      found.push_back({Requirement::parse(text)});
    } catch (const ParseError&) {
      continue;  // It is computed; the built wheel will tell.
    }
  }
  return found;
}

/// Such a text is a requirement wherever it stands in setup.py. A bare "torch" may be anything.
bool names_a_release_of_torch(const std::string& code) {
  return std::ranges::any_of(requirements_among(strings_among(python_tokens(code))), [](const auto& need) {
    return need.requirement.name == "torch" && !need.requirement.specifiers.empty();
  });
}

}  // namespace

Settings ini_section(const std::string& text, const std::string& name) {
  Settings settings;
  std::string key;
  bool inside = false;
  for (const auto& line : split(text, '\n')) {
    auto value = trim(line);
    if (line.starts_with('[')) inside = line.starts_with("[" + name + "]");
    if (!inside || value.empty() || line.starts_with('[') || value.starts_with('#') || value.starts_with(';'))
      continue;
    if (const auto equals = value.find('='); value.front() == line.front() && equals != std::string::npos) {
      key = trim(value.substr(0, equals));
      value = trim(value.substr(equals + 1));
    }
    if (!value.empty()) settings[key].emplace_back(value);
  }
  return settings;
}

void read_setuptools_files(FoundPackage& package) {
  const auto code = read_file(Path(package.folder) / "setup.py").value_or("");
  package.builds_against_torch = code.find("torch.utils.cpp_extension") != std::string::npos;
  auto fields = fields_of_setup_py(code);
  fields.merge(fields_of_setup_cfg(read_file(Path(package.folder) / "setup.cfg").value_or("")));
  auto& declared = package.declared;
  if (declared.is_static) return;
  if (declared.name.empty() && !fields["name"].empty()) {
    auto name = replace_all(fields["name"].front(), "_", "-");
    if (const auto suffix = name.find("-cu{"); suffix != std::string::npos) {
      name.resize(suffix);
      package.gets_cuda_suffix = true;
    }
    if (is_valid_name(name)) declared.name = normalize_name(name);
  }
  if (declared.requires_python.empty())
    declared.requires_python =
        SpecifierSet::try_parse(join(fields["python_requires"], ",")).value_or(SpecifierSet());
  if (package.classifiers.empty()) package.classifiers = fields["classifiers"];
  if (declared.dependencies.empty()) declared.dependencies = requirements_among(fields["install_requires"]);
  // Where they are computed, it is nearly always from this file.
  if (declared.dependencies.empty()) {
    auto lines = split(read_file(Path(package.folder) / "requirements.txt").value_or(""), '\n');
    for (auto& line : lines) line = std::string(trim(line.substr(0, line.find(" #"))));
    declared.dependencies = requirements_among(lines);
    std::erase_if(declared.dependencies, [](const auto& need) { return !need.requirement.url.empty(); });
  }
  // Toolkit wheels would conflict with a torch that went unseen.
  if (declared.dependencies.empty() && names_a_release_of_torch(code))
    declared.dependencies = requirements_among({"torch"});
  for (const auto& [key, texts] : fields) {
    if (key.starts_with("extras_require."))
      declared.extras.emplace(normalize_name(key.substr(key.find('.') + 1)), requirements_among(texts));
  }
  package.computes_extras = declared.extras.empty() && code.find("extras_require") != std::string::npos;
}

}  // namespace cumatrix::upkeep
