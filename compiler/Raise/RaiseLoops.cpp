// Computes the trips of a loop that do not depend on each other all at once.
//
//   scf.for %i ... iter_args(%y = %init)
//     %row = tensor.extract_slice %x[%i]       =>    %all = linalg.exp ins(%x)
//     tensor.insert_slice (exp %row) into %y[%i]
//
// Each loop is judged once and then rewritten once, so the pass always ends. What is recurrent
// stays in the loop, and reads the results of the heavy ops that could be lifted out of it.

#include "compiler/Batch/Simplify.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Raise/Blocking.h"
#include "compiler/Raise/Lift.h"
#include "compiler/Raise/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/Remarks.h"

namespace tensorc {
#define GEN_PASS_DEF_RAISELOOPSPASS
#include "compiler/Raise/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

static void remarkStays(scf::ForOp loop, const Twine &why) {
  (void)remarkMissed(loop.getLoc(), "raise", "the loop stays: " + why);
}

static void remarkOn(const LiftPlan &plan, const Twine &manner) {
  scf::ForOp loop = plan.trips.loop;
  if (plan.reason.empty())
    remarkPassed(loop.getLoc(), "raise", "the loop was raised to whole-tensor ops" + manner);
  else if (plan.lifted.empty())
    remarkStays(loop, plan.reason);
  else
    remarkStays(loop, plan.reason + "; its independent part was lifted out" + manner);
}

static void raiseLoop(scf::ForOp loop, int64_t budgetBytes) {
  if (!isNormal(loop))
    return remarkStays(loop, "it does not count its trips from 0");
  DimAnalysis dims;
  if (Trips(loop, dims).count == 0) {
    remarkPassed(loop.getLoc(), "raise", "the loop was dropped: it has no trips");
    return IRRewriter(loop).replaceOp(loop, loop.getInits());
  }
  LiftPlan plan(loop, dims);
  FailureOr<Dim> blockSize = chooseBlockSize(plan, dims, budgetBytes);
  if (failed(blockSize) || (*blockSize == 1 && plan.trips.count != 1))
    return remarkStays(loop, "raising it may exceed the memory budget of " + Twine(budgetBytes) +
                                 " bytes");
  if (*blockSize == plan.trips.count) {
    remarkOn(plan, "");
    return lift(plan, dims);
  }
  splitIntoBlocks(plan.trips, *blockSize);
  DimAnalysis blockDims;
  LiftPlan blockPlan(loop, blockDims);
  remarkOn(blockPlan,
           ", in blocks that keep to the memory budget of " + Twine(budgetBytes) + " bytes");
  lift(blockPlan, blockDims);
}

static int getLoopDepth(Operation *op) {
  auto outer = op->getParentOfType<LoopLikeOpInterface>();
  return outer ? getLoopDepth(outer) + 1 : 0;
}

namespace {
struct RaiseLoopsPass : tensorc::impl::RaiseLoopsPassBase<RaiseLoopsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    int deepest = -1;
    for (Operation *loop : findLoops(function))
      deepest = std::max(deepest, getLoopDepth(loop));
    // A level at a time, so that each loop sees its inner ones raised and cleaned up.
    for (int depth = deepest; depth >= 0; --depth) {
      auto loops = llvm::filter_to_vector(findLoops(function), [&](Operation *loop) {
        return isa<scf::ForOp>(loop) && getLoopDepth(loop) == depth;
      });
      for (Operation *loop : loops) {
        Blame blame(loop->getLoc());
        raiseLoop(cast<scf::ForOp>(loop), budgetBytes);
      }
      resolveIndices(function);
      cleanUp(function);
    }
  }
};
} // namespace
