#include "config/rules_toolkit.hpp"

#include "cumatrix/base/text.hpp"

namespace cumatrix::config {

void read_toolkits(Scope& scope, const Node& node) {
  Reader& reader = scope.reader();
  for (const Node& item : Reader::items(node)) {
    const auto members = reader.members(item, "a toolkit", {"components", "url", "when", "unless"}, 1);
    const Node& url = members["url"];
    // The address is not quoted, since it may hold a password.
    if (url.is_scalar() && !url.text.starts_with('{') && url.text.find("://") == std::string::npos)
      reader.fault(url, "the toolkit's address has no scheme", "start it with https://");
    auto components = scope.texts(members["components"], "a component");
    if (components.empty() && members["components"].is_list())
      reader.fault(item, "this toolkit has no components", "name some, such as cuda_cudart");
    scope.rules().toolkits.push_back(
        {scope.guard(item, members, "this toolkit"), std::move(components), scope.text(url, "`url`")});
  }
}

std::vector<rules::SanitizerRule> read_sanitizers(Scope& scope, const Node& node) {
  Reader& reader = scope.reader();
  if (node.is_scalar() && !reader.flag(node, "`sanitizer`")) return {};
  if (node.is_scalar()) return {{.guard = {.location = reader.locate(node)}}};
  std::vector<rules::SanitizerRule> read;
  for (const Node& item : Reader::items(node)) {
    const auto members =
        reader.members(item, "a sanitizer", {"version", "options", "only", "when", "unless"});
    for (const Node& program : Reader::items(members["only"])) reader.check_name(program, "a program", "-.");
    for (const Node& option : Reader::items(members["options"])) {
      const auto name = option.text.substr(0, option.text.find_first_of("= "));
      if (name == "--log-file" || name == "--quiet" || name == "-q" || name == "--target-processes") {
        reader.fault(option, name + " is for cumatrix to set", "leave it out; `only` chooses the processes");
      } else if (option.text.find(' ') < option.text.find('=')) {
        reader.fault(option, "an option of the sanitizer is one word",
                     "write a list, such as [--tool=racecheck]");
      }
    }
    read.push_back({scope.guard(item, members, "this sanitizer"), scope.text(members["version"], "`version`"),
                    scope.texts(members["options"], "an option"),
                    reader.texts(members["only"], "a program")});
  }
  return read;
}

}  // namespace cumatrix::config
