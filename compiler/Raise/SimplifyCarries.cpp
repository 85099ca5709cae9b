// Rewrites two ways of carrying a tensor into ones that raising knows, and that are faster anyway:
//
//  - A tensor that each trip appends to is allocated once, and each trip writes its part.
//  - A part that every trip updates is carried by itself, and written back once.

#include "compiler/Dialect/Ops.h"
#include "compiler/Raise/LoopEdits.h"
#include "compiler/Raise/Passes.h"
#include "compiler/Raise/Trips.h"
#include "compiler/Shape/DimValues.h"
#include "compiler/Support/OpKinds.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tensorc {
#define GEN_PASS_DEF_SIMPLIFYCARRIESPASS
#include "compiler/Raise/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// `carried = concat(carried, piece)`, or with the piece in front, copies every earlier piece.
static void preallocateAppends(scf::ForOp loop, BlockArgument carried) {
  OpOperand *yield = loop.getTiedLoopYieldedValue(carried);
  auto concat = skipCasts(yield->get()).getDefiningOp<tensor::ConcatOp>();
  if (!concat || concat->getBlock() != loop.getBody() || concat.getNumOperands() != 2 ||
      !concat->hasOneUse() || !yield->get().hasOneUse())
    return;
  bool appends = concat.getOperand(0) == carried;
  Value piece = concat.getOperand(appends ? 1 : 0);
  auto axis = int64_t(concat.getDim());
  auto isSizeQuery = [](Operation *user) {
    return isa<tensor::DimOp>(user) && cast<tensor::DimOp>(user).getConstantIndex();
  };
  if (concat.getOperand(appends ? 0 : 1) != carried || piece == carried ||
      !cast<RankedTensorType>(carried.getType()).isDynamicDim(axis) ||
      !llvm::all_of(carried.getUsers(),
                    [&](Operation *user) { return user == concat || isSizeQuery(user); }))
    return;
  DimAnalysis dims;
  Trips trips(loop, dims);
  Dim width = TripFacts(concat, dims).simplify(dims.getSize(piece, axis));
  if (!trips.isInvariant(width))
    return;

  DimValues values(loop->getParentOfType<func::FuncOp>().front());
  OpOperand *init = loop.getTiedLoopInit(carried);
  Progression length{dims.getSize(init->get(), axis), width};
  Dim total = length.at(trips.count);
  for (Operation *user : llvm::make_early_inc_range(carried.getUsers()))
    if (user != concat && cast<tensor::DimOp>(user).getConstantIndex() == axis)
      user->getResult(0).replaceAllUsesWith(values.get(length.at(trips.number)));

  ImplicitLocOpBuilder b(concat.getLoc(), loop);
  // Dims wrap, and a total that had would pass for a small one.
  Condition fits = le(trips.count, floorDiv(int64_t(1) << 56, max(width, 1)));
  if (trips.count.dependsOnData() || (trips.count.isConstant() && !fits.isTrue()))
    CheckOp::create(b, Fault::Value, values.get(fits),
                    "a tensor that grows for {0} trips is too large", values.get(trips.count));
  Sizes sizes = getSizes(b, init->get());
  sizes[axis] = values.get(total);
  Value whole = tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(carried));
  if (length.first != 0)
    whole = insertRange(b, init->get(), whole, axis,
                        values.getMixed(appends ? 0 : total - length.first));
  init->set(whole);
  b.setInsertionPoint(concat);
  Dim offset = appends ? length.at(trips.number) : total - length.at(trips.number + 1);
  yield->set(insertRange(b, piece, carried, axis, values.getMixed(offset)));
}

/// `y[p] = f(y[p])` with an invariant `p`, as in the innermost loop of a matrix product. Returns
/// the loop that stands for `loop` afterwards.
static scf::ForOp carryUpdatedPart(scf::ForOp loop, BlockArgument carried) {
  Value next = loop.getTiedLoopYieldedValue(carried)->get();
  std::optional<Subset> write =
      next.getDefiningOp() ? Subset::match(next.getDefiningOp()) : std::nullopt;
  if (!write || !write->isWrite() || write->tensor != carried || !next.hasOneUse() ||
      !carried.hasNUses(2))
    return loop;
  std::optional<Subset> read = Subset::match(
      *llvm::find_if(carried.getUsers(), [&](Operation *user) { return user != write->op; }));
  DimAnalysis dims;
  if (!read || read->isWrite() || read->part.getType() != write->part.getType() ||
      std::tie(read->offsets, read->sizes, read->strides) !=
          std::tie(write->offsets, write->sizes, write->strides) ||
      llvm::any_of(read->op->getOperands().drop_front(),
                   [&](Value index) { return isDefinedInside(index, loop); }) ||
      !isSafeBefore(read->op, loop, dims))
    return loop;

  IRRewriter rewriter(loop);
  unsigned position = loop.getTiedLoopResult(carried).getResultNumber();
  Value init = loop.getInits()[position];
  Operation *first = rewriter.clone(*read->op);
  first->setOperand(0, init);
  auto longer = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      rewriter, first->getResults(), /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument> part) {
        read->part.replaceAllUsesWith(part[0]);
        return SmallVector<Value>{write->op->getOperand(0)};
      }));
  rewriter.setInsertionPointAfter(longer);
  Operation *last = rewriter.clone(*write->op);
  last->setOperands(0, 2, {longer.getResults().back(), init});
  stopCarrying(longer, longer.getRegionIterArg(position), init, last->getResult(0));
  return longer;
}

namespace {
struct SimplifyCarriesPass : tensorc::impl::SimplifyCarriesPassBase<SimplifyCarriesPass> {
  void runOnOperation() override {
    SmallVector<Operation *> loops = findLoops(getOperation());
    if (loops.empty())
      return markAllAnalysesPreserved();
    for (Operation *op : loops) {
      auto loop = dyn_cast<scf::ForOp>(op);
      if (!loop || !isNormal(loop))
        continue;
      for (unsigned position : llvm::seq(loop.getNumRegionIterArgs())) {
        preallocateAppends(loop, loop.getRegionIterArg(position));
        loop = carryUpdatedPart(loop, loop.getRegionIterArg(position));
      }
    }
    resolveByTrips(getOperation());
  }
};
} // namespace
