#include "cumatrix/base/files.hpp"

#include <gtest/gtest.h>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/system.hpp"

namespace cumatrix {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
protected:
  Path at(const std::string& name) const { return m_folder.path() / name; }

  std::vector<std::string> names() const {
    std::vector<std::string> found;
    const auto skipped = m_folder.path().generic_string().size() + 1;
    for (const auto& path : files_under(m_folder.path()))
      found.push_back(path.generic_string().substr(skipped));
    return found;
  }

  template <typename Error, typename Action>
  static std::string message_of(const Action& action) {
    try {
      action();
    } catch (const Error& error) {
      return error.what();
    }
    return "nothing was thrown";
  }

private:
  TemporaryFolder m_folder;
};

TEST_F(Files, BytesComeBackUnchanged) {
  const std::string bytes = std::string("a\r\nb\n\0\x1a\xff", 8) + std::string(600'000, 'x');
  write_file(at("new/folder/f"), bytes);
  EXPECT_TRUE(read_file(at("new/folder/f")) == bytes);
  append_to_file(at("log"), "one\n");
  append_to_file(at("log"), "two\n");
  EXPECT_EQ(read_file(at("log")), "one\ntwo\n");
}

TEST_F(Files, AbsentIsNotAFailure) {
  write_file(at("file"), "");
  EXPECT_EQ(read_file(at("absent")), std::nullopt);
  EXPECT_EQ(read_file(at("file/below")), std::nullopt);
  EXPECT_THROW(read_file(at(".")), SystemError);
}

TEST_F(Files, PathsAreUtf8BothWays) {
  EXPECT_EQ(Path("ü日🚀").u16string(), u"ü日🚀");
  EXPECT_EQ(Path(u"ü日🚀").string(), "ü日🚀");
}

TEST_F(Files, UnicodeAndLongPathsWork) {
  std::string name = "Grüße 日本 🚀";
  while (name.size() < 600) name += "/" + std::string(100, 'n');
  write_file(at(name), "old");
  write_file(at(name), "new");
  EXPECT_EQ(read_file(at(name)), "new");
  EXPECT_EQ(names(), std::vector{name});
}

TEST_F(Files, InputFaultsNameTheFile) {
  write_file(at("big"), "12345");
  const auto fault = [&](const std::string& name) {
    return message_of<InputError>([&] { read_input_file(at(name), 4); })
        .substr(at("").generic_string().size());
  };
  EXPECT_EQ(read_input_file(at("big"), 5), "12345");
  EXPECT_EQ(fault("big"), "big: error: the file is over the limit of 4 bytes");
  EXPECT_EQ(fault("absent"), "absent: error: no such file");
  EXPECT_EQ(fault("."), ".: error: this is a folder; wanted a file");
}

TEST_F(Files, AnUncommittedFileLeavesNothing) {
  write_file(at("f"), "old");
  {
    AtomicFile file(at("f"));
    file.write("half");
    EXPECT_EQ(read_file(at("f")), "old");
  }
  EXPECT_EQ(read_file(at("f")), "old");
  EXPECT_EQ(names(), std::vector<std::string>{"f"});
}

TEST_F(Files, AFileIsReplacedUnderItsReader) {
  write_file(at("f"), std::string(600'000, 'a'));
  std::string seen;
  read_file_in_pieces(at("f"), [&](std::string_view piece) {
    write_file(at("f"), "new");
    seen += piece;
  });
  EXPECT_TRUE(seen == std::string(600'000, 'a'));
  EXPECT_EQ(read_file(at("f")), "new");
  EXPECT_EQ(names(), std::vector<std::string>{"f"});
}

TEST_F(Files, AFolderIsNeverReplaced) {
  write_file(at("folder/f"), "");
  EXPECT_EQ(message_of<SystemError>([&] { write_file(at("folder"), ""); }),
            "cannot write " + at("folder").generic_string() + ": it is a folder");
}

TEST_F(Files, LinksAndPermissionsSurvive) {
  if (host().os == Os::windows) GTEST_SKIP() << "links need a privilege there";
  fs::create_symlink("real", at("link"));
  write_file(at("link"), "old");
  fs::permissions(at("real"), fs::perms::owner_all);
  write_file(at("link"), "new");
  EXPECT_TRUE(fs::is_symlink(at("link")));
  EXPECT_EQ(read_file(at("real")), "new");
  EXPECT_EQ(fs::status(at("real")).permissions(), fs::perms::owner_all);
}

TEST_F(Files, DevicesAreUsedDirectly) {
  if (host().os != Os::linux) GTEST_SKIP() << "these devices are Linux's";
  EXPECT_EQ(message_of<SystemError>([] { write_file("/dev/full", "x"); }),
            "cannot write /dev/full: no space left on device");
  EXPECT_EQ(message_of<InputError>([] { read_input_file("/dev/zero", 1 << 20); }),
            "/dev/zero: error: the file is over the limit of 1 MiB");
}

TEST_F(Files, ListingIsSortedBySpelling) {
  for (const char* name : {"b", "a/z", "a-1", "C"}) write_file(at(name), "");
  EXPECT_EQ(names(), (std::vector<std::string>{"C", "a-1", "a/z", "b"}));
  EXPECT_THROW(files_under(at("absent")), SystemError);
}

TEST_F(Files, ATemporaryFolderGoesWithItsContents) {
  Path path;
  {
    const TemporaryFolder folder;
    path = folder.path();
    write_file(path / "a/b", "");
  }
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(Files, Sha256MatchesTheStandardsExamples) {
  EXPECT_EQ(sha256(""), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  write_file(at("f"), std::string(1'000'000, 'a'));
  EXPECT_EQ(sha256_of_file(at("f")), "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

}  // namespace
}  // namespace cumatrix
