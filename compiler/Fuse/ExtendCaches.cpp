// Updates a cache where it lies. A cache is an input that, with entries added or replaced, is also
// an output: the keys and values of attention, as the caller's tensors or as state.
//
//   %present = tensor.concat dim(2) %past, %new       %room = tensorc.extend 0 into 1 axis 2 ...
//   ... use %present ...                        =>    %full = tensor.insert_slice %new into %room
//   return ..., %present                              ... use (tensor.extract_slice %full) ...
//                                                     return ..., %full
//
// The runtime then leaves the old entries in place if it can, and copies them if it cannot. Legal
// when nothing else reads the input's elements, or those of a step on the way to the output.

#include "compiler/Dialect/Ops.h"
#include "compiler/Fuse/Passes.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Formula.h"
#include "compiler/Support/Generics.h"
#include "compiler/Support/OpKinds.h"
#include "compiler/Support/Remarks.h"
#include "compiler/Support/Signature.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace tensorc {
#define GEN_PASS_DEF_EXTENDCACHESPASS
#include "compiler/Fuse/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

/// The runtime copies a run of entries at a time, which is slower than a kernel for short ones.
static constexpr int64_t entryElementMinimum = 8;

namespace {
/// A generic that is `result[i, ...] = source[f(picks[i]), ...]`, or zeros unless `isValid`.
struct Reorder {
  GenericOp op;
  tensor::ExtractOp extract;
  Value isValid;
};

/// The way from an input to an output.
struct Cache {
  BlockArgument input;
  /// Picks rows of the input, as beam search does.
  std::optional<Reorder> reorder;
  /// The tensor that the old entries are read from.
  Value past;
  /// The concatenation or pad that lengthens it along `axis`; or null.
  Operation *growth = nullptr;
  int64_t axis = 0;
  /// The scatters and insert_slices that follow, in order.
  SmallVector<DestinationStyleOpInterface> updates;
};
} // namespace

static bool hasOneReader(Value tensor) {
  return llvm::count_if(tensor.getUsers(), std::not_fn(llvm::IsaPred<tensor::DimOp>)) == 1;
}

