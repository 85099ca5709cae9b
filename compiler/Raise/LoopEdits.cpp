#include "compiler/Raise/LoopEdits.h"

#include "compiler/Batch/Simplify.h"
#include "compiler/Raise/Trips.h"

using namespace tensorc;

void tensorc::stopCarrying(scf::ForOp loop, BlockArgument carried, Value inside, Value after) {
  carried.replaceAllUsesWith(inside);
  loop.getTiedLoopResult(carried).replaceAllUsesWith(after);
  loop.getTiedLoopYieldedValue(carried)->set(carried);
}

void tensorc::resolveByTrips(func::FuncOp function) {
  resolveIndices(function, [](const Dim &dim, Operation *op, DimAnalysis &dims) {
    return TripFacts(op, dims).simplify(dim);
  });
  cleanUp(function);
}
