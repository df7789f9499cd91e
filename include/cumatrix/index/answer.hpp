#pragma once

#include <memory>
#include <string>

namespace cumatrix::index {

enum class State {
  waiting,  ///< Not yet: ask again after Client::wait().
  ready,
  absent,  ///< The index says that there is no such thing.
  failed,  ///< We could not find out.
};

template <class Value>
struct Answer {
  State state = State::waiting;
  std::shared_ptr<const Value> value;  ///< Set when ready.
  std::string reason;                  ///< Set when failed: one line, with no credentials.
};

}  // namespace cumatrix::index
