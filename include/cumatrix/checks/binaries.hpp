#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "cumatrix/binaries/read.hpp"
#include "cumatrix/checks/finding.hpp"

// Will the wheels of one environment load, and is there code for the GPU?
namespace cumatrix::checks {

/// What has been read of one wheel.
struct WheelFacts {
  Package package;
  bool ours = false;
  /// Has no directory if that could not be read, and of another maker's binaries those read so far.
  binaries::Contents contents;
  /// Why something cannot be read: by the member's path, and under "" for the directory.
  std::map<std::string, std::string> unread;

  std::string title() const { return package.name + ' ' + package.version; }  ///< "torch 2.11.0".
  /// Null if it has not been read.
  const binaries::Binary* binary(const binaries::Member& member) const;
};
using Wheels = std::span<const WheelFacts* const>;

struct Library {
  const WheelFacts* wheel = nullptr;
  const binaries::Member* member = nullptr;

  bool operator==(const Library&) const = default;
};

/// Paths that two wheels write with different bytes, or as a file and a folder. Needs only their directories.
void check_clashes(Wheels wheels, Os os, Findings& found);

/// Judges the binaries of `subjects` against the libraries of all `wheels`. Returns those to read next, and
/// its findings hold only once there are none. It asks for one at a time for each binary, the smallest first.
std::vector<Library> check_links(Wheels subjects, Wheels wheels, const Declared& declared, Findings& found);

/// Whether its binaries are whole, and agree with its tag and with the cell's glibc.
void check_members(const WheelFacts& wheel, const Cell& cell, Findings& found);

/// What only the machine can tell.
struct DriverNeed {
  int cuda = 0;  ///< As Declared::code_cuda and code_of.
  std::string code;
};
DriverNeed check_device_code(const WheelFacts& wheel, const Declared& declared, const HardwareFacts& hardware,
                             Findings& found);

/// The capabilities for which `last` has code and `next` has none, but for those that only code for the
/// `dropped` ones served.
std::vector<int> gpus_lost(const binaries::Contents& last, const binaries::Contents& next,
                           const std::vector<int>& dropped, const HardwareFacts& hardware);

/// That `what` was not checked. All that have one `reason` have one cause.
Finding not_inspected(const std::string& what, const std::string& reason, const std::string& detail,
                      std::vector<std::string> packages);

}  // namespace cumatrix::checks
