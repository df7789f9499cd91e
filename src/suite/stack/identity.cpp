#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/judge/machine_fit.hpp"
#include "suite/buffer.hpp"
#include "suite/driver_nvml.hpp"
#include "suite/resources.hpp"
#include "suite/stack/checks.hpp"

namespace cumatrix::suite {
namespace {

/// What `compare` throws, or nothing.
template <typename Compare>
std::string complaint_of(const Compare& compare) {
  try {
    compare();
  } catch (const Failure& failure) {
    return failure.what();
  }
  return {};
}

/// A byte that is changed on the device, in the buffer or in a guard, must be reported, and by its place.
void check_planted_byte(Context& context, Case& current, std::size_t size, std::ptrdiff_t offset) {
  current.description = fmt::format("a wrong byte at offset {} of a buffer of {}", offset, size);
  const Bytes contents = current.random.bytes(size);
  const Buffer buffer(context, contents);
  buffer.expect(contents, "the buffer before the change");

  const bool inside = offset >= 0 && static_cast<std::size_t>(offset) < size;
  const auto wrong =
      static_cast<std::uint8_t>((inside ? contents[offset] : k_poison) ^ 1 << current.random.below(8));
  driver().memset_d8_async(buffer.address() + offset, wrong, 1, context.stream());
  const std::string complaint = complaint_of([&] { buffer.expect(contents, "the buffer"); });
  const std::size_t place = offset < 0 ? Buffer::k_guard + offset : offset - (inside ? 0 : size);
  expect(complaint.find(fmt::format("byte {} of", place)) != std::string::npos,
         complaint.empty() ? "it went unnoticed" : "it was reported as: " + complaint);
}

/// Each entry of the catalogue for this program has code, and all code has an entry.
void check_catalogue(Context& context) {
  std::multiset<std::string_view> coded;
  for (const auto& family : {stack_checks, memory_checks, launch_checks, tma_checks}) {
    for (const Check& check : family()) coded.insert(check.id);
  }
  for (const CatalogueEntry& entry : catalogue()) {
    if (entry.routes == std::vector{Route::python}) continue;
    context.expect_equal(1, static_cast<std::int64_t>(coded.erase(entry.id)),
                         fmt::format("the number of checks named {}", entry.id));
  }
  if (!coded.empty())
    throw Failure(fmt::format("{} is not in the catalogue, so it never runs", *coded.begin()));

  const Stack stack = Stack::found(context.gpu().machine(), context.gpu().packages());
  const std::vector<Expectation> expected = expectations(stack);
  const std::vector<CheckResult> silent = hold_to_catalogue({}, stack);
  context.expect_equal(
      std::count_if(expected.begin(), expected.end(), [](const Expectation& one) { return one.must_run(); }),
      std::count_if(silent.begin(), silent.end(), [](const CheckResult& one) { return one.is_bad(); }),
      "the number of checks that are missed when none has a result");
}

/// Libraries put these into their exceptions, and programs look for some of them there.
void check_error_texts() {
  const std::map<int, std::pair<std::string_view, std::string_view>> known{
      {0, {"CUDA_SUCCESS", "no error"}},
      {1, {"CUDA_ERROR_INVALID_VALUE", "invalid argument"}},
      {2, {"CUDA_ERROR_OUT_OF_MEMORY", "out of memory"}},
      {101, {"CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"}},
      {209, {"CUDA_ERROR_NO_BINARY_FOR_GPU", "no kernel image"}},
      {222, {"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "unsupported toolchain"}},
      {400, {"CUDA_ERROR_INVALID_HANDLE", "invalid resource handle"}},
      {600, {"CUDA_ERROR_NOT_READY", "not ready"}},
      {700, {"CUDA_ERROR_ILLEGAL_ADDRESS", "illegal memory access"}},
      {801, {"CUDA_ERROR_NOT_SUPPORTED", "not supported"}},
      {900, {"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "capturing"}},
      {999, {"CUDA_ERROR_UNKNOWN", "unknown error"}}};
  std::set<std::string_view> names;
  for (int code = 0; code <= CUDA_ERROR_UNKNOWN + 1; ++code) {
    const char* name = nullptr;
    const char* text = nullptr;
    const CUresult named = driver().get_error_name.attempt(static_cast<CUresult>(code), &name);
    const CUresult told = driver().get_error_string.attempt(static_cast<CUresult>(code), &text);
    const auto expected = known.find(code);
    if (code > CUDA_ERROR_UNKNOWN || (named != CUDA_SUCCESS && expected == known.end())) {
      expect(named == CUDA_ERROR_INVALID_VALUE && told == named,
             fmt::format("{} is no error, yet it has a name or a text", code));
      continue;
    }
    expect(name && text && names.insert(name).second,
           fmt::format("error {} has no text, or no name of its own", code));
    expect(expected == known.end() ||
               (name == expected->second.first &&
                std::string_view(text).find(expected->second.second) != std::string_view::npos),
           fmt::format("error {} is said to be {}: {}", code, name, text));
  }
}

/// As nvidia-smi and CUDA_VISIBLE_DEVICES spell it, without the prefix.
std::string device_uuid() {
  CUuuid uuid{};
  driver().device_get_uuid(&uuid, k_device);
  std::string text;
  for (const char byte : uuid.bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  for (const std::size_t dash : {20, 16, 12, 8}) text.insert(dash, "-");
  return text;
}

}  // namespace

void check_driver(Context& context) {
  const Driver& cu = driver();
  const Machine& machine = context.gpu().machine();
  context.note("library", machine.driver_path);
  context.count(1);

  int version = 0;
  cu.driver_get_version(&version);
  context.expect_equal(cu.cuda_version(), version,
                       "the CUDA version by cuGetProcAddress's cuDriverGetVersion");
  // A forward-compatibility package makes the library newer than the kernel's driver, but nothing makes it
  // older.
  const int of_branch = HardwareFacts::built_in().cuda_of_driver(machine.driver);
  expect(version >= of_branch,
         fmt::format("{} supports CUDA {}, but driver {} comes with {}", machine.driver_path,
                     cuda_version_text(version), machine.driver, cuda_version_text(of_branch)));
  check_error_texts();

  CUdevice device = 0;
  expect_result(CUDA_ERROR_INVALID_DEVICE, cu.device_get.attempt(&device, machine.gpu_count),
                "cuDeviceGet beyond the last GPU");
  cu.device_get(&device, machine.gpu_count - 1);
  std::array<char, 32> bus{};
  cu.device_get_pci_bus_id(bus.data(), static_cast<int>(bus.size()) - 1, k_device);
  cu.device_get_by_pci_bus_id(&device, bus.data());
  context.expect_equal(k_device, device, fmt::format("the device at {}", bus.data()));
  const std::string uuid = device_uuid();
  context.note("uuid", uuid);
  expect(!nvml_denies_uuid(uuid), fmt::format("NVML knows no GPU with the UUID {}", uuid));
  CUdevResource all{};
  if (cu.device_get_dev_resource.attempt(k_device, &all, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS) {
    context.expect_equal(all.sm.smCount, context.gpu().multiprocessors, "the attribute MULTIPROCESSOR_COUNT");
  }

  std::size_t free = 0;
  std::size_t total = 0;
  cu.mem_get_info(&free, &total);
  context.expect_equal(static_cast<std::int64_t>(machine.memory), static_cast<std::int64_t>(total),
                       "cuMemGetInfo's total memory");
  expect(free > 0 && free <= total, fmt::format("{} bytes of {} are said to be free", free, total));

  unsigned flags = 0;
  int active = 0;
  cu.device_primary_ctx_get_state(k_device, &flags, &active);
  context.expect_equal(1, active, "whether the primary context is active");
}

void check_machine(Context& context) {
  for (const auto& [name, value] : current_environment()) {
    if (name.starts_with("CUDA_")) context.note(name, value);
  }
  const std::vector<std::string> differences =
      judge::mismatches(context.gpu().declared(), context.gpu().machine());
  if (!differences.empty()) throw BadRunner(join(differences, "; "));

  int count = 0;
  driver().device_get_count(&count);
  context.expect_equal(context.gpu().machine().gpu_count, count,
                       "the number of GPUs, now that one is in use,");
  context.count(1);
}

void check_self(Context& context) {
  check_catalogue(context);
  constexpr std::ptrdiff_t k_size = 1001;
  constexpr auto k_guard = static_cast<std::ptrdiff_t>(Buffer::k_guard);
  const std::ptrdiff_t anywhere = context.random().below(k_size);
  for (const std::ptrdiff_t offset : {-k_guard, std::ptrdiff_t{-1}, std::ptrdiff_t{0}, anywhere, k_size - 1,
                                      k_size, k_size + k_guard - 1}) {
    context.for_cases(1, [&](Case& current) { check_planted_byte(context, current, k_size, offset); });
  }
}

}  // namespace cumatrix::suite
