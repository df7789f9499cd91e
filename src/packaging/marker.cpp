#include "cumatrix/packaging/marker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "cumatrix/packaging/specifier.hpp"
#include "packaging/cursor.hpp"

namespace cumatrix {

struct Marker::Node {
  struct Variable {
    std::string_view name;
    std::string MarkerEnvironment::* field;  ///< Null for `extra`.
    bool is_version = false;
  };
  enum class Kind { any_of, all_of, comparison };

  Kind kind = Kind::comparison;
  std::vector<Node> children;

  const Variable* variable = nullptr;
  std::string_view op;
  std::string literal;
  bool literal_first = false;
  std::optional<Specifier> specifier;  ///< Of a version variable that is followed by a version.
};

namespace {

using MarkerNode = Marker::Node;

constexpr std::array<MarkerNode::Variable, 12> k_variables = {{
    {"extra", nullptr},
    {"implementation_name", &MarkerEnvironment::implementation_name},
    {"implementation_version", &MarkerEnvironment::implementation_version, true},
    {"os_name", &MarkerEnvironment::os_name},
    {"platform_machine", &MarkerEnvironment::platform_machine},
    {"platform_python_implementation", &MarkerEnvironment::platform_python_implementation},
    {"platform_release", &MarkerEnvironment::platform_release, true},
    {"platform_system", &MarkerEnvironment::platform_system},
    {"platform_version", &MarkerEnvironment::platform_version},
    {"python_full_version", &MarkerEnvironment::python_full_version, true},
    {"python_version", &MarkerEnvironment::python_version, true},
    {"sys_platform", &MarkerEnvironment::sys_platform},
}};

/// The spellings of PEP 345, which old wheels still have.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> k_old_spellings = {{
    {"os.name", "os_name"},
    {"platform.machine", "platform_machine"},
    {"platform.python_implementation", "platform_python_implementation"},
    {"platform.version", "platform_version"},
    {"python_implementation", "platform_python_implementation"},
    {"sys.platform", "sys_platform"},
}};

class MarkerReader {
public:
  explicit MarkerReader(std::string_view text) : m_text(text), m_cursor{text} {}

  MarkerNode read() {
    MarkerNode root = read_list(MarkerNode::Kind::any_of, 0);
    if (!m_cursor.done()) fail(m_cursor.expected("'and' or 'or'"));
    return root;
  }

private:
  [[noreturn]] void fail(std::string_view fault) const {
    throw ParseError(fmt::format("the marker {} is invalid: {}", scan::quoted(trim(m_text)), fault));
  }

  static bool is_word_char(char c) { return scan::is_alnum(c) || c == '_' || c == '.'; }

  bool take_word(std::string_view word) {
    m_cursor.skip_blanks();
    return scan::Cursor(m_cursor).take_while(is_word_char) == word && m_cursor.take(word);
  }

  MarkerNode read_list(MarkerNode::Kind kind, int depth) {
    const bool any = kind == MarkerNode::Kind::any_of;
    MarkerNode list{.kind = kind};
    do {
      list.children.push_back(any ? read_list(MarkerNode::Kind::all_of, depth) : read_atom(depth));
    } while (take_word(any ? "or" : "and"));
    if (list.children.size() == 1) return std::move(list.children.front());
    return list;
  }

  MarkerNode read_atom(int depth) {
    m_cursor.skip_blanks();
    if (!m_cursor.take('(')) return read_comparison();
    if (depth == Marker::k_max_depth) fail("its parentheses are nested too deeply");
    MarkerNode inner = read_list(MarkerNode::Kind::any_of, depth + 1);
    if (!m_cursor.take(')')) fail(m_cursor.expected("'and', 'or' or ')'"));
    return inner;
  }

  MarkerNode read_comparison() {
    MarkerNode node{.literal_first = m_cursor.peek() == '"' || m_cursor.peek() == '\''};
    if (node.literal_first) {
      node.literal = read_literal();
      node.op = read_operator();
      node.variable = read_variable();
    } else {
      node.variable = read_variable();
      node.op = read_operator();
      node.literal = read_literal();
    }
    if (node.variable->field == nullptr) node.literal = normalize_name(node.literal);
    if (node.variable->is_version && !node.literal_first) {
      node.specifier = Specifier::try_parse(std::string(node.op) + node.literal);
    }
    const bool between_versions =
        node.specifier || (node.variable->is_version && node.literal_first && Version::parse(node.literal));
    if ((node.op == "~=" || node.op == "===") && !between_versions) {
      fail(fmt::format("{} cannot compare {} with {}", node.op, node.variable->name,
                       scan::quoted(node.literal)));
    }
    return node;
  }

