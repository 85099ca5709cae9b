#include "frontends/Builder/Core/Generic.h"

#include "compiler/Support/DeadOps.h"
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/RealSizes.h"
#include "frontends/Builder/Math/Reduce.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace tensorc {

Access::Access(Tensor tensor, ArrayRef<int64_t> loops) : tensor(std::move(tensor)) {
  for (int64_t loop : loops)
    indices.push_back(getAffineDimExpr(loop, this->tensor.value.getContext()));
}

Access::Access(const Tensor &tensor)
    : Access(tensor, llvm::to_vector(llvm::seq(tensor.getRank()))) {}

static SmallVector<AffineMap> getMaps(Builder &b, ArrayRef<Access> accesses) {
  auto lists = llvm::map_to_vector(
      accesses, [](const Access &access) { return ArrayRef<AffineExpr>(access.indices); });
  return AffineMap::inferFromExprList(lists, b.getContext());
}

Tensors generic(Builder &b, ArrayRef<Access> inputs, ArrayRef<Access> outputs, GenericBody body) {
  SmallVector<Access> accesses(inputs);
  llvm::append_range(accesses, outputs);
  Tensors operands;
  for (const Access &access : accesses)
    operands.push_back(b.simplify(access.tensor));
  Tensors results(ArrayRef(operands).take_back(outputs.size()));
  if (llvm::any_of(operands, std::mem_fn(&Tensor::isStaticallyEmpty)))
    return results;

  SmallVector<AffineMap> maps = getMaps(b, accesses);
  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop : llvm::seq(maps.front().getNumDims()))
    iterators.push_back(maps[inputs.size()].isFunctionOfDim(loop) ? utils::IteratorType::parallel
                                                                  : utils::IteratorType::reduction);
  auto values = llvm::map_to_vector(operands, std::mem_fn(&Tensor::value));
  ValueRange inits = ArrayRef(values).take_back(outputs.size());
  auto op = b.emit<linalg::GenericOp>(inits.getTypes(), ArrayRef(values).take_front(inputs.size()),
                                      inits, maps, iterators);

  OpBuilder::InsertionGuard guard(b);
  Block *block = b.createBlock(&op.getRegion());
  Scalars elements;
  for (const Tensor &operand : operands)
    elements.emplace_back(b, block->addArgument(operand.getType().getElementType(), b.getLoc()),
                          operand.elementType);
  Scalars indices;
  for (size_t loop : llvm::seq(iterators.size()))
    indices.emplace_back(b, b.emit<linalg::IndexOp>(loop));
  SmallVector<Value> yielded;
  for (auto [element, result, value] :
       llvm::zip_equal(body(elements, indices), results, op.getResults())) {
    yielded.push_back(b.scalar(element, result.elementType).getValue());
    result.value = value;
    result.elements.reset();
  }
  b.emit<linalg::YieldOp>(yielded);
  eraseDeadOps(op);
  return results;
}

/// Whether `linalg.contract` takes these maps: each loop is in two operands or in all three.
static bool isPlainContraction(ArrayRef<AffineMap> maps) {
  auto isShared = [&](unsigned loop) {
    return llvm::count_if(maps, [&](AffineMap map) { return map.isFunctionOfDim(loop); }) >= 2;
  };
  return llvm::all_of(maps, [](AffineMap map) { return map.isProjectedPermutation(); }) &&
         llvm::all_of(llvm::seq(maps[0].getNumDims()), isShared) &&
         maps[2].getNumResults() < maps[2].getNumDims();
}

Tensor contract(Builder &b, const Access &lhs, const Access &rhs, ArrayRef<Dim> shape,
                ArrayRef<int64_t> loops) {
  Access left(widen(b, b.simplify(lhs.tensor)), lhs.indices);
  Access right(widen(b, b.simplify(rhs.tensor)), rhs.indices);
  Tensor result = b.full(shape, getSumType(left.tensor.elementType), 0);
  Access out(result, loops);
  SmallVector<AffineMap> maps = getMaps(b, {left, right, out});
  if (!isPlainContraction(maps) || left.tensor.isStaticallyEmpty() ||
      right.tensor.isStaticallyEmpty())
    return generic(b, {left, right}, out, [](ArrayRef<Scalar> x, ArrayRef<Scalar>) {
      return Scalars{x[2] + x[0].to(x[2].getType()) * x[1].to(x[2].getType())};
    })[0];

  SmallVector<Value> operands{left.tensor.value, right.tensor.value};
  Operation *op = nullptr;
  if (maps == linalg::MatmulOp::getDefaultIndexingMaps(b.getContext()))
    op = b.emit<linalg::MatmulOp>(operands, result.value);
  else if (maps == linalg::BatchMatmulOp::getDefaultIndexingMaps(b.getContext()))
    op = b.emit<linalg::BatchMatmulOp>(operands, result.value);
  else
    op = b.emit<linalg::ContractOp>(result.getType(), operands, result.value,
                                    b.getAffineMapArrayAttr(maps));
  result.value = op->getResult(0);
  return result;
}

