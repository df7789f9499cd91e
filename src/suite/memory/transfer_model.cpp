#include "suite/memory/transfer_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "suite/buffer.hpp"

namespace cumatrix::suite {
namespace {

constexpr std::size_t k_offsets = 18;
constexpr std::size_t k_slot_unit = 512;
constexpr int k_few = 16;

/// One past the last byte of the box.
std::size_t end_of(const Transfer& transfer, const Placement& place) {
  const std::size_t last_row = (place.z + transfer.depth - 1) * place.rows + place.y + transfer.height - 1;
  return place.offset + last_row * place.pitch + place.x + transfer.width;
}

TransferBatch lay_out(std::vector<Transfer> transfers) {
  std::stable_sort(transfers.begin(), transfers.end(),
                   [](const Transfer& a, const Transfer& b) { return a.bytes() < b.bytes(); });
  TransferBatch batch;
  std::size_t turn = 0;
  for (Transfer& transfer : transfers) {
    // Neighbours read different bytes, so that a copy from another's source shows.
    transfer.from.offset += turn++ % 16 * k_slot_unit;
    transfer.to.offset += k_slot_unit;
    transfer.slot = batch.destination_size;
    // A row or a slice too many must still land in the destination.
    const std::size_t margin = k_slot_unit + transfer.to.pitch * std::max<std::size_t>(transfer.to.rows, 1);
    transfer.slot_size = (end_of(transfer, transfer.to) + margin) / k_slot_unit * k_slot_unit + k_slot_unit;
    batch.destination_size += transfer.slot_size;
    if (transfer.element == 0)
      batch.source_size = std::max(batch.source_size, end_of(transfer, transfer.from) + margin);
  }
  batch.transfers = std::move(transfers);
  return batch;
}

/// From 1 to 2^bits, small values being as likely as large ones.
std::size_t any_magnitude(Random& random, unsigned bits) {
  return 1 + random.below(1U << random.below(bits + 1));
}

std::vector<Transfer> linear_transfers(Random& random, Sweep sweep) {
  const bool full = sweep == Sweep::full;
  std::vector<Transfer> transfers;
  const auto add = [&](std::size_t size, std::size_t from, std::size_t to) {
    transfers.push_back({.width = size, .from = {.offset = from}, .to = {.offset = to}});
  };
  const auto add_anywhere = [&](std::size_t size) {
    const std::size_t from = random.below(k_offsets);
    add(size, from, random.below(k_offsets));
  };

  if (sweep == Sweep::few) {
    for (int i = 0; i < k_few - 2; ++i) add_anywhere(any_magnitude(random, 14));
    add(4096, 0, 0);
    add_anywhere((1U << 16) + any_magnitude(random, 12));
    return transfers;
  }
  const std::size_t pairs = full ? k_offsets * k_offsets : k_offsets;
  const std::size_t turn = random.below(pairs);
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    add(1 + (pair * 7 + turn) % pairs, (pair + pair / k_offsets + turn) % k_offsets, pair % k_offsets);
  }
  for (std::size_t power = 512; power <= (full ? 1U << 20 : 1U << 16); power *= 2) {
    add_anywhere(power - 1);
    add(power, 0, 0);
    add_anywhere(power + 1);
    if (!full || power > 1U << 16) continue;
    add(power - 1, 0, 0);
    add_anywhere(power);
    add(power + 1, 0, 0);
  }
  if (full) {
    for (int i = 0; i < 96; ++i) add_anywhere(pairs + any_magnitude(random, 16));
    add_anywhere((4U << 20) + 1 + 2 * random.below(1U << 12));
    add(2U << 20, 0, 0);
    // The sizes that people choose.
    for (const std::size_t round : {500, 1000, 10000, 100000, 2 << 20}) add(round, 0, 0);
    add(0, 0, 0);
  }
  return transfers;
}

Placement pitched_placement(Random& random, const Transfer& box, int dimensions, std::size_t pitch_unit) {
  const auto sometimes = [&](std::uint32_t bound) { return random.one_in(3) ? 0 : random.below(bound); };
  Placement place{.x = sometimes(k_offsets), .y = sometimes(4)};
  place.pitch = (place.x + box.width + sometimes(70) + pitch_unit - 1) / pitch_unit * pitch_unit;
  if (pitch_unit == 1) place.offset = sometimes(k_offsets);
  if (dimensions == 3) {
    place.z = sometimes(3);
    place.rows = place.y + box.height + sometimes(3);
  }
  return place;
}

/// Small boxes, and a few that are wide or tall.
Transfer any_box(Random& random, int turn) {
  if (turn % 32 == 0) return {.width = 4096 + any_magnitude(random, 13), .height = any_magnitude(random, 2)};
  if (turn % 32 == 1) return {.width = any_magnitude(random, 4), .height = 256 + any_magnitude(random, 6)};
  return {.width = any_magnitude(random, 9), .height = any_magnitude(random, 5)};
}

/// Pitched boxes. In a full sweep, some pass what 8, 12 or 16 bits can count in one side or in their origin.
std::vector<Transfer> pitched_transfers(Random& random, int dimensions, std::size_t pitch_unit, Sweep sweep) {
  std::vector<Transfer> boxes;
  const auto add = [&](Transfer box, const auto& change) {
    for (Placement* place : {&box.from, &box.to}) {
      change(*place = pitched_placement(random, box, dimensions, pitch_unit), box);
      place->pitch = (place->pitch + pitch_unit - 1) / pitch_unit * pitch_unit;
    }
    boxes.push_back(box);
  };
  for (int turn = 0; turn < (sweep == Sweep::few ? k_few : 96); ++turn) {
    Transfer box = any_box(random, sweep == Sweep::few ? 2 : turn);
    if (dimensions == 3) box.depth = any_magnitude(random, sweep == Sweep::few ? 2 : 3);
    // Rows, and slices too, with nothing between them invite a driver to take a shorter way.
    add(box, [&](Placement& place, const Transfer& its) {
      if (turn % 8 != 7 || random.one_in(4)) return;
      place.pitch = its.width;
      place.x = 0;
    });
  }
  if (sweep == Sweep::few) return boxes;

  const auto as_drawn = [](Placement&, const Transfer&) {};
  const auto narrow = [&](Placement& place, const Transfer& its) {
    place.x = 0;
    place.pitch = its.width + random.below(2);
  };
  add({.width = (1U << 16) + any_magnitude(random, 10), .height = 2}, [](Placement& place, const Transfer&) {
    place.y = place.z = 0;
    place.rows = std::min<std::size_t>(place.rows, 2);
  });
  add({.width = any_magnitude(random, 1),
       .height = (pitch_unit == 1 ? 1U << 16 : 1U << 10) + any_magnitude(random, 6)},
      [&](Placement& place, const Transfer& its) {
        narrow(place, its);
        place.z = 0;
      });
  if (dimensions == 3)
    add({.width = any_magnitude(random, 3), .height = 2, .depth = 256 + any_magnitude(random, 5)}, as_drawn);
  add({.width = any_magnitude(random, 5), .height = 3}, [&](Placement& place, const Transfer&) {
    const std::size_t far = 256 + random.below(64);
    const unsigned axis = random.below(dimensions);
    (axis == 0 ? place.x : axis == 1 ? place.y : place.z) += axis == 0 ? 16 * far : far;
    if (axis == 0) place.pitch += 16 * far;
    if (axis == 1 && dimensions == 3) place.rows += far;
  });
  return boxes;
}

Transfer as_fill(Random& random, Transfer transfer, unsigned element) {
  // Counts become bytes; the pointer and the pitch of a fill must be multiples of its element.
  transfer.width *= element;
  transfer.to = {.offset = transfer.to.offset * element, .pitch = transfer.to.pitch * element};
  transfer.element = element;
  Bytes value = transfer_source(random, element);
  // Values that a narrower fill could write, or nearly.
  if (random.one_in(4)) {
    const std::uint8_t other = random.pick<std::uint8_t>({0, 0xFF, value[0]});
    const unsigned kept = random.one_in(3) ? 0 : random.below(16);
    for (unsigned i = 0; i < element; ++i) value[i] = (kept >> i & 1) != 0 ? value[i] : other;
  }
  std::memcpy(&transfer.value, value.data(), element);
  return transfer;
}

/// Of `shape`, with each value that people choose and a driver may take a shorter way for: the limits of
/// integers, and zeros, ones, infinities and NaNs of floats. Narrower elements take the top bytes.
void add_common_values(Random& random, std::vector<Transfer>& fills, const Transfer& shape,
                       unsigned element) {
  for (const std::uint32_t value : {0x00000000U, 0x00000001U, 0x7FFFFFFFU, 0x80000000U, 0xFFFFFFFFU,
                                    0x3F800000U, 0x3C003C00U, 0x7F800000U, 0xFF800000U, 0x7FC00000U}) {
    fills.emplace_back(as_fill(random, shape, element)).value = value == 1 ? 1 : value >> (32 - 8 * element);
  }
}

}  // namespace

