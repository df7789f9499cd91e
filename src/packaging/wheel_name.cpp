#include "cumatrix/packaging/wheel_name.hpp"

#include <algorithm>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "packaging/cursor.hpp"

namespace cumatrix {

std::optional<WheelTags> WheelTags::parse(std::string_view text) {
  const std::string lower_case = to_lower(text);
  scan::Cursor cursor{lower_case};
  WheelTags tags;
  for (auto* field : {&tags.pythons, &tags.abis, &tags.platforms}) {
    do {
      field->emplace_back(cursor.take_while([](char c) { return scan::is_alnum(c) || c == '_'; }));
      if (field->back().empty()) return std::nullopt;
      if (field == &tags.pythons && scan::is_digit(field->back().front())) return std::nullopt;
    } while (cursor.take('.'));
    if (field == &tags.platforms ? !cursor.done() : !cursor.take('-')) return std::nullopt;
  }
  return tags;
}

std::string WheelTags::to_string() const {
  return join(pythons, ".") + '-' + join(abis, ".") + '-' + join(platforms, ".");
}

std::optional<BuildTag> BuildTag::parse(std::string_view text) {
  if (text.empty()) return BuildTag{};
  scan::Cursor cursor{text};
  const auto number = scan::to_number(cursor.take_while(scan::is_digit));
  // File names become paths, so a tag must not be able to hold a separator.
  const std::string_view suffix = cursor.take_while([](char c) { return scan::is_name_char(c) || c == '+'; });
  if (!number || !cursor.done()) return std::nullopt;
  return BuildTag{.number = number, .suffix = std::string(suffix)};
}

std::optional<WheelNameFields> WheelNameFields::split(std::string_view filename) {
  if (!filename.ends_with(".whl")) return std::nullopt;
  filename.remove_suffix(4);
  const auto dashes = std::count(filename.begin(), filename.end(), '-');
  if (dashes != 4 && dashes != 5) return std::nullopt;
  const auto next = [&] {
    const std::string_view field = filename.substr(0, filename.find('-'));
    filename.remove_prefix(field.size() + 1);
    return field;
  };
  const WheelNameFields fields{
      .name = next(), .version = next(), .build = dashes == 5 ? next() : "", .tags = filename};
  if (dashes == 5 && fields.build.empty()) return std::nullopt;
  // A version may have blanks around it elsewhere.
  if (trim(fields.version).size() != fields.version.size()) return std::nullopt;
  return fields;
}

std::optional<WheelName> WheelName::parse(std::string_view filename) {
  const auto fields = WheelNameFields::split(filename);
  if (!fields || !is_valid_name(fields->name)) return std::nullopt;
  auto version = Version::parse(fields->version);
  auto build = BuildTag::parse(fields->build);
  auto tags = WheelTags::parse(fields->tags);
  if (!version || !build || !tags) return std::nullopt;
  return WheelName{.name = normalize_name(fields->name),
                   .version = std::move(*version),
                   .build = std::move(*build),
                   .tags = std::move(*tags)};
}

bool is_relabelled(const Version& own, const Version& named) {
  return own.compare_public(named) == 0 && !named.local().empty() &&
         (own.local().empty() || named.local().starts_with(own.local() + '.'));
}

}  // namespace cumatrix
