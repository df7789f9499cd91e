#include "upkeep/bump_target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/packaging/version.hpp"

namespace cumatrix::upkeep {
namespace {

using rules::Versions;

std::optional<Version> number_of(const std::string& text) {
  return Version::parse(text.ends_with('t') ? text.substr(0, text.size() - 1) : text);
}

std::string checked_version(const std::string& axis, const std::string& text) {
  const bool sound = axis == "python" ? PythonVersion::parse(text).has_value()
                     : axis == "cuda" ? CudaVersion::parse(text).has_value()
                                      : Version::parse(text) && text.find('+') == std::string::npos;
  if (sound) return text;
  throw InputError(Location{}, fmt::format("'{}' is not a {} version like {}", text, axis,
                                           axis == "python" ? "3.15 or 3.15t"
                                           : axis == "cuda" ? "13.3.0"
                                                            : "2.15.0"));
}

/// The scalars of versions.yml that pin this axis.
std::vector<const Versions::Value*> pins_of(const Versions& versions, const std::string& axis) {
  std::vector<const Versions::Value*> pins;
  for (const auto& [path, value] : versions.values) {
    const bool named = axis == "cuda"     ? path == Versions::k_build || path == Versions::k_previous_build
                       : axis == "python" ? path.starts_with("python.supported.")
                                          : glob_match("torch*", path) || glob_match("pytorch*", path);
    if (named && !value.is_list && !value.items.empty() && number_of(value.items.front()))
      pins.push_back(&value);
  }
  return pins;
}

/// The newest of those that pass; empty if none does.
template <class Passes>
std::string newest_of(const std::set<std::string>& versions, const Passes& passes) {
  std::string best;
  for (const auto& text : versions) {
    if (number_of(text) && passes(text) && (best.empty() || *number_of(text) > *number_of(best))) best = text;
  }
  return best;
}

/// A toolkit replaces the pin of its major, a torch its own series or else the newest, and a Python takes
/// after the nearest of its kind.
std::string likely_source(const BumpRequest& request, const std::set<std::string>& pinned,
                          const std::set<std::string>& used) {
  const auto to = *number_of(request.version);
  const auto same_major = [&](const std::string& text) { return number_of(text)->at(0) == to.at(0); };
  const auto same_kind = [&](const std::string& text) {
    return text.ends_with('t') == request.version.ends_with('t');
  };
  const auto older_of_kind = [&](const std::string& text) {
    return same_kind(text) && number_of(text)->release().size() == 2 && *number_of(text) < to;
  };
  const auto same_series = [&](const std::string& text) {
    return request.axis == "torch" && same_major(text) && number_of(text)->at(1) == to.at(1);
  };
  const auto anything = [](const std::string&) { return true; };
  const auto choices =
      request.axis == "python"
          ? std::vector{newest_of(used, older_of_kind), newest_of(used, same_kind), newest_of(used, anything)}
          : std::vector{newest_of(used, same_series), newest_of(pinned, same_major),
                        newest_of(pinned, anything), newest_of(used, same_major), newest_of(used, anything)};
  const auto found =
      std::find_if(choices.begin(), choices.end(), [](const std::string& choice) { return !choice.empty(); });
  return found == choices.end() ? "" : *found;
}

}  // namespace

BumpTarget BumpTarget::of(const config::Project& project, const BumpRequest& request) {
  const bool python = request.axis == "python";
  if (!python && (request.drop || request.move))
    throw InputError({request.drop ? "--drop" : "--move"}, "this is for python alone");
  if (request.move && request.from.empty()) throw InputError({"--move"}, "say which Python with --from");
  BumpTarget target{.action = request.drop              ? Action::drop
                              : python && !request.move ? Action::copy
                                                        : Action::move,
                    .key = python                   ? row_key::py_ver
                           : request.axis == "cuda" ? row_key::cuda_ver
                                                    : row_key::torch_ver,
                    .to = checked_version(request.axis, request.version)};
  target.pins = pins_of(project.versions, request.axis);
  std::set<std::string> pinned, used;
  for (const auto* pin : target.pins) pinned.insert(pin->items.front());
  for (const auto& entry : matrix::expand(project)) used.insert(entry.row.get(target.key));
  used.erase(k_no_cuda);

  target.from = request.drop           ? target.to
                : request.from.empty() ? likely_source(request, pinned, used)
                                       : request.from;
  if (target.from.empty() || (!pinned.contains(target.from) && !used.contains(target.from))) {
    throw InputError(Location{},
                     fmt::format("no pin and no row has {}", trim(target.key + " " + target.from)));
  }
  if (const auto cuda = CudaVersion::parse(target.to); request.axis == "cuda" && request.from.empty()) {
    const auto of_series = [&](const std::string& text) {
      return text.starts_with(cuda->series() + ".") && text != target.to;
    };
    const auto sibling = newest_of(used, of_series);
    if (!sibling.empty() && !of_series(target.from) && *number_of(target.to) < *number_of(target.from)) {
      throw InputError(
          Location{},
          fmt::format("{} could replace the pin, {}, or the rows of {}", target.to, target.from, sibling),
          "say which with --from");
    }
  }
  if (request.move && pinned.contains(target.to) && pinned.contains(target.from) &&
      target.from != target.to) {
    throw InputError(Location{}, fmt::format("Python {} is supported already", target.to),
                     fmt::format("to give up {0}, use 'bump python {0} --drop'", target.from));
  }
  const bool is_preview = !pinned.empty() && !pinned.contains(target.to);
  if (target.action == Action::copy && used.contains(target.to) && request.from.empty() && !is_preview &&
      request.selection.to_string().empty()) {
    throw InputError(Location{}, fmt::format("the matrix already has PY_VER {}", target.to),
                     target.from == target.to
                         ? ""
                         : fmt::format("to give it every row that {0} has, add --from {0}", target.from));
  }
  auto beside = target.from;
  if (target.action == Action::copy) {
    // In the list of supported Pythons, a new one goes after the newest before it, 3.14t included.
    const auto last = std::find_if(target.pins.rbegin(), target.pins.rend(), [&](const auto* pin) {
      return *number_of(pin->items.front()) <= *number_of(target.to);
    });
    beside = pinned.contains(target.to) || pinned.empty()
                 ? ""
                 : (last == target.pins.rend() ? target.pins.front() : *last)->items.front();
  }
  std::erase_if(target.pins, [&](const auto* pin) { return pin->items.front() != beside; });
  return target;
}

}  // namespace cumatrix::upkeep
