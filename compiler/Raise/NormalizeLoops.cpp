// Brings each loop to the form in which raising can judge it:
//
//  - It is an scf.for that counts its trips from 0, if their number is known when it starts.
//  - A counter is a function of the trip's number, and is not carried.
//  - Offsets and sizes have no clamp or wrap that does nothing on any trip.
//
// Each of these also speeds up a loop that stays.

#include "compiler/Dialect/Ops.h"
#include "compiler/Raise/Counting.h"
#include "compiler/Raise/LoopEdits.h"
#include "compiler/Raise/Passes.h"
#include "compiler/Raise/Trips.h"
#include "compiler/Shape/DimValues.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tensorc {
#define GEN_PASS_DEF_NORMALIZELOOPSPASS
#include "compiler/Raise/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// Afterwards an invariant integer is a symbol from outside the loop.
static void hoistScalars(Operation *loop) {
  DimAnalysis dims;
  for (Region &region : loop->getRegions())
    for (Operation &op : llvm::make_early_inc_range(region.front().without_terminator()))
      if (op.getNumResults() == 1 && op.getNumRegions() == 0 &&
          op.getResult(0).getType().isIntOrIndex() &&
          llvm::none_of(op.getOperands(), [&](Value v) { return isDefinedInside(v, loop); }) &&
          isSafeBefore(&op, loop, dims))
        op.moveBefore(loop);
}

static void countFromZero(scf::ForOp loop) {
  DimAnalysis dims;
  DimValues values(loop->getParentOfType<func::FuncOp>().front());
  Dim first = dims.get(loop.getLowerBound());
  Dim step = max(dims.get(loop.getStep()), 1);
  Dim count = floorDiv(dims.get(loop.getUpperBound()) - first - 1, step) + 1;
  loop.setUpperBound(values.get(max(count, 0)));
  loop.setLowerBound(values.get(0));
  loop.setStep(values.get(1));

  Value variable = loop.getInductionVar();
  auto uses = llvm::to_vector(llvm::make_pointer_range(variable.getUses()));
  Type type = variable.getType();
  variable.setType(IndexType::get(loop.getContext()));
  Value old = values.get(first + step * Dim::symbol({.source = variable}), type);
  for (OpOperand *use : uses)
    use->set(old);
}

static void replaceCounters(scf::ForOp loop) {
  DimAnalysis dims;
  DimValues values(loop->getParentOfType<func::FuncOp>().front());
  Trips trips(loop, dims);
  for (auto [carried, init, next] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getInits(), loop.getYieldedValues())) {
    if (next == carried || next == init) {
      stopCarrying(loop, carried, init, init);
    } else if (std::optional<Dim> step = matchCounter(carried, next, loop, dims)) {
      Progression counter{dims.get(init), *step};
      stopCarrying(loop, carried, values.get(counter.at(trips.number), carried.getType()),
                   values.get(counter.at(trips.count), carried.getType()));
    }
  }
}

namespace {
struct NormalizeLoopsPass : tensorc::impl::NormalizeLoopsPassBase<NormalizeLoopsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    SmallVector<Operation *> loops = findLoops(function);
    if (loops.empty())
      return markAllAnalysesPreserved();
    for (Operation *op : loops) {
      hoistScalars(op);
      auto loop = dyn_cast<scf::ForOp>(op);
      if (!loop)
        loop = countTrips(cast<scf::WhileOp>(op)).value_or(scf::ForOp());
      if (!loop || loop.getUnsignedCmp())
        continue;
      if (!isNormal(loop))
        countFromZero(loop);
      replaceCounters(loop);
    }
    resolveByTrips(function);
    // Resolving may have shown more of them to be invariant.
    llvm::for_each(findLoops(function), hoistScalars);
  }
};
} // namespace
