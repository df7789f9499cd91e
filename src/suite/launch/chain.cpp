#include "suite/launch/chain.hpp"

#include "suite/launch/launch_model.hpp"

namespace cumatrix::suite {
namespace {

void CUDA_CB run_link_as_callback(CUstream /*stream*/, CUresult status, void* link) {
  if (status == CUDA_SUCCESS) Chain::Link::run(link);
}

}  // namespace

void Chain::Link::run(void* link) {
  const Link& self = *static_cast<Link*>(link);
  self.chain->word() = model_advance(self.chain->word(), self.term);
}

Chain::Chain(Context& context)
    : m_context(context),
      m_resources(context),
      m_word(m_resources.allocate(MemoryKind::pinned, sizeof(std::uint64_t))) {}

void Chain::reset(std::uint64_t seed) {
  driver().ctx_synchronize();
  m_terms = Random(seed);
  m_model = m_terms.next();
  word() = m_model;
}

Chain::Link& Chain::add() {
  Link& link = m_links.emplace_back(Link{this, m_terms.next()});
  m_model = model_advance(m_model, link.term);
  return link;
}

void Chain::add_kernel(CUstream stream, Launcher launcher) {
  launch_by(
      m_context, launcher,
      {m_context.kernel("launch", "advance"), {.stream = stream}, pointers_to(m_word.address, add().term)});
}

void Chain::add_host_function(CUstream stream) {
  driver().launch_host_func(stream, Link::run, &add());
}

void Chain::add_callback(CUstream stream) {
  driver().stream_add_callback(stream, run_link_as_callback, &add(), 0);
}

void Chain::expect_done(std::string_view what) const {
  m_context.expect_bytes(bytes_of(WideWords{m_model}), bytes_of(WideWords{word()}), what);
}

}  // namespace cumatrix::suite
