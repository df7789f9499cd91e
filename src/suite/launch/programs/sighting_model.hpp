#pragma once

#include <optional>
#include <string>
#include <vector>

#include "suite/launch/programs/script.hpp"

// What a script's work must leave behind, and what each witness may have seen of it.
namespace cumatrix::suite {

Bytes constant_slot();
/// A work's slot once it has run. A host function leaves its own as poison.
Bytes slot_after(const Script& script, std::size_t work);
/// Where in that slot the mark of a copy, a fill or a write lies: the last byte that it changes.
std::size_t mark_offset(ByteView slot);

/// Whether a witness on the host, or one on the device, can read the work's mark.
bool can_see(const Work& work, bool from_host);

/// These return what is wrong, or nothing.
/// `marks` were read by the host when `done` had to be over.
std::optional<std::string> judge_host_view(const Script& script, const RunSet& done, const Marks& marks);
/// `board` is as the whole script left it.
std::optional<std::string> judge_order(const Script& script, const Board& board);

}  // namespace cumatrix::suite
