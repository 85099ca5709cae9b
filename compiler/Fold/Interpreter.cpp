// The body of a linalg op runs on a block of its parallel iterations at a time, so the cost of
// interpreting it is spread over the block. Reduction loops run in order around that.

#include "compiler/Fold/Interpreter.h"

#include "compiler/Fold/Cells.h"
#include "compiler/Support/Structure.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

#include <deque>

using namespace tensorc;

/// A body's cells then fit in the first-level cache.
static constexpr int64_t maxBlockSize = 512;

static bool isCellType(Type type) {
  return type.isIndex() || (type.isSignlessInteger() && type.getIntOrFloatBitWidth() <= 64) ||
         isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
}

static CellType getCellType(Type type) {
  return {type.isBF16()         ? CellType::BFloat
          : type.isIntOrIndex() ? CellType::Integer
                                : CellType::Float,
          type.isIndex() ? 64 : type.getIntOrFloatBitWidth()};
}

bool tensorc::canInterpret(linalg::LinalgOp op) {
  auto isKnown = [](Operation &step) {
    return llvm::all_of(step.getResultTypes(), isCellType) &&
           (isa<arith::ConstantOp, linalg::IndexOp, linalg::YieldOp, tensor::ExtractOp>(step) ||
            findCellFunction(step.getName().getStringRef()));
  };
  // Two cells of a block must not update one element.
  auto isWrittenOnce = [&](OpOperand &init) {
    AffineMap map = op.getMatchingIndexingMap(&init);
    return map.isProjectedPermutation() && map.getNumResults() == op.getNumParallelLoops();
  };
  return op.hasPureTensorSemantics() && !op.hasDynamicShape() &&
         llvm::all_of(op.getIndexingMapsArray(), isLinearMap) &&
         llvm::all_of(op.getDpsInitsMutable(), isWrittenOnce) &&
         llvm::all_of(op.getBlock()->getArgumentTypes(), isCellType) &&
         llvm::all_of(*op.getBlock(), isKnown);
}

bool tensorc::isView(linalg::LinalgOp op) {
  return op->getNumResults() == 1 && op.getNumReductionLoops() == 0 &&
         llvm::all_of(op.getBlock()->without_terminator(), llvm::IsaPred<arith::ConstantOp>);
}

SmallVector<Value> tensorc::getValuesRead(linalg::LinalgOp op) {
  SmallVector<Value> values;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
    if (op.payloadUsesValueFromOperand(operand))
      values.push_back(operand->get());
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  llvm::append_range(values, captured);
  return values;
}

/// Views `array` with an axis for each loop, through `map`.
static StridedArray indexByLoops(const StridedArray &array, AffineMap map,
                                 ArrayRef<int64_t> ranges) {
  SmallVector<int64_t> point(ranges.size(), 0);
  auto getIndices = [&] {
    return map.getNumResults() ? map.compose(point) : SmallVector<int64_t, 4>();
  };
  SmallVector<int64_t> origin(getIndices());
  StridedArray view = array.slice(origin, array.shape).splat(ranges);
  for (auto [coordinate, stride] : llvm::zip(point, view.strides)) {
    coordinate = 1;
    stride = getOffset(getIndices(), array.strides) - getOffset(origin, array.strides);
    coordinate = 0;
  }
  return view;
}

static StridedArray interpretView(linalg::LinalgOp op, function_ref<StridedArray(Value)> lookup) {
  ArrayRef<int64_t> shape = op.getShape(op.getDpsInitOperand(0));
  Value yielded = op.getBlock()->getTerminator()->getOperand(0);
  auto argument = dyn_cast<BlockArgument>(yielded);
  if (!argument || argument.getOwner() != op.getBlock())
    return lookup(yielded).splat(shape);
  OpOperand *source = op.getMatchingOpOperand(argument);
  AffineMap toLoops = inversePermutation(op.getMatchingIndexingMap(op.getDpsInitOperand(0)));
  AffineMap map = op.getMatchingIndexingMap(source);
  return indexByLoops(lookup(source->get()), shape.empty() ? map : map.compose(toLoops), shape);
}

namespace {
class Interpreter {
public:
  Interpreter(linalg::LinalgOp op, function_ref<StridedArray(Value)> lookup);
  SmallVector<StridedArray> run();

private:
  /// A linear function of the loop indices: the position of an operand's element, or an index.
  struct Stream {
    SmallVector<int64_t> parallelStrides;
    SmallVector<int64_t> reductionStrides;
    /// The part that the parallel loops give, for each cell.
    Cell *offsets;
    /// The part that the reduction loops give.
    int64_t shift = 0;
  };
  using Step = std::function<void(size_t count)>;

