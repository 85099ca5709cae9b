// Lowers the linalg ops of tiled kernels to vector loops. A fill before an op, and an epilogue
// after it, are taken in, so that its result goes from its first value to its last in registers.
//
// Upstream's vectoriser is not used. It needs static tiles or masks on every access, and it has no
// place for a stride that is known to be 1 next to a size that is not known at all.

#include "compiler/Dialect/Attributes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Vectorize/Gemm.h"
#include "compiler/Vectorize/Loops.h"
#include "compiler/Vectorize/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace tensorc {
#define GEN_PASS_DEF_VECTORIZEPASS
#include "compiler/Vectorize/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// The fill of `view` that stands before `op`, with only other fills between.
static linalg::FillOp findFill(Operation *op, Value view) {
  for (Operation *before = op->getPrevNode(); before; before = before->getPrevNode()) {
    auto fill = dyn_cast<linalg::FillOp>(before);
    if (fill && fill.getOutputs()[0] == view)
      return fill;
    if (!fill && !isPure(before))
      break;
  }
  return nullptr;
}

static linalg::GenericOp findEpilogue(Operation *op) {
  Operation *after = op->getNextNode();
  while (after && isPure(after))
    after = after->getNextNode();
  return after && after->hasAttr(epilogueName) ? cast<linalg::GenericOp>(after) : nullptr;
}

static void lowerFill(linalg::FillOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value view = op.getOutputs()[0];
  int64_t rank = cast<MemRefType>(view.getType()).getRank();
  auto generic = linalg::GenericOp::create(
      b, ValueRange(), view, b.getMultiDimIdentityMap(rank),
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
      [&](OpBuilder &body, Location loc, ValueRange) {
        linalg::YieldOp::create(body, loc, op.getInputs());
      });
  emitVectorLoops(b, readTarget(op), Computation(b, generic));
  generic.erase();
  op.erase();
}

namespace {
struct VectorizePass : tensorc::impl::VectorizePassBase<VectorizePass> {
  void runOnOperation() override {
    Target target = readTarget(getOperation());
    GemmEmitter gemms(getOperation());
    SmallVector<Operation *> pending;
    getOperation().walk([&](linalg::LinalgOp op) {
      if (!isa<linalg::FillOp>(op))
        pending.push_back(op);
    });
    DenseSet<Operation *> takenIn;
    for (Operation *op : pending) {
      if (takenIn.contains(op))
        continue;
      Blame blame(op->getLoc());
      // The code goes where the epilogue is, after the views that it needs.
      linalg::GenericOp after = findEpilogue(op);
      ImplicitLocOpBuilder b(op->getLoc(), after ? after : op);
      std::optional<Computation> epilogue;
      if (after)
        epilogue.emplace(b, after);
      if (auto matmul = dyn_cast<linalg::BatchReduceMatmulOp>(op); matmul && op->hasAttr(gemmName))
        gemms.emit(b, takeGemm(b, matmul), after ? &*epilogue : nullptr);
      else
        emitVectorLoops(b, target, takeComputation(b, cast<linalg::LinalgOp>(op)),
                        after ? &*epilogue : nullptr);
      op->erase();
      if (after) {
        takenIn.insert(after);
        after.erase();
      }
    }
    getOperation().walk(lowerFill);
  }

  static Gemm takeGemm(ImplicitLocOpBuilder &b, linalg::BatchReduceMatmulOp op) {
    Gemm gemm(b, op);
    linalg::FillOp fill = findFill(op, op.getOutputs()[0]);
    gemm.startsAtZero = fill && (matchPattern(fill.getInputs()[0], m_AnyZeroFloat()) ||
                                 matchPattern(fill.getInputs()[0], m_Zero()));
    if (gemm.startsAtZero)
      fill.erase();
    return gemm;
  }

  static Computation takeComputation(ImplicitLocOpBuilder &b, linalg::LinalgOp op) {
    Computation computation(b, op);
    for (auto [initial, view] : llvm::zip(computation.initialValues, op.getDpsInits()))
      if (linalg::FillOp fill = findFill(op, view)) {
        initial = fill.getInputs()[0];
        fill.erase();
      }
    return computation;
  }
};
} // namespace

void tensorc::addVectorizePasses(OpPassManager &pm) {
  pm.addPass(createVectorizePass());
  pm.addNestedPass<func::FuncOp>(createCSEPass());
}
