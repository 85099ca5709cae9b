// Builders and rewrites of generics, which the passes of the fuse stage share.
#pragma once

#include "compiler/Support/Structure.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace tensorc {

/// A tensor.empty of the shape of `tensor`, with its axes in the order of `permutation` if given.
Value createEmptyLike(OpBuilder &b, Location loc, Value tensor, ArrayRef<int64_t> permutation = {});

/// A generic that writes `scalar` to every element of `init`.
Value createGenericFill(OpBuilder &b, Location loc, Value scalar, Value init);

/// A generic that copies `tensor`.
Value createCopy(OpBuilder &b, Location loc, Value tensor);

/// Whether `op` is a generic that only moves elements: a copy, a transpose or a broadcast.
bool isCopy(Operation *op);

/// Whether `op` is a matrix product without a constant operand, like those of attention.
bool isActivationProduct(linalg::GenericOp op);

/// Replaces a named op by the generic with the same maps and body. A generic stays as it is.
linalg::GenericOp generalize(RewriterBase &rewriter, linalg::LinalgOp op);

/// Pads `tensor` with `scalar`, by as much as `pad` does its own source.
Value padLike(OpBuilder &b, tensor::PadOp pad, Value tensor, Value scalar);

/// Emits the ops of `body` that compute `scalar` from the `values` that are mapped already, and
/// maps their results. `capture` replaces what is defined outside the body, if given.
Value cloneScalar(OpBuilder &b, Block *body, Value scalar, IRMapping &values,
                  function_ref<Value(Value)> capture = nullptr);

/// Whether `mergeProducer` is legal, and leaves the range of every loop known from an operand.
bool canMergeProducer(OpOperand &input);

/// Merges the elementwise generic that `input` comes from into its user, and returns the new user.
linalg::GenericOp mergeProducer(RewriterBase &rewriter, OpOperand &input);

/// Makes `operand` of a generic read or write `value` through `map`.
void setOperand(OpOperand &operand, Value value, AffineMap map);

/// Whether the ranges of all loops would still follow from the operands after `setOperand`.
bool canSetMap(OpOperand &operand, AffineMap map);

/// Whether an insert_slice updates `tensor`.
bool isUpdated(Value tensor);

/// Whether an input of `op` is such a tensor, or a slice of one. A kernel that both read and
/// updated it would force a copy of all of it.
bool readsUpdatedTensor(linalg::GenericOp op);

/// The ops of a type inside `root`, in program order. The list stays valid while they are
/// rewritten.
template <typename OpT = Operation *>
SmallVector<OpT> collect(Operation *root) {
  SmallVector<OpT> ops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if constexpr (std::is_same_v<OpT, Operation *>)
      ops.push_back(op);
    else if (auto typed = dyn_cast<OpT>(op))
      ops.push_back(typed);
    return isa<linalg::LinalgOp, tensor::PadOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return ops;
}

} // namespace tensorc
