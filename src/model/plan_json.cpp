#include "cumatrix/base/url.hpp"
#include "cumatrix/model/json_fields.hpp"
#include "cumatrix/model/plan.hpp"

namespace cumatrix::json {
namespace {

constexpr int k_plan_schema = 1;

}  // namespace

EnumNames<Status> names(Of<Status>) {
  EnumNames<Status> all;
  for (const auto status : {Status::ready, Status::pending, Status::blocked, Status::unknown}) {
    all.emplace_back(status, to_string(status));
  }
  return all;
}

EnumNames<Strategy> names(Of<Strategy>) {
  return {
      {Strategy::newest, "newest"}, {Strategy::oldest_direct, "oldest-direct"}, {Strategy::oldest, "oldest"}};
}

void fields(Fields& f, IndexRef& index) {
  f.always("name", index.name);
  f.if_set("variant", index.variant);
  // The query may be a secret too.
  std::string shown = without_credentials(index.url);
  shown = shown.substr(0, shown.find('?'));
  f.if_set("url", f.reading() ? index.url : shown);
  f.if_set("missing", index.missing, IndexRef{}.missing);
}

void fields(Fields& f, Artifact& artifact) {
  f.always("name", artifact.name);
  f.if_set("extras", artifact.extras);
  f.if_set("pyproject", artifact.pyproject);
  f.if_set("variant", artifact.variant);
  f.if_set("from", artifact.from);
  f.if_set("keys", artifact.keys);
}

void fields(Fields& f, DependencyGroup& group) {
  f.always("pyproject", group.pyproject);
  f.always("name", group.name);
}

void fields(Fields& f, Floor& floor) {
  f.always("package", floor.package);
  f.always("artifact", floor.artifact);
  f.if_set("extras", floor.extras);
}

void fields(Fields& f, ConstraintFile& file) {
  f.always("path", file.path);
  f.if_set("origin", file.origin);
  f.if_set("without", file.without);
}

void fields(Fields& f, Checkout& checkout) {
  f.always("git", checkout.git);
  f.always("ref", checkout.ref);
  f.if_set("groups", checkout.groups);
  f.if_set("without", checkout.without);
  f.if_set("commit", checkout.commit);
}

void fields(Fields& f, Install& install) {
  f.always("group", install.group);
  f.always("source", install.source);
  f.if_set("origin", install.origin);
  f.if_set("artifacts", install.artifacts);
  f.if_set("require", install.requirements);
  f.if_set("groups", install.groups);
  f.if_set("floor", install.floor);
  f.if_set("index", install.index);
  f.if_set("index_serves_dependencies", install.index_serves_dependencies);
  f.if_set("no_deps", install.no_deps);
  f.if_set("built_dependencies", install.built_dependencies);
  f.if_set("requirements", install.requirement_files);
  f.if_set("without", install.without);
}

void fields(Fields& f, Package& package) {
  f.always("name", package.name);
  f.always("version", package.version);
  f.always("file", package.file);
  f.always("sha256", package.sha256);
  f.if_set("index", package.index);
  f.if_set("source", package.source);
  f.if_set("metadata", package.metadata);
  f.if_set("built_from", package.built_from);
}

void fields(Fields& f, ToolkitArchive& archive) {
  f.always("component", archive.component);
  f.always("file", archive.file);
  f.always("sha256", archive.sha256);
}

void fields(Fields& f, ToolkitParts& parts) {
  f.always("index", parts.index);
  f.always("version", parts.version);
  f.always("components", parts.components);
  f.if_set("origin", parts.origin);
  f.if_set("archives", parts.archives);
}

void fields(Fields& f, Sanitizer& sanitizer) {
  f.if_set("options", sanitizer.options);
  f.if_set("only", sanitizer.only);
  f.if_set("from", sanitizer.from);
}

void fields(Fields& f, Step& step) {
  f.always("id", step.id);
  f.if_set("origin", step.origin);
  f.always("install", step.installs);
  f.if_set("fresh", step.fresh);
  f.if_set("checkout", step.checkout);
  f.if_set("suite", step.suite);
  f.if_set("dir", step.dir);
  f.if_set("run", step.run);
  f.if_set("env", step.env);
  f.if_set("time_limit", step.time_limit);
  f.if_set("junit", step.junit);
  f.if_set("sanitizer", step.sanitizer);
  f.if_set("unplanned", step.unplanned);
  f.if_set("min_percent", step.min_tests.percent, MinTests{}.percent);
  f.if_set("min_tests", step.min_tests.count, MinTests{}.count);
  f.if_set("require_env", step.required_env);
  f.if_set("left_out", step.left_out);
  f.if_set("packages", step.packages);
}

void fields(Fields& f, Exemption& exemption) {
  f.if_set("subject", exemption.subject);
  f.if_set("route", exemption.route);
  f.always("reason", exemption.reason);
  f.if_set("package", exemption.package);
  f.if_set("until", exemption.until, Exemption::k_never);
  f.if_set("origin", exemption.origin);
}

void fields(Fields& f, Constraint& constraint) {
  f.always("require", constraint.requirement);
  f.if_set("origin", constraint.origin);
  f.if_set("reason", constraint.reason);
  f.if_set("until", constraint.until, Exemption::k_never);
}

void fields(Fields& f, Finding& finding) {
  f.always("kind", finding.kind);
  f.always("message", finding.message);
  f.always("fixes", finding.fixes);
  f.if_set("origin", finding.origin);
  f.if_set("cause", finding.cause);
  f.if_set("packages", finding.packages);
}

void fields(Fields& f, LeftOut& left_out) {
  f.always("id", left_out.id);
  f.if_set("step", left_out.step);
  f.always("reason", left_out.reason);
}

/// The row's keys, with ENV as a map among them.
void row_field(Fields& f, Row& row) {
  Json json = write(row.keys);
  if (!row.env.empty()) json["ENV"] = write(row.env);
  f.always("row", json);
  if (!f.reading()) return;
  if (json.contains("ENV")) read(json["ENV"], row.env);
  json.erase("ENV");
  read(json, row.keys);
}

void fields(Fields& f, Verdict& verdict) {
  f.always("status", verdict.status);
  f.always("waived", verdict.waived);
  f.always("packages", verdict.packages);
  f.always("problems", verdict.problems);
  f.always("warnings", verdict.warnings);
  f.if_set("digest", verdict.digest);
}

void fields(Fields& f, Cell& cell) {
  std::string platform = cell.target.platform.name();
  f.always("id", cell.id);
  f.always("os", cell.entry.os);
  f.always("tier", cell.entry.tier);
  f.always("platform", platform);
  row_field(f, cell.entry.row);
  f.always("name", cell.name);
  f.always("runner", cell.runner);
  f.always("env", cell.env);
  f.always("sources", cell.sources);
  f.if_set("fields", cell.fields);
  f.if_set("origin", cell.entry.origin);
  f.if_set("notes", cell.notes);
  if (f.reading()) {
    // An id becomes a folder's name.
    if (cell.id.empty() || cell.id[0] == '.' || cell.id.find_first_of("/\\:") != std::string::npos) {
      throw std::invalid_argument(fmt::format("'{}' is not a cell's id", cell.id));
    }
    // A matrix may have a tier of that name too, but then its rows stand on a line.
    if (cell.entry.tier == "gate" && cell.entry.origin.line == 0) cell.entry.kind = CellKind::gate;
    cell.target = Target::of(cell.entry);
    if (!f.has("declared")) cell.declared = Declared::of(cell.entry, HardwareFacts::built_in());
    if (f.has("status")) cell.verdict.emplace();
  }
  f.if_set("declared", cell.declared);
  f.if_set("default_index", cell.default_index);
  f.if_set("toolkit", cell.toolkit);
  f.if_set("steps", cell.steps);
  f.if_set("constraints", cell.constraints);
  f.if_set("constraint_files", cell.constraint_files);
  f.if_set("resolution", cell.strategy);
  f.if_set("prereleases", cell.prereleases);
  f.if_set("waivers", cell.waivers);
  f.if_set("allowed_failures", cell.allowed_failures);
  f.if_set("expected_failures", cell.expected_failures);
  f.if_set("inherit_env", cell.inherit_env);
  f.if_set("tma_builder", cell.tma_builder);
  if (cell.verdict) fields(f, *cell.verdict);
}

/// All but the cells, which are written one at a time.
void fields(Fields& f, Plan& plan) {
  f.if_set("command", plan.command);
  f.if_set("date", plan.date);
  f.if_set("replayed", plan.replayed);
  f.if_set("commit", plan.revision.commit);
  f.if_set("tree_changed", plan.revision.changed);
  f.if_set("selection", plan.selection);
  f.if_set("partial", plan.partial);
  f.if_set("tier_sizes", plan.tier_sizes);
  f.if_set("left_out", plan.left_out);
  f.if_set("problems", plan.problems);
  f.if_set("unknowns", plan.unknowns);
  f.if_set("warnings", plan.warnings);
  f.if_set("upload_order", plan.upload_order);
  if (f.reading()) f.always("cells", plan.cells);
}

}  // namespace cumatrix::json

namespace cumatrix {

std::string plan_to_json(const Plan& plan) {
  json::Json head{{"schema", json::k_plan_schema}};
  head.update(json::write(plan));
  std::string text = json::dump(head);
  text.back() = ',';
  text += "\"cells\":[";
  for (const auto& cell : plan.cells) {
    text += &cell == plan.cells.data() ? "\n" : ",\n";
    text += json::dump(json::write(cell));
  }
  return text + "\n]}\n";
}

Plan plan_from_json(std::string_view text, const std::string& file) {
  return json::read_document<Plan>(text, file, "plan", json::k_plan_schema);
}

}  // namespace cumatrix
