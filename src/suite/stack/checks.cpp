#include "suite/stack/checks.hpp"

namespace cumatrix::suite {

std::vector<Check> stack_checks() {
  return {
      {"stack.driver", check_driver},
      {"stack.machine", check_machine},
      {"stack.capabilities", check_capabilities},
      {.id = "stack.toolkit", .run = check_toolkit, .schedule = Schedule::background},
      {"stack.entry-points", check_entry_points},
      {"stack.code-forms", check_code_forms},
      {"stack.loading-modes", check_loading_modes, load_in_mode, Schedule::background},
      {"stack.linking", check_linking},
      {"stack.jit-link", check_jit_link},
      {"stack.modules", check_modules},
      {"stack.contexts", check_contexts, use_contexts, Schedule::background},
      {"stack.self-test", check_self},
  };
}

}  // namespace cumatrix::suite
