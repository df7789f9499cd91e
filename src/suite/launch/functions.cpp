#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "suite/buffer.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/launch/occupancy_model.hpp"
#include "suite/resources.hpp"

// What the driver tells of the kernels of kernels/launch_functions.cu, and keeps for them.
namespace cumatrix::suite {
namespace {

constexpr int k_static_shared = 5000;

/// A kernel by both of its handles, of a library or a module of its own.
struct Subject {
  const char* name;
  CUfunction function = nullptr;
  CUkernel kernel = nullptr;

  int attribute(CUfunction_attribute which) const {
    int value = -2;
    driver().func_get_attribute(&value, which, function);
    return value;
  }
  int kernel_attribute(CUfunction_attribute which) const {
    int value = -2;
    driver().kernel_get_attribute(&value, which, kernel, k_device);
    return value;
  }
};

int device_has(CUdevice_attribute which) {
  return driver().attribute(which, k_device);
}

Occupancy occupancy_of(const Subject& subject, int threads, int dynamic) {
  static const Multiprocessor k_limits{device_has(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
                                       device_has(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
                                       device_has(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
                                       device_has(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
                                       device_has(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)};
  return model_occupancy(k_limits, threads, subject.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
                         subject.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) + dynamic);
}

void expect_within(int least, int most, int found, std::string_view what) {
  expect(found >= least && found <= most,
         fmt::format("{} is {}, expected {} to {}", what, found, least, most));
}

CUresult try_idle(Context& context, Launcher launcher, const Subject& subject, const Shape& shape) {
  const std::uint64_t zero = 0;
  return try_launch(context, launcher,
                    {subject.function, shape, pointers_to(zero, zero, zero, zero, zero, zero)});
}

void check_fixed_attributes(Context& context, const Subject& subject, int virtual_target) {
  const Driver& cu = driver();
  const bool bounded = std::string_view(subject.name) == "bounded";
  const int shared = bounded ? k_static_shared : 0;
  context.expect_equal(shared, subject.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                       "its static shared memory");
  context.expect_equal(48 * k_kib - shared,
                       subject.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
                       "its limit of dynamic shared memory");
  expect_within(bounded ? 1200 : 0, bounded ? 1456 : 256,
                subject.attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES), "its local memory");
  expect_within(bounded ? 400 : 0, 512, subject.attribute(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES),
                "its constant memory");
  context.expect_equal(virtual_target, subject.attribute(CU_FUNC_ATTRIBUTE_PTX_VERSION), "its PTX's target");
  const int sm = context.gpu().sm;
  expect_within(sm / 10 * 10, sm, subject.attribute(CU_FUNC_ATTRIBUTE_BINARY_VERSION), "its cubin's target");
  context.expect_equal(-1, subject.attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT),
                       "its carve-out");

  int threads = bounded ? 192 : 1024;
  while (threads > 32 && occupancy_of(subject, threads, 0).most == 0) threads -= 32;
  context.expect_equal(threads, subject.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                       "its largest block");
  expect_result(CUDA_SUCCESS,
                try_idle(context, Launcher::plain, subject, {.block = {static_cast<unsigned>(threads)}}),
                "a launch of that block");
  expect(try_idle(context, Launcher::plain, subject, {.block = {threads + 1U}}) != CUDA_SUCCESS,
         "a larger block is launched");
  context.wait();
  for (int which = 0; which <= CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT; ++which) {
    const auto attribute = static_cast<CUfunction_attribute>(which);
    context.expect_equal(subject.attribute(attribute), subject.kernel_attribute(attribute),
                         fmt::format("attribute {} by cuKernelGetAttribute", which));
  }

  const char* name = subject.name;
  if (cu.func_get_name) cu.func_get_name(&name, subject.function);
  expect(std::strcmp(name, subject.name) == 0, fmt::format("cuFuncGetName calls it {}", name));
  if (cu.kernel_get_name) cu.kernel_get_name(&name, subject.kernel);
  expect(std::strcmp(name, subject.name) == 0, fmt::format("cuKernelGetName calls it {}", name));
  if (!cu.kernel_get_param_info) return;
  constexpr std::array<std::array<int, 2>, 6> k_parameters{
      {{0, 8}, {8, 4}, {12, 1}, {16, 8}, {24, 2}, {26, 7}}};
  const std::size_t count = bounded ? k_parameters.size() : 2;
  std::size_t offset = 0;
  std::size_t size = 0;
  for (std::size_t i = 0; i < count; ++i) {
    cu.kernel_get_param_info(subject.kernel, i, &offset, &size);
    context.expect_equal(k_parameters.at(i)[0], static_cast<std::int64_t>(offset),
                         fmt::format("parameter {}'s offset", i));
    context.expect_equal(k_parameters.at(i)[1], static_cast<std::int64_t>(size),
                         fmt::format("parameter {}'s size", i));
  }
  expect_result(CUDA_ERROR_INVALID_VALUE,
                cu.kernel_get_param_info.attempt(subject.kernel, count, &offset, &size),
                "asking for a parameter past the last");
  expect_result(CUDA_ERROR_INVALID_VALUE,
                cu.func_get_param_info.attempt(subject.function, count, &offset, &size),
                "asking its function for that one");
}

std::size_t CUDA_CB shared_by_threads(int threads) {
  return std::size_t{40} * threads;
}

/// No size of block that is allowed may fit more threads than the one that the driver suggests.
void check_suggestion(Context& context, const Subject& subject, int dynamic, int limit, bool by_threads) {
  int grid = 0;
  int block = 0;
  driver().occupancy_max_potential_block_size(&grid, &block, subject.function,
                                              by_threads ? shared_by_threads : nullptr, dynamic, limit);
  const int largest =
      std::min(limit == 0 ? 1024 : limit, subject.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  expect_within(1, largest, block, "the suggested block");
  const auto fit = [&](int threads) {
    return occupancy_of(subject, threads,
                        by_threads ? static_cast<int>(shared_by_threads(threads)) : dynamic);
  };
  const int multiprocessors = context.gpu().multiprocessors;
  expect_within(fit(block).least * multiprocessors, fit(block).most * multiprocessors, grid,
                "the suggested grid");
  for (int threads = 32; threads <= largest; threads += 32) {
    expect(threads * fit(threads).least <= block * fit(block).most,
           fmt::format("blocks of {} threads are suggested, but more threads fit in blocks of {}", block,
                       threads));
  }
}

void check_occupancy(Context& context, Case& current, const Subject& subject) {
  const Driver& cu = driver();
  Random& random = current.random;
  const int room = subject.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  const int threads =
      random.between(1, subject.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) >> random.below(4));
  const int dynamic = random.one_in(4) ? 0 : random.between(0, room >> random.below(4));
  current.description = fmt::format("{} in blocks of {} threads and {} bytes of dynamic shared memory",
                                    subject.name, threads, dynamic);
  const Occupancy model = occupancy_of(subject, threads, dynamic);
  int blocks = -1;
  cu.occupancy_max_active_blocks(&blocks, subject.function, threads, dynamic);
  expect_within(model.least, model.most, blocks, "the number of blocks that fit");
  int with_flags = -1;
  cu.occupancy_max_active_blocks_with_flags(&with_flags, subject.function, threads, dynamic, random.below(2));
  context.expect_equal(blocks, with_flags, "that number, asked with flags");
  cu.occupancy_max_active_blocks(&with_flags, subject.function, threads, room + 1 + random.below(k_kib));
  context.expect_equal(0, with_flags, "the number that fit with more shared memory than the kernel may have");
  check_suggestion(context, subject, dynamic, random.one_in(3) ? 0 : random.between(32, 1024),
                   random.one_in(3));

  // Drivers differ in whether they allow for what is reserved.
  const int wanted = random.between(1, std::max(blocks, 1));
  const int slack = device_has(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK) + 256;
  const int share = device_has(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / wanted -
                    subject.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  std::size_t available = 0;
  cu.occupancy_available_dynamic_smem_per_block(&available, subject.function, wanted, threads);
  expect_within(std::min(share, room) - slack, share, static_cast<int>(available),
                fmt::format("the dynamic shared memory left to each of {} blocks", wanted));
}

void check_clusters_that_fit(Context& context, Case& current, const Subject& subject) {
  const unsigned size = 1U << current.index % (context.gpu().multiprocessors >= 100 ? 4 : 2);
  const unsigned threads = current.random.pick({256U, 512U, 1024U});
  const unsigned dynamic = current.random.below(2) * 100 * k_kib;
  current.description =
      fmt::format("clusters of {} blocks of {} threads and {} bytes", size, threads, dynamic);
  const unsigned across = size > 1 ? 1 + current.random.below(2) : 1;
  Launch launch{.shape = {.grid = {size / across, across},
                          .block = {threads},
                          .shared = std::min<unsigned>(
                              dynamic, subject.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))},
                .attributes = {{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value = {.clusterDim = {size / across, across, 1}}}}};
  const CUlaunchConfig config = launch.config();
  int clusters = 0;
  driver().occupancy_max_active_clusters(&clusters, subject.function, &config);
  const Occupancy model =
      occupancy_of(subject, static_cast<int>(threads), static_cast<int>(launch.shape.shared));
  const int multiprocessors = context.gpu().multiprocessors;
  // A cluster lies within one group of multiprocessors, which leaves some over.
  expect_within(model.least * multiprocessors * 3 / 4, model.most * multiprocessors,
                clusters * static_cast<int>(size), "the number of blocks in the clusters that fit");
}

/// What a subject was last told, by each of its handles. What is set on the function wins from then on.
struct Settings {
  std::map<CUfunction_attribute, int> of_kernel;
  std::map<CUfunction_attribute, int> of_function;
};

void change_setting(Context& context, Case& current, const Subject& subject, Settings& settings,
                    bool by_kernel) {
  const Driver& cu = driver();
  Random& random = current.random;
  const int most = device_has(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                   subject.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  const std::array<std::pair<CUfunction_attribute, int>, 4> choices{
      {{CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        random.pick({0, most, random.between(1, most), random.between(1, most)})},
       {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, random.pick({-1, 0, 100, random.between(1, 99)})},
       {CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, random.between(0, 1)},
       {CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, random.between(0, 2)}}};
  const auto [which, value] = choices.at(random.below(context.gpu().sm >= 90 && random.one_in(2) ? 4 : 2));
  current.description =
      fmt::format("after attribute {} of {} was set to {} by its {}", fmt::underlying(which), subject.name,
                  value, by_kernel ? "kernel" : "function");
  const auto set = [&](CUfunction_attribute attribute, int to) {
    return by_kernel ? cu.kernel_set_attribute.attempt(attribute, to, subject.kernel, k_device)
                     : cu.func_set_attribute.attempt(subject.function, attribute, to);
  };
  expect_result(CUDA_SUCCESS, set(which, value), "that");
  (by_kernel ? settings.of_kernel : settings.of_function)[which] = value;
  expect_result(CUDA_ERROR_INVALID_VALUE, set(CU_FUNC_ATTRIBUTE_NUM_REGS, 32), "setting its registers");
  expect_result(CUDA_ERROR_INVALID_VALUE, set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most + 1),
                "allowing it more shared memory than is left");
}

void expect_settings(Context& context, const Subject& subject, const Settings& settings) {
  auto in_force = settings.of_function;
  in_force.insert(settings.of_kernel.begin(), settings.of_kernel.end());
  for (const auto& [which, value] : in_force) {
    const std::string what = fmt::format("attribute {} of {}", fmt::underlying(which), subject.name);
    context.expect_equal(value, subject.attribute(which), what);
    if (settings.of_kernel.contains(which))
      context.expect_equal(settings.of_kernel.at(which), subject.kernel_attribute(which), what + "'s kernel");
  }
  const auto limit =
      static_cast<unsigned>(subject.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
  expect_result(CUDA_SUCCESS, try_idle(context, Launcher::plain, subject, {.shared = limit}),
                "a launch at its limit of shared memory");
  expect_result(CUDA_ERROR_INVALID_VALUE, try_idle(context, Launcher::plain, subject, {.shared = limit + 1}),
                "a launch past that limit");
}

/// By the kernels' handles alone at first.
void check_settable_attributes(Context& context, Case& current, std::span<const Subject> subjects) {
  std::vector<Settings> settings(subjects.size());
  for (const Subject& subject : subjects)
    driver().kernel_set_cache_config(subject.kernel, static_cast<CUfunc_cache>(current.random.below(4)),
                                     k_device);
  for (int turn = 0; turn < 120; ++turn) {
    const std::size_t one = current.random.below(subjects.size());
    change_setting(context, current, subjects[one], settings[one], turn < 40 || current.random.one_in(3));
    for (std::size_t i = 0; i < subjects.size(); ++i) expect_settings(context, subjects[i], settings[i]);
  }
  context.wait();
}

}  // namespace

void check_functions(Context& context) {
  const Driver& cu = driver();
  Resources resources(context);
  const KernelUnit& unit = kernel_unit("launch_functions");
  const std::string image = context.gpu().can_load_embedded()
                                ? std::string(unit.image)
                                : context.gpu().compiler().image(unit, context.gpu().sm, {});
  CUlibrary library = nullptr;
  cu.library_load_data(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  resources.defer(cu.library_unload, library);
  std::array subjects{Subject{"lean"}, Subject{"bounded"}, Subject{"crowded"}};
  for (Subject& subject : subjects) {
    cu.library_get_kernel(&subject.kernel, library, subject.name);
    cu.kernel_get_function(&subject.function, subject.kernel);
  }
  const auto for_subjects = [&](std::size_t turns, const std::function<void(Case&, const Subject&)>& body) {
    context.for_cases(turns * subjects.size(),
                      [&](Case& current) { body(current, subjects.at(current.index % subjects.size())); });
  };

  const Buffer target(context, sizeof(int));
  context.launch(subjects[0].function, {}, target.address(), 1U);
  int virtual_target = 0;
  std::memcpy(&virtual_target, target.read().data(), sizeof virtual_target);
  for (const Launcher launcher : {Launcher::plain, Launcher::extended, Launcher::cooperative}) {
    context.for_cases(1, [&](Case& current) {
      current.description =
          fmt::format("{} of a library's kernel, with no function asked for", name_of(launcher));
      const Buffer out(context, sizeof(int));
      const CUdeviceptr address = out.address();
      launch_by(context, launcher,
                {reinterpret_cast<CUfunction>(subjects[0].kernel), {}, pointers_to(address, virtual_target)});
      out.expect(target.read(), "what it wrote");
    });
  }
  for_subjects(1, [&](Case& current, const Subject& subject) {
    current.description = fmt::format("the attributes of {}", subject.name);
    check_fixed_attributes(context, subject, virtual_target);
    CUmodule module = nullptr;
    cu.func_get_module(&module, context.kernel(unit.name, subject.name));
    expect(module == context.module(unit.name), "it tells of another module");
  });

  for (const Subject& subject : subjects) {
    cu.kernel_set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                            device_has(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                                subject.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                            subject.kernel, k_device);
  }
  for_subjects(60,
               [&](Case& current, const Subject& subject) { check_occupancy(context, current, subject); });
  if (context.gpu().sm >= 90)
    context.for_cases(12, [&](Case& current) { check_clusters_that_fit(context, current, subjects[0]); });
  context.for_cases(1, [&](Case& current) { check_settable_attributes(context, current, subjects); });
}

}  // namespace cumatrix::suite
