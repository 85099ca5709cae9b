#include "compiler/Tile/Contraction.h"

using namespace tensorc;
using linalg::GenericOp;

/// With fewer columns than this, most of each vector would be wasted.
static constexpr int64_t columnMinimum = 3;

/// The free loops of an input that are left after axes were merged.
static SmallVector<unsigned> getWideLoops(const KernelOp &op, unsigned input) {
  return llvm::filter_to_vector(getFreeLoops(op.generic, input),
                                [&](unsigned loop) { return op.sizes[loop] != 1; });
}

static bool isPackable(const Kernel &kernel, const KernelOp &op, unsigned input) {
  const View *view = kernel.findView(op.getOperand(input));
  return view && kernel.getConstantBits(*view) &&
         llvm::all_of(llvm::seq<unsigned>(op.sizes.size()), [&](unsigned loop) {
           return op.sizes[loop].isConstant() || !op.getMap(input).isFunctionOfDim(loop);
         });
}

/// Whether the factor is an input of 16 bits or fewer, widened, and in the range of an `i16`.
static bool isSmallInteger(Value factor, bool allowUnsigned) {
  while (auto widen = factor.getDefiningOp<arith::ExtSIOp>())
    factor = widen.getIn();
  if (auto widen = factor.getDefiningOp<arith::ExtUIOp>())
    return allowUnsigned && isa<BlockArgument>(widen.getIn()) &&
           widen.getIn().getType().isInteger(8);
  return isa<BlockArgument>(factor) &&
         (factor.getType().isInteger(8) || factor.getType().isInteger(16));
}

static Contraction::Source getSource(const Kernel &kernel, const Contraction &c) {
  const KernelOp &op = kernel.ops[c.position];
  if (!llvm::all_of(c.getRhsInputs(op), [&](unsigned i) { return isPackable(kernel, op, i); }))
    return Contraction::Source::Activations;
  Value factor = getContractionFactor(op.generic, c.rhs);
  if (isa<BlockArgument>(factor))
    return Contraction::Source::Weights;
  if (c.elementType.isInteger(32) && isSmallInteger(factor, /*allowUnsigned=*/false) &&
      isSmallInteger(getContractionFactor(op.generic, c.lhs), /*allowUnsigned=*/true))
    return Contraction::Source::IntegerWeights;
  return Contraction::Source::CompressedWeights;
}

static Index getTrips(const KernelOp &op, ArrayRef<unsigned> loops) {
  return product(llvm::map_to_vector(loops, [&](unsigned loop) { return op.sizes[loop]; }));
}

Index Contraction::getRowCount(const KernelOp &op) const {
  return (m ? op.sizes[*m] : 1) * getTrips(op, outerRows);
}

Index Contraction::getDepth(const KernelOp &op) const { return getTrips(op, depth); }

SmallVector<unsigned> Contraction::getRhsInputs(const KernelOp &op) const {
  return llvm::to_vector(llvm::seq(rhs, rhs == 0 ? 1 : op.getInit()));
}

/// The first axis of an input that `loop` indexes.
static size_t findAxis(AffineMap map, unsigned loop) {
  return llvm::find_if(map.getResults(),
                       [&](AffineExpr expr) { return expr.isFunctionOfDim(loop); }) -
         map.getResults().begin();
}

/// The loop along the rows of a register tile: an image's width, or else the one that is likely
/// the longest. Of two dynamic ones that is the inner one, since the outer one is often a batch.
static unsigned chooseRowLoop(const KernelOp &op, unsigned lhs, ArrayRef<unsigned> loops) {
  constexpr int64_t dynamicSizeGuess = 32;
  if (isWindow(op.getMap(lhs)))
    return loops.back();
  auto getRank = [&](unsigned loop) {
    return std::pair(std::min(op.sizes[loop].estimate(dynamicSizeGuess), dynamicSizeGuess),
                     findAxis(op.getMap(lhs), loop));
  };
  return *llvm::max_element(loops, [&](unsigned a, unsigned b) { return getRank(a) < getRank(b); });
}

bool Contraction::canGatherWindows(const Kernel &kernel) const {
  const KernelOp &op = kernel.ops[position];
  return m && !outerRows.empty() && isWindow(op.getMap(lhs)) && !kernel.isProducer &&
         hasReadyWeights() && op.getAxis(*m) && op.getAxis(outerRows.back()) &&
         op.sizes[*m].isConstant();
}

static int64_t getWeightBits(const Kernel &kernel, const Contraction &c) {
  return kernel.getConstantBits(*kernel.findView(kernel.ops[c.position].getOperand(c.rhs)));
}

MicroKernel::Types Contraction::getTypes(const Kernel &kernel, bool isWinograd) const {
  auto sum = MicroKernel::Element::of(elementType);
  if (source != Source::IntegerWeights)
    return {sum, sum, sum};
  return {{false, 16}, {false, isWinograd || getWeightBits(kernel, *this) > 8 ? 16U : 8U}, sum};
}

std::optional<Contraction> Contraction::match(const Kernel &kernel, size_t position) {
  const KernelOp &op = kernel.ops[position];
  GenericOp generic = op.generic;
  Type type = getElementTypeOrSelf(generic.getResult(0));
  if (!isContraction(generic) || type.getIntOrFloatBitWidth() < 32)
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
  c.source = getSource(kernel, c);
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
  }
  return c;
}

/// Whether two rows of B can share their bytes, which they must then share their parameters for.
static bool suitsNibbles(const Kernel &kernel, const Contraction &c) {
  const KernelOp &op = kernel.ops[c.position];
  return getWeightBits(kernel, c) == 4 && op.sizes[c.depth.back()].isMultipleOf(2) &&
         llvm::none_of(llvm::drop_begin(c.getRhsInputs(op)), [&](unsigned input) {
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
  if (input == rhs && source == Source::IntegerWeights) {
    layout.depthGroup = microKernel->depthGroup;
    layout.bits = microKernel->types.rhs.bits;
  } else if (input == rhs && suitsNibbles(kernel, *this)) {
    layout.depthGroup = 2;
    layout.bits = 4;
  }
  llvm::transform(batch, std::back_inserter(layout.batch), getLoop);
  llvm::transform(depth, std::back_inserter(layout.depth), getLoop);
  return layout;
}
