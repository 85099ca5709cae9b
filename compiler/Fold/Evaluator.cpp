#include "compiler/Fold/Evaluator.h"

#include "compiler/Dialect/Ops.h"
#include "compiler/Fold/Interpreter.h"
#include "compiler/Support/Constants.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace tensorc;

using Inputs = std::optional<SmallVector<Value>>;

static bool isStatic(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.hasStaticShape() : type.isIntOrIndexOrFloat();
}

static bool hasData(TypedAttr constant) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(constant))
    return resource.getRawHandle().getBlob();
  return isa<DenseIntOrFPElementsAttr, IntegerAttr, FloatAttr>(constant);
}

static bool areConstant(ArrayRef<OpFoldResult> values) {
  return getConstantIntValues(values).has_value();
}
static SmallVector<int64_t> getConstants(ArrayRef<OpFoldResult> values) {
  return *getConstantIntValues(values);
}

/// Whether a slice of a tensor of type `whole` is known, and lies within it.
static bool isKnownSlice(OffsetSizeAndStrideOpInterface slice, RankedTensorType whole) {
  return areConstant(slice.getMixedOffsets()) && areConstant(slice.getMixedSizes()) &&
         areConstant(slice.getMixedStrides()) &&
         verifyInBoundsSlice(whole.getShape(), getConstants(slice.getMixedOffsets()),
                             getConstants(slice.getMixedSizes()),
                             getConstants(slice.getMixedStrides()))
             .isValid;
}

/// Whether `indices` are known, and name an element of a tensor of type `whole`.
static bool isKnownElement(ValueRange indices, RankedTensorType whole) {
  return llvm::all_of_zip(indices, whole.getShape(), [](Value index, int64_t size) {
    std::optional<int64_t> known = getConstantIntValue(index);
    return known && *known >= 0 && *known < size;
  });
}

Inputs tensorc::getEvaluationInputs(Operation *op) {
  if (!llvm::all_of(op->getResultTypes(), isStatic) ||
      !llvm::all_of(op->getOperandTypes(), isStatic))
    return std::nullopt;
  auto when = [](bool condition, ValueRange inputs) {
    return condition ? Inputs(inputs) : std::nullopt;
  };
  return llvm::TypeSwitch<Operation *, Inputs>(op)
      .Case([&](arith::ConstantOp op) { return when(hasData(op.getValue()), {}); })
      .Case([&](linalg::LinalgOp op) { return when(canInterpret(op), getValuesRead(op)); })
      .Case<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp>(
          [&](auto) { return when(true, op->getOperand(0)); })
      .Case<tensor::ConcatOp, tensor::EmptyOp, tensor::FromElementsOp>(
          [&](auto) { return when(true, op->getOperands()); })
      .Case([&](tensor::ExtractOp op) {
        return when(isKnownElement(op.getIndices(), op.getTensor().getType()), op.getTensor());
      })
      .Case([&](tensor::InsertOp op) {
        return when(isKnownElement(op.getIndices(), op.getType()), {op.getScalar(), op.getDest()});
      })
      .Case([&](tensor::ExtractSliceOp op) {
        return when(isKnownSlice(op, op.getSourceType()), op.getSource());
      })
      .Case([&](tensor::InsertSliceOp op) {
        return when(isKnownSlice(op, op.getType()), {op.getSource(), op.getDest()});
      })
      .Case([&](ScatterOp op) {
        return when(op.getKind() == arith::AtomicRMWKind::assign, op->getOperands());
      })
      .Case([&](tensor::PadOp op) {
        auto isKnown = [](ArrayRef<OpFoldResult> amounts) {
          return areConstant(amounts) &&
                 llvm::all_of(getConstants(amounts), [](int64_t amount) { return amount >= 0; });
        };
        Value padding = op.getConstantPaddingValue();
        return when(padding && isKnown(op.getMixedLowPad()) && isKnown(op.getMixedHighPad()),
                    {op.getSource(), padding});
      })
      .Default(Inputs());
}

