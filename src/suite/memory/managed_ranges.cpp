// Random advice, prefetches and discards on parts of an allocation, against a model of each page.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "suite/memory/checks.hpp"
#include "suite/memory/kernel_model.hpp"
#include "suite/patterns.hpp"

namespace cumatrix::suite {
namespace {

/// No host has larger pages.
constexpr std::size_t k_range_page = 64 * k_kib;
constexpr std::size_t k_range_pages = 10;

struct RangeProperty {
  const char* name;
  CUmem_range_attribute attribute;
  int unset;
  /// No advice sets the last prefetch's target, so its row does not use these.
  CUmem_advise to_set = CU_MEM_ADVISE_SET_READ_MOSTLY;
  CUmem_advise to_unset = CU_MEM_ADVISE_UNSET_READ_MOSTLY;
};

constexpr std::array<RangeProperty, 4> k_range_properties{
    {{"read-mostly", CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 0, CU_MEM_ADVISE_SET_READ_MOSTLY,
      CU_MEM_ADVISE_UNSET_READ_MOSTLY},
     {"the preferred location", CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, CU_DEVICE_INVALID,
      CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION},
     {"accessed-by", CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, CU_DEVICE_INVALID, CU_MEM_ADVISE_SET_ACCESSED_BY,
      CU_MEM_ADVISE_UNSET_ACCESSED_BY},
     {"the last prefetch's target", CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, CU_DEVICE_INVALID}}};
constexpr std::size_t k_accessed_by = 2;
constexpr std::size_t k_last_prefetch = 3;

struct PageSpan {
  std::size_t first = 0;
  std::size_t count = 0;
};

CUmemLocation location_for(CUdevice where) {
  return where == CU_DEVICE_CPU ? CUmemLocation{CU_MEM_LOCATION_TYPE_HOST, 0} : k_on_device;
}

class ManagedPages {
public:
  ManagedPages(Context& context, Resources& resources, Case& current)
      : m_context(context),
        m_case(current),
        m_random(current.random),
        m_bytes(m_random.bytes(k_range_pages * k_range_page)) {
    // A smaller one may share its pages, and their advice, with memory that was freed.
    const Region room = resources.allocate(MemoryKind::managed, 2 * k_mib);
    m_whole = room.part(-room.address % k_range_page, m_bytes.size());
    m_whole.host = reinterpret_cast<std::uint8_t*>(m_whole.address);
    upload(context, m_whole, m_bytes);
    for (std::size_t i = 0; i < m_spans.size(); ++i) m_spans[i] = {3 * i + 1, 1 + m_random.below(2)};
    for (std::size_t i = 0; i < m_values.size(); ++i) m_values[i].fill(k_range_properties[i].unset);
  }

  void advise() {
    const std::size_t index = m_random.below(k_last_prefetch);
    const RangeProperty& property = k_range_properties[index];
    const PageSpan span = any_span();
    const bool set = !m_random.one_in(3);
    const CUdevice where = index == k_accessed_by ? k_device : any_place();
    say(fmt::format("{} {}", set ? "set" : "unset", property.name), span, where);
    const Region range = ragged(span);
    const CUmem_advise advice = set ? property.to_set : property.to_unset;
    if (driver().mem_advise_v2 && m_random.one_in(2)) {
      driver().mem_advise_v2(range.address, range.size, advice, location_for(where));
    } else {
      driver().mem_advise(range.address, range.size, advice, where);
    }
    const int value = index == 0 ? 1 : where;
    record(index, span, set ? value : property.unset);
  }

  void prefetch() {
    const PageSpan span = any_span();
    const CUdevice where = any_place();
    say("prefetch", span, where);
    const Region range = ragged(span);
    if (driver().mem_prefetch_async_v2 && m_random.one_in(2)) {
      driver().mem_prefetch_async_v2(range.address, range.size, location_for(where), 0, m_context.stream());
    } else {
      driver().mem_prefetch_async(range.address, range.size, where, m_context.stream());
    }
    record(k_last_prefetch, span, where);
  }

