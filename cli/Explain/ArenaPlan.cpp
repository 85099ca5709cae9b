#include "cli/Explain/ArenaPlan.h"

#include "compiler/Dialect/Ops.h"
#include "compiler/Support/Constants.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace tensorc;

/// The first and the last step that each op spans. One between launches belongs to the next.
using Steps = DenseMap<Operation *, std::pair<int64_t, int64_t>>;

static void numberSteps(Operation *op, Steps &steps, int64_t &count) {
  int64_t first = count;
  count += isa<LaunchOp>(op);
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      numberSteps(&inner, steps, count);
  steps[op] = {first, std::max(first, count - 1)};
}

/// Widens the steps of `buffer` to every use of `view` and of the views made from it.
static void addUses(Value view, Block &home, const Steps &steps, ArenaPlan::Buffer &buffer) {
  for (Operation *user : view.getUsers()) {
    Operation *outer = home.findAncestorOpInBlock(*user);
    bool isAlias = isa<ViewLikeOpInterface, CastOpInterface>(user);
    if (outer && !isAlias) {
      buffer.firstStep = std::min(buffer.firstStep, steps.at(outer).first);
      buffer.lastStep = std::max(buffer.lastStep, steps.at(outer).second);
    }
    Operation *heir = user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user;
    for (Value result : heir->getResults())
      if (isa<MemRefType>(result.getType()))
        addUses(result, home, steps, buffer);
  }
}

ArenaPlan tensorc::getArenaPlan(ModuleOp module) {
  func::FuncOp function = getModelFunction(module);
  FailureOr<Signature> signature = Signature::read(module);
  if (!function || failed(signature))
    return {};
  ArenaPlan plan{.sizes = getExampleSizes(*signature)};
  Shapes shapes(module, plan.sizes);
  Steps steps;
  numberSteps(function, steps, plan.stepCount);
  function.walk([&](memref::ViewOp view) {
    auto arena = view.getSource().getDefiningOp<ArenaOp>();
    if (!arena)
      return;
    Shape shape = shapes.getShape(view);
    std::optional<int64_t> count = product(shape).getConstant();
    std::optional<int64_t> offset = shapes.getNumber(view.getByteShift()).getConstant();
    if (!count || !offset)
      return;
    plan.bytes = shapes.getNumber(arena.getBytes()).getConstant().value_or(0);
    ArenaPlan::Buffer buffer{.loc = view.getLoc(),
                             .shape = toString(shape),
                             .offset = *offset,
                             .bytes = *count * getElementBytes(view.getType().getElementType()),
                             .firstStep = INT64_MAX,
                             .lastStep = 0};
    addUses(view, *view->getBlock(), steps, buffer);
    buffer.firstStep = std::min(buffer.firstStep, buffer.lastStep);
    plan.buffers.push_back(std::move(buffer));
  });
  return plan;
}
