#include "fault.hpp"

namespace cumatrix::faults {

FAULT(upload_one_byte_short, "memory.copies", "An upload of 64n + 1 bytes leaves out the last") {
  CALL(cuMemcpyHtoD, 3020).hook([](auto real, CUdeviceptr to, const void* from, std::size_t size) {
    return real(to, from, size - fire(size % 64 == 1));
  });
}

}  // namespace cumatrix::faults
