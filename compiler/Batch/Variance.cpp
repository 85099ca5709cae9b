#include "compiler/Batch/Variance.h"

#include "compiler/Batch/Batcher.h"
#include "compiler/Batch/Subset.h"
#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace tensorc;
using Obstacle = Variance::Obstacle;

SmallVector<OpOperand *> tensorc::getInputs(Operation *op) {
  auto inputs = llvm::to_vector(llvm::make_pointer_range(op->getOpOperands()));
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) { inputs.push_back(use); });
  return inputs;
}

ValueRange tensorc::getFlowTargets(Operation *op) {
  if (isa<scf::IfOp>(op))
    return {};
  Operation *owner = op->hasTrait<OpTrait::IsTerminator>() ? op->getParentOp() : op;
  if (isa<scf::ConditionOp>(op) || isa<scf::IfOp>(owner))
    return owner->getResults();
  return cast<LoopLikeOpInterface>(owner).getRegionIterArgs();
}

Variance::Variance(Block &block, ValueRange seeds, DimAnalysis &dims) : dims(dims) {
  for (Value seed : seeds)
    markVarying(seed, /*mayBeRagged=*/true);
  for (Operation &op : block.without_terminator())
    visit(&op);
}

void Variance::markVarying(Value value, bool mayBeRagged) {
  varying.insert(value);
  if (!mayBeRagged || !isa<RankedTensorType>(value.getType()))
    return;
  auto differs = [&](const Dim::Atom &atom) {
    if (!atom.symbol)
      return false;
    Value source = atom.symbol->source;
    return atom.symbol->axis ? source == value || isRagged(source) : varies(source);
  };
  if (llvm::any_of(dims.getShape(value), [&](const Dim &size) { return size.contains(differs); }))
    ragged.insert(value);
}

/// The operands that decide the shape of what `op` gives or writes.
static Sizes getSizeOperands(Operation *op) {
  if (std::optional<Subset> subset = Subset::match(op))
    return subset->sizes;
  if (!isa<tensor::EmptyOp, tensor::ExpandShapeOp, tensor::PadOp, StretchOp>(op))
    return {};
  return llvm::to_vector_of<OpFoldResult>(
      op->getOperands().drop_front(isa<tensor::EmptyOp>(op) ? 0 : 1));
}

Obstacle Variance::findObstacle(Operation *op) const {
  if (!isa<CheckOp>(op) && !isMemoryEffectFree(op))
    return Obstacle::Effect;
  if (llvm::any_of(getSizeOperands(op),
                   [&](OpFoldResult size) { return varies(dyn_cast<Value>(size)); }))
    return Obstacle::Shape;
  return Batcher::hasRule(op, *this) ? Obstacle::None : Obstacle::NoRule;
}

void Variance::visit(Operation *op) {
  SmallVector<OpOperand *> inputs = getInputs(op);
  bool readsVarying = llvm::any_of(inputs, [&](OpOperand *use) { return varies(use->get()); });
  bool readsRagged = llvm::any_of(inputs, [&](OpOperand *use) { return isRagged(use->get()); });
  auto findEffect = [](Operation *nested) {
    bool isPlain = isa<CheckOp>(nested) || nested->getNumRegions() || isMemoryEffectFree(nested);
    return isPlain ? WalkResult::advance() : WalkResult::interrupt();
  };
  if (!readsVarying && !op->walk(findEffect).wasInterrupted())
    return;

  bool isControl = isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op);
  Obstacle obstacle = readsRagged ? Obstacle::Shape
                      : isControl ? visitRegions(op)
                                  : findObstacle(op);
  obstacles[op] = obstacle;
  if (obstacle == Obstacle::None && (isControl || isa<tensor::DimOp>(op)))
    return;
  for (Value result : op->getResults())
    markVarying(result, /*mayBeRagged=*/obstacle != Obstacle::None);
}

/// Passes on what is known of the last operands of `op`. Returns whether that is news.
bool Variance::flow(Operation *op, ValueRange targets) {
  bool changed = false;
  for (auto [source, target] : llvm::zip(op->getOperands().take_back(targets.size()), targets))
    changed |= varies(source) && varying.insert(target).second;
  return changed;
}

Obstacle Variance::visitRegions(Operation *op) {
  auto controlVaries = [&](Operation *user) {
    return llvm::any_of(user->getOperands().drop_back(getFlowTargets(user).size()),
                        [&](Value operand) { return varies(operand); });
  };
  if (controlVaries(op))
    return Obstacle::Control;
  flow(op, getFlowTargets(op));
  for (bool changed = true; changed;) {
    changed = false;
    for (Region &region : op->getRegions()) {
      if (region.empty())
        continue;
      for (Operation &nested : region.front().without_terminator())
        visit(&nested);
      Operation *terminator = region.front().getTerminator();
      if (controlVaries(terminator))
        return Obstacle::Control;
      if (llvm::any_of(terminator->getOperands(), [&](Value value) { return isRagged(value); }))
        return Obstacle::Shape;
      changed |= flow(terminator, getFlowTargets(terminator)) && !isa<scf::IfOp>(op);
      if (isa<scf::ConditionOp>(terminator))
        flow(terminator, cast<scf::WhileOp>(op).getAfterArguments());
    }
  }
  if (auto loop = dyn_cast<scf::ForOp>(op))
    for (auto [carried, result] : llvm::zip_equal(loop.getRegionIterArgs(), loop.getResults()))
      if (varies(carried))
        varying.insert(result);
  return Obstacle::None;
}

Operation *Variance::findRaggedOrigin(Value tensor) const {
  while (Operation *op = tensor.getDefiningOp()) {
    SmallVector<OpOperand *> inputs = getInputs(op);
    auto *next = llvm::find_if(inputs, [&](OpOperand *use) { return isRagged(use->get()); });
    if (next == inputs.end())
      return op;
    tensor = (*next)->get();
  }
  return tensor.getParentBlock()->getParentOp();
}

std::string tensorc::describe(Obstacle obstacle, Operation *op, StringRef unit) {
  switch (obstacle) {
  case Obstacle::Shape:
    return ("shapes change from one " + unit + " to the next").str();
  case Obstacle::Control:
    return ((isa<scf::IfOp>(op) ? "the branch taken" : "the length of an inner loop") +
            (" depends on the " + unit))
        .str();
  case Obstacle::Effect:
    return isa<RandomSeedOp>(op)
               ? ("each " + unit + " draws its own random numbers").str()
               : ("'" + op->getName().getStringRef() + "' has a side effect").str();
  case Obstacle::NoRule:
    return ("'" + op->getName().getStringRef() + "' works on one " + unit + " at a time").str();
  case Obstacle::None:
    break;
  }
  llvm_unreachable("the op is not in the way");
}
