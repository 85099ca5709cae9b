#include "compiler/Tile/Contraction.h"

#include "compiler/Support/Dequantization.h"
#include "compiler/Support/Winograd.h"
#include "compiler/Tile/ExactHalves.h"
#include "mlir/IR/Matchers.h"

using namespace tensorc;
using linalg::GenericOp;
using Element = MicroKernel::Element;
using Source = Contraction::Source;

/// With fewer columns than this, most of each vector would be wasted.
static constexpr int64_t columnMinimum = 3;

/// The free loops of an input that are left after axes were merged.
static SmallVector<unsigned> getWideLoops(const KernelOp &op, unsigned input) {
  return llvm::filter_to_vector(getFreeLoops(op.generic, input),
                                [&](unsigned loop) { return op.sizes[loop] != 1; });
}

static SmallVector<unsigned> getReductionLoops(const KernelOp &op) {
  SmallVector<unsigned> loops;
  op.generic.getReductionDims(loops);
  return loops;
}

static bool isPackable(const Kernel &kernel, const KernelOp &op, unsigned input) {
  const View *view = kernel.findView(op.getOperand(input));
  return view && kernel.isConstant(*view) &&
         llvm::all_of(llvm::seq<unsigned>(op.sizes.size()), [&](unsigned loop) {
           return op.sizes[loop].isConstant() || !op.getMap(input).isFunctionOfDim(loop);
         });
}

std::optional<Element> Contraction::getStoredType(const KernelOp &op, unsigned input) const {
  Value factor = getContractionFactor(op.generic, input);
  while (isa_and_nonnull<arith::ExtSIOp, arith::ExtFOp>(factor.getDefiningOp()))
    factor = factor.getDefiningOp()->getOperand(0);
  auto zeroExtension = factor.getDefiningOp<arith::ExtUIOp>();
  if (zeroExtension)
    factor = zeroExtension.getIn();
  if (!isa<BlockArgument>(factor) || factor.getType().isInteger(1))
    return std::nullopt;
  return zeroExtension ? Element{Element::Unsigned, factor.getType().getIntOrFloatBitWidth()}
                       : Element::of(factor.getType());
}

/// Whether A and B are bytes or nibbles whose parameters stay the same along the last reduction.
/// Packing can change the signedness of B, since its zero point is taken out of each block's sum.
static bool suitsBlocks(const KernelOp &op, const Contraction &c, const MicroKernel &candidate) {
  auto a = Dequantization::match(getContractionFactor(op.generic, c.lhs));
  auto w = Dequantization::match(getContractionFactor(op.generic, c.rhs));
  const Index &length = op.sizes[c.depth.back()];
  if (!a || !w || a->isUnsigned || a->bits != 8 || a->zero || a->bias != 0 ||
      a->steps.getArgNumber() != c.lhs || w->steps.getArgNumber() != c.rhs ||
      hasWindow(op.generic) || !c.elementType.isF32() || length.estimate(INT64_MAX) > INT16_MAX)
    return false;
  return candidate.types.lhs.holds({Element::Signed, 8}) && candidate.types.rhs.bits == w->bits &&
         length.isMultipleOf(candidate.getStepDepth()) &&
         llvm::none_of(llvm::seq(2U, op.getInit()), [&](unsigned parameter) {
           return op.getMap(parameter).isFunctionOfDim(c.depth.back());
         });
}

static bool isAllowed(Precision precision, Element type) {
  return precision != Precision::F32 &&
         type == Element{precision == Precision::Bf16 ? Element::BFloat : Element::Float, 16};
}

bool Contraction::suits(const Kernel &kernel, const MicroKernel &candidate, bool isWinograd) const {
  const KernelOp &op = kernel.ops[position];
  const MicroKernel::Types &types = candidate.types;
  Element sum = Element::of(elementType), half{Element::Signed, 16};
  if (source == Source::ScaledBlocks)
    return suitsBlocks(op, *this, candidate);
  if (types.sum != sum)
    return false;
  std::optional<Element> a = getStoredType(op, lhs), w = getStoredType(op, rhs);
  if (candidate.crossesPairs())
    return source == Source::Weights && w == sum && m && batch.empty() && !isWinograd &&
           !skipsPadding && !kernel.target.strictMath;
  if (source == Source::IntegerWeights && isWinograd)
    return types.lhs == half && types.rhs == half;
  if (source == Source::IntegerWeights)
    return a && types.lhs.holds(*a) && types.rhs == w && types.rhs != sum;
  if (source == Source::Weights && !isWinograd && isAllowed(kernel.target.precision, types.rhs))
    return w == sum || w == types.rhs;
  return types.lhs == sum && types.rhs == sum && (source != Source::Weights || w == sum);
}

