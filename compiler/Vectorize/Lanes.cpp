// Each value of the body is one of three kinds. A uniform value is the same in every lane, and
// stays a scalar. A linear value is an integer that grows by a fixed step from lane to lane, so
// that a load at it is contiguous or strided. Anything else is a vector, and a load at it a gather.

#include "compiler/Vectorize/Lanes.h"

#include "compiler/Dialect/Attributes.h"
#include "compiler/Support/Constants.h"
#include "compiler/Vectorize/Gather.h"
#include "compiler/Vectorize/Lookup.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace tensorc;

Computation::Computation(ImplicitLocOpBuilder &b, linalg::LinalgOp op)
    : sizes(op.getNumLoops()), initialValues(op.getNumDpsInits()), body(op.getBlock()),
      streams(op->hasAttr(streamsName)), prefetchesUnused(op->hasAttr(prefetchesName)),
      leastMaskedBits(readTarget(op).has("avx512bw") ? 8 : 32) {
  op.getParallelDims(parallelLoops);
  op.getReductionDims(reductionLoops);
  for (OpOperand &operand : op->getOpOperands()) {
    auto [access, extents] = StridedAccess::ofView(b, operand.get());
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [axis, extent] : llvm::enumerate(extents))
      sizes[map.getDimPosition(axis)] = extent;
    (op.isDpsInit(&operand) ? outputs : inputs).push_back(access.through(map));
  }
}

bool Computation::readsOutputs() const {
  return llvm::any_of(llvm::enumerate(initialValues), [&](auto entry) {
    return !entry.value() && !body->getArgument(inputs.size() + entry.index()).use_empty();
  });
}

bool Computation::isMap() const {
  return reductionLoops.empty() && !readsOutputs() &&
         llvm::none_of(initialValues, [](Value initial) { return bool(initial); });
}

bool Computation::isVectorizable() const {
  return llvm::all_of(body->without_terminator(), [](Operation &op) {
    return isa<linalg::IndexOp, memref::LoadOp, arith::ConstantOp, vector::LoadOp,
               vector::ExtractOp>(op) ||
           (OpTrait::hasElementwiseMappableTraits(&op) && op.getNumResults() == 1);
  });
}

bool Computation::isMaskable(unsigned loop) const {
  return llvm::all_of(llvm::concat<const StridedAccess>(inputs, outputs),
                      [&](const StridedAccess &access) {
                        return access.strides[loop] == 0 ||
                               (access.strides[loop] == 1 &&
                                access.getElementType().getIntOrFloatBitWidth() >= leastMaskedBits);
                      }) &&
         llvm::all_of(body->without_terminator(),
                      [](Operation &op) { return isa<linalg::IndexOp>(op) || isPure(&op); });
}

Lanes Lanes::masked(const Index &active) const {
  Lanes lanes = *this;
  lanes.mask =
      vector::CreateMaskOp::create(b, VectorType::get(count, b.getI1Type()), active.toValue(b));
  return lanes;
}

Value Lanes::spread(Value value) const {
  if (count == 1 || isa<VectorType>(value.getType()))
    return value;
  return b.createOrFold<vector::BroadcastOp>(VectorType::get(count, value.getType()), value);
}

Value Lanes::blend(Value next, Value previous) const {
  return mask ? arith::SelectOp::create(b, mask, next, previous) : next;
}

/// Loads the whole span of the lanes, and shuffles them out of it. The last vector steps back, so
/// nothing beyond the span is read.
Value Lanes::loadEvery(Value buffer, const Index &offset, int64_t stride) const {
  auto type = VectorType::get(count, getElementTypeOrSelf(buffer));
  int64_t low = std::min<int64_t>(stride, 0) * (count - 1),
          span = std::abs(stride) * (count - 1) + 1;
  Value found;
  for (int64_t next = 0; next < span; next += count) {
    int64_t first = low + std::min(next, span - count);
    Value part = vector::LoadOp::create(b, type, buffer, (offset + first).toValue(b));
    found = vector::ShuffleOp::create(
        b, found ? found : part, part, llvm::map_to_vector(llvm::seq(count), [&](int64_t lane) {
          int64_t position = lane * stride - first;
          return position >= 0 && position < count ? count + position : lane;
        }));
  }
  return found;
}

Value Lanes::loadAt(Value buffer, const Index &offset, const Index &stride) const {
  if (count == 1 || stride == 0)
    return memref::LoadOp::create(b, buffer, offset.toValue(b));
  auto type = VectorType::get(count, getElementTypeOrSelf(buffer));
  if (stride == 1 && mask) {
    Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type));
    return vector::MaskedLoadOp::create(b, type, buffer, offset.toValue(b), mask, zero);
  }
  if (stride == 1)
    return vector::LoadOp::create(b, type, buffer, offset.toValue(b));
  if (std::abs(stride.estimate(INT64_MAX)) <= 4 && count >= 4)
    return loadEvery(buffer, offset, *stride.getConstant());
  Values elements;
  for (int64_t lane = 0; lane < count; ++lane)
    elements.push_back(memref::LoadOp::create(b, buffer, (offset + stride * lane).toValue(b)));
  return vector::FromElementsOp::create(b, type, elements);
}

