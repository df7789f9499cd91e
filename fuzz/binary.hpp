#pragma once

#include <algorithm>
#include <string>

#include "cumatrix/binaries/gpu_fit.hpp"
#include "cumatrix/binaries/read.hpp"
#include "fuzz.hpp"

/// Reads the input with `magic` for its first bytes, so that each reader gets all of its target's time.
inline void fuzz_binary(std::string_view magic, std::string_view input) {
  using namespace cumatrix::binaries;
  const auto bytes = std::string(magic).append(input.substr(std::min(magic.size(), input.size())));
  const Binary binary = read_binary(bytes, "member");
  require(binary.fault.empty() || (binary.imports.empty() && binary.code.empty()),
          "a fault comes with no guess");
  require(std::ranges::is_sorted(binary.exports) && std::ranges::is_sorted(binary.namespaces),
          "lists are sorted");
  require(Binary::parse(binary.to_string()) == binary, "a summary is stored whole");
  for (const int sm : {75, 87, 90, 103}) {
    require(!best_fit(binary, sm, 12000).is_better_than(best_fit(binary, sm)),
            "a newer driver loses no code");
  }
  code_in_words(binary.code);
  for (const auto& symbol : binary.imports) {
    namespace_of(symbol.name);
    demangled(symbol.name);
  }
}
