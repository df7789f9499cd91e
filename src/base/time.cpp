#include "cumatrix/base/time.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cumatrix/base/text.hpp"

namespace cumatrix {
namespace {

namespace chrono = std::chrono;

/// Whether `text` starts like `shape`, in which 9 stands for any digit.
bool starts_like(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::equal(shape.begin(), shape.end(), text.begin(),
                    [](char s, char c) { return s == '9' ? c >= '0' && c <= '9' : s == c; });
}

int digits_at(std::string_view text, std::size_t start, std::size_t count) {
  return static_cast<int>(*parse_integer(text.substr(start, count)));
}

/// Removes and returns the leading characters that are among `set`.
std::string_view take_run(std::string_view& text, std::string_view set) {
  const auto run = text.substr(0, text.find_first_not_of(set));
  text.remove_prefix(run.size());
  return run;
}

std::optional<double> milliseconds_in(std::string_view unit) {
  if (unit == "ms") return 1;
  if (unit == "s" || unit.empty()) return 1e3;
  if (unit == "m" || unit == "min") return 60e3;
  if (unit == "h") return 3600e3;
  return std::nullopt;
}

}  // namespace

Timestamp now() {
  return chrono::floor<chrono::seconds>(chrono::system_clock::now());
}

Date today() {
  return chrono::floor<chrono::days>(now());
}

std::optional<Date> parse_date(std::string_view text) {
  if (text.size() != 10 || !starts_like(text, "9999-99-99")) return std::nullopt;
  const auto date = chrono::year(digits_at(text, 0, 4)) / digits_at(text, 5, 2) / digits_at(text, 8, 2);
  return date.ok() ? std::optional<Date>(date) : std::nullopt;
}

std::string format_date(Date date) {
  const chrono::year_month_day day(date);
  return fmt::format("{:04}-{:02}-{:02}", int(day.year()), unsigned(day.month()), unsigned(day.day()));
}

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  const auto date = parse_date(text.substr(0, 10));
  if (!date || !starts_like(text.substr(10), "T99:99:99")) return std::nullopt;
  const int hours = digits_at(text, 11, 2), minutes = digits_at(text, 14, 2),
            seconds = digits_at(text, 17, 2);
  if (hours > 23 || minutes > 59 || seconds > 60) return std::nullopt;
  const Timestamp time = *date + chrono::seconds(hours * 3600 + minutes * 60 + seconds);
  text.remove_prefix(19);
  take_run(text, ".0123456789");
  if (text == "Z") return time;
  if (text.size() != 6 || !(starts_like(text, "+99:99") || starts_like(text, "-99:99"))) return std::nullopt;
  const chrono::minutes offset(digits_at(text, 1, 2) * 60 + digits_at(text, 4, 2));
  return text[0] == '+' ? time - offset : time + offset;
}

std::string format_timestamp(Timestamp time) {
  const auto date = chrono::floor<chrono::days>(time);
  const auto seconds = (time - date).count();
  return fmt::format("{}T{:02}:{:02}:{:02}Z", format_date(date), seconds / 3600, seconds / 60 % 60,
                     seconds % 60);
}

std::optional<chrono::milliseconds> parse_duration(std::string_view text) {
  if (text.empty()) return std::nullopt;
  double total = 0;
  while (!text.empty()) {
    const auto whole = parse_integer(take_run(text, "0123456789"));
    const auto fraction = take_run(text, ".") == "." ? take_run(text, "0123456789") : "0";
    const auto numerator = parse_integer(fraction);
    take_run(text, " ");
    const auto unit = milliseconds_in(take_run(text, "hmins"));
    take_run(text, " ");
    if (!whole || !numerator || !unit) return std::nullopt;
    total += (double(*whole) + double(*numerator) / std::pow(10.0, double(fraction.size()))) * *unit;
  }
  // Beyond some thirty years the clocks' own arithmetic would overflow.
  if (total > 1e12) return std::nullopt;
  return chrono::milliseconds(std::llround(total));
}

std::string format_duration(chrono::duration<double> duration) {
  const auto seconds = std::llround(duration.count());
  if (seconds < 10) return fmt::format("{:.1f} s", duration.count());
  if (seconds < 60) return fmt::format("{} s", seconds);
  if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

}  // namespace cumatrix
