#include "compiler/Tile/Kernel.h"
#include "compiler/Dialect/Attributes.h"

using namespace tensorc;
using linalg::GenericOp;

AffineMap KernelOp::getMap(unsigned operand) const {
  return cast<AffineMapAttr>(generic.getIndexingMaps()[operand]).getValue();
}

std::optional<size_t> KernelOp::getAxis(unsigned loop) const {
  const unsigned *found = llvm::find(axisLoops, loop);
  return found == axisLoops.end() ? std::nullopt : std::optional(found - axisLoops.begin());
}

/// Whether the generic only gives a reduction its first value.
static bool isInitialFill(GenericOp op) {
  return getFillValue(op.getResult(0)) && llvm::all_of(op->getUses(), [](OpOperand &use) {
           return isa<GenericOp>(use.getOwner()) && cast<GenericOp>(use.getOwner()).isDpsInit(&use);
         });
}

/// The tensor.empty or the argument that a result has its shape from.
static Value getOrigin(Value tensor) {
  while (auto op = tensor.getDefiningOp<DestinationStyleOpInterface>())
    tensor = op.getTiedOpOperand(cast<OpResult>(tensor))->get();
  return tensor;
}

Kernel::Kernel(func::FuncOp source, Parameters &parameters, ImplicitLocOpBuilder &b)
    : b(b), parameters(parameters), target(readTarget(source)), source(source),
      entry(b.getBlock()) {
  auto generics = llvm::filter_to_vector(source.getOps<GenericOp>(), std::not_fn(isInitialFill));
  ArrayRef<GenericOp> own = generics;
  if (const GenericOp *window = llvm::find_if(own.drop_front(), hasWindow); window != own.end()) {
    producer.reset(new Kernel(*this, {own.begin(), window}));
    own = {window, own.end()};
  }
  addOps(own);
  for (Value result : source.front().getTerminator()->getOperands())
    addResult(result);
  for (size_t inner = axes.size(); inner-- > 1;)
    if (canMerge(inner - 1))
      merge(inner - 1);
}

Kernel::Kernel(const Kernel &consumer, ArrayRef<GenericOp> generics)
    : b(consumer.b), parameters(consumer.parameters), target(consumer.target), isProducer(true),
      source(consumer.source), entry(consumer.entry) {
  addOps(generics);
}

void Kernel::addOps(ArrayRef<GenericOp> generics) {
  OpGroup group(generics.front());
  for (GenericOp generic : generics.drop_front())
    group.add(generic);
  for (auto [position, generic] : llvm::enumerate(generics))
    addOp(generic, group.getAxisLoops(position));

  auto addView = [&](Value tensor) {
    Operation *origin = tensor.getDefiningOp();
    if (!isa_and_nonnull<GenericOp, tensor::EmptyOp>(origin) ||
        (producer && origin == producer->ops.back().generic))
      views.try_emplace(tensor, makeView(tensor));
  };
  for (GenericOp generic : generics) {
    llvm::for_each(generic->getOperands(), addView);
    generic.walk([&](tensor::ExtractOp extract) { addView(extract.getTensor()); });
  }
}

Value Kernel::getScalar(Value captured) {
  if (auto argument = dyn_cast<BlockArgument>(captured))
    return parameters.getScalar(argument);
  return OpBuilder::atBlockBegin(entry).clone(*captured.getDefiningOp())->getResult(0);
}

Index Kernel::getIndex(OpFoldResult value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return *constant;
  return Index(b, getScalar(cast<Value>(value)));
}

Indices Kernel::getIndices(ArrayRef<OpFoldResult> values) {
  return llvm::map_to_vector<3>(values, [&](OpFoldResult value) { return getIndex(value); });
}

/// The size of an axis, unless it would take a new parameter.
std::optional<Index> Kernel::findSize(Value tensor, int64_t axis) {
  if (auto type = cast<ShapedType>(tensor.getType()); !type.isDynamicDim(axis))
    return type.getDimSize(axis);
  if (auto known = knownSizes.find({tensor, axis}); known != knownSizes.end())
    return known->second;
  if (auto empty = getOrigin(tensor).getDefiningOp<tensor::EmptyOp>())
    return getIndex(empty.getDynamicSize(axis));
  return std::nullopt;
}

