// Moves a reshape below an elementwise op, where it would keep that op from being the epilogue of
// a contraction.
//
//   add(expand_shape(matmul), bias)  =>  expand_shape(add(matmul, bias))
//
// Legal when every other operand has the axes that the reshape split side by side, or none of them.
// If the result is collapsed again, a smaller operand that has only some of those axes is first
// repeated along the others, as attention's mask is for each head.

#include "compiler/Fuse/Passes.h"
#include "compiler/Support/Generics.h"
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

static bool keepsGroups(AffineMap map, ArrayRef<ReassociationIndices> groups) {
  return map.isProjectedPermutation() && linalg::areDimSequencesPreserved(map, groups);
}

/// The loops that an operand would have if it had all of every group that it has a part of.
static SmallVector<unsigned> getWidenedLoops(AffineMap map, ArrayRef<ReassociationIndices> groups) {
  auto isUsed = [&](int64_t loop) { return map.isFunctionOfDim(loop); };
  return llvm::filter_to_vector(llvm::seq(map.getNumDims()), [&](unsigned loop) {
    return isUsed(loop) || llvm::any_of(groups, [&](const ReassociationIndices &group) {
             return llvm::is_contained(group, loop) && llvm::any_of(group, isUsed);
           });
  });
}

static bool paysToWiden(GenericOp op, OpOperand &operand, ArrayRef<ReassociationIndices> groups) {
  return op.isDpsInput(&operand) && op->hasOneUse() &&
         isa<tensor::CollapseShapeOp>(*op->user_begin()) &&
         op.getIndexingMapsArray().back().isIdentity() &&
         getWidenedLoops(op.getMatchingIndexingMap(&operand), groups).size() < op.getNumLoops();
}

static void widen(OpBuilder &b, GenericOp op, OpOperand &input,
                  ArrayRef<ReassociationIndices> groups) {
  AffineMap map = op.getMatchingIndexingMap(&input);
  SmallVector<unsigned> loops = getWidenedLoops(map, groups);
  AffineMap wide = AffineMap::getMultiDimMapWithTargets(op.getNumLoops(), loops, b.getContext());
  SmallVector<OpFoldResult> sizes = llvm::map_to_vector(loops, [&](unsigned loop) {
    return tensor::getMixedSize(b, op.getLoc(), op.getDpsInits()[0], loop);
  });
  Value init = tensor::EmptyOp::create(b, op.getLoc(), sizes, getElementTypeOrSelf(input.get()));
  auto copy = GenericOp::create(
      b, op.getLoc(), init.getType(), input.get(), init,
      {map.compose(inverseAndBroadcastProjectedPermutation(wide)),
       b.getMultiDimIdentityMap(loops.size())},
      SmallVector<utils::IteratorType>(loops.size(), utils::IteratorType::parallel),
      [](OpBuilder &b, Location loc, ValueRange scalars) {
        linalg::YieldOp::create(b, loc, scalars[0]);
      });
  setOperand(input, copy.getResult(0), wide);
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
  if (groups.empty() || !llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
        return keepsGroups(op.getMatchingIndexingMap(&operand), groups) ||
               paysToWiden(op, operand, groups);
      }))
    return failure();
  return groups;
}

static void mergeLoops(RewriterBase &rewriter, GenericOp op,
                       ArrayRef<ReassociationIndices> groups) {
  rewriter.setInsertionPoint(op);
  for (OpOperand *input : op.getDpsInputOperands())
    if (!keepsGroups(op.getMatchingIndexingMap(input), groups))
      widen(rewriter, op, *input, groups);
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
