#include "cumatrix/checks/binaries.hpp"

#include <gmock/gmock.h>

#include <deque>

#include "binaries/samples.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::checks {
namespace {

using binaries::container, binaries::entry, binaries::ElfSample, binaries::PeSample;
using testing::ElementsAre;
using testing::HasSubstr;
using Files = std::map<std::string, std::string>;

/// The first wheel is ours, and read whole. Libraries of the others are read as the checks ask for them.
class Binaries : public testing::Test {
protected:
  Binaries() {
    cell.declared.cuda = "13.0.2";
    cell.target.python.minor = 12;
  }

  WheelFacts& add(const std::string& name, const Files& files,
                  const std::string& tag = "cp310-abi3-manylinux_2_28_x86_64") {
    auto& wheel = m_facts.emplace_back();
    wheel.package = {.name = name, .version = "1.0", .file = name + "-1.0-" + tag + ".whl"};
    wheel.ours = wheels.empty();
    std::vector<binaries::Member> members;
    for (const auto& [path, bytes] : files) {
      members.push_back({.path = path,
                         .crc = static_cast<std::uint32_t>(std::hash<std::string>()(bytes)),
                         .size = bytes.size(),
                         .span = bytes.size()});
      m_bytes[path] = bytes;
      if (wheel.ours) load(wheel, path);
    }
    wheel.contents.directory = std::make_shared<const binaries::Directory>(binaries::Directory::of(members));
    wheels.push_back(&wheel);
    return wheel;
  }

  void restart() {
    wheels.clear();
    read.clear();
  }

  /// The kind of each finding, with a ? for a warning.
  std::string check() {
    for (found = {};; found = {}) {
      const auto wanted = check_links(std::span(wheels).first(1), wheels, cell.declared, found);
      if (wanted.empty()) break;
      for (const auto& library : wanted) {
        read.push_back(library.member->path);
        load(const_cast<WheelFacts&>(*library.wheel), library.member->path);
      }
    }
    check_clashes(wheels, cell.declared.os, found);
    check_members(*wheels[0], cell, found);
    need = check_device_code(*wheels[0], cell.declared, HardwareFacts::built_in(), found);
    std::vector<std::string> kinds;
    for (const auto& problem : found.problems) kinds.push_back(problem.kind);
    for (const auto& warning : found.warnings) kinds.push_back(warning.kind + '?');
    return join(kinds, " ");
  }

  std::string alone(const Files& files, const std::string& tag = "cp310-abi3-manylinux_2_28_x86_64") {
    restart();
    add("app", files, tag);
    return check();
  }

  std::string clash(const Files& one, const Files& other) {
    restart();
    add("app", {{"app/data.json", "ours"}});
    add("one", one);
    add("other", other);
    return check();
  }

  Cell cell;
  std::vector<const WheelFacts*> wheels;
  std::vector<std::string> read;
  Findings found;
  DriverNeed need;

private:
  void load(WheelFacts& wheel, const std::string& path) {
    wheel.contents.binaries[path] =
        std::make_shared<const binaries::Binary>(binaries::read_binary(m_bytes[path], path));
  }

