#include "compiler/Batch/GenericBuilder.h"

#include "compiler/Batch/Axes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;

GenericBuilder::GenericBuilder(ImplicitLocOpBuilder &outer, ArrayRef<utils::IteratorType> loops)
    : body(outer.getLoc(), outer.getContext()), outer(outer), loops(loops) {
  body.setInsertionPointToEnd(&region.emplaceBlock());
}

GenericBuilder::GenericBuilder(ImplicitLocOpBuilder &outer, size_t parallelLoopCount)
    : GenericBuilder(outer, SmallVector<utils::IteratorType>(parallelLoopCount,
                                                             utils::IteratorType::parallel)) {}

Value GenericBuilder::addInput(Value operand, AffineMap map) {
  for (auto [index, input] : llvm::enumerate(inputs))
    if (input == operand && maps[index] == map)
      return region.getArgument(index);
  unsigned position = inputs.size();
  inputs.push_back(operand);
  maps.insert(maps.begin() + position, map);
  return region.insertArgument(position, getElementTypeOrSelf(operand), body.getLoc());
}

Value GenericBuilder::addOutput(Value operand, AffineMap map) {
  outputs.push_back(operand);
  maps.push_back(map);
  return region.addArgument(getElementTypeOrSelf(operand), body.getLoc());
}

Value GenericBuilder::getIndex(int64_t loop) { return linalg::IndexOp::create(body, loop); }

AffineMap GenericBuilder::getLeadingMap(unsigned count) const {
  return AffineMap::getMultiDimIdentityMap(loops.size(), outer.getContext()).getSliceMap(0, count);
}

bool GenericBuilder::knowsExtent(unsigned loop) const {
  return llvm::any_of(maps, [&](AffineMap map) { return map.isFunctionOfDim(loop); });
}

ResultRange GenericBuilder::finish(ValueRange yielded) {
  linalg::YieldOp::create(body, yielded);
  auto op = linalg::GenericOp::create(outer, ValueRange(outputs).getTypes(), inputs, outputs, maps,
                                      loops);
  op.getRegion().takeBody(region);
  return op.getResults();
}

Value GenericBuilder::finishMap(ArrayRef<OpFoldResult> sizes, Value element) {
  Type type = getStoredType(element.getType());
  addOutput(tensor::EmptyOp::create(outer, sizes, type), getLeadingMap(loops.size()));
  return finish(convert(body, element, type))[0];
}
