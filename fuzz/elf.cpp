// Input: an ELF file: a library or a cubin.
#include "binary.hpp"

void fuzz(std::string_view input) {
  fuzz_binary("\177ELF", input);
}
