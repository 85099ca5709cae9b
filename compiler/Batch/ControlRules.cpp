// The batcher's rules for control flow. A branch or loop that all examples take alike is kept, and
// its body is batched. Ops that meet an obstacle run in a loop over the examples.
#include "compiler/Batch/Batcher.h"

#include "compiler/Support/Remarks.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;

void Batcher::emitControlFlow(Operation *op) {
  auto getType = [&](Value value) { return getBoundType(value); };
  auto getOperands = [&](Operation *user) {
    auto operands =
        llvm::map_to_vector(user->getOperands(), [&](Value value) { return getShared(value); });
    auto targets = getFlowTargets(user); // Of the last operands.
    size_t count = std::min(operands.size(), targets.size());
    for (size_t back = 1; back <= count; ++back)
      if (size_t index = operands.size() - back; variance.varies(targets[targets.size() - back]))
        operands[index] = getStack(user->getOperand(index));
    return operands;
  };

  Operation *copy =
      cloneWithoutRegions(b, op, llvm::map_to_vector(op->getResults(), getType), getOperands(op));
  for (auto [region, target] : llvm::zip_equal(op->getRegions(), copy->getRegions())) {
    if (region.empty())
      continue;
    OpBuilder::InsertionGuard guard(b);
    Block *block = b.createBlock(&target);
    for (BlockArgument argument : region.getArguments())
      bind(argument, block->addArgument(getType(argument), argument.getLoc()));
    emitBlock(region.front());
    Operation *terminator = region.front().getTerminator();
    mlir::clone(b, terminator, TypeRange(), getOperands(terminator));
  }
  for (auto [original, value] : llvm::zip_equal(op->getResults(), copy->getResults()))
    bind(original, value);
}

/// The ops from `first` on, until no ragged tensor is in use.
static SmallVector<Operation *> findRaggedSpan(Operation *first, const Variance &variance) {
  SmallVector<Operation *> span;
  Operation *last = first;
  for (Operation *op = first; span.empty() || span.back() != last; op = op->getNextNode()) {
    span.push_back(op);
    for (OpOperand &use : op->getUses()) {
      Operation *user = op->getBlock()->findAncestorOpInBlock(*use.getOwner());
      if (variance.isRagged(use.get()) && last->isBeforeInBlock(user))
        last = user;
    }
  }
  return span;
}

void Batcher::emitBlock(Block &block) {
  for (Operation *op = &block.front(); op != block.getTerminator(); op = op->getNextNode()) {
    Variance::Obstacle obstacle = variance.getObstacle(op);
    if (obstacle == Variance::Obstacle::None) {
      emit(op);
      continue;
    }
    (void)remarkMissed(op->getLoc(), "batch",
                       "runs in a loop over the examples: " + describe(obstacle, op, "example"));
    SmallVector<Operation *> span = findRaggedSpan(op, variance);
    emitExampleLoop(span);
    op = span.back();
  }
}

std::optional<Sizes> Batcher::getSizesBefore(Value original, const SetVector<Operation *> &ops) {
  auto type = dyn_cast<RankedTensorType>(original.getType());
  Sizes sizes;
  bool isKnown = true;
  auto translate = [&](const Dim &atom) {
    const Symbol *symbol = atom.getAtom()->symbol.get();
    if (!symbol)
      return atom;
    isKnown &= !ops.contains(symbol->source.getDefiningOp());
    Symbol counterpart = *symbol;
    counterpart.source = getCounterpart(symbol->source);
    if (counterpart.axis && isStacked(symbol->source))
      ++*counterpart.axis;
    return counterpart.source == symbol->source ? atom : Dim::symbol(counterpart);
  };
  for (int64_t axis : llvm::seq(type ? type.getRank() : 0)) {
    Dim size = dims.getSize(original, axis).replace(translate);
    if (!isKnown)
      return std::nullopt;
    sizes.push_back(type.isDynamicDim(axis) ? values.get(max(size, 0)) : values.getMixed(size));
  }
  return sizes;
}

void Batcher::emitExampleLoop(ArrayRef<Operation *> span) {
  SetVector<Operation *> ops;
  for (Operation *op : span) {
    auto isInside = [&](OpOperand *use) { return ops.contains(use->get().getDefiningOp()); };
    if (variance.varies(op) || llvm::any_of(getInputs(op), isInside))
      ops.insert(op);
    else
      emit(op);
  }
  b.setLoc(span.front()->getLoc());

  // Each result that later ops need is carried: in a stack, or as it is if all examples share it.
  struct Result {
    Value original;
    bool isSized;
  };
  SmallVector<Result> results;
  SmallVector<Value> inits;
  for (Operation *op : ops) {
    for (Value value : op->getResults()) {
      if (llvm::all_of(value.getUsers(), [&](Operation *user) {
            return ops.contains(op->getBlock()->findAncestorOpInBlock(*user));
          }))
        continue;
      std::optional<Sizes> sizes = getSizesBefore(value, ops);
      results.push_back({value, sizes.has_value()});
      Type type = getBoundType(value);
      inits.push_back(variance.varies(value) && sizes
                          ? tensor::EmptyOp::create(b, getStackSizes(*sizes), getStoredType(type))
                          : createZeros(b, type));
    }
  }

  Value zero = values.get(0);
  auto loop =
      scf::ForOp::create(b, zero, getValueOrCreateConstantIndexOp(b, b.getLoc(), count),
                         values.get(1), inits, [](OpBuilder &, Location, Value, ValueRange) {});
  b.setInsertionPointToEnd(loop.getBody());
  Value example = loop.getInductionVar();
  IRMapping mapping;
  for (Operation *op : ops) {
    for (OpOperand *use : getInputs(op))
      if (Value value = use->get(); !mapping.contains(value))
        mapping.map(value, isStacked(value)
                               ? extractEntry(b, getStack(value), 0, example, value.getType())
                               : getShared(value));
    b.clone(*op, mapping);
  }
  SmallVector<Value> yielded;
  for (auto [result, carried] : llvm::zip_equal(results, loop.getRegionIterArgs())) {
    Value value = mapping.lookup(result.original);
    Value stack = carried;
    if (variance.varies(result.original) && !result.isSized) {
      // Only the first example tells what size they all have.
      Value fresh = tensor::EmptyOp::create(b, getStackSizes(getSizes(b, value)),
                                            getStoredType(value.getType()));
      Value isFirst = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, example, zero);
      auto yield = [](Value choice) {
        return [=](OpBuilder &nested, Location loc) { scf::YieldOp::create(nested, loc, choice); };
      };
      stack = scf::IfOp::create(b, isFirst, yield(fresh), yield(carried)).getResult(0);
    }
    yielded.push_back(variance.varies(result.original) ? insertEntry(b, value, stack, example)
                                                       : value);
  }
  scf::YieldOp::create(b, yielded);
  b.setInsertionPointAfter(loop);
  for (auto [result, value] : llvm::zip_equal(results, loop.getResults()))
    bind(result.original, value);
}
