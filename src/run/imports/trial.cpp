#include "run/imports/trial.hpp"

#include <algorithm>

#include "cumatrix/base/json.hpp"
#include "cumatrix/base/text.hpp"
#include "run/cache/unpack_wheel.hpp"
#include "run/imports/declared.hpp"

namespace cumatrix::run {
namespace {

/// Its environment only grows: what the wheel declares, then torch, then all that the cell has.
class Trial {
public:
  explicit Trial(const TrialJob& job) : m_job(job), m_prefix(job.folder / "env") {
    m_found.package = job.package;
    for (const auto& [name, value] : job.variables)
      m_variables[name] = replace_all(value, job.like.prefix.string(), m_prefix.string());
    // An import must neither open the steps' GPU, nor leave them what it compiled without one.
    m_variables["CUDA_VISIBLE_DEVICES"] = "-1";
    for (const char* name : {"HOME", "USERPROFILE", "XDG_CACHE_HOME", "TMPDIR", "TEMP", "CUMATRIX_RESULTS"})
      m_variables[name] = (job.folder / "home").string();
  }

  std::optional<ImportTrial> run() && {
    try {
      const auto declared = declared_by(m_job.package);
      if (declared.lacks_required) return std::nullopt;
      disk::make_folders((m_job.folder / "home").string());
      must_succeed(m_job.installer.creation(m_job.like.executable.string(), m_prefix));
      add(declared.present);
      import_plainly();
      if (!declared.absent.contains("torch") && wants_torch()) add_torch();
      if (!m_found.error.empty()) {
        m_found.absent.assign(declared.absent.begin(), declared.absent.end());
        compare_with_all();
      }
      import_oddly();
    } catch (const std::exception& error) {
      return ImportTrial{.package = m_job.package, .stopped = error.what()};
    }
    return std::move(m_found);
  }

private:
  Declarations declared_by(const std::string& package) const {
    std::set<std::string> under_test;
    for (const auto& [name, wheel] : m_job.wheels) {
      if (!wheel.package.source.empty()) under_test.insert(name);
    }
    return declarations_of(package, under_test, m_job.markers, [&](const std::string& name) {
      const auto wheel = m_job.wheels.find(name);
      return wheel == m_job.wheels.end() ? std::nullopt : std::optional(wheel->second.metadata());
    });
  }

  static void must_succeed(const Command& command) {
    if (const auto process = run_process(command); !process.succeeded())
      throw std::runtime_error(Path(command.arguments.front()).filename().string() + " " +
                               how_it_ended(process));
  }

  /// False if it had them all.
  bool add(const std::set<std::string>& names) {
    std::vector<const Wheel*> wheels;
    for (const auto& name : names) {
      if (m_added.insert(name).second) wheels.push_back(&m_job.wheels.at(name));
    }
    if (wheels.empty()) return false;
    must_succeed(
        m_job.installer.installation(wheels, Installer::python_in(m_prefix), m_job.folder / "wheels"));
    const Path site = m_prefix / m_job.like.site_packages.lexically_relative(m_job.like.prefix);
    for (const Wheel* wheel : wheels) {
      Tree* bytecode = m_job.bytecode.at(wheel->package.name);
      for (Tree* tree : {wheel->tree, bytecode}) {
        if (tree && !tree->changes().empty())
          throw std::runtime_error("a step edited " + wheel->package.name);
      }
      wheel->place(site, bytecode, Tree::Sharing::link);
    }
    return true;
  }

  json::Json ask(const std::string& work, const Path& stop) const {
    must_succeed({.arguments = {Installer::python_in(m_prefix).string(), "-I", m_job.probe.string(), "trial",
                                work, m_job.package, stop.string()},
                  .directory = m_job.folder,
                  .environment = m_variables});
    auto answer = json::Json::parse(read_file(m_job.folder / (work + ".json")).value_or(""));
    if (answer.contains("stopped")) throw std::runtime_error(answer["stopped"].get<std::string>());
    return answer;
  }

  /// Records the first module that lacks another, or else the first that fails.
  void import_plainly() {
    m_modules = ask("plain", m_job.stop).at("modules");
    m_found.module = m_found.error = m_found.missing = "";
    for (const auto& one : m_modules) {
      const std::string error = one.at("error"), missing = one.value("missing", "");
      if (error.empty() || (!m_found.error.empty() && (missing.empty() || !m_found.missing.empty())))
        continue;
      m_found.module = one.at("module");
      m_found.error = error;
      m_found.missing = missing;
    }
  }

  /// An extension finds torch's libraries only once torch is imported.
  bool wants_torch() const {
    if (m_added.contains("torch")) return false;
    if (!m_found.missing.empty()) return m_found.missing == "torch";
    const std::string words = to_lower(m_found.error);
    return glob_match("*libtorch*.so*", words) || glob_match("*libc10*.so*", words) ||
           glob_match("importerror*pytorch*", words);
  }

  void add_torch() {
    m_found.needs_torch = true;
    if (add(declared_by("torch").present)) import_plainly();
  }

  /// Only what the other packages mend is put down to them.
  void compare_with_all() {
    std::set<std::string> others;
    for (const auto& [name, wheel] : m_job.wheels) {
      if (!m_added.contains(name)) others.insert(name);
    }
    if (others.empty()) return;
    if (m_found.missing.empty()) import_plainly();  // It may have failed by chance.
    if (m_found.error.empty()) return;
    add(others);
    m_modules = ask("plain", m_job.stop).at("modules");
    m_found.mended = std::ranges::any_of(m_modules, [&](const json::Json& one) {
      const bool found_it = !m_found.missing.empty() && one.value("missing", "") != m_found.missing;
      return one.at("module") == m_found.module && (one.value("error", "").empty() || found_it);
    });
    const std::string path = replace_all(m_found.missing, ".", "/");
    const auto is_it = [&](const std::string& file) {
      return file.starts_with(path + '/') || file.starts_with(path + '.');
    };
    for (const auto& name : others) {
      if (!path.empty() && std::ranges::any_of(m_job.wheels.at(name).files(), is_it))
        m_found.providers.push_back(name);
    }
  }

  void import_oddly() {
    std::set<std::string> read;
    for (const auto& one : m_modules) {
      if (one.value("error", "").empty()) read.insert(one.at("read").begin(), one.at("read").end());
    }
    if (read.empty()) return;
    m_found.variables.assign(read.begin(), read.end());
    const auto answer = ask("odd", m_job.stop_variables);
    m_found.untried = answer.at("untried");
    for (const auto& crash : answer.at("crashes"))
      m_found.crashes.push_back({crash.at("variable"), crash.at("value"), crash.at("error")});
  }

  const TrialJob& m_job;
  Path m_prefix;
  Environment m_variables;
  std::set<std::string> m_added;
  json::Json m_modules;  ///< How each fared at the last plain import.
  ImportTrial m_found;
};

}  // namespace

std::optional<ImportTrial> try_import(const TrialJob& job) {
  return Trial(job).run();
}

}  // namespace cumatrix::run
