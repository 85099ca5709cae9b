#include "compiler/Tile/Task.h"

#include "compiler/Dialect/Ops.h"
#include "compiler/Tile/Budgets.h"
#include "compiler/Tile/Contraction.h"
#include "compiler/Tile/Lookahead.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace tensorc;
using linalg::GenericOp;

Index tensorc::getTileSize(const Index &size, const Index &tile, const Index &origin) {
  if (tile == size || (tile.isConstant() && size.isMultipleOf(*tile.getConstant())))
    return tile;
  return min(tile, size - origin);
}

Indices tensorc::delinearize(Index linear, ArrayRef<Index> counts) {
  Indices coordinates(counts.size(), 0);
  for (size_t i = counts.size(); i-- > 0;) {
    if (product(counts.take_front(i)) == 1) {
      coordinates[i] = counts[i] == 1 ? 0 : linear;
      break;
    }
    coordinates[i] = linear % counts[i];
    linear = linear / counts[i];
  }
  return coordinates;
}

/// Buffers hold an `i1` as a byte.
static Value toStored(ImplicitLocOpBuilder &b, Value value) {
  return value.getType().isInteger(1) ? arith::ExtUIOp::create(b, b.getI8Type(), value) : value;
}

static Value fromStored(ImplicitLocOpBuilder &b, Value stored, Type type) {
  if (stored.getType() == type)
    return stored;
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, stored,
                               arith::ConstantIntOp::create(b, 0, 8));
}

Task::Task(Kernel &kernel, const Index &count, ArrayRef<Index> capacity)
    : kernel(kernel), b(kernel.b), guard(b), capacity(capacity) {
  auto loop =
      scf::ForallOp::create(b, ArrayRef{count.toMixed(b)}, ValueRange(), /*mapping=*/std::nullopt);
  forall = loop;
  id = Index(b, loop.getInductionVar(0));
  b.setInsertionPointToStart(loop.getBody());
}

Task::Task(const Task &consumer, ArrayRef<Index> capacity)
    : kernel(*consumer.kernel.producer), b(consumer.b), id(consumer.id), guard(b),
      forall(consumer.forall), capacity(capacity) {}

View Task::allocate(Type elementType, function_ref<Indices()> getSizes) {
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPoint(forall);
  Indices sizes = getSizes();
  Value count = product(sizes).toValue(b);
  b.setInsertionPointToStart(&forall->getRegion(0).front());
  Value buffer = memref::AllocOp::create(b, LaunchOp::getFlatType(elementType), count);
  return {{buffer, 0, getDenseStrides(sizes)}, sizes};
}

Tile Task::locate(ArrayRef<Index> coordinates) const {
  Tile tile;
  for (auto [size, part, coordinate] : llvm::zip(kernel.axes, capacity, coordinates)) {
    tile.origin.push_back(coordinate * part);
    tile.sizes.push_back(getTileSize(size, part, tile.origin.back()));
  }
  return tile;
}

Indices Task::getLoopSizes(const KernelOp &op, const Tile &tile) const {
  Indices sizes = op.sizes;
  for (auto [loop, size] : llvm::zip(op.axisLoops, tile.sizes))
    sizes[loop] = size;
  return sizes;
}

Indices Task::getLoopOrigin(const KernelOp &op, const Tile &tile) const {
  Indices origin(op.sizes.size(), 0);
  for (auto [loop, start] : llvm::zip(op.axisLoops, tile.origin))
    origin[loop] = start;
  return origin;
}

/// The first element that loops of these sizes reach through `map`, and how far they reach.
static std::pair<Indices, Indices> getFootprint(AffineMap map, ArrayRef<Index> sizes) {
  Indices first, extents;
  for (unsigned axis : llvm::seq(map.getNumResults())) {
    StridedAccess walk = StridedAccess{{}, 0, {1}}.through(map.getSubMap(axis));
    Index extent = 1;
    for (auto [stride, size] : llvm::zip(walk.strides, sizes)) {
      int64_t step = *stride.getConstant();
      if (step == 0)
        continue;
      extent = extent == 1 && step == 1 ? size : extent + (size - 1) * std::abs(step);
      if (step < 0)
        walk.offset = walk.offset + (size - 1) * step;
    }
    first.push_back(walk.offset);
    extents.push_back(extent);
  }
  return {first, extents};
}

