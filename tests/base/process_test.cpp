#include "cumatrix/base/process.hpp"

#include <gtest/gtest.h>
#include <uv.h>

#include <future>

#include "child.hpp"

namespace cumatrix {
namespace {

using namespace std::chrono_literals;
using End = ProcessResult::End;

/// Whether the process whose id is in `text` is gone, or goes soon.
bool process_ends(const std::string& text) {
  const int id = std::stoi(text);
  for (int tries = 0; tries < 1000; ++tries, sleep_for(10ms)) {
    if (uv_kill(id, 0) == UV_ESRCH) return true;
  }
  uv_kill(id, SIGKILL);
  return false;
}

/// Only Linux and Windows can follow a descendant out of its process group, and qemu hides Linux's way.
bool follows_daemons() {
  return host().os != Os::macos && !environment_variable("CUMATRIX_TEST_EMULATOR");
}

TEST(Process, ReportsTheExitCode) {
  EXPECT_TRUE(run_process({.arguments = child({"exit", "0"})}).succeeded());
  const auto result = run_process({.arguments = child({"exit", "127"})});
  EXPECT_FALSE(result.succeeded());
  EXPECT_EQ(result.describe(), "exited with 127");
}

TEST(Process, ReportsACrash) {
  EXPECT_EQ(ProcessResult{.code = int(0xc0000005)}.describe(), "exited with 0xc0000005");
  if (host().os == Os::windows) return;
  EXPECT_EQ(run_process({.arguments = child({"signal"})}).describe(), "was ended by signal 15");
}

TEST(Process, ArgumentsArriveAsTheyAre) {
  const std::vector<std::string> words{"",           "a b",   "\"",   "\\",    "a b\\",        "\\\"",
                                       "a\\\\\"b c", "*.cpp", "%OS%", "$HOME", "a^&b<c>",      "one\ntwo",
                                       "\t",         "'",     "\"\"", "--x=",  "Grüße 日本 🚀"};
  auto arguments = child({"echo"});
  arguments.insert(arguments.end(), words.begin(), words.end());
  EXPECT_EQ(run_process({.arguments = arguments}).out, join(words, "|"));
}

TEST(Process, GetsTheEnvironmentGiven) {
  auto environment = current_environment();
  environment["ODD"] = "a=b \"ü\" " + std::string(5000, 'x');
  EXPECT_EQ(run_process({.arguments = child({"variable", "ODD"}), .environment = environment}).out,
            environment["ODD"]);
  EXPECT_EQ(run_process({.arguments = child({"variable", "ODD"})}).out, "unset");
}

TEST(Process, RunsInTheFolderGiven) {
  const TemporaryFolder temporary;
  const Path folder = temporary.path() / "é ü";
  std::filesystem::create_directory(folder);
  EXPECT_TRUE(run_process({.arguments = child({"touch", "日本"}), .directory = folder}).succeeded());
  EXPECT_EQ(read_file(folder / "日本"), "");
}

TEST(Process, SearchesItsOwnPath) {
  if (environment_variable("CUMATRIX_TEST_EMULATOR")) GTEST_SKIP() << "the emulator has to be named first";
  auto environment = current_environment();
  environment["PATH"] = executable_path().parent_path().string() + path_separator() + environment["PATH"];
  EXPECT_EQ(run_process({.arguments = {"base_child", "exit", "4"}, .environment = environment}).code, 4);
  EXPECT_EQ(run_process({.arguments = {"no-such-program"}}).describe(),
            "could not start: no-such-program is not on PATH");
}

TEST(Process, SaysWhyItDidNotStart) {
  EXPECT_EQ(run_process({.arguments = child({}), .directory = "no/where"}).error,
            "there is no folder no/where");
  EXPECT_EQ(run_process({.arguments = child({std::string("a\0b", 3)})}).error,
            "an argument or a variable holds a NUL character");
  const auto absent = run_process({.arguments = {"./absent"}});
  EXPECT_EQ(absent.end, End::not_started);
  EXPECT_TRUE(
      glob_match(host().os == Os::windows ? "./absent: * (error 2)" : "./absent: No such file or directory",
                 absent.error))
      << absent.error;
}

TEST(Process, HasNoInput) {
  EXPECT_TRUE(run_process({.arguments = child({"input"}), .time_limit = 60s}).succeeded());
}

TEST(Process, KeepsAllOutputOfBothStreamsOnManyThreads) {
  std::vector<std::future<ProcessResult>> runs;
  for (int i = 0; i < 4; ++i) {
    runs.push_back(
        std::async(std::launch::async, [] { return run_process({.arguments = child({"flood"})}); }));
  }
  for (auto& run : runs) {
    const auto result = run.get();
    EXPECT_TRUE(result.succeeded());
    EXPECT_EQ(result.out.size(), 1U << 21);
    EXPECT_EQ(result.error.size(), 1U << 21);
  }
}

TEST(Process, InheritsOnlyTheHandlesNamed) {
  const TemporaryFolder folder;
  uv_fs_t request;
  const int descriptor = uv_fs_open(nullptr, &request, (folder.path() / "f").string().c_str(),
                                    UV_FS_O_WRONLY | UV_FS_O_CREAT, 0600, nullptr);
  uv_fs_req_cleanup(&request);
  const auto handle = std::intptr_t(uv_get_osfhandle(descriptor));
  const auto arguments = child({"write-to-handle", std::to_string(handle)});
  EXPECT_TRUE(run_process({.arguments = arguments, .handles = {handle}}).succeeded());
  run_process({.arguments = arguments});
  uv_fs_close(nullptr, &request, descriptor, nullptr);
  EXPECT_EQ(read_file(folder.path() / "f"), "shared");
}

TEST(Process, EndsAtTheTimeLimitEvenIfItIgnoresSignals) {
  const auto result = run_process({.arguments = child({"deaf"}), .time_limit = 500ms});
  EXPECT_EQ(result.describe(), "ran out of time");
  // On a busy machine it may not have got as far as printing.
  EXPECT_TRUE(result.out.empty() || process_ends(result.out));
}

TEST(Process, OutputIsLiveAndAnExceptionEndsTheChild) {
  try {
    run_process({.arguments = child({"linger"}), .on_output = [](Stream, std::string_view text) {
                   throw std::runtime_error(std::string(text));
                 }});
    ADD_FAILURE() << "the exception was lost";
  } catch (const std::runtime_error& error) {
    EXPECT_TRUE(process_ends(error.what()));
  }
}

TEST(Process, AnInterruptEndsTheChild) {
  const auto result = run_process({.arguments = child({"interrupted-parent"}), .time_limit = 60s});
  EXPECT_EQ(result.code, 130);
  EXPECT_EQ(result.error, "was interrupted");
  EXPECT_TRUE(process_ends(result.out));
}

TEST(Process, ADaemonNeitherHoldsUsNorOutlivesItsCommand) {
  if (!follows_daemons()) GTEST_SKIP() << "this host cannot follow a daemon";
  const TemporaryFolder folder;
  const Path id = folder.path() / "id";
  EXPECT_TRUE(
      run_process({.arguments = child({"leave-daemon", id.string()}), .time_limit = 60s}).succeeded());
  EXPECT_TRUE(process_ends(read_file(id).value()));
}

TEST(Process, TheTreeEndsWhenWeAreKilled) {
  if (!follows_daemons()) GTEST_SKIP() << "this host cannot follow a daemon";
  const TemporaryFolder folder;
  const Path id = folder.path() / "id";
  // Started without run_process, which would clean up after the parent and so prove nothing.
  auto words = child({"killed-parent", id.string()});
  std::vector<char*> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
  const uv_process_options_t options{
      .exit_cb = [](uv_process_t* process, std::int64_t,
                    int) { uv_close(reinterpret_cast<uv_handle_t*>(process), nullptr); },
      .file = arguments[0],
      .args = arguments.data()};
  uv_process_t parent;
  ASSERT_EQ(uv_spawn(uv_default_loop(), &parent, &options), 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  EXPECT_TRUE(process_ends(read_file(id).value()));
}

TEST(ShellLine, QuotesOnlyWhatNeedsIt) {
  EXPECT_EQ(shell_line({"a=b", "--x=1,2", "", "it's", "$HOME", "a b", "~"}),
            R"('a=b' --x=1,2 '' 'it'\''s' '$HOME' 'a b' '~')");
}

}  // namespace
}  // namespace cumatrix
