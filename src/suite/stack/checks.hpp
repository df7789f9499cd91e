#pragma once

#include <string>

#include "suite/context.hpp"

namespace cumatrix::suite {

void check_driver(Context& context);
void check_machine(Context& context);
void check_capabilities(Context& context);
void check_toolkit(Context& context);
void check_entry_points(Context& context);
void check_code_forms(Context& context);
void check_loading_modes(Context& context);
std::string load_in_mode(Context& context, const std::string& argument);
void check_linking(Context& context);
void check_jit_link(Context& context);
void check_modules(Context& context);
void check_contexts(Context& context);
std::string use_contexts(Context& context, const std::string& argument);
void check_self(Context& context);

}  // namespace cumatrix::suite
