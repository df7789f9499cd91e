#include "cumatrix/base/heap.hpp"

#include <cstdint>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#endif

namespace cumatrix {

void prefer_huge_pages() {
#ifdef __GLIBC__
  constexpr std::size_t k_huge_page = 2 << 20, k_reserve = 8 * k_huge_page;
  // With these limits the block comes from the heap proper, and stays there when it is freed.
  mallopt(M_MMAP_THRESHOLD, 2 * k_reserve);
  mallopt(M_TRIM_THRESHOLD, 2 * k_reserve);
  void* block = std::malloc(k_reserve);
  if (!block) return;
  const auto start = reinterpret_cast<std::uintptr_t>(block);
  const auto boundary = (start + k_huge_page - 1) / k_huge_page * k_huge_page;
  madvise(reinterpret_cast<void*>(boundary), k_reserve - k_huge_page, MADV_HUGEPAGE);
  std::free(block);
#endif
}

}  // namespace cumatrix
