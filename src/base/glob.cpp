#include <set>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix {
namespace {

std::vector<Path> entries_matching(const Path& folder, const std::string& glob) {
  std::vector<Path> found;
  std::error_code error;
  if (glob == "**") {
    found.push_back(folder);
    const auto options = std::filesystem::directory_options::skip_permission_denied;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, options, error)) {
      found.push_back(entry.path());
    }
  } else if (glob.find_first_of("*?") == std::string::npos) {
    found.push_back(folder / glob);
  } else {
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
      if (glob_match(glob, entry.path().filename().string())) found.push_back(entry.path());
    }
  }
  return found;
}

}  // namespace

std::vector<Path> files_matching(const Path& folder, std::string_view glob) {
  std::set<Path> found{folder};
  for (const auto& part : Path(glob)) {
    std::set<Path> deeper;
    for (const auto& path : found) {
      for (const auto& entry : entries_matching(path, part.string())) deeper.insert(entry);
    }
    found = std::move(deeper);
  }
  std::vector<Path> files;
  for (const auto& path : found) {
    if (std::error_code error; std::filesystem::is_regular_file(path, error))
      files.push_back(path.lexically_normal());
  }
  return files;
}

}  // namespace cumatrix