Value Lanes::load(const StridedAccess &access, ArrayRef<Index> point) const {
  return loadAt(access.buffer, access.getOffsetAt(point), count == 1 ? 0 : access.strides[loop]);
}

void Lanes::prefetch(const StridedAccess &access, ArrayRef<Index> point) const {
  constexpr int64_t lineBytes = 64;
  if (count == 1 || access.strides[loop] != 1)
    return;
  Index offset = access.getOffsetAt(point);
  for (int64_t lane = 0; lane < count; lane += lineBytes / getElementBytes(access.getElementType()))
    memref::PrefetchOp::create(b, access.buffer, (offset + lane).toValue(b), /*isWrite=*/false,
                               /*localityHint=*/2, /*isDataCache=*/true);
}

Values Lanes::loadTransposed(const StridedAccess &access, ArrayRef<Index> point) const {
  auto type = VectorType::get(count, access.getElementType());
  Index offset = access.getOffsetAt(point);
  Values rows;
  for (int64_t row = 0; row < 4; ++row) {
    Value groups = arith::ConstantOp::create(b, b.getZeroAttr(type));
    for (int64_t first = 0; first < count; first += 4) {
      Value four =
          vector::LoadOp::create(b, VectorType::get(4, type.getElementType()), access.buffer,
                                 (offset + access.strides[loop] * (first + row)).toValue(b));
      groups = vector::InsertStridedSliceOp::create(b, four, groups, first, int64_t(1));
    }
    rows.push_back(groups);
  }
  return transposeFours(rows);
}

void Lanes::storeTransposed(ValueRange values, const StridedAccess &access,
                            ArrayRef<Index> point) const {
  Index offset = access.getOffsetAt(point);
  auto storeRun = [&](Value run, int64_t lane, int64_t trip) {
    vector::StoreOp::create(b, run, access.buffer,
                            (offset + access.strides[loop] * lane + trip).toValue(b));
  };
  SmallVector<Values> fours;
  for (size_t first = 0; first < values.size(); first += 4)
    fours.push_back(transposeFours(values.slice(first, 4)));
  for (int64_t row = 0; row < 4; ++row) {
    Values groups = llvm::map_to_vector(fours, [&](const Values &own) { return own[row]; });
    if (std::ssize(values) == count) {
      for (auto [group, run] : llvm::enumerate(transposeGroups(groups)))
        storeRun(run, 4 * int64_t(group) + row, 0);
      continue;
    }
    for (int64_t first = 0; first < count; first += 4)
      for (auto [four, own] : llvm::enumerate(groups))
        storeRun(vector::ExtractStridedSliceOp::create(b, own, first, 4, int64_t(1)), first + row,
                 4 * int64_t(four));
  }
}

void Lanes::storeInterleaved(ValueRange values, const StridedAccess &access,
                             ArrayRef<Index> point) const {
  int64_t parts = std::ssize(values);
  for (int64_t first = 0; first < parts * count; first += count) {
    Value run = values[0];
    for (auto [part, value] : llvm::enumerate(values))
      run = vector::ShuffleOp::create(
          b, run, value, llvm::map_to_vector(llvm::seq(count), [&](int64_t i) {
            return (first + i) % parts == int64_t(part) ? count + (first + i) / parts : i;
          }));
    vector::StoreOp::create(b, run, access.buffer, (access.getOffsetAt(point) + first).toValue(b));
  }
}

/// Transposes a square whose elements are groups of four lanes. Each round interleaves the groups
/// of the upper half of the rows with those of the lower.
Values Lanes::transposeGroups(Values rows) const {
  for (size_t round = 1; round < rows.size(); round *= 2) {
    Values next;
    for (size_t row = 0; row < rows.size() / 2; ++row)
      for (int64_t half : {int64_t(0), count / 2})
        next.push_back(
            vector::ShuffleOp::create(b, rows[row], rows[row + rows.size() / 2],
                                      llvm::map_to_vector(llvm::seq(count), [&](int64_t i) {
                                        return i / 4 % 2 * count + half + i / 8 * 4 + i % 4;
                                      })));
    rows = next;
  }
  return rows;
}

