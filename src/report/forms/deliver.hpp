#pragma once

#include <functional>
#include <string>

#include "cumatrix/report/output.hpp"
#include "report/forms/document.hpp"

namespace cumatrix::report {

using Writer = std::function<std::string(Format format, bool colour)>;

/// The one of `formats` that the file's extension names. Throws InputError.
Format format_of_file(const std::string& file, const Formats& formats);

void save_files(const Output& output, const Formats& formats, const Writer& write);

/// Puts the document's notes and headline on stderr, unless stdout is to get the table.
void explain_on_stderr(const Output& output, Document document);

/// To --out or stdout. In a job, nothing on stdout can be read as a workflow command.
void deliver(const Output& output, const Writer& write);
void deliver(const Output& output, const std::string& text);

}  // namespace cumatrix::report
