#pragma once

#include <cudaTypedefs.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

// What a fault is written with. README.md in this folder has the rules and examples.
namespace cumatrix::faults {

struct Fault {
  std::string_view name;
  std::string_view check;  ///< The check that must report it, or a family such as "tma.*".
  std::string_view description;
  void (*plant)();  ///< Installs the hooks. Runs at the first look-up, and only for the chosen fault.
};

/// Every fault, in the order of each file.
std::vector<Fault>& all_faults();

/// Returns `condition`, and logs that the fault fired if it holds. Call it where behaviour really changes.
bool fire(bool condition = true);

constexpr bool ok(CUresult result) {
  return result == CUDA_SUCCESS;
}

/// The real driver's entry point, or null.
void* real_address(const char* symbol, int version, bool per_thread = false);

/// Has look-ups that would find this entry point get `replacement` instead.
void replace_entry(const char* symbol, int version, bool per_thread, void* replacement);

struct Symbol {
  char text[64]{};
  template <std::size_t Size>
  constexpr Symbol(const char (&name)[Size]) {
    std::copy_n(name, Size, text);
  }
};

template <typename Pointer, Symbol Name, int Version>
struct Call;

/// One ABI of one driver call.
template <typename... Arguments, Symbol Name, int Version>
struct Call<CUresult (*)(Arguments...), Name, Version> {
  /// Calls the real driver, with the legacy null stream.
  CUresult operator()(Arguments... arguments) const { return real<false>(arguments...); }

  /// Sends each call to `body(real, arguments...)`, where `real` is the entry point that the caller meant.
  template <typename Body>
  void hook(Body body) const {
    installed<Body>.emplace(body);
    replace_entry(Name.text, Version, false, reinterpret_cast<void*>(&enter<Body, false>));
    replace_entry(Name.text, Version, true, reinterpret_cast<void*>(&enter<Body, true>));
  }

private:
  template <typename Body>
  static inline std::optional<Body> installed;

  template <bool PerThread>
  static CUresult real(Arguments... arguments) {
    static void* const address = real_address(Name.text, Version, PerThread);
    return address ? reinterpret_cast<CUresult (*)(Arguments...)>(address)(arguments...)
                   : CUDA_ERROR_NOT_FOUND;
  }

  template <typename Body, bool PerThread>
  static CUresult enter(Arguments... arguments) {
    return (*installed<Body>)(&real<PerThread>, arguments...);
  }
};

}  // namespace cumatrix::faults

/// The call whose type is PFN_symbol_vversion in cudaTypedefs.h.
#define CALL(symbol, version) ::cumatrix::faults::Call<PFN_##symbol##_v##version, #symbol, version>()

/// Starts a fault. The block that follows installs its hooks.
#define FAULT(name, check, description)                                          \
  static void plant_##name();                                                    \
  [[maybe_unused]] static const bool k_listed_##name =                           \
      (all_faults().push_back({#name, check, description, plant_##name}), true); \
  static void plant_##name()
