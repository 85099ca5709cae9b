// How the loops of a kernel walk memory. Tiling writes this form, and vectorisation reads it.
#pragma once

#include "compiler/Support/Index.h"
#include "compiler/Support/Target.h"
#include "mlir/IR/AffineMap.h"
#include "mlir/IR/BuiltinTypes.h"

namespace tensorc {

/// Marks a generic whose first input is the result of the op before it, which nothing else reads.
/// Its loops are that result's axes, so it can be applied to values that are still in registers.
inline constexpr StringLiteral epilogueName = "tensorc.epilogue";

/// Marks a batch-reduce matmul whose right operand is followed in memory by the next one needed.
inline constexpr StringLiteral streamsName = "tensorc.streams";

/// The rows of a matrix product that one tile of registers holds.
inline int64_t getRegisterTileRows(const Target &target) {
  return target.getVectorBytes() == 64 ? 12 : 6;
}

/// The element of a flat buffer at each point of some loops: `offset + sum(point * strides)`.
struct StridedAccess {
  Value buffer;
  Index offset;
  Indices strides;

  /// Recovers the access of a view that `emitView` made, and its sizes.
  static std::pair<StridedAccess, Indices> ofView(ImplicitLocOpBuilder &b, Value view);
  Value emitView(ImplicitLocOpBuilder &b, ArrayRef<Index> sizes) const;

  Type getElementType() const { return cast<MemRefType>(buffer.getType()).getElementType(); }
  Index getOffsetAt(ArrayRef<Index> point) const;
  /// The same walk, starting from `point`.
  StridedAccess from(ArrayRef<Index> point) const { return {buffer, getOffsetAt(point), strides}; }
  /// The walk over just these loops, in this order.
  StridedAccess select(ArrayRef<unsigned> loops) const;
  /// The walk over the loops of a linear `map` that gives a point of this access.
  StridedAccess through(AffineMap map) const;
};

/// The value of a linear map at `point`.
Indices applyMap(AffineMap map, ArrayRef<Index> point);

} // namespace tensorc
