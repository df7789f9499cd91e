#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "resolve/fake_index.hpp"

namespace cumatrix::resolve {
namespace {

TEST(Choice, BacktracksToTheNewestThatGoTogether) {
  EXPECT_EQ(solve({{"torch 2.9", {"runtime==88"}},
                   {"torch 2.10", {"runtime==96"}},
                   {"engine 1", {"runtime==88"}},
                   {"runtime 88"},
                   {"runtime 96"}},
                  requiring({"torch", "engine"})),
            "engine 1, runtime 88, torch 2.9");
}

TEST(Choice, TheEarlierRootGetsItsNewest) {
  const std::vector<FakeRelease> index = {{"a 1"}, {"a 2", {"b<2"}}, {"b 1"}, {"b 2"}};
  EXPECT_EQ(solve(index, requiring({"a", "b"})), "a 2, b 1");
  EXPECT_EQ(solve(index, requiring({"b", "a"})), "a 1, b 2");
}

TEST(Choice, APackageDoesNotSinkToAnAncientReleaseWithoutBounds) {
  std::vector<FakeRelease> index = {{"numpy 1"}, {"numpy 2"}, {"numba 1"}};
  for (int version = 2; version < 9; ++version)
    index.push_back({fmt::format("numba {}", version), {"numpy<2"}});
  EXPECT_EQ(solve(index, requiring({"numpy", "numba"})), "numba 8, numpy 1");
}

TEST(Choice, MarkersAreThoseOfTheTarget) {
  EXPECT_EQ(solve({{"a 1", {"b; sys_platform == 'linux'", "c; sys_platform == 'win32'"}}, {"b 1"}},
                  requiring({"a", "d; python_version < '3.12'"})),
            "a 1, b 1");
}

TEST(Choice, AnExtraMayNameOthersOfItsOwnPackage) {
  EXPECT_EQ(solve({{.id = "a 1",
                    .needs = {"a[x]; extra == 'all'", "b; extra == 'x'", "c; extra == 'y'"},
                    .headers = "Provides-Extra: all\nProvides-Extra: x\n"},
                   {"b 1"}},
                  requiring({"a[all,z]"})),
            "a 1, b 1\nmissing-extra: a 1 has no extra 'z'; it has all and x");
}

TEST(Choice, PreReleasesComeAfterFinalsUnlessAllowed) {
  const std::vector<FakeRelease> index = {{"a 1", {"gone"}}, {"a 2rc1"}, {"b 1"}, {"b 2rc1"}};
  EXPECT_EQ(
      solve(index, requiring({"a", "b>=1a1"})),
      "a 2rc1, b 1\nunasked-prerelease: a 2rc1 is taken because 1 does not go with the other requirements\n"
      "  nothing asks for a pre-release");
  Request request = requiring({"b"});
  request.prereleases = true;
  EXPECT_EQ(solve(index, request), "b 2rc1");
}

TEST(Choice, AYankedFileNeedsThePinOfTheUser) {
  const std::vector<FakeRelease> index = {
      {"a 1"}, {.id = "a 2", .yanked = "wrong\nbuild"}, {"b 1", {"a==2"}}};
  EXPECT_EQ(solve(index, requiring({"a"})), "a 1");
  EXPECT_EQ(solve(index, requiring({"b", "a==2"})), "a 2, b 1\nyanked: a 2 is yanked (wrong build)");
  EXPECT_EQ(solve({{"a 2"}, {.id = "a 2+cpu", .yanked = ""}}, requiring({"a==2"})), "a 2");
  EXPECT_THAT(solve(index, requiring({"b"})), testing::StartsWith("yanked: a is yanked\n"));
}

TEST(Choice, AConstraintNarrowsButBringsNothingIn) {
  Request request = requiring({"a"});
  request.constraints = requiring({"b<2", "gone==1", "a<1; sys_platform == 'win32'"}).roots;
  EXPECT_EQ(solve({{"a 1", {"b"}}, {"b 1"}, {"b 2"}}, request), "a 1, b 1");
}

TEST(Choice, NoDepsHoldsOnlyIfEveryRootSaysSo) {
  Request request = requiring({"a"});
  request.roots[0].no_deps = true;
  EXPECT_EQ(solve({{"a 1", {"b"}}, {"b 1"}}, request), "a 1");
  request.roots.push_back(requiring({"a"}).roots[0]);
  EXPECT_EQ(solve({{"a 1", {"b"}}, {"b 1"}}, request), "a 1, b 1");
}

TEST(Choice, WhatIsInstalledStaysUnlessForced) {
  Request request = requiring({"a", "b>1"});
  request.preferred = {{"a", *Version::parse("1")}, {"b", *Version::parse("1")}};
  EXPECT_EQ(solve({{"a 1"}, {"a 2"}, {"b 1"}, {"b 2"}, {"b 3"}}, request), "a 1, b 3");
}

TEST(Choice, OldestDirectCoversTheDependenciesOfArtifacts) {
  const std::vector<FakeRelease> index = {{"a 1", {"b>=2"}}, {"b 1"}, {"b 2", {"c"}},
                                          {"b 3"},           {"c 1"}, {"c 2"}};
  Request request = requiring({"a"});
  request.prefer = Prefer::oldest_direct;
  EXPECT_EQ(solve(index, request), "a 1, b 3");
  request.artifacts = {"a"};
  EXPECT_EQ(solve(index, request), "a 1, b 2, c 2");
  request.prefer = Prefer::oldest;
  EXPECT_EQ(solve(index, request), "a 1, b 2, c 1");
}

TEST(Choice, AnUnbuiltArtifactMeetsAnySpecifierAndIsNeverAskedFor) {
  FakeIndex index({{"app 1", {"core==7.*"}}, {"lib 1"}, {"lib 2"}});
  Request request = requiring({"core[x]", "app"});
  request.unbuilt_artifacts["core"] = {Requirement::parse("lib<2; extra == 'x'")};
  index.failing = {"core"};
  EXPECT_EQ(solve(index, request), "app 1, core unbuilt, lib 1");
}

TEST(Choice, ExcludeNewerRefusesLaterUploadsAndSaysWhenItCannotTell) {
  Request request = requiring({"a", "b", "built"});
  request.exclude_newer = parse_timestamp("2026-01-01T00:00:00Z");
  request.artifacts = {"built"};
  EXPECT_EQ(solve({{.id = "a 1", .uploaded = "2025-12-31T23:59:59Z"},
                   {.id = "a 2", .uploaded = "2026-01-01T00:00:00Z"},
                   {"b 1"},
                   {"built 1"}},
                  request),
            "a 1, b 1, built 1\n"
            "undated: the index gives no upload time for b 1, so it may be newer than 2026-01-01T00:00:00Z");
}

TEST(Choice, SaysWhyANewerReleaseWasPassedOver) {
  EXPECT_EQ(solve({{"a 1"},
                   {"a 2", {}, {"cp313-cp313-win_amd64"}},
                   {"b 1"},
                   {"b 2", {"a==2"}},
                   {"c 1"},
                   {.id = "c 2", .headers = "Name: other\n"}},
                  requiring({"b", "c"})),
            "b 1, c 1\n"
            "older-version: b 1 is taken because 2 needs a==2, which has no wheel for cp312 on "
            "manylinux_2_28_x86_64\n"
            "bad-metadata: c 1 is taken because 2 has unusable metadata: it is that of other 2");
  const std::vector<FakeRelease> index = {{"a 1"}, {"a 2", {}, {"cp313-cp313-win_amd64"}}};
  EXPECT_EQ(solve(index, requiring({"a"})),
            "a 1\nolder-version: a 1 is taken because 2 has no wheel for cp312 on manylinux_2_28_x86_64");
  EXPECT_EQ(solve(index, requiring({"a<2"})), "a 1");
  EXPECT_EQ(solve({{"a 1"}, {"a 2", {}, {"cp313-cp313-win_amd64"}, ">=3.13"}}, requiring({"a"})), "a 1");
}

TEST(Choice, KnowsWhoRequiredWhat) {
  FakeIndex index({{"a 1", {"b>=1; extra == 'x'"}}, {"b 1"}});
  Solver solver(requiring({"a[x]", "b"}), index);
  const std::vector<Resolved>& packages = std::get<Solution>(index.finish(solver)).packages;
  EXPECT_THAT(packages[0].extras, testing::ElementsAre("x"));
  std::vector<std::string> requirers;
  for (const Requirer& by : packages[1].required_by) {
    requirers.push_back(
        join({by.origin, by.package, by.extra, by.requirement->to_string_without_marker()}, "|"));
  }
  EXPECT_THAT(requirers, testing::ElementsAre("rules:2|||b", "|a|x|b>=1"));
}

TEST(Choice, ExplainsEachReleaseAndFile) {
  FakeIndex index(
      {{"a 1"},
       {.id = "a 2",
        .tags = {"py3-none-any", "2-cp311-abi3-manylinux2014_x86_64", "10-cp311-abi3-manylinux2014_x86_64",
                 "cp312-cp312-win_amd64", "cp313-cp313-manylinux2014_x86_64"},
        .sdist = true},
       {"a 3", {"gone"}},
       {.id = "a 4", .python = ">=3.13"},
       {"a 5rc1"},
       {"a 6"}});
  Solver solver(requiring({"a<6"}), index);
  index.finish(solver);
  std::string text;
  for (const ReleaseChoice& release : solver.explain("a")) {
    text += fmt::format("{} [{}]\n", release.version.to_string(), release.refusal);
    for (const FileChoice& file : release.files)
      text += fmt::format("  {} [{}]\n", file.file->filename, file.refusal);
  }
  EXPECT_EQ(text, R"(6 [not allowed by a<6]
5rc1 [is a pre-release]
  a-5rc1-py3-none-any.whl []
4 [needs Python >=3.13, not 3.12.0]
  a-4-py3-none-any.whl [needs Python >=3.13]
3 [does not go with the other requirements: it needs gone]
  a-3-py3-none-any.whl []
2 []
  a-2-py3-none-any.whl [another wheel fits better]
  a-2-2-cp311-abi3-manylinux2014_x86_64.whl [another wheel fits better]
  a-2-10-cp311-abi3-manylinux2014_x86_64.whl []
  a-2-cp312-cp312-win_amd64.whl [not for manylinux_2_28_x86_64]
  a-2-cp313-cp313-manylinux2014_x86_64.whl [not for cp312]
  a-2.tar.gz [an sdist]
)");
}

}  // namespace
}  // namespace cumatrix::resolve
