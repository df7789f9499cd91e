#include "suite/tma/checks.hpp"

#include <fmt/format.h>

#include <chrono>

#include "suite/stack/capabilities.hpp"
#include "suite/tma/limits_model.hpp"
#include "suite/tma/reduce_model.hpp"
#include "suite/tma/rig.hpp"
#include "suite/tma/variation_cases.hpp"

namespace cumatrix::suite {
namespace tma {
namespace {

constexpr std::uint64_t k_cases_a_check = 8192;
constexpr std::uint64_t k_sweep_cases = 300'000;

/// Tiled copies of the forms that `wanted` picks.
template <typename Wanted>
Rig::MakeCopy tiled_where(Action action, const Wanted& wanted) {
  std::vector<Form> forms = legal_forms();
  std::erase_if(forms, [&](const Form& form) { return !wanted(form); });
  return [action, forms](Random& random) {
    return make_tiled(random, forms[random.below(static_cast<std::uint32_t>(forms.size()))], action);
  };
}

bool is_plain(const Form& form) {
  return form.swizzle == Swizzle::none && form.interleave == Interleave::none;
}

bool is_plain_inside(const Form& form) {
  return is_plain(form) && form.edge == Edge::inside;
}

void check_encode(Context& context) {
  const Buffer tensor(context, 4096);
  const int sm = context.gpu().sm;
  expect(driver().attribute(CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, context.gpu().device) != 0,
         fmt::format("the driver denies that this GPU, of sm_{}, has tensor maps", sm));
  context.for_cases(k_cases_a_check, [&](Case& one) {
    const Proposal proposal = propose_near_limit(one.random);
    const CUdeviceptr address = tensor.address() + proposal.misalignment;
    const Judgement judgement = judge(proposal.spec, address, sm);
    CUtensorMap map;
    const CUresult result = try_encode(map, proposal.spec, address);
    const bool legal = judgement.kind == Judgement::Kind::legal;
    if (judgement.kind == Judgement::Kind::open) return;
    if (result == (legal ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE) && !context.take_corruption()) return;
    one.description = fmt::format("address offset {}: {}", proposal.misalignment, describe(proposal.spec));
    one.size = one.description.size();
    throw Failure(
        fmt::format("the encoder returned {}, but {}", driver().describe(result),
                    legal ? "the map is legal" : fmt::format("it breaks a rule: {}", judgement.rule)));
  });
}

void check_load(Context& context) {
  Rig(context).run(k_cases_a_check, tiled_where(Action::load, is_plain_inside));
}

void check_store(Context& context) {
  Rig(context).run(k_cases_a_check, tiled_where(Action::store, is_plain_inside));
}

void check_edges(Context& context) {
  Rig rig(context);
  for (const Action action : {Action::load, Action::store}) {
    rig.run(k_cases_a_check, tiled_where(action, [](const Form& form) {
              return is_plain(form) && form.edge != Edge::inside;
            }));
  }
}

void check_layout(Context& context) {
  Rig rig(context);
  for (const Action action : {Action::load, Action::store}) {
    rig.run(k_cases_a_check, tiled_where(action, [](const Form& form) {
              return !is_plain(form) && form.edge == Edge::inside;
            }));
  }
  rig.run(k_cases_a_check, [](Random& random) { return transposed(random, make_any_copy(random)); });
}

void check_im2col(Context& context) {
  Rig rig(context);
  for (const Action action : {Action::load_im2col, Action::store_im2col}) {
    rig.run(k_cases_a_check, [action](Random& random) { return make_im2col(random, action); });
  }
  rig.run(k_cases_a_check,
          [](Random& random) { return dilated(random, make_im2col(random, Action::load_im2col)); });
}

void check_reduce(Context& context) {
  const std::vector<Reduction> legal = reductions(ReduceForm::tensor);
  Rig(context).run(k_cases_a_check / 2, [&](Random& random) {
    const Reduction reduction = legal[random.below(static_cast<std::uint32_t>(legal.size()))];
    const Form form{.rank = random.between(1, k_max_rank),
                    .type = reduction.type,
                    .swizzle = static_cast<Swizzle>(random.below(4)),
                    .edge = random.pick({Edge::inside, Edge::inside, Edge::beyond})};
    Copy copy = make_tiled(random, form, reduction.action);
    if (random.one_in(4)) copy.repeats = static_cast<std::uint16_t>(random.between(2, k_max_repeats));
    return copy;
  });
  check_linear_reductions(context);
}

void check_multicast(Context& context) {
  Rig rig(context);
  CUfunction kernel = context.kernel(k_tensor_unit, "tma_multicast");
  const unsigned most = portable_cluster_size(context, kernel, {.block = {128}, .shared = 48 * k_kib});
  for (unsigned blocks = 2; blocks <= most; blocks *= 2) {
    const auto make = [blocks](Random& random) {
      Copy copy = make_tiled(random, random_form(random), Action::load);
      const std::uint32_t all = (1U << blocks) - 1;
      copy.mask =
          static_cast<std::uint16_t>(random.pick({all, 1U << random.below(blocks), 1 + random.below(all)}));
      return copy;
    };
    const auto launch = [&](const Staged& staged) {
      Shape shape = staged.shape;
      shape.grid.x *= blocks;
      shape.cluster = blocks;
      context.launch(kernel, shape, staged.maps, staged.jobs, staged.data);
    };
    rig.run(k_cases_a_check / 8, make, {.launch = launch, .receivers = blocks});
  }
}

void check_sweep(Context& context) {
  const auto start = std::chrono::steady_clock::now();
  // Each route takes cases of its own, so that the two together try twice as many.
  if (context.route() == Route::nvrtc) context.number_cases(k_sweep_cases);
  Rig rig(context);
  rig.run(k_sweep_cases, make_any_tiled);
  if (context.options().only_case) return;

  static const std::size_t k_legal_triples = count_triples(legal_forms());
  const std::vector<Form> forms = rig.forms_verified();
  const std::size_t triples = count_triples(forms);
  context.note("covered", fmt::format("{} of {} legal triples, {} of {} whole combinations", triples,
                                      k_legal_triples, forms.size(), legal_forms().size()));
  expect(triples == k_legal_triples,
         fmt::format("the cases held {} of {} legal triples", triples, k_legal_triples));
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  context.figure("verified", k_sweep_cases / taken.count(), "cases/s");
}

}  // namespace
}  // namespace tma

std::vector<Check> tma_checks() {
  return {
      {"tma.encode", tma::check_encode},
      {"tma.load", tma::check_load},
      {"tma.store", tma::check_store},
      {"tma.edges", tma::check_edges},
      {"tma.layout", tma::check_layout},
      {"tma.bulk", tma::check_bulk},
      {"tma.im2col", tma::check_im2col},
      {"tma.reduce", tma::check_reduce},
      {"tma.multicast", tma::check_multicast},
      {"tma.replace-address", tma::check_replace_address},
      {"tma.edit", tma::check_edit},
      {"tma.delivery", tma::check_delivery},
      {"tma.backing", tma::check_backing},
      {"tma.sweep", tma::check_sweep},
      {.id = "tma.bandwidth", .run = tma::check_bandwidth, .schedule = Schedule::alone},
  };
}

}  // namespace cumatrix::suite
