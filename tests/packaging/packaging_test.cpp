// What the comparison with Python's packaging, in tests/e2e/test_packaging.py, does not cover.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cumatrix/packaging/distribution.hpp"
#include "cumatrix/packaging/metadata.hpp"

namespace cumatrix {
namespace {

std::string fault_of(const std::string& requirement) {
  try {
    Requirement::parse(requirement);
  } catch (const ParseError& error) {
    return error.what();
  }
  return {};
}

TEST(Requirement, AnErrorQuotesTheInputAndNamesTheFault) {
  EXPECT_EQ(fault_of("torch=2.9"),
            "'torch=2.9' is not a valid requirement: "
            "the version specifier '=2.9' must begin with ==, !=, <, <=, >, >=, ~= or ===");
  EXPECT_EQ(fault_of("torch>=2.9+cu130"),
            "'torch>=2.9+cu130' is not a valid requirement: "
            "the version specifier '>=2.9+cu130' may have a +local label only after == or !=");
  EXPECT_EQ(fault_of("a[x"), "'a[x' is not a valid requirement: expected ',' or ']' at the end");
  EXPECT_EQ(fault_of("-e ."), "'-e .' is not a valid requirement: expected a package name at '-e .'");
  EXPECT_EQ(fault_of("a; cuda == '13'"),
            "'a; cuda == '13'' is not a valid requirement: "
            "the marker 'cuda == '13'' is invalid: 'cuda' is not a marker name");
}

TEST(Requirement, AnErrorShowsAnInvisibleCharacter) {
  EXPECT_EQ(fault_of("\xC2\xA0numpy"),
            R"('\xc2\xa0numpy' is not a valid requirement: expected a package name at '\xc2\xa0numpy')");
}

TEST(Marker, NestingIsBoundedAndLengthIsNot) {
  const auto nested = [](std::size_t depth) {
    return "a; " + std::string(depth, '(') + "os_name == 'nt'" + std::string(depth, ')');
  };
  EXPECT_EQ(fault_of(nested(Marker::k_max_depth)), "");
  EXPECT_THAT(fault_of(nested(1'000'000)),
              testing::EndsWith("...' is invalid: its parentheses are nested too deeply"));
  std::string chain;
  for (int i = 0; i < 20'000; ++i) chain += "os_name == 'nt' or ";
  EXPECT_TRUE(Marker::parse(chain + "extra == 'x'").evaluate({}, "x"));
}

TEST(Version, ANumberBeyond64BitsIsRefusedAndNotWrapped) {
  EXPECT_EQ(Version::parse("18446744073709551615")->to_string(), "18446744073709551615");
  EXPECT_FALSE(Version::parse("18446744073709551616"));
  EXPECT_LT(Version::parse("1+99999999999999999999999"), Version::parse("1+100000000000000000000000"));
}

TEST(CoreMetadata, ReadsHeadersAsWheelsWriteThem) {
  const std::string text =
      "\xEF\xBB\xBFMetadata-Version: 2.4\r\nname: Cuda_Core\r\nVersion: 1.0\r\nLicense: one\r\n \r\n  "
      "Requires-Dist: no\r\n"
      "Requires-Python: >=3.10\r\nRequires-Dist: a>=1;\r\n extra == 'CU_12'\r\nProvides-Extra: CU_12\r\n\r\n"
      "Requires-Dist: prose\r\n";
  for (const std::string& input : {text, CoreMetadata::essentials(text)}) {
    const CoreMetadata metadata = CoreMetadata::parse(input);
    EXPECT_EQ(metadata.name + ' ' + metadata.version.to_string(), "cuda-core 1.0");
    EXPECT_EQ(metadata.requires_python.to_string(), ">=3.10");
    EXPECT_THAT(metadata.requires_dist, testing::ElementsAre(Requirement::parse("a>=1; extra == 'cu-12'")));
    EXPECT_THAT(metadata.provides_extra, testing::ElementsAre("cu-12"));
    EXPECT_EQ(metadata.fault, "");
  }
}

TEST(CoreMetadata, IgnoresABadRequiresPythonButNotABadRequiresDist) {
  const auto metadata =
      CoreMetadata::parse("Name: a\nVersion: 1\nRequires-Python: >=3.6.*\nRequires-Dist: b[\n");
  EXPECT_TRUE(metadata.requires_python.empty());
  EXPECT_EQ(
      metadata.fault,
      "invalid Requires-Dist: 'b[' is not a valid requirement: expected the name of an extra at the end");
}

TEST(CoreMetadata, ALoginPageIsNotMetadata) {
  EXPECT_THROW(CoreMetadata::parse("<html>\nName: a\nVersion: 1\n</html>"), ParseError);
  EXPECT_THROW(CoreMetadata::parse(""), ParseError);
}

TEST(Listing, GroupsAProjectsFilesByVersion) {
  std::vector<DistributionFile> files;
  for (const char* name : {"a_b-1.10-py3-none-any.whl", "A.B-1.9.0-1-py3-none-any.whl", "a-b-1.9.tar.gz",
                           "a_b-2004d.zip", "a_b_c-3-py3-none-any.whl", "a_b-4-py3.egg",
                           "a_b-5-py3-none-../x.whl", "a_b-1.9+cu1-py3-none-any.whl"}) {
    files.push_back({.filename = name, .requires_python = files.empty() ? ">=3.6.*" : ">=3.10"});
  }
  const Listing listing("A_B", files);
  std::string text;
  for (const Listing::Release& release : listing.releases()) {
    text += release.version.to_string() + ':' + std::string(release.wheels.size(), 'w') +
            std::string(release.sdists.size(), 's') +
            (release.wheels[0].requires_python == nullptr ? " " : "p ");
  }
  EXPECT_EQ(text, "1.9.0:wsp 1.9+cu1:wp 1.10:w ");
  EXPECT_EQ(listing.find(*Version::parse("1.10.0")), &listing.releases().back());
  EXPECT_EQ(listing.find(*Version::parse("1.9.1")), nullptr);
}

}  // namespace
}  // namespace cumatrix
