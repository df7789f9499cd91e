#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zip.h>

#include <filesystem>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/hash.hpp"
#include "cumatrix/index/wheel_folder.hpp"
#include "index/wheel_archive.hpp"

namespace cumatrix::index {
namespace {

using Members = std::vector<std::pair<std::string, std::string>>;

const Members::value_type k_metadata_member = {"lib-1.0.dist-info/METADATA", "Name: lib\nVersion: 1.0\n"};

void write_zip(const Path& path, const Members& members) {
  std::filesystem::create_directories(path.parent_path());
  zip_t* archive = zip_open(path.string().c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [name, bytes] : members) {
    const auto place =
        zip_file_add(archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(archive, static_cast<zip_uint64_t>(place), ZIP_CM_STORE, 0);
  }
  ASSERT_EQ(zip_close(archive), 0);
}

std::string zip_bytes(const Members& members) {
  const TemporaryFolder folder;
  write_zip(folder.path() / "a.zip", members);
  return *read_file(folder.path() / "a.zip");
}

std::string fault_of_wheel(const std::string& bytes) {
  try {
    read_wheel_metadata(PartialWheel{.size = bytes.size(), .pieces = {{0, bytes}}});
  } catch (const BadWheel& fault) {
    return fault.what();
  }
  return "accepted";
}

TEST(WheelArchive, AsksOnlyForTheTailTheDirectoryAndTheMember) {
  Members members = {k_metadata_member, {"lib/big", std::string(4 << 20, 'x')}};
  for (int i = 0; i < 1000; ++i) {
    members.emplace_back("lib/" + std::string(100, 'n') + std::to_string(i), "");
  }
  const std::string bytes = zip_bytes(members);
  PartialWheel wheel{.size = bytes.size()};
  std::uint64_t fetched = 0;
  auto found = read_wheel_metadata(wheel);
  while (const auto* range = std::get_if<ByteRange>(&found)) {
    fetched += range->last - range->first + 1;
    ASSERT_TRUE(wheel.pieces.emplace(range->first, bytes.substr(range->first, range->last - range->first + 1))
                    .second);
    found = read_wheel_metadata(wheel);
  }
  EXPECT_EQ(std::get<std::string>(found), k_metadata_member.second);
  EXPECT_EQ(wheel.pieces.size(), 3U);
  EXPECT_LT(fetched, 200'000U);
}

TEST(WheelArchive, NamesWhatIsWrong) {
  const Members::value_type vendored = {"lib/_vendor/b-1.dist-info/METADATA", ""};
  EXPECT_EQ(fault_of_wheel(zip_bytes({vendored, k_metadata_member})), "accepted");
  EXPECT_EQ(fault_of_wheel(zip_bytes({vendored})), "it has no METADATA");
  EXPECT_EQ(fault_of_wheel(zip_bytes({k_metadata_member, {"b-1.dist-info/METADATA", ""}})),
            "it has more than one .dist-info folder");
  EXPECT_EQ(fault_of_wheel(std::string(100, 'x')), "it cannot be opened (Not a zip archive)");
  std::string changed = zip_bytes({k_metadata_member});
  changed[changed.find("Version: 1") + 9] = '2';
  EXPECT_EQ(fault_of_wheel(changed), "its METADATA is damaged");
}

TEST(WheelFolder, ListsWheelsAtAnyDepthAndCopiesOnce) {
  const TemporaryFolder folder;
  const Path path = folder.path() / "a/b/Lib-1.0-py3-none-any.whl";
  write_zip(path, {k_metadata_member});
  write_file(folder.path() / "c" / path.filename(), *read_file(path));
  write_file(folder.path() / "._Lib.whl", "");
  write_file(folder.path() / "lib-1.0.tar.gz", "");

  const WheelFolder wheels(folder.path());
  EXPECT_THAT(wheels.projects(), testing::ElementsAre("lib"));
  EXPECT_EQ(wheels.listing("other"), nullptr);
  const auto files = wheels.listing("lib")->files();
  ASSERT_EQ(files.size(), 1U);
  EXPECT_EQ(files[0].sha256, sha256_of_file(path));
  EXPECT_EQ(wheels.metadata(files[0])->version.to_string(), "1.0");
}

TEST(WheelFolder, RefusesWhatIsAmbiguousOrDamaged) {
  const TemporaryFolder folder;
  EXPECT_THROW(WheelFolder(folder.path() / "none"), InputError);
  write_file(folder.path() / "a/lib-1.0-py3-none-any.whl", "one");
  const WheelFolder damaged(folder.path());
  EXPECT_EQ(damaged.metadata(damaged.listing("lib")->files()[0])->fault,
            "lib-1.0-py3-none-any.whl is damaged: it cannot be opened (Not a zip archive)");
  write_file(folder.path() / "b/lib-1.0-py3-none-any.whl", "another");
  EXPECT_THROW(WheelFolder(folder.path()).listing("lib"), InputError);
  write_file(folder.path() / "lib.whl", "");
  EXPECT_THROW(WheelFolder{folder.path()}, InputError);
}

}  // namespace
}  // namespace cumatrix::index
