#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/report/output.hpp"
#include "report/forms/document.hpp"

namespace cumatrix::report {

using Writer = std::function<std::string(std::string_view format, bool colour)>;

/// The one of `formats` that the file's extension names. Throws InputError.
std::string format_of_file(const std::string& file, const std::vector<std::string>& formats);

void save_files(const Output& output, const std::vector<std::string>& formats, const Writer& write);

/// Puts the document's notes and headline on stderr, unless stdout is to get the table.
void explain_on_stderr(const Output& output, Document document);

/// To --out or stdout. In a job, nothing on stdout can be read as a workflow command.
void deliver(const Output& output, const Writer& write);

}  // namespace cumatrix::report
