#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/model/plan.hpp"

// Stored plans and results hold digests, so what goes into one must not change within a schema.
namespace cumatrix {
namespace {

/// Each part goes in with its length, so that no two lists of parts give the same bytes.
class DigestInput {
public:
  template <class... Parts>
  void add(const Parts&... parts) {
    (add_part(parts), ...);
  }
  std::string finish() const { return sha256(m_bytes); }

private:
  void add_part(const std::string& text) {
    add_part(static_cast<long long>(text.size()));
    m_bytes += text;
  }
  void add_part(long long number) { m_bytes.append(fmt::format_int(number).c_str()).push_back(':'); }
  void add_part(const std::pair<std::string, std::string>& pair) { add(pair.first, pair.second); }
  void add_part(const Package& p) {
    add(p.name, p.version, p.file, p.sha256, p.index, p.source);
    if (!p.metadata.empty()) add(p.metadata);
  }
  void add_part(const Exemption& e) { add(e.subject, e.route, format_date(e.until)); }
  void add_part(const ToolkitArchive& a) { add(a.component, a.file, a.sha256); }
  void add_part(const Step& s) {
    add(s.id, s.suite, s.dir, s.run, s.env, s.time_limit, s.junit, s.unplanned.empty(), s.packages);
    if (s.min_tests != MinTests{})
      add(fmt::format("min_tests {} {}%", s.min_tests.count, s.min_tests.percent));
    if (!s.required_env.empty()) add(std::string("require_env"), s.required_env);
    if (s.left_out) add(std::string("left_out"));
    if (const auto& z = s.sanitizer) add(std::string("sanitizer"), z->options, z->only, z->from.archives);
    if (s.fresh) add(std::string("fresh"));
    if (s.checkout) add(std::string("checkout"), s.checkout->git, s.checkout->commit);
  }
  template <class T>
  void add_part(const std::vector<T>& items) {
    add_part(static_cast<long long>(items.size()));
    for (const auto& item : items) add_part(item);
  }

  std::string m_bytes;
};

KeyValues sorted_by_key(KeyValues values) {
  std::sort(values.begin(), values.end());
  return values;
}

}  // namespace

std::string digest_of(const Cell& cell) {
  DigestInput input;
  const Declared& d = cell.declared;
  input.add(cell.id, sorted_by_key(cell.entry.row.keys), sorted_by_key(cell.env),
            sorted_by_key(cell.sources));
  input.add(to_string(d.os), to_string(d.arch), d.cuda, d.local_toolkit, d.gpu, d.sm, d.gpu_count, d.driver,
            d.minimum_driver, d.driver_mode, d.wsl);
  if (!d.partition.empty()) input.add(d.partition);
  if (d.code_cuda != 0) input.add(std::string("code_cuda"), d.code_cuda);
  input.add(cell.steps, cell.allowed_failures, cell.expected_failures);
  if (!cell.tma_builder.empty()) input.add(std::string("tma_builder"), cell.tma_builder);
  if (cell.verdict) input.add(std::string(to_string(cell.verdict->status)), cell.verdict->packages);
  if (!cell.inherit_env.empty()) input.add(std::string("inherit_env"), cell.inherit_env);
  if (cell.toolkit) input.add(std::string("toolkit"), cell.toolkit->archives);
  return input.finish();
}

}  // namespace cumatrix
