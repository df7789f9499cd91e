#pragma once

#include <string>
#include <vector>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix {

/// The command line of child.cpp. Under qemu a child needs the emulator named before it.
inline std::vector<std::string> child(const std::vector<std::string>& arguments) {
  auto words = split(environment_variable("CUMATRIX_TEST_EMULATOR").value_or(""), ' ');
  words.push_back((executable_path().parent_path() / executable_name("base_child")).string());
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

}  // namespace cumatrix
