#include "upkeep/init/starter_rules.hpp"

#include <fmt/format.h>

#include <functional>
#include <set>

#include "cumatrix/base/process.hpp"
#include "cumatrix/rules/install.hpp"
#include "upkeep/init/first_match.hpp"
#include "upkeep/init/found_tests.hpp"
#include "upkeep/init/starter_versions.hpp"
#include "upkeep/init/test_needs.hpp"
#include "upkeep/init/workflow_rows.hpp"

namespace cumatrix::upkeep {
namespace {

/// A row, and what each package needs in it.
struct StarterRow {
  MatrixEntry entry;
  std::optional<CudaVersion> cuda;
  bool local_toolkit = false;
  std::vector<TestNeeds> needs;

  bool has(const char* key) const { return !entry.row.get(key).empty(); }
  bool has_numbered_torch() const { return is_numbered(entry.row.get(row_key::torch_ver)); }
  bool requires_package(const std::string& name) const {
    return std::ranges::any_of(needs, [&](const auto& n) {
      return std::ranges::count(n.requirements, name, &Requirement::name) > 0;
    });
  }
};

/// As requirements these are backports, which have no wheels.
bool is_in_standard_library(const std::string& name) {
  static const std::set<std::string> k_names{"asyncio", "pathlib", "statistics", "typing", "uuid"};
  return k_names.contains(name);
}

/// Whether the workflows fetch a toolkit, so that the runners cannot be taken to have one.
bool workflows_fetch_a_toolkit() {
  return std::ranges::any_of(files_matching(".", ".github/**/*.y*ml"), [](const Path& file) {
    const auto text = read_file(file).value_or("");
    return text.find("cuda/redist") != std::string::npos || text.find("/cuda-toolkit@") != std::string::npos;
  });
}

class RulesWriter {
public:
  RulesWriter(const std::vector<FoundPackage>& packages, const std::vector<MatrixEntry>& rows,
              const PackageFacts& facts, Notes& notes)
      : m_packages(packages), m_facts(facts), m_notes(notes), m_tests(find_tests(packages, notes)) {
    for (const auto& entry : rows) {
      StarterRow row{entry, CudaVersion::parse(entry.row.get(row_key::cuda_ver)),
                     entry.row.get(row_key::local_ctk) == "1"};
      for (const auto& package : packages)
        row.needs.push_back(TestNeeds::of(package, row.cuda, row.local_toolkit, notes));
      m_rows.push_back(std::move(row));
    }
  }

  std::string write() {
    std::string listed;
    for (std::size_t i = 0; i < m_packages.size(); ++i) {
      const auto& package = m_packages[i];
      listed += fmt::format("  {}: {{ path: {}{} }}\n", single_quoted(package.name_in_rules()),
                            single_quoted(package.folder), package.has_pyproject ? "" : ", pyproject: ''");
      add_group("own_" + package.declared.name, [&](const StarterRow& row) { return own_rule(i, row); });
    }
    add_other_sources();
    add_group("torch", [&](const StarterRow& row) { return torch_rule(row); });
    add_rules("toolkit", toolkit_rules());
    const auto defaults = torch_defaults();
    return fmt::format("packages:\n{}\nrunner:{}\n{}{}install:\n{}{}{}\nsteps:\n{}", listed, runner(),
                       defaults, m_indexes.empty() ? "" : "indexes:\n" + m_indexes + "\n", m_installs,
                       constraints(), local_toolkit(), steps());
  }

private:
  using TextOf = std::function<std::string(const StarterRow&)>;

  std::vector<std::string> rules_giving(const TextOf& text_of, const std::string& nothing,
                                        Choosing choosing) const {
    std::vector<std::pair<MatrixEntry, std::string>> wanted;
    for (const auto& row : m_rows) wanted.emplace_back(row.entry, text_of(row));
    return first_match_rules(wanted, nothing, choosing);
  }

  static std::string under_key(const std::vector<std::string>& rules, const std::string& indent) {
    return rules.size() == 1 ? " " + rules.front() : "\n" + indent + "- " + join(rules, "\n" + indent + "- ");
  }

  void add_group(const std::string& name, const TextOf& text_of) {
    add_rules(name, rules_giving(text_of, "source: none", Choosing::installs));
  }

  void add_rules(const std::string& name, const std::vector<std::string>& rules) {
    if (rules.empty()) return;
    m_groups.push_back(replace_all(name, "-", "_"));
    m_installs += fmt::format("  {}:{}\n", m_groups.back(), under_key(rules, "    "));
  }

