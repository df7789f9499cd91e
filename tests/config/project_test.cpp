#include "cumatrix/config/project.hpp"

#include <gtest/gtest.h>

#include "cumatrix/base/text.hpp"
#include "cumatrix/rules/make_cell.hpp"

namespace cumatrix::config {
namespace {

const std::string k_tier = "linux:\n  pull-request:\n";
const std::string k_row = "ARCH: amd64, PY_VER: 3.12, CUDA_VER: 13.0.2";
const std::string k_pins = "cuda: {build: {version: 13.3.0}}\npython: {supported: [3.12, 3.14t]}";

Project project_of(const std::string& rules, const std::string& keys = "") {
  return parse_project({"m.yml", k_tier + "  - {" + k_row + keys + "}"}, {"v.yml", k_pins}, {"r.yml", rules});
}

Cell cell_of(const std::string& rules, const std::string& keys = "", const rules::HasWheel& has_wheel = {}) {
  const auto project = project_of(rules, keys);
  return rules::make_cell(project.rules, project.versions, project.matrix.blocks.at(0).entry, has_wheel);
}

std::string on_one_line(const std::vector<Diagnostic>& diagnostics) {
  std::vector<std::string> texts;
  for (const auto& d : diagnostics)
    texts.push_back(d.location.to_string() + ' ' + d.message + " | " + d.remedy);
  return join(texts, "\n");
}

/// The faults, or else the warnings.
std::string complaints(const std::string& matrix, const std::string& versions, const std::string& rules) {
  try {
    const auto project = parse_project({"m.yml", matrix}, {"v.yml", versions}, {"r.yml", rules});
    for (const auto& block : project.matrix.blocks) {
      if (!block.product) rules::make_cell(project.rules, project.versions, block.entry);
    }
    return on_one_line(project.warnings);
  } catch (const InputError& error) {
    return on_one_line(error.diagnostics());
  }
}

using Cases = std::vector<std::pair<std::string, std::string>>;

TEST(MatrixFile, NamesEachFaultInARow) {
  const Cases cases = {
      {"ARCH: amd46, PY_VER: 3.12, CUDA_VER: 13.0", "ARCH cannot be 'amd46' | did you mean amd64?"},
      {"ARCH: amd64, PY_VER: py3.12, CUDA_VER: 13.0", "PY_VER cannot be 'py3.12' | did you mean 3.12?"},
      {"ARCH: amd64, PY_VER: 3.12, CUDA_VER: 13", "CUDA_VER cannot be '13' | use a version such as 13.0.2"},
      {"ARCH: amd64, PY_VER: 3.12", "this row has no CUDA_VER | add it, as in `CUDA_VER: '13.0.2'`"},
      {"ARCH: amd64, python: 3.12, CUDA_VER: 13.0", "this row has no PY_VER | rename python to PY_VER"},
      {"ARHC: amd64, PY_VER: 3.12, CUDA_VER: 13.0", "'ARHC' looks like a misspelt key | did you mean ARCH?"},
      {k_row + ", DRIVER: lastest", "DRIVER cannot be 'lastest' | did you mean latest?"},
      {k_row + ", LOCAL_CTK: 2", "LOCAL_CTK cannot be '2' | use 0 or 1"},
      {k_row + ", GPU_COUNT: 0", "GPU_COUNT cannot be '0' | use a number from 1 to 1024"},
      {k_row + ", FLAVOR: wls", "FLAVOR cannot be 'wls' | did you mean wsl?"},
      {k_row + ", GPU:l4", "'GPU:l4' cannot be the name of a row's key | did you mean `GPU: l4`?"},
      {k_row + ", GPU: ", "GPU has no value | give it one, or remove it"},
      {k_row + ", GPU: [l4, t4]",
       "GPU is a list, but a row has one value for each key | for every combination, put the keys under "
       "`matrix:`"},
      {k_row + ", tier: 1", "cumatrix's own `tier` hides this key | write it in upper case"},
      {k_row + ", arch: arm64", "this row has ARCH twice | keep one of them"},
      {k_row + ", MODE: a, ENV: {MODE: b}", "this row has MODE twice | keep one of them"},
      {k_row + ", ENV: {TORCH_VRE: 2.9}", "'TORCH_VRE' looks like a misspelt key | did you mean TORCH_VER?"},
      {k_row + ", ENV: A=1", "ENV must be a map, not 'A=1' | write `key: value`, with the space"},
      {"matrx: {" + k_row + "}", "'matrx' is not a key of a matrix block | did you mean matrix?"},
      {"matrix: {" + k_row + ", GPU: []}",
       "GPU has no values, so this block makes no rows | give it one, or remove it"},
      {"matrix: {" + k_row + "}, exclude: [{GPUU: l4}]",
       "'GPUU' is not a key of any row, a var, an install group or a derived fact | did you mean GPU?"},
      {"matrix: {" + k_row + "}, cover: 0", "a cover's strength must be a number from 1 to 6, not '0' | "},
      {"matrix: {" + k_row + "}, cover: {groups: [[ARCH, PY_VR]]}",
       "'PY_VR' is not an axis of this block | did you mean PY_VER?"}};
  for (const auto& [row, message] : cases)
    EXPECT_EQ(complaints(k_tier + "  - {" + row + "}", "", ""), "m.yml:3 " + message);
}

TEST(MatrixFile, NamesEachFaultInItsShape) {
  const Cases cases = {
      {"linux: {}\nwidnows: {}", "m.yml:2 'widnows' looks like a misspelt key | did you mean windows?"},
      {"linux:\n  nightyl: []", "m.yml:2 the tier 'nightyl' looks misspelt | did you mean nightly?"},
      {"linux:\n- {}", "m.yml:2 the rows of `linux` are in no tier | put them under `pull-request:`"},
      {"linux: {}\nnightly: []",
       "m.yml:2 the tier nightly stands outside `linux` and `windows` | indent it under one of them"},
      {"linux: {}\nLinux: {}", "m.yml:2 the key 'Linux' repeats 'linux' of line 1 | keep one of them"},
      {"linux: {}\nmacos: {nightly: []}",
       "m.yml:2 the rows under 'macos' make no cells | put them under `linux` or `windows`"},
      {"platforms: [linux-64]\nlinux: {nightly: , weekly: [], nightly2: []}", ""}};
  for (const auto& [matrix, message] : cases) EXPECT_EQ(complaints(matrix, "", ""), message);
}

TEST(MatrixFile, TakesANearMissThatTheRulesDeclare) {
  EXPECT_EQ(cell_of("defaults: {CPU: ''}\nname: '{CPU}'", ", CPU: grace").name, "grace");
}

TEST(VersionsFile, NamesEachFault) {
  const std::string roots = "cuda: {bindings: {package_roots: {a: {toolkit_version: 13.0, release_status: ";
  const Cases cases = {
      {"cuda: {biuld: {version: 13.0}}", "v.yml:1 'biuld' looks like a misspelt key | did you mean build?"},
      {"cuda: {build: {version: v13.0.2}}",
       "v.yml:1 a toolkit's pin cannot be 'v13.0.2' | did you mean 13.0.2?"},
      {"schema_version: 3", "v.yml:1 schema_version must be a number from 1 to 2, not '3' | "},
      {roots + "curent}}}}", "v.yml:1 'curent' is not a release status | did you mean current?"},
      {roots + "maintenance}}}}", "v.yml:1 no package root is current | give one `release_status: current`"},
      {"cudf: 25.10", ""}};
  for (const auto& [versions, message] : cases) EXPECT_EQ(complaints("linux: {}", versions, ""), message);
}

TEST(RulesFile, NamesEachFault) {
  const std::string unknown = " is not a key of any row, a var, an install group or a derived fact | ";
  const Cases cases = {
      {"instal: {}", "'instal' is not a key of the rules file | did you mean install?"},
      {"name: '{cuda_mayor}'", "'cuda_mayor'" + unknown + "did you mean cuda_major?"},
      {"name: 'awk {print}'",
       "'print'" + unknown + "define it under `vars` or `defaults`; for literal braces, double them"},
      {"name: {GPU}", "`name` must be text, not a map | if the text starts with {, put it in quotes"},
      {"name: '{versions.cuda.build.verison}'",
       "v.yml has no value cuda.build.verison | did you mean versions.cuda.build.version?"},
      {"name: '{CUDA_VER:serie}'", "'serie' is not a placeholder's form | did you mean series?"},
      {"name: '{resolved.torch}'",
       "{resolved.torch} is not known until the cell is resolved | use it whole, in a step's `run`, `dir` or "
       "`env`"},
      {"name: [{when: {os: linxu}, value: x}]", "os cannot be 'linxu' | did you mean linux?"},
      {"name: [{when: {CUDA_VER: 13}, value: x}]", "CUDA_VER cannot be '13' | write '13.*'"},
      {"name: [{when: , value: x}]", "`when` is empty | indent its keys under it, or remove it"},
      {"name: [{when: {COLOUR: red}, value: x}]",
       "no row has the key 'COLOUR' | remove this, or declare the key under `defaults`"},
      {"name: [{unless: {}, value: x}]", "this selector is empty | remove it"},
      {"vars: {a: '{b}', b: '{a}'}\nname: '{a}'", "a depends on itself: a -> b -> a | break the cycle"},
      {"vars: {GPU: l4}",
       "GPU is already a row's key, a derived fact or a var | rename it; a value for rows that lack a key "
       "goes under `defaults`"},
      {"defaults: {GLIBC: 228}", "GLIBC cannot be '228' | use a version such as 2.28"},
      {"fields: {runner: x}", "every job already has `runner` | give this field another name"},
      {"install: {a: [numpy]}", "an install rule must be a map, not 'numpy' | write { require: ['numpy'] }"},
      {"install: {a: {requires: [x]}}", "'requires' is not a key of an install rule | did you mean require?"},
      {"install: {a: {artifact: x==1}}",
       "the artifact 'x==1' is not a package's name | write `name` or `name[extra]`; its folder is given by "
       "--wheels"},
      {"install: {a: {require: x, if_available: true}}",
       "`if_available` means nothing without `artifact` | add `artifact`, or remove it"},
      {"install: {a: {require: x, index: troch}}\nindexes: {torch: 'http://x'}",
       "'troch' is not named under `indexes` | did you mean torch?"},
      {"install: {a: [{require: x}, {require: y}]}",
       "this rule is never reached: the one before it always wins | give that one a `when`, or put this one "
       "in a group of its own"},
      {"install: {a: {require: x}}\nsteps: [{suite: true}]",
       "no step installs the group a | add it to a step's `install`"},
      {"steps: [{install: [cor]}]\ninstall: {core: {require: x}}",
       "'cor' is not an install group | did you mean core?"},
      {"steps: [{id: a, run: x}, {id: A, run: y}]", "another step has the id A | rename one"},
      {"steps: [{run: x, timeout: 60}]",
       "'60' is not a time limit | write it with a unit, as in 90s, 45m or 1h30m"},
      {"steps: [{run: x, suite: ture}]", "'ture' is neither true nor false | did you mean true?"},
      {"resolution: lowest", "'lowest' is not known here | use newest, oldest-direct or oldest"},
      {"waive: [{reason: x}]", "this waiver has no `until` | add `until`"},
      {"waive: [{reason: x, until: 01/02/2027}]",
       "'01/02/2027' is not a date | write the year, month and day, as in 2027-01-31"},
      {"allow_failure: [{reason: x, until: 2027-01-31, step: tset}]",
       "'tset' matches no step | did you mean test?"},
      {"expect_failure: [{reason: x, until: 2027-01-31, check: tma.edgse}]",
       "'tma.edgse' matches no check of the suite | did you mean tma.edges?"},
      {"name: [{when: {a: mian}, value: x}]\ninstall: {a: {artifact: x}}",
       "a is never 'mian' | did you mean main?"},
      {"name: [{when: {tier: pull_request}, value: x}]",
       "tier is never 'pull_request' | did you mean pull-request?"},
      {"pins: [{file: a, equals: b}]", "a pin needs exactly one of toml, yaml and pattern | "},
      {"release: {platforms: [win64]}", "'win64' is not a platform | did you mean win-64?"}};
  for (const auto& [rules, message] : cases) {
    EXPECT_EQ(complaints(k_tier + "  - {" + k_row + "}", k_pins, rules), "r.yml:1 " + message);
  }
}

TEST(Project, ReportsAllThreeFilesAtOnceAndNothingThatFollowsFromAFault) {
  EXPECT_EQ(
      complaints("linux:\n\tx: {LINUX_VER: a}", "a: 1\na: 2", "name: '{LINUX_VER} {versions.a}'\nrunnr: x"),
      "m.yml:2 this line is indented with a tab | indent with spaces\n"
      "v.yml:2 the key 'a' is repeated; it is first on line 1 | keep one of them\n"
      "r.yml:2 'runnr' is not a key of the rules file | did you mean runner?");
}

TEST(Project, RefusesARowThatTheRulesCannotServe) {
  const std::string matrix = k_tier + "  - {" + k_row + "}";
  EXPECT_EQ(complaints(matrix, "", "name: '{cuda_vs_build}'"),
            "r.yml:1 cuda_vs_build needs cuda.build.version in v.yml | pin the toolkit that builds the "
            "wheels there");
  EXPECT_TRUE(
      complaints(matrix, "", "install: {a: {require: 'torch=={TORCH_VER}'}}")
          .ends_with(
              "| {TORCH_VER} is empty for m.yml:3: set it, or give the rule `when: { TORCH_VER: '*' }`"));
}

TEST(RulesFile, GivesEveryFact) {
  EXPECT_EQ(cell_of("name: '{os} {tier} {platform} {py_nodot} {free_threaded} {cuda_major} {cuda_series} "
                    "{cuda_vs_build} "
                    "{sm} {LOCAL_CTK} {GPU_COUNT} {GLIBC} {X} {versions.python.supported.1}'",
                    ", GPU: H100, ENV: {X: y}")
                .name,
            "linux pull-request linux-64 312 0 13 13.0 other-minor 90 0 1 2.28 y 3.14t");
}

TEST(RulesFile, PassesOverAnArtifactThatIsNotThere) {
  const std::string rules = R"(
env: {SKIP: [{when: {bindings: backport}, value: 0}, 1], UNSET: [{when: {os: windows}, value: 1}], X: rules}
install:
  meta: {when: {bindings: backport}, artifact: meta}
  bindings:
    - {source: backport, artifact: 'Cuda_Bindings[all]', if_available: true}
    - {require: 'cuda-bindings=={cuda_major}.*'})";
  const Cell there = cell_of(rules, ", ENV: {X: row}");
  EXPECT_EQ(there.sources, (KeyValues{{"meta", "main"}, {"bindings", "backport"}}));
  EXPECT_EQ(there.env, (KeyValues{{"SKIP", "0"}, {"X", "row"}}));
  const Cell absent = cell_of(rules, "", [](const auto& source, const auto& package, const Target& target) {
    return !(source == "backport" && package.name == "cuda-bindings" && target.python.minor == 12);
  });
  EXPECT_EQ(absent.sources, (KeyValues{{"bindings", "published"}}));
  EXPECT_EQ(absent.steps.at(0).installs.at(0).requirements, std::vector<std::string>{"cuda-bindings==13.*"});
  EXPECT_EQ(absent.notes,
            std::vector<std::string>{
                "bindings: backport has no cuda-bindings wheel for this cell, so its rule is passed over"});
}

TEST(RulesFile, DescribesOnlyThisRunsWheelsByTheCheckout) {
  const auto installs = cell_of(
                            "packages: {x: x}\ninstall: {a: {artifact: x, source: backport}, "
                            "b: {artifact: x, source: backport, pyproject: old}}")
                            .steps.at(0)
                            .installs;
  EXPECT_EQ(installs.at(0).artifacts.at(0).pyproject, "");
  EXPECT_EQ(installs.at(1).artifacts.at(0).pyproject, "old/pyproject.toml");
}

TEST(RulesFile, FillsAStep) {
  const Cell cell =
      cell_of(R"(indexes: {torch: {url: 'http://h/{TORCH_CUDA}', missing: [403, 404]}, default: 'http://d'}
packages: {core: ./src/core/}
install:
  core: {artifact: 'core[cu{cuda_major}]', groups: ['src/core:Test_cu{cuda_major}', dev], no_deps: yes}
  torch: {require: [torch, '{MODE}'], index: torch, index_dependencies: true, floor: {package: B, of: 'core[x]'}}
steps:
  - {when: {os: windows}, run: never}
  - {install: [core, torch], dir: src, run: 'tag {resolved.Cuda_Core} ${HOME}', env: {A: '{ARCH}'}, timeout: 1.5m,
     junit: '*.xml', unplanned: why})",
              ", TORCH_CUDA: CU130");
  const Install core{.group = "core",
                     .source = "main",
                     .origin = {"r.yml", 4},
                     .artifacts = {{"core", {"cu13"}, "src/core/pyproject.toml"}},
                     .groups = {{"src/core/pyproject.toml", "test-cu13"}, {"pyproject.toml", "dev"}},
                     .no_deps = true};
  const Install torch{.group = "torch",
                      .source = "floor",
                      .origin = {"r.yml", 5},
                      .requirements = {"torch"},
                      .floor = Floor{"b", "core", {"x"}},
                      .index = IndexRef{"torch", "cu130", "http://h/cu130", {403, 404}},
                      .index_serves_dependencies = true};
  EXPECT_EQ(cell.steps, (std::vector<Step>{{.id = "step-2",
                                            .origin = {"r.yml", 8},
                                            .installs = {core, torch},
                                            .dir = "src",
                                            .run = "tag {resolved.cuda-core} ${HOME}",
                                            .env = {{"A", "amd64"}},
                                            .time_limit = 90,
                                            .junit = {"*.xml"},
                                            .unplanned = "why"}}));
  EXPECT_EQ(cell.default_index.url, "http://d");
}

