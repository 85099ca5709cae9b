#include "compiler/Raise/LiftPlan.h"

#include "compiler/Dialect/Attributes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

#include <queue>

using namespace tensorc;
using Kind = Carry::Kind;

LiftPlan::LiftPlan(scf::ForOp loop, DimAnalysis &dims)
    : trips(loop, dims), variance(*loop.getBody(), loop.getBody()->getArguments(), dims) {
  for (BlockArgument carried : loop.getRegionIterArgs()) {
    Carry carry = Carry::classify(carried, trips, dims);
    // `a + b` continues at most one of two carried values.
    if (llvm::any_of(carry.ops, [&](Operation *op) { return owners.contains(op); }))
      carry = {carried};
    for (Operation *op : carry.ops)
      owners[op] = carries.size();
    for (const Accumulation &step : carry.accumulations)
      accumulations[step.running->getOwner()] = step;
    carries.push_back(std::move(carry));
  }
  schedule();
  choose();
}

const Carry *LiftPlan::getCarry(Operation *op) const {
  auto owner = owners.find(op);
  if (owner == owners.end() || carries[owner->second].kind == Kind::Recurrent)
    return nullptr;
  return &carries[owner->second];
}

Accumulation LiftPlan::getAccumulation(Operation *op) const { return accumulations.at(op); }

/// The ops of the loop's body that use `value`, themselves or in their regions.
static SmallVector<Operation *> getUsers(Value value) {
  SmallVector<Operation *> users;
  Block *body = value.getParentBlock();
  for (Operation *user : value.getUsers())
    if (Operation *op = body->findAncestorOpInBlock(*user); op != body->getTerminator())
      users.push_back(op);
  return users;
}

/// Orders the ops as the body does, but puts those that read a scanned value after its scan. What
/// cannot be ordered so is a recurrence.
void LiftPlan::schedule() {
  auto getWaiters = [&](Operation *op) {
    SmallVector<Operation *> waiters;
    for (Value result : op->getResults())
      llvm::append_range(waiters, getUsers(result));
    if (const Carry *carry = getCarry(op); carry && carry->kind == Kind::Scanned)
      llvm::copy_if(getUsers(carry->argument), std::back_inserter(waiters),
                    [&](Operation *user) { return user != op; });
    return waiters;
  };
  auto ops = trips.loop.getBody()->without_terminator();
  DenseMap<Operation *, int64_t> waits;
  for (Operation &op : ops)
    for (Operation *waiter : getWaiters(&op))
      ++waits[waiter];
  auto isLater = [](Operation *a, Operation *b) { return a != b && b->isBeforeInBlock(a); };
  std::priority_queue<Operation *, SmallVector<Operation *>, decltype(isLater)> ready;
  for (Operation &op : ops)
    if (!waits.contains(&op))
      ready.push(&op);
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (Operation *waiter : getWaiters(order.back()))
      if (--waits[waiter] == 0)
        ready.push(waiter);
  }

  auto keep = [&](SmallVector<Operation *> stuck, const std::string &why) {
    if (reason.empty())
      reason = why;
    keepInLoop(std::move(stuck));
  };
  for (Operation &op : ops)
    if (Variance::Obstacle obstacle = variance.getObstacle(&op);
        obstacle != Variance::Obstacle::None)
      keep({&op}, describe(obstacle, &op, "trip"));
  for (const Carry &carry : carries)
    if (carry.kind == Kind::Recurrent)
      keep(getUsers(carry.argument), carry.reason);
  for (Operation &op : ops)
    if (waits.lookup(&op) != 0)
      keep({&op}, Carry().reason);
  // A loop that runs anyway keeps a running value for less than a scan costs.
  for (const Carry &carry : carries)
    if (!reason.empty() && carry.kind == Kind::Scanned)
      keepInLoop(carry.ops);
}