int64_t tensorc::getEvaluationSteps(Operation *op) {
  if (isa<arith::ConstantOp>(op))
    return 0;
  SmallVector<int64_t> box;
  if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    if (isView(structured))
      return 0;
    box = structured.getStaticLoopRanges();
  } else if (auto scatter = dyn_cast<ScatterOp>(op);
             scatter && scatter.getUpdates().getType().getNumElements() >
                            scatter.getInit().getType().getNumElements()) {
    llvm::append_range(box, scatter.getUpdates().getType().getShape());
  } else if (auto type = dyn_cast<ShapedType>(op->getResult(0).getType())) {
    llvm::append_range(box, type.getShape());
  }
  uint64_t steps = 1;
  for (int64_t size : box) // An empty reduction still copies its initial values.
    steps = llvm::SaturatingMultiply<uint64_t>(steps, std::max<int64_t>(size, 1));
  return static_cast<int64_t>(std::min(steps, uint64_t(1) << 48));
}

static StridedArray getSlice(const StridedArray &whole, OffsetSizeAndStrideOpInterface slice) {
  return whole.slice(getConstants(slice.getMixedOffsets()), getConstants(slice.getMixedSizes()),
                     getConstants(slice.getMixedStrides()));
}

static StridedArray getElement(const StridedArray &whole, ValueRange indices) {
  return whole.slice(getConstants(getAsOpFoldResult(indices)), {}).splat({});
}

/// Joins `parts` along `axis`.
static StridedArray concatenate(ArrayRef<StridedArray> parts, size_t axis,
                                ArrayRef<int64_t> shape) {
  StridedArray whole = StridedArray::allocate(parts.front().elementType, shape);
  SmallVector<int64_t> offsets(shape.size(), 0);
  for (const StridedArray &part : parts) {
    whole.slice(offsets, part.shape).assign(part);
    offsets[axis] += part.shape[axis];
  }
  return whole;
}

static StridedArray scatter(const StridedArray &updates, const StridedArray &indices,
                            const StridedArray &init) {
  StridedArray whole = init.clone(), positions = indices.reshape(indices.shape);
  if (updates.getElementCount() == 0)
    return whole;
  ArrayRef<int64_t> counts = ArrayRef(indices.shape).drop_back();
  size_t axes = indices.shape.back();
  auto getPart = [](StridedArray array, ArrayRef<int64_t> position) {
    array.data += getOffset(position, array.strides) * getElementBytes(array.elementType);
    array.shape.erase(array.shape.begin(), array.shape.begin() + position.size());
    array.strides.erase(array.strides.begin(), array.strides.begin() + position.size());
    return array;
  };
  SmallVector<int64_t> update(counts.size(), 0), position(axes);
  do {
    std::memcpy(position.data(), getPart(positions, update).data, axes * sizeof(int64_t));
    if (llvm::all_of(llvm::zip(position, init.shape), [](auto pair) {
          return uint64_t(std::get<0>(pair)) < uint64_t(std::get<1>(pair));
        }))
      getPart(whole, position).assign(getPart(updates, update));
  } while (advance(update, counts));
  return whole;
}

