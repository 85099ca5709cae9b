#include "compiler/Tile/Operands.h"

#include "compiler/Support/Constants.h"
#include "compiler/Support/Formula.h"
#include "compiler/Support/Generics.h"
#include "compiler/Tile/ThinTile.h"

using namespace tensorc;
using Source = Contraction::Source;

/// Rows of B that lie further apart than this compete for too few cache sets to be read unpacked.
static constexpr int64_t unpackedStrideLimit = 128;

Operands::Operands(const Contraction &contraction, Task &task, const Tile &tile)
    : c(contraction), task(task), b(task.b), tile(tile), op(task.kernel.ops[c.position]),
      sizes(task.getLoopSizes(op, tile)) {
  prepareLhs();
  if (c.microKernel->crossesPairs())
    return;
  for (unsigned input : c.getInputs(op, c.rhs))
    rhs.push_back(c.source == Source::Activations ? task.getInput(op, input, tile)
                                                  : getPacked(input));
}

bool Operands::isLhsReady(const StridedAccess &access) const {
  const MicroKernel &kernel = *c.microKernel;
  bool hasType = c.source == Source::ScaledBlocks ? kernel.types.lhs.bits == 8
                                                  : c.getStoredType(op, c.lhs) == kernel.types.lhs;
  // Each step along k would read a little of a new cache line, and again for every panel.
  bool isFarApart = access.strides[c.depth.back()].estimate(INT64_MAX) > unpackedStrideLimit &&
                    c.m && access.strides[*c.m] == 1 && !isWindow(op.getMap(c.lhs)) &&
                    op.sizes[c.n].estimate(INT64_MAX) > 2 * panelWidth;
  if (kernel.crossesPairs())
    return hasType && access.select(c.depth).strides ==
                          getDenseStrides(llvm::map_to_vector(
                              c.depth, [&](unsigned loop) { return sizes[loop]; }));
  return hasType && !c.gathersWindows && !isFarApart &&
         (kernel.depthGroup == 1 || (access.strides[c.depth.back()] == 1 &&
                                     sizes[c.depth.back()].isMultipleOf(kernel.getStepDepth())));
}

/// Whether A is a window of several taps, with its channels last.
bool Operands::overlapsItself() const {
  AffineMap map = op.getMap(c.lhs);
  return isWindow(map) && c.depth.size() > 1 && task.kernel.findView(op.getOperand(c.lhs)) &&
         map.getResults().back() == b.getAffineDimExpr(c.depth.back());
}

void Operands::prepareLhs() {
  if (c.skipsPadding) {
    const View &image = *task.kernel.findView(op.getOperand(c.lhs));
    lhs = task.kernel.open(image);
    lhs.offset = lhs.offset - StridedAccess{{}, 0, lhs.strides}.getOffsetAt(image.low);
    lhs = lhs.through(op.getMap(c.lhs)).from(task.getLoopOrigin(op, tile));
    return;
  }
  Type type = c.microKernel->types.lhs.getType(b.getContext());
  SmallVector<unsigned> inputs = c.getInputs(op, c.lhs);
  if (c.source == Source::ScaledBlocks)
    inputs.truncate(1);
  auto convert = [&](ValueRange elements, Nest::LoopIndex) {
    Value value =
        c.source == Source::ScaledBlocks ? elements[0] : evaluate(c.lhs, elements.drop_back());
    return Values{Formula(b, b.getLoc(), value).to(type)};
  };
  // What completes the last step has weights of zero. Integers there may be anything, unless they
  // would pass for outliers. Floats must not be NaN.
  bool hasLooseEnd =
      (isa<FloatType>(type) || c.findsOutliers) && c.getLastDepth(op) != sizes[c.depth.back()];
  // Each element of an image is converted once, and not for each tap that reads it.
  if (overlapsItself() && !hasLooseEnd && inputs.size() == 1 && !c.gathersWindows &&
      !c.microKernel->crossesPairs() && !isLhsReady(*task.kernel.findAccess(op, c.lhs))) {
    lhs = task.getConvertedInput(op, c.lhs, tile, type, c.microKernel->getStepDepth(), convert);
    return;
  }
  auto accesses =
      llvm::map_to_vector(inputs, [&](unsigned input) { return task.getInput(op, input, tile); });
  lhs = accesses.front();
  if (isLhsReady(lhs))
    return;
  SmallVector<unsigned> loops = c.getLhsLoops();
  lhs = allocate(loops, type, c.depth.size());
  if (hasLooseEnd) {
    Indices whole = sizes;
    whole[c.depth.back()] = c.getLastDepth(op);
    Nest::fill(whole, arith::ConstantOp::create(b, b.getZeroAttr(type)), lhs)
        .select(loops)
        .simplify()
        .emit(b);
  }
  Nest(sizes, accesses, lhs, convert).select(loops).simplify().emit(b);
}

