#include <fmt/format.h>

#include <array>
#include <optional>
#include <vector>

#include "suite/memory/checks.hpp"
#include "suite/memory/kernel_model.hpp"
#include "suite/patterns.hpp"
#include "suite/stack/capabilities.hpp"

namespace cumatrix::suite {
namespace {

/// A range whose pages show a few physical ones, and the model of what each of those holds.
class PageTable {
public:
  static constexpr unsigned k_pages = 4;
  static constexpr unsigned k_frames = 3;

  PageTable(Context& context, Resources& resources)
      : m_context(context), m_page(mapping_granularity()), m_base(resources.reserve(k_pages * m_page)) {
    for (Frame& frame : m_frames) frame.memory = resources.create(m_page, mapping_properties());
  }
  PageTable(const PageTable&) = delete;
  PageTable& operator=(const PageTable&) = delete;
  ~PageTable() {
    m_driver.ctx_synchronize.attempt();
    for (unsigned page = 0; page < k_pages; ++page) {
      if (m_shown[page]) m_driver.mem_unmap.attempt(address_of(page), m_page);
    }
  }

  void map(unsigned page, unsigned frame) {
    const CUdeviceptr address = address_of(page);
    if (m_shown[page]) driver().mem_unmap(address, m_page);
    m_shown[page].reset();
    driver().mem_map(address, m_page, 0, m_frames[frame].memory, 0);
    m_shown[page] = frame;
    protect(page, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);

    CUmemGenericAllocationHandle found = 0;
    driver().mem_retain_allocation_handle(&found, reinterpret_cast<void*>(address));
    driver().mem_release(found);
    expect(found == m_frames[frame].memory,
           fmt::format("page {} names other memory than was mapped there", page));
  }

  void protect(unsigned page, CUmemAccess_flags flags) {
    set_access(address_of(page), m_page, flags);
    unsigned long long found = 0;
    driver().mem_get_access(&found, &k_on_device, address_of(page));
    m_context.expect_equal(flags, static_cast<std::int64_t>(found),
                           fmt::format("the access to page {}", page));
  }

  void write(unsigned page, std::uint64_t seed) {
    write_pattern(m_context, end_of(page, false), seed);
    write_pattern(m_context, end_of(page, true), ~seed);
    m_context.wait();
    m_frames[*m_shown[page]].seed = seed;
  }

  /// A kernel reads across each boundary, which only a contiguous range allows.
  void verify() {
    for (unsigned page = 0; page + 1 < k_pages && m_shown[page + 1]; ++page) {
      Bytes expected = model_pattern(~m_frames[*m_shown[page]].seed, k_end);
      const Bytes next = model_pattern(m_frames[*m_shown[page + 1]].seed, k_end);
      expected.insert(expected.end(), next.begin(), next.end());
      const Buffer read(m_context, expected.size());
      step_bytes(m_context, region_of(read), {.address = address_of(page + 1) - k_end, .size = 2 * k_end}, 0);
      read.expect(model_step(expected, 0), fmt::format("the end of page {} and the start of the next", page));
    }
  }

private:
  static constexpr std::size_t k_end = k_kib;

  struct Frame {
    CUmemGenericAllocationHandle memory = 0;
    std::uint64_t seed = 0;
  };

  CUdeviceptr address_of(unsigned page) const { return m_base + page * m_page; }
  Region end_of(unsigned page, bool last) const {
    return {.address = address_of(page) + (last ? m_page - k_end : 0), .size = k_end};
  }

  const Driver& m_driver = driver();
  Context& m_context;
  std::size_t m_page;
  CUdeviceptr m_base;
  std::array<Frame, k_frames> m_frames;
  std::array<std::optional<unsigned>, k_pages> m_shown;
};

void check_page_table(Context& context, Case& current) {
  Resources resources(context);
  PageTable table(context, resources);
  const auto map = [&](unsigned page, unsigned frame) {
    current.description += fmt::format(" {}:{}", page, frame);
    table.map(page, frame);
  };
  current.description = "pages mapped to memory in the order";

  // The range grows, and its last page aliases an earlier one.
  for (unsigned page = 0; page < PageTable::k_pages; ++page) {
    map(page, page % PageTable::k_frames);
    table.write(page, current.random.next());
    table.verify();
  }
  for (int turn = 0; turn < 4; ++turn) {
    const unsigned page = current.random.below(PageTable::k_pages);
    map(page, (page + 1 + turn % 2) % PageTable::k_frames);
    table.verify();
    table.write(page, current.random.next());
    table.verify();
  }
  table.protect(1, CU_MEM_ACCESS_FLAGS_PROT_READ);
  table.write(0, current.random.next());
  table.verify();
}

void check_reservations(Context& context, Case& current) {
  current.description = "reserving and creating virtual memory";
  Resources resources(context);
  const std::size_t page = mapping_granularity();
  for (const std::size_t alignment : {page, 32 * page, 4 * k_gib}) {
    CUdeviceptr address = 0;
    driver().mem_address_reserve(&address, page, alignment, 0, 0);
    resources.defer(driver().mem_address_free, address, page);
    context.expect_equal(0, address % alignment,
                         fmt::format("the misalignment of a range aligned to {}", alignment));
  }
  const CUmemAllocationProp properties = mapping_properties();
  CUmemGenericAllocationHandle memory = 0;
  const CUresult result = driver().mem_create.attempt(&memory, page + 1, &properties, 0);
  if (result == CUDA_SUCCESS) resources.defer(driver().mem_release, memory);
  expect_result(CUDA_ERROR_INVALID_VALUE, result, "cuMemCreate of a page and a byte");
}

}  // namespace

void check_mappings(Context& context) {
  require_capabilities(context);
  context.for_cases(1, [&](Case& current) { check_reservations(context, current); });
  context.for_cases(1, [&](Case& current) { check_page_table(context, current); });
  check_allocations_of(context, MemoryKind::mapped);
  check_copies_with(context, MemoryKind::mapped);
}

void check_protection(Context& context) {
  context.expect_equal(CUDA_ERROR_ILLEGAL_ADDRESS, std::stoi(context.in_child("").get()),
                       "the error of a store to a read-only page");
  context.count(1);
}

std::string store_to_read_only(Context& context, const std::string& /*argument*/) {
  Resources resources(context);
  const Region page = resources.allocate(MemoryKind::mapped, mapping_granularity());
  set_access(page.address, page.size, CU_MEM_ACCESS_FLAGS_PROT_READ);
  write_pattern(context, page.part(0, 1), 0);
  return std::to_string(driver().stream_synchronize.attempt(context.stream()));
}

}  // namespace cumatrix::suite