/// `inputs` are those that `getEvaluationInputs` lists.
static StridedArray evaluateTensorOp(Operation *op, ArrayRef<StridedArray> inputs) {
  auto type = dyn_cast<ShapedType>(op->getResult(0).getType());
  ArrayRef<int64_t> shape = type ? type.getShape() : ArrayRef<int64_t>();
  return llvm::TypeSwitch<Operation *, StridedArray>(op)
      .Case([&](arith::ConstantOp op) { return StridedArray::view(op.getValue()); })
      .Case([&](tensor::EmptyOp) {
        return StridedArray::allocate(type.getElementType(), {}).splat(shape);
      })
      .Case([&](tensor::ConcatOp op) { return concatenate(inputs, op.getDim(), shape); })
      .Case([&](tensor::FromElementsOp) {
        if (inputs.empty())
          return StridedArray::allocate(type.getElementType(), shape);
        auto parts = llvm::map_to_vector(inputs, [](const StridedArray &x) { return x.splat(1); });
        return concatenate(parts, 0, std::ssize(parts)).reshape(shape);
      })
      .Case([&](tensor::ExtractOp op) { return getElement(inputs[0], op.getIndices()); })
      .Case([&](tensor::ExtractSliceOp op) { return getSlice(inputs[0], op).reshape(shape); })
      .Case([&](tensor::InsertOp op) {
        StridedArray whole = inputs[1].clone();
        getElement(whole, op.getIndices()).assign(inputs[0]);
        return whole;
      })
      .Case([&](tensor::InsertSliceOp op) {
        StridedArray whole = inputs[1].clone();
        StridedArray part = getSlice(whole, op);
        part.assign(inputs[0].reshape(part.shape));
        return whole;
      })
      .Case([&](ScatterOp) { return scatter(inputs[0], inputs[1], inputs[2]); })
      .Case([&](tensor::PadOp op) {
        StridedArray whole = inputs[1].splat(shape).clone();
        whole.slice(getConstants(op.getMixedLowPad()), inputs[0].shape).assign(inputs[0]);
        return whole;
      })
      .Default([&](Operation *) { return inputs[0].reshape(shape); });
}

void Evaluator::run(Operation *op, ValueRange inputs) {
  auto lookup = [&](Value input) {
    // A constant in the body of a linalg op is not among its inputs.
    auto known = values.find(input);
    return known == values.end() ? evaluateTensorOp(input.getDefiningOp(), {}) : known->second;
  };
  SmallVector<StridedArray> results;
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    results = interpret(structured, lookup);
  else
    results = {evaluateTensorOp(op, llvm::map_to_vector<2>(inputs, lookup))};
  for (auto [result, array] : llvm::zip(op->getResults(), results))
    values[result] = array;
}

StridedArray Evaluator::evaluate(Value value) {
  // Not by recursion: a chain of ops may be as long as the model.
  SmallVector<Value> pending = {value};
  auto isMissing = [&](Value input) { return !values.contains(input); };
  while (!pending.empty()) {
    if (!isMissing(pending.back())) {
      pending.pop_back();
      continue;
    }
    Operation *op = pending.back().getDefiningOp();
    SmallVector<Value> inputs = *getEvaluationInputs(op);
    if (llvm::none_of(inputs, isMissing))
      run(op, inputs);
    else
      llvm::append_range(pending, llvm::make_filter_range(inputs, isMissing));
  }
  return values[value];
}

/// Whether `value` can be evaluated, in at most so many steps if that is given.
static bool canEvaluate(Value value, std::optional<int64_t> maxSteps) {
  SetVector<Value> needed;
  needed.insert(value);
  int64_t steps = 0;
  for (size_t i = 0; i < needed.size(); ++i) {
    Operation *op = needed[i].getDefiningOp();
    Inputs inputs = op ? getEvaluationInputs(op) : std::nullopt;
    if (!inputs)
      return false;
    steps += maxSteps ? getEvaluationSteps(op) : 0;
    if (steps > maxSteps.value_or(0))
      return false;
    needed.insert_range(*inputs);
  }
  return true;
}

bool tensorc::dependsOnConstantsAlone(Value value) { return canEvaluate(value, std::nullopt); }

TypedAttr tensorc::evaluateConstant(Value value, int64_t maxSteps) {
  auto type = dyn_cast<ShapedType>(value.getType());
  if (!isStatic(value.getType()) || (type && type.getNumElements() > maxSteps) ||
      !canEvaluate(value, maxSteps))
    return {};
  return Evaluator().evaluate(value).toAttribute(value.getType(), "folded");
}
