#pragma once

#include <cstddef>

// Far above real use; they turn a runaway file into a prompt refusal.
namespace cumatrix::config {

constexpr std::size_t k_max_file_bytes = std::size_t{32} << 20;
constexpr std::size_t k_max_depth = 64;
/// Keys, values, lists and maps in one file, with aliases expanded.
constexpr std::size_t k_max_nodes = 3'000'000;
/// In the whole matrix. A product counts before its excludes, and a `cover` block counts its rows.
constexpr std::size_t k_max_cells = 500'000;
/// In one row, in its ENV, and axes in one product.
constexpr std::size_t k_max_row_keys = 1'000;
/// Faults reported in one pass.
constexpr std::size_t k_max_faults = 100;

}  // namespace cumatrix::config
