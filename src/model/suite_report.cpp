#include "cumatrix/model/suite_report.hpp"

#include <algorithm>
#include <array>

#include "cumatrix/model/suite_report_json.hpp"

namespace cumatrix {
namespace {

constexpr int k_suite_schema = 1;
constexpr std::array k_route_names{"driver", "embedded", "nvrtc", "python"};
constexpr std::array k_check_outcome_names{"passed", "failed", "skipped", "not-applicable"};

template <class Enum, std::size_t Count>
json::EnumNames<Enum> names_in_order(const std::array<const char*, Count>& spellings) {
  json::EnumNames<Enum> all;
  for (const char* spelling : spellings) all.emplace_back(static_cast<Enum>(all.size()), spelling);
  return all;
}

/// For the small objects that travel without a schema number.
template <class T>
T read_bare_object(std::string_view text, const std::string& source, std::string_view what) {
  try {
    T value;
    json::read(json::Json::parse(text), value);
    return value;
  } catch (const json::Json::exception& error) {
    throw InputError({source}, fmt::format("not a valid {}: {}", what, error.what()));
  }
}

}  // namespace

namespace json {

EnumNames<Route> names(Of<Route>) {
  return names_in_order<Route>(k_route_names);
}

EnumNames<CheckOutcome> names(Of<CheckOutcome>) {
  return names_in_order<CheckOutcome>(k_check_outcome_names);
}

void fields(Fields& f, Machine& machine) {
  f.always("os", machine.os);
  f.always("arch", machine.arch);
  f.if_set("wsl", machine.wsl);
  f.always("gpu", machine.gpu);
  f.always("sm", machine.sm);
  f.always("gpu_count", machine.gpu_count);
  f.if_set("other_gpus", machine.other_gpus);
  f.if_set("memory", machine.memory);
  f.if_set("driver", machine.driver);
  f.if_set("driver_cuda", machine.driver_cuda);
  f.if_set("driver_mode", machine.driver_mode);
  f.if_set("driver_path", machine.driver_path);
  f.if_set("partition", machine.partition);
  f.if_set("exclusive", machine.exclusive);
}

void fields(Fields& f, Figure& figure) {
  f.always("name", figure.name);
  f.always("value", figure.value);
  f.always("unit", figure.unit);
}

void fields(Fields& f, CheckResult& check) {
  f.always("id", check.id);
  f.always("route", check.route);
  f.always("outcome", check.outcome);
  f.if_set("reason", check.reason);
  f.if_set("replay", check.replay);
  f.if_set("cases", check.cases);
  f.if_set("seconds", check.seconds);
  f.if_set("figures", check.figures);
  f.if_set("notes", check.notes);
}

void fields(Fields& f, SuiteReport& report) {
  int schema = k_suite_schema;
  f.always("schema", schema);
  f.if_set("seed", report.seed);
  f.if_set("machine", report.machine);
  f.if_set("bad_runner", report.bad_runner);
  f.if_set("libraries", report.libraries);
  f.always("checks", report.checks);
  f.if_set("seconds", report.seconds);
}

}  // namespace json

std::string_view to_string(Route route) {
  return k_route_names.at(static_cast<std::size_t>(route));
}

std::optional<Route> parse_route(std::string_view text) {
  const auto found = std::find(k_route_names.begin(), k_route_names.end(), text);
  if (found == k_route_names.end()) return std::nullopt;
  return static_cast<Route>(found - k_route_names.begin());
}

std::string_view to_string(CheckOutcome outcome) {
  return k_check_outcome_names.at(static_cast<std::size_t>(outcome));
}

ExitCode SuiteReport::exit_code() const {
  if (!bad_runner.empty()) return ExitCode::unknown;
  if (std::any_of(checks.begin(), checks.end(), [](const CheckResult& check) { return check.is_bad(); })) {
    return ExitCode::no;
  }
  return ExitCode::ok;
}

std::string to_json(const SuiteReport& report) {
  return json::dump(json::write(report));
}

std::string to_json(const Machine& machine) {
  return json::dump(json::write(machine));
}

std::string to_json(const Declared& declared) {
  return json::dump(json::write(declared));
}

SuiteReport parse_suite_report(std::string_view text, const std::string& source) {
  return json::read_document<SuiteReport>(text, source, "suite report", k_suite_schema);
}

Machine parse_machine(std::string_view text, const std::string& source) {
  return read_bare_object<Machine>(text, source, "description of a machine");
}

Declared parse_declared(std::string_view text, const std::string& source) {
  return read_bare_object<Declared>(text, source, "declaration of a machine");
}

}  // namespace cumatrix
