#pragma once

#include "suite/context.hpp"

namespace cumatrix::suite::tma {

void check_bulk(Context& context);
/// The half of tma.reduce that needs no map.
void check_linear_reductions(Context& context);
void check_replace_address(Context& context);
void check_edit(Context& context);
void check_delivery(Context& context);
void check_backing(Context& context);
void check_bandwidth(Context& context);

}  // namespace cumatrix::suite::tma
