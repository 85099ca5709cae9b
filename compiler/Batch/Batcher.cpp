// The counterparts of values, and the rules for scalars, checks and ops that only arrange axes.
#include "compiler/Batch/Batcher.h"

#include "compiler/Dialect/Ops.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/OpKinds.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;

RankedTensorType Batcher::getStackType(Type type) const {
  SmallVector<int64_t> shape = decomposeMixedValues(count).first;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    llvm::append_range(shape, tensor.getShape());
  return RankedTensorType::get(shape, getStoredType(type));
}

Sizes Batcher::getStackSizes(ArrayRef<OpFoldResult> exampleSizes) const {
  Sizes sizes = {count};
  llvm::append_range(sizes, exampleSizes);
  return sizes;
}

void Batcher::bindShared(Value original, Value value) {
  shared.map(original, convert(b, value, original.getType()));
}

void Batcher::bindStack(Value original, Value stack) {
  stacks[original] = convert(b, stack, getStackType(original.getType()));
}

void Batcher::bind(Value original, Value value) {
  variance.varies(original) ? bindStack(original, value) : bindShared(original, value);
}

Type Batcher::getBoundType(Value original) const {
  return variance.varies(original) ? getStackType(original.getType()) : original.getType();
}

Sizes Batcher::getShared(ArrayRef<OpFoldResult> originals) const {
  return llvm::map_to_vector(originals, [&](OpFoldResult original) -> OpFoldResult {
    auto value = dyn_cast<Value>(original);
    return value ? getShared(value) : original;
  });
}

bool Batcher::isAnyStacked(ArrayRef<OpFoldResult> originals) const {
  return llvm::any_of(originals,
                      [&](OpFoldResult original) { return isStacked(dyn_cast<Value>(original)); });
}

Value Batcher::getCounterpart(Value original) const {
  return isStacked(original) ? stacks.lookup(original) : getShared(original);
}

Value Batcher::getStack(Value original) {
  if (isStacked(original))
    return stacks.lookup(original);
  Value value = getShared(original);
  Type element = getStoredType(value.getType());
  Sizes sizes = getStackSizes(getSizes(b, value));
  if (!isa<TensorType>(value.getType()))
    return createFill(b, convert(b, value, element), sizes);
  if (SplatElementsAttr splat; matchPattern(value, m_Constant(&splat)))
    return createFill(b, arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>()), sizes);
  if (auto fill = value.getDefiningOp<linalg::FillOp>(); fill && fill.value().getType() == element)
    return createFill(b, fill.value(), sizes);
  Value empty = tensor::EmptyOp::create(b, sizes, element);
  if (value.getDefiningOp<tensor::EmptyOp>())
    return empty;
  return linalg::BroadcastOp::create(b, value, empty, ArrayRef<int64_t>{0})->getResult(0);
}

Value Batcher::createIota() {
  GenericBuilder generic(b, 1);
  return generic.finishMap(count, generic.getIndex(0));
}

Value Batcher::read(GenericBuilder &generic, OpFoldResult original) {
  auto value = dyn_cast<Value>(original);
  if (!isStacked(value))
    return value ? getShared(value) : getValueOrCreateConstantIndexOp(b, b.getLoc(), original);
  Value element = generic.addInput(getStack(value), generic.getLeadingMap(1));
  return convert(generic.body, element, value.getType());
}

bool Batcher::hasRule(Operation *op, const Variance &variance) {
  auto isUnranked = llvm::IsaPred<UnrankedTensorType>;
  if (llvm::any_of(op->getOperandTypes(), isUnranked) ||
      llvm::any_of(op->getResultTypes(), isUnranked))
    return false;
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return pad.getConstantPaddingValue() && !variance.varies(pad.getConstantPaddingValue());
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return dim.getConstantIndex().has_value();
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return llvm::all_of(structured.getBlock()->without_terminator(), [&](Operation &nested) {
      return nested.getNumRegions() == 0 &&
             (isScalarOp(&nested) || isa<tensor::ExtractOp>(nested) ||
              (isa<tensor::DimOp>(nested) && hasRule(&nested, variance)));
    });
  return isScalarOp(op) || isReshape(op) || Subset::match(op) ||
         isa<linalg::SoftmaxOp, tensor::ConcatOp, tensor::FromElementsOp, StretchOp, SortOp, ScanOp,
             ScatterOp, MatrixOp>(op);
}

