#include "cumatrix/config/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "config/yaml_survey.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/config/limits.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::config {

struct Node::Children {
  std::vector<Node> items;
  std::vector<Entry> entries;
};

namespace {

constexpr std::string_view k_byte_order_mark = "\xef\xbb\xbf";
constexpr int k_most_documents = 10'000;

bool is_utf8(const std::string& text) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return (c & 0x80) == 0; })) return true;
  try {
    return !nlohmann::json(text).dump().empty();
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

/// yaml-cpp reports a quote that is never closed only if the file does not end in blanks.
std::string_view without_final_blanks(std::string_view bytes) {
  const auto last = bytes.find_last_not_of(std::string_view(" \t\r\n\0", 5));
  std::size_t blanks = bytes.size() - (last + 1);
  if (bytes.find('\0', last + 1) != std::string_view::npos) blanks -= blanks % 2;  // whole UTF-16 units
  return bytes.substr(0, bytes.size() - blanks);
}

/// Builds the tree from the parser's events. YAML::Load would drop all after a stray dedent, keep
/// both of two equal keys, leave `<<` unmerged, and accept cycles.
class TreeBuilder : public YAML::EventHandler {
public:
  TreeBuilder(const std::string& file, std::size_t skipped, Owner owner)
      : m_file(file), m_skipped(skipped), m_is_ours(owner == Owner::us) {}

  Node finish() {
    if (!m_faults.empty()) throw InputError(std::move(m_faults));
    if (m_roots.size() < 2) return m_roots.empty() ? Node{} : std::move(m_roots.front());
    return {.kind = Node::Kind::list,
            .children = std::make_shared<Node::Children>(Node::Children{.items = std::move(m_roots)})};
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // A final `---` is harmless, but a stray comma makes empty documents without end.
    if (++m_documents == 2) m_second_document_line = mark.line + 1;
    if (m_documents > (m_is_ours ? 2 : k_most_documents)) refuse_second_document();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (m_documents == 1 || !m_is_ours) add(start(Node::Kind::null, mark), {.nodes = 1}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = start(Node::Kind::scalar, mark);
    node.text = value;
    if (!is_utf8(value)) fault(node.line, "this value is not UTF-8 text", "save the file as UTF-8");
    if (value.find('\0') != std::string::npos)
      fault(node.line, "this value holds a NUL character", "remove it");
    if (m_is_ours && tag.size() > 1 && tag.front() == '!') {
      fault(node.line, fmt::format("YAML reads {} as a tag", tag),
            "put a value that starts with ! in quotes");
    }
    add(std::move(node), {.nodes = 1, .bytes = value.size()}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = m_anchors.find(anchor);
    if (found == m_anchors.end()) {
      throw InputError({m_file, mark.line + 1}, "this alias stands inside its own anchor", "break the cycle");
    }
    Node node = found->second.first;
    node.aliased = true;
    node.line = mark.line + 1;
    add(std::move(node), found->second.second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(start(Node::Kind::list, mark), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(start(Node::Kind::map, mark), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

private:
  /// What a node comes to with its aliases expanded.
  struct Weight {
    std::size_t nodes = 0;
    std::size_t bytes = 0;
    std::size_t depth = 0;
  };
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    Weight weight;
    std::vector<Node> children;
  };

  [[noreturn]] void refuse_second_document() const {
    throw InputError({m_file, m_second_document_line}, "a second YAML document starts here",
                     "remove the `---` or stray comma, or indent this line like those above it");
  }

  void fault(int line, std::string message, std::string remedy) {
    m_faults.push_back({{m_file, line}, std::move(message), std::move(remedy)});
    if (m_faults.size() == k_max_faults) throw InputError(m_faults);
  }

  Node start(Node::Kind kind, const YAML::Mark& mark) const {
    if (m_is_ours && m_documents > 1) refuse_second_document();
    return {.kind = kind, .line = mark.line + 1, .offset = static_cast<std::uint32_t>(mark.pos + m_skipped)};
  }

  void open(Node node, YAML::anchor_t anchor) {
    if (m_open.size() == k_max_depth) throw InputError({too_deep({m_file, node.line})});
    m_open.push_back({std::move(node), anchor, {.nodes = 1, .depth = 1}, {}});
    ++m_total.nodes;
  }

  void close() {
    Open done = std::move(m_open.back());
    m_open.pop_back();
    auto children = std::make_shared<Node::Children>();
    if (done.node.is_map()) {
      children->entries = pair_up(std::move(done.children));
    } else {
      children->items = std::move(done.children);
    }
    done.node.children = std::move(children);
    m_total.nodes -= done.weight.nodes;
    m_total.bytes -= done.weight.bytes;
    add(std::move(done.node), done.weight, done.anchor);
  }

  void add(Node node, Weight weight, YAML::anchor_t anchor) {
    m_total.nodes += weight.nodes;
    m_total.bytes += weight.bytes;
    if (m_total.nodes > k_max_nodes || m_total.bytes > k_max_file_bytes) {
      throw InputError({too_many_nodes({m_file, node.line})});
    }
    if (m_open.size() + weight.depth > k_max_depth) throw InputError({too_deep({m_file, node.line})});
    if (anchor != YAML::NullAnchor) m_anchors[anchor] = {node, weight};
    if (m_open.empty()) {
      m_roots.push_back(std::move(node));
      return;
    }
    Open& parent = m_open.back();
    // The parser marks an absent value at whatever follows it.
    if (node.is_null() && parent.node.is_map() && parent.children.size() % 2 == 1) {
      node.line = parent.children.back().line;
    }
    parent.weight.nodes += weight.nodes;
    parent.weight.bytes += weight.bytes;
    parent.weight.depth = std::max(parent.weight.depth, weight.depth + 1);
    parent.children.push_back(std::move(node));
  }

  std::vector<Entry> pair_up(std::vector<Node> nodes) {
    std::map<std::string, int> lines;
    for (std::size_t i = 0; i < nodes.size(); i += 2) {
      const Node& key = nodes[i];
      if (!key.is_scalar()) {
        fault(key.line, "a key here is missing, or is not text",
              "remove a stray comma or colon, or quote a value that starts with {");
      } else if (const auto [first, added] = lines.emplace(key.text, key.line); !added && key.text != "<<") {
        fault(key.line,
              fmt::format("the key '{}' is repeated; it is first on line {}", key.text, first->second),
              "keep one of them");
      }
    }
    std::vector<Entry> entries;
    entries.reserve(nodes.size() / 2);
    for (std::size_t i = 0; i < nodes.size(); i += 2) {
      if (nodes[i].text == "<<") {
        merge(nodes[i + 1], lines, entries);
      } else {
        entries.push_back({std::move(nodes[i]), std::move(nodes[i + 1])});
      }
    }
    return entries;
  }

  /// The map's own keys win, then those of earlier merges.
  void merge(const Node& value, std::map<std::string, int>& taken, std::vector<Entry>& entries) {
    for (const Node& source : value.is_list() ? value.items() : std::span(&value, 1)) {
      if (!source.is_map()) fault(source.line, "`<<` merges a map or a list of maps", "write `<<: *name`");
      for (const Entry& entry : source.entries()) {
        const auto& name = entry.key.text;
        // Only of a row's own keys is it certain that their letter case does not matter.
        const auto is_same_key = [&](const auto& other) { return to_upper(other.first) == to_upper(name); };
        if (rules::is_known_row_key(to_upper(name)) && std::any_of(taken.begin(), taken.end(), is_same_key))
          continue;
        if (taken.emplace(name, entry.key.line).second) entries.push_back(entry);
      }
    }
  }

  const std::string& m_file;
  std::size_t m_skipped;
  bool m_is_ours;
  int m_documents = 0;
  int m_second_document_line = 0;
  Weight m_total;
  std::vector<Open> m_open;
  std::map<YAML::anchor_t, std::pair<Node, Weight>> m_anchors;
  std::vector<Diagnostic> m_faults;
  std::vector<Node> m_roots;
};

}  // namespace

std::span<const Node> Node::items() const {
  return children ? std::span(children->items) : std::span<const Node>();
}

std::span<const Entry> Node::entries() const {
  return children ? std::span(children->entries) : std::span<const Entry>();
}

const Node* Node::find(std::string_view key) const {
  const Node* other_case = nullptr;
  for (const Entry& entry : entries()) {
    if (entry.key.text == key) return &entry.value;
    if (entry.key.text.size() == key.size() && to_lower(entry.key.text) == to_lower(key))
      other_case = &entry.value;
  }
  return other_case;
}

std::optional<Span> Document::span_of(const Node& scalar) const {
  if (!scalar.is_scalar()) return std::nullopt;
  std::size_t at = scalar.offset;
  while (at < bytes.size() && (bytes[at] == '&' || bytes[at] == '!')) {
    at = bytes.find_first_not_of(" \t\r\n", bytes.find_first_of(" \t\r\n", at));
  }
  if (at < bytes.size() && (bytes[at] == '\'' || bytes[at] == '"')) ++at;
  if (at > bytes.size() || bytes.compare(at, scalar.text.size(), scalar.text) != 0 ||
      std::string_view(bytes).substr(0, 4).find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  return Span{at, scalar.text.size()};
}

Document parse_yaml(std::string file, std::string bytes, Owner owner) {
  Document document{.file = std::move(file), .bytes = std::move(bytes)};
  // The parser's offsets do not count a byte order mark.
  const std::size_t skipped = document.bytes.starts_with(k_byte_order_mark) ? k_byte_order_mark.size() : 0;
  const auto text = without_final_blanks(std::string_view(document.bytes).substr(skipped));
  // The parser would take lines that end in CR alone for one, and a leading comment for all of them.
  const auto with_line_feeds = [&] {
    return replace_all(text, "\r", text.find('\n') == std::string_view::npos ? "\n" : "\r");
  };
  YamlSurvey survey = survey_yaml(document.file, with_line_feeds());
  if (owner == Owner::us && survey.misreading) throw InputError({*survey.misreading});
  std::istringstream stream(with_line_feeds());
  TreeBuilder builder(document.file, skipped, owner);
  try {
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
    }
  } catch (const YAML::Exception& error) {
    throw InputError({survey.explain({document.file, error.mark.line + 1}, error.msg)});
  }
  document.root = builder.finish();
  document.hints = std::move(survey.hints);
  return document;
}

}  // namespace cumatrix::config
