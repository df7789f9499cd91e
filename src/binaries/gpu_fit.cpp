#include "cumatrix/binaries/gpu_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"

namespace cumatrix::binaries {
namespace {

constexpr int k_cuda_with_zstd = 12040;

/// ISA 7.n is CUDA 11.n and 9.n is 13.n, but CUDA 12.6 brought no ISA of its own.
int cuda_of_isa(int isa) {
  return (isa / 100 + 4) * 1000 + (isa % 100 + (isa >= 806 && isa < 900 ? 1 : 0)) * 10;
}

/// The rule for cubins of an earlier minor is documented for discrete GPUs alone.
bool is_tegra(int sm) {
  return sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 88 || sm == 101 || sm == 110;
}

Fit::Kind kind_of_fit(const Code& code, int sm) {
  using enum Fit::Kind;
  if (code.kind == Code::Kind::unknown) return unknown;
  if (code.kind == Code::Kind::lto || code.sm > sm) return none;
  const auto fitting = code.kind == Code::Kind::cubin ? cubin : ptx;
  if (code.sm == sm || (fitting == ptx && code.reach == Code::Reach::plain)) return fitting;
  if (code.reach == Code::Reach::exact || code.sm / 10 != sm / 10) return none;
  return is_tegra(sm) || is_tegra(code.sm) ? unknown : fitting;
}

}  // namespace

std::string Code::target() const {
  return std::to_string(sm) + (reach == Reach::exact ? "a" : reach == Reach::family ? "f" : "");
}

bool Fit::is_better_than(const Fit& other) const {
  return kind != other.kind ? kind > other.kind : driver_cuda < other.driver_cuda;
}

Fit fit_of(std::span<const Code> entries, int sm, std::optional<int> driver_cuda) {
  // The driver takes the PTX for the nearest GPU, and tries no other if it does not know that one's ISA.
  int nearest_ptx = 0;
  for (const auto& code : entries) {
    if (kind_of_fit(code, sm) == Fit::Kind::ptx) nearest_ptx = std::max(nearest_ptx, code.sm);
  }
  Fit best;
  for (const auto& code : entries) {
    if (code.kind == Code::Kind::ptx && code.sm < nearest_ptx) continue;
    const Fit fit{kind_of_fit(code, sm), std::max(code.zstd ? k_cuda_with_zstd : 0,
                                                  code.kind == Code::Kind::ptx ? cuda_of_isa(code.isa) : 0)};
    if (fit.driver_cuda <= driver_cuda.value_or(fit.driver_cuda) && fit.is_better_than(best)) best = fit;
  }
  return best;
}

Fit best_fit(const Binary& binary, int sm, std::optional<int> driver_cuda) {
  Fit best;
  for (const auto* code : {&binary.code, &binary.other_code}) {
    for (const auto& containers : *code) {
      if (const auto fit = fit_of(containers.entries, sm, driver_cuda); fit.is_better_than(best)) best = fit;
    }
  }
  return best;
}

std::string code_in_words(std::span<const Containers> code) {
  std::set<Code> distinct;
  for (const auto& containers : code) {
    for (auto entry : containers.entries) {
      entry.zstd = false;
      distinct.insert(entry);
    }
  }
  std::vector<std::string> parts;
  for (const auto& [kind, noun] :
       {std::pair(Code::Kind::cubin, "cubins "), {Code::Kind::ptx, "PTX "}, {Code::Kind::lto, "LTO-IR "}}) {
    std::vector<std::string> targets;
    for (const auto& entry : distinct) {
      if (entry.kind != kind) continue;
      targets.push_back(entry.target());
      if (kind == Code::Kind::ptx)
        targets.back() += fmt::format(" (ISA {}.{})", entry.isa / 100, entry.isa % 100);
    }
    if (!targets.empty()) parts.push_back(noun + join(targets, ", "));
  }
  if (distinct.contains(Code{})) parts.emplace_back("entries of an unknown kind");
  return join(parts, "; ");
}

}  // namespace cumatrix::binaries
