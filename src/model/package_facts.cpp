#include "cumatrix/model/package_facts.hpp"

#include "cumatrix/model/json_fields.hpp"

namespace cumatrix {

namespace embedded {
std::string_view package_facts();
}

namespace json {

EnumNames<Arch> names(Of<Arch>);

void fields(Fields& f, PackageFacts::TorchBuild& build) {
  std::string torch = build.torch.to_string(), cuda = build.cuda.to_string();
  f.if_set("torch", torch);
  f.if_set("cuda", cuda);
  build.torch = SpecifierSet::parse(torch);
  build.cuda = SpecifierSet::parse(cuda);
  f.if_set("arch", build.arch);
  f.if_set("oldest_sm", build.oldest_sm);
  f.if_set("newest_sm", build.newest_sm);
  f.if_set("fix", build.fix);
}

void fields(Fields& f, PackageFacts::Nvidia& nvidia) {
  f.always("first_major_without_suffix", nvidia.first_major_without_suffix);
  f.always("numbered_like_cuda", nvidia.numbered_like_cuda);
  f.always("numbered_otherwise", nvidia.numbered_otherwise);
  f.always("linker_users", nvidia.linker_users);
}

void fields(Fields& f, PackageFacts::TorchDefault& known) {
  std::string torch = known.torch.to_string();
  f.always("torch", torch);
  known.torch = SpecifierSet::parse(torch);
  f.always("variant", known.variant);
}

void fields(Fields& f, PackageFacts::Starter& starter) {
  f.always("cuda", starter.cuda);
  f.always("python", starter.python);
  f.always("next_python", starter.next_python);
}

void fields(Fields& f, PackageFacts::Toolkit::Change& change) {
  std::string cuda = change.cuda.to_string();
  f.always("component", change.component);
  f.always("cuda", cuda);
  change.cuda = SpecifierSet::parse(cuda);
  f.always("is", change.is);
}

void fields(Fields& f, PackageFacts::Toolkit& toolkit) {
  f.always("url", toolkit.url);
  f.always("sanitizer", toolkit.sanitizer);
  f.always("changes", toolkit.changes);
}

void fields(Fields& f, PackageFacts& facts) {
  f.always("nvidia", facts.nvidia);
  f.always("torch_builds", facts.torch_builds);
  f.always("torch_defaults", facts.torch_defaults);
  f.always("torch_companions", facts.torch_companions);
  f.always("init", facts.init);
  f.always("toolkit", facts.toolkit);
}

}  // namespace json

const PackageFacts& PackageFacts::built_in() {
  static const auto k_facts =
      json::read_document<PackageFacts>(embedded::package_facts(), "data/packages.json", "table of facts", 1);
  return k_facts;
}

}  // namespace cumatrix
