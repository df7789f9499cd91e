#include "run/environment/archives.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"
#include "cumatrix/index/manifest.hpp"
#include "run/cache/unpack_archive.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {
namespace {

std::vector<Tree*> trees_of_archives(CellRun& run, const ToolkitParts& parts) {
  const auto platform = index::manifest_platform(run.cell.target.platform.os, run.cell.target.platform.arch);
  const Path downloads = run.store.start().root();
  std::vector<Tree*> trees;
  std::vector<index::WantedFile> wanted;
  std::vector<std::size_t> positions;
  for (const auto& archive : parts.archives) {
    if (archive.sha256.size() != 64 ||
        archive.sha256.find_first_not_of("0123456789abcdef") != std::string::npos)
      throw Halt(RunOutcome::stale_plan, fmt::format("the plan has no SHA-256 for {}", archive.file));
    trees.push_back(run.store.find(archive.sha256));
    if (trees.back()) continue;
    positions.push_back(trees.size() - 1);
    wanted.push_back({run.options.addresses.apply(parts.index, run.cell.entry.row), parts.version,
                      index::ArchiveName{archive.component, platform, archive.file}.listed(), archive.sha256,
                      downloads});
  }
  run.space.say(fmt::format("CUDA {}: {} from the cache, {} to download", parts.version,
                            count_of(trees.size() - wanted.size(), "archive"), wanted.size()));
  const auto files = run.client.download(wanted);
  for (const auto& file : files) {
    if (file.state != State::ready)
      throw Halt(file.state == State::absent ? RunOutcome::stale_plan : RunOutcome::unknown, file.reason);
  }
  disk::in_parallel(files.size(), 1, [&](std::size_t i) {
    Tree& tree = run.store.start();
    unpack_archive(files[i].path, tree.root());
    run.store.add(tree, files[i].sha256);
    trees[positions[i]] = &tree;
  });
  return trees;
}

/// One archive's link must not lead another's files elsewhere.
void require_no_file_behind_a_link(const std::vector<Tree*>& trees) {
  std::set<std::string> links;
  for (const Tree* tree : trees) {
    for (const auto& entry : tree->entries()) {
      if (std::filesystem::is_symlink(tree->root() + '/' + entry.name)) links.insert(entry.name);
    }
  }
  for (const Tree* tree : trees) {
    for (const auto& entry : tree->entries()) {
      if (passes_through(entry.name, links))
        throw Halt(RunOutcome::failed,
                   fmt::format("the toolkit's {} lies behind another archive's link", entry.name));
    }
  }
}

}  // namespace

Path assemble_toolkit(CellRun& run, const ToolkitParts& parts, const std::string& name) {
  const auto trees = trees_of_archives(run, parts);
  require_no_file_behind_a_link(trees);
  Path root =
      run.space.folder() / fmt::format("{}-{}", name, CudaVersion::parse(parts.version).value().to_string());
  disk::remove_all(root.string());
  disk::make_folders(root.string());
  for (Tree* tree : trees)
    tree->place("", root.generic_string(),
                run.options.keep.empty() ? Tree::Sharing::link : Tree::Sharing::copy);
  // The archives have `lib`, where nvcc and most build scripts look in `lib64`.
  if (host().os == Os::linux && std::filesystem::exists(root / "lib") &&
      !std::filesystem::exists(root / "lib64"))
    std::filesystem::create_directory_symlink("lib", root / "lib64");
  return root;
}

}  // namespace cumatrix::run
