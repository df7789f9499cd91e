// Each way to load code, and the variables of what was loaded.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <vector>

#include "suite/buffer.hpp"
#include "suite/resources.hpp"
#include "suite/stack/checks.hpp"

namespace cumatrix::suite {
namespace {

constexpr std::size_t k_table_words = 48;
constexpr std::uintptr_t k_few_registers = 32;

/// PTX of our own, so that each program differs and no NVRTC is needed. Its kernel multiplies a table by a
/// constant. It reads all before it writes any, which takes more than k_few_registers unless it is told not
/// to.
struct TableProgram {
  std::vector<std::uint32_t> table;
  std::uint32_t factor;

  explicit TableProgram(Random& random)
      : table(k_table_words), factor(static_cast<std::uint32_t>(random.next()) | 1) {
    for (std::uint32_t& word : table) word = static_cast<std::uint32_t>(random.next());
  }

  std::string ptx() const {
    std::string loads;
    std::string stores;
    for (std::size_t i = 0; i < table.size(); ++i) {
      loads += fmt::format("ld.volatile.global.u32 %r{}, [table+{}];\n", i, 4 * i);
      stores += fmt::format("mul.lo.u32 %r{0}, %r{0}, %factor;\nst.volatile.global.u32 [%out+{1}], %r{0};\n",
                            i, 4 * i);
    }
    return fmt::format(
        ".version 7.0\n.target sm_70\n.address_size 64\n"
        ".visible .global .align 4 .u32 table_before[3];\n"
        ".visible .global .align 4 .u32 table[{0}] = {{{1}}};\n"
        ".visible .const .align 4 .u32 factor = {2};\n"
        ".visible .entry multiply(.param .u64 out) {{\n.reg .b32 %r<{0}>, %factor;\n.reg .b64 %out;\n"
        "ld.param.u64 %out, [out];\ncvta.to.global.u64 %out, %out;\nld.const.u32 %factor, "
        "[factor];\n{3}{4}ret;\n}}\n",
        table.size(), fmt::join(table, ", "), factor, loads, stores);
  }
};

/// A module or a library, and the model of its variables.
struct LoadedProgram {
  std::string how;
  TableProgram model;
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  bool few_registers = false;

  CUresult find(CUdeviceptr* address, std::size_t* size, const char* name) const {
    return module ? driver().module_get_global.attempt(address, size, module, name)
                  : driver().library_get_global.attempt(address, size, library, name);
  }

  Region variable(Context& context, const char* name, std::size_t size) const {
    Region region;
    expect_result(CUDA_SUCCESS, find(&region.address, &region.size, name),
                  fmt::format("asking for `{}`", name));
    context.expect_equal(static_cast<std::int64_t>(size), static_cast<std::int64_t>(region.size),
                         fmt::format("the size of `{}`", name));
    return region;
  }

  CUfunction function() const {
    CUfunction found = nullptr;
    if (module) {
      driver().module_get_function(&found, module, "multiply");
    } else {
      CUkernel kernel = nullptr;
      driver().library_get_kernel(&kernel, library, "multiply");
      driver().kernel_get_function(&found, kernel);
    }
    return found;
  }
};

/// Holds the variables and the kernel to the model, and then writes new values.
void verify_and_change(Context& context, LoadedProgram& loaded, Random& random) {
  const Region table = loaded.variable(context, "table", 4 * k_table_words);
  const Region factor = loaded.variable(context, "factor", 4);
  context.expect_bytes(Bytes(12), download(context, loaded.variable(context, "table_before", 12)),
                       "a variable with no initial value");
  context.expect_bytes(bytes_of(loaded.model.table), download(context, table), "`table`");
  CUdeviceptr address = 0;
  expect_result(CUDA_SUCCESS, loaded.find(&address, nullptr, "table"), "asking for an address alone");
  expect(address == table.address, "`table` has moved");
  expect_result(CUDA_ERROR_NOT_FOUND, loaded.find(&address, nullptr, "tabl"),
                "asking for a variable that is not there");

  int registers = 0;
  driver().func_get_attribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, loaded.function());
  expect(!loaded.few_registers || registers <= static_cast<int>(k_few_registers),
         fmt::format("the kernel has {} registers, and CU_JIT_MAX_REGISTERS was {}", registers,
                     k_few_registers));
  std::vector<std::uint32_t> products = loaded.model.table;
  for (std::uint32_t& word : products) word *= loaded.model.factor;
  const Buffer out(context, table.size);
  context.launch(loaded.function(), {}, out.address());
  out.expect(bytes_of(products), "the kernel's output");