StridedAccess Operands::allocate(ArrayRef<unsigned> loops, Type type, size_t rowLoops) {
  Indices capacity = task.getLoopCapacity(op);
  capacity[c.n] = panelWidth;
  capacity[c.depth.back()] = c.getLastDepth(op);
  AffineMap map = AffineMap::getMultiDimMapWithTargets(sizes.size(), loops, b.getContext());
  Indices extents = applyMap(map, capacity);
  Indices row(ArrayRef(extents).take_back(rowLoops));
  extents.pop_back_n(rowLoops);
  // A spare cache line keeps the rows of a register tile out of each other's cache sets.
  int64_t bytes = getElementBytes(type);
  extents.push_back(1);
  StridedAccess access = task.allocate(type,
                                       [&] {
                                         Index length = product(row);
                                         bool collides =
                                             rowLoops != 0 && length.isMultipleOf(2048 / bytes);
                                         extents.back() = length + (collides ? 64 / bytes : 0);
                                         return extents;
                                       })
                             .access;
  access.strides.pop_back();
  access.strides.append(getDenseStrides(row));
  return access.through(map);
}

StridedAccess Operands::allocateRows(ArrayRef<unsigned> loops, int64_t length) {
  AffineMap map = AffineMap::getMultiDimMapWithTargets(sizes.size(), loops, b.getContext());
  Indices extents = applyMap(map, task.getLoopCapacity(op));
  extents.push_back(length);
  StridedAccess access = task.allocate(c.elementType, [&] { return extents; }).access;
  access.strides.pop_back();
  return access.through(map);
}

/// A thin tile takes no panel, which would be as long as its cache.
StridedAccess Operands::allocatePanel(ArrayRef<unsigned> loops) {
  auto getSizes = [&] {
    Indices sizes = {c.source == Source::Activations
                         ? selectIfLess(b, c.getRowCount(op), thinRowLimit, 0, 1)
                         : 1};
    for (unsigned loop : loops)
      sizes.push_back(loop == c.n ? panelWidth : op.sizes[loop]);
    return sizes;
  };
  StridedAccess panel = task.allocate(c.elementType, getSizes).access;
  panel.strides.erase(panel.strides.begin());
  return panel.through(AffineMap::getMultiDimMapWithTargets(sizes.size(), loops, b.getContext()));
}

/// The stride of the columns here is that between panels, divided by their width.
StridedAccess Operands::getPacked(unsigned input) {
  PackedLayout layout = c.getLayout(task.kernel, input);
  std::vector<int64_t> shape = layout.getShape();
  BlockArgument weights = task.kernel.findView(op.getOperand(input))->argument;
  StridedAccess access{task.kernel.parameters.getPacked(weights, layout), 0,
                       Indices(sizes.size(), 0)};
  SmallVector<unsigned> loops = c.batch;
  loops.push_back(c.n);
  loops.append(c.depth);
  for (auto [loop, size, stride] :
       llvm::zip(loops, shape, getDenseStrides(Indices(shape.begin(), shape.end()))))
    if (loop == c.n)
      access.strides[loop] = stride / panelWidth;
    else if (input == c.rhs || size != 1)
      access.strides[loop] = stride;
  if (layout.bits == 4 && c.source == Source::CompressedWeights)
    step = 2;
  else if (layout.depthGroup > 1)
    access.strides[c.depth.back()] = layout.bits == 4 ? panelWidth / 2 : panelWidth;
  return access.from(task.getLoopOrigin(op, tile));
}

Value Operands::evaluate(Value scalar, ArrayRef<unsigned> inputs, ValueRange elements) const {
  Block *body = op.generic.getBody();
  IRMapping values;
  for (auto [input, element] : llvm::zip(inputs, elements)) {
    BlockArgument argument = body->getArgument(input);
    values.map(Value(argument), Value(Formula(b, b.getLoc(), element).to(argument.getType())));
  }
  return cloneScalar(b, body, scalar, values,
                     [&](Value captured) { return task.kernel.getScalar(captured); });
}

Value Operands::evaluate(unsigned input, ValueRange elements) const {
  return evaluate(getContractionFactor(op.generic, input), c.getInputs(op, input), elements);
}

Values Operands::evaluateRhs(ValueRange elements) const {
  Values inputs = elements.take_front(rhs.size());
  if (step == 1)
    return {evaluate(c.rhs, inputs)};
  // In 32 bits, since x86 has no shift of bytes, and the factor is going to be that wide.
  Value both = arith::ExtUIOp::create(b, b.getI32Type(), inputs[0]);
  Values factors = {arith::AndIOp::create(b, both, arith::ConstantIntOp::create(b, 15, 32)),
                    arith::ShRUIOp::create(b, both, arith::ConstantIntOp::create(b, 4, 32))};
  for (Value &factor : factors) {
    inputs[0] = factor;
    factor = evaluate(c.rhs, inputs);
  }
  return factors;
}

