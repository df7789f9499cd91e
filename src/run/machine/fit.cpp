#include "run/machine/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "cumatrix/base/text.hpp"
#include "cumatrix/judge/machine_fit.hpp"
#include "run/steps/suite.hpp"

namespace cumatrix::run {

bool needs_gpu(const Cell& cell) {
  const Declared& declared = cell.declared;
  return !declared.gpu.empty() || !declared.driver.empty() || !declared.driver_mode.empty() ||
         !declared.partition.empty() || declared.gpu_count > 1 ||
         std::ranges::any_of(cell.steps, &Step::suite);
}

std::string host_mismatch(const Target& target) {
  if (target.platform != Platform{host().os, host().arch}) {
    return fmt::format("the cell wants {}, and this machine has {} on {}", target.platform.name(),
                       to_string(host().os), to_string(host().arch));
  }
  const auto glibc = fmt::format("2.{}", target.glibc_minor);
  if (host().os != Os::linux || dotted_order(host().glibc, glibc) >= 0) return {};
  return fmt::format("the cell wants glibc {}, and this machine has {}", glibc,
                     host().glibc.empty() ? "none" : host().glibc);
}

std::vector<std::string> Fit::reasons() const {
  auto all = obstacles;
  all.insert(all.end(), hardware.begin(), hardware.end());
  return all;
}

Survey::Survey(const Options& options)
    : m_options(options), m_machine(probe_machine()), m_toolkit(Toolkit::locate(options.cuda_home)) {}

bool Survey::has_python(const Target& target) {
  const auto [known, is_new] = m_pythons.try_emplace(target.python.to_string());
  if (is_new && m_options.python.empty()) {
    known->second = uv_may_download(m_options.offline) || find_interpreter(target, m_space);
  } else if (is_new) {
    const auto given = inspect_interpreter(m_options.python, m_space);
    known->second = std::holds_alternative<Interpreter>(given) && std::get<Interpreter>(given).suits(target);
  }
  return known->second;
}

Fit Survey::fit(const Cell& cell) {
  if (auto reason = host_mismatch(cell.target); !reason.empty()) return {.obstacles = {std::move(reason)}};
  Fit fit;
  if (!has_python(cell.target)) {
    fit.obstacles.push_back(
        fmt::format("the cell wants Python {}, and {}", cell.target.python.to_string(),
                    m_options.python.empty() ? "this machine has none" : "--python is another"));
  }
  if (auto reason = m_toolkit.mismatch(cell.declared.cuda);
      cell.declared.local_toolkit && !cell.toolkit && !reason.empty()) {
    fit.obstacles.push_back(std::move(reason));
  }
  if (!needs_gpu(cell)) return fit;
  if (const auto* machine = std::get_if<Machine>(&m_machine)) {
    const auto beyond_help = judge::mismatches(judge::stand_in_for(cell.declared, *machine), *machine);
    fit.obstacles.insert(fit.obstacles.end(), beyond_help.begin(), beyond_help.end());
    if (beyond_help.empty()) fit.hardware = judge::mismatches(cell.declared, *machine);
  } else {
    fit.obstacles.emplace_back("the cell wants a GPU, and this machine has none that works");
  }
  return fit;
}

const Cell* Survey::nearest(const std::vector<Cell>& cells) {
  const auto distance = [&](const Cell& cell) {
    const Fit found = fit(cell);
    return std::tuple(!host_mismatch(cell.target).empty(), cell.verdict && !cell.is(Status::ready),
                      found.obstacles.size(), found.hardware.size());
  };
  const auto best = std::min_element(cells.begin(), cells.end(), [&](const Cell& one, const Cell& other) {
    return distance(one) < distance(other);
  });
  return best == cells.end() ? nullptr : &*best;
}

}  // namespace cumatrix::run