  std::deque<WheelFacts> m_facts;
  Files m_bytes;
};

const Files k_torch{
    {"torch/libc10.so", ElfSample{.exports = {"_ZN3c106attachEi"}, .needed = "libbig.so"}.bytes()},
    {"torch/libbig.so", ElfSample{.exports = {"_ZN2at3addEv"}, .padding = 999}.bytes()}};

TEST_F(Binaries, ReadsLibrariesUntilEverySymbolIsFound) {
  add("app", {{"app/a.so",
               ElfSample{.imports = {"_ZN3c106attachEi", "PyLong_Type", "_ZNSt1a1bEv"}, .needed = "libc10.so"}
                   .bytes()}});
  add("torch", k_torch);
  EXPECT_EQ(check(), "");
  EXPECT_THAT(read, ElementsAre("torch/libc10.so"));
}

TEST_F(Binaries, NamesAMissingSymbolAndItsWheel) {
  add("app", {{"app/a.so", ElfSample{.imports = {"_ZN3c106attachEl", "_ZN2at3addEv", "_ZN5other1fEv"},
                                     .needed = "libc10.so"}
                               .bytes()}});
  add("torch", k_torch);
  ASSERT_EQ(check(), "missing-symbol");
  EXPECT_EQ(found.problems[0].message,
            "app 1.0 needs 1 symbol that torch 1.0 lacks\n  app/a.so needs\n    c10::attach(long)");
}

TEST_F(Binaries, DoesNotTakeAnExtensionForTheOwnerOfTorchsNamespace) {
  const auto calling = [](const std::string& symbol) {
    return ElfSample{.imports = {symbol}, .needed = "libops.so", .also_needed = "libc10.so"}.bytes();
  };
  const auto ops = [](bool weak) { return ElfSample{.exports = {"_ZN3c103ourEv"}, .weak = weak}.bytes(); };
  const auto blamed = [&](const std::string& symbol, bool in_own_wheel, bool weak) {
    restart();
    Files own{{"app/a.so", calling(symbol)}};
    if (in_own_wheel) own["app/libops.so"] = ops(weak);
    add("app", own);
    if (!in_own_wheel) add("ops", {{"ops/libops.so", ops(weak)}});
    add("torch", k_torch);
    return check().empty() ? "" : found.problems.at(0).packages.back();
  };
  for (const bool in_own_wheel : {true, false}) {
    for (const bool weak : {true, false}) EXPECT_EQ(blamed("_ZN3c106attachEi", in_own_wheel, weak), "");
    EXPECT_EQ(blamed("_ZN3c106attachEl", in_own_wheel, true), "torch");
  }
  EXPECT_EQ(blamed("_ZN3c106attachEl", true, false), "torch");
  EXPECT_EQ(alone({{"a.so", calling("_ZN3c106attachEi")}, {"libops.so", ops(false)}}), "absent-library?");
  EXPECT_EQ(alone({{"a.so", ElfSample{.imports = {"_ZN3c104goneEv"}, .needed = "libops.so"}.bytes()},
                   {"libops.so", ops(false)}}),
            "missing-symbol");
  EXPECT_THAT(found.problems[0].message, HasSubstr("needs 1 symbol that its own libraries lack"));
}

TEST_F(Binaries, AllowsABuildForEachMajorOfWhichOnlySomeLinkTheRuntime) {
  cell.declared.cuda.clear();
  const Files runtime{{"nvidia/libcudart.so.13", ElfSample{}.bytes()}};
  Files builds{
      {"app/cu12.so", ElfSample{.needed = "libcublas.so.12", .also_needed = "libcudart.so.12"}.bytes()}};
  add("app", builds);
  add("runtime", runtime);
  EXPECT_EQ(check(), "other-major absent-library?");
  restart();
  builds["app/cu13.so"] = ElfSample{.needed = "libcublas.so.13"}.bytes();
  add("app", builds);
  add("runtime", runtime);
  EXPECT_EQ(check(), "absent-library?");
}

TEST_F(Binaries, BlocksNothingOnALibraryThatWasNotRead) {
  add("app", {{"app/a.so", ElfSample{.imports = {"_ZN3c106attachEl"}, .needed = "libc10.so"}.bytes()}});
  add("torch", k_torch).unread["torch/libbig.so"] = "it is too large";
  EXPECT_EQ(check(), "not-inspected?");
}

TEST_F(Binaries, HoldsAVersionedSymbolToItsLibrary) {
  add("app", {{"app/a.so",
               ElfSample{.imports = {"__nvJitLinkCreate_12_4"}, .needed = "libjit.so.12", .version = "v12"}
                   .bytes()}});
  add("jit", {{"jit/libjit.so.12", ElfSample{.exports = {"__nvJitLinkCreate_12_1"}}.bytes()}});
  EXPECT_EQ(check(), "missing-symbol");
}

TEST_F(Binaries, ChecksDllsInAnyCase) {
  cell.declared.os = Os::windows;
  for (const auto& [needed, symbol, kinds] : {std::tuple("CUDART64_13.dll", "old", ""),
                                              {"cudart64_13.dll", "new", "missing-symbol"},
                                              {"cudart64_12.dll", "old", "other-major"},
                                              {"python3.dll", "new", ""},
                                              {"tool.dll", "new", "absent-library?"}}) {
    restart();
    add("app", {{"app/a.pyd", PeSample{.imports = {symbol}, .needed = needed}.bytes()}},
        "cp310-abi3-win_amd64");
    add("runtime", {{"bin/CudaRT64_13.dll", PeSample{.exports = {"old"}}.bytes()}});
    EXPECT_EQ(check(), kinds) << needed;
  }
}

TEST_F(Binaries, AllowsABuildForEachMajor) {
  const auto linking = [](const char* name) { return ElfSample{.needed = name}.bytes(); };
  EXPECT_EQ(alone({{"app/cu12.so", linking("libcudart.so.12")}}), "other-major");
  cell.declared.local_toolkit = true;
  EXPECT_EQ(alone({{"app/cu12.so", linking("libcudart.so.12")}}), "other-major");
  EXPECT_EQ(alone({{"app/cu12.so", linking("libcudart.so.12")}, {"app/cu13.so", linking("libcudart.so.13")}}),
            "");
  EXPECT_EQ(alone({{"app/a.so", linking("libcusparse.so.12")}}), "");
}

TEST_F(Binaries, FollowsALinkToALibraryOfAnotherMajor) {
  for (const auto& [low, kinds] : {std::pair("low/liblow.so.1", ""), {"low/liblow.so.2", "other-major"}}) {
    restart();
    add("app", {{"app/a.so", ElfSample{.imports = {"solve"}, .needed = "libmid.so"}.bytes()}});
    add("mid", {{"mid/libmid.so", ElfSample{.exports = {"solve"}, .needed = "liblow.so.1"}.bytes()}});
    add("low", {{low, ElfSample{}.bytes()}});
    ASSERT_EQ(check(), kinds);
  }
  EXPECT_EQ(
      found.problems[0].message,
      "app 1.0 needs liblow.so.1, but low 1.0 has liblow.so.2\n  app/a.so, through libmid.so of mid 1.0");
}

TEST_F(Binaries, LeavesADistributionsLibraryToTheMachineThoughAWheelHasAnotherMajor) {
  add("app", {{"app/a.so", ElfSample{.needed = "libavcodec.so.59"}.bytes()}});
  add("qt", {{"qt/libavcodec.so.61", ElfSample{}.bytes()}});
  EXPECT_EQ(check(), "absent-library?");
}

TEST_F(Binaries, TellsAStaleLibraryFromABuildForAnotherMajor) {
  cell.declared.local_toolkit = true;
  const auto beside_current = [&](const std::string& path, const std::string& symbol) {
    return alone({{path, ElfSample{.exports = {symbol}, .needed = "libcudart.so.12"}.bytes()},
                  {"app/ops.so", ElfSample{.exports = {"ops"}, .needed = "libcudart.so.13"}.bytes()}});
  };
  EXPECT_EQ(beside_current("app/io.cpython-312-x86_64-linux-gnu.so", "io"), "other-major");
  EXPECT_EQ(beside_current("app/ops_cu12.so", "ops12"), "");
  EXPECT_EQ(beside_current("app/legacy/ops.so", "ops"), "");
}

TEST_F(Binaries, JudgesTheCodeOfTheBuildForTheRowsMajor) {
  cell.declared.local_toolkit = true;
  const auto build = [](const std::string& runtime, int sm) {
    return ElfSample{.needed = runtime, .fatbin = container(entry(binaries::k_cubin, sm))}.bytes();
  };
  const Files builds{{"cu12.so", build("libcudart.so.12", 90)}, {"cu13.so", build("libcudart.so.13", 100)}};
  cell.declared.sm = 100;
  EXPECT_EQ(alone(builds), "");
  cell.declared.cuda = "12.9.1";
  EXPECT_EQ(alone(builds), "no-device-code");
}

TEST_F(Binaries, FindsWhatItsOwnBuildLeftOut) {
  const auto calling = [](const std::string& symbol, const std::string& needed = "libc.so.6") {
    return Files{
        {"app/a.so", ElfSample{.exports = {"_ZN3ops1fEv"}, .imports = {symbol}, .needed = needed}.bytes()}};
  };
  for (const auto* symbol :
       {"_ZN3ops6launchEi", "_ZN3app6launchEi", "__cudaRegisterLinkedBinary_1_k_cu", "_Z6launchi"})
    EXPECT_EQ(alone(calling(symbol)), "missing-symbol") << symbol;
  EXPECT_EQ(found.problems.at(0).message,
            "app 1.0 needs 1 symbol that no library of the cell has\n  app/a.so needs\n    launch(int)");
  for (const auto* symbol : {"_Znwm", "_ZSt4cout", "_ZN4host6launchEi", "launch", "cudaMalloc"})
    EXPECT_EQ(alone(calling(symbol)), "") << symbol;
  EXPECT_EQ(alone(calling("_Z6launchi", "libcudart.so.13")), "missing-symbol absent-library?");
  EXPECT_EQ(alone(calling("_Z6launchi", "libsolver.so")), "absent-library?");
  auto with_host = calling("_Z6launchi");
  with_host["app/program"] = ElfSample{.exports = {"_Z6launchi"}}.bytes();
  EXPECT_EQ(alone(with_host), "");
  for (const bool is_readable : {true, false}) {
    restart();
    add("app", calling("_Z6launchi"));
    auto& base = add("base", {{"base/libglobal.so", ElfSample{.exports = {"_Z6launchi"}}.bytes()}});
    if (!is_readable) base.unread["base/libglobal.so"] = "it is too large";
    EXPECT_EQ(check(), is_readable ? "" : "not-inspected?");
  }
}

TEST_F(Binaries, BlocksOnALibraryThatOnlyAWheelCouldHave) {
  EXPECT_EQ(alone({{"a.so", ElfSample{.needed = "libgomp-a34b3233.so.1"}.bytes()}}), "absent-library");
  EXPECT_EQ(alone({{"a.so", ElfSample{.needed = "libtool-20240101.so"}.bytes()}}), "absent-library?");
  EXPECT_EQ(
      alone({{"a.so", ElfSample{.needed = "libgomp-a34b3233.so.1", .also_needed = "libc10.so"}.bytes()}}),
      "absent-library?");
}

TEST_F(Binaries, OnlyWarnsOfTheGlibcOfABackEndForOtherGpus) {
  const auto needing = [](const std::string& library) {
    return Files{
        {"a.so", ElfSample{.imports = {"dlopen"}, .version = "GLIBC_2.34", .also_needed = library}.bytes()}};
  };
  EXPECT_EQ(alone(needing("libsycl.so.8")), "wrong-tag absent-library?");
  for (const auto& [library, kinds] :
       {std::pair("libsycl.so.8", "wrong-tag?"), {"libgomp.so.1", "wrong-tag absent-library?"}}) {
    auto files = needing(library);
    files["cuda.so"] = ElfSample{.fatbin = container(entry(binaries::k_cubin, 90))}.bytes();
    EXPECT_EQ(alone(files), kinds);
  }
}

TEST_F(Binaries, HoldsLibstdcxxToTheTag) {
  const auto needing = [](const std::string& version) {
    return Files{
        {"a.so", ElfSample{.imports = {"_ZSt1fv"}, .needed = "libstdc++.so.6", .version = version}.bytes()}};
  };
  EXPECT_EQ(alone(needing("GLIBCXX_3.4.22")), "");
  EXPECT_EQ(alone(needing("GLIBCXX_3.4.30")), "wrong-tag");
  EXPECT_EQ(alone(needing("GLIBCXX_3.4.21"), "py3-none-manylinux2014_x86_64"), "wrong-tag?");
  EXPECT_EQ(alone(needing("GLIBCXX_3.4.30"), "py3-none-manylinux_2_35_x86_64"), "");
  EXPECT_EQ(alone(needing("GLIBCXX_3.4.30"), "py3-none-linux_x86_64"), "");
}

TEST_F(Binaries, HoldsMembersToTheTag) {
  const auto module = [](std::uint64_t machine = 62) {
    return ElfSample{.exports = {"PyInit_a"}, .machine = machine}.bytes();
  };
  const std::string own = "app/a.cpython-312-x86_64-linux-gnu.so",
                    other = "app/a.cpython-311-x86_64-linux-gnu.so";
  EXPECT_EQ(alone({{own, module()}}, "cp312-cp312-linux_x86_64"), "");
  EXPECT_EQ(alone({{other, module()}}, "cp312-cp312-linux_x86_64"), "wrong-tag");
  EXPECT_EQ(alone({{own, module()}}), "wrong-tag");
  const std::string misnamed = "app/a.cpython-312-aarch64-linux-gnu.so";
  EXPECT_EQ(alone({{misnamed, module()}}, "cp312-cp312-linux_x86_64"), "wrong-tag");
  EXPECT_EQ(alone({{own, module()}, {misnamed, module()}}, "cp312-cp312-linux_x86_64"), "");
  EXPECT_EQ(alone({{own, module()}, {other, module()}}, "py3-none-linux_x86_64"), "");
  EXPECT_EQ(alone({{"app/a.abi3.so", module(183)}}), "wrong-tag");
  EXPECT_EQ(alone({{"app/a.abi3.so", module()}}, "py3-none-any"), "wrong-tag");
  EXPECT_EQ(alone({{"app/liba.so", module()}, {"app/a.dll", PeSample{}.bytes()}}, "py3-none-any"), "");
  EXPECT_EQ(alone({{"app/a.abi3.so", module().substr(0, 200)}}), "bad-binary");
  const Files new_glibc{{"app/a.so", ElfSample{.imports = {"dlopen"}, .version = "GLIBC_2.34"}.bytes()}};
  EXPECT_EQ(alone(new_glibc), "wrong-tag");
  EXPECT_EQ(alone(new_glibc, "py3-none-linux_x86_64"), "newer-glibc?");
  cell.entry.row.set(row_key::glibc, "2.28");
  EXPECT_EQ(alone(new_glibc, "py3-none-linux_x86_64"), "newer-glibc");
}

TEST_F(Binaries, WantsCodeForTheGpu) {
  const auto with = [](const std::string& fatbin) { return ElfSample{.fatbin = fatbin}.bytes(); };
  const auto sm80 = container(entry(binaries::k_cubin, 80)), sm90 = container(entry(binaries::k_cubin, 90));
  const auto ptx = container(entry(binaries::k_ptx, 80, 0, 901));
  cell.declared.gpu = "h100";
  cell.declared.sm = 90;
  EXPECT_EQ(alone({{"a.so", with(sm80)}}), "no-device-code");
  EXPECT_EQ(found.problems[0].message, "app 1.0 has no code for the h100 (sm_90)\n  a.so has cubins 80");
  EXPECT_EQ(alone({{"a.so", with(sm80)}, {"b.so", with(sm90)}}), "no-device-code?");
  EXPECT_EQ(alone({{"a.so", with(sm80 + sm90)}}), "no-device-code?");
  EXPECT_EQ(alone({{"a.fatbin", sm80}, {"b.fatbin", sm90}}), "");
  EXPECT_EQ(alone({{"a.so", with(container(entry(0x80, 90)))}}), "not-inspected?");
  EXPECT_EQ(alone({{"a.so", with(ptx)}}), "");
  EXPECT_EQ(need.cuda, 13010);
  cell.declared.driver = "580.65.06";
  cell.declared.driver_cuda = 13000;
  EXPECT_EQ(alone({{"a.so", with(ptx)}}), "no-device-code");
  EXPECT_THAT(found.problems[0].message, HasSubstr("needs a driver for CUDA 13.1"));
}

TEST_F(Binaries, TellsAGraveClashFromAStrayFile) {
  EXPECT_EQ(clash({{"x/a.py", "1"}}, {{"x/a.py", "1"}}), "");
  EXPECT_EQ(clash({{"x/a.py", "1"}}, {{"other-1.0.data/purelib/x/a.py", "2"}}), "file-clash");
  EXPECT_EQ(clash({{"tests/a.py", "1"}, {"LICENSE", "1"}}, {{"tests/a.py", "2"}, {"LICENSE", "2"}}),
            "file-clash?");
  EXPECT_EQ(clash({{"ns/__init__.py", "1"}, {"ns/a/a.py", ""}}, {{"ns/__init__.py", "2"}, {"ns/b/b.py", ""}}),
            "file-clash?");
  EXPECT_EQ(clash({{"app/data.json", "theirs"}}, {}), "file-clash");
  EXPECT_EQ(clash({{"x/a.py", "1"}}, {{"X/a.py", "2"}}), "");
  cell.declared.os = Os::windows;
  EXPECT_EQ(check(), "file-clash");
}

TEST_F(Binaries, BlocksAFileWhereAnotherWheelHasAFolder) {
  EXPECT_EQ(clash({{"LICENSE", "1"}}, {{"LICENSE.txt", "2"}, {"LICENSE/MIT", "2"}}), "file-clash");
  EXPECT_THAT(found.problems.at(0).message, HasSubstr("cannot both be installed"));
  EXPECT_EQ(clash({{"ns/bin/tool", "1"}}, {{"ns/a.py", ""}, {"ns/bin", "2"}}), "file-clash");
  EXPECT_EQ(clash({{"ns/bin", "1"}}, {{"ns/a.py", ""}, {"ns/bin/tool", "2"}}), "file-clash");
  EXPECT_EQ(clash({{"ns/bin", "1"}, {"doc", ""}}, {{"ns/binary/tool", "2"}, {"docs/a", ""}}), "");
  EXPECT_EQ(clash({{"LICENSE", "1"}}, {{"license/MIT", "2"}}), "");
  cell.declared.os = Os::windows;
  EXPECT_EQ(check(), "file-clash");
}

TEST_F(Binaries, FindsTheGpusThatAReleaseLoses) {
  const auto& last =
      add("app", {{"a.fatbin", container(entry(binaries::k_cubin, 80) + entry(binaries::k_cubin, 90))}});
  restart();
  const auto& next = add("app", {{"a.fatbin", container(entry(binaries::k_ptx, 89))}});
  EXPECT_THAT(gpus_lost(last.contents, next.contents, {}, HardwareFacts::built_in()), ElementsAre(80, 86));
  EXPECT_THAT(gpus_lost(last.contents, next.contents, {80}, HardwareFacts::built_in()), ElementsAre());
}

}  // namespace
}  // namespace cumatrix::checks
