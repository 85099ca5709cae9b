#include "compiler/Target/Steps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace tensorc;

/// The only element of `single`, in each lane of a vector like `sums`.
static Value spread(ImplicitLocOpBuilder &b, Value single, Value sums) {
  return vector::BroadcastOp::create(b, sums.getType(), vector::ExtractOp::create(b, single, 0));
}

static Value extend(ImplicitLocOpBuilder &b, Value integers, unsigned bits) {
  auto type = cast<VectorType>(integers.getType()).clone(b.getIntegerType(bits));
  return type == integers.getType() ? integers : arith::ExtSIOp::create(b, type, integers);
}

Value tensorc::emitFusedStep(ImplicitLocOpBuilder &b, Value lhs, Value rhs, Value sums) {
  return vector::FMAOp::create(b, spread(b, lhs, sums), rhs, sums);
}

Value tensorc::emitPlainStep(ImplicitLocOpBuilder &b, Value lhs, Value rhs, Value sums) {
  Value factor = spread(b, lhs, sums);
  if (isa<IntegerType>(getElementTypeOrSelf(sums)))
    return arith::AddIOp::create(b, arith::MulIOp::create(b, factor, rhs), sums);
  return arith::AddFOp::create(b, arith::MulFOp::create(b, factor, rhs), sums);
}

Value tensorc::emitPairStep(ImplicitLocOpBuilder &b, Value lhs, Value rhs, Value sums) {
  Value halves = extend(b, rhs, 16);
  Value word = vector::BitCastOp::create(b, VectorType::get(1, b.getI32Type()), lhs);
  Value pairs = vector::BitCastOp::create(b, halves.getType(), spread(b, word, sums));
  Value widePairs = extend(b, pairs, 32);
  Value products = arith::MulIOp::create(b, widePairs, extend(b, halves, 32));
  auto takeEveryOther = [&](int64_t first) -> Value {
    auto lanes = llvm::seq(cast<VectorType>(sums.getType()).getNumElements());
    return vector::ShuffleOp::create(
        b, products, products,
        llvm::map_to_vector(lanes, [&](int64_t i) { return 2 * i + first; }));
  };
  Value even = takeEveryOther(0);
  return arith::AddIOp::create(b, sums, arith::AddIOp::create(b, even, takeEveryOther(1)));
}
