#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cumatrix {

/// A PEP 440 version. Immutable; copies share their parts.
///
/// Equal versions may be spelt differently (1.0 and 1.0.0). Local labels order as text, so
/// +cu92 is above +cu130: never choose a CUDA variant by order.
class Version {
public:
  using Number = std::uint64_t;
  enum class Phase { alpha, beta, candidate };
  struct Pre {
    Phase phase;
    Number number;
    auto operator<=>(const Pre&) const = default;
  };
  struct Parts {
    Number epoch = 0;
    std::vector<Number> release = {0};  ///< Never empty.
    std::optional<Pre> pre;
    std::optional<Number> post;
    std::optional<Number> dev;
    std::string local;  ///< Normalised: "cu128", "ubuntu.1".
  };

  /// Version 0.
  Version();
  explicit Version(Parts parts);
  static Version from_release(std::vector<Number> release);
  /// Takes every spelling that PEP 440 allows, but for numbers beyond 64 bits.
  static std::optional<Version> parse(std::string_view text);

  /// The normal form.
  std::string to_string() const;

  const Parts& parts() const { return *m_parts; }
  const std::vector<Number>& release() const { return m_parts->release; }
  /// That number of the release, or 0 beyond its end: at(0) is the major version.
  Number at(std::size_t index) const { return index < release().size() ? release()[index] : 0; }
  const std::string& local() const { return m_parts->local; }
  /// True of development releases too.
  bool is_prerelease() const { return m_parts->pre || m_parts->dev; }
  Version without_local() const;

  /// Orders by epoch and release alone.
  std::strong_ordering compare_release(const Version& other) const;
  /// Orders as if neither had a local label.
  std::strong_ordering compare_public(const Version& other) const;
  std::strong_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return (*this <=> other) == 0; }

private:
  std::shared_ptr<const Parts> m_parts;
};

}  // namespace cumatrix
