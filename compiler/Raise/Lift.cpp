// The batcher computes a loop's body with the trips as its examples. This file adds what is
// particular to loops: carried values, indices that are affine in the trip, and having no trips.
#include "compiler/Raise/Lift.h"

#include "compiler/Batch/Batcher.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Raise/Footprint.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;
using utils::IteratorType;

namespace {
class Lifter {
public:
  Lifter(const LiftPlan &plan, DimAnalysis &dims)
      : plan(plan), trips(plan.trips), loop(trips.loop), dims(dims), b(loop.getLoc(), loop),
        values(loop->getParentOfType<func::FuncOp>().front()),
        batcher(b, values.getMixed(trips.count), plan.variance, dims, values) {}

  void emitBeforeLoop();
  void shrinkLoop();

private:
  void emit(Operation *op);
  void emitSubset(const Subset &subset);
  void emitScatter(ScatterOp op);
  bool emitAtEnds(CheckOp check);
  void emitGuarded(Operation *op);
  Value emitTerm(GenericBuilder &generic, const Accumulation &step);
  void emitReduction(Operation *op, const Carry &carry);
  void emitScan(Operation *op, const Carry &carry);

  const LiftPlan &plan;
  const Trips &trips;
  scf::ForOp loop;
  DimAnalysis &dims;
  ImplicitLocOpBuilder b;
  DimValues values;
  Batcher batcher;
  /// For each carry that is not written in parts, its value after all trips of the ops emitted so
  /// far.
  DenseMap<Value, Value> totals;
};
} // namespace

void Lifter::emitBeforeLoop() {
  batcher.bindStack(loop.getInductionVar(), batcher.createIota());
  for (auto [carry, init] : llvm::zip_equal(plan.carries, loop.getInits())) {
    if (carry.kind == Carry::Kind::Written)
      batcher.bindShared(carry.argument, init);
    else
      totals[carry.argument] = init;
  }
  for (Operation *op : plan.lifted) {
    b.setLoc(op->getLoc());
    emit(op);
  }
}

void Lifter::emit(Operation *op) {
  const Carry *carry = plan.getCarry(op);
  if (carry && carry->kind == Carry::Kind::Scattered)
    return emitScatter(cast<ScatterOp>(op));
  if (carry && carry->kind == Carry::Kind::Reduced)
    return emitReduction(op, *carry);
  if (carry && carry->kind == Carry::Kind::Scanned)
    return emitScan(op, *carry);
  if (auto check = dyn_cast<CheckOp>(op); check && emitAtEnds(check))
    return;
  // An op on stacks does nothing when they are empty, but its regions may hold invariant ops.
  bool runsAnyway = !plan.variance.varies(op) || isa<scf::SCFDialect>(op->getDialect());
  if (runsAnyway && !provesLessEqual(1, trips.count) && !isSafeBefore(op, loop, dims))
    return emitGuarded(op);
  if (std::optional<Subset> subset = Subset::match(op); subset && plan.variance.varies(op))
    return emitSubset(*subset);
  batcher.emit(op);
}

void Lifter::emitSubset(const Subset &subset) {
  bool isCarried = plan.getCarry(subset.op);
  if (batcher.isStacked(subset.tensor) || (subset.isWrite() && !isCarried))
    return batcher.emit(subset.op);
  std::optional<Sweep> sweep = Sweep::match(subset, trips, dims);
  Value whole = batcher.getShared(subset.tensor);
  if (subset.isWrite())
    batcher.bindShared(subset.op->getResult(0),
                       sweep ? sweep->write(b, values, batcher.getStack(subset.part), whole)
                             : batcher.emitWrites(subset, whole));
  else if (sweep)
    batcher.bindStack(subset.part, sweep->read(b, values, whole));
  else
    batcher.emit(subset.op);
}

/// A scatter applies its updates in order, so one can stand for those of all trips.
void Lifter::emitScatter(ScatterOp op) {
  Value &total = totals[op.getInit()];
  Value updates = batcher.getStack(op.getUpdates());
  total = ScatterOp::create(b, total.getType(), op.getKind(), updates,
                            batcher.getStack(op.getIndices()), total);
}