/// Each group of four lanes is a 4x4 transpose of its own, which takes only the shuffles that stay
/// within 128 bits.
Values Lanes::transposeFours(ValueRange rows) const {
  // In `pattern`, 0 to 3 are the lanes of a group of `x`, and 4 to 7 those of `y`.
  auto shuffle = [&](Value x, Value y, std::array<int64_t, 4> pattern) -> Value {
    return vector::ShuffleOp::create(b, x, y, llvm::map_to_vector(llvm::seq(count), [&](int64_t i) {
                                       return pattern[i % 4] / 4 * count + i - i % 4 +
                                              pattern[i % 4] % 4;
                                     }));
  };
  Values columns;
  for (int64_t half : {0, 2}) {
    Value upper = shuffle(rows[0], rows[1], {half, half + 4, half + 1, half + 5});
    Value lower = shuffle(rows[2], rows[3], {half, half + 4, half + 1, half + 5});
    columns.append({shuffle(upper, lower, {0, 1, 4, 5}), shuffle(upper, lower, {2, 3, 6, 7})});
  }
  return columns;
}

void Lanes::store(Value value, const StridedAccess &access, ArrayRef<Index> point) const {
  Index offset = access.getOffsetAt(point);
  value = spread(value);
  if (count == 1)
    memref::StoreOp::create(b, value, access.buffer, offset.toValue(b));
  else if (mask)
    vector::MaskedStoreOp::create(b, access.buffer, offset.toValue(b), mask, value);
  else if (access.strides[loop] == 1)
    vector::StoreOp::create(b, value, access.buffer, offset.toValue(b));
  else
    for (int64_t lane = 0; lane < count; ++lane) {
      Value element = vector::ExtractOp::create(b, value, lane);
      memref::StoreOp::create(b, element, access.buffer,
                              (offset + access.strides[loop] * lane).toValue(b));
    }
}

Value Lanes::apply(Operation *scalarOp, ValueRange operands) const {
  Operation *op = b.clone(*scalarOp);
  op->setOperands(operands);
  if (auto vector = dyn_cast<VectorType>(operands[0].getType()))
    op->getResult(0).setType(vector.clone(op->getResult(0).getType()));
  return op->getResult(0);
}

class Lanes::Evaluator {
public:
  Evaluator(const Lanes &lanes, Block *body, ArrayRef<Index> point)
      : lanes(lanes), b(lanes.b), point(point) {}

  void bind(Value original, Value value) { values.map(original, value); }

  /// A scalar if it is uniform, else a vector.
  Value get(Value original) {
    Value value = values.lookupOrDefault(original);
    Index step = steps.lookup(original);
    if (step == 0)
      return value;
    Value ramp = vector::StepOp::create(b, VectorType::get(lanes.count, b.getIndexType()));
    if (step != 1)
      ramp = arith::MulIOp::create(b, ramp, lanes.spread(step.toValue(b)));
    if (!value.getType().isIndex())
      ramp = arith::IndexCastOp::create(b, VectorType::get(lanes.count, value.getType()), ramp);
    return arith::AddIOp::create(b, lanes.spread(value), ramp);
  }

  void emit(Operation *op) {
    if (auto index = dyn_cast<linalg::IndexOp>(op)) {
      bind(index, point[index.getDim()].toValue(b));
      steps[index] = lanes.count > 1 && index.getDim() == lanes.loop;
    } else if (auto load = dyn_cast<memref::LoadOp>(op)) {
      bind(load, emitLoad(load));
    } else if (auto entry = dyn_cast<vector::ExtractOp>(op)) {
      bind(entry, emitLookup(entry));
    } else if (isa<vector::LoadOp>(op)) {
      b.clone(*op, values);
    } else if (std::optional<Index> step = findStep(op)) {
      b.clone(*op, values);
      steps[op->getResult(0)] = *step;
    } else if (op->getNumResults() != 1 || op->getNumOperands() == 0 || op->getNumRegions() != 0) {
      b.clone(*op, values);
    } else {
      Values operands = llvm::map_to_vector(op->getOperands(), [&](Value v) { return get(v); });
      if (llvm::any_of(ValueRange(operands).getTypes(), llvm::IsaPred<VectorType>))
        for (Value &operand : operands)
          operand = lanes.spread(operand);
      bind(op->getResult(0), lanes.apply(op, operands));
    }
  }

private:
  bool isVector(Value original) const {
    return isa<VectorType>(values.lookupOrDefault(original).getType());
  }

