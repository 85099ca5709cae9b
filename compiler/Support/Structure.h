// What kind of computation a linalg.generic is. Fusion and tiling decide by this, never by name.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace tensorc {

inline bool isElementwise(linalg::GenericOp op) { return op.getNumReductionLoops() == 0; }

/// Whether `expr` is a sum of constants and multiples of loops, so that it has strides.
bool isLinear(AffineExpr expr);
inline bool isLinearMap(AffineMap map) { return llvm::all_of(map.getResults(), isLinear); }

/// Whether the map slides or strides over its operand, as those of convolutions and pools do.
bool isWindow(AffineMap map);
bool hasWindow(linalg::GenericOp op);

/// `map`, with 0 for each reduction loop of `op` that has one trip.
AffineMap dropUnitReductions(linalg::LinalgOp op, AffineMap map);

/// Whether the operand is indexed by every loop of its op that has more than one trip.
bool coversLoops(OpOperand &operand);

/// The scalar in every element of `tensor`, if a generic fills it with one; else null.
Value getFillValue(Value tensor);

/// The product of the loops' trips. It is huge if one of them is dynamic.
int64_t getStaticTrips(linalg::GenericOp op, ArrayRef<unsigned> loops);

/// The inputs that a scalar of the body is computed from, in order.
SmallVector<unsigned> getSourceInputs(linalg::GenericOp op, Value scalar);

/// Whether the body is `out += f(a, parameters...) * g(b, parameters...)`, and one of `a` and `b`
/// has a parallel loop that the other lacks. `f` and `g` may cast, or dequantise with the inputs
/// after `b`.
bool isContraction(linalg::GenericOp op);

/// The value that a contraction's body multiplies for input 0 or 1.
Value getContractionFactor(linalg::GenericOp op, unsigned input);

/// Whether the product that a contraction adds to its sum may go into it unrounded.
bool mayFuseProduct(linalg::GenericOp op);

/// The loops, of more than one trip, that index this input of a contraction and the result, but
/// not the other input.
SmallVector<unsigned> getFreeLoops(linalg::GenericOp op, unsigned input);

/// Whether a contraction is a window that runs in vectors along its last axis, which both inputs
/// have: the channels of a depthwise convolution, or the groups of another.
bool isChannelwise(linalg::GenericOp op);

/// Generics that run tile by tile, and the parallel loops that all of them share: the kernel's
/// axes. A tile of one op needs only the same tile of those before it.
class OpGroup {
public:
  explicit OpGroup(linalg::GenericOp root);

  /// Appends an op that reads earlier ones, and drops the axes that it does not share.
  void add(linalg::GenericOp consumer);

  ArrayRef<linalg::GenericOp> getOps() const { return ops; }
  bool contains(Operation *op) const;
  size_t getAxisCount() const { return loops.front().size(); }
  /// The loop of the op at `position` that runs along each axis.
  ArrayRef<unsigned> getAxisLoops(size_t position) const { return loops[position]; }

private:
  SmallVector<linalg::GenericOp> ops;
  SmallVector<SmallVector<unsigned>> loops;
};

} // namespace tensorc
