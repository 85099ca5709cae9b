// Merges the op that expands compressed weights into the contraction that reads them:
//
//   w = (q - zero) * scale;  out += a * w    =>    out += a * ((q - zero) * scale)
//
// Weights in blocks are expanded as [n, block, k] and then reshaped, so the contraction's reduction
// is first split the same way. Tiling packs q, zero and scale, and expands a panel at a time.

#include "compiler/Fuse/Generics.h"
#include "compiler/Fuse/Passes.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/Remarks.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace tensorc {
#define GEN_PASS_DEF_INLINEDEQUANTIZATIONPASS
#include "compiler/Fuse/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

/// The generic on constants that `weights` are, perhaps after merging axes; or null.
static GenericOp findExpansion(Value weights) {
  if (auto collapse = weights.getDefiningOp<tensor::CollapseShapeOp>())
    weights = collapse.getSrc();
  auto op = weights.getDefiningOp<GenericOp>();
  if (!op || !isElementwise(op) || op.hasIndexSemantics() || op.getNumResults() != 1 ||
      op.getInputs().empty() ||
      !llvm::all_of(op.getInputs(), [](Value input) { return bool(getConstantTensor(input)); }))
    return nullptr;
  return op;
}

/// Splits the loops of a contraction so that it reads its weights before their axes are merged.
static void splitLoops(GenericOp op) {
  RewritePatternSet patterns(op.getContext());
  linalg::populateFoldReshapeOpsByExpansionPatterns(patterns, [](OpOperand *operand) {
    return operand->getOperandNumber() == 1 && findExpansion(operand->get());
  });
  (void)applyOpPatternsGreedily(
      {op}, std::move(patterns),
      GreedyRewriteConfig().setStrictness(GreedyRewriteStrictness::ExistingOps));
}

namespace {
struct InlineDequantizationPass
    : tensorc::impl::InlineDequantizationPassBase<InlineDequantizationPass> {
  void runOnOperation() override {
    auto getCandidates = [&] {
      return llvm::filter_to_vector(collect<GenericOp>(getOperation()), [](GenericOp op) {
        return op.getNumDpsInputs() == 2 && isContraction(op) && findExpansion(op.getInputs()[1]);
      });
    };
    for (GenericOp op : getCandidates())
      if (op.getInputs()[1].getDefiningOp<tensor::CollapseShapeOp>())
        splitLoops(op);
    IRRewriter rewriter(&getContext());
    for (GenericOp op : getCandidates()) {
      OpOperand &weights = op->getOpOperand(1);
      if (canMergeProducer(weights) && coversLoops(findExpansion(weights.get())->getOpOperand(0)))
        mergeProducer(rewriter, weights);
      else
        (void)remarkMissed(op.getLoc(), "fuse", "its weights are expanded whole on every run");
    }
    eraseDeadOps(getOperation());
  }
};
} // namespace
