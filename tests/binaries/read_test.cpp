#include "cumatrix/binaries/read.hpp"

#include <gmock/gmock.h>

#include "binaries/samples.hpp"
#include "cumatrix/binaries/gpu_fit.hpp"

namespace cumatrix::binaries {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string code_of(const std::string& bytes, std::string_view name = "lib.so") {
  const auto binary = read_binary(bytes, name);
  return binary.fault.empty() ? code_in_words(binary.code) : binary.fault;
}

const std::string k_code =
    container(entry(k_cubin, 80) + entry(k_cubin, 90, k_a) + entry(k_ptx, 100, k_f, 808));

TEST(Elf, GivesWhatItNeedsAndExports) {
  const auto binary = read_binary(ElfSample{.exports = {"PyInit__ext", "_ZN3c106attachEi"},
                                            .imports = {"dlopen"},
                                            .version = "GLIBC_2.34",
                                            .machine = 183}
                                      .bytes(),
                                  "");
  EXPECT_EQ(binary.arch, Arch::arm64);
  EXPECT_EQ(binary.glibc_minor, 34);
  EXPECT_THAT(binary.needed, ElementsAre("libc.so.6"));
  EXPECT_THAT(binary.imports, ElementsAre(Import{"dlopen", "libc.so.6", "GLIBC_2.34"}));
  EXPECT_THAT(binary.namespaces, ElementsAre("c10::"));
  EXPECT_TRUE(binary.is_module && binary.defines("_ZN3c106attachEi") && binary.defines("PyInit__ext", "any"));
  EXPECT_FALSE(binary.defines("dlopen"));
  EXPECT_EQ(Binary::parse(binary.to_string()), binary);
}

TEST(Pe, GivesWhatItNeedsAndExports) {
  const auto binary = read_binary(
      PeSample{
          .exports = {"work"}, .imports = {"#", "cudaMalloc"}, .needed = "CUDART64_13.dll", .fatbin = k_code}
          .bytes(),
      "");
  EXPECT_EQ(binary.arch, Arch::amd64);
  EXPECT_THAT(binary.imports, ElementsAre(Import{"cudaMalloc", "cudart64_13.dll", ""}));
  EXPECT_TRUE(binary.defines("work"));
  EXPECT_EQ(code_in_words(binary.code), "cubins 80, 90a; PTX 100f (ISA 8.8)");
  EXPECT_EQ(read_binary("MZ is how this text begins", "").format, Binary::Format::other);
}

TEST(Fatbin, CountsOnlyInItsOwnSection) {
  const auto binary = read_binary(ElfSample{.fatbin = k_code + little(0, 8) + k_code}.bytes(), "");
  ASSERT_EQ(binary.code.size(), 1U);
  EXPECT_EQ(binary.code[0].count, 2U);
  const auto in_data = read_binary(ElfSample{.fatbin = k_code, .section = ".rodata"}.bytes(), "");
  EXPECT_TRUE(in_data.code.empty() && best_fit(in_data, 90).has_code());
  EXPECT_FALSE(best_fit(read_binary(ElfSample{.fatbin = k_code, .section = "__nv_relfatbin"}.bytes(), ""), 90)
                   .has_code());
}

TEST(Fatbin, CountsAContainerWithNoKernelNeitherWay) {
  const auto plain = [](std::uint64_t section_flags) {
    auto cubin = "\177ELF" + std::string(124, '\0');
    put(cubin, 40, 64, 8);
    put(cubin, 60, 1, 2);
    put(cubin, 72, section_flags, 8);
    auto linked = entry(k_cubin, 75).substr(0, 64) + cubin;
    put(linked, 8, cubin.size(), 8);
    return linked;
  };
  const auto packed = [](std::uint64_t kind, int sm, std::uint64_t size) {
    auto bytes = entry(kind, sm, k_zstd);
    put(bytes, 56, size, 8);
    return bytes;
  };
  // The sizes are those that nvcc gives.
  for (const auto& [entries, has_kernels] :
       {std::pair(plain(2), false),
        {plain(6), true},
        {plain(2) + packed(k_ptx, 75, 469), false},
        {plain(2) + packed(k_ptx, 90, 469), true},
        {packed(k_ptx, 75, 56), false},
        {packed(k_ptx, 75, 277), true},
        {packed(k_cubin, 52, 872) + packed(k_cubin, 75, 1632), false},
        {packed(k_cubin, 52, 1864), true},
        {packed(k_cubin, 75, 2344), true},
        {packed(k_cubin, 75, 0), true},
        {packed(k_cubin, 100, 2248), false},
        {packed(k_cubin, 90, 1736) + packed(k_cubin, 100, 4840), true}}) {
    const auto binary = read_binary(ElfSample{.fatbin = container(entries)}.bytes(), "");
    EXPECT_EQ(binary.code.size(), has_kernels ? 1U : 0U);
    EXPECT_EQ(binary.empty_code.size(), has_kernels ? 0U : 1U);
    EXPECT_EQ(best_fit(binary, 75).has_code() || best_fit(binary, 52).has_code() ||
                  best_fit(binary, 100).has_code(),
              has_kernels);
    EXPECT_EQ(Binary::parse(binary.to_string()), binary);
  }
}

TEST(Fatbin, NeverGuesses) {
  EXPECT_EQ(code_of(container(entry(k_cubin, 80) + entry(0x80, 90))),
            "cubins 80; entries of an unknown kind");
  EXPECT_THAT(code_of(ElfSample{.fatbin = k_code + "something new"}.bytes()), HasSubstr("unknown kind"));
  EXPECT_EQ(code_of(k_code.substr(0, k_code.size() - 8)), "entries of an unknown kind");
}

TEST(Fatbin, OpensAConcatenation) {
  auto packed = entry(0x100, 0).substr(0, 64) + little(2, 8) + entry(k_cubin, 80).substr(0, 64) +
                entry(k_cubin, 90).substr(0, 64);
  put(packed, 4, packed.size(), 4);
  put(packed, 20, 64, 4);
  EXPECT_EQ(code_of(container(packed + little(0, 8))), "cubins 80, 90");
}

TEST(Ptx, IsReadByItsName) {
  EXPECT_EQ(code_of("// x\n.version 8.7\n.target sm_90a, debug\n", "k.ptx"), "PTX 90a (ISA 8.7)");
  EXPECT_EQ(code_of(".version {v}\n.target sm_{n}\n", "k.ptx"), "");
}

TEST(Binary, CutAnywhereIsAFaultOrLosesNoSymbol) {
  for (const auto& whole : {ElfSample{.imports = {"a"}, .fatbin = k_code}.bytes(),
                            PeSample{.imports = {"a"}, .fatbin = k_code}.bytes()}) {
    for (std::size_t size = 70; size < whole.size(); ++size) {
      const auto binary = read_binary(std::string_view(whole).substr(0, size), "");
      EXPECT_TRUE(!binary.fault.empty() || binary.imports.size() == 1) << size;
    }
  }
}

class CountingStream : public Stream {
public:
  explicit CountingStream(std::string bytes) : m_bytes(std::move(bytes)) {}

