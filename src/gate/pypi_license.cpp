#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "cumatrix/base/text.hpp"
#include "gate/pypi.hpp"

namespace cumatrix::embedded {
std::string_view licenses();
}

namespace cumatrix::gate {
namespace {

/// `entry` is in lower case, and as in data/licenses.txt.
bool is_listed(const std::string& entry, const std::vector<std::string>& more) {
  static const auto k_listed = split(to_lower(embedded::licenses()), '\n');
  return std::ranges::count(k_listed, entry) > 0 ||
         std::ranges::any_of(more, [&](const std::string& added) { return to_lower(added) == entry; });
}

bool is_license(std::string word, const std::vector<std::string>& more) {
  if (glob_match("licenseref-?*", word))
    return word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string::npos;
  if (word.ends_with('+')) word.pop_back();
  return is_listed(word, more);
}

}  // namespace

void refuse_license_expression(std::string_view expression, const std::vector<std::string>& more,
                               Refusals& refusals) {
  enum class Last { nothing_whole, license, with, whole };
  const auto refuse = [&](const std::string& why, const char* fix) {
    refusals.push_back({fmt::format("its License-Expression, '{}', {}", expression, why), fix});
  };
  const auto malformed = [&] { refuse("is malformed", "write it as in 'MIT OR Apache-2.0'"); };
  auto last = Last::nothing_whole;
  int open = 0;
  std::istringstream words(replace_all(replace_all(expression, "(", " ( "), ")", " ) "));
  for (std::string typed; words >> typed;) {
    const auto word = to_lower(typed);
    if (last == Last::license || last == Last::whole) {
      if (word == "and" || word == "or") {
        last = Last::nothing_whole;
      } else if (word == "with" && last == Last::license) {
        last = Last::with;
      } else if (word == ")" && open-- > 0) {
        last = Last::whole;
      } else {
        return malformed();
      }
    } else if (last == Last::nothing_whole && word == "(") {
      ++open;
    } else if (last == Last::with ? is_listed("with " + word, more) : is_license(word, more)) {
      last = last == Last::with ? Last::whole : Last::license;
    } else {
      return refuse(fmt::format("has '{}' in place of an SPDX identifier", typed),
                    "use one, or LicenseRef-NAME; list a new one under package_facts.licenses");
    }
  }
  if (open > 0 || last == Last::nothing_whole || last == Last::with) malformed();
}

}  // namespace cumatrix::gate
