// Merges the op that expands compressed weights into the contraction that reads them:
//
//   w = (q - zero) * scale;  out += a * w    =>    out += a * ((q - zero) * scale)
//
// Weights in blocks are expanded as [n, block, k] and then reshaped, so the contraction's reduction
// is first split the same way. Tiling packs q, zero and scale, and expands a panel at a time.

#include "compiler/Fuse/Passes.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"
#include "compiler/Support/Remarks.h"
#include "compiler/Support/SplitLoops.h"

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

namespace {
struct InlineDequantizationPass
    : tensorc::impl::InlineDequantizationPassBase<InlineDequantizationPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (GenericOp op : collect<GenericOp>(getOperation())) {
      if (op.getNumDpsInputs() != 2 || !isContraction(op) || !findExpansion(op.getInputs()[1]))
        continue;
      if (GenericOp split = splitLoops(rewriter, op->getOpOperand(1)))
        op = split;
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
