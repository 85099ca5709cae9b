// Turns a scatter in a loop whose positions form a box into an insertion of a slice. Exporters
// spell `y[2:4, i] = v` as a scatter at a grid of positions, which hides what the trips write.
//
// Legal when each coordinate runs along at most one axis of the grid, in order, and stays in range.

#include "compiler/Batch/Simplify.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Raise/Passes.h"
#include "compiler/Raise/Trips.h"
#include "compiler/Shape/DimValues.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tensorc {
#define GEN_PASS_DEF_SLICESCATTERSPASS
#include "compiler/Raise/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

namespace {
/// Where one coordinate of the positions goes.
struct Coordinate {
  Progression values;
  /// Whether it runs along an axis of the grid, and is not the same at all positions.
  bool runs = false;
};
} // namespace

static FailureOr<SmallVector<Coordinate>> matchBox(ScatterOp op, DimAnalysis &dims) {
  if (op.getKind() != arith::AtomicRMWKind::assign)
    return failure();
  Shape grid = dims.getShape(op.getIndices());
  int64_t rank = *grid.pop_back_val().getConstant();
  Shape at;
  SmallVector<size_t> longAxes;
  for (auto [axis, size] : llvm::enumerate(grid)) {
    bool isUnit = op.getUpdates().getType().getDimSize(axis) == 1;
    at.push_back(
        isUnit ? 0 : Dim::symbol({.bounds = {0, std::max<int64_t>(size.getBounds().max, 2) - 1}}));
    if (!isUnit)
      longAxes.push_back(axis);
  }
  auto isOfGrid = [](const Dim::Atom &atom) { return atom.symbol && !atom.symbol->source; };
  TripFacts facts(op, dims);
  auto simplify = [&](const Dim &dim) { return facts.simplify(dim); };

  SmallVector<Coordinate> box;
  ArrayRef<size_t> unmatched = longAxes;
  for (int64_t axis : llvm::seq(rank)) {
    Shape indices = at;
    indices.push_back(axis);
    std::optional<Dim> formula = dims.getElement(op.getIndices(), indices, simplify);
    if (!formula)
      return failure();
    Coordinate coordinate{{simplify(*formula), 1}};
    Dim last = coordinate.values.first;
    if (last.contains(isOfGrid)) {
      auto values = unmatched.empty() ? std::nullopt : Progression::match(last, at[unmatched[0]]);
      if (!values || values->first.contains(isOfGrid) || values->step.getConstant() < 1)
        return failure();
      coordinate = {*values, /*runs=*/true};
      last = values->at(grid[unmatched.consume_front()] - 1);
    }
    if (!facts.provesLessEqual(0, coordinate.values.first) ||
        !facts.provesLessEqual(last + 1, dims.getSize(op.getInit(), axis)))
      return failure();
    box.push_back(coordinate);
  }
  if (!unmatched.empty() || op.getUpdates().getType().getRank() == 0)
    return failure();
  return box;
}

static void insertBox(ScatterOp op, ArrayRef<Coordinate> box) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  DimValues values(op->getParentOfType<func::FuncOp>().front());
  Value part = op.getUpdates();
  auto getShape = [&] { return cast<RankedTensorType>(part.getType()).getShape(); };
  for (int64_t axis : llvm::reverse(llvm::seq(op.getIndices().getType().getRank() - 1)))
    if (getShape()[axis] == 1 && getShape().size() > 1)
      part = mergeAxes(b, part, std::min<int64_t>(axis, std::ssize(getShape()) - 2));

  Sizes partSizes = getSizes(b, part);
  const OpFoldResult *size = partSizes.begin();
  SmallVector<Range> ranges;
  for (const Coordinate &coordinate : box)
    ranges.push_back({values.getMixed(coordinate.values.first),
                      coordinate.runs ? *size++ : b.getIndexAttr(1),
                      values.getMixed(coordinate.values.step)});
  while (std::ssize(ranges) < op.getInit().getType().getRank())
    ranges.push_back({b.getIndexAttr(0), *size++, b.getIndexAttr(1)});
  op.replaceAllUsesWith(tensor::InsertSliceOp::create(b, part, op.getInit(), ranges).getResult());
  op.erase();
}

namespace {
struct SliceScattersPass : tensorc::impl::SliceScattersPassBase<SliceScattersPass> {
  void runOnOperation() override {
    bool changed = false;
    getOperation().walk([&](ScatterOp op) {
      if (!op->getParentOfType<scf::ForOp>())
        return;
      DimAnalysis dims;
      if (auto box = matchBox(op, dims); succeeded(box)) {
        insertBox(op, *box);
        changed = true;
      }
    });
    if (changed) {
      resolveIndices(getOperation());
      cleanUp(getOperation());
    }
  }
};
} // namespace