/// The first of the sources for which the target has a micro-kernel.
static Source chooseSource(const Kernel &kernel, Contraction c) {
  const KernelOp &op = kernel.ops[c.position];
  if (!llvm::all_of(c.getInputs(op, c.rhs), [&](unsigned i) { return isPackable(kernel, op, i); }))
    return Source::Activations;
  SmallVector<const MicroKernel *> candidates = MicroKernel::list(kernel.target, c.mayFuse);
  for (Source source : {Source::Weights, Source::IntegerWeights, Source::ScaledBlocks}) {
    c.source = source;
    if ((source != Source::IntegerWeights || c.elementType.isInteger()) &&
        llvm::any_of(candidates, [&](const MicroKernel *one) { return c.suits(kernel, *one); }))
      return source;
  }
  return Source::CompressedWeights;
}

static Index getTrips(const KernelOp &op, ArrayRef<unsigned> loops) {
  return product(llvm::map_to_vector(loops, [&](unsigned loop) { return op.sizes[loop]; }));
}

SmallVector<unsigned> Contraction::getLhsLoops() const {
  SmallVector<unsigned> loops = batch;
  loops.append(outerRows);
  if (m)
    loops.push_back(*m);
  loops.append(depth);
  return loops;
}

Index Contraction::getRowCount(const KernelOp &op) const {
  return (m ? op.sizes[*m] : 1) * getTrips(op, outerRows);
}

Index Contraction::getDepth(const KernelOp &op) const { return getTrips(op, depth); }

/// The first axis of an input that `loop` indexes.
static size_t findAxis(AffineMap map, unsigned loop) {
  return llvm::find_if(map.getResults(),
                       [&](AffineExpr expr) { return expr.isFunctionOfDim(loop); }) -
         map.getResults().begin();
}

/// The loop along the rows of a register tile: an image's width, or else the one that is likely
/// the longest. Of two dynamic ones that is the inner one. The first axis is often a batch of 1.
static unsigned chooseRowLoop(const KernelOp &op, unsigned lhs, ArrayRef<unsigned> loops) {
  constexpr int64_t dynamicSizeGuess = 32, batchGuess = 4;
  if (isWindow(op.getMap(lhs)))
    return loops.back();
  auto getRank = [&](unsigned loop) {
    size_t axis = findAxis(op.getMap(lhs), loop);
    int64_t size = op.sizes[loop].estimate(axis == 0 ? batchGuess : dynamicSizeGuess);
    return std::pair(std::min(size, dynamicSizeGuess), axis);
  };
  return *llvm::max_element(loops, [&](unsigned a, unsigned b) { return getRank(a) < getRank(b); });
}

bool Contraction::canStoreAs(const Kernel &kernel, ArrayRef<func::CallOp> calls,
                             FloatType half) const {
  const KernelOp &op = kernel.ops[position];
  Element single{Element::Float, 32};
  return source != Source::Activations && !hasWindow(op.generic) &&
         getStoredType(op, rhs) == single && microKernel->types.rhs == single && !calls.empty() &&
         llvm::all_of(calls, [&](func::CallOp call) {
           FailureOr<ConstantData> weights = findWeights(kernel, call);
           return succeeded(weights) && fitsExactly(weights->getBytes(), half);
         });
}

FailureOr<ConstantData> Contraction::findWeights(const Kernel &kernel, func::CallOp call) const {
  BlockArgument argument = kernel.findView(kernel.ops[position].getOperand(rhs))->argument;
  ElementsAttr weights = getConstantTensor(call.getOperand(argument.getArgNumber()));
  return weights ? ConstantData::get(weights) : FailureOr<ConstantData>();
}

bool Contraction::canGatherWindows(const Kernel &kernel) const {
  const KernelOp &op = kernel.ops[position];
  return m && !outerRows.empty() && isWindow(op.getMap(lhs)) && !kernel.isProducer &&
         hasReadyWeights() && op.getAxis(*m) && op.getAxis(outerRows.back()) &&
         op.sizes[*m].isConstant();
}

bool Contraction::canSkipPadding(const Kernel &kernel) const {
  const KernelOp &op = kernel.ops[position];
  const View *image = kernel.findView(op.getOperand(lhs));
  if (!m || !image || !image->padValue || image->isProduced || source != Source::Weights ||
      !matchPattern(image->padValue, m_AnyZeroFloat()) || getInputs(op, lhs).size() != 1 ||
      getStoredType(op, lhs) != microKernel->types.lhs || microKernel->depthGroup > 1)
    return false;
  return llvm::all_of(llvm::enumerate(op.getMap(lhs).getResults()), [&](auto axis) {
    return !image->isPadded(axis.index()) || !axis.value().isFunctionOfDim(depth.back());
  });
}

