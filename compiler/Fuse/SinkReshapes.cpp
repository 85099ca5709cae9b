// Moves a reshape below an elementwise op, where it would keep that op from being the epilogue of
// a contraction.
//
//   add(expand_shape(matmul), bias)  =>  expand_shape(add(matmul, bias))
//
// Legal when every other operand has the axes that the reshape split side by side, or none of them.

#include "compiler/Fuse/Generics.h"
#include "compiler/Fuse/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

namespace tensorc {
#define GEN_PASS_DEF_SINKRESHAPESPASS
#include "compiler/Fuse/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

/// Whether `value` comes from a contraction through elementwise ops that nothing else reads.
static bool followsContraction(Value value) {
  auto op = value.getDefiningOp<GenericOp>();
  if (!op || !value.hasOneUse())
    return false;
  return isContraction(op) ||
         (isElementwise(op) && llvm::any_of(op.getInputs(), followsContraction));
}

/// The loops of `op` to merge so that it reads the source of the reshape at `input`.
static FailureOr<SmallVector<ReassociationIndices>> matchSplitLoops(GenericOp op,
                                                                    OpOperand &input) {
  auto expand = input.get().getDefiningOp<tensor::ExpandShapeOp>();
  if (!expand || !expand->hasOneUse() || !followsContraction(expand.getSrc()) ||
      !op.getMatchingIndexingMap(&input).isPermutation())
    return failure();
  SmallVector<ReassociationIndices> groups = expand.getReassociationIndices();
  llvm::erase_if(groups, [](const ReassociationIndices &group) { return group.size() < 2; });
  for (ReassociationIndices &group : groups)
    for (int64_t &axis : group)
      axis = op.getMatchingIndexingMap(&input).getDimPosition(axis);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (groups.empty() ||
      !llvm::all_of(maps, [](AffineMap map) { return map.isProjectedPermutation(); }) ||
      !linalg::areDimSequencesPreserved(maps, groups))
    return failure();
  return groups;
}

static void mergeLoops(RewriterBase &rewriter, GenericOp op,
                       ArrayRef<ReassociationIndices> groups) {
  rewriter.setInsertionPoint(op);
  FailureOr<linalg::CollapseResult> merged = linalg::collapseOpIterationDims(op, groups, rewriter);
  if (failed(merged))
    return;
  rewriter.replaceOp(op, merged->results);
  rewriter.setInsertionPoint(merged->collapsedOp);
  for (OpOperand &operand : merged->collapsedOp->getOpOperands()) {
    auto collapse = operand.get().getDefiningOp<tensor::CollapseShapeOp>();
    if (!collapse)
      continue;
    auto expand = collapse.getSrc().getDefiningOp<tensor::ExpandShapeOp>();
    if (merged->collapsedOp.isDpsInit(&operand)) {
      operand.set(createEmptyLike(rewriter, collapse.getLoc(), collapse));
    } else if (expand && expand.getReassociation() == collapse.getReassociation() &&
               expand.getSrcType() == collapse.getType()) {
      operand.set(expand.getSrc());
      rewriter.eraseOp(collapse);
      if (expand->use_empty())
        rewriter.eraseOp(expand);
    }
  }
}

namespace {
struct SinkReshapesPass : tensorc::impl::SinkReshapesPassBase<SinkReshapesPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (GenericOp op : collect<GenericOp>(getOperation())) {
      if (!isElementwise(op) || op.hasIndexSemantics())
        continue;
      for (OpOperand *input : op.getDpsInputOperands())
        if (auto groups = matchSplitLoops(op, *input); succeeded(groups)) {
          mergeLoops(rewriter, op, *groups);
          break;
        }
    }
  }
};
} // namespace
