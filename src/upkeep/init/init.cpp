#include "cumatrix/upkeep/init.hpp"

#include <fmt/format.h>

#include <map>

#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/upkeep/starter_workflow.hpp"
#include "upkeep/init/starter_rules.hpp"
#include "upkeep/init/starter_versions.hpp"
#include "upkeep/init/workflow_rows.hpp"

namespace cumatrix::upkeep {
namespace {

std::string matrix_of_axes(const std::vector<std::string>& pythons,
                           const std::vector<std::string>& toolkits) {
  return fmt::format(R"(linux:
  pull-request:
    - matrix: &axes
        ARCH: [amd64]
        PY_VER: {}
        CUDA_VER: {}
        GPU: [l4]  # The GPUs of your runners.
      cover: 1  # Each value once; 2 is each pair.
  nightly:
    - matrix: *axes
)",
                     flow_list(pythons), flow_list(toolkits));
}

std::string matrix_of_rows(const std::vector<MatrixEntry>& rows) {
  std::map<Os, std::map<std::string, std::vector<const MatrixEntry*>, std::greater<>>> sections;
  for (const auto& entry : rows) sections[entry.os][entry.tier].push_back(&entry);
  std::string text;
  for (const auto& [os, tiers] : sections) {
    text += fmt::format("{}:\n", to_string(os));
    for (const auto& [tier, entries] : tiers) {
      text += fmt::format("  {}:\n", tier);
      std::string job;
      for (const auto* entry : entries) {
        if (job != entry->origin.file)
          text += fmt::format("    # From {}\n", replace_all(entry->origin.file, "\n", " "));
        job = entry->origin.file;
        std::vector<std::string> pairs;
        for (const auto& [key, value] : entry->row.keys)
          pairs.push_back(fmt::format("{}: {}", key, single_quoted(value)));
        text += fmt::format("    - {{ {} }}\n", join(pairs, ", "));
      }
    }
  }
  return text;
}

/// Sorted; of toolkits, the newest of each major.
std::vector<std::string> versions_in(const std::vector<MatrixEntry>& rows, const std::string& key) {
  std::map<std::pair<Version, std::string>, std::string> all;
  for (const auto& entry : rows) {
    const auto text = entry.row.get(key);
    if (text == k_no_cuda) continue;
    all[{*Version::parse(text.substr(0, text.find('t'))), text}] = text;
  }
  std::vector<std::string> versions;
  for (const auto& [order, text] : all) {
    const bool same_major = !versions.empty() && split(versions.back(), '.')[0] == split(text, '.')[0];
    if (key == row_key::cuda_ver && same_major) versions.pop_back();
    if (key == row_key::cuda_ver || order.first.release().size() == 2) versions.push_back(text);
  }
  return versions;
}

std::string versions_file_for(const std::vector<MatrixEntry>& rows) {
  const auto toolkits = versions_in(rows, row_key::cuda_ver);
  std::string text;
  if (!toolkits.empty()) text += fmt::format("cuda:\n  build: {{ version: '{}' }}\n", toolkits.back());
  if (toolkits.size() > 1)
    text += fmt::format("  prev_build: {{ version: '{}' }}\n", toolkits[toolkits.size() - 2]);
  return text + fmt::format("python:\n  supported: {}\n", flow_list(versions_in(rows, row_key::py_ver)));
}

AssumedVersions assumed_versions(const std::vector<FoundPackage>& packages, const PackageFacts& facts) {
  Notes unused;
  const auto pythons = starter_pythons(packages, facts, unused);
  // uv and setup-python both take this one where a job names none.
  const auto pinned = dotted_numbers(read_file(".python-version").value_or(""));
  return {pinned.size() < 2 ? pythons.front() : fmt::format("{}.{}", pinned[0], pinned[1]), pythons.back(),
          facts.init.cuda, starter_toolkits(packages, facts, unused)};
}

/// The toolkits that the repository pins take the place of our usual ones of their majors.
PackageFacts with_pinned_toolkits(PackageFacts facts, const config::SourceFile& versions_file) {
  const auto versions = config::parse_project({}, versions_file).versions;
  for (const char* pin : {rules::Versions::k_previous_build, rules::Versions::k_build}) {
    const auto pinned = CudaVersion::parse(versions.text(pin));
    for (auto& usual : facts.init.cuda) {
      if (pinned && pinned->major == CudaVersion::parse(usual)->major) usual = versions.text(pin);
    }
  }
  return facts;
}

}  // namespace

StarterFiles starter_files(const InitRequest& request, const PackageFacts& usual) {
  const auto facts = with_pinned_toolkits(usual, request.kept_versions);
  Notes notes;
  const auto packages = find_packages(notes);
  config::SourceFile matrix_file{"ci/test-matrix.yml"};
  auto rows = request.kept_rows;
  if (!request.workflows.empty()) {
    rows = rows_of_workflows(request, assumed_versions(packages, facts), notes);
    matrix_file.bytes = matrix_of_rows(rows);
  } else if (rows.empty()) {
    const auto pythons = starter_pythons(packages, facts, notes);
    matrix_file.bytes = matrix_of_axes(pythons, starter_toolkits(packages, facts, notes));
    rows = matrix::expand(config::parse_project(matrix_file));
    notes.add("each row has an L4: set GPU in the matrix to your own");
  }
  std::vector<std::string> folders;
  for (const auto& package : packages) folders.push_back(package.folder);
  auto files = starter_workflow_files(folders);
  files.insert(files.begin(), {matrix_file,
                               {"ci/versions.yml", versions_file_for(rows)},
                               {"ci/rules.yml", starter_rules(packages, rows, facts, notes)}});
  return {std::move(files), std::move(notes.lines)};
}

}  // namespace cumatrix::upkeep
