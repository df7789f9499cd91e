#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "cumatrix/base/files.hpp"

// Digests are lower-case hex.
namespace cumatrix {

class Sha256 {
public:
  Sha256();
  ~Sha256();

  void update(std::string_view bytes);
  std::string finish();

private:
  struct State;
  std::unique_ptr<State> m_state;
};

std::string sha256(std::string_view bytes);
std::string sha256_of_file(const Path& path);

}  // namespace cumatrix
