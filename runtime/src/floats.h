/* Conversions of 16-bit floats in integer arithmetic, for CPUs that have no instruction for them.
 */
#pragma once

#include <stdint.h>

/* The bits of the nearest 16-bit float with this many fraction bits; ties go to even. A half has 10
 * and a bfloat16 has 7. */
static inline uint16_t tc_narrow_float(double value, int fraction_bits) {
  union {
    double real;
    uint64_t bits;
  } source = {value};
  const int top_exponent = (1 << (15 - fraction_bits)) - 1;
  const uint64_t infinity = (uint64_t)top_exponent << fraction_bits;
  const uint64_t sign = source.bits >> 63 << 15;
  if (value != value)
    return (uint16_t)(sign | infinity | 1u << (fraction_bits - 1));

  int exponent = (int)(source.bits >> 52 & 0x7ff) - 1023 + top_exponent / 2;
  int dropped = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 54)
    return (uint16_t)sign;
  const uint64_t one = (uint64_t)1 << 52;
  uint64_t significand = (source.bits & (one - 1)) | one;
  significand += ((uint64_t)1 << (dropped - 1)) - 1 + (significand >> dropped & 1);
  /* The leading one, and any carry out of the rounding, add themselves to the exponent. */
  uint64_t magnitude =
      (significand >> dropped) + (exponent < 1 ? 0 : (uint64_t)(exponent - 1) << fraction_bits);
  return (uint16_t)(sign | (magnitude < infinity ? magnitude : infinity));
}

static inline float tc_widen_half(uint16_t half) {
  uint32_t magnitude = half & 0x7fffu;
  union {
    uint32_t bits;
    float real;
  } result = {magnitude << 13};
  if (magnitude < 0x400)
    result.real = (float)magnitude * 0x1p-24f;
  else
    result.bits += (magnitude < 0x7c00 ? 127u - 15u : 255u - 31u) << 23;
  result.bits |= (uint32_t)(half & 0x8000u) << 16;
  return result.real;
}
