#pragma once

#include <optional>
#include <span>
#include <string>

#include "cumatrix/binaries/binary.hpp"

// Whether there is code for a GPU. That a kernel is there does not show that it launches.
namespace cumatrix::binaries {

struct Fit {
  enum class Kind { none, unknown, ptx, cubin };  ///< Worst first.

  Kind kind = Kind::none;
  /// The CUDA that the driver must know, as 13010 for 13.1; 0 for any.
  int driver_cuda = 0;

  bool has_code() const { return kind >= Kind::ptx; }
  bool is_better_than(const Fit& other) const;
  bool operator==(const Fit&) const = default;
};

/// Of one container, on a GPU of capability `sm`. Entries that need more than `driver_cuda` do not count.
Fit fit_of(std::span<const Code> entries, int sm, std::optional<int> driver_cuda = {});
/// The best of its containers'.
Fit best_fit(const Binary& binary, int sm, std::optional<int> driver_cuda = {});

/// "cubins 75, 80, 90a; PTX 80 (ISA 8.7)".
std::string code_in_words(std::span<const Containers> code);

}  // namespace cumatrix::binaries