/// Whether the trips on which `condition` holds have no gaps between them.
static bool isConvex(const Condition &condition, const Trips &trips) {
  auto varies = [&](const Condition &part) { return !trips.isInvariant(part.toDim()); };
  if (!varies(condition))
    return true;
  if (std::optional<DimComparison> test = condition.getComparison()) {
    auto isLinear = [&](const Dim &side) {
      // A step that an input chooses could overflow back into range.
      std::optional<Progression> affine = trips.matchAffine(side);
      return affine && !affine->step.dependsOnData();
    };
    return test->isOrdering() && isLinear(test->left) && isLinear(test->right);
  }
  auto areConvex = [&](const Conditions &parts) {
    return parts.size() > 1 &&
           llvm::all_of(parts, [&](const Condition &part) { return isConvex(part, trips); });
  };
  Conditions choices = condition.getDisjuncts();
  return areConvex(condition.getConjuncts()) ||
         (llvm::count_if(choices, varies) == 1 && areConvex(choices));
}

/// A range check of an affine index holds on every trip if it does on the first and the last.
bool Lifter::emitAtEnds(CheckOp check) {
  Condition condition = dims.getCondition(check.getCondition());
  Shape shown = dims.get(llvm::to_vector_of<OpFoldResult>(check.getValues()));
  if (!isConvex(condition, trips) ||
      !llvm::all_of(shown, [&](const Dim &value) { return trips.isFunctionOfNumber(value); }))
    return false;
  TripFacts facts(check, dims);
  // No run gets this far, and an index is out of any range by then without having overflowed.
  constexpr int64_t farthestTrip = int64_t(1) << 38;
  Dim last = trips.last.dependsOnData() || trips.last.isConstant() ? min(trips.last, farthestTrip)
                                                                   : trips.last;
  for (const Dim &trip : trips.isInvariant(condition.toDim()) ? Shape{0} : Shape{0, last}) {
    Condition holds =
        either(eq(trips.count, 0), ne(facts.simplify(trips.at(condition.toDim(), trip)), 0));
    auto operands = llvm::map_to_vector(
        shown, [&](const Dim &value) { return values.get(trips.at(value, trip)); });
    CheckOp::create(b, check.getFault(), values.get(holds), check.getMessage(), operands);
  }
  return true;
}

