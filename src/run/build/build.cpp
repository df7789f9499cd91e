#include "cumatrix/run/build.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/index/git.hpp"
#include "cumatrix/index/wheel_folder.hpp"
#include "run/build/frontend.hpp"
#include "run/cache/unpack_archive.hpp"
#include "run/halt.hpp"
#include "run/machine/fit.hpp"
#include "run/machine/interpreter.hpp"

namespace cumatrix::run {
namespace {

[[noreturn]] void halt_without_sources(State state, const std::string& reason) {
  throw Halt(state == State::absent ? RunOutcome::failed : RunOutcome::unknown, reason);
}

std::string end_of_log(const std::string& log) {
  constexpr std::size_t k_lines = 20;
  std::string text;
  for (const auto& line : last_lines(printable(log), k_lines)) text += "\n| " + line;
  return text;
}

/// Empty if there is none to be had.
std::string python_to_build_with(const Target& target, const BuildOptions& options, const Workspace& space) {
  if (!options.python.empty()) {
    const auto given = inspect_interpreter(options.python, space);
    if (const auto* reason = std::get_if<std::string>(&given))
      throw InputError({"--python"},
                       fmt::format("{} is no Python that works: it {}", options.python, *reason));
    if (std::get<Interpreter>(given).suits(target)) return std::get<Interpreter>(given).executable.string();
  }
  if (const auto found = find_interpreter(target, space)) return found->executable.string();
  return builds_with_uv(options) && uv_may_download(options.offline) ? uv_request(target.python) : "";
}

/// The name under which the wheel is kept. As such projects do, it adds a label that the build left out.
std::string name_for_wheel(const Path& wheel, const Artifact& artifact) {
  std::string file = wheel.filename().string();
  const auto name = WheelName::parse(file);
  if (!name || name->name != artifact.name)
    throw Halt(RunOutcome::failed,
               fmt::format("the build made {}, which is no wheel of {}", file, artifact.name));
  if (is_of_variant(name->version, artifact.variant)) return file;
  if (!variant_label(name->version).empty() || artifact.variant.find_first_of("*?") != std::string::npos) {
    throw Halt(RunOutcome::failed,
               fmt::format("the build made {}, which is not of the variant {}", file, artifact.variant));
  }
  return file.insert(file.find('-', file.find('-') + 1),
                     (name->version.local().empty() ? "+" : ".") + artifact.variant);
}

bool serves(const Path& wheel, const Recipe& recipe) {
  const auto name = WheelName::parse(wheel.filename().string());
  return name && TagSet(recipe.tags).fits_python(name->tags);
}

/// Whether a cell of the recipe could take `older` in place of `newer`, or be unable to choose.
bool is_rival(const WheelName& older, const WheelName& newer, const Recipe& recipe) {
  // The cells of one recipe may differ in their glibc.
  constexpr int k_any_glibc = 999;
  auto target = recipe.tags;
  target.glibc_minor = k_any_glibc;
  const TagSet tags(target);
  if (older.name != newer.name || !is_of_variant(older.version, recipe.artifact.variant) || !tags.rank(older))
    return false;
  // One that loses to it may be another Python's.
  return older.version != newer.version || tags.rank(older) <= tags.rank(newer) ||
         (older.tags.pythons == newer.tags.pythons && older.tags.abis == newer.tags.abis);
}

/// A plan takes the highest version and the best tag, whichever was built last. In a user's folder a rival
/// may be the only copy, so it is set aside where neither a plan nor `dist/*` finds it.
void remove_rivals(const Path& wheel, const Recipe& recipe, const std::vector<BuildResult>& fresh,
                   bool in_own_folder, Workspace& space) {
  const auto newer = *WheelName::parse(wheel.filename().string());
  for (const auto& other : files_matching(wheel.parent_path(), "*.whl")) {
    const auto older = WheelName::parse(other.filename().string());
    const auto is_it = [&](const BuildResult& result) { return result.wheel.filename() == other.filename(); };
    if (!older || std::ranges::any_of(fresh, is_it) || !is_rival(*older, newer, recipe)) continue;
    if (in_own_folder) {
      std::filesystem::remove(other);
      continue;
    }
    const Path aside = other.parent_path() / ".replaced" / other.filename() += ".old";
    std::filesystem::create_directories(aside.parent_path());
    std::filesystem::rename(other, aside);
    space.say(fmt::format("moved the wheel that this build replaces to {}", aside.generic_string()));
  }
}

/// One attempt at one recipe.
class WheelBuild {
public:
  WheelBuild(const Recipe& recipe, const BuildOptions& options, index::Client& client)
      : m_recipe(recipe),
        m_options(options),
        m_client(client),
        m_own_folder(options.folders.at(recipe.source) / "built" / recipe.folder_name()),
        m_result{BuildRecord::of(recipe.artifact, recipe.target)} {
    m_result.record.choice = recipe.choice;
    m_result.record.version = recipe.version;
  }