  loaded.model = TableProgram(random);
  upload(context, table, bytes_of(loaded.model.table));
  upload(context, factor, bytes_of(std::vector{loaded.model.factor}));
}

std::string link_file(Context& context, const Path& file) {
  Resources resources(context);
  CUjit_option option = CU_JIT_MAX_REGISTERS;
  void* value = reinterpret_cast<void*>(k_few_registers);
  CUlinkState state = nullptr;
  driver().link_create(1, &option, &value, &state);
  resources.defer(driver().link_destroy, state);
  driver().link_add_file(state, CU_JIT_INPUT_PTX, file.string().c_str(), 0, nullptr, nullptr);
  void* cubin = nullptr;
  std::size_t size = 0;
  driver().link_complete(state, &cubin, &size);
  return {static_cast<const char*>(cubin), size};
}

void check_loaded_programs(Context& context, Case& current, const Path& path) {
  const Driver& cu = driver();
  const std::string file = path.string();
  Resources resources(context);
  std::vector<LoadedProgram> all;
  const auto from_file = [&](const std::string& form, const TableProgram& program, bool few_registers) {
    current.description = "loading " + form;
    cu.module_load(&all.emplace_back(LoadedProgram{form + " by cuModuleLoad", program}).module, file.c_str());
    resources.defer(cu.module_unload, all.back().module);
    all.back().few_registers = few_registers;
    cu.library_load_from_file(
        &all.emplace_back(LoadedProgram{form + " by cuLibraryLoadFromFile", program}).library, file.c_str(),
        nullptr, nullptr, 0, nullptr, nullptr, 0);
    resources.defer(cu.library_unload, all.back().library);
    all.back().few_registers = few_registers;
    // A library may read its file as late as its first use.
    all.back().function();
  };
  // One path holds one program after another.
  const TableProgram first(current.random);
  const std::string ptx = first.ptx();
  write_file(path, ptx);
  from_file("a file of PTX", first, false);
  const TableProgram second(current.random);
  write_file(path, second.ptx());
  const std::string cubin = link_file(context, path);
  write_file(path, cubin);
  from_file("the file that cuLinkAddFile's PTX gave", second, true);
  for (int twice = 0; twice < 2; ++twice)
    all.push_back({"a cubin by cuModuleLoadData", second, resources.module(cubin.data())});

  CUjit_option option = CU_JIT_MAX_REGISTERS;
  void* value = reinterpret_cast<void*>(k_few_registers);
  all.push_back({.how = "PTX by cuLibraryLoadData with an option", .model = first, .few_registers = true});
  cu.library_load_data(&all.back().library, ptx.c_str(), &option, &value, 1, nullptr, nullptr, 0);
  resources.defer(cu.library_unload, all.back().library);

  // All are changed before any is read again, so two that share their variables show.
  for (const char* round : {"as loaded", "after a write"}) {
    for (LoadedProgram& loaded : all) {
      current.description = fmt::format("{}, {}", loaded.how, round);
      verify_and_change(context, loaded, current.random);
      context.count(1);
    }
  }
}

void check_refused_code(Context& context, Case& current, const Path& path) {
  current.description = "code that must be refused";
  const Driver& cu = driver();
  const std::string file = path.string();
  CUmodule module = nullptr;
  expect_result(CUDA_ERROR_FILE_NOT_FOUND, cu.module_load.attempt(&module, file.c_str()),
                "cuModuleLoad of no file");
  CUlibrary library = nullptr;
  expect(cu.library_load_from_file.attempt(&library, file.c_str(), nullptr, nullptr, 0, nullptr, nullptr,
                                           0) != CUDA_SUCCESS,
         "cuLibraryLoadFromFile loaded a file that is not there");

  std::array<char, 2048> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  Resources resources(context);
  CUlinkState state = nullptr;
  cu.link_create(options.size(), options.data(), values.data(), &state);
  resources.defer(cu.link_destroy, state);
  expect(cu.link_add_file.attempt(state, CU_JIT_INPUT_PTX, file.c_str(), 0, nullptr, nullptr) != CUDA_SUCCESS,
         "cuLinkAddFile took a file that is not there");
  write_file(path, ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry bad() { bra nowhere; }\n");
  expect_result(CUDA_ERROR_INVALID_PTX,
                cu.link_add_file.attempt(state, CU_JIT_INPUT_PTX, file.c_str(), 0, nullptr, nullptr),
                "cuLinkAddFile of bad PTX");
  expect(std::string_view(log.data()).find("nowhere") != std::string_view::npos,
         fmt::format("the error log does not name the fault: '{}'", log.data()));
}

}  // namespace

void check_modules(Context& context) {
  const TemporaryFolder folder;
  context.for_cases(
      1, [&](Case& current) { check_loaded_programs(context, current, folder.path() / "a program"); });
  context.for_cases(
      1, [&](Case& current) { check_refused_code(context, current, folder.path() / "no program"); });
}

}  // namespace cumatrix::suite
