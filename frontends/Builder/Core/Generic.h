// Structured ops whose body is a C++ function of Scalars.
//
// A body may use any Scalar or Dim from outside, and may read any tensor with `Builder::extract`
// at indices that it has clamped. It must not check. What it returns is converted to the element
// type of the result.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// An operand of a generic, with its index on each axis as a linear function of the loops.
struct Access {
  Access(Tensor tensor, ArrayRef<AffineExpr> indices)
      : tensor(std::move(tensor)), indices(indices) {}
  /// Indexes each axis by one loop.
  Access(Tensor tensor, ArrayRef<int64_t> loops);
  /// Indexes the axes by the first loops, in order.
  Access(const Tensor &tensor);

  Tensor tensor;
  SmallVector<AffineExpr> indices;
};

/// Gets an element of each input and then of each output, and the index of each loop.
using GenericBody = function_ref<Scalars(ArrayRef<Scalar> elements, ArrayRef<Scalar> indices)>;

/// A `linalg.generic`. Every loop must be the plain index of some axis, which gives its extent.
/// The loops that do not index the first output are reductions, which start from the outputs'
/// value.
Tensors generic(Builder &b, ArrayRef<Access> inputs, ArrayRef<Access> outputs, GenericBody body);

/// `out += lhs * rhs` from zero, where `out` has `shape` and is indexed by `loops`. The result has
/// the sum type of the operands, which must be of one type.
Tensor contract(Builder &b, const Access &lhs, const Access &rhs, ArrayRef<Dim> shape,
                ArrayRef<int64_t> loops);

using ElementBody = function_ref<Scalar(ArrayRef<Scalar>)>;

/// A tensor whose element at each index is `body(indices)`: an iota, a gather, a reversal.
Tensor generate(Builder &b, ArrayRef<Dim> shape, Type elementType, ElementBody body);
/// The same, where `body` also gets an element of each of `inputs`.
Tensor generateWith(Builder &b, ArrayRef<Access> inputs, ArrayRef<Dim> shape, Type elementType,
                    function_ref<Scalar(ArrayRef<Scalar> elements, ArrayRef<Scalar> indices)> body);
/// As `generate`, but evaluated now if the result is small and all the `sources` that it reads are
/// known.
Tensor generateFrom(Builder &b, ArrayRef<Tensor> sources, ArrayRef<Dim> shape, Type elementType,
                    ElementBody body);

/// An elementwise op: `body` gets an element of each of `operands`, which broadcast as in NumPy.
Tensor map(Builder &b, ArrayRef<Tensor> operands, Type elementType, ElementBody body);
/// The same for one or two operands, with a result of the first one's type.
Tensor map(Builder &b, const Tensor &x, function_ref<Scalar(const Scalar &)> body);
Tensor map(Builder &b, const Tensor &x, const Tensor &y,
           function_ref<Scalar(const Scalar &, const Scalar &)> body);

/// Converts each element with `Scalar::to`.
Tensor convert(Builder &b, const Tensor &x, Type elementType);
/// Converts to the compute type.
Tensor widen(Builder &b, const Tensor &x);

/// Ends the run with `message` unless `test` holds for every element of `x`. In the message,
/// `{0}` is an offending element if they are integers, and `{N}` is `values[N - 1]`.
void checkElements(Builder &b, const Tensor &x, function_ref<Scalar(const Scalar &)> test,
                   const Twine &message, ArrayRef<Dim> values = {});

} // namespace tensorc