  /// Three ranges, of which the first one or two go to one place and the rest to the other.
  void batch(bool discards, bool prefetches) {
    auto spans = m_spans;
    std::ranges::rotate(spans, spans.begin() + m_random.below(spans.size()));
    const CUdevice first = any_place();
    const std::array places{first, first == k_device ? CU_DEVICE_CPU : k_device};
    std::array locations{location_for(places[0]), location_for(places[1])};
    std::array<std::size_t, 2> starts{0, 1 + m_random.below(2)};
    std::vector<CUdeviceptr> addresses;
    std::vector<std::size_t> sizes;
    for (const PageSpan& span : spans) {
      const CUdevice where = places[addresses.size() >= starts[1]];
      say(fmt::format("in a batch,{}{}", discards ? " discard" : "", prefetches ? " prefetch" : ""), span,
          where);
      if (prefetches) record(k_last_prefetch, span, where);
      addresses.push_back(region(span).address);
      sizes.push_back(region(span).size);
    }
    if (prefetches) {
      const auto& call =
          discards ? driver().mem_discard_and_prefetch_batch_async : driver().mem_prefetch_batch_async;
      call(addresses.data(), sizes.data(), spans.size(), locations.data(), starts.data(), starts.size(), 0,
           m_context.stream());
    } else {
      driver().mem_discard_batch_async(addresses.data(), sizes.data(), spans.size(), 0, m_context.stream());
    }
    if (!discards) return;
    // What was discarded holds anything until it is written.
    for (const PageSpan& span : spans) {
      const std::uint64_t seed = m_random.next();
      write_pattern(m_context, region(span), seed);
      std::ranges::copy(model_pattern(seed, region(span).size), &m_bytes[span.first * k_range_page]);
    }
  }

  void verify_properties() {
    m_context.wait();
    std::vector<PageSpan> spans(m_spans.begin(), m_spans.end());
    for (std::size_t page = 0; page < k_range_pages; ++page) spans.push_back({page, 1});
    for (const PageSpan& span : spans) {
      for (std::size_t i = 0; i < m_values.size(); ++i) {
        int found = 77;
        driver().mem_range_get_attribute(&found, sizeof found, k_range_properties[i].attribute,
                                         region(span).address, region(span).size);
        m_context.expect_equal(
            m_values[i][span.first], found,
            fmt::format("{} of {} pages from page {}", k_range_properties[i].name, span.count, span.first));
      }
    }
    verify_at_once(any_span());
    // What not all of a range's pages have, the range has not.
    const PageSpan span = any_span();
    verify_at_once(m_random.one_in(2) ? PageSpan{span.first, span.count + 1} : PageSpan{span.first - 1, 2});
  }

  void verify_bytes() { m_context.expect_bytes(m_bytes, download(m_context, m_whole), "the allocation"); }

private:
  void verify_at_once(const PageSpan& span) {
    std::array<std::size_t, k_range_properties.size()> order{0, 1, 2, 3};
    std::ranges::rotate(order, order.begin() + m_random.below(order.size()));
    std::array<std::array<int, 2>, order.size()> found{};
    std::vector<void*> places;
    std::vector<std::size_t> sizes;
    std::vector<CUmem_range_attribute> attributes;
    for (const std::size_t i : order) {
      found[i].fill(77);
      places.push_back(found[i].data());
      sizes.push_back(i == k_accessed_by ? sizeof found[i] : sizeof(int));
      attributes.push_back(k_range_properties[i].attribute);
    }
    driver().mem_range_get_attributes(places.data(), sizes.data(), attributes.data(), order.size(),
                                      region(span).address, region(span).size);
    for (const std::size_t i : order) {
      const auto pages = std::span(m_values[i]).subspan(span.first, span.count);
      const bool alike = std::ranges::count(pages, pages[0]) == std::ssize(pages);
      m_context.expect_equal(alike ? pages[0] : k_range_properties[i].unset, found[i][0],
                             fmt::format("by cuMemRangeGetAttributes, {} of {} pages from page {}",
                                         k_range_properties[i].name, span.count, span.first));
    }
    m_context.expect_equal(CU_DEVICE_INVALID, found[k_accessed_by][1],
                           "the spare place in the list of accessed-by");
  }

  CUdevice any_place() { return m_random.one_in(2) ? k_device : CU_DEVICE_CPU; }
  PageSpan any_span() { return m_spans[m_random.below(m_spans.size())]; }
  Region region(const PageSpan& span) const {
    return m_whole.part(span.first * k_range_page, span.count * k_range_page);
  }
  /// The driver rounds it out to whole pages.
  Region ragged(const PageSpan& span) {
    const std::size_t start = m_random.below(m_random.pick({1U, 4096U}));
    return region(span).part(start, region(span).size - start - m_random.below(m_random.pick({1U, 4096U})));
  }
  void record(std::size_t property, const PageSpan& span, int value) {
    std::fill_n(&m_values[property][span.first], span.count, value);
  }
  void say(const std::string& call, const PageSpan& span, CUdevice where) {
    m_case.description += fmt::format("\n  {}: {} pages from page {}, {}", call, span.count, span.first,
                                      where == k_device ? "GPU" : "CPU");
    ++m_case.size;
  }

