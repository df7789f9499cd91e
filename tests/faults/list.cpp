// Prints each fault's name, check and description, separated by tabs.

#include <iostream>

#include "fault.hpp"

int main() {
  for (const auto& fault : cumatrix::faults::all_faults()) {
    std::cout << fault.name << '\t' << fault.check << '\t' << fault.description << '\n';
  }
}
