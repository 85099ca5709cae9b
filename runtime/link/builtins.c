/* The helpers that LLVM's code generator calls and the C library lacks. A model carries its own, as
 * it is linked without libgcc or compiler-rt. */
#include "../src/floats.h"

/* Some targets pass these helpers a 16-bit float as an integer. */
#if defined(__wasm__) || (defined(__APPLE__) && defined(__x86_64__))
typedef uint16_t passed_half;
#else
typedef _Float16 passed_half;
#endif
#if defined(__wasm__)
typedef uint16_t passed_brain;
#else
typedef __bf16 passed_brain;
#endif

typedef union float16_bits {
  uint16_t bits;
  passed_half half;
  passed_brain brain;
} float16_bits;

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): LLVM fixes the names.
 */
float __extendhfsf2(passed_half x) { return tc_widen_half((float16_bits){.half = x}.bits); }
double __extendhfdf2(passed_half x) { return __extendhfsf2(x); }
passed_half __truncdfhf2(double x) { return (float16_bits){tc_narrow_float(x, 10)}.half; }
passed_half __truncsfhf2(float x) { return (float16_bits){tc_narrow_float(x, 10)}.half; }
passed_brain __truncdfbf2(double x) { return (float16_bits){tc_narrow_float(x, 7)}.brain; }
passed_brain __truncsfbf2(float x) { return (float16_bits){tc_narrow_float(x, 7)}.brain; }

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