StridedAccess Task::getTemporary(Value tensor, AffineMap map) {
  if (!temporaries.contains(tensor)) {
    const KernelOp &producer = *llvm::find_if(
        kernel.ops, [&](const KernelOp &op) { return op.generic == tensor.getDefiningOp(); });
    AffineMap written = producer.generic.getIndexingMapMatchingResult(cast<OpResult>(tensor));
    temporaries[tensor] = allocate(getElementTypeOrSelf(tensor), [&] {
      return getFootprint(written, getLoopCapacity(producer)).second;
    });
  }
  return temporaries[tensor].access.through(map);
}

void Task::produce(ArrayRef<Index> start, ArrayRef<Index> sizes, const View &to) {
  const KernelOp &last = kernel.producer->ops.back();
  AffineMap written = last.getMap(last.getInit());
  auto selectAxes = [&](ArrayRef<Index> box) {
    return llvm::map_to_vector<3>(last.axisLoops, [&](unsigned loop) {
      return box[*written.getResultPosition(b.getAffineDimExpr(loop))];
    });
  };
  Location loc = b.getLoc();
  Task task(*this, selectAxes(to.sizes));
  task.temporaries[last.generic.getResult(0)] = to;
  task.emitOps({selectAxes(start), selectAxes(sizes)});
  b.setLoc(loc);
}

void Task::stage(const View &view, ArrayRef<Index> start, ArrayRef<Index> extents, const View &to,
                 Value outside, ArrayRef<bool> mayLeave) {
  Indices from, skipped, sizes;
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    Index first = view.padValue ? start[axis] - view.low[axis] : start[axis];
    skipped.push_back(mayLeave[axis] ? min(max(0 - first, 0), extent) : 0);
    from.push_back(first + skipped.back());
    sizes.push_back(mayLeave[axis] ? max(min(view.sizes[axis] - first, extent) - skipped.back(), 0)
                                   : extent);
  }
  // On each axis, the margins before and after the elements share one loop nest.
  for (size_t axis = 0; axis < extents.size(); ++axis)
    if (mayLeave[axis])
      emitLoop(b, 0, selectIfLess(b, sizes[axis], extents[axis], 2, 0), 1, [&](const Index &side) {
        Indices corner(extents.size(), 0), margin(extents);
        corner[axis] = side * (skipped[axis] + sizes[axis]);
        margin[axis] = selectIfLess(b, side, 1, skipped[axis], extents[axis] - corner[axis]);
        Nest::fill(margin, toStored(b, outside), to.access.from(corner)).simplify().emit(b);
      });
  if (view.isProduced)
    produce(from, sizes, {to.access.from(skipped), to.sizes});
  else
    Nest::copy(sizes, kernel.open(view).from(from), to.access.from(skipped)).simplify().emit(b);
}

View Task::getBox(const KernelOp &op, unsigned input, const Tile &tile) {
  AffineMap map = op.getMap(input);
  const View &view = *kernel.findView(op.getOperand(input));
  Indices origin = getLoopOrigin(op, tile);
  auto [first, extents] = getFootprint(map, getLoopSizes(op, tile));
  Indices start = applyMap(map, origin), atZero = applyMap(map, Indices(origin.size(), 0));
  SmallVector<bool> padded;
  for (size_t axis = 0; axis < start.size(); ++axis) {
    start[axis] = start[axis] + (first[axis] - atZero[axis]);
    padded.push_back(view.isPadded(axis));
  }
  if (!view.padValue && !view.isProduced)
    return {kernel.open(view).from(start), extents};
  View halo = allocate(getElementTypeOrSelf(op.getOperand(input)),
                       [&] { return getFootprint(map, getLoopCapacity(op)).second; });
  stage(view, start, extents, halo, view.padValue, padded);
  return {halo.access, extents};
}

StridedAccess Task::readBox(const KernelOp &op, unsigned input, const Tile &tile,
                            StridedAccess box) const {
  AffineMap map = op.getMap(input);
  box.offset = 0 - box.getOffsetAt(getFootprint(map, getLoopSizes(op, tile)).first);
  return box.through(map);
}

StridedAccess Task::getInput(const KernelOp &op, unsigned input, const Tile &tile) {
  AffineMap map = op.getMap(input);
  const View *view = kernel.findView(op.getOperand(input));
  if (!view)
    return getTemporary(op.getOperand(input), map);
  if (!view->padValue && !view->isProduced)
    return kernel.open(*view).through(map).from(getLoopOrigin(op, tile));
  return readBox(op, input, tile, getBox(op, input, tile).access);
}

