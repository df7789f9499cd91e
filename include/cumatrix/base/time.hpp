#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

// All in UTC.
namespace cumatrix {

using Date = std::chrono::sys_days;
using Timestamp = std::chrono::sys_seconds;

Timestamp now();
Date today();

/// "2027-01-31".
std::optional<Date> parse_date(std::string_view text);
std::string format_date(Date date);

/// RFC 3339, such as "2027-01-31T08:00:00.25Z" or "2027-01-31T09:00:00+01:00". Fractions are dropped.
std::optional<Timestamp> parse_timestamp(std::string_view text);
std::string format_timestamp(Timestamp time);

/// "500ms", "20s", "1.5m", "1h30m"; a bare number is seconds.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);
/// "0.4 s", "42 s", "3 min 20 s", "2 h 5 min".
std::string format_duration(std::chrono::duration<double> duration);

}  // namespace cumatrix
