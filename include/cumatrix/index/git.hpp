#pragma once

#include <map>
#include <string>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/packaging/answer.hpp"

// Other repositories, through the git on PATH and with the user's own credentials. These calls block.
namespace cumatrix::index {

/// What a repository has at a tag, a branch or a commit id, which may be cut short.
struct GitSources {
  State state = State::failed;  ///< `absent`: the repository answered, and has no such ref.
  std::string commit;
  std::map<std::string, std::string> files;  ///< Those that were asked for and are there, by path.
  std::string reason;                        ///< Set unless ready.
};

/// Fetches no more than it takes to read these files.
GitSources read_from_git(const std::string& url, const std::string& ref,
                         const std::vector<std::string>& paths);

enum class History {
  none,
  whole,  ///< With the tags, from which many builds take their version.
};

/// Makes `folder` a work tree of that ref, with its submodules.
GitSources check_out(const std::string& url, const std::string& ref, const Path& folder, History history);

}  // namespace cumatrix::index
