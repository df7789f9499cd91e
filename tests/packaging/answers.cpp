// Reads one question a line, its fields parted by '|', and prints one answer a line.
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/requirement.hpp"
#include "cumatrix/packaging/tags.hpp"

namespace {

using namespace cumatrix;
using Fields = std::vector<std::string>;

std::string version(const Fields& fields) {
  const auto parsed = Version::parse(fields[1]);
  return parsed ? parsed->to_string() : "invalid";
}

std::string order(const Fields& fields) {
  const auto result = *Version::parse(fields[1]) <=> *Version::parse(fields[2]);
  return result < 0 ? "<" : (result > 0 ? ">" : "=");
}

std::string contains(const Fields& fields) {
  const SpecifierSet set = SpecifierSet::parse(fields[1]);
  std::string bits;
  for (const std::string& text : split(fields[2], ' '))
    bits += set.contains(*Version::parse(text)) ? '1' : '0';
  return bits;
}

std::string requirement(const Fields& fields) {
  return Requirement::parse(fields[1]).to_string();
}

std::string marker(const Fields& f) {
  const MarkerEnvironment environment{f[3], f[4], f[5], f[6], f[7], f[8], f[9], f[10], f[11], f[12], f[13]};
  return Marker::parse(f[1]).evaluate(environment, f[2]) ? "True" : "False";
}

std::string wheel(const Fields& fields) {
  const auto parsed = WheelName::parse(fields[1]);
  if (!parsed) return "invalid";
  const std::string build =
      parsed->build.number ? std::to_string(*parsed->build.number) + parsed->build.suffix : "";
  return join({parsed->name, parsed->version.to_string(), build, parsed->tags.to_string()}, " ");
}

std::string rank(const Fields& f) {
  const TagSet target({3, std::stoi(f[1]), f[2] == "t", *parse_os(f[3]),
                       f[4] == "aarch64" ? Arch::arm64 : Arch::amd64, 2, std::stoi(f[5])});
  std::string ranks;
  for (const std::string& tag : split(f[6], ' '))
    ranks += std::to_string(target.rank(*WheelTags::parse(tag)).value_or(-1)) + ' ';
  return ranks;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a question that cannot be answered should end the test.
int main() {
  const std::map<std::string, std::string (*)(const Fields&)> kinds = {
      {"version", version}, {"order", order}, {"contains", contains}, {"requirement", requirement},
      {"marker", marker},   {"wheel", wheel}, {"rank", rank}};
  for (std::string line; std::getline(std::cin, line);) {
    const Fields fields = split(line, '|');
    try {
      std::cout << kinds.at(fields[0])(fields) << '\n';
    } catch (const ParseError&) {
      std::cout << "invalid\n";
    }
  }
}
