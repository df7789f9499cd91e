#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "suite/random.hpp"
#include "suite/resources.hpp"

// Random programs of driver calls, as they are drawn. script.hpp says what one means.
namespace cumatrix::suite {

enum class Verb {
  // Work, which leaves a mark. These go on a stream or into a graph.
  kernel,
  host,
  copy,
  fill,
  write,
  // So do these.
  await,  ///< The value of a `write`.
  record,
  wait,
  allocate,
  free,
  // Nodes alone.
  empty,
  child,
  condition,
  // The host's own.
  query_stream,
  query_event,
  sync_stream,
  sync_event,
  sync_context,
  begin,  ///< A capture.
  end,
  instantiate,
  launch,
  update,
};

/// Two non-blocking streams, a blocking one, one of each of high priority, and both default streams.
constexpr unsigned k_streams = 7;
constexpr unsigned k_per_thread = 5;
constexpr unsigned k_legacy = 6;
/// Whether it and the legacy stream wait for each other.
constexpr bool is_blocking(unsigned stream) {
  return stream == 2 || stream >= 4;
}

/// In a capture, events 0 and 1 fork and join streams, and 2 and 3 become nodes.
constexpr unsigned k_first_external_event = 2;
/// Joins, at a capture's end, the streams that the program left apart.
constexpr unsigned k_joining_event = 4;
constexpr unsigned k_events = 5;

/// What the programs of a check may use.
struct Features {
  int driver = 12000;
  std::vector<MemoryKind> places{MemoryKind::device, MemoryKind::pinned, MemoryKind::registered};
  bool pools = false;
  bool values = false;
  bool nor = false;  ///< Among the comparisons of values.
  bool graphs = false;
  bool graph_memory = false;
  bool conditions = false;
  bool joins = false;  ///< Each graph has roots of any type, and then nodes of any type that join others.
};

/// A wish for a call. What it acts on is settled by those before it, and one that would be illegal is left
/// out, so any part of a program is a program.
struct Draw {
  Verb verb = Verb::kernel;
  unsigned stream = 0;
  unsigned event = 0;
  bool gated = false;      ///< A kernel or host function that waits until the host lets it go.
  bool as_node = false;    ///< Added to the graph in the making, and not put on the stream.
  std::uint64_t seed = 0;  ///< Of all else.
  bool root = false;       ///< A node that follows none.
};

using Program = std::vector<Draw>;

Program random_program(Random& random, const Features& features);

/// Takes away draws, and then gates, for as long as the rest `fails`.
Program shrink(Program program, const std::function<bool(const Program&)>& fails);

}  // namespace cumatrix::suite
