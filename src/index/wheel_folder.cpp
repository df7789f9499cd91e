#include "cumatrix/index/wheel_folder.hpp"

#include <algorithm>
#include <filesystem>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/hash.hpp"
#include "index/wheel_archive.hpp"

namespace cumatrix::index {

WheelFolder::WheelFolder(const Path& folder) : WheelFolder(std::vector<Path>{folder}) {}

WheelFolder::WheelFolder(const std::vector<Path>& folders) {
  for (const Path& folder : folders) {
    if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored)) {
      throw InputError({folder.generic_string()}, "there is no such folder of wheels");
    }
    for (const Path& path : files_under(folder)) {
      const std::string filename = path.filename().string();
      if (const Path record = path.parent_path() / k_build_record;
          record != folder / k_build_record && std::filesystem::exists(record)) {
        if (path == record) m_build_records.push_back(path);
        continue;
      }
      // Hidden files, such as macOS's ._NAME, only look like wheels.
      if (!filename.ends_with(".whl") || filename.starts_with('.')) {
        continue;
      }
      const auto wheel = WheelName::parse(filename);
      if (!wheel) {
        throw InputError({path.generic_string()},
                         "a wheel's name must be NAME-VERSION-PYTHON-ABI-PLATFORM.whl");
      }
      m_projects[wheel->name].paths.push_back(path);
    }
  }
}

std::vector<std::string> WheelFolder::projects() const {
  std::vector<std::string> names;
  for (const auto& project : m_projects) {
    names.push_back(project.first);
  }
  return names;
}

std::shared_ptr<const Listing> WheelFolder::listing(std::string_view name) const {
  const auto found = m_projects.find(name);
  if (found == m_projects.end()) {
    return nullptr;
  }
  const Project& project = found->second;
  if (project.listing) {
    return project.listing;
  }
  std::vector<DistributionFile> files;
  std::map<std::string, std::size_t> positions;
  for (const Path& path : project.paths) {
    DistributionFile file{.filename = path.filename().string(),
                          .url = path.generic_string(),
                          .sha256 = sha256_of_file(path),
                          .size = std::filesystem::file_size(path)};
    const auto [position, is_new] = positions.emplace(file.filename, files.size());
    if (is_new) {
      files.push_back(std::move(file));
    } else if (const DistributionFile& twin = files[position->second]; twin.sha256 != file.sha256) {
      throw InputError({file.url}, "this wheel differs from " + twin.url + ", which has the same name",
                       "keep only the one that is to be tested");
    }
  }
  project.listing = std::make_shared<const Listing>(name, std::move(files));
  return project.listing;
}

std::shared_ptr<const CoreMetadata> WheelFolder::metadata(const DistributionFile& wheel) const {
  auto& metadata = m_metadata[wheel.url];
  try {
    if (!metadata) {
      metadata = std::make_shared<const CoreMetadata>(CoreMetadata::parse(read_wheel_metadata(wheel.url)));
    }
  } catch (const std::runtime_error& error) {
    const std::string fault = wheel.filename + " is damaged: " + error.what();
    metadata = std::make_shared<const CoreMetadata>(CoreMetadata{.fault = fault});
    m_damage[wheel.url] = error.what();
  }
  return metadata;
}

std::optional<std::string> WheelFolder::member(const DistributionFile& wheel, const std::string& path) {
  return read_wheel_member(wheel.url, path);
}

const std::string& WheelFolder::damage(const DistributionFile& wheel) const {
  const auto [entry, is_new] = m_damage.try_emplace(wheel.url);
  try {
    if (is_new) verify_wheel(wheel.url);
  } catch (const BadWheel& fault) {
    entry->second = fault.what();
  }
  return entry->second;
}

}  // namespace cumatrix::index
