#pragma once

#include <string>
#include <vector>

#include "run/cache/store.hpp"
#include "run/machine/interpreter.hpp"

namespace cumatrix::run {

/// The bytecode of unpacked wheels for one interpreter, each wheel's as a tree of its own. It is compiled
/// from the cache's sources: what a step left in its environment is never taken.
class Bytecode {
public:
  struct Job {
    const Tree* wheel;
    std::vector<std::string> sources;  ///< As the wheel's tree names them.
  };

  Bytecode(Store& store, const Interpreter& python, const Workspace& space);

  /// Null if there is none yet.
  Tree* find(const Tree& wheel);
  /// All of its sources, those that are likeliest to be imported first.
  static Job whole(const Tree& wheel);
  /// The sources that Python had to compile in this environment.
  Job missed_in(const Path& site_packages, const Tree& wheel);
  /// Adds to what there is, until all is done or the file `stop` exists. What fails is left out.
  void compile(const std::vector<Job>& jobs, const Path& stop);

private:
  std::string key_of(const Tree& wheel) const;
  std::string compiled_name(const std::string& source) const;

  Store& m_store;
  Path m_python;
  PythonVersion m_version;
  const Workspace& m_space;
};

}  // namespace cumatrix::run