  BuildResult run(const std::string& python) && {
    auto& record = m_result.record;
    m_space.heading(fmt::format("build {} from {}, for Python {}{}", record.package, record.from,
                                record.python, record.variant.empty() ? "" : " and " + record.variant));
    try {
      if (python.empty()) {
        throw Halt(RunOutcome::unknown,
                   fmt::format("there is no Python {} on PATH or to be had from uv", record.python));
      }
      if (!reuse_last_offline()) {
        const Path sources = fetch_sources();
        if (!may_use_torch(sources)) m_recipe.torch = {};
        record.torch = m_recipe.torch.requirement;
        if (!reuse_last()) make(python, sources);
      }
      record.outcome = BuildRecord::Outcome::built;
    } catch (const Halt& halt) {
      forget_last();
      record.outcome =
          halt.outcome() == RunOutcome::failed ? BuildRecord::Outcome::failed : BuildRecord::Outcome::unknown;
      record.reason = halt.what();
    }
    if (is_dependency() || m_result.wheel.empty()) write_file(record_file(), record.to_json());
    m_space.close_heading();
    return std::move(m_result);
  }

  /// Takes another recipe's wheel for this one's. A dependency gets a copy, so that no plan has to guess.
  void share(const BuildResult& other) && {
    if (!is_dependency()) {
      forget_last();
      return;
    }
    m_result.record.built_from = other.record.built_from;
    m_result.record.torch = other.record.torch;
    keep(other.wheel, other.wheel.filename().string());
    m_result.record.outcome = BuildRecord::Outcome::built;
    write_file(record_file(), m_result.record.to_json());
  }

private:
  /// Removes what an earlier attempt left.
  void forget_last() const {
    std::filesystem::remove_all(m_own_folder);
    std::error_code unless_empty;
    std::filesystem::remove(m_own_folder.parent_path(), unless_empty);
  }

  bool is_dependency() const { return is_dependency_source(m_recipe.artifact.from); }
  Path record_file() const { return m_own_folder / index::WheelFolder::k_build_record; }

  bool is_out_of_reach() const {
    const auto address = GitAddress::parse(m_recipe.artifact.from);
    return m_options.offline && address && !address->url.starts_with("file:");
  }

  Path fetch_sources() {
    const auto& from = m_recipe.artifact.from;
    if (auto address = GitAddress::parse(from)) {
      if (is_out_of_reach())
        throw Halt(RunOutcome::unknown, "it is in another repository, and --offline is set");
      const Path folder = m_space.folder() / "sources";
      const auto found = index::check_out(address->url, address->ref, folder, index::History::whole);
      if (found.state != State::ready) halt_without_sources(found.state, found.reason);
      address->ref = found.commit;
      m_result.record.built_from = address->to_string();
      return folder / address->subdirectory;
    }
    if (from != k_from_sdist) return from;
    if (m_recipe.state != State::ready) halt_without_sources(m_recipe.state, m_recipe.reason);
    const auto& sdist = m_recipe.sdist;
    const auto download =
        m_client.download({{m_recipe.index, m_recipe.artifact.name, sdist.filename, sdist.sha256}}).front();
    if (download.state != State::ready) halt_without_sources(download.state, download.reason);
    m_result.record.built_from = fmt::format("{}#sha256={}", sdist.filename, download.sha256);
    Path copy = m_space.folder() / sdist.filename;
    std::filesystem::copy_file(download.path, copy);
    return copy;
  }

  /// Any other build is spared torch's index, and stands for whatever torch its cells get.
  bool may_use_torch(Path sources) const {
    if (m_recipe.torch.requirement.empty() || !m_recipe.artifact.variant.empty()) return true;
    if (m_recipe.artifact.from == k_from_sdist) {
      const Path archive = std::exchange(sources, m_space.folder() / "unpacked");
      try {
        unpack_archive(archive, sources.generic_string() + '/');
      } catch (const Halt&) {
        return true;  // The installer may still make sense of it.
      }
    }
    return std::ranges::any_of(std::array{"pyproject.toml", "setup.py"}, [&](const char* name) {
      return read_file(sources / name).value_or("").find("torch") != std::string::npos;
    });
  }

  void tell_of_torch() {
    if (m_recipe.torch.requirement.empty()) return;
    m_space.say("a torch that the build needs is held to " + m_recipe.torch.requirement);
    std::vector<std::string> others;
    for (const auto& version : m_recipe.torches_of_cells) {
      if (version != m_recipe.torch.version) others.push_back(version.to_string());
    }
    if (others.empty()) return;
    m_space.say(fmt::format(
        "cells with torch {} take this wheel too; if it links with torch, give each its own `variant`",
        list_in_words(others)));
  }

