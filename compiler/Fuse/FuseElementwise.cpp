// Merges an elementwise generic into the generic that reads it, so that its result is never stored.
//
// Upstream decides what is legal and does the merge. It pays when nothing is computed twice, and
// when the consumer stays a contraction or a window of the kind that tiling has fast code for.

#include "compiler/Fuse/Generics.h"
#include "compiler/Fuse/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/DeadOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

namespace tensorc {
#define GEN_PASS_DEF_FUSEELEMENTWISEPASS
#include "compiler/Fuse/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

/// Each merge copies both bodies, so a limit keeps the time linear in the length of a chain.
static constexpr size_t bodyOpLimit = 256;
static constexpr size_t inputLimit = 16;

/// Whether the op only moves or widens elements, so that repeating it costs nothing.
static bool isFree(GenericOp op) {
  return op.getNumDpsInputs() <= 1 &&
         llvm::all_of(op.getBody()->without_terminator(), [](Operation &nested) {
           return isa<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp, arith::SIToFPOp,
                      arith::UIToFPOp>(nested);
         });
}

/// Whether a product of activations can apply `producer` as it packs a tile, as attention does with
/// the scale of its queries and keys.
static bool isAppliedWhilePacking(GenericOp producer, GenericOp consumer) {
  return isActivationProduct(consumer) && producer.getNumDpsInputs() == 1 &&
         !producer.hasIndexSemantics() && coversLoops(*producer.getDpsInputOperand(0)) &&
         llvm::hasSingleElement(producer.getBody()->without_terminator()) &&
         isa<arith::MulFOp, arith::DivFOp>(producer.getBody()->front()) &&
         !producer.getInputs()[0].getDefiningOp<GenericOp>();
}

static bool pays(OpOperand &input, GenericOp producer, GenericOp consumer) {
  if (isWindow(consumer.getMatchingIndexingMap(&input)))
    return false;
  if (isFree(producer))
    return true;
  if (producer->hasOneUse() && isAppliedWhilePacking(producer, consumer))
    return true;
  return producer->hasOneUse() && producer->getBlock() == consumer->getBlock() &&
         coversLoops(input) && !isContraction(consumer) && !hasWindow(consumer) &&
         producer.getNumDpsInputs() + consumer.getNumDpsInputs() <= int64_t(inputLimit) &&
         producer.getBody()->getOperations().size() + consumer.getBody()->getOperations().size() <=
             bodyOpLimit;
}

static OpOperand *findFusableInput(GenericOp consumer) {
  for (OpOperand *input : consumer.getDpsInputOperands())
    if (auto producer = input->get().getDefiningOp<GenericOp>())
      if (pays(*input, producer, consumer) && canMergeProducer(*input))
        return input;
  return nullptr;
}

/// An operand that is read twice through one map must count as one use.
static GenericOp deduplicateInputs(RewriterBase &rewriter, GenericOp op) {
  rewriter.setInsertionPoint(op);
  return linalg::deduplicateOperandsAndRemoveDeadResults(rewriter, op, /*removeOutputs=*/false)
      .value_or(op);
}

/// Returns the op that stands for `consumer` afterwards.
static GenericOp fuseProducers(RewriterBase &rewriter, GenericOp consumer) {
  while (true) {
    consumer = deduplicateInputs(rewriter, consumer);
    OpOperand *input = findFusableInput(consumer);
    if (!input)
      return consumer;
    consumer = mergeProducer(rewriter, *input);
  }
}

static void fuseBlock(RewriterBase &rewriter, Block &block) {
  // From the end, so that a value with several users meets them once they have become one op.
  for (Operation *op = block.getTerminator(); op; op = op->getPrevNode()) {
    Blame blame(op->getLoc());
    if (auto generic = dyn_cast<GenericOp>(op)) {
      op = fuseProducers(rewriter, generic);
      continue;
    }
    for (Region &region : op->getRegions())
      for (Block &nested : region)
        fuseBlock(rewriter, nested);
  }
}

namespace {
struct FuseElementwisePass : tensorc::impl::FuseElementwisePassBase<FuseElementwisePass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (Block &block : getOperation().getBody())
      fuseBlock(rewriter, block);
    eraseDeadOps(getOperation());
  }
};
} // namespace
