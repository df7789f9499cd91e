#include "cumatrix/model/build.hpp"

#include <fmt/format.h>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/model/json_fields.hpp"

namespace cumatrix {
namespace json {

EnumNames<BuildRecord::Outcome> names(Of<BuildRecord::Outcome>) {
  using enum BuildRecord::Outcome;
  return {{built, "built"}, {failed, "failed"}, {unknown, "unknown"}};
}

void fields(Fields& f, BuildRecord& record) {
  f.always("package", record.package);
  f.always("from", record.from);
  f.if_set("variant", record.variant);
  f.always("platform", record.platform);
  f.always("python", record.python);
  f.always("outcome", record.outcome);
  f.if_set("prefer", record.choice.prefer);
  f.if_set("limits", record.choice.limits);
  f.if_set("version", record.version);
  f.if_set("built_from", record.built_from);
  f.if_set("torch", record.torch);
  f.if_set("reason", record.reason);
}

}  // namespace json

namespace {

constexpr int k_build_record_schema = 1;
constexpr std::string_view k_git_prefix = "git+";
constexpr std::string_view k_subdirectory = "subdirectory=";

/// Whether the word is the prefix and then at least so many of these characters.
bool is_spelt(std::string_view word, std::string_view prefix, std::string_view characters,
              std::size_t least) {
  return word.starts_with(prefix) && word.size() >= prefix.size() + least &&
         word.find_first_not_of(characters, prefix.size()) == std::string_view::npos;
}

bool is_commit_in_label(std::string_view word) {
  constexpr std::string_view k_hex = "0123456789abcdef";
  return is_spelt(word, "g", k_hex, 6) || is_spelt(word, "git", k_hex, 6) || is_spelt(word, "h", k_hex, 7) ||
         is_spelt(word, "", k_hex, 7);
}

}  // namespace

std::optional<GitAddress> GitAddress::parse(std::string_view text) {
  if (!text.starts_with(k_git_prefix)) return std::nullopt;
  text.remove_prefix(k_git_prefix.size());
  const auto fragment = std::min(text.find('#'), text.size());
  GitAddress address{.url = std::string(text.substr(0, fragment)), .ref = "HEAD"};
  for (const auto& option : split(text.substr(std::min(fragment + 1, text.size())), '&')) {
    if (option.starts_with(k_subdirectory)) address.subdirectory = option.substr(k_subdirectory.size());
  }
  // An @ before the path ends a user's name, as in ssh://git@host/.
  const auto scheme = address.url.find("://");
  const auto path = address.url.find('/', scheme == std::string::npos ? 0 : scheme + 3);
  if (const auto at = address.url.rfind('@'); at != std::string::npos && at > path) {
    address.ref = address.url.substr(at + 1);
    address.url.resize(at);
  }
  return address;
}

std::string GitAddress::to_string() const {
  return fmt::format("{}{}@{}{}", k_git_prefix, url, ref,
                     subdirectory.empty() ? "" : fmt::format("#{}{}", k_subdirectory, subdirectory));
}

bool is_dependency_source(std::string_view from) {
  return from == k_from_sdist || from.starts_with(k_git_prefix);
}

std::string variant_label(const Version& version) {
  const auto words = split(version.local(), '.');
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < words.size(); ++i) {
    // versioneer writes 3.g1a2b3c4.dirty. The date in setuptools-scm's d20260101 is spelt like a commit.
    const bool begins = i == 0 || words[i - 1] == "untagged";
    const bool is_distance = begins && is_spelt(words[i], "", "0123456789", 1) && i + 1 < words.size() &&
                             is_commit_in_label(words[i + 1]);
    if (!is_distance && !is_commit_in_label(words[i]) && words[i] != "dirty" && words[i] != "untagged")
      kept.push_back(words[i]);
  }
  return join(kept, ".");
}

bool is_of_variant(const Version& version, const std::string& variant) {
  return variant.empty() || glob_match(variant, version.local()) ||
         glob_match(variant, variant_label(version));
}

std::vector<const Artifact*> wheels_to_build(const Install& install) {
  std::vector<const Artifact*> all;
  for (const auto* list : {&install.artifacts, &install.built_dependencies}) {
    for (const auto& artifact : *list) all.push_back(&artifact);
  }
  return all;
}

std::string artifact_in_words(const Artifact& artifact) {
  return artifact.name + (artifact.extras.empty() ? "" : "[" + join(artifact.extras, ",") + "]") +
         (artifact.variant.empty() ? "" : ", variant " + artifact.variant) +
         (artifact.from.empty() ? "" : ", from " + artifact.from);
}

std::string checkout_in_words(const Checkout& checkout) {
  auto text = fmt::format("{} at {}", checkout.git, checkout.ref);
  if (!checkout.commit.empty()) text += fmt::format(" ({:.12})", checkout.commit);
  for (const auto& group : checkout.groups) text += ", group " + group.name;
  return text;
}

std::string Recipe::identity() const {
  return join({source, artifact.name, artifact.from, artifact.variant, version}, "\n");
}

std::string Recipe::folder_name() const {
  const auto record = BuildRecord::of(artifact, target);
  const auto wanted = join({source, artifact.from, artifact.variant, choice.prefer, choice.limits}, "\n");
  return fmt::format("{}-{}-py{}-{}", artifact.name, record.platform, record.python,
                     sha256(wanted).substr(0, 8));
}

BuildRecord BuildRecord::of(const Artifact& artifact, const Target& target) {
  auto python = target.python;
  python.patch.reset();
  return {.package = artifact.name,
          .from = artifact.from,
          .variant = artifact.variant,
          .platform = target.platform.name(),
          .python = python.to_string()};
}

BuildRecord BuildRecord::load(const Path& file) {
  constexpr std::size_t k_limit = 1 << 20;
  return json::read_document<BuildRecord>(read_input_file(file, k_limit), file.generic_string(),
                                          "record of a build", k_build_record_schema);
}

std::string BuildRecord::to_json() const {
  json::Json document{{"schema", k_build_record_schema}};
  document.update(json::write(*this));
  return json::dump(document) + "\n";
}

}  // namespace cumatrix
