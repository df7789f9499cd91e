#pragma once

#include <functional>
#include <string>

#include "cumatrix/report/output.hpp"
#include "report/forms/document.hpp"

namespace cumatrix::report {

using Writer = std::function<std::string(Format format, bool colour)>;

void save_files(const Output& output, const Formats& formats, const Writer& write);

/// Puts the document's notes and headline on stderr, unless stdout is to get the table.
void explain_on_stderr(const Output& output, Document document);

void deliver(const Output& output, const Writer& write);

}  // namespace cumatrix::report