  std::string_view read_literal() {
    m_cursor.skip_blanks();
    const char quote = m_cursor.peek();
    if (!m_cursor.take('"') && !m_cursor.take('\'')) fail(m_cursor.expected("text in quotes"));
    const std::string_view literal =
        m_cursor.take_while([&](char c) { return c != quote && c != '\n' && c != '\r'; });
    if (!m_cursor.take(quote)) fail(m_cursor.expected("a closing quote"));
    return literal;
  }

  std::string_view read_operator() {
    if (take_word("in")) return "in";
    if (take_word("not")) {
      if (!take_word("in")) fail(m_cursor.expected("'in'"));
      return "not in";
    }
    for (const std::string_view op : {"===", "==", "!=", "~=", "<=", ">=", "<", ">"}) {
      if (m_cursor.take(op)) return op;
    }
    fail(m_cursor.expected("a comparison such as =="));
  }

  const MarkerNode::Variable* read_variable() {
    m_cursor.skip_blanks();
    std::string_view name = m_cursor.take_while(is_word_char);
    if (name.empty()) fail(m_cursor.expected("a marker name such as sys_platform"));
    for (const auto& [old, current] : k_old_spellings) {
      if (name == old) name = current;
    }
    for (const auto& variable : k_variables) {
      if (variable.name == name) return &variable;
    }
    fail(scan::quoted(name) + " is not a marker name");
  }

  std::string_view m_text;
  scan::Cursor m_cursor;
};

bool version_text_matches(const Specifier& specifier, std::string_view text) {
  if (specifier.op == Specifier::Op::arbitrary) return to_lower(text) == to_lower(specifier.text);
  const auto version = Version::parse(text);
  return version && specifier.contains(*version);
}

bool comparison_holds(const MarkerNode& node, std::string_view value) {
  if (node.specifier) return version_text_matches(*node.specifier, value);
  std::string_view left = value;
  std::string_view right = node.literal;
  if (node.literal_first) std::swap(left, right);
  if (node.literal_first && node.variable->is_version) {
    if (const auto specifier = Specifier::try_parse(std::string(node.op).append(right))) {
      return version_text_matches(*specifier, left);
    }
  }
  if (node.op.ends_with("in")) return (right.find(left) != std::string_view::npos) == (node.op == "in");
  // Text has no order: < and > never hold, and <= and >= mean ==.
  if (node.op == "==" || node.op == "<=" || node.op == ">=") return left == right;
  return node.op == "!=" && left != right;
}

bool node_holds(const MarkerNode& node, const MarkerEnvironment& environment, std::string_view extra) {
  if (node.kind == MarkerNode::Kind::comparison) {
    const auto field = node.variable->field;
    return comparison_holds(node, field == nullptr ? extra : std::string_view(environment.*field));
  }
  const auto holds = [&](const MarkerNode& child) { return node_holds(child, environment, extra); };
  return node.kind == MarkerNode::Kind::any_of
             ? std::any_of(node.children.begin(), node.children.end(), holds)
             : std::all_of(node.children.begin(), node.children.end(), holds);
}

bool node_mentions_extra(const MarkerNode& node) {
  if (node.kind == MarkerNode::Kind::comparison) return node.variable->field == nullptr;
  return std::any_of(node.children.begin(), node.children.end(), node_mentions_extra);
}

std::string node_text(const MarkerNode& node) {
  if (node.kind == MarkerNode::Kind::comparison) {
    const char quote = node.literal.find('"') == std::string::npos ? '"' : '\'';
    std::string left(node.variable->name);
    std::string right = quote + node.literal + quote;
    if (node.literal_first) std::swap(left, right);
    return fmt::format("{} {} {}", left, node.op, right);
  }
  const bool all = node.kind == MarkerNode::Kind::all_of;
  std::vector<std::string> pieces;
  for (const MarkerNode& child : node.children) {
    pieces.push_back(all && child.kind == MarkerNode::Kind::any_of ? '(' + node_text(child) + ')'
                                                                   : node_text(child));
  }
  return join(pieces, all ? " and " : " or ");
}

}  // namespace

Marker::Marker(std::shared_ptr<const Node> root) : m_root(std::move(root)) {}

Marker Marker::parse(std::string_view text) {
  return Marker(std::make_shared<const Node>(MarkerReader(text).read()));
}

bool Marker::evaluate(const MarkerEnvironment& environment, std::string_view extra) const {
  return node_holds(*m_root, environment, extra);
}

bool Marker::mentions_extra() const {
  return node_mentions_extra(*m_root);
}

std::string Marker::to_string() const {
  return node_text(*m_root);
}

}  // namespace cumatrix
