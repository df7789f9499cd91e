#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cumatrix::report {

enum class Format { table, json, github, markdown, html, junit, env, pylock, requirements };
using Formats = std::vector<Format>;
std::string_view to_string(Format format);

/// Where a command's answer goes, and in what form.
struct Output {
  Format format = Format::table;
  std::string file;  ///< --out; empty for stdout.
  /// --save: further files, each in the format that its extension names (.json, .html, .md, .txt, .xml).
  std::vector<std::string> saves;
  bool exports_variables = false;  ///< Of a plan's only cell, to the job's later steps.
};

/// Throws InputError for a file to save whose extension names none of the formats. Call it before long work.
void check_saves(const Output& output, const Formats& formats);

/// To --out or stdout. In a job, nothing on stdout can be read as a workflow command.
void deliver(const Output& output, const std::string& text);

}  // namespace cumatrix::report
