#include "index/recording.hpp"

#include <fmt/format.h>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/json.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/metadata.hpp"
#include "index/address.hpp"

namespace cumatrix::index {
namespace {

/// Not the ordered kind, which is slow to read a large object.
using Json = nlohmann::json;

constexpr int k_recording_schema = 1;
constexpr std::size_t k_recording_limit = 256 << 20;

std::string lines_between(char open, const std::vector<std::string>& lines, char close) {
  return open + (lines.empty() ? "" : '\n' + join(lines, ",\n") + '\n') + close;
}

/// JSON holds only UTF-8, and a name inside a wheel may be any bytes.
std::string as_ascii(std::string_view bytes) {
  std::string text;
  for (const char c : bytes) {
    const auto code = static_cast<unsigned char>(c);
    code < 0x80 && c != '%' ? text.push_back(c) : void(text += fmt::format("%{:02X}", code));
  }
  return text;
}

/// [name, sha256, Requires-Python, upload time, size, yanked, position in "metadata"], less the nulls at its
/// end.
Json row_of(const DistributionFile& file, const Json& metadata) {
  Json row = {file.filename,
              file.sha256,
              file.requires_python,
              file.upload_time ? Json(file.upload_time->time_since_epoch().count()) : Json(),
              file.size ? Json(*file.size) : Json(),
              file.yanked ? Json(file.yanked_reason) : Json(),
              metadata};
  while (row.back().is_null()) {
    row.erase(row.size() - 1);
  }
  return row;
}

std::string project_text(const RecordedProject& project) {
  if (!project.files) {
    return "null";
  }
  std::vector<std::string> rows;
  std::vector<std::string> texts;
  std::map<std::string, std::size_t> positions;
  for (const DistributionFile& file : *project.files) {
    Json position;
    if (const auto text = project.metadata.find(file.filename); text != project.metadata.end()) {
      const auto [entry, is_new] = positions.emplace(text->second, texts.size());
      if (is_new) {
        texts.push_back(json::dump(text->second));
      }
      position = entry->second;
    }
    rows.push_back(json::dump(row_of(file, position)));
  }
  return fmt::format(R"({{"files":{},"metadata":{}}})", lines_between('[', rows, ']'),
                     lines_between('[', texts, ']'));
}

RecordedProject project_of(const Json& json) {
  RecordedProject project;
  if (json.is_null()) {
    return project;
  }
  const auto texts = json.at("metadata").get<std::vector<std::string>>();
  for (const std::string& text : texts) {
    CoreMetadata::parse(text);
  }
  project.files.emplace();
  for (const Json& row : json.at("files").get_ref<const Json::array_t&>()) {
    const auto has = [&](std::size_t column) { return column < row.size() && !row.at(column).is_null(); };
    DistributionFile file{.filename = row.at(0).get<std::string>(),
                          .sha256 = row.at(1).get<std::string>(),
                          .requires_python = row.at(2).get<std::string>(),
                          .yanked = has(5),
                          .yanked_reason = has(5) ? row.at(5).get<std::string>() : ""};
    if (has(3)) {
      file.upload_time = Timestamp(std::chrono::seconds(row.at(3).get<std::int64_t>()));
    }
    if (has(4)) {
      file.size = row.at(4).get<std::uint64_t>();
    }
    if (has(6)) {
      project.metadata[file.filename] =
          json.at("metadata").at(row.at(6).get<std::size_t>()).get<std::string>();
    }
    project.files->push_back(std::move(file));
  }
  return project;
}

std::string repositories_text(const std::map<std::string, GitSources>& repositories) {
  std::vector<std::string> lines;
  for (const auto& [key, sources] : repositories) {
    const Json entry = sources.state == State::ready
                           ? Json{{"commit", sources.commit}, {"files", sources.files}}
                           : Json{{"absent", sources.reason}};
    lines.push_back(json::dump(key) + ':' + json::dump(entry));
  }
  return lines.empty() ? "" : R"(,"git":)" + lines_between('{', lines, '}');
}

GitSources repository_of(const Json& json) {
  if (json.contains("absent")) return {.state = State::absent, .reason = json["absent"].get<std::string>()};
  return {.state = State::ready,
          .commit = json.at("commit").get<std::string>(),
          .files = json.at("files").get<std::map<std::string, std::string>>()};
}

}  // namespace

Recording Recording::load(const Path& path) {
  const Location where{path.generic_string()};
  const std::string remedy = "make it again with --record";
  const Json json = Json::parse(read_input_file(path, k_recording_limit), nullptr, false);
  if (!json.is_object() || !json.contains("recorded") || !json.contains("schema")) {
    throw InputError(where, "this is not a recording, or not all of one", remedy);
  }
  if (json["schema"] != k_recording_schema) {
    throw InputError(
        where, fmt::format("this cumatrix reads recordings of schema {} only", k_recording_schema), remedy);
  }
  std::string part = "the date or list of indexes";
  try {
    Recording recording{.date = parse_date(json["recorded"].get<std::string>()).value()};
    for (const auto& [key, projects] : json.at("indexes").get_ref<const Json::object_t&>()) {
      for (const auto& [name, project] : projects.get_ref<const Json::object_t&>()) {
        part = "the entry for " + name;
        recording.indexes[key][name] = project_of(project);
      }
    }
    part = "what lies inside the wheels";
    if (json.contains("contents")) {
      for (const auto& [name, text] : json["contents"].get_ref<const Json::object_t&>())
        recording.contents[percent_decode(name)] = percent_decode(text.get_ref<const std::string&>());
    }
    const Json repositories = json.value("git", Json::object());
    for (const auto& [key, entry] : repositories.get_ref<const Json::object_t&>()) {
      part = "the entry for " + key;
      recording.repositories[key] = repository_of(entry);
    }
    return recording;
  } catch (const std::exception&) {
    throw InputError(where, part + " in this recording is damaged", remedy);
  }
}

std::string Recording::to_string() const {
  std::vector<std::string> index_lines;
  for (const auto& [key, projects] : indexes) {
    std::vector<std::string> lines;
    for (const auto& [name, project] : projects) {
      lines.push_back(json::dump(name) + ':' + project_text(project));
    }
    index_lines.push_back(json::dump(key) + ':' + lines_between('{', lines, '}'));
  }
  std::vector<std::string> content_lines;
  for (const auto& [name, text] : contents)
    content_lines.push_back(json::dump(as_ascii(name)) + ':' + json::dump(as_ascii(text)));
  return fmt::format(R"({{"schema":{},"recorded":"{}","indexes":{}{}{}}})", k_recording_schema,
                     format_date(date), lines_between('{', index_lines, '}'), repositories_text(repositories),
                     contents.empty() ? "" : R"(,"contents":)" + lines_between('{', content_lines, '}')) +
         '\n';
}

}  // namespace cumatrix::index
