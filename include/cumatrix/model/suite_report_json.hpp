#pragma once

#include "cumatrix/model/json_fields.hpp"
#include "cumatrix/model/suite_report.hpp"

// For documents that hold a suite's results.
namespace cumatrix::json {

EnumNames<Route> names(Of<Route>);
EnumNames<CheckOutcome> names(Of<CheckOutcome>);
void fields(Fields& f, Machine& machine);
void fields(Fields& f, Figure& figure);
void fields(Fields& f, CheckResult& check);
void fields(Fields& f, SuiteReport& report);

}  // namespace cumatrix::json