void Batcher::emit(Operation *op) {
  Blame blame(op->getLoc());
  b.setLoc(op->getLoc());
  if (!variance.varies(op)) {
    b.clone(*op, shared);
  } else if (isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op)) {
    emitControlFlow(op);
  } else if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    emitStructured(structured);
  } else if (auto check = dyn_cast<CheckOp>(op)) {
    emitCheck(check);
  } else if (auto matrix = dyn_cast<MatrixOp>(op)) {
    emitMatrix(matrix);
  } else if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    int64_t axis = *dim.getConstantIndex() + (isStacked(dim.getSource()) ? 1 : 0);
    bindShared(dim, b.createOrFold<tensor::DimOp>(getCounterpart(dim.getSource()), axis));
  } else if (std::optional<Subset> subset = Subset::match(op)) {
    bindStack(op->getResult(0), emitSubset(*subset));
  } else if (isScalarOp(op)) {
    emitScalar(op);
  } else {
    bindStack(op->getResult(0), emitTensorOp(op));
  }
}

Operation *Batcher::cloneScalarOp(GenericBuilder &generic, Operation *op, IRMapping &elements) {
  for (Value operand : op->getOperands())
    if (!elements.contains(operand))
      elements.map(operand, isa<TensorType>(operand.getType()) ? getCounterpart(operand)
                                                               : read(generic, operand));
  return generic.body.clone(*op, elements);
}

void Batcher::emitScalar(Operation *op) {
  if (isa<arith::IndexCastOp>(op) &&
      getStoredType(op->getOperand(0).getType()) == getStoredType(op->getResult(0).getType()))
    return bindStack(op->getResult(0), getStack(op->getOperand(0)));
  for (OpResult result : op->getResults()) {
    GenericBuilder generic(b, 1);
    IRMapping elements;
    // The unused lanes of a vector must not divide by zero.
    if (isIntegerDivision(op) && isStacked(op->getOperand(1))) {
      Value divisor = read(generic, op->getOperand(1));
      Value one = arith::ConstantOp::create(b, b.getIntegerAttr(divisor.getType(), 1));
      elements.map(op->getOperand(1), arith::MaxUIOp::create(generic.body, divisor, one));
    }
    Operation *copy = cloneScalarOp(generic, op, elements);
    bindStack(result, generic.finishMap(count, copy->getResult(result.getResultNumber())));
  }
}

/// Fails with the values of the first example that does.
void Batcher::emitCheck(CheckOp op) {
  auto constant = [&](int64_t value) { return arith::ConstantIntOp::create(b, value, 64); };
  // Combines `term` of each example, given that example's element of `stack` and its number.
  auto reduce = [&](Value stack, arith::AtomicRMWKind kind, Value identity,
                    function_ref<Value(ImplicitLocOpBuilder &, Value, Value)> term) -> Value {
    GenericBuilder generic(b, utils::IteratorType::reduction);
    Value element = generic.addInput(stack, generic.getLeadingMap(1));
    Value total = generic.addOutput(createFill(b, identity, {}), generic.getLeadingMap(0));
    Value example = convert(generic.body, generic.getIndex(0), b.getI64Type());
    Value next = arith::getReductionOp(kind, generic.body, b.getLoc(), total,
                                       term(generic.body, element, example));
    return tensor::ExtractOp::create(b, generic.finish(next)[0], ValueRange());
  };
  Value none = constant(INT64_MAX);
  Value zero = constant(0);
  Value culprit = reduce(getStack(op.getCondition()), arith::AtomicRMWKind::mins, none,
                         [&](ImplicitLocOpBuilder &body, Value holds, Value example) {
                           return arith::SelectOp::create(body, holds, none, example);
                         });
  auto keepCulprit = [&](ImplicitLocOpBuilder &body, Value value, Value example) {
    Value isCulprit = arith::CmpIOp::create(body, arith::CmpIPredicate::eq, example, culprit);
    return arith::SelectOp::create(body, isCulprit, value, zero);
  };
  auto shown = llvm::map_to_vector(op.getValues(), [&](Value value) {
    return isStacked(value) ? reduce(getStack(value), arith::AtomicRMWKind::addi, zero, keepCulprit)
                            : getShared(value);
  });
  Value passes = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, culprit, none);
  CheckOp::create(b, op.getFault(), passes, op.getMessage(), shown);
}

/// The groups of a reshape between stacks, of which the longer has `rank` axes.
static SmallVector<ReassociationIndices> shiftGroups(ArrayRef<ReassociationIndices> groups,
                                                     int64_t rank) {
  SmallVector<ReassociationIndices> shifted = {{0}};
  if (groups.empty())
    llvm::append_range(shifted[0], llvm::seq<int64_t>(1, rank));
  for (const ReassociationIndices &group : groups)
    shifted.push_back(llvm::map_to_vector<2>(group, [](int64_t axis) { return axis + 1; }));
  return shifted;
}

