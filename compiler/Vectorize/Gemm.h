// The micro-kernel: a batch-reduce matmul in tiles of registers.
#pragma once

#include "compiler/Dialect/Attributes.h"
#include "compiler/Target/MicroKernel.h"
#include "compiler/Vectorize/Lanes.h"
#include "compiler/Vectorize/SharedFunctions.h"

namespace tensorc {

/// `c += sum a[i] @ b[i]`, with the loops (tap, m, k), (tap, k, n) and (m, n). The columns are
/// contiguous, and a whole number of vectors.
struct Gemm {
  Gemm(ImplicitLocOpBuilder &builder, linalg::BatchReduceMatmulOp op);

  StridedAccess a, b, c;
  Index taps, rows, depth;
  int64_t columns = 0;
  /// Each k is one of its steps.
  const MicroKernel *microKernel = nullptr;
  /// Whether the sums start from zero, not from what `c` holds.
  bool startsAtZero = false;
  /// Whether the next panel follows `b` in memory, and should be fetched meanwhile.
  bool streams = false;
};

/// Emits batch-reduce matmuls for one module, sharing code between kernels where it can.
class GemmEmitter {
public:
  explicit GemmEmitter(ModuleOp module) : shared(module), target(readTarget(module)) {}

  /// `epilogue`, if not null, reads `c` as its first input, and nothing else does.
  void emit(ImplicitLocOpBuilder &b, const Gemm &gemm, const Computation *epilogue);

private:
  struct Prefetch;
  void emitShared(ImplicitLocOpBuilder &b, Gemm gemm, const Computation *epilogue);
  void emitInline(ImplicitLocOpBuilder &b, const Gemm &gemm, const Computation *epilogue);
  bool isScratch(const StridedAccess &access) const;
  void prefetchRow(ImplicitLocOpBuilder &b, const Computation &epilogue, const Index &row,
                   const Index &column) const;
  /// Tiles of `tileRows` rows over the rows from `begin` to `end`, by a shared function.
  void emitCall(ImplicitLocOpBuilder &b, const Gemm &gemm, const Prefetch &prefetch,
                int64_t tileRows, const Index &begin, const Index &end);
  void emitTiles(ImplicitLocOpBuilder &b, const Gemm &gemm, const Prefetch &prefetch,
                 int64_t tileRows, const Index &end, const Computation *epilogue);
  Values emitSums(ImplicitLocOpBuilder &b, const Gemm &gemm, const Prefetch &prefetch,
                  const Lanes &lanes, ArrayRef<Index> corner, ValueRange initial);

  SharedFunctions shared;
  Target target;
};

} // namespace tensorc