/// Skips the casts that are the only reader of their source.
static Value skipSoleCasts(Value tensor) {
  while (tensor.getDefiningOp<tensor::CastOp>() &&
         hasOneReader(tensor.getDefiningOp()->getOperand(0)))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

/// The axis along which `op` adds entries after those of its first operand.
static std::optional<int64_t> findGrowingAxis(Operation *op) {
  if (auto concat = dyn_cast_or_null<tensor::ConcatOp>(op))
    return concat.getDim();
  auto pad = dyn_cast_or_null<tensor::PadOp>(op);
  if (!pad || !pad.hasZeroLowPad() || !pad.getConstantPaddingValue())
    return std::nullopt;
  SmallVector<OpFoldResult> high = pad.getMixedHighPad();
  if (llvm::count_if(high, isZeroInteger) + 1 != std::ssize(high))
    return std::nullopt;
  return llvm::find_if_not(high, isZeroInteger) - high.begin();
}

static std::optional<Reorder> matchReorder(GenericOp op) {
  if (!op || !isElementwise(op) || op.getNumResults() != 1 || op.getNumDpsInputs() != 1 ||
      !op.getRegionOutputArgs()[0].use_empty())
    return std::nullopt;
  Value element = op.getBody()->getTerminator()->getOperand(0), isValid;
  if (auto select = element.getDefiningOp<arith::SelectOp>();
      select && (matchPattern(select.getFalseValue(), m_PosZeroFloat()) ||
                 matchPattern(select.getFalseValue(), m_Zero()))) {
    element = select.getTrueValue();
    isValid = select.getCondition();
  }
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  auto extract = element.getDefiningOp<tensor::ExtractOp>();
  if (!extract || extract->getParentOp() != op || !extract->hasOneUse() || !maps[1].isIdentity() ||
      maps[0] != maps[1].getMajorSubMap(1) || extract.getIndices().size() != op.getNumLoops())
    return std::nullopt;
  for (auto [axis, index] : llvm::drop_begin(llvm::enumerate(extract.getIndices())))
    if (auto loop = index.getDefiningOp<linalg::IndexOp>(); !loop || loop.getDim() != axis)
      return std::nullopt;
  // Nothing else may depend on the position: neither the row, nor whether it is valid.
  if (size_t(llvm::range_size(op.getBody()->getOps<linalg::IndexOp>())) + 1 != op.getNumLoops() ||
      !llvm::all_of(op.getBody()->getOps<linalg::IndexOp>(),
                    [](linalg::IndexOp index) { return index->hasOneUse(); }))
    return std::nullopt;
  return Reorder{op, extract, isValid};
}

/// What `tensor` is when it has entries: a state is chosen at run time over an empty first value.
static Value skipEmptyAlternative(Value tensor, int64_t axis) {
  auto branch = tensor.getDefiningOp<scf::IfOp>();
  if (!branch || !hasOneReader(tensor))
    return tensor;
  unsigned position = cast<OpResult>(tensor).getResultNumber();
  Value first = skipCasts(branch.thenYield().getOperand(position));
  return cast<ShapedType>(first.getType()).getDimSize(axis) == 0
             ? skipSoleCasts(branch.elseYield().getOperand(position))
             : tensor;
}

/// The input of which `tensor` is a box from the origin, or else `tensor`. The runtime keeps just
/// the box. A concatenation takes one of an operand that may be empty and of other sizes.
static Value skipLeadingBox(Value tensor) {
  auto slice = tensor.getDefiningOp<tensor::ExtractSliceOp>();
  if (!slice || !hasOneReader(tensor) || !slice.hasZeroOffset() || !slice.hasUnitStride() ||
      slice.getType().getRank() != slice.getSourceType().getRank())
    return tensor;
  Value source = skipSoleCasts(slice.getSource());
  return isa<BlockArgument>(source) ? source : tensor;
}

static bool hasLongEntries(Value past, int64_t axis) {
  ArrayRef<int64_t> entry = cast<ShapedType>(past.getType()).getShape().drop_front(axis + 1);
  return axis == 0 || ShapedType::isDynamicShape(entry) ||
         ShapedType::getNumElements(entry) >= entryElementMinimum;
}

static FailureOr<Cache> matchCache(Value output) {
  Cache cache;
  Value tensor = skipSoleCasts(output);
  while (isa_and_nonnull<ScatterOp, tensor::InsertSliceOp>(tensor.getDefiningOp())) {
    auto update = tensor.getDefiningOp<DestinationStyleOpInterface>();
    cache.updates.insert(cache.updates.begin(), update);
    tensor = update.getDpsInits()[0];
    if (!hasOneReader(tensor))
      return failure();
  }
  if (std::optional<int64_t> axis = findGrowingAxis(tensor.getDefiningOp())) {
    cache.growth = tensor.getDefiningOp();
    cache.axis = *axis;
    tensor = cache.growth->getOperand(0);
  }
  cache.past = tensor;
  if ((!cache.growth && cache.updates.empty()) || !hasOneReader(tensor) ||
      !hasLongEntries(tensor, cache.axis))
    return failure();

  tensor = skipLeadingBox(skipSoleCasts(tensor));
  if (cache.axis > 0)
    cache.reorder = matchReorder(tensor.getDefiningOp<GenericOp>());
  if (cache.reorder)
    tensor = skipSoleCasts(cache.reorder->extract.getTensor());
  if (cache.growth)
    tensor = skipEmptyAlternative(tensor, cache.axis);
  cache.input = dyn_cast<BlockArgument>(tensor);
  if (!cache.input || !hasOneReader(cache.input))
    return failure();
  return cache;
}

/// The row of the input that each row of the reordered tensor comes from, or -1 for zeros.
static Value createRows(ImplicitLocOpBuilder &b, Reorder reorder) {
  Value picks = reorder.op.getInputs()[0];
  auto buildBody = [&](OpBuilder &body, Location loc, ValueRange elements) {
    IRMapping copies;
    copies.map(reorder.op.getBody()->getArgument(0), elements[0]);
    for (Operation &op : reorder.op.getBody()->without_terminator())
      if (!isa<linalg::IndexOp>(op) && &op != reorder.extract &&
          !llvm::is_contained(op.getOperands(), reorder.extract.getResult()))
        body.clone(op, copies);
    Formula row(body, loc, copies.lookupOrDefault(reorder.extract.getIndices()[0]));
    if (reorder.isValid)
      row = select(Formula(body, loc, copies.lookupOrDefault(reorder.isValid)), row, -1);
    linalg::YieldOp::create(body, loc, Value(row.to(b.getI64Type())));
  };
  Value init =
      tensor::EmptyOp::create(b, tensor::getMixedSizes(b, b.getLoc(), picks), b.getI64Type());
  SmallVector<AffineMap> maps(2, b.getDimIdentityMap());
  return GenericOp::create(b, init.getType(), picks, init, maps, utils::IteratorType::parallel,
                           buildBody)
      .getResult(0);
}

/// The tensors that `growth` puts after the old entries.
static SmallVector<Value> getNewParts(ImplicitLocOpBuilder &b, const Cache &cache) {
  auto pad = dyn_cast_or_null<tensor::PadOp>(cache.growth);
  if (!pad)
    return cache.growth ? SmallVector<Value>(cache.growth->getOperands().drop_front())
                        : SmallVector<Value>();
  Value filler = pad.getConstantPaddingValue();
  if (filler.getParentRegion() == &pad.getRegion())
    filler.getDefiningOp()->moveBefore(pad);
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), cache.past);
  sizes[cache.axis] = pad.getMixedHighPad()[cache.axis];
  return {createGenericFill(b, b.getLoc(), filler,
                            tensor::EmptyOp::create(b, sizes, filler.getType()))};
}

