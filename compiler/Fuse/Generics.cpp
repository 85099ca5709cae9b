#include "compiler/Fuse/Generics.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Iterators.h"

using namespace tensorc;
using linalg::GenericOp;

Value tensorc::createEmptyLike(OpBuilder &b, Location loc, Value tensor,
                               ArrayRef<int64_t> permutation) {
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, loc, tensor);
  if (!permutation.empty())
    applyPermutationToVector(sizes, permutation);
  SmallVector<int64_t> shape(cast<ShapedType>(tensor.getType()).getShape());
  if (!permutation.empty())
    applyPermutationToVector(shape, permutation);
  // A size that folded to a constant stays dynamic, so that the type is the expected one.
  SmallVector<Value> dynamicSizes;
  for (auto [size, extent] : llvm::zip(sizes, shape))
    if (ShapedType::isDynamic(extent))
      dynamicSizes.push_back(getValueOrCreateConstantIndexOp(b, loc, size));
  return tensor::EmptyOp::create(b, loc, shape, getElementTypeOrSelf(tensor), dynamicSizes);
}

static Value createElementwise(OpBuilder &b, Location loc, ValueRange inputs, Value init,
                               Value scalar) {
  int64_t rank = cast<ShapedType>(init.getType()).getRank();
  SmallVector<AffineMap> maps(inputs.size() + 1, b.getMultiDimIdentityMap(rank));
  SmallVector<utils::IteratorType> iterators(rank, utils::IteratorType::parallel);
  auto body = [&](OpBuilder &nested, Location, ValueRange elements) {
    linalg::YieldOp::create(nested, loc, scalar ? scalar : elements[0]);
  };
  return GenericOp::create(b, loc, init.getType(), inputs, init, maps, iterators, body)
      .getResult(0);
}

Value tensorc::createFill(OpBuilder &b, Location loc, Value scalar, Value init) {
  return createElementwise(b, loc, {}, init, scalar);
}

Value tensorc::createCopy(OpBuilder &b, Location loc, Value tensor) {
  return createElementwise(b, loc, tensor, createEmptyLike(b, loc, tensor), {});
}

bool tensorc::isCopy(Operation *op) {
  auto generic = dyn_cast<GenericOp>(op);
  return generic && generic.getNumDpsInputs() == 1 && generic.getNumResults() == 1 &&
         isElementwise(generic) &&
         generic.getBody()->getTerminator()->getOperand(0) == generic.getBody()->getArgument(0);
}

GenericOp tensorc::generalize(RewriterBase &rewriter, linalg::LinalgOp op) {
  rewriter.setInsertionPoint(op);
  return *linalg::generalizeNamedOp(rewriter, op);
}

GenericOp tensorc::mergeProducer(RewriterBase &rewriter, OpOperand &input) {
  Operation *consumer = input.getOwner(), *original = input.get().getDefiningOp();
  rewriter.setInsertionPoint(consumer);
  // With a copy of its own, the merged op need not keep the result for other users.
  Operation *producer = rewriter.clone(*original);
  input.set(producer->getResult(0));
  auto fused = cast<GenericOp>(linalg::fuseElementwiseOps(rewriter, &input)->fusedOp);
  fused->setLoc(rewriter.getFusedLoc({producer->getLoc(), consumer->getLoc()}));
  rewriter.replaceOp(consumer, fused->getResults().take_back(consumer->getNumResults()));
  rewriter.eraseOp(producer);
  if (original->use_empty())
    rewriter.eraseOp(original);
  return fused;
}

static SmallVector<AffineMap> getMapsWith(OpOperand &operand, AffineMap map) {
  SmallVector<AffineMap> maps = cast<GenericOp>(operand.getOwner()).getIndexingMapsArray();
  maps[operand.getOperandNumber()] = map;
  return maps;
}

void tensorc::setOperand(OpOperand &operand, Value value, AffineMap map) {
  auto op = cast<GenericOp>(operand.getOwner());
  op.setIndexingMapsAttr(Builder(op).getAffineMapArrayAttr(getMapsWith(operand, map)));
  operand.set(value);
  if (op.isDpsInit(&operand))
    op.getTiedOpResult(&operand).setType(cast<RankedTensorType>(value.getType()));
}

bool tensorc::canSetMap(OpOperand &operand, AffineMap map) {
  SmallVector<AffineMap> maps = getMapsWith(operand, map);
  return llvm::all_of(llvm::seq(map.getNumDims()), [&](unsigned loop) {
    return llvm::any_of(maps, [&](AffineMap other) {
      return llvm::is_contained(other.getResults(), getAffineDimExpr(loop, map.getContext()));
    });
  });
}

bool tensorc::isUpdated(Value tensor) {
  return llvm::any_of(tensor.getUsers(), [&](Operation *user) {
    auto insert = dyn_cast<tensor::InsertSliceOp>(user);
    return insert && insert.getDest() == tensor;
  });
}

bool tensorc::readsUpdatedTensor(GenericOp op) {
  return llvm::any_of(op.getInputs(), [](Value input) {
    auto slice = input.getDefiningOp<tensor::ExtractSliceOp>();
    return isUpdated(slice ? slice.getSource() : input);
  });
}

void tensorc::eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}
