#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "suite/context.hpp"
#include "suite/resources.hpp"

namespace cumatrix::suite {

void check_allocations(Context& context);
void check_pointers(Context& context);
void check_large_allocation(Context& context);
void check_copies(Context& context);
void check_pitched_copies(Context& context);
void check_batch_copies(Context& context);
void check_fills(Context& context);
void check_arrays(Context& context);
void check_textures(Context& context);
void check_surfaces(Context& context);
void check_access(Context& context);
void check_atomics(Context& context);
void check_async_copies(Context& context);
void check_pools(Context& context);
void check_pool_settings(Context& context);
void check_host_pools(Context& context);
void check_address_space(Context& context);
void check_leaks(Context& context);
void check_mappings(Context& context);
void check_protection(Context& context);
std::string store_to_read_only(Context& context, const std::string& argument);
void check_managed(Context& context);
void check_managed_ranges(Context& context);
void check_sharing(Context& context);
std::string share_memory(Context& context, const std::string& argument);
void check_peers(Context& context);
void check_copy_bandwidth(Context& context);

/// What check_allocations and check_copies do, for a kind of memory that only some machines have.
void check_allocations_of(Context& context, MemoryKind kind);
void check_copies_with(Context& context, MemoryKind kind);
/// Part of check_batch_copies.
void check_batches_of_pieces(Context& context);

}  // namespace cumatrix::suite
