/* LLVM calls these where the CPU has no instruction for them, and only glibc has them. */

/* Under the name `roundeven`, LLVM would turn the call below into one of `roundevenf`. */
static double round_to_even(double x) {
  double magnitude = __builtin_fabs(x);
  if (!(magnitude < 0x1p52))
    return x;
  long long whole = (long long)magnitude;
  double rest = magnitude - (double)whole;
  whole += rest > 0.5 || (rest == 0.5 && whole % 2 != 0);
  return __builtin_copysign((double)whole, x);
}

double roundeven(double x) { return round_to_even(x); }
float roundevenf(float x) { return (float)round_to_even(x); }
