#pragma once

#include <cstdint>
#include <deque>
#include <string_view>

#include "suite/launch/launcher.hpp"
#include "suite/resources.hpp"

namespace cumatrix::suite {

/// A word that kernels and host functions change in steps that do not commute, and its model, in which
/// they happen in the order in which they were added. It lives in host memory, so reading it needs no
/// call that might do the waiting which is under test.
class Chain {
public:
  struct Link {
    Chain* chain;
    std::uint64_t term;

    /// For cuLaunchHostFunc and host nodes.
    static void CUDA_CB run(void* link);
  };

  explicit Chain(Context& context);
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  /// Starts anew, once what a failed case left behind is over.
  void reset(std::uint64_t seed);
  CUdeviceptr address() const { return m_word.address; }

  /// Adds a link to the model, for the caller to enqueue. It lasts as long as the chain.
  Link& add();
  void add_kernel(CUstream stream, Launcher launcher = Launcher::plain);
  void add_host_function(CUstream stream);
  void add_callback(CUstream stream);

  /// Compares with the model at once, without waiting.
  void expect_done(std::string_view what) const;

private:
  volatile std::uint64_t& word() const { return *reinterpret_cast<volatile std::uint64_t*>(m_word.host); }

  Context& m_context;
  Random m_terms{0};
  std::uint64_t m_model = 0;
  std::deque<Link> m_links;
  Resources m_resources;  ///< After the links: on a failure its end waits for host functions that use them.
  Region m_word;
};

}  // namespace cumatrix::suite