std::optional<unsigned> tensorc::findDotLoop(const Kernel &kernel, const KernelOp &op) {
  constexpr int64_t columnMaximum = 4, lengthMinimum = 16;
  if (!isContraction(op.generic) || op.getInit() != 2 || kernel.target.strictMath ||
      !isa<BlockArgument>(getContractionFactor(op.generic, 0)) ||
      !isa<BlockArgument>(getContractionFactor(op.generic, 1)) || !isPackable(kernel, op, 1) ||
      getStaticTrips(op.generic, getFreeLoops(op.generic, 1)) > columnMaximum)
    return std::nullopt;
  std::optional<StridedAccess> a = kernel.findAccess(op, 0);
  for (unsigned loop : llvm::seq<unsigned>(op.sizes.size()))
    if (a && a->strides[loop] == 1 && !op.getMap(op.getInit()).isFunctionOfDim(loop) &&
        op.sizes[loop].estimate(0) >= lengthMinimum &&
        llvm::is_contained(op.getMap(0).getResults(), kernel.b.getAffineDimExpr(loop)) &&
        op.getMap(1).isFunctionOfDim(loop) &&
        getStaticTrips(op.generic, getReductionLoops(op)) >= 4 * lengthMinimum)
      return loop;
  return std::nullopt;
}

bool tensorc::hasOneVectorOfFilters(const Kernel &kernel, const KernelOp &op) {
  if (!isContraction(op.generic) || op.getInit() != 2 || isChannelwise(op.generic) ||
      !isPackable(kernel, op, 1) || kernel.isProducer ||
      !llvm::all_of(op.generic.getBody()->getArgumentTypes(), std::mem_fn(&Type::isF32)))
    return false;
  SmallVector<unsigned> loops = getWideLoops(op, 1);
  if (loops.size() != 1 || op.axisLoops.empty() || loops[0] != op.axisLoops.back())
    return false;
  // Long sums hide the calls of a micro-kernel, and Winograd's method gains more where it applies.
  int64_t termLimit = hasWindow(op.generic) ? 256 : 128;
  int64_t filters = op.sizes[loops[0]].estimate(0);
  int64_t terms = getTrips(op, getReductionLoops(op)).estimate(INT64_MAX);
  // A vector that is not full needs masks.
  const KernelOp &last = kernel.ops.back();
  std::optional<StridedAccess> result = kernel.findAccess(last, last.getInit());
  bool storesVectors = result && result->strides[last.axisLoops.back()] == 1;
  bool isGrouped = llvm::any_of(ArrayRef(op.axisLoops).drop_back(),
                                [&](unsigned loop) { return op.getMap(1).isFunctionOfDim(loop); });
  return filters >= columnMinimum &&
         (llvm::isPowerOf2_64(filters) || filters == columnMinimum || storesVectors) &&
         filters <= kernel.target.getVectorBytes() / 4 && terms <= termLimit &&
         (isGrouped || !hasWindow(op.generic) || filters < winogradChannelMinimum ||
          terms < 9 * winogradChannelMinimum);
}

std::optional<Contraction> Contraction::match(const Kernel &kernel, size_t position) {
  const KernelOp &op = kernel.ops[position];
  GenericOp generic = op.generic;
  Type type = getElementTypeOrSelf(generic.getResult(0));
  if (!isContraction(generic) || type.getIntOrFloatBitWidth() < 32 || isChannelwise(generic) ||
      findDotLoop(kernel, op))
    return std::nullopt;

  AffineMap written = op.getMap(op.getInit());
  // B owns the result's last axis, so that results are stored in vectors.
  std::array free = {getWideLoops(op, 0), getWideLoops(op, 1)};
  auto getLastAxis = [&](unsigned input) -> int64_t {
    if (free[input].empty() || isWindow(op.getMap(input)) ||
        op.sizes[free[input].back()].estimate(columnMinimum) < columnMinimum)
      return -1;
    return *written.getResultPosition(getAffineDimExpr(free[input].back(), type.getContext()));
  };
  unsigned rhs = op.getInit() > 2 || getLastAxis(1) >= getLastAxis(0), lhs = 1 - rhs;
  if (getLastAxis(rhs) < 0)
    return std::nullopt;

  Contraction c{.position = position,
                .lhs = lhs,
                .rhs = rhs,
                .n = free[rhs].back(),
                .elementType = type,
                .mayFuse = mayFuseProduct(generic)};
  if (!free[lhs].empty()) {
    c.m = chooseRowLoop(op, lhs, free[lhs]);
    llvm::erase(free[lhs], *c.m);
  }
  c.outerRows = free[lhs];
  for (unsigned loop : llvm::seq<unsigned>(op.sizes.size()))
    if (op.sizes[loop] != 1 && loop != c.m && loop != c.n && !llvm::is_contained(c.outerRows, loop))
      (written.isFunctionOfDim(loop) ? c.batch : c.depth).push_back(loop);
  llvm::sort(c.depth, [&](unsigned first, unsigned second) {
    return std::pair(findAxis(op.getMap(lhs), first), first) <
           std::pair(findAxis(op.getMap(lhs), second), second);
  });
  if (c.depth.empty() || llvm::any_of(llvm::concat<unsigned>(c.batch, c.depth), [&](unsigned loop) {
        return !op.getMap(rhs).isFunctionOfDim(loop);
      }))
    return std::nullopt;
  c.source = chooseSource(kernel, c);
  // With one row, each element of B is used once: packing it at run time would double the work.
  if (!c.m && c.source == Source::Activations)
    return std::nullopt;
  return c;
}

