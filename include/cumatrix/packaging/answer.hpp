#pragma once

#include <memory>
#include <string>

namespace cumatrix {

enum class State {
  waiting,  ///< Not yet: ask again later.
  ready,
  absent,  ///< The index says that there is no such thing.
  failed,  ///< We could not find out.
};

/// What an index has said so far to one question.
template <class Value>
struct Answer {
  State state = State::waiting;
  std::shared_ptr<const Value> value;  ///< Set when ready.
  std::string reason;  ///< Set when failed: one line that names what was asked, with no credentials.
};

}  // namespace cumatrix