  /// As with an index's pages, what was last seen stands for what is there.
  bool reuse_last_offline() {
    if (!is_out_of_reach() || !std::filesystem::exists(record_file())) return false;
    const auto last = BuildRecord::load(record_file());
    m_result.record.built_from = last.built_from;
    m_result.record.torch = last.torch;
    return reuse_last();
  }

  bool reuse_last() {
    if (!(m_options.reuse || is_out_of_reach()) || !is_dependency() ||
        !std::filesystem::exists(record_file()))
      return false;
    const auto wheels = files_matching(m_own_folder, "*.whl");
    const auto last = BuildRecord::load(record_file());
    if (wheels.size() != 1 || last.built_from != m_result.record.built_from ||
        last.torch != m_result.record.torch)
      return false;
    m_space.say("built before, from " + m_result.record.built_from);
    m_result.wheel = wheels.front();
    return true;
  }

  void make(const std::string& python, const Path& sources) {
    if (!std::filesystem::exists(sources))
      throw Halt(RunOutcome::failed, "there is no folder " + sources.filename().generic_string());
    tell_of_torch();
    const Path out = m_space.folder() / "out";
    const auto process = run_build_frontend(m_recipe, m_options, python, sources, out, m_space);
    if (!process.succeeded()) {
      throw Halt(process.end == ProcessResult::End::exited && !interrupted() ? RunOutcome::failed
                                                                             : RunOutcome::unknown,
                 fmt::format("{} {}{}", builds_with_uv(m_options) ? "uv" : "pip", process.describe(),
                             end_of_log(process.out)));
    }
    const auto wheels = files_matching(out, "*.whl");
    if (wheels.size() != 1)
      throw Halt(RunOutcome::failed, "the build made " + count_of(wheels.size(), "wheel"));
    keep(wheels.front(), name_for_wheel(wheels.front(), m_recipe.artifact));
  }

  void keep(const Path& wheel, const std::string& name) {
    forget_last();
    // The record comes first: without one beside it, a dependency would pass for a part of the release.
    if (is_dependency()) write_file(record_file(), m_result.record.to_json());
    m_result.wheel = (is_dependency() ? m_own_folder : m_options.folders.at(m_recipe.source)) / name;
    AtomicFile kept(m_result.wheel);
    read_file_in_pieces(wheel, [&](std::string_view piece) { kept.write(piece); });
    kept.commit();
  }

  Recipe m_recipe;
  const BuildOptions& m_options;
  index::Client& m_client;
  Path m_own_folder;
  BuildResult m_result;
  Workspace m_space;
};

}  // namespace

std::vector<BuildResult> build_wheels(const std::vector<Recipe>& recipes, const BuildOptions& options,
                                      index::Client& client) {
  Workspace space;
  std::map<std::string, std::string> pythons;
  const auto python_for = [&](const Recipe* recipe) -> const std::string& {
    const auto [known, is_new] = pythons.try_emplace(recipe->target.python.to_string());
    if (is_new) known->second = python_to_build_with(recipe->target, options, space);
    return known->second;
  };
  // A pure wheel serves every Python, and one for the stable ABI the later ones. So the oldest come first,
  // and those that are absent last.
  std::vector<const Recipe*> order;
  order.reserve(recipes.size());
  for (const auto& recipe : recipes) order.push_back(&recipe);
  std::ranges::stable_sort(order, {}, [&](const Recipe* recipe) {
    return std::tuple(!Path(python_for(recipe)).has_parent_path(), recipe->target.python.minor);
  });

  std::vector<BuildResult> results;
  std::vector<std::string> identities;
  for (const auto* recipe : order) {
    WheelBuild build(*recipe, options, client);
    std::size_t at = 0;
    while (at < results.size() &&
           (identities[at] != recipe->identity() || !serves(results[at].wheel, *recipe)))
      ++at;
    if (at < results.size() && recipe->state == State::ready) {
      std::move(build).share(results[at]);
    } else {
      at = results.size();
      results.push_back(std::move(build).run(python_for(recipe)));
      identities.push_back(recipe->identity());
    }
    if (!results[at].wheel.empty() && !is_dependency_source(recipe->artifact.from))
      remove_rivals(results[at].wheel, *recipe, results, options.reuse, space);
    if (interrupted()) break;
  }
  return results;
}

std::vector<Cell> cells_for_this_machine(const std::vector<Cell>& cells, const Options& options) {
  Survey survey(options);
  std::vector<Cell> fitting;
  std::ranges::copy_if(cells, std::back_inserter(fitting),
                       [&](const Cell& cell) { return survey.fit(cell).fits(); });
  const Cell* nearest = fitting.empty() && options.stand_in ? survey.nearest(cells) : nullptr;
  if (nearest && survey.fit(*nearest).obstacles.empty()) fitting.push_back(*nearest);
  return fitting;
}

}  // namespace cumatrix::run
