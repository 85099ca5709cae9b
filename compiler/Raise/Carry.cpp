#include "compiler/Raise/Carry.h"

#include "compiler/Dialect/Attributes.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Raise/Footprint.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace tensorc;
using Combination = arith::AtomicRMWKind;

static std::optional<Combination> getCombination(Operation *op) {
  return TypeSwitch<Operation *, std::optional<Combination>>(op)
      .Case<arith::AddFOp, arith::SubFOp>([](auto) { return Combination::addf; })
      .Case<arith::AddIOp, arith::SubIOp>([](auto) { return Combination::addi; })
      .Case([](arith::MulFOp) { return Combination::mulf; })
      .Case([](arith::MulIOp) { return Combination::muli; })
      .Case([](arith::MinimumFOp) { return Combination::minimumf; })
      .Case([](arith::MaximumFOp) { return Combination::maximumf; })
      .Case([](arith::MinNumFOp) { return Combination::minnumf; })
      .Case([](arith::MaxNumFOp) { return Combination::maxnumf; })
      .Case([](arith::MinSIOp) { return Combination::mins; })
      .Case([](arith::MaxSIOp) { return Combination::maxs; })
      .Case([](arith::MinUIOp) { return Combination::minu; })
      .Case([](arith::MaxUIOp) { return Combination::maxu; })
      .Case([](arith::AndIOp) { return Combination::andi; })
      .Case([](arith::OrIOp) { return Combination::ori; })
      .Default(std::nullopt);
}

/// The one use in the body of `op` of the element of `running`, if the op keeps it in its place.
static OpOperand *findElementUse(linalg::LinalgOp op, OpOperand &running) {
  Block *body = op.getBlock();
  OpOperand *init = op.getDpsInitOperand(0);
  if (body->getNumArguments() != op->getNumOperands() ||
      running.get().getType() != init->get().getType() ||
      op.getMatchingIndexingMap(&running) != op.getMatchingIndexingMap(init) ||
      (&running != init &&
       (op.getNumReductionLoops() != 0 || op.payloadUsesValueFromOperand(init))))
    return nullptr;
  Value element = op.getMatchingBlockArgument(&running);
  if (!element.hasOneUse() || !element.user_begin()->hasOneUse() ||
      *element.user_begin()->user_begin() != body->getTerminator())
    return nullptr;
  return &*element.use_begin();
}

std::optional<Accumulation> Accumulation::match(OpOperand &running) {
  Operation *op = running.getOwner();
  if (op->getNumResults() != 1)
    return std::nullopt;
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  OpOperand *use = structured ? findElementUse(structured, running) : &running;
  if (!use || !use->get().getType().isIntOrIndexOrFloat())
    return std::nullopt;
  Operation *combiner = use->getOwner();
  std::optional<Combination> kind = getCombination(combiner);
  if (!kind)
    return std::nullopt;
  Accumulation result{&running, combiner, combiner->getOperand(1 - use->getOperandNumber()), *kind};
  if (result.term == use->get() || (result.subtracts() && use->getOperandNumber() != 0))
    return std::nullopt;
  return result;
}

/// The chain of writes from the carried tensor to its next value, with the reads of each link.
static std::optional<SmallVector<Subset>> matchSubsets(Value carried, OpOperand &yield) {
  SmallVector<Subset> subsets;
  for (OpOperand *link = &yield;;) {
    Value version = link->get();
    for (OpOperand &use : version.getUses()) {
      if (&use == link)
        continue;
      std::optional<Subset> read = Subset::match(use.getOwner());
      if (!read || read->isWrite() || read->op->getBlock() != carried.getParentBlock())
        return std::nullopt;
      subsets.push_back(*read);
    }
    if (version == carried)
      return subsets;
    Operation *op = version.getDefiningOp();
    std::optional<Subset> write = op ? Subset::match(op) : std::nullopt;
    if (!write || !write->isWrite() || op->getBlock() != carried.getParentBlock())
      return std::nullopt;
    subsets.push_back(*write);
    link = &op->getOpOperand(1);
  }
}

/// The chain of accumulations from the carried value to its next one, if nothing else reads it.
static SmallVector<Accumulation, 1> matchReduction(Value carried, OpOperand &yield) {
  SmallVector<Accumulation, 1> chain;
  for (Value running = carried; running.hasOneUse();) {
    OpOperand &use = *running.use_begin();
    if (&use == &yield)
      return chain;
    std::optional<Accumulation> next = Accumulation::match(use);
    if (!next || use.getOwner()->getBlock() != carried.getParentBlock() ||
        (!chain.empty() && next->kind != chain[0].kind))
      break;
    chain.push_back(*next);
    running = use.getOwner()->getResult(0);
  }
  return {};
}

static std::optional<Accumulation> matchScan(Value carried, OpOperand &yield) {
  Operation *op = yield.get().getDefiningOp();
  if (!op || op->getBlock() != carried.getParentBlock())
    return std::nullopt;
  auto uses =
      llvm::filter_to_vector(llvm::make_pointer_range(carried.getUses()),
                             [&](OpOperand *use) { return op->isAncestor(use->getOwner()); });
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (uses.size() != 1 || uses[0]->getOwner() != op ||
      (structured && !structured.getIndexingMapsArray().back().isIdentity()))
    return std::nullopt;
  return Accumulation::match(*uses[0]);
}

Carry Carry::classify(BlockArgument carried, const Trips &trips, DimAnalysis &dims) {
  Carry carry{carried};
  OpOperand &yield = *scf::ForOp(trips.loop).getTiedLoopYieldedValue(carried);
  if (isa<RankedTensorType>(carried.getType()) &&
      !llvm::all_of(dims.getShape(carried),
                    [&](const Dim &size) { return trips.isInvariant(size); })) {
    carry.reason = "shapes change from one trip to the next";
    return carry;
  }
  if (carried.use_empty()) {
    carry.reason = "only the last trip's value is kept";
    return carry;
  }

  if (auto subsets = matchSubsets(carried, yield); subsets && !subsets->empty()) {
    // A scatter applies its updates in order, so a lone write may meet itself now and then.
    bool isLone = subsets->size() == 1 && advances(subsets->front(), trips, dims);
    if (isLone || areTripsApart(*subsets, trips, dims)) {
      carry.kind = Kind::Written;
      carry.ops = llvm::map_to_vector(*subsets, [](const Subset &subset) { return subset.op; });
    } else if (llvm::all_of(*subsets, std::mem_fn(&Subset::isWrite))) {
      carry.reason = "its writes may overlap, and the last one must win";
    } else {
      carry.reason = "a trip may read what another one writes";
    }
    return carry;
  }

  if (auto scatter = yield.get().getDefiningOp<ScatterOp>();
      scatter && scatter.getInit() == carried && carried.hasOneUse() && scatter->hasOneUse()) {
    carry.kind = Kind::Scattered;
    carry.ops = {scatter};
    return carry;
  }

  carry.accumulations = matchReduction(carried, yield);
  if (carry.accumulations.size() > 1 && isa<FloatType>(getElementTypeOrSelf(carried)) &&
      readTarget(trips.loop).strictMath) {
    carry.reason = "--strict-math keeps the order of its sums";
    return carry;
  }
  if (!carry.accumulations.empty()) {
    carry.kind = Kind::Reduced;
  } else if (std::optional<Accumulation> step = matchScan(carried, yield)) {
    carry.kind = Kind::Scanned;
    carry.accumulations = {*step};
  }
  for (const Accumulation &step : carry.accumulations)
    carry.ops.push_back(step.running->getOwner());
  return carry;
}