StridedAccess Task::getConvertedInput(const KernelOp &op, unsigned input, const Tile &tile,
                                      Type type, int64_t alignment, const Nest::Body &convert) {
  View box = getBox(op, input, tile);
  View converted = allocate(type, [&] {
    Indices sizes = getFootprint(op.getMap(input), getLoopCapacity(op)).second;
    sizes.back() = roundUp(sizes.back(), alignment);
    return sizes;
  });
  Nest(box.sizes, box.access, converted.access, convert).simplify().emit(b);
  return readBox(op, input, tile, converted.access);
}

std::optional<unsigned> tensorc::findReorderedLoop(const Kernel &kernel, const KernelOp &op,
                                                   unsigned input) {
  const View *view = input < op.getInit() ? kernel.findView(op.getOperand(input)) : nullptr;
  if (!view || !kernel.isConstant(*view) || isWindow(op.getMap(input)))
    return std::nullopt;
  std::optional<unsigned> loop = findDotLoop(kernel, op);
  if (!loop && !op.axisLoops.empty() &&
      (isElementwise(op.generic) || hasWindow(op.generic) || hasOneVectorOfFilters(kernel, op)))
    loop = op.axisLoops.back();
  Index stride = loop ? kernel.findAccess(op, input)->strides[*loop] : 0;
  return stride != 0 && stride != 1 ? loop : std::nullopt;
}

StridedAccess Task::getReordered(const KernelOp &op, unsigned input, unsigned last,
                                 const Tile &tile) {
  StridedAccess access = *kernel.findAccess(op, input);
  auto loops = llvm::filter_to_vector(llvm::seq<unsigned>(op.sizes.size()), [&](unsigned loop) {
    return access.strides[loop] != 0 && loop != last;
  });
  loops.push_back(last);
  AffineMap map = AffineMap::getMultiDimMapWithTargets(op.sizes.size(), loops, b.getContext());
  Indices sizes = applyMap(map, op.sizes);
  PackedLayout layout{.offset = *access.offset.getConstant()};
  for (auto [size, stride] : llvm::zip(sizes, access.select(loops).strides))
    layout.depth.push_back({*size.getConstant(), *stride.getConstant()});
  layout.columns = layout.depth.back();
  layout.width = std::max<int64_t>(layout.columns.size, 1);
  layout.depth.pop_back();
  Value buffer =
      kernel.parameters.getPacked(kernel.findView(op.getOperand(input))->argument, layout);
  return StridedAccess{buffer, 0, getDenseStrides(sizes)}.through(map).from(
      getLoopOrigin(op, tile));
}

/// A temporary that an elementwise op reads last, and just where it writes. Writing over it keeps
/// the scores of attention in one buffer, not three.
Value Task::findOverwritable(const KernelOp &op) const {
  if (!isElementwise(op.generic) || op.generic.getNumResults() != 1)
    return {};
  for (auto [input, tensor] : llvm::enumerate(op.generic.getInputs()))
    if (temporaries.contains(tensor) && tensor.getType() == op.generic.getResult(0).getType() &&
        op.getMap(input) == op.getMap(op.getInit()) &&
        llvm::count(op.generic.getInputs(), tensor) == 1 &&
        llvm::none_of(tensor.getUsers(),
                      [&](Operation *user) { return op.generic->isBeforeInBlock(user); }))
      return tensor;
  return {};
}

/// Where the kernel's result lies, if the result of `op` is to wait there for the last op. A long
/// row of a softmax then needs no scratch memory, which would push it out of the cache.
static const View *findWaitingPlace(const Kernel &kernel, const KernelOp &op) {
  const KernelOp &last = kernel.ops.back();
  auto isPlain = [](const KernelOp &one) {
    return !isContraction(one.generic) && !hasWindow(one.generic);
  };
  if (kernel.getRowElements().estimate(0) <= Budgets(kernel.target).l2 / 4 ||
      !llvm::all_of(kernel.ops, isPlain) || !isElementwise(op.generic) ||
      !isElementwise(last.generic) ||
      op.generic.getResultTypes() != last.generic.getResultTypes() ||
      last.generic.getNumResults() != 1 || kernel.findView(last.getOperand(last.getInit())) ||
      last.getOperand(0) != op.generic.getResult(0) ||
      llvm::count(last.generic.getInputs(), last.getOperand(0)) != 1 ||
      last.getMap(0) != last.getMap(last.getInit()))
    return nullptr;
  return kernel.findView(last.generic.getResult(0));
}

