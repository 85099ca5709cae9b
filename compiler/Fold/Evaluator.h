// Computes values that depend on constants alone.
#pragma once

#include "compiler/Fold/StridedArray.h"
#include "mlir/IR/Value.h"

#include <optional>

namespace tensorc {

/// The values that the evaluation of `op` needs, or nothing if it cannot be evaluated. It can if it
/// is a constant, or a linalg or tensor op with static shapes.
std::optional<SmallVector<Value>> getEvaluationInputs(Operation *op);

/// About how many elements the evaluation of `op` computes or copies.
int64_t getEvaluationSteps(Operation *op);

class Evaluator {
public:
  /// The op that defines `value` must be one that can be evaluated, and so on for all its inputs.
  StridedArray evaluate(Value value);

private:
  /// Evaluates an op whose inputs have been.
  void run(Operation *op, ValueRange inputs);

  DenseMap<Value, StridedArray> values;
};

/// Whether `value` is computed from constants, by ops that can be evaluated.
bool dependsOnConstantsAlone(Value value);

/// The constant that `value` comes to, or null if it depends on anything but constants or takes
/// more than `maxSteps`. Changes no IR.
TypedAttr evaluateConstant(Value value, int64_t maxSteps = 1 << 20);

} // namespace tensorc
