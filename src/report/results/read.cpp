#include <filesystem>
#include <set>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/report/report.hpp"

namespace cumatrix::report {
namespace {

/// A step may keep files of any name in folders under its attempt's.
bool is_a_steps_own(const Path& file) {
  for (Path above = file.parent_path().parent_path(); above.has_relative_path();
       above = above.parent_path()) {
    if (above.filename().string().starts_with("attempt-") && std::filesystem::exists(above / k_result_file))
      return true;
  }
  return false;
}

}  // namespace

std::vector<judge::ResultFile> read_results(const std::vector<std::string>& folders) {
  std::vector<judge::ResultFile> files;
  std::set<std::string> seen;
  for (const auto& folder : folders) {
    if (!std::filesystem::exists(folder)) continue;
    if (!std::filesystem::is_directory(folder)) {
      throw InputError({folder}, "not a folder", "give the folder that `run --results` wrote");
    }
    for (const auto& path : files_under(folder)) {
      if (path.filename() != k_result_file || is_a_steps_own(path)) continue;
      const auto text = read_file(path).value_or("");
      judge::ResultFile file{.path = path.generic_string()};
      try {
        file.result = result_from_json(text, file.path);
        if (!seen.insert(sha256(text)).second) continue;  // A copy is no second attempt.
      } catch (const InputError& error) {
        file.damage = error.diagnostics().front().message;
      }
      files.push_back(std::move(file));
    }
  }
  return files;
}

}  // namespace cumatrix::report