Indices Kernel::getSizes(Value tensor) {
  Indices sizes;
  for (int64_t axis : llvm::seq(cast<ShapedType>(tensor.getType()).getRank())) {
    std::optional<Index> size = findSize(tensor, axis);
    sizes.push_back(size ? *size : Index(b, parameters.getSize(cast<BlockArgument>(tensor), axis)));
  }
  return sizes;
}

template <typename SliceOp>
View Kernel::slice(const View &whole, SliceOp op, ArrayRef<Index> offsets) {
  View part = {whole.access.from(offsets), {}, whole.argument};
  part.access.strides.clear();
  llvm::SmallBitVector dropped = op.getDroppedDims();
  for (auto [axis, size, step] : llvm::enumerate(op.getMixedSizes(), op.getMixedStrides()))
    if (!dropped[axis]) {
      part.sizes.push_back(getIndex(size));
      part.access.strides.push_back(whole.access.strides[axis] * getIndex(step));
    }
  return part;
}

View Kernel::makeView(Value tensor) {
  if (auto argument = dyn_cast<BlockArgument>(tensor)) {
    Indices sizes = getSizes(argument);
    return {{{}, 0, getDenseStrides(sizes)}, sizes, argument};
  }
  if (tensor.getDefiningOp<GenericOp>()) {
    Indices sizes = producer->getSizes(tensor);
    return {.access = {{}, 0, getDenseStrides(sizes)}, .sizes = sizes, .isProduced = true};
  }
  View view = makeView(tensor.getDefiningOp()->getOperand(0));
  if (auto extract = tensor.getDefiningOp<tensor::ExtractSliceOp>())
    return slice(view, extract, getIndices(extract.getMixedOffsets()));
  if (auto pad = tensor.getDefiningOp<tensor::PadOp>()) {
    view.padValue = getScalar(pad.getConstantPaddingValue());
    view.low = getIndices(pad.getMixedLowPad());
    view.high = getIndices(pad.getMixedHighPad());
    return view;
  }
  auto expand = cast<tensor::ExpandShapeOp>(tensor.getDefiningOp());
  view.sizes = getIndices(expand.getMixedOutputShape());
  Indices strides;
  for (auto [group, stride] : llvm::zip(expand.getReassociationIndices(), view.access.strides))
    for (const Index &inner : getDenseStrides(ArrayRef(view.sizes).slice(group[0], group.size())))
      strides.push_back(inner * stride);
  strides.resize(view.sizes.size(), 1);
  view.access.strides = strides;
  return view;
}