/// The examples are one more batch axis. An input that all the problems share stays as it is.
void Batcher::emitMatrix(MatrixOp op) {
  auto outputs = llvm::map_to_vector(op.getOutputs(), [&](Value init) { return getStack(init); });
  int64_t batchRank = op.getBatchRank(op.getOutputsMutable()[0]);
  SmallVector<Value> operands;
  for (OpOperand &input : op.getInputsMutable()) {
    bool staysShared = !isStacked(input.get()) && op.getBatchRank(input) == 0;
    Value operand = staysShared ? getShared(input.get()) : getStack(input.get());
    if (!staysShared && op.getBatchRank(input) != batchRank) {
      SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), operand);
      SmallVector<OpFoldResult> batch = tensor::getMixedSizes(b, b.getLoc(), outputs[0]);
      sizes.insert(sizes.begin() + 1, batch.begin() + 1, batch.begin() + 1 + batchRank);
      Value empty = tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(operand));
      auto axes = llvm::to_vector(llvm::seq<int64_t>(1, 1 + batchRank));
      operand = linalg::BroadcastOp::create(b, operand, empty, axes)->getResult(0);
    }
    operands.push_back(operand);
  }
  operands.append(outputs);
  Operation *copy = mlir::clone(b, op, ValueRange(outputs).getTypes(), operands);
  for (auto [original, stack] : llvm::zip(op.getResults(), copy->getResults()))
    bindStack(original, stack);
}

Value Batcher::emitTensorOp(Operation *op) {
  RankedTensorType type = getStackType(op->getResult(0).getType());
  auto getStacks = [&] {
    return llvm::map_to_vector(op->getOperands(), [&](Value value) { return getStack(value); });
  };
  auto onNextAxis = [&](StringAttr name) -> Value {
    Operation *copy = mlir::clone(b, op, type, getStacks());
    copy->setAttr(name, b.getI64IntegerAttr(op->getAttrOfType<IntegerAttr>(name).getInt() + 1));
    return copy->getResult(0);
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](linalg::SoftmaxOp op) { return onNextAxis(op.getDimensionAttrName()); })
      .Case([&](tensor::ConcatOp op) { return onNextAxis(op.getDimAttrName()); })
      .Case<SortOp, ScanOp>([&](auto op) { return onNextAxis(op.getAxisAttrName()); })
      .Case([&](ScatterOp op) { return emitScatterOp(op); })
      .Case([&](tensor::CastOp op) { return getStack(op.getSource()); })
      .Case([&](tensor::CollapseShapeOp op) {
        auto groups = shiftGroups(op.getReassociationIndices(), op.getSrcType().getRank() + 1);
        return tensor::CollapseShapeOp::create(b, type, getStack(op.getSrc()), groups);
      })
      .Case([&](tensor::ExpandShapeOp op) {
        auto groups = shiftGroups(op.getReassociationIndices(), type.getRank());
        return tensor::ExpandShapeOp::create(b, type, getStack(op.getSrc()), groups,
                                             getStackSizes(getShared(op.getMixedOutputShape())));
      })
      .Case([&](tensor::PadOp op) {
        auto amounts = [&](ArrayRef<OpFoldResult> own) {
          Sizes all = getShared(own);
          all.insert(all.begin(), b.getIndexAttr(0));
          return all;
        };
        Value padding = op.getConstantPaddingValue();
        padding = isDefinedInside(padding, op) ? b.clone(*padding.getDefiningOp())->getResult(0)
                                               : getShared(padding);
        return tensor::PadOp::create(b, type, getStack(op.getSource()),
                                     amounts(op.getMixedLowPad()), amounts(op.getMixedHighPad()),
                                     padding);
      })
      .Case([&](StretchOp op) {
        auto axes = llvm::map_to_vector(op.getAxes(), [](int64_t axis) { return axis + 1; });
        auto sizes =
            llvm::map_to_vector(op.getSizes(), [&](Value size) { return getShared(size); });
        return StretchOp::create(b, type, getStack(op.getSource()), axes, sizes);
      })
      .Case([&](tensor::FromElementsOp op) -> Value {
        SmallVector<Value> columns = getStacks();
        if (type.getRank() == 1)
          return columns[0];
        for (Value &column : columns)
          column = splitAxis(b, column, 0, {count, b.getIndexAttr(1)});
        Value rows = b.createOrFold<tensor::ConcatOp>(/*dim=*/1, columns);
        if (type.getRank() == 2)
          return rows;
        return splitAxis(b, rows, 1,
                         getAsIndexOpFoldResult(b.getContext(), op.getType().getShape()));
      });
}
