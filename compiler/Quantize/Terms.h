// Tensors that are read along the loops of one op, and arithmetic on them.
//
// A scale, a zero point or a sum of weights varies along only a few of a product's loops. As a
// term it is computed over just those, in a generic of its own, which folds if its inputs are
// constants.
#pragma once

#include "compiler/Support/Formula.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace tensorc {

struct Term {
  static Term ofOperand(OpOperand &operand);
  /// All of a tensor, with a loop for each axis.
  static Term ofTensor(Value tensor);

  explicit operator bool() const { return bool(tensor); }
  /// The same tensor along other loops, from which `outer` gives the present ones.
  Term through(AffineMap outer) const { return tensor ? Term{tensor, map.compose(outer)} : *this; }
  /// Whether it has more than one element along the loop.
  bool variesAlong(unsigned loop) const;
  /// Its elements, if it has few enough of them and they depend on constants alone.
  std::optional<SmallVector<double>> evaluate() const;

  Value tensor;
  AffineMap map;
};

/// The size of an axis, from where the tensor's storage is made if that can be seen.
OpFoldResult getSizeOf(ImplicitLocOpBuilder &b, Value tensor, int64_t axis);

/// Gets an element of each term, and in a reduction the result so far.
using TermBody = function_ref<Value(ArrayRef<Formula>)>;

/// Applies `body` to each element. The result is laid out as `layout` says, or else it has the
/// loops of all the inputs, in order.
Term mapTerms(ImplicitLocOpBuilder &b, ArrayRef<Term> inputs, TermBody body, AffineMap layout = {});

/// Reduces along the inputs' loops that `layout` lacks. The result's `sizes` are needed only where
/// no input has an axis for a loop alone.
Term reduceTerms(ImplicitLocOpBuilder &b, ArrayRef<Term> inputs, AffineMap layout,
                 TypedAttr initial, TermBody body, ArrayRef<OpFoldResult> sizes = {});

/// Computes a scalar of the body of `op` apart from it, and applies `finish` to that. The scalar
/// must come from inputs and captured values through elementwise ops alone.
Term outlineTerm(ImplicitLocOpBuilder &b, linalg::GenericOp op, Value scalar,
                 function_ref<Value(Formula)> finish);

/// Makes `term` the last input of `op`, and returns its element in the body.
BlockArgument appendInput(linalg::GenericOp op, const Term &term);

/// The map with the results of `map` for which `keeps` holds.
AffineMap filterResults(AffineMap map, function_ref<bool(AffineExpr)> keeps);

} // namespace tensorc