/// Leaves `tensor` only its readers: its shape is `sizes`.
static void resolveSizes(Value tensor, ValueRange sizes) {
  for (Operation *user : llvm::make_early_inc_range(tensor.getUsers()))
    if (auto dim = dyn_cast<tensor::DimOp>(user); dim && dim.getConstantIndex()) {
      dim.replaceAllUsesWith(sizes[*dim.getConstantIndex()]);
      dim.erase();
    }
}

static void extendCache(const Cache &cache, OpOperand &output) {
  Operation *first = cache.growth ? cache.growth : &*cache.updates.front();
  ImplicitLocOpBuilder b(first->getLoc(), first);
  auto getSize = [&](Value tensor, int64_t axis) {
    return b.createOrFold<tensor::DimOp>(tensor, axis);
  };
  auto type = cast<RankedTensorType>(first->getResult(0).getType());
  SmallVector<Value> parts = getNewParts(b, cache), starts;
  SmallVector<Value> sizes = llvm::map_to_vector(
      llvm::seq(type.getRank()), [&](int64_t axis) { return getSize(cache.past, axis); });
  Value kept = sizes[cache.axis];
  for (Value part : parts) {
    starts.push_back(sizes[cache.axis]);
    sizes[cache.axis] = b.createOrFold<arith::AddIOp>(starts.back(), getSize(part, cache.axis));
  }
  SmallVector<int64_t> roomShape(type.getShape());
  roomShape[cache.axis] = ShapedType::kDynamic;
  Value room = ExtendOp::create(b, type.clone(roomShape), cache.input.getArgNumber(),
                                output.getOperandNumber(), cache.axis, kept,
                                cache.reorder ? createRows(b, *cache.reorder) : Value(), sizes);

  SmallVector<OpFoldResult> origin(type.getRank(), b.getIndexAttr(0));
  SmallVector<OpFoldResult> steps(type.getRank(), b.getIndexAttr(1));
  for (auto [part, start] : llvm::zip(parts, starts)) {
    SmallVector<OpFoldResult> offsets = origin;
    offsets[cache.axis] = getAsOpFoldResult(start);
    room = tensor::InsertSliceOp::create(b, part, room, offsets,
                                         tensor::getMixedSizes(b, b.getLoc(), part), steps);
  }
  Value present = first->getResult(0);
  resolveSizes(present, sizes);
  for (DestinationStyleOpInterface update : cache.updates) {
    present = update->getResult(0);
    resolveSizes(present, sizes);
    b.setInsertionPoint(update);
    auto moved = cast<DestinationStyleOpInterface>(b.clone(*update));
    moved.setDpsInitOperand(0, room);
    moved->getResult(0).setType(room.getType());
    room = moved->getResult(0);
  }
  SmallVector<OpFoldResult> extents;
  for (auto [extent, size] : llvm::zip(type.getShape(), sizes))
    extents.push_back(ShapedType::isDynamic(extent) ? OpFoldResult(size) : b.getIndexAttr(extent));
  present.replaceAllUsesWith(tensor::ExtractSliceOp::create(b, type, room, origin, extents, steps));
  output.set(room);
}

/// A run that fails must leave each state as it was, so a state may only be added to.
static bool wouldOverwriteState(const Cache &cache, const Signature &signature) {
  return !cache.updates.empty() && llvm::any_of(signature.states, [&](const State &state) {
    return state.input == cache.input.getArgNumber();
  });
}

namespace {
struct ExtendCachesPass : tensorc::impl::ExtendCachesPassBase<ExtendCachesPass> {
  void runOnOperation() override {
    FailureOr<Signature> signature = Signature::read(getOperation());
    if (failed(signature))
      return signalPassFailure();
    func::FuncOp function = getModelFunction(getOperation());
    Operation *terminator = function.front().getTerminator();
    eraseDeadOps(function);
    for (OpOperand &output : terminator->getOpOperands()) {
      FailureOr<Cache> cache = matchCache(output.get());
      if (failed(cache) || wouldOverwriteState(*cache, *signature))
        continue;
      int64_t input = cache->input.getArgNumber();
      remarkPassed(output.get().getLoc(), "fuse",
                   "can update '" + signature->inputs[input].name + "' in place");
      extendCache(*cache, output);
      eraseDeadOps(function);
      signature->extendedInputs.push_back(input);
      signature->write(getOperation());
    }
    function.setType(FunctionType::get(&getContext(), function.getArgumentTypes(),
                                       terminator->getOperandTypes()));
  }
};
} // namespace