SmallVector<StridedAccess> Operands::getRhsAt(ArrayRef<Index> point) const {
  auto panels =
      llvm::map_to_vector(rhs, [&](const StridedAccess &whole) { return whole.from(point); });
  if (c.source == Source::Activations)
    return panels;
  for (StridedAccess &panel : panels)
    panel.strides[c.n] = 1;
  panels[0].strides[c.n] = c.microKernel->depthGroup >> (c.microKernel->types.rhs.bits == 4);
  return panels;
}

SmallVector<StridedAccess> Operands::spreadOverStep(const StridedAccess &access) const {
  return llvm::map_to_vector(llvm::seq(step), [&](int64_t k) {
    StridedAccess part = access;
    part.offset = part.offset + part.strides[c.depth.back()] * k;
    part.strides[c.depth.back()] = part.strides[c.depth.back()] * step;
    return part;
  });
}

Indices Operands::getStepSizes(const Index &width) const {
  Indices extents = sizes;
  extents[c.n] = c.source == Source::Activations ? width : panelWidth;
  extents[c.depth.back()] = extents[c.depth.back()] / step;
  return extents;
}

bool Operands::isPanelReady(const Index &width) const {
  if (c.source != Source::Activations)
    return c.hasReadyWeights();
  return rhs[0].strides[c.n] == 1 && width == panelWidth &&
         isa<BlockArgument>(getContractionFactor(op.generic, c.rhs)) &&
         rhs[0].strides[c.depth.back()].estimate(INT64_MAX) <= unpackedStrideLimit;
}

StridedAccess Operands::getPanel(ArrayRef<Index> point, const Index &width) {
  SmallVector<StridedAccess> inputs = getRhsAt(point);
  if (isPanelReady(width))
    return inputs.front();
  SmallVector<unsigned> loops = c.depth;
  loops.push_back(c.n);
  StridedAccess panel = allocatePanel(loops);
  Indices extents = getStepSizes(width);
  // What the spare columns held before might be denormal, which is slow to multiply.
  emitIfLess(b, extents[c.n], panelWidth, [&] {
    Value zero = arith::ConstantOp::create(b, b.getZeroAttr(c.elementType));
    Nest::fill(getStepSizes(panelWidth), zero, panel).select(loops).simplify().emit(b);
  });
  auto expand = [&](ValueRange elements, Nest::LoopIndex) { return evaluateRhs(elements); };
  Nest(extents, inputs, spreadOverStep(panel), expand).select(loops).simplify().emit(b);
  return panel;
}

Nest Operands::getProducts(ArrayRef<Index> point, ArrayRef<Index> extents,
                           const StridedAccess &sums, ArrayRef<unsigned> parallel) {
  SmallVector<StridedAccess> inputs = getRhsAt(point);
  inputs.append(spreadOverStep(lhs.from(point)));
  auto accumulate = [this](ValueRange elements, Nest::LoopIndex) {
    bool isFloat = isa<FloatType>(c.elementType);
    arith::FastMathFlags flags = c.mayFuse ? fusable : arith::FastMathFlags::none;
    auto add = [&](Value x, Value y) -> Value {
      return isFloat ? Value(arith::AddFOp::create(b, x, y, flags))
                     : arith::AddIOp::create(b, x, y);
    };
    // The step's products are added up first, which shortens the chain through the sum.
    Value total;
    for (auto [x, y] : llvm::zip(evaluateRhs(elements), elements.drop_front(rhs.size()))) {
      Value term =
          isFloat ? Value(arith::MulFOp::create(b, x, y, flags)) : arith::MulIOp::create(b, x, y);
      total = total ? add(total, term) : term;
    }
    return Values{add(elements.back(), total)};
  };
  SmallVector<unsigned> loops(parallel);
  loops.append(c.depth);
  return Nest(extents, inputs, sums, accumulate).select(loops).simplify();
}

Value Operands::initialize(ArrayRef<Index> point, const Index &width, const StridedAccess &sums,
                           ArrayRef<unsigned> parallel) {
  Value init = op.getOperand(op.getInit());
  if (Value fill = getFillValue(init))
    return task.kernel.getScalar(fill);
  if (!task.kernel.findView(init))
    return arith::ConstantOp::create(b, b.getZeroAttr(c.elementType));
  Indices extents = sizes;
  extents[c.n] = width;
  Nest::copy(extents, task.getInput(op, op.getInit(), tile).from(point), sums)
      .select(parallel)
      .emit(b);
  return {};
}
