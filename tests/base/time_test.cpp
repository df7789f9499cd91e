#include "cumatrix/base/time.hpp"

#include <gtest/gtest.h>

namespace cumatrix {

TEST(Time, DatesMustExist) {
  EXPECT_EQ(format_date(*parse_date("2028-02-29")), "2028-02-29");
  for (const char* text : {"2027-02-29", "2027-1-31", "31/01/2027", ""})
    EXPECT_FALSE(parse_date(text)) << text;
}

TEST(Time, TimestampsMoveToUtc) {
  EXPECT_EQ(format_timestamp(*parse_timestamp("2027-01-01T00:30:00.123456+01:00")), "2026-12-31T23:30:00Z");
  EXPECT_FALSE(parse_timestamp("2027-01-01T00:30:00"));
  EXPECT_FALSE(parse_timestamp("2027-01-01"));
}

TEST(Time, DurationsTakeUnits) {
  EXPECT_EQ(parse_duration("1h30m")->count(), 5'400'000);
  EXPECT_EQ(parse_duration("0.25")->count(), 250);
  EXPECT_EQ(parse_duration("20 min")->count(), 1'200'000);
  for (const char* text : {"", "m", "-1s", "5x", "99999999999h"}) EXPECT_FALSE(parse_duration(text)) << text;
  EXPECT_EQ(format_duration(std::chrono::seconds(200)), "3 min 20 s");
}

}  // namespace cumatrix
