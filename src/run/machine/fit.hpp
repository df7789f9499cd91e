#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cumatrix/run/run.hpp"
#include "run/machine/toolkit.hpp"
#include "run/workspace.hpp"

namespace cumatrix::run {

/// Whether it runs the suite, or its row names a GPU or a driver: without one, its own tests could skip their
/// way to green.
bool needs_gpu(const Cell& cell);

/// Why the cell's wheels cannot run on this host; empty if they can.
std::string host_mismatch(const Target& target);

struct Fit {
  std::vector<std::string> obstacles;  ///< Platform, Python, toolkit: no stand-in mends these.
  std::vector<std::string> hardware;   ///< GPU and driver.

  bool fits() const { return obstacles.empty() && hardware.empty(); }
  std::vector<std::string> reasons() const;
};

/// Holds cells against this machine, which it looks at once.
class Survey {
public:
  explicit Survey(const Options& options);

  const std::variant<Machine, std::string>& machine() const { return m_machine; }
  const Toolkit& toolkit() const { return m_toolkit; }
  const Workspace& space() const { return m_space; }

  Fit fit(const Cell& cell);
  /// The one with the fewest obstacles, then the fewest differences; null if there are no cells.
  const Cell* nearest(const std::vector<Cell>& cells);

private:
  bool has_python(const Target& target);

  const Options& m_options;
  Workspace m_space;
  std::variant<Machine, std::string> m_machine;
  Toolkit m_toolkit;
  std::map<std::string, bool> m_pythons;
};

}  // namespace cumatrix::run
