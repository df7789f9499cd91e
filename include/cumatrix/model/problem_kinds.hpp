#pragma once

#include <array>
#include <string_view>

// The kinds of problem and warning, which are the names that a waiver may give.
namespace cumatrix {

/// The cell has an environment, so it can run in spite of one of these.
inline constexpr std::array<std::string_view, 7> k_check_kinds{
    "placeholder",   "mixed-cuda",      "toolkit-series", "torch-cuda",
    "old-nvjitlink", "unsupported-gpu", "driver-too-old"};

inline constexpr std::array<std::string_view, 12> k_other_problem_kinds{
    "no-package",   "no-version", "no-wheel", "requires-python", "yanked",        "too-new",
    "bad-metadata", "direct-url", "conflict", "no-steps",        "not-installed", "no-floor"};

/// Checks that only warn. A waiver that names one silences it.
inline constexpr std::array<std::string_view, 9> k_warning_kinds{
    "older-version", "missing-extra", "broken-requirement", "several-versions", "other-torch",
    "cpu-torch",     "undated",       "unknown-gpu",        "unknown-toolkit"};

}  // namespace cumatrix
