#include "cumatrix/config/pyproject.hpp"

#include <gtest/gtest.h>

#include "cumatrix/base/text.hpp"

namespace cumatrix::config {
namespace {

std::string with_lines(const Pyproject::Dependencies& dependencies) {
  std::vector<std::string> texts;
  for (const auto& d : dependencies)
    texts.push_back(d.requirement.to_string() + '@' + std::to_string(d.location.line));
  return join(texts, " ");
}

std::string pyproject_faults(std::string_view text, std::string_view group = "tset") {
  try {
    parse_pyproject("p.toml", text).group(group, {"rules.yml", 7});
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

TEST(Pyproject, ReadsStaticMetadataAndGroups) {
  const auto project = parse_pyproject("p.toml", R"([project]
name = "Cuda_Core"
version = "1.2.0"
requires-python = ">=3.11"
dependencies = ["NumPy>=2"]
optional-dependencies.CU_13 = ["cuda-bindings[all]==13.*"]
[dependency-groups]
test = ["pytest"]
Test_CU13 = [{include-group = "TEST"}, "cupy", {include-group = "test"}]
)");
  EXPECT_EQ(project.name, "cuda-core");
  EXPECT_EQ(project.version, Version::parse("1.2.0"));
  EXPECT_EQ(project.requires_python.to_string(), ">=3.11");
  EXPECT_TRUE(project.is_static);
  EXPECT_EQ(with_lines(project.dependencies), "numpy>=2@5");
  EXPECT_EQ(with_lines(project.extras.at("cu-13")), "cuda-bindings[all]==13.*@6");
  EXPECT_EQ(with_lines(project.group("test.cu13", {})), "pytest@8 cupy@9");
}

TEST(Pyproject, KnowsWhenTheBackendHasTheLastWord) {
  EXPECT_TRUE(parse_pyproject("p.toml", "[project]\ndynamic = ['version']").is_static);
  EXPECT_FALSE(parse_pyproject("p.toml", "[project]\ndynamic = ['optional-dependencies']").is_static);
  EXPECT_FALSE(parse_pyproject("p.toml", "[build-system]").is_static);
}

TEST(Pyproject, AGroupsFaultsCountOnlyWhereItIsUsed) {
  const auto* text =
      "[dependency-groups]\na = [{include-group = 'b'}]\nb = [{include-group = 'a'}]\n"
      "test = [{include-group = 'tests'}]\nall = [{include-group = 'test'}]\nsound = ['numpy']";
  EXPECT_EQ(pyproject_faults(text, "sound"), "");
  EXPECT_EQ(pyproject_faults(text, "a"),
            "p.toml:3: error: the group a includes itself: a -> b -> a\n  fix: break the cycle");
  EXPECT_EQ(pyproject_faults(text, "all"),
            "p.toml:4: error: there is no dependency group tests\n  fix: did you mean test?");
}

TEST(Pyproject, ReportsEveryFault) {
  EXPECT_EQ(pyproject_faults("[project]\nversion = 1.0\ndependencies = 'a'"),
            "p.toml:2: error: this value must be a string\n  fix: put it in quotes\n"
            "p.toml:3: error: this value must be an array\n  fix: put it in [ and ]");
  EXPECT_EQ(pyproject_faults("[dependency-groups]\ntest = []"),
            "rules.yml:7: error: p.toml has no dependency group tset\n  fix: did you mean test?");
  EXPECT_TRUE(pyproject_faults("\n[project").starts_with("p.toml:2: error: not valid TOML: "));
}

}  // namespace
}  // namespace cumatrix::config
