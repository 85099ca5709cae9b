// Evaluates the body of a linalg op for several consecutive trips of one loop at once.
#pragma once

#include "compiler/Support/StridedAccess.h"
#include "compiler/Target/Target.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace tensorc {

/// A linalg op on views, as accesses over its loops.
struct Computation {
  Computation(ImplicitLocOpBuilder &b, linalg::LinalgOp op);

  Indices sizes;
  SmallVector<unsigned> parallelLoops, reductionLoops;
  SmallVector<StridedAccess> inputs, outputs;
  /// What each output was filled with just before; null when its memory must be read.
  Values initialValues;
  Block *body;
  /// Whether the first input should be fetched ahead.
  bool streams;
  /// Whether the inputs that the body does not use are fetched into the cache.
  bool prefetchesUnused;
  /// The narrowest elements that the CPU loads and stores under a mask.
  unsigned leastMaskedBits;

  /// Whether the body reads what an output's memory held before.
  bool readsOutputs() const;
  /// Whether each result depends on the inputs at its own point alone.
  bool isMap() const;
  /// Whether every op of the body has a vector form.
  bool isVectorizable() const;
  /// Whether lanes past the end of `loop` can be switched off by masking loads and stores alone.
  bool isMaskable(unsigned loop) const;
};

/// `count` trips of `loop`, from some point on. A count of 1 means scalars.
class Lanes {
public:
  Lanes(ImplicitLocOpBuilder &b, const Target &target, unsigned loop, int64_t count)
      : b(b), target(target), loop(loop), count(count) {}

  /// The same lanes, of which only the first `active` touch memory.
  Lanes masked(const Index &active) const;
  Lanes scalar() const { return {b, target, loop, 1}; }

  /// A scalar where the access does not move with the loop.
  Value load(const StridedAccess &access, ArrayRef<Index> point) const;
  /// Asks for what `load` would read, if that is contiguous.
  void prefetch(const StridedAccess &access, ArrayRef<Index> point) const;
  /// The loads at four trips of another loop, from `point` on, along which the access is
  /// contiguous. The count is a multiple of four.
  Values loadTransposed(const StridedAccess &access, ArrayRef<Index> point) const;
  void store(Value value, const StridedAccess &access, ArrayRef<Index> point) const;
  /// The inverse of `loadTransposed`, for any multiple of four trips.
  void storeTransposed(ValueRange values, const StridedAccess &access, ArrayRef<Index> point) const;
  /// For as many trips of a contiguous loop as lie between two lanes.
  void storeInterleaved(ValueRange values, const StridedAccess &access,
                        ArrayRef<Index> point) const;
  Value spread(Value value) const;
  /// `next` in the active lanes, and `previous` in the others.
  Value blend(Value next, Value previous) const;

  /// The values that the body yields at `point`, given the outputs' present ones. `firstInput`
  /// replaces the load of input 0.
  Values evaluate(const Computation &computation, ArrayRef<Index> point, ValueRange outputs,
                  Value firstInput = {}) const;
  /// Evaluates an elementwise op and stores its results.
  void run(const Computation &computation, ArrayRef<Index> point, Value firstInput = {}) const;
  /// Likewise for `rows` trips of another loop at once, in vectors that are as many times longer.
  /// The body must not ask for positions, or load.
  void runStacked(const Computation &computation, ArrayRef<Index> point, unsigned rowLoop,
                  int64_t rows) const;
  /// An op like `scalarOp` on these operands, which are all scalars or all vectors of one size.
  Value apply(Operation *scalarOp, ValueRange operands) const;

  ImplicitLocOpBuilder &b;
  const Target &target;
  unsigned loop;
  int64_t count;

private:
  class Evaluator;
  Values transposeFours(ValueRange rows) const;
  Values transposeGroups(Values rows) const;
  Value loadEvery(Value buffer, const Index &offset, int64_t stride) const;
  Value loadAt(Value buffer, const Index &offset, const Index &stride) const;

  Value mask;
};

} // namespace tensorc