/// Runs the op only if the loop has a trip. Otherwise its results are zeros that nothing reads.
void Lifter::emitGuarded(Operation *op) {
  auto getType = [&](Value result) { return batcher.getBoundType(result); };
  SetVector<Operation *> guarded;
  guarded.insert(op);
  auto branch = scf::IfOp::create(b, llvm::map_to_vector(op->getResults(), getType),
                                  values.get(lt(0, trips.count)),
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  b.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(b, llvm::map_to_vector(op->getResults(), [&](Value result) {
                         Sizes sizes = batcher.getSizesBefore(result, guarded).value_or(Sizes());
                         if (plan.variance.varies(result))
                           sizes = batcher.getStackSizes(sizes);
                         return createZeros(b, getType(result), decomposeMixedValues(sizes).second);
                       }));
  b.setInsertionPointToEnd(branch.thenBlock());
  batcher.emit(op);
  scf::YieldOp::create(b, llvm::map_to_vector(op->getResults(), [&](Value result) {
                         return batcher.getCounterpart(result);
                       }));
  b.setInsertionPointAfter(branch);
  for (auto [result, value] : llvm::zip_equal(op->getResults(), branch.getResults()))
    batcher.bind(result, value);
}

/// The loops of the op that accumulates, after one over the trips.
static SmallVector<IteratorType> getLoops(const Accumulation &step, IteratorType overTrips) {
  SmallVector<IteratorType> loops = {overTrips};
  if (auto op = dyn_cast<linalg::LinalgOp>(step.running->getOwner()))
    llvm::append_range(loops, op.getIteratorTypesArray());
  return loops;
}

Value Lifter::emitTerm(GenericBuilder &generic, const Accumulation &step) {
  IRMapping elements;
  if (auto op = dyn_cast<linalg::LinalgOp>(step.running->getOwner())) {
    elements.map(Value(op.getMatchingBlockArgument(step.running)), Value());
    elements.map(Value(step.combiner->getResult(0)), Value());
    batcher.inlineBody(generic, op, elements);
  }
  Value term =
      elements.contains(step.term) ? elements.lookup(step.term) : batcher.read(generic, step.term);
  term = convert(generic.body, term, getStoredType(term.getType()));
  if (!step.subtracts())
    return term;
  if (isa<FloatType>(term.getType()))
    return arith::NegFOp::create(generic.body, term);
  return arith::SubIOp::create(generic.body, createZeros(b, term.getType()), term);
}

/// A carried value as a tensor, which is of rank 0 for a scalar.
static Value toTensor(ImplicitLocOpBuilder &b, Value value) {
  if (isa<TensorType>(value.getType()))
    return value;
  return tensor::FromElementsOp::create(b,
                                        RankedTensorType::get({}, getStoredType(value.getType())),
                                        convert(b, value, getStoredType(value.getType())));
}

void Lifter::emitReduction(Operation *op, const Carry &carry) {
  Accumulation step = plan.getAccumulation(op);
  Value &total = totals[carry.argument];
  Value init = toTensor(b, total);
  auto structured = dyn_cast<linalg::LinalgOp>(step.running->getOwner());
  Value result;
  if (structured && structured.isDpsInit(step.running))
    result =
        batcher.emitBatchedMatmul<linalg::BatchReduceMatmulOp>(structured, [&] { return init; });
  if (!result) {
    GenericBuilder generic(b, getLoops(step, IteratorType::reduction));
    Value term = emitTerm(generic, step);
    if (!generic.knowsExtent(0))
      batcher.read(generic, loop.getInductionVar());
    Value running = generic.addOutput(
        init, structured ? Batcher::shiftMap(structured.getMatchingIndexingMap(step.running), false)
                         : generic.getLeadingMap(0));
    result = generic.finish(
        arith::getReductionOp(step.kind, generic.body, b.getLoc(), running, term))[0];
  }
  if (!isa<TensorType>(total.getType()))
    result = convert(b, tensor::ExtractOp::create(b, result, ValueRange()), total.getType());
  total = result;
}

/// Scans the initial value and then the terms, which combines them in the order that the loop did.
void Lifter::emitScan(Operation *op, const Carry &carry) {
  Accumulation step = plan.getAccumulation(op);
  Value &total = totals[carry.argument];
  Sizes sizes = getSizes(b, total);
  GenericBuilder generic(b, getLoops(step, IteratorType::parallel));
  Value terms = generic.finishMap(batcher.getStackSizes(sizes), emitTerm(generic, step));

  sizes.insert(sizes.begin(), values.getMixed(trips.count + 1));
  Value empty = tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(terms));
  sizes[0] = b.getIndexAttr(1);
  Value row = tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(terms));
  row = linalg::BroadcastOp::create(b, toTensor(b, total), row, ArrayRef<int64_t>{0})->getResult(0);
  Value all = tensor::ConcatOp::create(b, empty.getType(), /*dim=*/0, ValueRange{row, terms});
  Value running =
      ScanOp::create(b, empty.getType(), step.kind, all, /*axis=*/0, /*exclusive=*/false,
                     /*reverse=*/false, empty);
  OpFoldResult count = values.getMixed(trips.count);
  batcher.bindStack(carry.argument, extractRange(b, running, 0, b.getIndexAttr(0), count));
  batcher.bindStack(op->getResult(0), extractRange(b, running, 0, b.getIndexAttr(1), count));
  total = extractEntry(b, running, 0, count, total.getType());
}

void Lifter::shrinkLoop() {
  for (const Carry &carry : plan.carries) {
    if (carry.kind == Carry::Kind::Recurrent)
      continue;
    OpOperand *yield = loop.getTiedLoopYieldedValue(carry.argument);
    loop.getTiedLoopResult(carry.argument)
        .replaceAllUsesWith(carry.kind == Carry::Kind::Written ? batcher.getShared(yield->get())
                                                               : totals[carry.argument]);
    yield->set(carry.argument);
  }
  if (plan.reason.empty())
    return loop.erase();

  for (Operation *op : plan.precomputed) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
    for (Value result : op->getResults()) {
      Value value = batcher.getCounterpart(result);
      result.replaceAllUsesWith(
          batcher.isStacked(result)
              ? extractEntry(b, value, 0, loop.getInductionVar(), result.getType())
              : value);
    }
  }
  for (Operation *op : llvm::reverse(plan.lifted))
    if (op->use_empty())
      op->erase();
}

void tensorc::lift(const LiftPlan &plan, DimAnalysis &dims) {
  Lifter lifter(plan, dims);
  lifter.emitBeforeLoop();
  lifter.shrinkLoop();
}
