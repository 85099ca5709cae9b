// Lays out a tensor that is made only to be gathered from, so that the gather reads vectors.
//
// A resize that ends a network reads channels-last, and writes the model's own layout. Its last
// pass walks along the width, so the smaller tensor before it is better written with the width
// last.

#include "compiler/Fuse/Passes.h"
#include "compiler/Support/Generics.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace tensorc {
#define GEN_PASS_DEF_ALIGNGATHERSPASS
#include "compiler/Fuse/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

/// The axis that `use` reads along the last axis of its generic's result, if it is such a gather.
static std::optional<int64_t> findWalkedAxis(Operation *use) {
  auto extract = dyn_cast<tensor::ExtractOp>(use);
  auto reader = dyn_cast<GenericOp>(use->getParentOp());
  if (!extract || !reader || !isElementwise(reader) || reader.getNumLoops() == 0)
    return std::nullopt;
  AffineExpr innermost = reader.getIndexingMapsArray().back().getResults().back();
  for (auto [axis, position] : llvm::enumerate(extract.getIndices()))
    if (auto index = position.getDefiningOp<linalg::IndexOp>();
        index && innermost.isFunctionOfDim(index.getDim()))
      return axis;
  return std::nullopt;
}

static void align(GenericOp table) {
  if (table.getNumResults() != 1 || table->use_empty() || !isElementwise(table))
    return;
  auto axes = llvm::map_to_vector(table->getUsers(), findWalkedAxis);
  OpOperand *init = table.getDpsInitOperand(0);
  ArrayRef<int64_t> shape = table.getShape(init);
  if (!axes.front() || !llvm::all_equal(axes) || *axes.front() + 1 == std::ssize(shape) ||
      shape[*axes.front()] == 1)
    return;
  SmallVector<int64_t> layout = llvm::to_vector(llvm::seq<int64_t>(shape.size()));
  std::rotate(layout.begin() + *axes.front(), layout.begin() + *axes.front() + 1, layout.end());
  OpBuilder b(table);
  setOperand(*init, createEmptyLike(b, table.getLoc(), init->get(), layout),
             AffineMap::getPermutationMap(layout, b.getContext())
                 .compose(table.getMatchingIndexingMap(init)));
  for (Operation *user : table->getUsers()) {
    auto extract = cast<tensor::ExtractOp>(user);
    extract.getIndicesMutable().assign(
        applyPermutation(SmallVector<Value>(extract.getIndices()), layout));
  }
}

namespace {
struct AlignGathersPass : tensorc::impl::AlignGathersPassBase<AlignGathersPass> {
  void runOnOperation() override {
    SmallVector<GenericOp> generics = collect<GenericOp>(getOperation());
    llvm::for_each(llvm::reverse(generics), align);
  }
};
} // namespace
