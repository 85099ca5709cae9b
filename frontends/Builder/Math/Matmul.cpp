#include "frontends/Builder/Math/Matmul.h"

#include "compiler/Dialect/Attributes.h"
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

#include <cmath>

namespace tensorc {

static Tensor swapLastAxes(Builder &b, const Tensor &x, bool swaps) {
  return swaps && x.getRank() >= 2 ? moveAxis(b, x, x.getRank() - 1, x.getRank() - 2) : x;
}

static ArrayRef<Dim> getBatchShape(const Tensor &x) {
  return ArrayRef(x.shape).drop_back(std::min<int64_t>(x.getRank(), 2));
}

/// Reads `x` along the `batch` loops that it has, and then along `matrixLoops`.
static Access accessMatrices(Builder &b, const Tensor &x, ArrayRef<Dim> batch,
                             ArrayRef<int64_t> matrixLoops) {
  Shape shape(batch);
  llvm::append_range(shape, ArrayRef(x.shape).take_back(matrixLoops.size()));
  BroadcastSource source = prepareBroadcast(b, x, shape);
  for (int64_t &axis : source.axes)
    if (axis >= std::ssize(batch))
      axis = matrixLoops[axis - batch.size()];
  return {source.tensor, source.axes};
}

static FailureOr<Tensor> multiply(Builder &b, const Tensor &lhs, const Tensor &rhs) {
  if (lhs.getRank() == 0 || rhs.getRank() == 0)
    return b.error("cannot multiply " + toString(lhs.shape) + " by " + toString(rhs.shape) +
                   ": a scalar is not a matrix");
  const Dim &lhsInner = lhs.shape.back();
  const Dim &rhsInner = rhs.shape[std::max<int64_t>(rhs.getRank() - 2, 0)];
  if (b.proves(ne(lhsInner, rhsInner)))
    return b.error("inner dimensions differ: " + lhsInner.str() + " and " + rhsInner.str() +
                   "; operands are " + toString(lhs.shape) + " and " + toString(rhs.shape));
  b.requireEqual(lhsInner, rhsInner, "inner dimensions");

  // The loops are the result's axes, and then the reduction.
  Shape batch = broadcastShapes(b, getBatchShape(lhs), getBatchShape(rhs));
  Shape shape = batch;
  SmallVector<int64_t> lhsLoops;
  SmallVector<int64_t> rhsLoops;
  if (lhs.getRank() > 1) {
    lhsLoops.push_back(std::ssize(shape));
    shape.push_back(lhs.shape[lhs.getRank() - 2]);
  }
  if (rhs.getRank() > 1) {
    rhsLoops.push_back(std::ssize(shape));
    shape.push_back(rhs.shape.back());
  }
  lhsLoops.push_back(std::ssize(shape));
  rhsLoops.insert(rhsLoops.begin(), std::ssize(shape));
  Access left = accessMatrices(b, lhs, batch, lhsLoops);
  Access right = accessMatrices(b, rhs, batch, rhsLoops);
  if (b.hasFailed())
    return failure();
  return contract(b, left, right, shape, llvm::to_vector(llvm::seq<int64_t>(shape.size())));
}

FailureOr<Tensor> matmul(Builder &b, const Tensor &lhs, const Tensor &rhs,
                         const MatmulOptions &options) {
  Tensor left = swapLastAxes(b, lhs, options.transposeLhs);
  FailureOr<Tensor> product = multiply(b, left, swapLastAxes(b, rhs, options.transposeRhs));
  if (failed(product))
    return failure();
  Tensor result = *product;
  if (auto op = result.value.getDefiningOp<linalg::LinalgOp>(); op && options.mayRoundLhs)
    op->setAttr(roundsActivationsName, b.getUnitAttr());
  if (!isFloat(result.elementType) && (options.scale != std::trunc(options.scale) ||
                                       options.biasScale != std::trunc(options.biasScale)))
    result = convert(b, result, b.getF64Type());
  auto scale = [&](const Tensor &x, double factor) {
    return factor == 1 ? x : map(b, x, [&](const Scalar &e) { return e * factor; });
  };
  result = scale(result, options.scale);
  if (options.bias && options.biasScale != 0) {
    Tensor bias = scale(convert(b, *options.bias, result.elementType), options.biasScale);
    result = map(b, result, broadcastTo(b, bias, result.shape), std::plus());
  }
  return convert(b, result, options.resultType ? options.resultType : lhs.elementType);
}

} // namespace tensorc
