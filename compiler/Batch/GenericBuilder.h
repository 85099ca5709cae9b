// Builds a linalg.generic from the inside out: its operands are added as its body needs them.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/IR/Builders.h"

namespace tensorc {

class GenericBuilder {
public:
  /// The op will stand wherever `outer` does when it is finished.
  GenericBuilder(ImplicitLocOpBuilder &outer, ArrayRef<utils::IteratorType> loops);
  GenericBuilder(ImplicitLocOpBuilder &outer, size_t parallelLoopCount);

  /// These give the operand's element, for use in the body.
  Value addInput(Value operand, AffineMap map);
  Value addOutput(Value operand, AffineMap map);
  Value getIndex(int64_t loop);

  /// The map that indexes an operand by the first `count` loops.
  AffineMap getLeadingMap(unsigned count) const;
  /// Whether some operand tells how many trips `loop` has.
  bool knowsExtent(unsigned loop) const;

  ResultRange finish(ValueRange yielded);
  /// Finishes an op without outputs, whose loops are the axes of a new tensor of `element`s.
  Value finishMap(ArrayRef<OpFoldResult> sizes, Value element);

  ImplicitLocOpBuilder body;

private:
  ImplicitLocOpBuilder &outer;
  SmallVector<utils::IteratorType> loops;
  Region region;
  SmallVector<Value> inputs;
  SmallVector<Value> outputs;
  SmallVector<AffineMap> maps;
};

} // namespace tensorc