  bool any_row(const std::function<bool(const StarterRow&)>& holds) const {
    return std::ranges::any_of(m_rows, holds);
  }
  bool is_ours(const std::string& name) const {
    return std::ranges::any_of(m_packages,
                               [&](const auto& package) { return package.declared.name == name; });
  }

  std::string own_rule(std::size_t number, const StarterRow& row) {
    const auto& package = m_packages[number];
    const auto& needs = row.needs[number];
    const auto name = row.cuda ? package.name_in_rules() : package.declared.name;
    auto text =
        fmt::format("artifact: {}, from: {}",
                    single_quoted(name + (needs.extras.empty() ? "" : "[" + join(needs.extras, ",") + "]")),
                    single_quoted(package.folder));
    if (package.builds_against_torch && row.has_numbered_torch()) {
      text += fmt::format(", variant: '{}torch{{TORCH_VER:series}}{}'", row.cuda ? "cu{cuda_major}" : "cpu",
                          row.has("CXX11_ABI") ? "cxx11abi{CXX11_ABI}" : "");
    }
    if (std::ranges::count(m_tests, package.declared.name, &FoundTests::package) > 0) {
      text += ", require: pytest";
      if (!needs.declares_test_needs && package.computes_extras) {
        m_notes.add(
            fmt::format("{0} computes its extras, so its tests get only pytest: name theirs in its "
                        "`artifact`, as in {0}[dev]",
                        package.name_in_rules()));
      } else if (!needs.declares_test_needs) {
        m_notes.add(
            fmt::format("{} has no group, extra or file for its tests, so they get only pytest: add "
                        "what else they import to its `require`",
                        package.declared.name));
      }
    }
    std::vector<std::string> groups;
    for (const auto& group : needs.groups) groups.push_back(package.folder + ":" + group);
    if (!groups.empty()) text += ", groups: " + one_or_list(groups);
    if (!needs.requirements_file.empty()) text += ", requirements: " + single_quoted(needs.requirements_file);
    std::set<std::string> backports;
    for (const auto& need : needs.requirements) {
      if (!is_in_standard_library(need.name)) continue;
      backports.insert(need.name);
      m_notes.add(fmt::format("the requirement {} is left out: it is a part of Python", need.name));
    }
    return backports.empty() ? text
                             : text + ", without: " + one_or_list({backports.begin(), backports.end()});
  }

  /// Where the project takes a requirement from in this row; nothing for the default index.
  std::optional<UvSource> source_of(const std::string& name, const StarterRow& row) const {
    for (std::size_t i = 0; i < m_packages.size(); ++i) {
      const auto& needs = row.needs[i];
      for (const auto& need : needs.requirements) {
        if (need.name != name) continue;
        if (!need.url.empty()) return UvSource{.from = need.url.starts_with("git+") ? need.url : ""};
        const auto sources = m_packages[i].sources.find(name);
        if (sources == m_packages[i].sources.end()) continue;
        for (const auto& source : sources->second) {
          if (source.extra.empty() || std::ranges::count(needs.chosen, source.extra) > 0) return source;
        }
      }
    }
    return std::nullopt;
  }

  /// The name of the index at this address.
  std::string index_for(const std::string& url, const std::string& name) {
    if (const auto* known = find_value(m_index_names, url)) return *known;
    const bool taken = std::ranges::count(m_index_names, name, &KeyValues::value_type::second) > 0;
    m_index_names.emplace_back(url, taken ? fmt::format("{}_{}", name, m_index_names.size()) : name);
    m_indexes += fmt::format("  {}: {{ url: {}{} }}\n", m_index_names.back().second, single_quoted(url),
                             name.starts_with("torch") ? ", missing: [403, 404]" : "");
    return m_index_names.back().second;
  }

  std::string other_source_rule(const std::string& name, const StarterRow& row) {
    const auto source = source_of(name, row);
    if (!source) return "";
    if (source->has_marker)
      m_notes.add(fmt::format("the source of {} has a marker, which the rules ignore", name));
    if (!source->index_url.empty())
      return fmt::format("require: {}, index: {}", name,
                         index_for(source->index_url, replace_all(name, "-", "_")));
    try {
      if (!source->from.empty())
        return fmt::format("artifact: {}, from: {}", name,
                           single_quoted(rules::parse_from(source->from, {})));
      m_notes.add(fmt::format("the source of {} is no folder, git address or index: write its rule", name));
    } catch (const InputError& error) {
      m_notes.add(fmt::format("the source of {} is left out: {}", name, error.diagnostics().front().message));
    }
    return "";
  }