/// Keeps `ops` in the loop, and with them all that depends on them on this trip or a later one.
void LiftPlan::keepInLoop(SmallVector<Operation *> ops) {
  while (!ops.empty()) {
    Operation *op = ops.pop_back_val();
    if (!staying.insert(op).second)
      continue;
    for (Value result : op->getResults())
      llvm::append_range(ops, getUsers(result));
    if (getCarry(op)) {
      Carry &carry = carries[owners[op]];
      carry.kind = Kind::Recurrent;
      llvm::append_range(ops, getUsers(carry.argument));
    }
  }
}

/// In `s + matmul(a, b, zeros)`, lets the matmul add to `s` itself, so that no stack of products
/// is needed.
void LiftPlan::absorbProduct(const Accumulation &step) {
  auto sum = dyn_cast<linalg::LinalgOp>(step.running->getOwner());
  auto term = dyn_cast<BlockArgument>(step.term);
  if (!sum || !term || term.getOwner() != sum.getBlock() || sum.getNumDpsInputs() != 2 ||
      !isa<arith::AddFOp, arith::AddIOp>(step.combiner) || !sum.isDpsInput(step.running) ||
      (isa<arith::AddFOp>(step.combiner) && readTarget(sum).strictMath) ||
      !llvm::all_of(sum.getIndexingMapsArray(), std::mem_fn(&AffineMap::isIdentity)))
    return;
  Value addend = sum.getMatchingOpOperand(term)->get();
  auto product = addend.getDefiningOp<linalg::LinalgOp>();
  if (!product || !addend.hasOneUse() || product->getBlock() != sum->getBlock() ||
      addend.getType() != sum->getResult(0).getType() || product.getNumReductionLoops() == 0)
    return;
  std::optional<Accumulation> inner = Accumulation::match(*product.getDpsInitOperand(0));
  Value start = product.getDpsInits()[0];
  if (auto fill = start.getDefiningOp<linalg::FillOp>())
    start = fill.value();
  if (inner && inner->kind == step.kind &&
      (matchPattern(start, m_AnyZeroFloat()) || matchPattern(start, m_Zero())))
    accumulations[sum] = *inner;
}

/// Whether doing the op for all trips at once is worth storing its results.
static bool isHeavy(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return structured ? structured.getNumReductionLoops() != 0
                    : isa<linalg::SoftmaxOp, scf::ForOp, scf::WhileOp>(op);
}

void LiftPlan::choose() {
  llvm::erase_if(order, [&](Operation *op) { return staying.contains(op); });
  DenseSet<Operation *> absorbed;
  for (const Carry &carry : carries) {
    if (carry.kind != Kind::Reduced)
      continue;
    for (const Accumulation &step : carry.accumulations) {
      absorbProduct(step);
      Operation *maker = accumulations[step.running->getOwner()].running->getOwner();
      if (maker != step.running->getOwner())
        absorbed.insert(maker);
    }
  }

  SmallVector<Operation *> needed;
  for (Operation *op : order) {
    const Carry *carry = getCarry(op);
    bool isRead = carry && carry->kind == Kind::Written && !Subset::match(op)->isWrite();
    if (carry ? isRead : isHeavy(op) && !absorbed.contains(op))
      precomputed.push_back(op);
    if (carry || isHeavy(op))
      needed.push_back(op);
  }
  if (needed.empty() && !reason.empty())
    return;
  // The checks go along, because they may guard what does.
  llvm::copy_if(order, std::back_inserter(needed),
                [](Operation *op) { return !isMemoryEffectFree(op); });
  DenseSet<Operation *> chosen;
  while (!needed.empty()) {
    Operation *op = needed.pop_back_val();
    if (!op || op->getBlock() != trips.loop.getBody() || !chosen.insert(op).second)
      continue;
    for (OpOperand *input : getInputs(op))
      needed.push_back(input->get().getDefiningOp());
  }
  for (Operation *op : order)
    if (chosen.contains(op) && !absorbed.contains(op))
      lifted.insert(op);
}
