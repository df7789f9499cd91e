#pragma once

#include <string>
#include <string_view>
#include <vector>

// Writes JUnit XML. Names and texts may be any bytes.
namespace cumatrix::junit {

enum class Mark { passed, failure, error, skipped };

struct Case {
  std::string group;
  std::string name;
  double seconds = 0;
  Mark mark = Mark::passed;
  std::string text;  ///< Why it did not pass. The first line is the message.
};

struct Suite {
  std::string name;
  double seconds = 0;
  std::vector<Case> cases;
};

std::string to_xml(const Suite& suite);
std::string to_xml(std::string_view name, const std::vector<Suite>& suites);

}  // namespace cumatrix::junit
