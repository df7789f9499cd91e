#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/index/client.hpp"
#include "index/cache.hpp"
#include "index/recording.hpp"

namespace cumatrix::index {
namespace {

std::vector<DistributionFile> sample_files() {
  return {{.filename = "lib-1.0-py3-none-any.whl",
           .sha256 = std::string(64, 'b'),
           .size = 5'000'000'000,
           .requires_python = ">=3.9",
           .yanked = true,
           .upload_time = Timestamp(std::chrono::seconds(60))},
          {.filename = "lib-2.0-py3-none-any.whl", .yanked = true, .yanked_reason = "\"bad\""},
          {.filename = "lib-3.0.tar.gz"}};
}

TEST(Cache, GivesBackWhatItWasGiven) {
  const TemporaryFolder folder;
  const Cache cache(folder.path());
  auto files = sample_files();
  files[0].url = "https://files.test/a";
  files[0].has_sidecar = true;
  files[0].sidecar_sha256 = std::string(64, 'c');
  const Listing full("lib", files);
  const Listing empty("lib", {});
  cache.store_page("full", {.fetched = now(), .lifetime = std::chrono::seconds(600), .condition = "tag"},
                   &full);
  cache.store_page("empty", {}, &empty);
  cache.store_page("absent", {}, nullptr);

  EXPECT_EQ(cache.page("full")->files, files);
  EXPECT_EQ(cache.page("full")->stamp.condition, "tag");
  EXPECT_TRUE(cache.page("full")->stamp.is_fresh());
  EXPECT_EQ(cache.page("empty")->files, std::vector<DistributionFile>());
  EXPECT_FALSE(cache.page("absent")->files);
  EXPECT_FALSE(cache.page("other"));
}

TEST(Cache, AnyChangedOrMissingByteIsAMiss) {
  const TemporaryFolder folder;
  const Cache cache(folder.path());
  cache.store_metadata("key", "name: lib\n");
  ASSERT_EQ(cache.metadata("key", {}), "name: lib\n");
  const Path path = files_under(folder.path()).at(0);
  const std::string whole = *read_file(path);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    for (const std::string& bytes : {changed, whole.substr(0, i)}) {
      write_file(path, bytes);
      EXPECT_FALSE(cache.metadata("key", {})) << i;
    }
  }
}

TEST(Cache, APageFromTheFutureIsStale) {
  EXPECT_FALSE((
      PageStamp{.fetched = now() + std::chrono::hours(1), .lifetime = std::chrono::seconds(600)}.is_fresh()));
}

TEST(Recording, ReplaysWhatItHoldsAndFailsOnTheRest) {
  const TemporaryFolder folder;
  const Path path = folder.path() / "recording.json";
  Recording recording{.date = *parse_date("2026-03-04")};
  const auto files = sample_files();
  recording.indexes["default"]["lib"] = {.files = files,
                                         .metadata = {{files[0].filename, "name: lib\nversion: 1.0\n"}}};
  recording.indexes["default"]["gone"] = {};
  write_file(path, recording.to_string());

  Client client({.cache_folder = folder.path(), .record = folder.path() / "again.json", .replay = path});
  EXPECT_EQ(client.replay_date(), recording.date);
  EXPECT_THAT(client.listing({}, "lib").value->files(), testing::ElementsAreArray(files));
  EXPECT_EQ(client.listing({}, "gone").state, State::absent);
  EXPECT_EQ(client.metadata({}, files[0]).value->name, "lib");
  EXPECT_EQ(client.listing({}, "other").reason,
            "could not get the page of other from index default: it is not in the recording");
  EXPECT_EQ(client.metadata({}, files[1]).state, State::failed);
  client.save_recording();
  EXPECT_EQ(read_file(folder.path() / "again.json"), read_file(path));
  EXPECT_EQ(client.listing({.name = "torch"}, "lib").state, State::failed);
  EXPECT_FALSE(client.wait());
}

TEST(Recording, NamesWhatIsWrongWithOne) {
  const TemporaryFolder folder;
  const auto fault = [&](std::string_view text) -> std::string {
    write_file(folder.path() / "r", text);
    try {
      Recording::load(folder.path() / "r");
    } catch (const InputError& error) {
      return error.diagnostics().at(0).message;
    }
    return "accepted";
  };
  EXPECT_EQ(fault(R"({"schema":1,"recorded":"2026)"), "this is not a recording, or not all of one");
  EXPECT_EQ(fault(R"({"schema":2,"recorded":""})"), "this cumatrix reads recordings of schema 1 only");
  EXPECT_EQ(fault(R"({"schema":1,"recorded":"May","indexes":{}})"),
            "the date or list of indexes in this recording is damaged");
  EXPECT_EQ(
      fault(
          R"({"schema":1,"recorded":"2026-01-01","indexes":{"default":{"a":{"files":[[1]],"metadata":[]}}}})"),
      "the entry for a in this recording is damaged");
}

}  // namespace
}  // namespace cumatrix::index
