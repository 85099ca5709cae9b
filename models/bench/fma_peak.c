/* Prints the GFLOP/s that one thread reaches on nothing but f32 multiply-adds. */

#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { LANES = 16, CHAINS = 24 };
#elif defined(__AVX__)
enum { LANES = 8, CHAINS = 12 };
#else
enum { LANES = 4, CHAINS = 24 };
#endif
enum { STEPS = 2000000, ROUNDS = 50 };

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

/* Volatile, so that the compiler can neither fold the loop nor drop it. */
static volatile float source = 0.5f;
static volatile vector sink;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Runs enough independent chains to hide the latency of each. */
static void multiply_add(void) {
  vector factor = (vector){0} + source;
  vector sums[CHAINS];
  for (int chain = 0; chain < CHAINS; ++chain)
    sums[chain] = factor + (float)chain;
  for (int step = 0; step < STEPS; ++step) {
#pragma GCC unroll 24
    for (int chain = 0; chain < CHAINS; ++chain)
      sums[chain] = sums[chain] * factor + factor;
  }
  for (int chain = 0; chain < CHAINS; ++chain)
    sink = sums[chain];
}

int main(void) {
  double start = now();
  for (int round = 0; round < ROUNDS; ++round)
    multiply_add();
  printf("%f\n", 2e-9 * LANES * CHAINS * STEPS * ROUNDS / (now() - start));
  return 0;
}
