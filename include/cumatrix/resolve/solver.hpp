#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cumatrix/resolve/outcome.hpp"
#include "cumatrix/resolve/provider.hpp"
#include "cumatrix/resolve/request.hpp"

namespace cumatrix::resolve {

/// Resolves one request to wheel files, with PubGrub. It never blocks, so one loop can advance many.
/// The outcome does not depend on the order in which the provider's answers arrive.
class Solver {
public:
  /// Asks nothing yet. The provider must outlive the solver.
  Solver(Request request, Provider& provider);
  Solver(Solver&&) noexcept;
  Solver& operator=(Solver&&) noexcept;
  ~Solver();

  /// Goes as far as the provider's answers allow. Call it again while it gives Waiting; that is cheap
  /// when nothing has arrived. Any other outcome is final, and lives as long as the solver. Answers
  /// are kept, so a page that has changed needs a new solver.
  const Outcome& advance();

  /// After a solution or a conflict, what became of that package's releases: newest first, down to
  /// the one taken or, where the oldest is preferred, up to it. Empty for a package never listed.
  std::vector<ReleaseChoice> explain(const std::string& name);

private:
  class Impl;
  std::unique_ptr<Impl> m_impl;
};

}  // namespace cumatrix::resolve