std::size_t Transfer::end() const {
  return end_of(*this, to);
}

std::string Transfer::describe() const {
  const auto place = [&](const Placement& at) {
    std::string text = fmt::format("offset {}", at.offset % k_slot_unit);
    if (at.pitch != 0) text += fmt::format(", pitch {}", at.pitch);
    if (at.rows != 0) text += fmt::format(", {} rows a slice", at.rows);
    if (at.x + at.y + at.z != 0) text += fmt::format(", origin {},{},{}", at.x, at.y, at.z);
    return text;
  };
  const std::string size =
      to.pitch == 0 ? fmt::format("{}", width) : fmt::format("{}x{}x{}", width, height, depth);
  const std::string source = element == 0 ? "from " + place(from) : fmt::format("of {:#x}", value);
  return fmt::format("{} bytes {} to {}, which is byte {} of the guarded range", size, source, place(to),
                     to.offset);
}

TransferBatch linear_copies(Random& random, Sweep sweep) {
  return lay_out(linear_transfers(random, sweep));
}

TransferBatch pitched_copies(Random& random, int dimensions, std::size_t pitch_unit, Sweep sweep) {
  return lay_out(pitched_transfers(random, dimensions, pitch_unit, sweep));
}

TransferBatch linear_fills(Random& random, unsigned element, Sweep sweep) {
  std::vector<Transfer> transfers;
  for (Transfer transfer : linear_transfers(random, sweep)) {
    // The largest stay within the bytes that a copy takes, with counts that are still odd and even.
    if (transfer.width > 1U << 17) transfer.width = transfer.width / element | (transfer.width & 1);
    transfers.push_back(as_fill(random, transfer, element));
  }
  for (const std::size_t count : {12, 20000}) {
    if (sweep == Sweep::full) add_common_values(random, transfers, {.width = count}, element);
  }
  return lay_out(std::move(transfers));
}