/// Gives each loop one size, and that size to every axis that it indexes. Strides that are equal
/// then look equal, and sizes are passed once.
void Kernel::addOp(GenericOp generic, ArrayRef<unsigned> axisLoops) {
  KernelOp op{generic, {}, SmallVector<unsigned>(axisLoops)};
  for (auto [loop, staticSize] : llvm::enumerate(generic.getStaticLoopRanges())) {
    SmallVector<std::pair<Value, unsigned>> indexed;
    for (OpOperand &operand : llvm::reverse(generic->getOpOperands()))
      for (auto [axis, expr] : llvm::enumerate(op.getMap(operand.getOperandNumber()).getResults()))
        if (expr == b.getAffineDimExpr(loop))
          indexed.emplace_back(operand.get(), axis);

    std::optional<Index> size;
    if (std::optional<size_t> axis = op.getAxis(loop); axis && !ops.empty())
      size = axes[*axis];
    for (auto [tensor, axis] : indexed)
      if (std::optional<Index> known = findSize(tensor, axis);
          known && (!size || known->isConstant()))
        size = known;
    if (!size) {
      auto [tensor, axis] = indexed.back();
      if (auto argument = dyn_cast<BlockArgument>(tensor)) {
        size = Index(b, parameters.getSize(argument, axis));
      } else {
        View view = makeView(tensor);
        size = view.sizes[axis] + (view.padValue ? view.low[axis] + view.high[axis] : 0);
      }
    }
    for (auto [tensor, axis] : indexed)
      knownSizes.try_emplace({tensor, axis}, *size);
    op.sizes.push_back(*size);
  }
  for (OpResult result : generic.getResults())
    for (auto [axis, expr] :
         llvm::enumerate(generic.getIndexingMapMatchingResult(result).getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(expr))
        knownSizes[{result, axis}] = op.sizes[loop.getPosition()];
  if (ops.empty())
    axes = llvm::map_to_vector<3>(axisLoops, [&](unsigned loop) { return op.sizes[loop]; });
  ops.push_back(op);
}

void Kernel::addResult(Value result) {
  auto insert = result.getDefiningOp<tensor::InsertSliceOp>();
  Indices sizes = getSizes(insert ? insert.getDest() : result);
  Value buffer = parameters.addOutput(getOrigin(result), /*updates=*/bool(insert));
  if (!insert) {
    views[result] = {{buffer, 0, getDenseStrides(sizes)}, sizes};
    return;
  }
  // Convolutions take long to compile, and many differ only in their place in a concatenation.
  Indices offsets = getIndices(insert.getMixedOffsets());
  if (hasWindow(ops.front().generic) && isContraction(ops.front().generic))
    for (auto [whole, part, offset] : llvm::zip(sizes, insert.getStaticSizes(), offsets))
      if (whole.isConstant() && offset.isConstant() && whole != part) {
        whole = Index(b, parameters.getSetting(*whole.getConstant()));
        offset = Index(b, parameters.getSetting(*offset.getConstant()));
      }
  views[insert.getSource()] = slice({{buffer, 0, getDenseStrides(sizes)}, sizes}, insert, offsets);
}

const View *Kernel::findView(Value tensor) const {
  auto found = views.find(tensor);
  return found == views.end() ? nullptr : &found->second;
}

std::optional<StridedAccess> Kernel::findAccess(const KernelOp &op, unsigned operand) const {
  GenericOp generic = op.generic;
  int64_t result = operand - generic.getNumDpsInputs();
  const View *view = findView(result < 0 ? op.getOperand(operand) : generic.getResult(result));
  return view ? std::optional(view->access.through(op.getMap(operand))) : std::nullopt;
}

StridedAccess Kernel::open(const View &view) {
  StridedAccess access = view.access;
  if (view.argument)
    access.buffer = parameters.getInput(view.argument);
  return access;
}

bool Kernel::isConstant(const View &view) const {
  return view.argument && !view.padValue && view.access.offset.isConstant() &&
         llvm::all_of(llvm::concat<const Index>(view.sizes, view.access.strides),
                      std::mem_fn(&Index::isConstant)) &&
         func::FuncOp(source).getArgAttr(view.argument.getArgNumber(), constantArgumentName);
}

Index Kernel::getRowElements() const {
  Index elements = 1;
  for (const KernelOp &op : ops) {
    Index trips = 1;
    for (auto [loop, size] : llvm::enumerate(op.sizes))
      if (!op.getAxis(loop))
        trips = trips * size;
    elements = max(elements, trips);
  }
  return elements;
}

bool Kernel::canMerge(size_t outer) const {
  for (const KernelOp &op : ops) {
    unsigned first = op.axisLoops[outer], second = op.axisLoops[outer + 1];
    auto isIndexed = [&](linalg::IndexOp index) {
      return index.getDim() == first || index.getDim() == second ? WalkResult::interrupt()
                                                                 : WalkResult::advance();
    };
    if (op.generic->walk(isIndexed).wasInterrupted())
      return false;
    for (unsigned operand : llvm::seq(op.generic->getNumOperands())) {
      // A window is staged axis by axis, so its axes must keep their meaning.
      AffineMap map = op.getMap(operand);
      if (isWindow(map) && (map.isFunctionOfDim(first) || map.isFunctionOfDim(second)))
        return false;
      std::optional<StridedAccess> access = findAccess(op, operand);
      if (access && access->strides[first] != access->strides[second] * axes[outer + 1])
        return false;
    }
  }
  return true;
}

void Kernel::merge(size_t outer) {
  axes[outer + 1] = axes[outer] * axes[outer + 1];
  for (KernelOp &op : ops) {
    op.sizes[op.axisLoops[outer]] = 1;
    op.sizes[op.axisLoops[outer + 1]] = axes[outer + 1];
    op.axisLoops.erase(op.axisLoops.begin() + outer);
  }
  axes.erase(axes.begin() + outer);
}
