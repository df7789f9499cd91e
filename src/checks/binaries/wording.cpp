#include "checks/binaries/wording.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"

namespace cumatrix::checks {

const binaries::Binary* WheelFacts::binary(const binaries::Member& member) const {
  const auto found = contents.binaries.find(member.path);
  return found == contents.binaries.end() ? nullptr : found->second.get();
}

std::string shown(std::string_view name) {
  constexpr std::size_t k_longest = 300;
  return replace_all(printable(name.substr(0, k_longest)), "\n", "?") +
         (name.size() > k_longest ? "..." : "");
}

std::string first_lines(const std::vector<std::string>& items) {
  constexpr std::size_t k_most = 5;
  std::string text;
  for (std::size_t i = 0; i < std::min(items.size(), k_most); ++i) text += "\n  " + shown(items[i]);
  return items.size() > k_most ? fmt::format("{}\n  and {} more", text, items.size() - k_most) : text;
}

void each_native_binary(const WheelFacts& wheel, const Declared& declared,
                        const std::function<void(const std::string&, const binaries::Binary&)>& visit) {
  using Format = binaries::Binary::Format;
  const auto native = declared.os == Os::windows ? Format::pe : Format::elf;
  for (const auto& [path, binary] : wheel.contents.binaries) {
    if (binary->format == Format::device_code || (binary->format == native && binary->arch == declared.arch))
      visit(path, *binary);
  }
}

Finding not_inspected(const std::string& what, const std::string& reason, const std::string& detail,
                      std::vector<std::string> packages) {
  return finding(
      Kind::not_inspected,
      fmt::format("the check of {} was not made: {}{}", what, reason, detail.empty() ? "" : "\n  " + detail),
      {}, std::move(packages));
}

}  // namespace cumatrix::checks
