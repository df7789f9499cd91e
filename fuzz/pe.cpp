// Input: a DLL.
#include "binary.hpp"

void fuzz(std::string_view input) {
  fuzz_binary("MZ", input);
}