  std::uint64_t size() const override { return m_bytes.size(); }
  void rewind() override {
    m_position = 0;
    ++passes;
  }
  void read(char* out, std::size_t count) override { m_position += m_bytes.copy(out, count, m_position); }

  int passes = 1;

private:
  std::string m_bytes;
  std::size_t m_position = 0;
};

TEST(Binary, IsReadAgainOnlyIfItsTablesAreFarFromBothEnds) {
  for (const auto& [megabytes, passes] : {std::pair(1U, 1), {17U, 2}}) {
    CountingStream stream(ElfSample{.imports = {"a"}, .fatbin = k_code, .padding = megabytes << 20}.bytes());
    const auto binary = read_binary(stream, "");
    EXPECT_EQ(binary.imports.size() + binary.code.size(), 2U) << binary.fault;
    EXPECT_EQ(stream.passes, passes);
  }
}

TEST(GpuFit, FollowsTheRuleOfEachKindOfEntry) {
  const auto served = [](const std::string& one, std::optional<int> driver = {}) {
    std::string gpus;
    for (const int sm : {75, 80, 86, 87, 90, 100, 103, 120}) {
      const auto fit =
          fit_of(read_binary(ElfSample{.fatbin = container(one)}.bytes(), "").code.at(0).entries, sm, driver);
      if (fit.kind != Fit::Kind::none) gpus += std::to_string(sm) + (fit.has_code() ? " " : "? ");
    }
    return gpus;
  };
  EXPECT_EQ(served(entry(k_cubin, 80)), "80 86 87? ");
  EXPECT_EQ(served(entry(k_cubin, 100, k_a)), "100 ");
  EXPECT_EQ(served(entry(k_cubin, 100, k_f)), "100 103 ");
  EXPECT_EQ(served(entry(k_ptx, 90)), "90 100 103 120 ");
  EXPECT_EQ(served(entry(k_ptx, 90, k_a)), "90 ");
  EXPECT_EQ(served(entry(k_ptx, 100, k_f)), "100 103 ");
  EXPECT_EQ(served(entry(k_lto, 90)), "");
  EXPECT_EQ(served(entry(k_ptx, 120, 0, 807), 12080), "120 ");
  EXPECT_EQ(served(entry(k_ptx, 120, 0, 808), 12080), "");
  EXPECT_EQ(served(entry(k_ptx, 75) + entry(k_ptx, 86, 0, 901), 13000), "75 80 ");
  EXPECT_EQ(served(entry(k_cubin, 90, k_zstd), 12020), "");
}

TEST(Symbols, HaveANamespaceAndASpelling) {
  for (const auto& [symbol, name_space] : {std::pair("_ZNK2at6Tensor4itemEv", "at::"),
                                           {"_ZTVN5torch3jit4NodeE", "torch::"},
                                           {"_ZNSt6vectorIiE5clearEv", ""},
                                           {"_ZN9__gnu_cxx1fEv", ""},
                                           {"_Z4workv", ""},
                                           {"_Z1fN3c101TE", ""},
                                           {"ncclAllReduce", "nccl"},
                                           {"aoti_torch_empty", "aoti"},
                                           {"PyLong_Type", ""},
                                           {"dlsym", ""}})
    EXPECT_EQ(namespace_of(symbol), name_space) << symbol;
  EXPECT_EQ(demangled("_ZN3c106attachEl"), "c10::attach(long)");
  EXPECT_EQ(demangled("?attach@detail@c10@@YAXH@Z"), "c10::detail::attach");
  EXPECT_EQ(demangled("_Z!"), "_Z!");
}

TEST(Directory, KnowsWhereAMemberIsInstalledAndIsStoredWhole) {
  const auto directory = Directory::of({{.path = "b/Lib.so.1.2", .crc = 7, .size = 9},
                                        {.path = "a-1.data/platlib/a/x y\n.py"},
                                        {.path = "a-1.data/scripts/tool"},
                                        {.path = "b/lib.so.txt"}});
  std::vector<std::string> paths;
  for (const auto& member : directory.members)
    paths.push_back(member.installed_path() + (member.is_library() ? "!" : ""));
  EXPECT_THAT(paths, ElementsAre(".data/scripts/tool", "a/x y\n.py", "b/Lib.so.1.2!", "b/lib.so.txt"));
  EXPECT_EQ(Directory::parse(directory.to_string()).members, directory.members);
  EXPECT_THROW(Directory::parse("1 2 3 4 8 5 1 x\n"), Malformed);
}

}  // namespace
}  // namespace cumatrix::binaries
