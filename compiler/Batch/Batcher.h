// The engine that batching and loop raising share: it computes ops for many examples at once.
#pragma once

#include "compiler/Batch/GenericBuilder.h"
#include "compiler/Batch/Subset.h"
#include "compiler/Batch/Variance.h"
#include "compiler/Shape/DimValues.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"

namespace tensorc {

class CheckOp;
class MatrixOp;
class ScatterOp;

/// Reads ops that were written for one example, and emits their counterparts for `count` examples.
/// The originals are left as they are.
///
/// The counterpart of a value is either shared, or a stack: a tensor whose axis 0 runs over the
/// examples. The stack of a scalar is a vector. A value from outside is its own shared counterpart.
class Batcher {
public:
  Batcher(ImplicitLocOpBuilder &b, OpFoldResult count, const Variance &variance, DimAnalysis &dims,
          DimValues &values)
      : b(b), count(count), variance(variance), dims(dims), values(values) {}

  /// Whether `emit` can do an op whose shapes and control flow are the same for all examples.
  static bool hasRule(Operation *op, const Variance &variance);

  /// Emits all but the terminator. Ops that meet an obstacle go in loops over the examples.
  void emitBlock(Block &block);
  /// Emits an op that meets no obstacle.
  void emit(Operation *op);

  void bindShared(Value original, Value value);
  void bindStack(Value original, Value stack);
  /// One of the two, by whether `original` varies.
  void bind(Value original, Value value);
  bool isStacked(Value original) const { return stacks.contains(original); }
  Value getShared(Value original) const { return shared.lookupOrDefault(original); }
  /// The stack of any value. That of a shared one repeats it.
  Value getStack(Value original);
  /// Whichever counterpart the value has.
  Value getCounterpart(Value original) const;
  /// One example's sizes of a result of `ops`, if they can be computed before those are emitted.
  std::optional<Sizes> getSizesBefore(Value original, const SetVector<Operation *> &ops);

  RankedTensorType getStackType(Type type) const;
  /// The type of what `bind` takes.
  Type getBoundType(Value original) const;
  Sizes getStackSizes(ArrayRef<OpFoldResult> exampleSizes) const;

  /// The numbers of the examples, as a stack of indices.
  Value createIota();
  /// `whole` after each example in turn has made `write` to it.
  Value emitWrites(const Subset &write, Value whole);

  /// The value of a scalar in a generic whose loop 0 runs over the examples.
  Value read(GenericBuilder &generic, OpFoldResult original);
  /// Puts the body of `op` in a generic that has a loop over the examples and then the loops of
  /// `op`. `elements` takes the body's values to their copies. Arguments and ops whose results it
  /// has already are left out, and so are the outputs.
  void inlineBody(GenericBuilder &generic, linalg::LinalgOp op, IRMapping &elements);
  /// An indexing map of an op, for a generic that has a loop over the examples first.
  static AffineMap shiftMap(AffineMap map, bool isStacked);
  /// A `linalg.matmul` of two stacks as the named op `BatchedOp` on `init`; null for any other op.
  template <typename BatchedOp>
  Value emitBatchedMatmul(linalg::LinalgOp op, function_ref<Value()> init);

private:
  Sizes getShared(ArrayRef<OpFoldResult> originals) const;
  bool isAnyStacked(ArrayRef<OpFoldResult> originals) const;
  Operation *cloneScalarOp(GenericBuilder &generic, Operation *op, IRMapping &elements);

  void emitScalar(Operation *op);
  void emitCheck(CheckOp op);
  void emitMatrix(MatrixOp op);
  Value emitTensorOp(Operation *op);

  void emitStructured(linalg::LinalgOp op);
  Value emitNamed(linalg::LinalgOp op);
  Value emitWithLongerLeadingAxis(linalg::LinalgOp op);

  Value emitSubset(const Subset &subset);
  Value emitGather(const Subset &read);
  Value emitScatter(const Subset &write, Value whole, bool isWholeStacked);
  Value emitScatterOp(ScatterOp op);
  Value emitCoordinates(GenericBuilder &generic, Sizes sizes, ArrayRef<Value> coordinates);
  SmallVector<Value> getPosition(GenericBuilder &generic, const Subset &subset, int64_t rank);

  void emitControlFlow(Operation *op);
  void emitExampleLoop(ArrayRef<Operation *> ops);

  ImplicitLocOpBuilder &b;
  OpFoldResult count;
  const Variance &variance;
  DimAnalysis &dims;
  DimValues &values;
  IRMapping shared;
  DenseMap<Value, Value> stacks;
};

template <typename BatchedOp>
Value Batcher::emitBatchedMatmul(linalg::LinalgOp op, function_ref<Value()> init) {
  auto matmul = dyn_cast<linalg::MatmulOp>(*op);
  if (!matmul || matmul.getCast() != linalg::TypeFn::cast_signed)
    return {};
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  for (OpOperand *input : op.getDpsInputOperands()) {
    if (!isStacked(input->get()) || op.getRank(input) != 2)
      return {};
    inputs.push_back(getStack(input->get()));
    maps.push_back(shiftMap(op.getMatchingIndexingMap(input), /*isStacked=*/true));
  }
  auto batched = BatchedOp::create(b, inputs, ValueRange(init()));
  maps.push_back(batched.getIndexingMapsArray().back());
  batched.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
  return batched->getResult(0);
}

} // namespace tensorc
