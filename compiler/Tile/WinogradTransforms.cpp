#include "compiler/Tile/WinogradTransforms.h"

using namespace tensorc;

/// The sum of `elements`, each times its weight. Those of integers are 0, 1 or -1.
static Value emitWeightedSum(ImplicitLocOpBuilder &b, ArrayRef<double> weights,
                             ValueRange elements) {
  // A term that needs no product goes first, so that the others are fused multiply-adds.
  const double *unit = llvm::find(weights, 1.0);
  assert(unit != weights.end() || !elements[0].getType().isInteger());
  Value sum = unit == weights.end() ? Value() : elements[unit - weights.begin()];
  for (auto [weight, element] : llvm::zip(weights, elements)) {
    if (weight == 0 || &weight == unit)
      continue;
    if (element.getType().isInteger()) {
      sum = weight > 0 ? Value(arith::AddIOp::create(b, sum, element))
                       : arith::SubIOp::create(b, sum, element);
      continue;
    }
    Value scale = arith::ConstantOp::create(b, b.getF32FloatAttr(float(weight)));
    Value term = b.createOrFold<arith::MulFOp>(element, scale, fusable);
    sum = sum ? arith::AddFOp::create(b, sum, term, fusable) : term;
  }
  return sum;
}

void tensorc::emitTransform(ImplicitLocOpBuilder &b, const WinogradTransform::Matrix &matrix,
                            const StridedAccess &from, const StridedAccess &to,
                            ArrayRef<Index> sizes, ElementConversion before,
                            ElementConversion after) {
  auto getPlanes = [](const StridedAccess &access, size_t count) {
    return llvm::map_to_vector(llvm::seq<int64_t>(count), [&](int64_t plane) {
      return StridedAccess{access.buffer, access.offset + access.strides[0] * plane,
                           Indices(llvm::drop_begin(access.strides))};
    });
  };
  auto body = [&](ValueRange elements, Nest::LoopIndex) {
    auto apply = [&](ElementConversion conversion, Value x) -> Value {
      return conversion ? conversion({b, b.getLoc(), x}) : x;
    };
    Values terms = llvm::map_to_vector(elements.take_front(matrix[0].size()),
                                       [&](Value x) { return apply(before, x); });
    return llvm::map_to_vector(
        matrix, [&](ArrayRef<double> row) { return apply(after, emitWeightedSum(b, row, terms)); });
  };
  Nest(sizes, getPlanes(from, matrix[0].size()), getPlanes(to, matrix.size()), body)
      .simplify()
      .emit(b);
}
