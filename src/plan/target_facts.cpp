#include "plan/target_facts.hpp"

namespace cumatrix::plan {

TagTarget tag_target_of(const Target& target) {
  return {.python_major = target.python.major,
          .python_minor = target.python.minor,
          .free_threaded = target.python.free_threaded,
          .os = target.platform.os,
          .arch = target.platform.arch,
          .glibc_minor = target.glibc_minor};
}

}  // namespace cumatrix::plan
