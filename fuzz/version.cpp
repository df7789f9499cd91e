// Input: lines, each read as a version and as a specifier set.
#include <vector>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/specifier.hpp"
#include "fuzz.hpp"

using namespace cumatrix;

void fuzz(std::string_view input) {
  std::vector<Version> versions;
  std::vector<SpecifierSet> sets;
  std::vector<std::string> lines = split(input, '\n');
  lines.resize(5);
  for (const std::string& line : lines) {
    if (const auto version = Version::parse(line)) versions.push_back(*version);
    if (const auto set = SpecifierSet::try_parse(line)) sets.push_back(*set);
  }
  for (const SpecifierSet& set : sets) {
    require(SpecifierSet::try_parse(set.to_string()) == set, "a specifier set reads back from its text");
    for (const Version& version : versions) set.contains(version);
  }
  for (const Version& a : versions) {
    const auto again = Version::parse(a.to_string());
    require(again == a && again->to_string() == a.to_string(), "the normal form is stable");
    require(SpecifierSet::parse("==" + a.to_string()).contains(a), "a version meets its own pin");
    for (const Version& b : versions) {
      require((a < b) == (b > a), "the order is antisymmetric");
      for (const Version& c : versions) require(!(a <= b && b <= c) || a <= c, "the order is transitive");
    }
  }
}