  Cell *allocateCells() { return storage.emplace_back(blockSize).data(); }
  Cell *getCells(Value value);
  Stream &addStream(ArrayRef<int64_t> strides);
  void addOperand(OpOperand &operand);
  Step compileExtract(tensor::ExtractOp extract);
  Step compileArithmetic(Operation &step);
  void compileYield();
  size_t fillBlock(MutableArrayRef<int64_t> position, int64_t remaining);

  linalg::LinalgOp op;
  function_ref<StridedArray(Value)> lookup;
  SmallVector<int64_t> ranges, parallelRanges, reductionRanges;
  SmallVector<unsigned> parallelLoops, reductionLoops;
  int64_t blockSize;
  std::deque<std::vector<Cell>> storage;
  std::deque<Stream> streams;
  DenseMap<Value, Cell *> cells;
  /// What runs before the reduction loops, in them, and after them.
  std::vector<Step> before, body, after;
  SmallVector<StridedArray> results;
};
} // namespace

static SmallVector<int64_t> pick(ArrayRef<int64_t> values, ArrayRef<unsigned> positions) {
  return llvm::map_to_vector(positions, [&](unsigned position) { return values[position]; });
}

/// The cells of a value of the body. Those of a constant are filled at once.
Cell *Interpreter::getCells(Value value) {
  if (Cell *known = cells.lookup(value))
    return known;
  Cell *fresh = cells[value] = allocateCells();
  if (value.getParentBlock() != op.getBlock() || value.getDefiningOp<arith::ConstantOp>()) {
    std::vector<Cell> zeros(blockSize);
    loadCells(CellSpan(fresh, blockSize), getCellType(value.getType()), lookup(value).data,
              zeros.data(), 0);
  }
  return fresh;
}

Interpreter::Stream &Interpreter::addStream(ArrayRef<int64_t> strides) {
  return streams.emplace_back(
      Stream{pick(strides, parallelLoops), pick(strides, reductionLoops), allocateCells()});
}

void Interpreter::addOperand(OpOperand &operand) {
  bool isRead = op.payloadUsesValueFromOperand(&operand);
  bool isInit = op.isDpsInit(&operand);
  if (!isRead && !isInit)
    return;
  if (isInit) {
    auto type = cast<ShapedType>(operand.get().getType());
    results.push_back(isRead ? lookup(operand.get()).clone()
                             : StridedArray::allocate(type.getElementType(), type.getShape()));
  }
  StridedArray array = indexByLoops(isInit ? results.back() : lookup(operand.get()),
                                    op.getMatchingIndexingMap(&operand), ranges);
  Stream *stream = &addStream(array.strides);
  CellType type = getCellType(array.elementType);
  Cell *argument = isRead ? getCells(op.getMatchingBlockArgument(&operand)) : nullptr;
  if (isRead)
    (isInit ? before : body).emplace_back([=](size_t count) {
      loadCells({argument, count}, type, array.data, stream->offsets, stream->shift);
    });
  if (isInit) {
    Cell *yielded = getCells(op.getMatchingYieldValue(&operand)->get());
    after.emplace_back([=](size_t count) {
      storeCells({argument ? argument : yielded, count}, type, array.data, stream->offsets);
    });
  }
}

Interpreter::Step Interpreter::compileExtract(tensor::ExtractOp extract) {
  StridedArray array = lookup(extract.getTensor());
  auto indices = llvm::map_to_vector(extract.getIndices(), [&](Value v) { return getCells(v); });
  Cell *offsets = allocateCells();
  Cell *result = getCells(extract);
  if (array.getElementCount() == 0)
    return [](size_t) {};
  return [=](size_t count) {
    fillCells({offsets, count}, 0, 0);
    for (auto [index, size, stride] : llvm::zip(indices, array.shape, array.strides))
      for (size_t i = 0; i < count; ++i)
        offsets[i].integer += std::clamp<int64_t>(index[i].integer, 0, size - 1) * stride;
    loadCells({result, count}, getCellType(array.elementType), array.data, offsets, 0);
  };
}

