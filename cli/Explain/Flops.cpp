#include "cli/Explain/Flops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace tensorc;

static bool isContraction(linalg::LinalgOp op) {
  Operation *sum = op.getBlock()->getTerminator()->getNumOperands() == 1
                       ? op.getBlock()->getTerminator()->getOperand(0).getDefiningOp()
                       : nullptr;
  if (op.getNumReductionLoops() == 0 || op.getNumDpsInputs() < 2 ||
      !isa_and_nonnull<arith::AddFOp, arith::AddIOp>(sum))
    return false;
  return llvm::any_of(sum->getOperands(), [](Value term) {
    Operation *product = term.getDefiningOp();
    return isa_and_nonnull<arith::MulFOp, arith::MulIOp>(product) &&
           product->getOperand(0) != product->getOperand(1);
  });
}

static Dim countIn(MutableArrayRef<Region> regions, const Shapes &shapes) {
  Dim total;
  for (Region &region : regions)
    for (Operation &inner : region.getOps())
      total = total + countFlops(&inner, shapes);
  return total;
}

Dim tensorc::countFlops(Operation *op, const Shapes &shapes) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return isContraction(structured) ? 2 * product(shapes.getLoopSizes(op)) : 0;
  if (auto call = dyn_cast<func::CallOp>(op)) {
    auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op, call.getCalleeAttr());
    return countIn(callee.getBody(), Shapes(shapes, callee.getBody(), call.getOperands()));
  }
  Dim once = countIn(op->getRegions(), shapes);
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop)
    return once;
  Dim trips =
      ceilDiv(shapes.getNumber(loop.getUpperBound()) - shapes.getNumber(loop.getLowerBound()),
              shapes.getNumber(loop.getStep()));
  bool isUnknown =
      trips.contains([](const Dim::Atom &atom) { return atom.symbol && atom.symbol->name == "?"; });
  return isUnknown ? once : once * max(trips, 0);
}
