#include <algorithm>
#include <iostream>

#include "cumatrix/model/catalogue.hpp"

int main() {
  for (const auto& entry : cumatrix::catalogue()) {
    if (std::ranges::count(entry.routes, cumatrix::Route::python) == 0) std::cout << entry.id << '\n';
  }
}
