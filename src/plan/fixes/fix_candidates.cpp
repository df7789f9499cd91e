#include "plan/fixes/fix_candidates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "cumatrix/base/text.hpp"

namespace cumatrix::plan {
namespace {

/// The `count` values other than `own` whose numbers are nearest to its number; on a tie, the higher.
template <class Number>
std::vector<std::string> nearest(const std::set<std::string>& values, const std::string& own,
                                 std::size_t count, Number number) {
  std::vector<std::string> others;
  std::copy_if(values.begin(), values.end(), std::back_inserter(others),
               [&](const auto& value) { return value != own; });
  const auto distance = [&](const std::string& value) {
    return std::pair(std::llabs(number(value) - number(own)), -number(value));
  };
  std::stable_sort(others.begin(), others.end(),
                   [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
  others.resize(std::min(others.size(), count));
  return others;
}

long long cuda_number(const std::string& text) {
  const auto cuda = CudaVersion::parse(text).value_or(CudaVersion{});
  return cuda.major * 10000LL + cuda.minor * 100LL + cuda.patch.value_or(0);
}

/// "cu132" ranks like CUDA 13.2.
long long variant_number(const std::string& label) {
  const auto digits = label.starts_with("cu") ? parse_integer(label.substr(2)).value_or(0) : 0;
  return digits / 10 * 100 + digits % 10;
}

class CandidateList {
public:
  CandidateList(const Cell& cell, const Resolution& resolution, const MatrixValues& values)
      : m_cell(cell), m_resolution(resolution), m_conflict(resolution.conflict), m_values(values) {}

  std::vector<Candidate> all() {
    if (m_conflict) {
      add_pythons();
      add_glibcs();
    }
    add_torch();
    add_cuda_versions();
    if (m_conflict) add_pins();
    return std::move(m_all);
  }

private:
  bool involves(const std::string& name) const {
    if (!m_conflict) return m_resolution.provider.seen(name) != nullptr;
    return std::find(m_conflict->packages.begin(), m_conflict->packages.end(), name) !=
           m_conflict->packages.end();
  }

  void add(const std::string& kind, const KeyValues& changes) { m_all.push_back({kind, changes}); }

  void add_probe(const std::string& kind, const KeyValues& changes, const std::string& specifier = {}) {
    m_all.push_back({.kind = kind,
                     .row_changes = changes,
                     .package = "cuda-toolkit",
                     .specifier = specifier,
                     .probe = true});
  }

  void add_pythons() {
    const auto& own = m_cell.target.python;
    const auto add_python = [&](int minor, bool free_threaded) {
      if (minor < (free_threaded ? 13 : 8) || minor > m_values.newest_python_minor) return;
      add("python",
          {{row_key::py_ver, PythonVersion{.minor = minor, .free_threaded = free_threaded}.to_string()}});
    };
    for (const int step : {-1, 1}) add_python(own.minor + step, own.free_threaded);
    if (own.free_threaded) add_python(own.minor, false);
    for (const int step : {-2, 2, -3}) add_python(own.minor + step, false);
  }

  void add_glibcs() {
    const auto listing = m_resolution.provider.seen(m_conflict->package);
    if (!listing || m_cell.entry.os != Os::linux || m_conflict->kind != resolve::Conflict::Kind::no_wheel)
      return;
    std::set<long long> minors;
    for (const auto& release : listing->releases()) {
      for (const auto& wheel : release.wheels) {
        for (const auto& tag : wheel.tags->platforms) {
          if (glob_match("manylinux_2_*_*", tag))
            minors.insert(parse_integer(split(tag, '_')[2]).value_or(0));
        }
      }
    }
    for (const auto minor : minors) {
      if (minor > m_cell.target.glibc_minor) add("glibc", {{row_key::glibc, fmt::format("2.{}", minor)}});
    }
  }

  void add_torch() {
    const auto version = m_cell.entry.row.get(row_key::torch_ver),
               variant = m_cell.entry.row.get(row_key::torch_cuda);
    if (!involves("torch")) return;
    if (!variant.empty()) {
      // A torch that lacks this variant most likely has a newer one.
      std::set<std::string> newer, older;
      const auto note = [&](const std::string& label) {
        if (variant_number(label) > 0)
          (variant_number(label) > variant_number(variant) ? newer : older).insert(label);
      };
      for (const auto& label : m_values.torch_variants) note(label);
      if (const auto listing = m_resolution.provider.seen("torch")) {
        for (const auto& release : listing->releases()) note(release.version.local());
      }
      auto variants = nearest(newer, variant, 12, variant_number);
      for (auto& label : nearest(older, variant, 3, variant_number)) variants.push_back(std::move(label));
      for (const auto& other : variants) {
        add("variant", {{row_key::torch_cuda, other}});
        const auto series =
            fmt::format("=={}.{}.*", variant_number(other) / 100, variant_number(other) % 100);
        for (const auto& specifier : {series, std::string()})
          add_probe("variant", {{row_key::torch_cuda, other}}, specifier);
      }
    }
    if (version.empty() || !m_conflict || m_conflict->package != "torch") return;
    for (const auto& other : m_conflict->alternatives) {
      if (const auto text = other.without_local().to_string(); text != version)
        add("torch", {{row_key::torch_ver, text}});
    }
  }

  void add_cuda_versions() {
    if (m_cell.declared.cuda.empty()) return;
    if (involves("cuda-toolkit")) add_probe("cuda", {});
    for (const auto& other : nearest(m_values.cuda_versions, m_cell.declared.cuda, 4, cuda_number)) {
      add("cuda", {{row_key::cuda_ver, other}});
    }
  }

  /// The toolkit and torch follow the row, so a pin is no way to change them.
  void add_pins() {
    std::set<std::string> pinned;
    for (const auto& step : m_cell.steps) {
      for (const auto& install : step.installs) {
        for (const auto& text : install.requirements) {
          const auto requirement = Requirement::parse(text);
          if (!requirement.specifiers.empty() && involves(requirement.name)) pinned.insert(requirement.name);
        }
      }
    }
    if (!m_cell.declared.cuda.empty()) pinned.erase("cuda-toolkit");
    if (!m_cell.entry.row.get(row_key::torch_ver).empty()) pinned.erase("torch");
    for (const auto& name : pinned) {
      if (name == m_conflict->package) {
        for (const auto& version : m_conflict->alternatives)
          m_all.push_back({"pin", {}, name, "==" + version.to_string()});
      }
      m_all.push_back({"pin", {}, name});
    }
  }

  const Cell& m_cell;
  const Resolution& m_resolution;
  const std::optional<resolve::Conflict>& m_conflict;
  const MatrixValues& m_values;
  std::vector<Candidate> m_all;
};

}  // namespace

MatrixValues MatrixValues::of(const std::vector<MatrixEntry>& entries, const HardwareFacts& facts) {
  MatrixValues values;
  for (const auto& entry : entries) {
    if (const auto python = PythonVersion::parse(entry.row.get(row_key::py_ver))) {
      values.newest_python_minor = std::max(values.newest_python_minor, python->minor);
    }
    if (const auto cuda = entry.row.get(row_key::cuda_ver); cuda != k_no_cuda)
      values.cuda_versions.insert(cuda);
    values.torch_variants.insert(entry.row.get(row_key::torch_cuda));
  }
  for (const auto& toolkit : facts.toolkits)
    values.torch_variants.insert("cu" + replace_all(toolkit.first, ".", ""));
  values.cuda_versions.erase("");
  values.torch_variants.erase("");
  return values;
}

std::vector<Candidate> fix_candidates(const Cell& cell, const Resolution& resolution,
                                      const MatrixValues& values) {
  return CandidateList(cell, resolution, values).all();
}

}  // namespace cumatrix::plan
