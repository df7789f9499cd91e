#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "resolve/fake_index.hpp"

namespace cumatrix::resolve {
namespace {

TEST(Conflict, LeadsFromTheRootToTheMissingWheel) {
  const std::vector<std::string> old = {"cp39-cp39-manylinux2014_x86_64", "cp310-cp310-manylinux2014_x86_64",
                                        "cp312-cp312t-manylinux2014_x86_64"};
  FakeIndex index({{"core 1.2", {"bindings==12.*; extra == 'cu12'"}},
                   {"bindings 12.7", {}, old},
                   {"bindings 12.8", {}, old},
                   {"bindings 12.9", {}, old},
                   {"bindings 13.0"},
                   {"bindings 13.1"},
                   {"other 1"}});
  Solver solver(requiring({"other", "core[cu12]"}), index);
  EXPECT_EQ(text_of(index.finish(solver)), R"(no-wheel: bindings has no wheel for cp312
rules:2 asks for core[cu12]
core[cu12] 1.2 needs bindings==12.*
bindings 12.7 to 12.9 have no wheel for cp312 on manylinux_2_28_x86_64
  12.9, the newest, has cp39, cp310 and cp312t on this platform
  the nearest release that the target can take is 13.0)");
  const auto& conflict = std::get<Conflict>(solver.advance());
  EXPECT_EQ(conflict.package, "bindings");
  EXPECT_THAT(conflict.packages, testing::ElementsAre("core", "bindings"));
  EXPECT_THAT(conflict.origins, testing::ElementsAre("rules:2"));
  EXPECT_THAT(conflict.alternatives, testing::ElementsAre(*Version::parse("13.0"), *Version::parse("13.1")));
}

TEST(Conflict, NamesThePlatformsThatHaveThePython) {
  EXPECT_EQ(
      solve({{"a 1", {}, {"cp312-cp312-manylinux_2_39_x86_64", "cp312-cp312-win_amd64"}}}, requiring({"a"})),
      R"(no-wheel: a has no wheel for manylinux_2_28_x86_64
rules:1 asks for a
a 1 has no wheel for cp312 on manylinux_2_28_x86_64
  1 has cp312 only on manylinux_2_39_x86_64 and win_amd64)");
}

TEST(Conflict, LooksPastAnSdistForTheLastWheels) {
  EXPECT_EQ(solve({{"a 1", {}, {"cp311-cp311-win_amd64"}}, {.id = "a 2", .tags = {}, .sdist = true}},
                  requiring({"a"})),
            R"(no-wheel: a has only an sdist
rules:1 asks for a
a 1 and 2 have no wheel for cp312 on manylinux_2_28_x86_64
  2, the newest, has only an sdist
  1 has only cp311 on win_amd64)");
}

TEST(Conflict, SaysWhenAReleaseHasDroppedThePython) {
  EXPECT_EQ(solve({{"a 1", {}, {"cp313-cp313-manylinux2014_x86_64"}, ">=3.13"}}, requiring({"a"})),
            R"(no-wheel: a has no wheel for cp312
rules:1 asks for a
a 1 has no wheel for cp312 on manylinux_2_28_x86_64
  1 has cp313 on this platform; it needs Python >=3.13)");
}

TEST(Conflict, NamesTheOtherVariants) {
  EXPECT_EQ(solve({{"torch 2.12+cpu"}, {"torch 2.12+cu132"}, {"torch 2.11+cu130"}},
                  requiring({"torch==2.12+cu130"})),
            R"(no-version: there is no torch==2.12+cu130
rules:1 asks for torch==2.12+cu130
the index has no torch==2.12+cu130
  it has that version only as 2.12+cpu and 2.12+cu132
  with +cu130 it has 2.11+cu130)");
}

TEST(Conflict, NamesTheNearestVersions) {
  EXPECT_EQ(solve({{"a 1"}, {"a 2"}, {"a 4"}, {"a 5"}, {"a 6"}}, requiring({"a==3.*"})),
            R"(no-version: there is no a==3.*
rules:1 asks for a==3.*
the index has no a==3.*
  it has 1 to 6; the nearest are 2 and 4)");
}

TEST(Conflict, NamesAMissingPackageAndAnUnbuiltArtifact) {
  Request request = requiring({"core"});
  request.unbuilt_artifacts["core"] = {Requirement::parse("gone>=1")};
  EXPECT_EQ(solve(std::vector<FakeRelease>{}, request), R"(no-package: there is no package gone
rules:1 asks for core
core (not built yet) needs gone>=1
the index has no package gone)");
}

TEST(Conflict, GivesEachReleaseItsOwnReason) {
  Request request = requiring({"a"});
  request.exclude_newer = parse_timestamp("2026-01-01T00:00:00Z");
  EXPECT_EQ(solve({{.id = "a 1", .uploaded = "2026-02-01T00:00:00Z"},
                   {.id = "a 2", .yanked = ""},
                   {"a 3", {"b>=1.*"}},
                   {.id = "a 4", .python = ">=3.13"},
                   {.id = "a 5", .headers = "Requires-Python: <3.12\n"}},
                  request),
            "requires-python: a is not for Python 3.12\n"
            "rules:1 asks for a\n"
            "a 5 needs Python <3.12, not 3.12.0\n"
            "a 4 needs Python >=3.13, not 3.12.0\n"
            "a 3 has unusable metadata: invalid Requires-Dist: 'b>=1.*' is not a valid requirement: "
            "the version specifier '>=1.*' may end in .* only after == or !=\n"
            "a 2 is yanked\n"
            "a 1 was not uploaded before 2026-01-01T00:00:00Z");
}

TEST(Conflict, RefusesAnAddress) {
  EXPECT_EQ(solve({{"a 1", {"b @ file:///b.whl"}}, {"b 1"}}, requiring({"a"})),
            R"(direct-url: b is required by address
rules:1 asks for a
a 1 needs b @ file:///b.whl
b is required by address, and only indexes and wheel folders are searched)");
}

TEST(Conflict, NamesBothSidesAndAConstraint) {
  Request request = requiring({"torch"});
  request.constraints = {{Requirement::parse("toolkit==13.0.*"), "rules:9"}};
  EXPECT_EQ(solve({{"torch 2.15", {"toolkit==13.2"}}, {"toolkit 13.0"}, {"toolkit 13.2"}}, request),
            R"(conflict: the requirements on toolkit conflict
rules:1 asks for torch
torch 2.15 needs toolkit==13.2
rules:9 allows only toolkit==13.0.*
no release of toolkit is ==13.0.* and ==13.2 at once)");
}

TEST(Conflict, StaysShortOverManyReleases) {
  std::vector<FakeRelease> index = {{"core 0"}};
  for (int version = 1; version <= 100; ++version) {
    index.push_back({fmt::format("vision {}", version), {fmt::format("core=={}", version)}});
    index.push_back({fmt::format("core {}", version)});
  }
  EXPECT_EQ(solve(index, requiring({"vision", "core==0"})), R"(conflict: the requirements on core conflict
rules:1 asks for vision
vision 100 needs core==100
vision 99 needs core==99
vision 1 to 98 need other versions of core, as far as core==1
rules:2 asks for core==0
no release of core is ==0 and ==100 at once)");
}

TEST(Conflict, BlamesWhatStopsTheNewestRelease) {
  const std::vector<std::string> windows = {"py3-none-win_amd64"};
  EXPECT_EQ(solve({{"a 1", {}, windows}, {"a 2", {"b"}}, {.id = "b 1", .yanked = ""}}, requiring({"a"})),
            R"(yanked: b is yanked
rules:1 asks for a
a 2 needs b
b 1 is yanked
a 1 has no wheel for cp312 on manylinux_2_28_x86_64
  1 has py3-none only on win_amd64)");
}

}  // namespace
}  // namespace cumatrix::resolve
