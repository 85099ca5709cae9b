// Which values of a block differ from one example to the next.
#pragma once

#include "compiler/Shape/DimAnalysis.h"

namespace tensorc {

/// The operands of `op`, then each use in its regions of a value from outside them.
SmallVector<OpOperand *> getInputs(Operation *op);

/// The values that take on the last operands of an scf op, or of a terminator in one.
ValueRange getFlowTargets(Operation *op);

/// A value is shared by all examples, or it varies. A tensor that varies is ragged if its shape
/// does too. Only those that are not can be stacked into one tensor.
class Variance {
public:
  /// What keeps an op from running on all examples at once.
  enum class Obstacle : uint8_t { None, Shape, Control, Effect, NoRule };

  /// `seeds` vary, and everything else from outside `block` is shared.
  Variance(Block &block, ValueRange seeds, DimAnalysis &dims);

  bool varies(Value value) const { return varying.contains(value); }
  bool isRagged(Value value) const { return ragged.contains(value); }
  /// Whether the op reads a value that varies, or has an effect that each example needs anew.
  bool varies(Operation *op) const { return obstacles.contains(op); }
  Obstacle getObstacle(Operation *op) const { return obstacles.lookup(op); }

  /// The op at which the shape of a ragged tensor begins to vary.
  Operation *findRaggedOrigin(Value tensor) const;

private:
  void visit(Operation *op);
  Obstacle visitRegions(Operation *op);
  bool flow(Operation *op, ValueRange targets);
  Obstacle findObstacle(Operation *op) const;
  void markVarying(Value value, bool mayBeRagged);

  DimAnalysis &dims;
  DenseSet<Value> varying;
  DenseSet<Value> ragged;
  DenseMap<Operation *, Obstacle> obstacles;
};

/// Why an op is in the way, where `unit` is what an example is called.
std::string describe(Variance::Obstacle obstacle, Operation *op, StringRef unit);

} // namespace tensorc
