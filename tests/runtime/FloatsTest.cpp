extern "C" {
#include "runtime/src/floats.h"
}

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

/// Checks every finite value of a format, and the doubles at and beside each midpoint.
static void checkRounding(int fractionBits, double (*decode)(int)) {
  int infinity = 0x7fff >> fractionBits << fractionBits;
  for (int bits = 0; bits < infinity; ++bits) {
    double value = decode(bits);
    double gap = bits + 1 < infinity ? decode(bits + 1) - value : value - decode(bits - 1);
    double middle = value + gap / 2;
    ASSERT_EQ(tc_narrow_float(value, fractionBits), bits);
    ASSERT_EQ(tc_narrow_float(-value, fractionBits), bits | 0x8000);
    ASSERT_EQ(tc_narrow_float(std::nextafter(middle, 0), fractionBits), bits);
    ASSERT_EQ(tc_narrow_float(middle, fractionBits), bits + bits % 2);
    ASSERT_EQ(tc_narrow_float(std::nextafter(middle, INFINITY), fractionBits), bits + 1);
  }
  EXPECT_EQ(tc_narrow_float(1e300, fractionBits), infinity);
  EXPECT_EQ(tc_narrow_float(INFINITY, fractionBits), infinity);
  EXPECT_GT(tc_narrow_float(NAN, fractionBits) & 0x7fff, infinity);
}

static double decodeHalf(int bits) {
  return bits < 0x400 ? std::ldexp(bits, -24) : std::ldexp(0x400 + bits % 0x400, bits / 0x400 - 25);
}

TEST(FloatsTest, RoundsToNearestEven) {
  checkRounding(10, decodeHalf);
  checkRounding(7, [](int bits) -> double { return std::bit_cast<float>(bits << 16); });
}

TEST(FloatsTest, WidensEveryHalf) {
  for (int bits = 0; bits < 0x7c00; ++bits)
    ASSERT_EQ(tc_widen_half(bits | 0x8000), -decodeHalf(bits));
  EXPECT_EQ(tc_widen_half(0x7c00), INFINITY);
  EXPECT_TRUE(std::isnan(tc_widen_half(0x7e00)));
}
