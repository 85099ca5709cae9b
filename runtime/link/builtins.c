/* The helpers that LLVM's code generator calls and the C library lacks. A model carries its own, as
 * it is linked without libgcc or compiler-rt. */
#include "../src/floats.h"

typedef union float16_bits {
  uint16_t bits;
  _Float16 half;
  __bf16 brain;
} float16_bits;

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): LLVM fixes the names.
 */
float __extendhfsf2(_Float16 x) { return tc_widen_half((float16_bits){.half = x}.bits); }
double __extendhfdf2(_Float16 x) { return __extendhfsf2(x); }
_Float16 __truncdfhf2(double x) { return (float16_bits){tc_narrow_float(x, 10)}.half; }
_Float16 __truncsfhf2(float x) { return (float16_bits){tc_narrow_float(x, 10)}.half; }
__bf16 __truncdfbf2(double x) { return (float16_bits){tc_narrow_float(x, 7)}.brain; }
__bf16 __truncsfbf2(float x) { return (float16_bits){tc_narrow_float(x, 7)}.brain; }

double __powidf2(double base, int exponent) {
  double power = 1;
  for (int rest = exponent; rest != 0; rest /= 2) {
    if (rest % 2 != 0)
      power *= base;
    base *= base;
  }
  return exponent < 0 ? 1 / power : power;
}

float __powisf2(float base, int exponent) { return (float)__powidf2(base, exponent); }
/* NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming) */
