#include "compiler/Tile/Lookahead.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace tensorc;

SmallVector<StridedAccess> tensorc::findLookahead(Task &task, const KernelOp &op,
                                                  const Tile &tile) {
  Kernel &kernel = task.kernel;
  const KernelOp &first = kernel.ops.front(), &last = kernel.ops.back();
  if (&op == &first || &op == &last || kernel.axes.empty() || first.getInit() == 0 ||
      op.getInit() == 0 || isContraction(first.generic) || hasWindow(first.generic) ||
      op.generic.getBody()->getOps<math::ExpOp>().empty())
    return {};
  auto hasSameLoops = [&](const KernelOp &other) {
    return other.sizes == op.sizes && other.axisLoops == op.axisLoops;
  };
  SmallVector<StridedAccess> accesses;
  if (const View *view = kernel.findView(first.getOperand(0));
      view && !view->padValue && hasSameLoops(first)) {
    Tile next = tile;
    next.origin.back() = next.origin.back() + next.sizes.back();
    accesses.push_back(task.getInput(first, 0, next));
  }
  if (kernel.findAccess(last, last.getInit()) && hasSameLoops(last))
    accesses.push_back(task.getResult(last, 0, tile));
  // Only runs of whole lines are worth it.
  constexpr int64_t lengthMinimum = 32;
  llvm::erase_if(accesses, [&](const StridedAccess &access) {
    return access.strides.back() != 1 || op.sizes.back().estimate(lengthMinimum) < lengthMinimum;
  });
  return accesses;
}