StridedAccess Task::getResult(const KernelOp &op, unsigned result, const Tile &tile) {
  GenericOp generic = op.generic;
  unsigned operand = generic.getNumDpsInputs() + result;
  if (std::optional<StridedAccess> access = kernel.findAccess(op, operand))
    return access->from(getLoopOrigin(op, tile));
  if (const View *place = findWaitingPlace(kernel, op))
    temporaries[generic.getResult(0)] = {
        place->access.from(applyMap(op.getMap(operand), getLoopOrigin(op, tile))), place->sizes};
  if (Value dead = findOverwritable(op); dead && !temporaries.contains(generic.getResult(0)))
    temporaries[generic.getResult(0)] = View(temporaries[dead]);
  return getTemporary(generic.getResult(result), op.getMap(operand));
}

/// Whether a byte picks a byte from a table of 256, which vectorises to shuffles.
static bool isByteLookup(tensor::ExtractOp op) {
  auto position = op.getIndices().size() == 1
                      ? op.getIndices()[0].getDefiningOp<arith::IndexCastUIOp>()
                      : nullptr;
  return position && position.getIn().getType().isInteger(8) && op.getType().isInteger(8) &&
         op.getTensor().getType().getDimSize(0) == 256;
}

Values Task::cloneBody(const KernelOp &op, ValueRange elements,
                       function_ref<Index(unsigned)> position) {
  Region &region = op.generic->getRegion(0);
  IRMapping mapping;
  for (auto [argument, element] : llvm::zip(region.getArguments(), elements))
    mapping.map(argument, fromStored(b, element, argument.getType()));
  visitUsedValuesDefinedAbove(region, [&](OpOperand *use) {
    if (!isa<ShapedType>(use->get().getType()))
      mapping.map(use->get(), kernel.getScalar(use->get()));
  });
  auto lower = [&](Operation *copy) -> Value {
    if (auto index = dyn_cast<linalg::IndexOp>(copy))
      return position(index.getDim()).toValue(b);
    if (auto apply = dyn_cast<affine::AffineApplyOp>(copy))
      return affine::expandAffineMap(b, b.getLoc(), apply.getMap(), apply.getOperands())->front();
    auto extract = dyn_cast<tensor::ExtractOp>(copy);
    if (!extract)
      return {};
    StridedAccess table = kernel.open(*kernel.findView(extract.getTensor()));
    if (isByteLookup(extract) && table.strides[0] == 1) {
      Value entries = vector::LoadOp::create(b, VectorType::get(256, b.getI8Type()), table.buffer,
                                             table.offset.toValue(b));
      return vector::ExtractOp::create(b, entries, OpFoldResult(extract.getIndices()[0]));
    }
    Index offset = table.getOffsetAt(toIndices(b, getAsOpFoldResult(extract.getIndices())));
    return fromStored(b, memref::LoadOp::create(b, table.buffer, offset.toValue(b)),
                      extract.getType());
  };
  Block *block = b.getBlock();
  SmallVector<Operation *> copies;
  for (Operation &nested : region.front())
    copies.push_back(b.clone(nested, mapping));
  Operation *yield = copies.back();
  for (Operation *copy : copies)
    copy->walk([&](Operation *nested) {
      b.setInsertionPoint(nested);
      if (Value lowered = lower(nested)) {
        nested->getResult(0).replaceAllUsesWith(lowered);
        nested->erase();
      }
    });
  b.setInsertionPointToEnd(block);
  Values results =
      llvm::map_to_vector(yield->getOperands(), [&](Value value) { return toStored(b, value); });
  yield->erase();
  return results;
}

