// How the loops of a kernel walk memory. Tiling writes this form, and vectorisation reads it.
#pragma once

#include "compiler/Support/Index.h"
#include "mlir/IR/AffineMap.h"
#include "mlir/IR/BuiltinTypes.h"

namespace tensorc {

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

/// How far each loop of a linear map moves along the axis that it indexes.
Indices getWindowSteps(AffineMap map);

} // namespace tensorc
