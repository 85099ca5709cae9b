// Merges an elementwise generic into the generic that reads it, so that its result is never stored.
//
// Upstream decides what is legal and does the merge. It pays when nothing is computed twice, and
// when the consumer stays a contraction or a window of the kind that tiling has fast code for.

#include "compiler/Fuse/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Dequantization.h"
#include "compiler/Support/Generics.h"
#include "compiler/Support/OpKinds.h"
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
static constexpr int64_t maskOpLimit = 40;

/// Whether the op only moves or widens elements, so that repeating it costs nothing.
static bool isFree(GenericOp op) {
  return op.getNumDpsInputs() <= 1 &&
         llvm::all_of(op.getBody()->without_terminator(), [](Operation &nested) {
           return isa<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp, arith::SIToFPOp,
                      arith::UIToFPOp>(nested);
         });
}

/// Whether the op dequantises bytes, which costs less than reading the floats would.
static bool isDequantization(GenericOp op) {
  std::optional<Dequantization> found =
      Dequantization::match(op.getBody()->getTerminator()->getOperand(0));
  auto isWhole = [](OpOperand *input) { return coversLoops(*input); };
  return found && found->steps.getOwner() == op.getBody() && !op.hasIndexSemantics() &&
         op.getBody()->getOperations().size() <= 8 &&
         llvm::count_if(op.getDpsInputOperands(), isWhole) == 1;
}

/// Whether the op takes a mean or the like off a tensor, for two readers. Each does that in less
/// time than storing the difference would take.
static bool isCentering(GenericOp op) {
  return op.getNumDpsInputs() == 2 && llvm::hasSingleElement(op.getBody()->without_terminator()) &&
         isa<arith::SubFOp>(op.getBody()->front()) && coversLoops(*op.getDpsInputOperand(0)) &&
         !coversLoops(*op.getDpsInputOperand(1)) && llvm::hasNItems(op->getUses(), 2) &&
         llvm::all_of(op->getUses(), [&](OpOperand &use) {
           auto user = dyn_cast<GenericOp>(use.getOwner());
           return user && user->getBlock() == op->getBlock() && coversLoops(use) &&
                  !isContraction(user) && !hasWindow(user);
         });
}

/// Whether `tensor` is a square of dynamic size that a few cheap ops compute from positions and
/// from vectors, as the mask of attention is. Storing it would take memory quadratic in the
/// sequence.
static bool isOuterProduct(Value tensor, int64_t &opBudget) {
  auto op = tensor.getDefiningOp<GenericOp>();
  if (!op || !isElementwise(op) || op.getNumResults() != 1)
    return false;
  AffineMap written = op.getIndexingMapsArray().back();
  ArrayRef<int64_t> shape = op.getShape(op.getDpsInitOperand(0));
  if (!written.isPermutation() || shape.size() < 2 ||
      !llvm::all_of(shape.take_back(2), ShapedType::isDynamic))
    return false;
  auto spansSquare = [&](OpOperand *input) {
    return llvm::all_of(written.getResults().take_back(2), [&](AffineExpr loop) {
      return op.getMatchingIndexingMap(input).isFunctionOfDim(
          cast<AffineDimExpr>(loop).getPosition());
    });
  };
  auto isCheap = [](Operation &step) {
    return isa<linalg::IndexOp>(step) ||
           (isa<arith::ArithDialect>(step.getDialect()) &&
            !isa<arith::DivFOp, arith::RemFOp>(step) && !isIntegerDivision(&step));
  };
  opBudget -= std::ssize(op.getBody()->getOperations());
  return opBudget >= 0 && llvm::all_of(op.getBody()->without_terminator(), isCheap) &&
         llvm::all_of(op.getDpsInputOperands(), [&](OpOperand *input) {
           return !spansSquare(input) || isOuterProduct(input->get(), opBudget);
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

/// Whether `producer` interpolates between elements, in vectors along its last axis, and `input`
/// would take that axis from the end.
static bool transposesSamples(OpOperand &input, GenericOp producer, GenericOp consumer) {
  AffineMap read = consumer.getMatchingIndexingMap(&input);
  AffineMap written = consumer.getIndexingMapsArray().back();
  return llvm::range_size(producer.getBody()->getOps<tensor::ExtractOp>()) >= 4 &&
         isElementwise(consumer) && read.getNumResults() > 1 && written.getNumResults() > 1 &&
         read.getResults().back() != written.getResults().back();
}

static bool pays(OpOperand &input, GenericOp producer, GenericOp consumer) {
  if (isWindow(consumer.getMatchingIndexingMap(&input)) ||
      transposesSamples(input, producer, consumer))
    return false;
  // A depthwise convolution loads its filters in vectors of channels, again for each pixel.
  if (isChannelwise(consumer) && !isElementwise(consumer) && isCopy(producer))
    return false;
  if (isFree(producer))
    return true;
  if (isDequantization(producer) && coversLoops(input) && !hasWindow(consumer))
    return !isContraction(consumer) ||
           (isActivationProduct(consumer) && producer.getNumDpsInputs() == 1 &&
            !getConstantTensor(producer.getInputs()[0]) &&
            !getElementTypeOrSelf(input.get()).isInteger());
  if (int64_t opBudget = maskOpLimit; isElementwise(consumer) &&
                                      isOuterProduct(input.get(), opBudget) &&
                                      consumer.getBody()->getOperations().size() < bodyOpLimit)
    return true;
  if (producer->hasOneUse() && isAppliedWhilePacking(producer, consumer))
    return true;
  return (producer->hasOneUse() || isCentering(producer)) &&
         producer->getBlock() == consumer->getBlock() && coversLoops(input) &&
         !isContraction(consumer) && !hasWindow(consumer) &&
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