Nest Task::getNest(const KernelOp &op, const Tile &tile,
                   std::optional<std::pair<Value, StridedAccess>> given) {
  GenericOp generic = op.generic;
  SmallVector<StridedAccess> inputs, outputs;
  // The position among the nest's operands of each operand of the generic.
  SmallVector<size_t> positions;
  if (given)
    inputs.push_back(given->second);
  for (auto [input, tensor] : llvm::enumerate(generic.getInputs())) {
    bool isGiven = given && tensor == given->first;
    positions.push_back(isGiven ? 0 : inputs.size());
    if (isGiven)
      continue;
    std::optional<unsigned> last = findReorderedLoop(kernel, op, input);
    inputs.push_back(last ? getReordered(op, input, *last, tile) : getInput(op, input, tile));
  }
  Indices sizes = getLoopSizes(op, tile), origin = getLoopOrigin(op, tile);
  Values initialValues;
  for (auto [result, init] : llvm::enumerate(generic.getOutputs())) {
    positions.push_back(inputs.size() + result);
    outputs.push_back(getResult(op, result, tile));
    Value fill = getFillValue(init);
    initialValues.push_back(fill ? toStored(b, kernel.getScalar(fill)) : Value());
    if (kernel.findView(init)) {
      StridedAccess start = getInput(op, generic.getNumDpsInputs() + result, tile);
      auto written = llvm::filter_to_vector(llvm::seq<unsigned>(sizes.size()), [&](unsigned loop) {
        return outputs.back().strides[loop] != 0;
      });
      Nest::copy(sizes, start, outputs.back()).select(written).simplify().emit(b);
    }
  }
  auto body = [this, &op, positions, origin](ValueRange elements, Nest::LoopIndex index) {
    return cloneBody(op, llvm::map_to_vector(positions, [&](size_t i) { return elements[i]; }),
                     [&](unsigned loop) { return origin[loop] + index(loop); });
  };
  Nest nest(sizes, inputs, outputs, body);
  nest.initialValues = initialValues;
  nest.isIndexed = generic.hasIndexSemantics();
  return nest;
}

const KernelOp *Task::findEpilogue(size_t position) const {
  GenericOp op = kernel.ops[position].generic;
  if (position + 1 == kernel.ops.size() || !op->hasOneUse() || op.getNumResults() != 1)
    return nullptr;
  const KernelOp &next = kernel.ops[position + 1];
  OpOperand &use = *op->use_begin();
  if (use.getOwner() != next.generic || !isElementwise(next.generic) || !coversLoops(use))
    return nullptr;
  // Each axis of the result that has several elements must be read along a loop of its own.
  AffineMap read = next.getMap(use.getOperandNumber());
  for (auto [expr, size] : llvm::zip(read.getResults(), op.getShape(op.getDpsInitOperand(0))))
    if (size != 1 && (!isa<AffineDimExpr>(expr) || llvm::count(read.getResults(), expr) != 1))
      return nullptr;
  return &next;
}

Nest Task::getEpilogue(const KernelOp &op, const KernelOp &epilogue, const Tile &tile,
                       const StridedAccess &accumulator, SmallVector<unsigned> &loops) {
  GenericOp generic = op.generic;
  AffineMap written = op.getMap(generic.getNumDpsInputs());
  AffineMap read = epilogue.getMap(generic->use_begin()->getOperandNumber());
  StridedAccess given = {accumulator.buffer, accumulator.offset, Indices(epilogue.sizes.size(), 0)};
  for (unsigned &loop : loops) {
    unsigned own = read.getDimPosition(*written.getResultPosition(b.getAffineDimExpr(loop)));
    given.strides[own] = accumulator.strides[loop];
    loop = own;
  }
  return getNest(epilogue, tile, std::pair(generic.getResult(0), given));
}

size_t Task::emitGeneric(size_t position, const Tile &tile) {
  const KernelOp &op = kernel.ops[position];
  Nest nest = getNest(op, tile);
  if (SmallVector<StridedAccess> ahead = findLookahead(*this, op, tile); !ahead.empty())
    nest.prefetch(ahead);
  const KernelOp *epilogue = findEpilogue(position);
  if (!epilogue || isElementwise(op.generic) || !nest.initialValues.front()) {
    nest.simplify().emit(b);
    return 1;
  }
  SmallVector<unsigned> parallel, reductions;
  for (unsigned loop : llvm::seq<unsigned>(nest.sizes.size()))
    if (nest.sizes[loop] != 1)
      (nest.outputs[0].strides[loop] == 0 ? reductions : parallel).push_back(loop);
  SmallVector<unsigned> loops = parallel;
  Nest after = getEpilogue(op, *epilogue, tile, nest.outputs[0], loops);
  nest.select(llvm::to_vector(llvm::concat<unsigned>(parallel, reductions)))
      .simplify(/*first=*/parallel.size())
      .emit(b);
  after.select(loops).emit(b)->setAttr(epilogueName, b.getUnitAttr());
  return 2;
}

void Task::emitOps(const Tile &tile, size_t first) {
  for (size_t position = first; position < kernel.ops.size();) {
    b.setLoc(kernel.ops[position].generic->getLoc());
    std::optional<Contraction> contraction = Contraction::read(kernel, position);
    position += contraction ? contraction->emit(*this, tile) : emitGeneric(position, tile);
  }
}
