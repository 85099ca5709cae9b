// Prepares the sequential ops for fusion. A find becomes a loop and a slice, which its readers take
// as a view. A sort gets keys of a width that it has a routine for.

#include "compiler/Dialect/Ops.h"
#include "compiler/Expand/LoopBuilder.h"
#include "compiler/Expand/Passes.h"
#include "compiler/Support/Generics.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tensorc {
#define GEN_PASS_DEF_EXPANDOPSPASS
#include "compiler/Expand/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using State = LoopBuilder::State;

/// Every position is written and only the length depends on the mask, so there is no branch to
/// mispredict.
static void expandFind(FindOp op) {
  OpBuilder b(op);
  LoopBuilder loops(b, op.getLoc());
  Formula size = loops.sizes(op.getMask())[0], zero = loops.index(0);
  State found = loops.forRange(zero, size, {loops.empty(size, b.getI64Type()), zero},
                               [&](Formula at, State state) -> State {
                                 Formula count = loops.scalar(state[1]);
                                 return {loops.write(state[0], count, at.to(b.getI64Type())),
                                         count + loops.read(op.getMask(), at).to(count.getType())};
                               });
  op.replaceAllUsesWith(loops.takeRows(found[0], loops.scalar(found[1]), op.getType()));
  op.erase();
}

static void widenKeys(SortOp op) {
  unsigned width = op.getKeys().getType().getElementTypeBitWidth();
  if (width == 32 || width == 64)
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Type wide = b.getIntegerType(width < 32 ? 32 : 64);
  Value empty =
      tensor::EmptyOp::create(b, tensor::getMixedSizes(b, b.getLoc(), op.getKeys()), wide);
  auto extend = [&](OpBuilder &body, Location loc, ValueRange keys) {
    linalg::YieldOp::create(body, loc, Value(arith::ExtSIOp::create(body, loc, wide, keys[0])));
  };
  op.getKeysMutable().assign(linalg::MapOp::create(b, op.getKeys(), empty, extend)->getResult(0));
}

namespace {
struct ExpandOpsPass : tensorc::impl::ExpandOpsPassBase<ExpandOpsPass> {
  void runOnOperation() override {
    getOperation()->walk(expandFind);
    getOperation()->walk(widenKeys);
  }
};
} // namespace
