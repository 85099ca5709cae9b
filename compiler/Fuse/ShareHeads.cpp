// Grouped-query attention is exported with its keys and values repeated for every head of a group:
// a broadcast to [batch, groups, heads, ...], and a reshape that merges groups with heads. This
// splits the head loop of every op of the attention into those two, so that the broadcast becomes
// an indexing map, and the cache is read where it lies.

#include "compiler/Fuse/Passes.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"
#include "compiler/Support/SplitLoops.h"

namespace tensorc {
#define GEN_PASS_DEF_SHAREHEADSPASS
#include "compiler/Fuse/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

static bool isBroadcast(Operation *op) {
  return op && isCopy(op) && !coversLoops(op->getOpOperand(0));
}

namespace {
struct ShareHeadsPass : tensorc::impl::ShareHeadsPassBase<ShareHeadsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    DenseSet<Value> splitResults;
    for (GenericOp op : collect<GenericOp>(getOperation())) {
      bool isProduct = isActivationProduct(op);
      if (!isProduct && isContraction(op))
        continue;
      for (OpOperand *input : op.getDpsInputOperands()) {
        auto collapse = input->get().getDefiningOp<tensor::CollapseShapeOp>();
        if (!collapse || !(splitResults.contains(collapse.getSrc()) ||
                           (isProduct && isBroadcast(collapse.getSrc().getDefiningOp()))))
          continue;
        if (GenericOp split = splitLoops(rewriter, *input))
          splitResults.insert_range(split.getResults());
        break;
      }
    }
    eraseDeadOps(getOperation());
  }
};
} // namespace
