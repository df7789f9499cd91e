#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>

#include "cumatrix/base/files.hpp"

// Finds the METADATA file in a wheel.
namespace cumatrix::index {

inline constexpr std::uint64_t k_metadata_limit = 16 << 20;

/// what() says what is wrong with it: "it has no METADATA".
class BadWheel : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The parts of a remote wheel that have arrived.
struct PartialWheel {
  std::uint64_t size = 0;
  std::map<std::uint64_t, std::string> pieces;  ///< By offset.
};

struct ByteRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

std::string read_wheel_metadata(const Path& wheel);
/// Nothing if it has no such member.
std::optional<std::string> read_wheel_member(const Path& wheel, const std::string& path);
/// Reads all of it, as an installer would, and holds it to its RECORD. Throws BadWheel.
void verify_wheel(const Path& wheel);
/// The text, or the bytes that are needed next.
std::variant<std::string, ByteRange> read_wheel_metadata(const PartialWheel& wheel);

}  // namespace cumatrix::index
