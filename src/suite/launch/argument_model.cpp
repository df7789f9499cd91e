#include "suite/launch/argument_model.hpp"

#include <algorithm>

#include "suite/buffer.hpp"

namespace cumatrix::suite {
namespace {

/// No byte is 0, which is what a dropped argument would most likely read as.
Bytes argument_bytes(Random& random, std::size_t size) {
  Bytes bytes = random.bytes(size);
  std::replace(bytes.begin(), bytes.end(), std::uint8_t{0}, std::uint8_t{1});
  return bytes;
}

/// Scalars come back widened to 8 bytes.
void append_widened(Bytes& echo, ByteView value) {
  echo.insert(echo.end(), value.begin(), value.end());
  echo.resize((echo.size() + 7) / 8 * 8);
}

}  // namespace

ArgumentCase scalar_arguments(Random& random) {
  ArgumentCase scalars{.kernel = "echo_scalars"};
  for (const std::size_t size : {1, 8, 2, 4, 1, 8, 4, 1, 1, 2, 8, 4, 8, 2, 4, 8, 1}) {
    append_widened(scalars.echo, scalars.arguments.emplace_back(argument_bytes(random, size)));
  }
  return scalars;
}

ArgumentCase structure_arguments(Random& random) {
  ArgumentCase structures{.kernel = "echo_structures", .naturally_aligned = false};
  for (const std::size_t size : {1, 24, 1, 16, 1, 64, 1, 128, 1})
    structures.arguments.push_back(argument_bytes(random, size));
  const std::vector<Bytes>& all = structures.arguments;
  const ByteView padded = all[1];
  for (const ByteView field :
       {ByteView(all[0]), padded.first(1), padded.subspan(8, 8), padded.subspan(16, 2)}) {
    append_widened(structures.echo, field);
  }
  for (const std::size_t index : {2, 4, 6, 8, 3, 5, 7}) append_widened(structures.echo, all[index]);
  return structures;
}

ArgumentCase row_arguments(Random& random) {
  ArgumentCase rows{.kernel = "echo_rows", .naturally_aligned = false};
  for (const std::size_t size : {3, 6, 5, 12, 13, 24, 18, 7}) {
    const Bytes& row = rows.arguments.emplace_back(argument_bytes(random, size));
    rows.echo.insert(rows.echo.end(), row.begin(), row.end());
  }
  return rows;
}

ArgumentCase block_argument(Random& random, const std::string& kernel, std::size_t size) {
  const Bytes block = argument_bytes(random, size);
  return {.kernel = kernel, .arguments = {block}, .echo = block};
}

std::vector<std::size_t> natural_offsets(const std::vector<Bytes>& arguments) {
  std::vector<std::size_t> offsets;
  std::size_t end = 0;
  for (const Bytes& argument : arguments) {
    const std::size_t alignment = argument.size() <= 8 ? argument.size() : 1;
    offsets.push_back((end + alignment - 1) / alignment * alignment);
    end = offsets.back() + argument.size();
  }
  return offsets;
}

Bytes pack_arguments(const std::vector<Bytes>& arguments, const std::vector<std::size_t>& offsets) {
  Bytes packed;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    packed.resize(offsets[i], k_poison);
    packed.insert(packed.end(), arguments[i].begin(), arguments[i].end());
  }
  return packed;
}

}  // namespace cumatrix::suite
