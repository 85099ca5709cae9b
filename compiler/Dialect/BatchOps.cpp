#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace tensorc;

/// The types that one example has.
static SmallVector<Type> getExampleTypes(TypeRange types, ArrayRef<int64_t> axes) {
  SmallVector<Type> examples(types);
  for (auto [type, axis] : llvm::zip_equal(examples, axes))
    if (axis != BatchOp::shared)
      type = RankedTensorType(
          RankedTensorType::Builder(cast<RankedTensorType>(type)).dropDim(unsigned(axis)));
  return examples;
}

LogicalResult BatchOp::verify() {
  if (getInAxes().size() != getNumOperands() || getOutAxes().size() != getNumResults())
    return emitOpError("needs one axis for each operand and each result");
  if (llvm::all_of(getInAxes(), [](int64_t axis) { return axis == shared; }))
    return emitOpError("needs an operand that is not shared");

  int64_t count = ShapedType::kDynamic;
  auto verifyAxis = [&](Value value, int64_t axis) -> LogicalResult {
    auto type = cast<RankedTensorType>(value.getType());
    if (axis < 0 || axis >= type.getRank())
      return emitOpError("axis ") << axis << " is out of range for " << type;
    if (type.isDynamicDim(axis))
      return success();
    if (ShapedType::isStatic(count) && count != type.getDimSize(axis))
      return emitOpError("has both ") << count << " and " << type.getDimSize(axis) << " examples";
    count = type.getDimSize(axis);
    return success();
  };
  for (auto [input, axis] : llvm::zip_equal(getInputs(), getInAxes()))
    if (axis != shared && failed(verifyAxis(input, axis)))
      return failure();
  for (auto [result, axis] : llvm::zip_equal(getResults(), getOutAxes()))
    if (failed(verifyAxis(result, axis)))
      return failure();
  return success();
}

LogicalResult BatchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getCalleeAttr());
  if (!callee || callee.isExternal())
    return emitOpError("names no function with a body");
  auto expected = FunctionType::get(getContext(), getExampleTypes(getOperandTypes(), getInAxes()),
                                    getExampleTypes(getResultTypes(), getOutAxes()));
  if (callee.getFunctionType() != expected)
    return emitOpError("needs a callee of type ") << expected;
  return success();
}
