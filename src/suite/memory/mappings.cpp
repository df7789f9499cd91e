#include <fmt/format.h>

#include <algorithm>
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
    m_access[page] = CU_MEM_ACCESS_FLAGS_PROT_NONE;
    verify_access();
    protect(page, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);

    CUmemGenericAllocationHandle found = 0;
    driver().mem_retain_allocation_handle(&found,
                                          reinterpret_cast<void*>(address + page * (m_page / k_pages + 1)));
    driver().mem_release(found);
    expect(found == m_frames[frame].memory,
           fmt::format("page {} names other memory than was mapped there", page));
  }

  /// Of `count` pages in one call, which leaves the others as they were.
  void protect(unsigned page, CUmemAccess_flags flags, unsigned count = 1) {
    set_access(address_of(page), count * m_page, flags);
    std::fill_n(&m_access[page], count, flags);
    verify_access();
  }

  void verify_access() {
    for (unsigned one = 0; one < k_pages && m_shown[one]; ++one) {
      unsigned long long found = 0;
      const CUdeviceptr within = address_of(one) + one * (m_page / k_pages);
      driver().mem_get_access(&found, &k_on_device, within);
      m_context.expect_equal(m_access[one], static_cast<std::int64_t>(found),
                             fmt::format("the access to page {}", one));
      if (m_access[one] == CU_MEM_ACCESS_FLAGS_PROT_NONE) continue;
      unsigned flags = 0;
      driver().pointer_get_attribute(&flags, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, within);
      m_context.expect_equal(m_access[one], flags, fmt::format("the attribute ACCESS_FLAGS of page {}", one));
      CUdeviceptr start = 0;
      std::size_t size = 0;
      driver().mem_get_address_range(&start, &size, within);
      expect(start == address_of(one) && size == m_page,
             fmt::format("cuMemGetAddressRange does not give the mapping of page {}", one));
    }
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
  std::array<CUmemAccess_flags, k_pages> m_access{};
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
  for (const auto flags : {CU_MEM_ACCESS_FLAGS_PROT_READ, CU_MEM_ACCESS_FLAGS_PROT_NONE}) {
    const unsigned page = current.random.below(2);
    table.protect(page, flags, 2 + current.random.below(3 - page));
    table.protect(0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, PageTable::k_pages);
  }
  for (int turn = 0; turn < 8; ++turn) {
    const unsigned page = current.random.below(PageTable::k_pages);
    table.protect(page,
                  current.random.pick({CU_MEM_ACCESS_FLAGS_PROT_NONE, CU_MEM_ACCESS_FLAGS_PROT_READ,
                                       CU_MEM_ACCESS_FLAGS_PROT_READWRITE}),
                  1 + current.random.below(PageTable::k_pages - page));
  }
  table.protect(0, CU_MEM_ACCESS_FLAGS_PROT_READ, PageTable::k_pages);
  table.protect(0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, PageTable::k_pages);
  table.protect(1, CU_MEM_ACCESS_FLAGS_PROT_READ);
  table.write(0, current.random.next());
  table.verify();
}

void check_reservations(Context& context, Case& current) {
  current.description = "reserving and creating virtual memory";
  Resources resources(context);
  const std::size_t page = mapping_granularity();
  for (std::size_t alignment = page; alignment <= 8 * k_gib; alignment *= 2) {
    CUdeviceptr address = 0;
    const std::size_t size = page * current.random.pick({1, 3, 64});
    driver().mem_address_reserve(&address, size, alignment, 0, 0);
    resources.defer(driver().mem_address_free, address, size);
    context.expect_equal(0, address % alignment,
                         fmt::format("the misalignment of a range aligned to {}", alignment));
  }
  const CUmemAllocationProp properties = mapping_properties();
  CUmemGenericAllocationHandle memory = 0;
  const CUresult result = driver().mem_create.attempt(&memory, page + 1, &properties, 0);
  if (result == CUDA_SUCCESS) resources.defer(driver().mem_release, memory);
  expect_result(CUDA_ERROR_INVALID_VALUE, result, "cuMemCreate of a page and a byte");
  const Region mapped = resources.allocate(MemoryKind::mapped, page);
  expect(driver().mem_map.attempt(mapped.address, page, 0, resources.create(page, properties), 0) !=
             CUDA_SUCCESS,
         "a range that is mapped can be mapped again");
}

/// Memory lasts while it is mapped or retained, and one call unmaps several mappings.
void check_lives_of_mappings(Context& context, Case& current) {
  const Driver& cu = driver();
  current.description = "two blocks of two pages, released while they are mapped";
  const std::size_t block = 2 * mapping_granularity();
  const CUmemAllocationProp properties = mapping_properties();
  std::size_t recommended = 0;
  cu.mem_get_allocation_granularity(&recommended, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
  expect(recommended > 0 && recommended % (block / 2) == 0,
         fmt::format("the recommended granularity is {}", recommended));
  Resources resources(context);
  const Region range{.address = resources.reserve(2 * block), .size = 2 * block};
  for (const std::size_t offset : {std::size_t{0}, block}) {
    Resources held(context);
    cu.mem_map(range.address + offset, block, 0, held.create(block, properties), 0);
  }
  unsigned long long access = 1;
  cu.mem_get_access(&access, &k_on_device, range.address);
  context.expect_equal(CU_MEM_ACCESS_FLAGS_PROT_NONE, static_cast<std::int64_t>(access),
                       "the access to a new mapping");
  set_access(range.address, range.size, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  write_pattern(context, range.part(range.size - k_kib, k_kib), context.seed());
  context.wait();

  CUmemGenericAllocationHandle second = 0;
  cu.mem_retain_allocation_handle(&second, reinterpret_cast<void*>(range.address + range.size - 1));
  resources.defer(cu.mem_release, second);
  CUmemAllocationProp told{};
  cu.mem_get_allocation_properties(&told, second);
  expect(told.type == properties.type && told.location.type == k_on_device.type &&
             told.location.id == k_device && told.requestedHandleTypes == CU_MEM_HANDLE_TYPE_NONE,
         "a block tells of other properties than it was made with");
  cu.mem_unmap(range.address, range.size);
  for (const std::size_t offset : {std::size_t{0}, block}) {
    CUmemGenericAllocationHandle none = 0;
    expect(cu.mem_retain_allocation_handle.attempt(&none, reinterpret_cast<void*>(range.address + offset)) !=
               CUDA_SUCCESS,
           "a range that was unmapped still has memory");
  }
  expect_pattern(context, resources.map(second, block).part(block - k_kib, k_kib), context.seed(),
                 "the second block, mapped anew");
}

}  // namespace

void check_mappings(Context& context) {
  require_capabilities(context);
  context.for_cases(1, [&](Case& current) { check_reservations(context, current); });
  context.for_cases(1, [&](Case& current) { check_page_table(context, current); });
  context.for_cases(1, [&](Case& current) { check_lives_of_mappings(context, current); });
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
