#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "suite/launch/programs/program.hpp"
#include "suite/memory/transfer_model.hpp"

// What a program means: its calls in full, and what must happen before what.
//
// Each piece of work writes a slot of its own, and one byte, its mark, tells how often it has run. Kernels
// and host functions note all marks when they start and when they end, so any order that the driver breaks
// is seen by one of the two sides. A gate holds the earlier side until the later has had time to overtake.
namespace cumatrix::suite {

constexpr std::size_t k_most_works = 64;
constexpr std::size_t k_most_runs = 3;  ///< Of one piece of work.
constexpr std::size_t k_slot_size = 512;
/// The slot after those of all work holds constant bytes, for copies that follow no kernel.
constexpr std::size_t k_constant_slot = k_most_works;

using Marks = std::array<std::uint8_t, k_most_works>;

/// What the host shares with kernels/launch_witness.cu.
struct Board {
  std::uint64_t limit;                            ///< How long a gate waits, in nanoseconds.
  std::array<std::uint64_t, k_most_works> marks;  ///< Addresses; 0 for none.
  std::array<std::uint32_t, k_most_works> linger;
  Marks open;  ///< How many runs may pass the gate.
  Marks arrived;
  Marks runs;  ///< The marks of kernels and host functions.
  std::array<std::array<std::array<Marks, 2>, k_most_runs>, k_most_works> seen;
  std::uint8_t gave_up;
};

enum class KernelForm { plain, packed, extended, cooperative };
enum class CopyForm { inferred, directed, plane, volume, peer, batch, batch_v2 };

struct Work {
  Verb verb = Verb::kernel;
  MemoryKind place = MemoryKind::device;  ///< Of its slot.
  bool gated = false;
  bool streamless = false;  ///< By the form of the call that takes no stream.
  bool variant = false;     ///< The second kernel; a callback; unified addresses; a pitched fill; a batch.

  KernelForm launcher = KernelForm::plain;
  Shape shape;
  std::uint32_t term = 0;
  std::size_t block_size = 0;  ///< If not 0, the slot is the end of a stream-ordered allocation.
  bool feeds = false;          ///< A copy in its graph reads its slot, so no update may take it away.

  CopyForm copier = CopyForm::inferred;
  MemoryKind from = MemoryKind::device;
  std::size_t source = k_constant_slot;
  Transfer box;  ///< Of a copy or a fill.

  /// A write, and the comparison that waits for it.
  bool wide = false;
  std::uint64_t value = 0;
  std::uint64_t awaited = 0;
  unsigned comparison = 0;

  bool looks() const { return verb == Verb::kernel || verb == Verb::host; }
  bool second_function() const { return verb == Verb::host && !variant && term % 2 == 0; }
};

/// Where a write puts its value. A batch first puts `term` at the slot's start.
constexpr std::size_t k_value_offset = 8;

/// What goes on a stream, or makes a node.
struct Operation {
  Verb verb = Verb::empty;
  std::size_t work =
      0;  ///< Also the write that is awaited, and the kernel whose block is allocated or freed.
  unsigned event = 0;
  std::vector<std::size_t> bodies;  ///< Graphs.
  unsigned condition = 0;
  bool is_switch = false;
};

using NodeSet = std::bitset<64>;
/// Of Script::runs.
using RunSet = std::bitset<k_most_works * k_most_runs>;

/// The ways to make a node, which all come to the same.
enum class Manner { plain, edges_later, edges_removed, neighbour_destroyed, parameters_set, captured };

struct Node {
  Operation operation;
  NodeSet after;
  NodeSet ancestors;
  Manner manner = Manner::plain;
  bool newer = false;  ///< By the calls of CUDA 12.3: one for all types of node, and edges with data.
  Operation decoy;     ///< What is destroyed, or replaced. It never runs.
};

using Graph = std::vector<Node>;

enum class Change { in_executable, whole_graph, disable, enable };

struct Action {
  Operation operation;
  unsigned stream = 0;
  bool null_handle = false;  ///< A default stream is named by null, in its flavour of the call.
  std::uint64_t seed = 0;    ///< Of choices that change no meaning.

  std::size_t graph = 0;
  std::optional<std::size_t> node;  ///< That it makes or updates.
  NodeSet after;                    ///< Where a capture begins.
  Change change = Change::in_executable;
  Operation replacement;
  bool newer = false;
  bool cloned = false;
  bool frees_on_launch = false;

  bool blocks = false;        ///< It may wait for the device, so no gate can stay closed.
  RunSet awaited;             ///< What it would wait for.
  RunSet done;                ///< What is over once it has returned success.
  bool must_succeed = false;  ///< A query of what the host has waited for.

  std::size_t runs = 0;  ///< How many have been issued when it returns.
  /// For each stream that is capturing by then, the nodes that its next one would follow, directly or not.
  std::array<std::optional<NodeSet>, k_streams> captures;
};

struct Run {
  std::size_t work = 0;
  unsigned number = 0;  ///< How often its work has run before.
  RunSet before;
};

struct Script {
  std::deque<Work> works;
  std::deque<Graph> graphs;
  std::vector<Action> actions;
  std::vector<Run> runs;  ///< In an order in which they could happen.
};

Script script_of(const Program& program, const Features& features);

/// A line for each call.
std::string describe(const Script& script);
/// "kernel 3".
std::string name_of_work(const Script& script, std::size_t work);
std::string name_of_stream(unsigned stream);
std::string_view name_of(Verb verb);

/// `nodes` and all that they follow.
NodeSet with_ancestors(const Graph& graph, const NodeSet& nodes);

template <std::size_t Size>
std::vector<std::size_t> members(const std::bitset<Size>& set) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0, left = set.count(); left > 0; ++i) {
    if (!set[i]) continue;
    found.push_back(i);
    --left;
  }
  return found;
}

}  // namespace cumatrix::suite
