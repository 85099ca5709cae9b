#include "compiler/Support/SplitLoops.h"

#include "compiler/Support/Generics.h"

using namespace tensorc;
using linalg::GenericOp;

namespace {
/// The loops that one loop becomes.
struct Pieces {
  unsigned first = 0;
  /// Empty when the loop stays whole.
  SmallVector<OpFoldResult> sizes;
};

/// One operand, with the axes of split loops expanded.
struct Expansion {
  Expansion(OpBuilder &b, Location loc, Value tensor, AffineMap old, ArrayRef<Pieces> loops,
            unsigned loopCount) {
    SmallVector<AffineExpr> exprs;
    auto renamed = llvm::map_to_vector(
        loops, [&](const Pieces &pieces) { return b.getAffineDimExpr(pieces.first); });
    for (auto [axis, expr] : llvm::enumerate(old.getResults())) {
      groups.emplace_back();
      auto loop = dyn_cast<AffineDimExpr>(expr);
      SmallVector<OpFoldResult> own =
          loop ? loops[loop.getPosition()].sizes : SmallVector<OpFoldResult>();
      if (own.empty())
        own.push_back(tensor::getMixedSize(b, loc, tensor, axis));
      for (auto [piece, size] : llvm::enumerate(own)) {
        groups.back().push_back(std::ssize(sizes));
        sizes.push_back(size);
        exprs.push_back(piece == 0 ? expr.replaceDims(renamed)
                                   : b.getAffineDimExpr(loops[loop.getPosition()].first + piece));
      }
    }
    map = AffineMap::get(loopCount, 0, exprs, b.getContext());
    type = cast<RankedTensorType>(tensor.getType()).clone(decomposeMixedValues(sizes).first);
  }

  Value apply(OpBuilder &b, Location loc, Value tensor) const {
    if (sizes.size() == groups.size())
      return tensor;
    if (auto collapse = tensor.getDefiningOp<tensor::CollapseShapeOp>();
        collapse && collapse.getSrcType() == type && collapse.getReassociationIndices() == groups)
      return collapse.getSrc();
    Value fill = getFillValue(tensor);
    if (!fill && !tensor.getDefiningOp<tensor::EmptyOp>())
      return tensor::ExpandShapeOp::create(b, loc, type, tensor, groups, sizes);
    Value empty = tensor::EmptyOp::create(b, loc, sizes, type.getElementType());
    return fill ? createGenericFill(b, loc, fill, empty) : empty;
  }

  SmallVector<ReassociationIndices> groups;
  SmallVector<OpFoldResult> sizes;
  RankedTensorType type;
  AffineMap map;
};
} // namespace

/// Only static sizes are split, so that every operand splits the same way.
static bool canSplit(GenericOp op, OpOperand &input, tensor::CollapseShapeOp collapse) {
  AffineMap map = op.getMatchingIndexingMap(&input);
  if (op.hasIndexSemantics() || hasWindow(op) || collapse.getType().getRank() == 0)
    return false;
  for (auto [axis, group] : llvm::enumerate(collapse.getReassociationIndices())) {
    AffineExpr loop = map.getResult(axis);
    if (group.size() == 1)
      continue;
    if (!isa<AffineDimExpr>(loop) || llvm::count(map.getResults(), loop) != 1)
      return false;
    for (OpOperand &operand : op->getOpOperands())
      for (auto [expr, size] :
           llvm::zip(op.getMatchingIndexingMap(&operand).getResults(), op.getShape(&operand)))
        if (expr == loop && ShapedType::isDynamic(size))
          return false;
  }
  return true;
}

GenericOp tensorc::splitLoops(RewriterBase &rewriter, OpOperand &input) {
  auto op = cast<GenericOp>(input.getOwner());
  auto collapse = input.get().getDefiningOp<tensor::CollapseShapeOp>();
  if (!collapse || !canSplit(op, input, collapse))
    return nullptr;
  SmallVector<Pieces> loops(op.getNumLoops());
  for (auto [axis, group] : llvm::enumerate(collapse.getReassociationIndices()))
    for (int64_t piece : group)
      if (group.size() > 1)
        loops[op.getMatchingIndexingMap(&input).getDimPosition(axis)].sizes.push_back(
            rewriter.getIndexAttr(collapse.getSrcType().getDimSize(piece)));
  SmallVector<utils::IteratorType> iterators;
  for (auto [pieces, iterator] : llvm::zip(loops, op.getIteratorTypesArray())) {
    pieces.first = iterators.size();
    iterators.append(std::max<size_t>(pieces.sizes.size(), 1), iterator);
  }

  Location loc = op.getLoc();
  rewriter.setInsertionPoint(op);
  SmallVector<Expansion, 4> expansions;
  SmallVector<Value> operands;
  for (OpOperand &operand : op->getOpOperands()) {
    expansions.emplace_back(rewriter, loc, operand.get(), op.getMatchingIndexingMap(&operand),
                            loops, iterators.size());
    operands.push_back(expansions.back().apply(rewriter, loc, operand.get()));
  }
  ValueRange inits = ValueRange(operands).take_back(op.getNumResults());
  auto split = GenericOp::create(
      rewriter, loc, inits.getTypes(), ValueRange(operands).drop_back(inits.size()), inits,
      llvm::map_to_vector(expansions, std::mem_fn(&Expansion::map)), iterators);
  split.getRegion().takeBody(op.getRegion());
  SmallVector<Value> results;
  for (auto [result, expansion] :
       llvm::zip(split.getResults(), ArrayRef(expansions).take_back(inits.size())))
    results.push_back(
        expansion.sizes.size() == expansion.groups.size()
            ? Value(result)
            : tensor::CollapseShapeOp::create(rewriter, loc, result, expansion.groups));
  rewriter.replaceOp(op, results);
  return split;
}
