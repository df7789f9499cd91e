#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "suite/random.hpp"
#include "suite/tma/copy.hpp"

// Random copies that are legal to encode and to issue.
namespace cumatrix::suite::tma {

/// Where a box lies. One that is both before and beyond the tensor, in any dimensions, counts as before.
enum class Edge { inside, before, beyond, outside };

/// The six factors that a sweep must cover.
struct Form {
  int rank = 1;
  Type type = Type::u8;
  Swizzle swizzle = Swizzle::none;
  Interleave interleave = Interleave::none;
  Fill fill = Fill::zero;
  Edge edge = Edge::inside;

  /// A number under k_form_numbers that no other form has.
  std::size_t number() const;
  bool operator==(const Form&) const = default;
};
constexpr std::size_t k_form_numbers = std::size_t{k_max_rank} * k_type_count * 4 * 3 * 2 * 4;

const std::vector<Form>& legal_forms();
Form random_form(Random& random);
/// Read off a tiled copy's geometry, whatever it was meant to be.
Form form_of(const Copy& copy);

/// How many different choices of values for three of the factors `forms` hold.
std::size_t count_triples(const std::vector<Form>& forms);

constexpr std::uint32_t k_max_load_reach = 256 * 1024;
constexpr std::uint32_t k_max_store_reach = 16 * 1024;

/// Only a load may start before the tensor, so for another action that edge becomes `beyond`. Its reach is
/// at most `room`, which is at least 16 KiB.
Copy make_tiled(Random& random, Form form, Action action, std::uint32_t room = k_max_load_reach);
Copy make_im2col(Random& random, Action action);
/// Any legal form; one in four is a store.
Copy make_any_tiled(Random& random);
/// One in four is im2col.
Copy make_any_copy(Random& random);

}  // namespace cumatrix::suite::tma
