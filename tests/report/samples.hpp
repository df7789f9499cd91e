#pragma once

#include <fmt/format.h>

#include <string>

#include "cumatrix/model/plan.hpp"

namespace cumatrix::report {

/// A ready cell from line `line` of the matrix, whose one step installs app 1.0 and runs a command.
inline Cell sample_cell(int line, const std::string& python = "3.12", const std::string& cuda = "13.0.2",
                        Os os = Os::linux) {
  Cell cell{.id = fmt::format("pr-{}-c{}", to_string(os), line), .name = "job", .runner = "gpu-l4"};
  cell.entry = {.os = os,
                .tier = "pr",
                .row = {.keys = {{"ARCH", "amd64"}, {"PY_VER", python}, {"CUDA_VER", cuda}, {"GPU", "l4"}}},
                .origin = {"matrix.yml", line}};
  cell.target = Target::of(cell.entry);
  cell.declared = Declared::of(cell.entry, HardwareFacts::built_in());
  const Package app{.name = "app",
                    .version = "1.0",
                    .file = "app-1.0-py3-none-any.whl",
                    .sha256 = "ab",
                    .index = "default"};
  cell.steps = {{.id = "test",
                 .installs = {{.group = "lib", .source = "published", .requirements = {"App>=1"}}},
                 .run = "pytest",
                 .packages = {app}}};
  cell.verdict = {.status = Status::ready, .packages = {app}, .digest = "digest"};
  return cell;
}

inline Cell blocked(Cell cell) {
  cell.verdict = {
      .status = Status::blocked,
      .problems = {{.kind = "no-wheel",
                    .message = "the cell needs app>=1\nno app has a wheel for cp315\n  1.0 has cp314",
                    .fixes = {"wait for one", "use PY_VER 3.14"},
                    .origin = {"rules.yml", 14},
                    .cause = "app has no cp315"}},
      .digest = "digest"};
  return cell;
}

inline Exemption exemption(const std::string& subject, const std::string& until) {
  return {.subject = subject, .reason = "known", .until = *parse_date(until), .origin = {"rules.yml", 30}};
}

}  // namespace cumatrix::report
