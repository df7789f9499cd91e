#include "cumatrix/model/json_fields.hpp"

namespace cumatrix::json {

EnumNames<Os> names(Of<Os>) {
  return {{Os::linux, "linux"}, {Os::windows, "windows"}, {Os::macos, "macos"}, {Os::other, "other"}};
}

EnumNames<Arch> names(Of<Arch>) {
  return {{Arch::amd64, "amd64"}, {Arch::arm64, "arm64"}, {Arch::other, "other"}};
}

void fields(Fields& f, Location& location) {
  f.always("file", location.file);
  f.if_set("line", location.line);
}

void fields(Fields& f, Declared& declared) {
  f.always("os", declared.os);
  f.always("arch", declared.arch);
  f.if_set("cuda", declared.cuda);
  f.if_set("local_toolkit", declared.local_toolkit);
  f.if_set("gpu", declared.gpu);
  f.if_set("sm", declared.sm);
  // The first release did not write it, and knew only the built-in models.
  const auto usual = HardwareFacts::built_in().models_in(declared.gpu);
  if (f.reading()) declared.gpu_models = usual;
  f.if_set("gpu_models", declared.gpu_models, usual);
  f.if_set("gpu_count", declared.gpu_count, 1);
  f.if_set("driver", declared.driver);
  f.if_set("minimum_driver", declared.minimum_driver);
  f.if_set("driver_mode", declared.driver_mode);
  f.if_set("wsl", declared.wsl);
  f.if_set("partition", declared.partition);
  // Nor did it write this.
  const int usual_cuda = HardwareFacts::built_in().cuda_of_driver(declared.minimum_driver);
  if (f.reading()) declared.driver_cuda = usual_cuda;
  f.if_set("driver_cuda", declared.driver_cuda, usual_cuda);
  f.if_set("code_cuda", declared.code_cuda);
  f.if_set("code_of", declared.code_of);
}

namespace {

/// The parser's own way to watch the depth takes time quadratic in the length of a list.
int depth_of(std::string_view text) {
  int depth = 0, deepest = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') quoted = !quoted;
    if (quoted && c == '\\') ++i;
    if (!quoted && (c == '[' || c == '{')) deepest = std::max(deepest, ++depth);
    if (!quoted && (c == ']' || c == '}')) --depth;
  }
  return deepest;
}

}  // namespace

Json parse_document(std::string_view text, const std::string& file, std::string_view what, int schema) {
  // Copying and printing JSON recurse, and none of our formats nests this deep.
  if (depth_of(text) > 65) throw InputError({file}, fmt::format("not a {}: it nests too deeply", what));
  Json document;
  try {
    document = Json::parse(text);
  } catch (const Json::parse_error& error) {
    const auto before = text.substr(0, error.byte > 0 ? error.byte - 1 : 0);
    throw InputError({file, 1 + static_cast<int>(std::count(before.begin(), before.end(), '\n'))},
                     fmt::format("not a whole {}: {}", what,
                                 error.byte > text.size() ? "the JSON is cut short" : "this is not JSON"));
  } catch (const Json::exception& error) {
    throw InputError({file}, fmt::format("not a {}: {}", what, error.what()));
  }
  const auto version = document.find("schema");
  if (version == document.end() || !version->is_number_integer() || *version < 1) {
    throw InputError({file}, fmt::format("not a {}: it has no \"schema\" number", what));
  }
  if (*version > schema) {
    throw InputError(
        {file},
        fmt::format("this {} has schema {}, and this cumatrix reads up to {}", what, dump(*version), schema),
        "use the cumatrix that wrote it, or a newer one");
  }
  return document;
}

}  // namespace cumatrix::json