Tensor generate(Builder &b, ArrayRef<Dim> shape, Type elementType, ElementBody body) {
  return generic(b, {}, {b.empty(shape, elementType)},
                 [&](ArrayRef<Scalar>, ArrayRef<Scalar> at) { return Scalars{body(at)}; })[0];
}

Tensor generateWith(Builder &b, ArrayRef<Access> inputs, ArrayRef<Dim> shape, Type elementType,
                    function_ref<Scalar(ArrayRef<Scalar>, ArrayRef<Scalar>)> body) {
  return generic(b, inputs, {b.empty(shape, elementType)},
                 [&](ArrayRef<Scalar> elements, ArrayRef<Scalar> at) {
                   return Scalars{body(elements.drop_back(), at)};
                 })[0];
}

Tensor generateFrom(Builder &b, ArrayRef<Tensor> sources, ArrayRef<Dim> shape, Type elementType,
                    ElementBody body) {
  if (!Builder::isSmall(shape) || !llvm::all_of(sources, Builder::isKnown))
    return generate(b, shape, elementType, body);
  Scalars elements;
  for (int64_t position : llvm::seq(*product(shape).getConstant())) {
    Scalars indices;
    for (size_t axis : llvm::seq(shape.size()))
      indices.push_back(
          b.index(mod(floorDiv(position, product(shape.drop_front(axis + 1))), shape[axis])));
    elements.push_back(body(indices));
  }
  return b.fromScalars(shape, elementType, elements);
}

/// Replaces an elementwise generic by one of its inputs or by a named op, if it is no more.
static Value specialize(Builder &b, linalg::GenericOp op) {
  Value yielded = op.getBody()->getTerminator()->getOperand(0);
  auto findInput = [&](Value element) {
    auto argument = dyn_cast<BlockArgument>(element);
    bool isInput = argument && argument.getOwner() == op.getBody();
    return isInput ? op.getInputs()[argument.getArgNumber()] : Value();
  };
  Value result = findInput(yielded);
  if (Operation *only = yielded.getDefiningOp(); only && only->getBlock() == op.getBody()) {
    auto inputs = llvm::map_to_vector(only->getOperands(), findInput);
    auto named = [&]<typename Named>(std::type_identity<Named>) {
      return [&](auto) { return b.emit<Named>(inputs, op.getOutputs()).getResult(0); };
    };
    using namespace arith;
    using std::type_identity;
    if (!llvm::is_contained(inputs, Value()) && !isBool(yielded.getType()))
      result = TypeSwitch<Operation *, Value>(only)
                   .Case<AddFOp, AddIOp>(named(type_identity<linalg::AddOp>()))
                   .Case<SubFOp, SubIOp>(named(type_identity<linalg::SubOp>()))
                   .Case<MulFOp, MulIOp>(named(type_identity<linalg::MulOp>()))
                   .Case<DivFOp>(named(type_identity<linalg::DivOp>()))
                   .Case<MinimumFOp, MinSIOp>(named(type_identity<linalg::MinOp>()))
                   .Case<MaximumFOp, MaxSIOp>(named(type_identity<linalg::MaxOp>()))
                   .Case<NegFOp>(named(type_identity<linalg::NegFOp>()))
                   .Case<math::AbsFOp>(named(type_identity<linalg::AbsOp>()))
                   .Case<math::CeilOp>(named(type_identity<linalg::CeilOp>()))
                   .Case<math::FloorOp>(named(type_identity<linalg::FloorOp>()))
                   .Case<math::SqrtOp>(named(type_identity<linalg::SqrtOp>()))
                   .Case<math::ExpOp>(named(type_identity<linalg::ExpOp>()))
                   .Case<math::LogOp>(named(type_identity<linalg::LogOp>()))
                   .Case<math::TanhOp>(named(type_identity<linalg::TanhOp>()))
                   .Case<math::ErfOp>(named(type_identity<linalg::ErfOp>()))
                   .Default(Value());
  }
  if (!result)
    return op.getResult(0);
  op.erase();
  return result;
}