  void add_other_sources() {
    std::set<std::string> names;
    for (const auto& row : m_rows) {
      for (const auto& needs : row.needs) {
        for (const auto& need : needs.requirements) names.insert(need.name);
      }
    }
    for (const auto& name : names) {
      const bool goes_with_torch = name == "torch" || std::ranges::count(m_facts.torch_companions, name) > 0;
      if (is_ours(name) || (goes_with_torch && any_row([&](const auto& row) { return has_torch(row); })))
        continue;
      add_group("their_" + name, [&](const StarterRow& row) { return other_source_rule(name, row); });
    }
  }

  bool has_torch(const StarterRow& row) const {
    return row.has(row_key::torch_ver) || row.has(row_key::torch_cuda) || row.requires_package("torch") ||
           std::ranges::any_of(m_packages, &FoundPackage::builds_against_torch);
  }

  /// A selector for the reason why the row gets no toolkit wheels; empty if it gets them.
  std::string without_toolkit_wheels(const StarterRow& row) const {
    if (!row.cuda) return "{ CUDA_VER: none }";
    if (row.local_toolkit) return "{ LOCAL_CTK: 1 }";
    if (row.has(row_key::torch_ver)) return "{ TORCH_VER: '*' }";
    if (row.has(row_key::torch_cuda)) return "{ TORCH_CUDA: '*' }";
    return has_torch(row) ? fmt::format("{{ cuda_series: '{}' }}", row.cuda->series()) : "";
  }

  std::vector<std::string> toolkit_rules() const {
    std::set<std::string> reasons;
    for (const auto& row : m_rows) reasons.insert(without_toolkit_wheels(row));
    if (reasons.erase("") == 0) return {};
    const auto unless =
        reasons.empty() ? "" : "unless: [" + join(std::vector(reasons.begin(), reasons.end()), ", ") + "], ";
    return {"{ " + unless + "require: 'cuda-toolkit[nvrtc,cudart]=={cuda_series}.*' }"};
  }

  /// The releases of torch on the default index that are built for the row's series; empty if it needs
  /// another.
  std::string default_torch_for(const StarterRow& row) const {
    if (!row.cuda || row.has(row_key::torch_ver) || row.has(row_key::torch_cuda) || source_of("torch", row) ||
        Target::of(row.entry).platform.name() != "linux-64")
      return "";
    std::vector<Requirement> needs;
    for (const auto& of_package : row.needs)
      std::ranges::copy(of_package.requirements, std::back_inserter(needs));
    for (const auto& known : m_facts.torch_defaults) {
      if (series_of_variant(known.variant) == row.cuda->series() && some_torch_is_in(known.torch, needs))
        return "torch" + known.torch.to_string();
    }
    return "";
  }

  std::string torch_rule(const StarterRow& row) {
    if (!has_torch(row)) return "";
    if (const auto range = default_torch_for(row); !range.empty()) return "require: " + single_quoted(range);
    const bool nightly = row.entry.row.get(row_key::torch_ver) == "nightly";
    std::vector<std::string> wanted{row.has_numbered_torch() ? "torch=={TORCH_VER}" : "torch"};
    for (const auto& name : m_facts.torch_companions) {
      if (row.requires_package(name)) wanted.push_back(name);
    }
    std::string url =
        nightly ? "https://download.pytorch.org/whl/nightly/cpu" : "https://download.pytorch.org/whl/cpu";
    if (const auto source = source_of("torch", row); source && !nightly && !source->index_url.empty())
      url = source->index_url;
    if (const auto variant = variant_in_url(url); !variant.empty())
      url = url.substr(0, url.rfind(variant)) + "{TORCH_CUDA}";
    return fmt::format("require: {}, index: {}{}", one_or_list(wanted),
                       index_for(url, nightly ? "torch_nightly" : "torch"),
                       nightly ? ", index_dependencies: true" : "");
  }