TEST(RulesFile, SetsPolicyBySelector) {
  const Cell cell = cell_of(R"(defaults: {GLIBC: [{when: {IMAGE: new}, value: 2.39}], GPU: x1, IMAGE: old}
hardware: {gpus: {X1: 10.0}, minimum_drivers: {13: {linux: 999.1}}}
resolution: [{when: [{os: windows}, {PY_VER: '{versions.python.supported}'}], value: Oldest_Direct}]
prereleases: [{unless: {sm: '<100'}, value: true}]
constraints: ['numpy<3', {when: {ARCH: aarch64}, require: no}]
waive: [{check: [no-wheel, yanked], reason: r, until: 2027-01-31}, {when: {tier: nightly}, reason: r, until: 2027-01-31}]
expect_failure: [{check: 'tma.*', route: NVRTC, reason: r, until: 2027-01-31}])",
                            ", IMAGE: new, DRIVER: latest");
  EXPECT_EQ(cell.target.glibc_minor, 39);
  EXPECT_EQ(cell.entry.row.get("IMAGE"), "new");
  EXPECT_EQ(cell.declared.sm, 100);
  EXPECT_EQ(cell.declared.minimum_driver, "999.1");
  EXPECT_EQ(cell.strategy, Strategy::oldest_direct);
  EXPECT_TRUE(cell.prereleases);
  EXPECT_EQ(cell.constraints, (std::vector<Constraint>{{"numpy<3", {"r.yml", 5}}}));
  const Date until = *parse_date("2027-01-31");
  EXPECT_EQ(cell.waivers, (std::vector<Exemption>{{"no-wheel", "", "r", until, {"r.yml", 6}},
                                                  {"yanked", "", "r", until, {"r.yml", 6}}}));
  EXPECT_EQ(cell.expected_failures, (std::vector<Exemption>{{"tma.*", "nvrtc", "r", until, {"r.yml", 7}}}));
}

