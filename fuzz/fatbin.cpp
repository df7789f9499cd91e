// Input: a fatbin, or PTX.
#include "binary.hpp"

void fuzz(std::string_view input) {
  fuzz_binary({"\x50\xed\x55\xba\x01\x00\x10\x00", 8}, input);
  require(cumatrix::binaries::read_binary(input, "k.ptx").code.size() <= input.size(),
          "no code comes from nothing");
}