  /// The step of the result, if it is linear.
  std::optional<Index> findStep(Operation *op) {
    if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::IndexCastOp>(op) ||
        llvm::any_of(op->getOperands(), [&](Value operand) { return isVector(operand); }))
      return std::nullopt;
    // A narrower integer might wrap between lanes.
    if (Type type = op->getResult(0).getType(); !type.isIndex() && !type.isInteger(64))
      return std::nullopt;
    Index left = steps.lookup(op->getOperand(0));
    if (isa<arith::IndexCastOp>(op))
      return left;
    Index right = steps.lookup(op->getOperand(1));
    if (!isa<arith::MulIOp>(op))
      return isa<arith::AddIOp>(op) ? left + right : left - right;
    if ((left == 0) == (right == 0))
      return std::nullopt;
    Value scale = values.lookupOrDefault(op->getOperand(left == 0 ? 0 : 1));
    if (!scale.getType().isIndex())
      scale = b.createOrFold<arith::IndexCastOp>(b.getIndexType(), scale);
    return (left + right) * Index(b, scale);
  }

  /// Tiling writes a table of 256 bytes as a vector, from which a byte picks one.
  Value emitLookup(vector::ExtractOp entry) {
    Value position = entry.getDynamicPosition().front(), table = values.lookup(entry.getSource());
    if (isVector(position))
      return emitByteLookup(b, lanes.target, table, get(position.getDefiningOp()->getOperand(0)));
    auto load = table.getDefiningOp<vector::LoadOp>();
    return memref::LoadOp::create(
        b, load.getBase(),
        (Index(b, load.getIndices().front()) + Index(b, get(position))).toValue(b));
  }

  Value emitLoad(memref::LoadOp load) {
    Value offset = load.getIndices().front();
    if (isVector(offset))
      return emitGather(b, lanes.target, load.getMemRef(), get(offset));
    Index first(b, values.lookupOrDefault(offset)), step = steps.lookup(offset);
    auto emitAny = [&] { return lanes.loadAt(load.getMemRef(), first, step); };
    return step.isConstant()
               ? emitAny()
               : emitUnknownStride(b, load.getMemRef(), first, step, lanes.count, emitAny);
  }

  const Lanes &lanes;
  ImplicitLocOpBuilder &b;
  ArrayRef<Index> point;
  /// For a linear value, that of lane 0.
  IRMapping values;
  DenseMap<Value, Index> steps;
};

Values Lanes::evaluate(const Computation &computation, ArrayRef<Index> point, ValueRange outputs,
                       Value firstInput) const {
  Block *body = computation.body;
  Evaluator evaluator(*this, body, point);
  for (auto [argument, access] : llvm::zip(body->getArguments(), computation.inputs))
    if (firstInput && argument.getArgNumber() == 0)
      evaluator.bind(argument, firstInput);
    else if (!argument.use_empty())
      evaluator.bind(argument, load(access, point));
    else if (computation.prefetchesUnused)
      prefetch(access, point);
  for (auto [position, output] : llvm::enumerate(outputs))
    evaluator.bind(body->getArgument(computation.inputs.size() + position), output);
  for (Operation &op : body->without_terminator())
    evaluator.emit(&op);
  return llvm::map_to_vector(body->getTerminator()->getOperands(),
                             [&](Value result) { return spread(evaluator.get(result)); });
}

void Lanes::run(const Computation &computation, ArrayRef<Index> point, Value firstInput) const {
  for (auto [value, output] :
       llvm::zip(evaluate(computation, point, {}, firstInput), computation.outputs))
    store(value, output, point);
}

void Lanes::runStacked(const Computation &computation, ArrayRef<Index> point, unsigned rowLoop,
                       int64_t rows) const {
  auto getRow = [&](int64_t row) {
    Indices moved(point);
    moved[rowLoop] = moved[rowLoop] + row;
    return moved;
  };
  if (count == 1) {
    for (int64_t row = 0; row < rows; ++row)
      run(computation, getRow(row));
    return;
  }
  Lanes stacked(b, target, loop, count * rows);
  Block *body = computation.body;
  Evaluator evaluator(stacked, body, point);
  for (auto [argument, access] : llvm::zip(body->getArguments(), computation.inputs)) {
    for (int64_t row = 0; computation.prefetchesUnused && argument.use_empty() && row < rows; ++row)
      prefetch(access, getRow(row));
    if (argument.use_empty())
      continue;
    Value all = load(access, point);
    if (access.strides[loop] != 0 || access.strides[rowLoop] != 0) {
      Value first = spread(all);
      all = arith::ConstantOp::create(
          b, b.getZeroAttr(VectorType::get(stacked.count, argument.getType())));
      for (int64_t row = 0; row < rows; ++row)
        all = vector::InsertStridedSliceOp::create(
            b, row == 0 ? first : spread(load(access, getRow(row))), all, row * count, int64_t(1));
    }
    evaluator.bind(argument, all);
  }
  for (Operation &op : body->without_terminator())
    evaluator.emit(&op);
  for (auto [result, output] :
       llvm::zip(body->getTerminator()->getOperands(), computation.outputs)) {
    Value all = stacked.spread(evaluator.get(result));
    for (int64_t row = 0; row < rows; ++row)
      store(vector::ExtractStridedSliceOp::create(b, all, row * count, count, int64_t(1)), output,
            getRow(row));
  }
}
