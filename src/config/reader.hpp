#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/config/yaml.hpp"

namespace cumatrix::config {

/// The members of a map whose keys are fixed.
class Members {
public:
  /// A null node if it is absent.
  const Node& operator[](std::string_view key) const;
  bool has(std::string_view key) const { return m_nodes.contains(key); }

private:
  friend class Reader;
  std::map<std::string, const Node*, std::less<>> m_nodes;
};

/// Takes typed values from one document. A fault is noted and reading goes on with an empty value,
/// so that one pass finds them all; at the limit on faults it throws InputError.
class Reader {
public:
  Reader(const Document& document, std::vector<Diagnostic>& diagnostics)
      : m_document(document), m_diagnostics(diagnostics) {}

  const Node& root() const { return m_document.root; }
  Location locate(const Node& node) const { return m_document.locate(node); }
  std::size_t fault_count() const { return m_faults; }

  void fault(const Node& node, std::string message, std::string remedy = {});
  void warn(const Node& node, std::string message, std::string remedy = {});
  /// Notes the faults of any InputError that `work` throws.
  void attempt(const std::function<void()>& work);

  /// `what` names the node in messages. A null node counts as empty.
  std::string text(const Node& node, std::string_view what);
  /// Also refuses keys that differ only in letter case, unless `case_matters`.
  std::span<const Entry> entries(const Node& node, std::string_view what, bool case_matters = false);
  /// A list's items, or else the node itself as the only one.
  static std::span<const Node> items(const Node& node);
  std::vector<std::string> texts(const Node& node, std::string_view what);
  bool flag(const Node& node, std::string_view what);
  long long integer(const Node& node, std::string_view what, long long least, long long most);
  /// Gives the word as `words` spell it, or nothing.
  std::string word(const Node& node, std::string_view what, const std::vector<std::string>& words);
  /// Prices by GPU.
  std::map<std::string, double> costs(const Node& node);

  /// Keys match in any letter case, and with `-` for `_`. The first `required` must have a value.
  Members members(const Node& node, std::string_view what, const std::vector<std::string>& keys,
                  std::size_t required = 0);
  /// Whether the key is made of letters, digits and `_`, or of `also`; notes a fault if not.
  bool check_name(const Node& key, std::string_view what, std::string_view also = {});

private:
  void note(Diagnostic diagnostic);

  const Document& m_document;
  std::vector<Diagnostic>& m_diagnostics;
  std::size_t m_faults = 0;
};

/// "a list", "a map", "'text'" or "empty".
std::string describe(const Node& node);
/// A path as users type it, with `/` and without `./` or a final `/`.
std::string tidy_path(std::string_view text);

}  // namespace cumatrix::config