Interpreter::Step Interpreter::compileArithmetic(Operation &step) {
  Value result = step.getResult(0);
  CellStep compiled{.function = findCellFunction(step.getName().getStringRef()),
                    .result = getCells(result),
                    .operandType = getCellType(step.getOperand(0).getType()),
                    .resultType = getCellType(result.getType())};
  for (auto [slot, operand] : llvm::zip(compiled.operands, step.getOperands()))
    slot = getCells(operand);
  if (auto predicate = step.getAttrOfType<IntegerAttr>("predicate"))
    compiled.predicate = predicate.getInt();
  // An f32 sum is rounded once, at its end. Added in order, a long one would be less accurate than
  // the partial sums of generated code.
  if (isa<arith::AddFOp>(step) && result.getType().isF32() && result.hasOneUse() &&
      isa<linalg::YieldOp>(*result.user_begin()) && op->getNumResults() == 1)
    compiled.resultType.bits = 64;
  return [compiled](size_t count) { compiled.run(count); };
}

/// Feeds each yielded value back to the accumulator that the body reads, all at the same moment.
void Interpreter::compileYield() {
  std::vector<Step> updates;
  for (OpOperand &init : op.getDpsInitsMutable()) {
    if (!op.payloadUsesValueFromOperand(&init))
      continue;
    Cell *yielded = getCells(op.getMatchingYieldValue(&init)->get());
    Cell *next = allocateCells();
    Cell *accumulator = getCells(op.getMatchingBlockArgument(&init));
    body.emplace_back([=](size_t count) { std::copy_n(yielded, count, next); });
    updates.emplace_back([=](size_t count) { std::copy_n(next, count, accumulator); });
  }
  llvm::append_range(body, updates);
}

Interpreter::Interpreter(linalg::LinalgOp op, function_ref<StridedArray(Value)> lookup)
    : op(op), lookup(lookup), ranges(op.getStaticLoopRanges()) {
  op.getParallelDims(parallelLoops);
  op.getReductionDims(reductionLoops);
  // The innermost loop makes the runs that fill a block, so it should not be a short one.
  if (!parallelLoops.empty() && ranges[parallelLoops.back()] < 16)
    std::swap(parallelLoops.back(), *llvm::max_element(parallelLoops, [&](unsigned a, unsigned b) {
                return ranges[a] < ranges[b];
              }));
  parallelRanges = pick(ranges, parallelLoops);
  reductionRanges = pick(ranges, reductionLoops);
  blockSize = std::clamp<int64_t>(ShapedType::getNumElements(parallelRanges), 1, maxBlockSize);

  for (OpOperand &operand : op->getOpOperands())
    addOperand(operand);
  for (Operation &step : op.getBlock()->without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(step)) {
      SmallVector<int64_t> strides(ranges.size(), 0);
      strides[index.getDim()] = 1;
      body.emplace_back([stream = &addStream(strides), result = getCells(index)](size_t count) {
        for (size_t i = 0; i < count; ++i)
          result[i].integer = stream->offsets[i].integer + stream->shift;
      });
    } else if (auto extract = dyn_cast<tensor::ExtractOp>(step)) {
      body.push_back(compileExtract(extract));
    } else if (!isa<arith::ConstantOp>(step)) {
      body.push_back(compileArithmetic(step));
    }
  }
  compileYield();
}

/// Points the streams at the parallel iterations from `position` on, and moves that past them.
size_t Interpreter::fillBlock(MutableArrayRef<int64_t> position, int64_t remaining) {
  int64_t count = std::min(blockSize, remaining);
  if (position.empty())
    return count;
  for (int64_t filled = 0; filled < count;) {
    int64_t run = std::min(count - filled, parallelRanges.back() - position.back());
    for (Stream &stream : streams)
      fillCells(CellSpan(stream.offsets + filled, run), getOffset(position, stream.parallelStrides),
                stream.parallelStrides.back());
    position.back() += run - 1;
    advance(position, parallelRanges);
    filled += run;
  }
  return count;
}

SmallVector<StridedArray> Interpreter::run() {
  if (llvm::is_contained(ranges, 0))
    return results;
  SmallVector<int64_t> position(parallelRanges.size(), 0);
  SmallVector<int64_t> reduced(reductionRanges.size(), 0);
  for (int64_t left = ShapedType::getNumElements(parallelRanges); left > 0; left -= blockSize) {
    size_t count = fillBlock(position, left);
    for (Step &step : before)
      step(count);
    do {
      for (Stream &stream : streams)
        stream.shift = getOffset(reduced, stream.reductionStrides);
      for (Step &step : body)
        step(count);
    } while (advance(reduced, reductionRanges));
    for (Step &step : after)
      step(count);
  }
  return results;
}

SmallVector<StridedArray> tensorc::interpret(linalg::LinalgOp op,
                                             function_ref<StridedArray(Value)> lookup) {
  if (isView(op))
    return {interpretView(op, lookup)};
  return Interpreter(op, lookup).run();
}