TEST(RulesFile, DescribesTheRepository) {
  const auto rules =
      project_of(R"(release: {python: '{versions.python.supported}', dropped: {platforms: win-64}}
coverage: [{each: {PY_VER: '{versions.python.supported}', platform: '*'}, has: {tier: nightly}}]
pins: [{file: [a.toml, ./b.toml], toml: x.y, contains: '{versions.cuda.build.version:series}'}]
packages: {A: {path: 'a\b', pyproject: ''}, b: {path: ., needs: a, tests: tests/}}
costs: {H100: 2.5})")
          .rules;
  EXPECT_EQ(rules.release.pythons,
            (std::vector{*PythonVersion::parse("3.12"), *PythonVersion::parse("3.14t")}));
  EXPECT_EQ(rules.release.dropped_platforms, std::vector{*Platform::parse("win-64")});
  EXPECT_EQ(rules.coverage.at(0).each.at(0).values, (std::vector<std::string>{"3.12", "3.14t"}));
  EXPECT_TRUE(rules.coverage.at(0).each.at(1).values.empty());
  EXPECT_EQ(rules.pins.at(1).file, "b.toml");
  EXPECT_TRUE(rules.pins.at(1).any);
  EXPECT_EQ(rules.packages.at(0).path + '|' + rules.packages.at(0).pyproject, "a/b|");
  EXPECT_EQ(rules.packages.at(1).pyproject + '|' + rules.packages.at(1).tests.at(0),
            "pyproject.toml|tests/*");
  EXPECT_EQ(rules.costs.at("h100"), 2.5);
}

TEST(RulesFile, KnowsWhichRulesApplyToNoCell) {
  const auto project = project_of(R"(install:
  a:
    - {when: {os: linux}, artifact: a, if_available: true}
    - {when: {cuda_major: 13}, require: a}
    - {when: {ARCH: amd64}, require: a}
waive: [{when: {PY_VER: 3.9}, reason: r, until: 2027-01-31}])");
  EXPECT_EQ(
      on_one_line(rules::unmatched_rules(project.rules, project.versions, {project.matrix.blocks[0].entry})),
      "r.yml:5 this install rule applies to no cell | remove it, or correct its selector\n"
      "r.yml:6 this waiver applies to no cell | remove it, or correct its selector");
}

}  // namespace
}  // namespace cumatrix::config
