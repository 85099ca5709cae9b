#include "compiler/Support/SumBlocks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace tensorc;

std::optional<SumBlocks> SumBlocks::plan(ArrayRef<Index> sizes, int64_t limit) {
  for (size_t loop = sizes.size(); loop-- > 0;) {
    std::optional<int64_t> size = sizes[loop].getConstant();
    if (!size)
      return SumBlocks{loop, limit};
    if (*size > limit)
      return SumBlocks{loop, llvm::divideCeilSigned(*size, llvm::divideCeilSigned(*size, limit))};
    limit /= std::max<int64_t>(*size, 1);
  }
  return std::nullopt;
}

Value tensorc::convertFloats(ImplicitLocOpBuilder &b, Value value, Type elementType) {
  Type from = getElementTypeOrSelf(value);
  if (from == elementType)
    return value;
  auto vector = dyn_cast<VectorType>(value.getType());
  Type type = vector ? vector.clone(elementType) : elementType;
  if (from.getIntOrFloatBitWidth() < elementType.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(b, type, value);
  return arith::TruncFOp::create(b, type, value);
}
