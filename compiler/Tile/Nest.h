// A loop nest over views of buffers, on its way to becoming a linalg.generic.
#pragma once

#include "compiler/Support/StridedAccess.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

#include <functional>

namespace mlir::linalg {
class GenericOp;
} // namespace mlir::linalg

namespace tensorc {

/// The flags of a product and a sum that may be computed as one fused multiply-add.
inline constexpr auto fusable = arith::FastMathFlags::contract;

/// A loop is a reduction when the outputs do not move with it.
class Nest {
public:
  /// Gives the position along one of the loops that the nest was made with.
  using LoopIndex = function_ref<Index(unsigned)>;
  /// Computes the outputs' elements from those of the inputs and outputs.
  using Body = std::function<Values(ValueRange, LoopIndex)>;

  Nest(ArrayRef<Index> sizes, ArrayRef<StridedAccess> inputs, ArrayRef<StridedAccess> outputs,
       Body body);
  static Nest copy(ArrayRef<Index> sizes, const StridedAccess &from, const StridedAccess &to);
  static Nest fill(ArrayRef<Index> sizes, Value value, const StridedAccess &to);
  /// A copy of floats to another precision, and the same where they are added to what is there.
  static Nest convert(ImplicitLocOpBuilder &b, ArrayRef<Index> sizes, const StridedAccess &from,
                      const StridedAccess &to);
  static Nest accumulate(ImplicitLocOpBuilder &b, ArrayRef<Index> sizes, const StridedAccess &from,
                         const StridedAccess &to);

  /// The same nest, with its first trip at `start` of this one.
  Nest from(ArrayRef<Index> start) const;
  /// Gives the body `combine` of the first input and these others, in place of the first input.
  void mapFirstInput(ArrayRef<StridedAccess> others, std::function<Value(ValueRange)> combine);
  /// Also fetches these into the cache, which may lie outside their buffers.
  void prefetch(ArrayRef<StridedAccess> accesses);
  /// Runs only these loops, in this order. The others stay at 0.
  Nest &select(ArrayRef<unsigned> loops);
  /// Drops the loops of one trip, and merges neighbours that every operand walks as one. The loops
  /// before `first` stay as they are.
  Nest &simplify(size_t first = 0);
  linalg::GenericOp emit(ImplicitLocOpBuilder &b) const;

  Indices sizes;
  SmallVector<StridedAccess> inputs, outputs;
  /// What each output is filled with first; null, or absent, to accumulate onto what is there.
  Values initialValues;
  /// Whether the body asks for positions, so that loops cannot be merged.
  bool isIndexed = false;

private:
  Body body;
  bool prefetches = false;
  SmallVector<unsigned> originalLoops;
};

/// An index that a flat buffer of `i32` holds.
Index loadIndex(ImplicitLocOpBuilder &b, Value buffer, const Index &position);
void storeIndex(ImplicitLocOpBuilder &b, const Index &value, Value buffer, const Index &position);

} // namespace tensorc
