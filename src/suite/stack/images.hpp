#pragma once

#include <array>
#include <future>
#include <map>
#include <string>

#include "suite/gpu.hpp"
#include "suite/stack/jit_linker.hpp"

namespace cumatrix::suite {

/// kernels/stack.cu in each form that the cell's toolkit makes. That is a third of a second of compiling
/// and linking, so it is done once a process, on threads of its own. get() throws what went wrong.
struct StackImages {
  /// Two units, of which the first calls the second.
  using Halves = std::array<Compiled, 2>;

  int target = 0;
  std::shared_future<Compiled> whole;
  std::shared_future<Halves> relocatable;
  /// By the cell's nvJitLink; empty if it has none.
  std::map<JitLinker::Input, std::shared_future<std::string>> linked;
};

/// With `all`, a first call starts on every form; else each is made when it is asked for. Throws Skip if
/// the cell has no NVRTC.
const StackImages& stack_images(Gpu& gpu, bool all = false);

}  // namespace cumatrix::suite
