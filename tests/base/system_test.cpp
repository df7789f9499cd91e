#include "cumatrix/base/system.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <uv.h>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/library.hpp"

namespace cumatrix {
namespace {

class ScopedVariable {
public:
  ScopedVariable(const char* name, const std::string& value)
      : m_name(name), m_old(environment_variable(name)) {
    uv_os_setenv(name, value.c_str());
  }
  ~ScopedVariable() { m_old ? uv_os_setenv(m_name, m_old->c_str()) : uv_os_unsetenv(m_name); }

private:
  const char* m_name;
  std::optional<std::string> m_old;
};

TEST(System, KnowsItsHost) {
  EXPECT_THAT(host().os, testing::AnyOf(Os::linux, Os::windows, Os::macos));
  EXPECT_THAT(host().arch, testing::AnyOf(Arch::amd64, Arch::arm64));
  EXPECT_EQ(executable_path().filename(), executable_name("base_tests"));
}

TEST(System, VariablesOfAnySizeAreRead) {
  for (const std::string& value : {std::string("ü=日本"), std::string(256, 'x'), std::string(20'000, 'x')}) {
    const ScopedVariable variable("CUMATRIX_ODD", value);
    EXPECT_EQ(environment_variable("CUMATRIX_ODD"), value);
    EXPECT_EQ(current_environment().at("CUMATRIX_ODD"), value);
  }
  const ScopedVariable empty("CUMATRIX_ODD", "");
  EXPECT_EQ(environment_variable("CUMATRIX_ODD"), std::nullopt);
}

TEST(System, OnlyProgramsAreFoundOnPath) {
  const TemporaryFolder folder;
  const Path decoy = folder.path() / "decoy", real = folder.path() / "real", name = executable_name("tool");
  std::filesystem::create_directories(decoy / name);
  write_file(real / name, "");
  std::filesystem::permissions(real / name, std::filesystem::perms::owner_all);
  const std::string gap(1, path_separator());
  const ScopedVariable path("PATH",
                            gap + std::string(5000, 'x') + gap + decoy.string() + gap + real.string());
  EXPECT_EQ(find_on_path("tool"), real / name);
  EXPECT_EQ(find_on_path("other"), std::nullopt);
}

TEST(System, BashIsGitsAndNotWsls) {
  if (host().os != Os::windows) GTEST_SKIP() << "only Windows has both";
  const TemporaryFolder folder;
  for (const char* name : {"System32/bash.exe", "Git/cmd/git.exe", "Git/bin/bash.exe"})
    write_file(folder.path() / name, "");
  const ScopedVariable path(
      "PATH", (folder.path() / "System32").string() + ";" + (folder.path() / "Git/cmd").string());
  EXPECT_EQ(find_bash(), folder.path() / "Git/bin/bash.exe");
}

TEST(System, TheCacheFolderIsAlwaysAbsolute) {
  const TemporaryFolder folder;
  const char* name = host().os == Os::windows ? "LOCALAPPDATA" : "XDG_CACHE_HOME";
  const ScopedVariable absolute(name, folder.path().string());
  EXPECT_EQ(default_cache_folder(), folder.path() / "cumatrix");
  const ScopedVariable relative(name, "relative");
  EXPECT_TRUE(default_cache_folder().is_absolute());
}

TEST(System, PipsFilesComeWeakestFirst) {
  const bool windows = host().os == Os::windows;
  const ScopedVariable named("PIP_CONFIG_FILE", "named.conf"), environment("VIRTUAL_ENV", "venv");
  const auto files = pip_config_files();
  ASSERT_GE(files.size(), 5U);
  EXPECT_EQ(files.rbegin()[0], "named.conf");
  EXPECT_EQ(files.rbegin()[1], windows ? "venv/pip.ini" : "venv/pip.conf");
  const ScopedVariable none("PIP_CONFIG_FILE", windows ? "nul" : "/dev/null");
  EXPECT_TRUE(pip_config_files().empty());
}

TEST(SharedLibrary, GivesItsSymbolsAndItsPath) {
  const Path file = executable_path().parent_path() / PLUGIN_NAME;
  const SharedLibrary library(file);
  EXPECT_EQ(reinterpret_cast<int (*)()>(library.symbol("plugin_answer"))(), 42);
  EXPECT_EQ(library.symbol("absent"), nullptr);
  EXPECT_EQ(library.path(), file);
  EXPECT_THROW(SharedLibrary("no-such-library"), SystemError);
}

}  // namespace
}  // namespace cumatrix