TransferBatch pitched_fills(Random& random, unsigned element, Sweep sweep) {
  std::vector<Transfer> transfers = pitched_transfers(random, 2, 1, sweep);
  for (Transfer& box : transfers) box = as_fill(random, box, element);
  if (sweep == Sweep::full)
    add_common_values(random, transfers, {.width = 256, .height = 16, .to = {.pitch = 384}}, element);
  return lay_out(std::move(transfers));
}

Bytes transfer_source(Random& random, std::size_t size) {
  Bytes bytes = random.bytes(size);
  std::replace(bytes.begin(), bytes.end(), k_poison, static_cast<std::uint8_t>(~k_poison));
  return bytes;
}

void model_slot(const Transfer& transfer, ByteView source, Bytes& slot) {
  slot.assign(transfer.slot_size, k_poison);
  const auto row_of = [](const Placement& place, std::size_t z, std::size_t y) {
    return place.offset + ((place.z + z) * place.rows + place.y + y) * place.pitch + place.x;
  };
  for (std::size_t z = 0; z < transfer.depth; ++z) {
    for (std::size_t y = 0; y < transfer.height; ++y) {
      std::uint8_t* row = slot.data() + row_of(transfer.to, z, y);
      if (transfer.element == 0) {
        std::memcpy(row, source.data() + row_of(transfer.from, z, y), transfer.width);
      } else if (transfer.width > 0) {
        std::memcpy(row, &transfer.value, transfer.element);
        for (std::size_t done = transfer.element; done < transfer.width; done *= 2) {
          std::memcpy(row + done, row, std::min(done, transfer.width - done));
        }
      }
    }
  }
}

}  // namespace cumatrix::suite
