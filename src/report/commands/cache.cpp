#include "cumatrix/report/cache.hpp"

#include <fmt/format.h>

#include "cumatrix/base/json.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::report {
namespace {

std::string bytes_in_words(std::uint64_t bytes) {
  const auto amount = static_cast<double>(bytes);
  return amount < 1e9 ? fmt::format("{:.1f} MB", amount / 1e6) : fmt::format("{:.1f} GB", amount / 1e9);
}

}  // namespace

void emit_cache(const CacheSummary& cache, const Output& output) {
  std::string text = printable(cache.folder) + "\n";
  auto parts = json::Json::object();
  std::uint64_t bytes = 0;
  for (const auto& part : cache.parts) {
    text += fmt::format("  {:<10}{:>7}{:>11}\n", part.name, part.entries, bytes_in_words(part.bytes));
    parts[part.name] = {{"entries", part.entries}, {"bytes", part.bytes}};
    bytes += part.bytes;
  }
  text += fmt::format("{} of at most {}\n", bytes_in_words(bytes), bytes_in_words(cache.limit));
  const json::Json data{
      {"schema", 1}, {"folder", cache.folder}, {"bytes", bytes}, {"limit", cache.limit}, {"parts", parts}};
  deliver(output, output.format == Format::json ? json::dump(data, 2) + "\n" : text);
}

}  // namespace cumatrix::report