  Context& m_context;
  Case& m_case;
  Random& m_random;
  Bytes m_bytes;
  Region m_whole;
  /// They lie apart: after calls on ranges that partly overlap, driver 580 misreports some of their pages.
  std::array<PageSpan, 3> m_spans;
  std::array<std::array<int, k_range_pages>, k_range_properties.size()> m_values{};
};

/// Advice and prefetches reach the end of a range of several large pages.
void check_long_range(Context& context, Case& current) {
  const Driver& cu = driver();
  const bool newer = current.index % 2 == 0 && cu.mem_advise_v2;
  Resources resources(context);
  const Region range = resources.allocate(MemoryKind::managed, 4 * k_mib + 1 + current.random.below(k_mib));
  current.description = fmt::format("{} bytes, by the calls of CUDA {}", range.size, newer ? "12.2" : "8.0");
  const auto advise = [&](CUmem_advise advice, CUdevice where) {
    newer ? cu.mem_advise_v2(range.address, range.size, advice, location_for(where))
          : cu.mem_advise(range.address, range.size, advice, where);
  };
  const auto told = [&](CUmem_range_attribute attribute) {
    std::array<int, 2> values{77, 77};
    const bool list = attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY;
    cu.mem_range_get_attribute(values.data(), list ? sizeof values : sizeof(int), attribute, range.address,
                               range.size);
    return list ? std::array{std::ranges::min(values), std::ranges::max(values)} : values;
  };
  advise(CU_MEM_ADVISE_SET_PREFERRED_LOCATION, k_device);
  advise(CU_MEM_ADVISE_SET_ACCESSED_BY, k_device);
  advise(CU_MEM_ADVISE_SET_ACCESSED_BY, CU_DEVICE_CPU);
  newer ? cu.mem_prefetch_async_v2(range.address, range.size, k_on_device, 0, context.stream())
        : cu.mem_prefetch_async(range.address, range.size, k_device, context.stream());
  context.wait();
  context.expect_equal(k_device, told(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION)[0],
                       "the preferred location");
  context.expect_equal(k_device, told(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION)[0],
                       "the last prefetch's target");
  expect(told(CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY) == std::array{CU_DEVICE_CPU, k_device},
         "it is not accessed by both the CPU and the GPU");
  advise(CU_MEM_ADVISE_UNSET_ACCESSED_BY, k_device);
  expect(told(CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY) == std::array{CU_DEVICE_INVALID, CU_DEVICE_CPU},
         "it is not accessed by the CPU alone");
  if (!newer) return;
  context.expect_equal(CU_MEM_LOCATION_TYPE_DEVICE, told(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE)[0],
                       "the preferred location's type");
  for (const auto id :
       {CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID}) {
    context.expect_equal(k_device, told(id)[0], "a location's id");
  }
  advise(CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU);
  context.expect_equal(CU_MEM_LOCATION_TYPE_HOST, told(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE)[0],
                       "the preferred location's type");
  context.expect_equal(CU_MEM_LOCATION_TYPE_DEVICE,
                       told(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE)[0],
                       "the type of the last prefetch's target");
  advise(CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, k_device);
  context.expect_equal(CU_MEM_LOCATION_TYPE_INVALID, told(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE)[0],
                       "the type of a preferred location that was unset");
  cu.mem_prefetch_async_v2(range.address, range.size, location_for(CU_DEVICE_CPU), 0, context.stream());
  context.wait();
  context.expect_equal(CU_MEM_LOCATION_TYPE_HOST, told(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE)[0],
                       "the type of the last prefetch's target");
}

}  // namespace

void check_managed_ranges(Context& context) {
  const bool has_batches = driver().cuda_version() >= driver().mem_prefetch_batch_async.version;
  Resources resources(context);
  context.for_cases(3, [&](Case& current) {
    current.description = "these calls on managed memory:";
    ManagedPages pages(context, resources, current);
    for (unsigned turn = 0; turn < 24; ++turn) {
      if (has_batches && turn % 4 == 3) {
        const std::uint64_t form = (turn / 4 + current.index) % 3;
        pages.batch(form != 0, form != 1);
        pages.verify_bytes();
      } else if (current.random.one_in(4)) {
        pages.prefetch();
      } else {
        pages.advise();
      }
      pages.verify_properties();
    }
    pages.verify_bytes();
  });
  context.for_cases(2, [&](Case& current) { check_long_range(context, current); });
}

}  // namespace cumatrix::suite
