#pragma once

#include "suite/launch/programs/script.hpp"

namespace cumatrix::suite {

/// Where an operation goes, which limits what it can be.
struct Setting {
  bool in_graph = false;
  bool as_node = false;  ///< Not by a capture.
  unsigned stream = 0;
  std::size_t source = k_constant_slot;  ///< The kernel whose bytes a copy takes.
};

/// Draws the details of operations, and adds their work and their bodies to a script.
class WorkMaker {
public:
  WorkMaker(Script& script, const Features& features) : m_script(script), m_features(features) {}

  /// Whether the script has room for any one draw.
  bool has_room() const;
  Operation work(Verb verb, bool gated, const Setting& setting, Random& random);
  /// A child graph or a conditional node.
  Operation with_bodies(Verb verb, Random& random);
  /// Other work that an executable graph takes in the place of `node`'s, if there is any.
  std::optional<Operation> replacement(const Node& node, Random& random);

  /// Some of a graph's nodes, for a new one to follow.
  static NodeSet predecessors(const Graph& graph, Random& random);
  /// The last kernel among `nodes`, which then feeds a copy; or the constant slot.
  std::size_t feeder(const Graph& graph, const NodeSet& nodes);

private:
  MemoryKind place(Random& random) const;
  void draw_copy(Work& work, const Setting& setting, Random& random) const;
  std::size_t body(int most_nodes, bool nests, Random& random);

  Script& m_script;
  const Features& m_features;
};

bool on_host(MemoryKind kind);

}  // namespace cumatrix::suite