Tensor map(Builder &b, ArrayRef<Tensor> operands, Type elementType, ElementBody body) {
  Shape shape;
  for (const Tensor &operand : operands)
    shape = broadcastShapes(b, shape, operand.shape);
  if (b.hasFailed())
    return b.empty(shape, elementType);

  if (Builder::isSmall(shape) && llvm::all_of(operands, Builder::isKnown)) {
    return generateFrom(b, operands, shape, elementType, [&](ArrayRef<Scalar> at) {
      Scalars elements;
      for (const Tensor &operand : operands) // `extract` clamps a constant index on an axis of 1.
        elements.push_back(b.extract(operand, at.take_back(operand.getRank())));
      return body(elements);
    });
  }

  // A lone element that is at hand goes into the body as it is.
  Scalars elements(operands.size());
  SmallVector<Access> inputs;
  for (auto [operand, element] : llvm::zip_equal(operands, elements)) {
    if (Builder::isKnown(operand) && operand.getElementCount() == 1)
      element = b.getOnlyElement(operand);
    else
      inputs.push_back(broadcastTo(b, operand, shape));
  }
  Tensor result = generic(b, inputs, {b.empty(shape, elementType)},
                          [&](ArrayRef<Scalar> read, ArrayRef<Scalar>) {
                            for (Scalar &element : elements)
                              if (!element.getType())
                                element = read.consume_front();
                            return Scalars{body(elements)};
                          })[0];
  if (auto op = result.value.getDefiningOp<linalg::GenericOp>())
    result.value = specialize(b, op);
  return result;
}

Tensor map(Builder &b, const Tensor &x, function_ref<Scalar(const Scalar &)> body) {
  return map(b, {x}, x.elementType, [&](ArrayRef<Scalar> e) { return body(e[0]); });
}

Tensor map(Builder &b, const Tensor &x, const Tensor &y,
           function_ref<Scalar(const Scalar &, const Scalar &)> body) {
  return map(b, {x, y}, x.elementType, [&](ArrayRef<Scalar> e) { return body(e[0], e[1]); });
}

Tensor convert(Builder &b, const Tensor &x, Type elementType) {
  if (x.elementType == elementType)
    return x;
  bool mayBeSize = Builder::isKnown(x) && isFloat(x.elementType) &&
                   (elementType.isSignlessInteger(32) || elementType.isSignlessInteger(64));
  return map(b, {x}, elementType, [&](ArrayRef<Scalar> e) {
    return mayBeSize ? truncateToSize(b, e[0], elementType) : e[0];
  });
}

Tensor widen(Builder &b, const Tensor &x) { return convert(b, x, getComputeType(x.elementType)); }

void checkElements(Builder &b, const Tensor &x, function_ref<Scalar(const Scalar &)> test,
                   const Twine &message, ArrayRef<Dim> values) {
  Scalars shown{0};
  llvm::append_range(shown, values);
  if (Builder::isKnown(x)) {
    Scalars elements = *b.getScalars(x, "a small tensor");
    for (const Scalar &element : elements) {
      shown[0] = b.index(element);
      b.check(test(element), message, shown);
    }
    return;
  }
  // One reduction gives both the verdict and a culprit: the least integer stands for "all is well".
  bool showsCulprit = isInteger(x.elementType) && StringRef(message.str()).contains("{0}");
  Type type = b.getIntegerType(showsCulprit ? 64 : 32);
  Scalar none = getLowest(b, type);
  Tensor culprits = map(b, {x}, type, [&](ArrayRef<Scalar> e) {
    return select(test(e[0]), none, max(b.scalar(showsCulprit ? e[0] : 0, type), none + 1));
  });
  auto axes = llvm::to_vector(llvm::seq(x.getRank()));
  shown[0] = b.extract(reduce(b, culprits, Reduction::Max, axes, /*keepDims=*/false), {});
  b.check(shown[0] == none, message, shown);
}

} // namespace tensorc