std::optional<Contraction> Contraction::read(const Kernel &kernel, size_t position) {
  auto gemm = kernel.ops[position].generic->getAttrOfType<GemmAttr>(gemmName);
  std::optional<Contraction> c = gemm ? match(kernel, position) : std::nullopt;
  if (c) {
    c->microKernel = MicroKernel::find(gemm.getMicroKernel());
    c->blockDepth = gemm.getBlockDepth();
    c->gathersWindows = gemm.getGathersWindows();
    c->skipsPadding = gemm.getSkipsPadding();
    c->findsOutliers = gemm.getFindsOutliers();
    c->storedAs = gemm.getStoredAs();
    if (c->storedAs && c->source == Source::Weights)
      c->source = Source::CompressedWeights;
  }
  return c;
}

/// Whether two rows of B can share their bytes, which they must then share their parameters for.
static bool suitsNibbles(const Kernel &kernel, const Contraction &c) {
  const KernelOp &op = kernel.ops[c.position];
  return isNibble(op.generic.getBody()->getArgument(c.rhs)) &&
         op.sizes[c.depth.back()].isMultipleOf(2) &&
         llvm::none_of(llvm::drop_begin(c.getInputs(op, c.rhs)), [&](unsigned input) {
           return op.getMap(input).isFunctionOfDim(c.depth.back());
         });
}

PackedLayout Contraction::getLayout(const Kernel &kernel, unsigned input) const {
  const KernelOp &op = kernel.ops[position];
  StridedAccess access = *kernel.findAccess(op, input);
  // A parameter has one value along a loop that it does not depend on, but fills every column.
  auto getLoop = [&](unsigned loop) {
    int64_t stride = *access.strides[loop].getConstant();
    bool isShared = input != rhs && loop != n && stride == 0;
    return StridedLoop{isShared ? 1 : *op.sizes[loop].getConstant(), stride};
  };
  PackedLayout layout{.offset = *access.offset.getConstant(),
                      .columns = getLoop(n),
                      .width = microKernel->panelWidth};
  if (const MicroKernel::Types &types = microKernel->types;
      input == rhs && types.rhs != types.sum) {
    layout.depthGroup = microKernel->depthGroup;
    layout.groups = microKernel->groups;
    layout.bits = types.rhs.bits;
    if (source == Source::ScaledBlocks &&
        Dequantization::match(getContractionFactor(op.generic, rhs))->isUnsigned !=
            (types.rhs.kind == Element::Unsigned))
      layout.conversion = PackedLayout::Conversion::FlipSign;
    else if (types.rhs.kind >= Element::Float)
      layout.conversion = types.rhs.kind == Element::Float ? PackedLayout::Conversion::ToF16
                                                           : PackedLayout::Conversion::ToBf16;
    if (microKernel->mayOverflow() && !findsOutliers)
      layout.part = PackedLayout::Part::Fitting;
  } else if (microKernel->crossesPairs()) {
    layout.conversion = PackedLayout::Conversion::Balance;
  } else if (storedAs) {
    layout.bits = 16;
    layout.conversion =
        storedAs.isF16() ? PackedLayout::Conversion::ToF16 : PackedLayout::Conversion::ToBf16;
  } else if (input == rhs && suitsNibbles(kernel, *this)) {
    layout.depthGroup = 2;
    layout.bits = 4;
  }
  llvm::transform(batch, std::back_inserter(layout.batch), getLoop);
  llvm::transform(depth, std::back_inserter(layout.depth), getLoop);
  return layout;
}
