// Decides which ops of a loop's body to compute for all trips at once. It never changes the IR.
#pragma once

#include "compiler/Batch/Variance.h"
#include "compiler/Raise/Carry.h"

namespace tensorc {

class LiftPlan {
public:
  /// The loop must be normal.
  LiftPlan(scf::ForOp loop, DimAnalysis &dims);

  /// The carry that `op` writes, reads or accumulates, if that one is raised.
  const Carry *getCarry(Operation *op) const;
  /// The accumulation that does the work of `op`, which belongs to a reduced or scanned carry.
  Accumulation getAccumulation(Operation *op) const;

  Trips trips;
  Variance variance;
  SmallVector<Carry, 2> carries;
  /// The ops to compute before the loop, in an order in which they can be.
  SetVector<Operation *> lifted;
  /// Those among them whose results what is left of the loop reads, and does not compute again.
  SmallVector<Operation *> precomputed;
  /// Why some of the loop is left. Empty if none is.
  std::string reason;

private:
  void schedule();
  void keepInLoop(SmallVector<Operation *> ops);
  void choose();
  void absorbProduct(const Accumulation &step);

  SmallVector<Operation *> order;
  DenseSet<Operation *> staying;
  /// A read of one carry cannot be a write of another, so an op has one owner.
  DenseMap<Operation *, size_t> owners;
  /// For the op that ends each accumulation, the op that makes it: itself, or a product before it.
  DenseMap<Operation *, Accumulation> accumulations;
};

} // namespace tensorc
