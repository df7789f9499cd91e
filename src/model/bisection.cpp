#include "cumatrix/model/bisection.hpp"

#include "cumatrix/model/json_fields.hpp"

namespace cumatrix::json {
namespace {

constexpr int k_bisection_schema = 1;

}  // namespace

EnumNames<Bisection::Verdict> names(Of<Bisection::Verdict>) {
  using enum Bisection::Verdict;
  return {{release, "release"},
          {passes_here, "passes-here"},
          {random, "random"},
          {own_wheel, "own-wheel"},
          {plan, "plan"},
          {machine, "machine"},
          {own_wheel_or_machine, "own-wheel-or-machine"},
          {stopped, "stopped"},
          {unknown, "unknown"}};
}

void fields(Fields& f, Bisection::Culprit& culprit) {
  f.always("name", culprit.name);
  f.always("good", culprit.good);
  f.always("bad", culprit.bad);
  f.if_set("cause", culprit.cause, 1);
  f.if_set("in_step", culprit.in_step);
  f.if_set("untried", culprit.untried);
}

void fields(Fields& f, Bisection& bisection) {
  int schema = k_bisection_schema;
  f.always("schema", schema);
  f.always("cell", bisection.cell);
  f.always("digest", bisection.digest);
  f.always("verdict", bisection.verdict);
  f.always("step", bisection.step);
  f.always("tests", bisection.tests);
  f.always("culprits", bisection.culprits);
  f.if_set("suspects", bisection.suspects);
  f.always("constraints", bisection.constraints);
  f.always("constraints_checked", bisection.constraints_checked);
  f.always("remarks", bisection.remarks);
  f.always("runs", bisection.runs);
}

}  // namespace cumatrix::json

namespace cumatrix {

std::string bisection_to_json(const Bisection& bisection) {
  return json::dump(json::write(bisection), 1) + "\n";
}

Bisection bisection_from_json(std::string_view text, const std::string& file) {
  return json::read_document<Bisection>(text, file, "bisection", json::k_bisection_schema);
}

}  // namespace cumatrix
