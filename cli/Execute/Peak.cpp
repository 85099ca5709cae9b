#include "cli/Execute/Peak.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

/// Runs enough independent chains to hide the latency of each, and gives the FLOPs done.
template <int Lanes, int Chains>
[[gnu::always_inline]] static inline double multiplyAdd() {
  using Vector [[gnu::vector_size(Lanes * sizeof(float))]] = float;
  constexpr int steps = 100'000;
  volatile float unknown = 0.5F;
  Vector factor = Vector{} + unknown;
  Vector sums[Chains];
  for (Vector &sum : sums)
    sum = Vector{} + unknown;
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 24
    for (Vector &sum : sums)
      sum = sum * factor + factor;
  }
  for (Vector &sum : sums) [[maybe_unused]]
    volatile Vector kept = sum;
  return 2.0 * Lanes * Chains * steps;
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] static double multiplyAddAvx512() { return multiplyAdd<16, 24>(); }
[[gnu::target("avx2,fma")]] static double multiplyAddAvx2() { return multiplyAdd<8, 12>(); }

static double multiplyAddWidest() {
  if (__builtin_cpu_supports("avx512f"))
    return multiplyAddAvx512();
  return __builtin_cpu_supports("fma") ? multiplyAddAvx2() : multiplyAdd<4, 12>();
}
#else
static double multiplyAddWidest() { return multiplyAdd<4, 24>(); }
#endif

/// Among the best of many short rounds: most may be interrupted, and a few may have run while the
/// other threads did not.
static double measureOneThread() {
  std::vector<double> rates(400);
  for (double &rate : rates) {
    auto start = std::chrono::steady_clock::now();
    double flops = multiplyAddWidest();
    rate = flops / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(rates.begin(), rates.end());
  return rates[rates.size() * 9 / 10];
}

double tensorc::measurePeakFlops(int64_t threads) {
  std::vector<double> rates(std::clamp<int64_t>(threads, 1, std::thread::hardware_concurrency()));
  std::vector<std::thread> workers;
  for (double &rate : rates)
    workers.emplace_back([&rate] { rate = measureOneThread(); });
  for (std::thread &worker : workers)
    worker.join();
  return std::accumulate(rates.begin(), rates.end(), 0.0);
}
