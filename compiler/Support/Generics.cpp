#include "compiler/Support/Generics.h"

#include "compiler/Support/Constants.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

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

Value tensorc::createGenericFill(OpBuilder &b, Location loc, Value scalar, Value init) {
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

bool tensorc::isActivationProduct(GenericOp op) {
  return isContraction(op) && !hasWindow(op) &&
         llvm::none_of(op.getInputs(), [](Value input) { return bool(getConstantTensor(input)); });
}

GenericOp tensorc::generalize(RewriterBase &rewriter, linalg::LinalgOp op) {
  rewriter.setInsertionPoint(op);
  return isa<GenericOp>(op) ? cast<GenericOp>(*op) : *linalg::generalizeNamedOp(rewriter, op);
}

Value tensorc::padLike(OpBuilder &b, tensor::PadOp pad, Value tensor, Value scalar) {
  return tensor::PadOp::create(b, pad.getLoc(), pad.getType().clone(scalar.getType()), tensor,
                               pad.getMixedLowPad(), pad.getMixedHighPad(), scalar);
}

Value tensorc::cloneScalar(OpBuilder &b, Block *body, Value scalar, IRMapping &values,
                           function_ref<Value(Value)> capture) {
  if (values.contains(scalar))
    return values.lookup(scalar);
  if (scalar.getParentBlock() != body) {
    values.map(scalar, capture ? capture(scalar) : scalar);
    return values.lookup(scalar);
  }
  for (Value operand : scalar.getDefiningOp()->getOperands())
    cloneScalar(b, body, operand, values, capture);
  b.clone(*scalar.getDefiningOp(), values);
  return values.lookup(scalar);
}

/// Upstream keeps a merged producer's result whenever it is unsure of the loops' ranges.
static GenericOp dropFirstResult(RewriterBase &rewriter, GenericOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.erase(maps.begin() + op.getNumDpsInputs());
  ValueRange inits = op.getOutputs().drop_front();
  auto rest = GenericOp::create(rewriter, op.getLoc(), inits.getTypes(), op.getInputs(), inits,
                                maps, op.getIteratorTypesArray());
  rest.getRegion().takeBody(op.getRegion());
  rest.getBody()->getTerminator()->eraseOperand(0);
  rest.getBody()->eraseArgument(op.getNumDpsInputs());
  rewriter.eraseOp(op);
  return rest;
}

GenericOp tensorc::mergeProducer(RewriterBase &rewriter, OpOperand &input) {
  Operation *consumer = input.getOwner(), *original = input.get().getDefiningOp();
  rewriter.setInsertionPoint(consumer);
  // With a copy of its own, the merged op need not keep the result for other users.
  Operation *producer = rewriter.clone(*original);
  input.set(producer->getResult(0));
  auto fused = cast<GenericOp>(linalg::fuseElementwiseOps(rewriter, &input)->fusedOp);
  fused->setLoc(rewriter.getFusedLoc({producer->getLoc(), consumer->getLoc()}));
  if (fused.getNumResults() != consumer->getNumResults())
    fused = dropFirstResult(rewriter, fused);
  rewriter.replaceOp(consumer, fused);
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

static bool determinesLoops(ArrayRef<AffineMap> maps) {
  return llvm::all_of(llvm::seq(maps[0].getNumDims()), [&](unsigned loop) {
    return llvm::any_of(maps, [&](AffineMap map) {
      return llvm::is_contained(map.getResults(), getAffineDimExpr(loop, map.getContext()));
    });
  });
}

bool tensorc::canSetMap(OpOperand &operand, AffineMap map) {
  return determinesLoops(getMapsWith(operand, map));
}

bool tensorc::canMergeProducer(OpOperand &input) {
  auto producer = input.get().getDefiningOp<GenericOp>();
  if (!producer || producer.getNumResults() != 1 || !linalg::areElementwiseOpsFusable(&input))
    return false;
  SmallVector<AffineMap> maps = cast<GenericOp>(input.getOwner()).getIndexingMapsArray();
  SmallVector<AffineMap> own = producer.getIndexingMapsArray();
  AffineMap toProducer =
      inversePermutation(own.pop_back_val()).compose(maps[input.getOperandNumber()]);
  maps.erase(maps.begin() + input.getOperandNumber());
  for (AffineMap map : own)
    maps.push_back(map.compose(toProducer));
  return determinesLoops(maps);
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