  std::string torch_defaults() {
    const std::string for_toolkit = "value: 'cu{cuda_major}{CUDA_VER:minor}'";
    std::vector<std::pair<MatrixEntry, std::string>> wanted;
    for (const auto& row : m_rows) {
      if (row.has(row_key::torch_cuda)) continue;
      auto& text = wanted.emplace_back(row.entry, "").second;
      if (!has_torch(row) || !default_torch_for(row).empty()) continue;
      text = row.cuda ? for_toolkit : "value: cpu";
      if (row.cuda)
        m_notes.add(
            "torch is taken for each row's own CUDA series: where it has no such build, set TORCH_CUDA");
    }
    auto rules = first_match_rules(wanted, "value: ''");
    // A row with CUDA that is added later must not get a torch for the CPU.
    if (!rules.empty() && rules.back() == "{ value: cpu }") {
      rules.back() = "{ when: { CUDA_VER: none }, value: cpu }";
      rules.push_back("{ " + for_toolkit + " }");
    }
    return rules.empty() ? "\n" : "\ndefaults:\n  TORCH_CUDA:\n    - " + join(rules, "\n    - ") + "\n\n";
  }

  std::string runner() const {
    const auto rules = rules_giving(
        [](const StarterRow& row) {
          return row.has(k_runs_on)      ? "value: '{RUNS_ON}'"
                 : row.has(row_key::gpu) ? "value: '{os}-{ARCH}-gpu-{GPU}'"
                 : row.cuda              ? "value: '{os}-{ARCH}-gpu'"
                                         : "value: '{os}-{ARCH}-cpu'";
        },
        "", Choosing::runner);
    const auto& only = rules.front();
    const auto text =
        rules.size() == 1 ? only.substr(only.find(':') + 1, only.rfind('\'') - only.find(':')) : "";
    return text + "  # The labels of your runners." + (text.empty() ? under_key(rules, "  ") : "");
  }

  std::string constraints() const {
    std::string text;
    if (any_row([](const auto& row) { return row.entry.row.get(row_key::torch_ver) == "nightly"; }))
      text += "prereleases: [{ when: { TORCH_VER: nightly }, value: true }]\n";
    const bool uses_bindings = any_row([](const auto& row) {
      return row.cuda && (row.requires_package("cuda-bindings") || row.requires_package("cuda-python"));
    });
    if (uses_bindings && !is_ours("cuda-bindings"))
      text += "constraints:\n  - { when: { cuda_major: '*' }, require: 'cuda-bindings=={cuda_major}.*' }\n";
    if (std::filesystem::exists("uv.lock"))
      m_notes.add("cells take the newest releases: to hold them to uv.lock, name it under `constraints`");
    return text;
  }

  std::string local_toolkit() const {
    if (!any_row([](const auto& row) { return row.local_toolkit; })) return "";
    const bool fetched = workflows_fetch_a_toolkit();
    m_notes.add(fetched
                    ? "LOCAL_CTK rows get a small toolkit from NVIDIA's archives: add the components that "
                      "your tests need to `toolkit`"
                    : "LOCAL_CTK rows use their runner's toolkit: to fetch one, uncomment `toolkit`");
    return fmt::format(
        "\n{}toolkit: {{ components: [cuda_cudart, cuda_nvrtc, cuda_nvcc, cuda_crt, libnvvm, "
        "cuda_cccl, libnvjitlink] }}\n",
        fetched ? "" : "# ");
  }

  std::string steps() const {
    auto text = fmt::format("  - {{ id: suite, install: [{}], suite: true }}\n", join(m_groups, ", "));
    for (const auto& tests : m_tests) {
      std::vector<std::string> words{"pytest"};
      words.insert(words.end(), tests.arguments.begin(), tests.arguments.end());
      words.emplace_back("--junitxml=junit.xml");
      text += fmt::format("  - {{ id: test-{}, dir: {}, run: {}, junit: junit.xml }}\n", tests.package,
                          single_quoted(tests.dir), single_quoted(shell_line(words)));
    }
    return text;
  }

  const std::vector<FoundPackage>& m_packages;
  const PackageFacts& m_facts;
  Notes& m_notes;
  std::vector<FoundTests> m_tests;
  std::vector<StarterRow> m_rows;
  std::vector<std::string> m_groups;
  KeyValues m_index_names;  ///< By address.
  std::string m_indexes;
  std::string m_installs;
};

}  // namespace

std::string starter_rules(const std::vector<FoundPackage>& packages, const std::vector<MatrixEntry>& rows,
                          const PackageFacts& facts, Notes& notes) {
  return RulesWriter(packages, rows, facts, notes).write();
}

}  // namespace cumatrix::upkeep
