#include <utility>

#include "model/catalogue_parts.hpp"

namespace cumatrix {
namespace {

constexpr int k_orin = 87;

std::string needs_native_linux(const Stack& stack) {
  if (stack.declared.wsl) return "WSL does not support it";
  return stack.declared.os == Os::windows ? "Windows does not support it" : "";
}

std::string not_on_vgpu(const Stack& stack) {
  return stack.declared.partition == "vgpu" ? "a vGPU (GPU_PARTITION: vgpu) may lack it" : "";
}

std::string lacks_pools(const Stack& stack) {
  return stack.declared.driver_mode == "TCC" ? "the TCC driver has no stream-ordered allocator"
                                             : not_on_vgpu(stack);
}

std::string lacks_mappings(const Stack& stack) {
  return stack.declared.driver_mode == "TCC" ? "the TCC driver has no virtual memory management"
                                             : not_on_vgpu(stack);
}

/// Pages that move while both the CPU and the GPU are at work.
std::string lacks_migration(const Stack& stack) {
  if (stack.declared.sm == k_orin) return "Orin does not support it";
  const std::string platform = needs_native_linux(stack);
  return platform.empty() ? not_on_vgpu(stack) : platform;
}

std::string lacks_sharing(const Stack& stack) {
  if (stack.exclusive) return "in its exclusive compute mode, the GPU serves one process at a time";
  if (stack.declared.sm == k_orin) return "Orin does not support it";
  return stack.declared.wsl ? "WSL does not support it" : lacks_mappings(stack);
}

std::string lacks_green_contexts(const Stack& stack) {
  if (stack.declared.partition == "mig") return "a MIG slice (GPU_PARTITION: mig) may be too small to split";
  const std::string platform = needs_native_linux(stack);
  return platform.empty() ? not_on_vgpu(stack) : platform;
}

/// Driver calls are its subject, and it runs no kernel.
CatalogueEntry calls_only(std::string_view id, std::string_view summary, Needs needs = {}) {
  return {id, summary, {Route::driver}, std::move(needs)};
}

/// Driver calls are its subject, and kernels that are checked elsewhere serve it.
CatalogueEntry run_once(std::string_view id, std::string_view summary, Needs needs = {}) {
  needs.kernels = true;
  return calls_only(id, summary, std::move(needs));
}

CatalogueEntry run_by_each_route(std::string_view id, std::string_view summary, Needs needs = {}) {
  return {.id = id, .summary = summary, .needs = std::move(needs)};
}

}  // namespace

std::vector<CatalogueEntry> basic_entries() {
  return {
      calls_only("stack.driver", "A real driver loads, and agrees with itself"),
      calls_only("stack.machine", "The machine is the one that the cell declares"),
      calls_only("stack.capabilities", "The device admits to each limit and feature that it must have"),
      {"stack.toolkit",
       "NVRTC and its companions are of the cell's CUDA, and fit each other",
       {Route::nvrtc}},
      calls_only("stack.entry-points", "Each entry point is there, with the ABI that was asked for"),
      run_by_each_route("stack.code-forms", "Cubins and PTX load and run, or are refused as predicted"),
      run_once("stack.loading-modes", "So they do in the other loading mode, without the JIT cache"),
      {"stack.linking", "The driver links separate units of PTX and of cubin", {Route::nvrtc}},
      {"stack.jit-link",
       "nvJitLink links PTX, cubins and LTO-IR",
       {Route::nvrtc},
       {.packages = {{k_nvjitlink_package}}}},
      calls_only("stack.modules", "Code loads from memory and from files, with variables of its own",
                 {.since = 2}),
      calls_only("stack.contexts", "Contexts keep their limits, their memory and their order", {.since = 2}),
      calls_only("stack.self-test", "Planted wrong bytes are reported, and no check is missing"),

      run_once("memory.allocations", "Allocations are aligned, distinct and described correctly"),
      run_once("memory.pointers", "The driver says what an address is", {.since = 2}),
      run_once("memory.large", "Sizes and offsets beyond 32 bits hold"),
      calls_only("memory.copies", "Copies touch exactly their range, between all kinds of memory"),
      calls_only("memory.pitched-copies", "2-D and 3-D copies touch exactly their box"),
      calls_only("memory.batch-copies", "Batched copies work in each ABI", {.driver_cuda = 12080}),
      calls_only("memory.fills", "8-, 16- and 32-bit fills touch exactly their range"),
      calls_only("memory.arrays", "Arrays and mipmaps are as asked for, and copies touch exactly their box",
                 {.since = 2}),
      run_once("memory.textures", "Textures address, convert and filter as they were told to", {.since = 2}),
      run_once("memory.surfaces", "Surfaces read and write their array", {.since = 2}),
      run_by_each_route("memory.access", "Loads and stores of 1 to 16 bytes work in each state space"),
      run_by_each_route("memory.atomics", "Contended atomics are exact at each scope"),
      run_by_each_route("memory.async-copies", "cp.async copies, and pads with zeros", {.sm = 80}),
      run_once("memory.pools", "Pools respect stream order, and count what they hold",
               {.excuse = lacks_pools}),
      calls_only("memory.pool-settings",
                 "Each pool keeps its settings and counts, and the current one serves",
                 {.excuse = lacks_pools, .since = 2}),
      run_once("memory.host-pools", "So do pools of host and of managed memory",
               {.driver_cuda = 13000, .excuse = lacks_migration}),
      calls_only("memory.address-space", "Address space comes back", {.excuse = lacks_pools}),
      calls_only("memory.leaks", "Whatever takes device memory gives it back", {.since = 2}),
      run_once("memory.mappings", "Virtual mappings alias, grow and move", {.excuse = lacks_mappings}),
      run_once("memory.protection", "A store to a read-only mapping faults",
               {.faults = true, .excuse = lacks_mappings}),
      run_once("memory.managed", "Managed data survives migration", {.excuse = lacks_migration}),
      run_once("memory.managed-ranges", "Advice, prefetches and discards act on exactly their pages",
               {.excuse = lacks_migration, .since = 2}),
      run_once("memory.sharing", "Another process sees the same bytes", {.excuse = lacks_sharing}),
      run_once("memory.peers", "GPUs copy to each other, and grant and revoke access", {.gpu_count = 2}),
      run_by_each_route("memory.bandwidth", "A large copy by a kernel is exact; speeds are reported"),

      run_by_each_route("launch.shapes", "Every thread runs once, and illegal shapes are refused"),
      run_by_each_route("launch.arguments", "Arguments arrive intact"),
      run_by_each_route("launch.large-arguments", "32764 bytes of arguments arrive intact",
                        {.driver_cuda = 12010, .nvrtc = "12.1"}),
      run_by_each_route("launch.shared-memory",
                        "A block gets the shared memory that it asks for, up to the limit"),
      run_by_each_route("launch.warps", "Shuffles, votes and barriers are exact, in partial warps too"),
      run_once("launch.streams", "Random programs of streams, events, copies and waits keep their order"),
      run_once("launch.value-waits", "Waits for values in memory order work", {.excuse = needs_native_linux}),
      run_once("launch.default-streams", "The null stream has the meaning that was asked for"),
      run_once("launch.settings", "Streams, events and graphs keep what they are told, and tell it back",
               {.since = 2}),
      run_once("launch.functions", "Kernels' attributes and occupancy are those of their code", {.since = 2}),
      run_by_each_route("launch.cooperative", "A whole grid synchronises, up to the occupancy limit"),
      run_by_each_route("launch.clusters", "Clusters have ranks, a barrier and each other's shared memory",
                        {.sm = 90}),
      run_once("launch.graphs", "Random graphs, built, captured, cloned and updated, keep their order"),
      run_once("launch.graph-memory", "A graph's own allocations hold their data", {.excuse = lacks_pools}),
      run_by_each_route("launch.graph-conditions", "Conditional nodes run as often as they should",
                        {.driver_cuda = 12030, .nvrtc = "12.3"}),
      run_by_each_route("launch.dependent", "A dependent launch sees all that its producer wrote",
                        {.sm = 90}),
      run_once("launch.green-contexts", "A green context keeps to its multiprocessors",
               {.sm = 90, .driver_cuda = 12040, .excuse = lacks_green_contexts}),
      run_by_each_route("launch.arithmetic", "Arithmetic and conversions are correctly rounded"),
      run_once("launch.faults", "A trap and a bad address are reported", {.faults = true}),
      run_once("launch.latency", "A long run of launches is exact; their latency is reported"),
  };
}

}  // namespace cumatrix
