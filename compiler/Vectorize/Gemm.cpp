// Loops a micro-kernel's register tile over the rows and columns of a batch-reduce matmul.
//
// A short epilogue is applied to full tiles while they are in registers. Everything else calls
// functions that know no epilogue, and leaves the sums in scratch memory for it: the rows that are
// left over, and long epilogues, which would spill. A product that is long enough to hide a call is
// itself a function, for all that differ from it only in sizes.

#include "compiler/Vectorize/Gemm.h"

#include "compiler/Support/Constants.h"
#include "compiler/Vectorize/GemmStep.h"
#include "compiler/Vectorize/Loops.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace tensorc;

static constexpr int64_t depthUnroll = 4, shortDepth = 16;
static constexpr int64_t shortEpilogueOps = 10;
static constexpr int64_t thinRows = 3, thinLeadBytes = 4096;
/// In place of a number of rows: fewer than the micro-kernel's, known at run time.
static constexpr int64_t anyRows = 0;

/// The tiles share the fetching of the next panel. Unless it is compressed, one tile takes at most
/// half.
static int64_t getLeastSharers(const Gemm &gemm) {
  return gemm.microKernel->types.rhs.bits > gemm.b.getElementType().getIntOrFloatBitWidth() ? 1 : 2;
}

/// Where in B to prefetch: `step` elements further for each k of each register tile.
struct GemmEmitter::Prefetch {
  Index offset, step;
};

Gemm::Gemm(ImplicitLocOpBuilder &builder, linalg::BatchReduceMatmulOp op) {
  auto chosen = op->getAttrOfType<GemmAttr>(gemmName);
  streams = chosen.getStreams();
  microKernel = MicroKernel::find(chosen.getMicroKernel());
  Indices sizes;
  std::tie(a, sizes) = StridedAccess::ofView(builder, op.getInputs()[0]);
  taps = sizes[0];
  rows = sizes[1];
  depth = sizes[2];
  std::tie(b, sizes) = StridedAccess::ofView(builder, op.getInputs()[1]);
  columns = *sizes[2].getConstant();
  c = StridedAccess::ofView(builder, op.getOutputs()[0]).first;
  if (microKernel->depthGroup > 1) {
    int64_t groups = microKernel->groups;
    depth = std::exchange(taps, 1) / groups;
    a.strides = {0, a.strides[1], a.strides[0] * groups};
    b.strides = {0, b.strides[0] * groups, b.strides[2]};
  } else {
    depth = depth / microKernel->groups;
    a.strides[2] = a.strides[2] * microKernel->groups;
    b.strides[1] = b.strides[1] * microKernel->groups;
  }
}

bool GemmEmitter::isScratch(const StridedAccess &access) const {
  return shared.getOrigin(access.buffer).getDefiningOp<memref::AllocOp>();
}

/// Asks for the lines that the epilogue will read and write in one row. A panel is a single line
/// wide, which the processor's own prefetchers do not follow.
void GemmEmitter::prefetchRow(ImplicitLocOpBuilder &b, const Computation &epilogue,
                              const Index &row, const Index &column) const {
  for (const StridedAccess &access :
       llvm::concat<const StridedAccess>(epilogue.inputs, epilogue.outputs))
    if (access.strides[0] != 0 && access.strides[1] == 1 && !isScratch(access))
      memref::PrefetchOp::create(b, access.buffer, access.getOffsetAt({row, column}).toValue(b),
                                 /*isWrite=*/false, /*localityHint=*/3, /*isDataCache=*/true);
}

/// Asks for what so many steps read of a panel, or for an even share of that.
static void prefetchSteps(ImplicitLocOpBuilder &b, const Gemm &gemm, const Index &offset,
                          int64_t steps, int64_t sharers) {
  const MicroKernel &kernel = *gemm.microKernel;
  int64_t line = 512 / gemm.b.getElementType().getIntOrFloatBitWidth();
  int64_t elements = kernel.panelWidth * kernel.getStepDepth() >> (kernel.types.rhs.bits == 4);
  for (int64_t first = 0; first < steps * elements / sharers; first += line)
    memref::PrefetchOp::create(b, gemm.b.buffer, (offset + first).toValue(b), /*isWrite=*/false,
                               /*localityHint=*/2, /*isDataCache=*/true);
}

/// Asks for as much of the tile after the next as so many steps read of this one. A processor does
/// not see that its interleaved rows of A are one run of memory.
static void prefetchRows(ImplicitLocOpBuilder &b, const StridedAccess &a, const Index &k,
                         int64_t steps, int64_t rows) {
  for (int64_t step = 0; step < steps; step += 2)
    memref::PrefetchOp::create(b, a.buffer,
                               a.getOffsetAt({0, 2 * rows, (k + step) * rows}).toValue(b),
                               /*isWrite=*/false, /*localityHint=*/2, /*isDataCache=*/true);
}

/// The steps in one trip of a tile's loop.
static int64_t getUnroll(const Target &target, const MicroKernel &kernel, int64_t rows,
                         int64_t columns) {
  // V8 loads all that an iteration reads before it multiplies, so a second step would spill. So
  // does LLVM, with the neighbouring elements of A, where the sums fill most of 32 registers. It
  // may also load wide rows of B backwards, which the processor's prefetchers do not follow.
  int64_t registers = rows * columns * kernel.types.sum.bits / (8 * target.getVectorBytes());
  if (target.has("simd128") || registers > 12 || kernel.isWide() || kernel.crossesPairs())
    return 1;
  // LLVM reorders long runs of integer sums until they spill. Their additions take one cycle
  // anyway.
  return kernel.types.sum.kind == MicroKernel::Element::Float ? depthUnroll
         : kernel.groups > 1                                  ? 1
                                                              : 2;
}

/// The sums of the tile whose first row and column are `corner`: a vector for each row.
Values GemmEmitter::emitSums(ImplicitLocOpBuilder &b, const Gemm &gemm, const Prefetch &prefetch,
                             const Lanes &lanes, ArrayRef<Index> corner, ValueRange initial) {
  const MicroKernel &kernel = *gemm.microKernel;
  int64_t rows = std::ssize(initial), unroll = getUnroll(target, kernel, rows, lanes.count);
  // A tile of few rows has too few sums to keep the multipliers busy, so it keeps several sets.
  int64_t sets = target.strictMath || unroll < depthUnroll ? 1 : rows == 1 ? 4 : rows <= 3 ? 2 : 1;
  Values sums(initial);
  sums.append((sets - 1) * rows, arith::ConstantOp::create(b, b.getZeroAttr(sums[0].getType())));
  // A thin tile waits for its own panel. Measured: only a compressed one also gains by the next.
  bool isThin = rows <= thinRows && rows < kernel.rows;
  int64_t sharers = getLeastSharers(gemm);
  bool isShort = gemm.depth.estimate(INT64_MAX) <= shortDepth && kernel.getStepDepth() == 1;
  int64_t lead = thinLeadBytes / getElementBytes(gemm.b.getElementType());
  // Text that was tiled for one CPU may be compiled on for another.
  bool isNative = kernel.runsOn(target);
  bool isPaired = isNative && kernel.pairsRows();
  if (isPaired)
    sums = pairRows(b, sums);
  Index whole = gemm.depth - gemm.depth % unroll;
  sums = emitLoop(b, 0, gemm.taps, 1, sums, [&](const Index &tap, ValueRange before) {
    StridedAccess left = gemm.a.from({tap, corner[0], 0}), right = gemm.b.from({tap, 0, corner[1]});
    Index ahead = prefetch.offset + tap * gemm.depth * prefetch.step;
    auto emitSteps = [&](int64_t count) {
      return [&, count](const Index &k, ValueRange current) {
        Values next(current);
        StridedAccess leftAtK = left.from({0, 0, k}), rightAtK = right.from({0, k, 0});
        if (gemm.streams && (!isThin || sharers == 1) && !isShort)
          prefetchSteps(b, gemm, ahead + k * prefetch.step, count, sharers);
        if (gemm.streams && !isThin && gemm.taps == 1 && kernel.getStepDepth() == 1)
          prefetchRows(b, left, k, count, rows);
        if (gemm.streams && isThin)
          prefetchSteps(b, gemm, rightAtK.offset + lead, count, 1);
        for (int64_t i = 0; i < count; ++i) {
          StepEmitter step(b, kernel, leftAtK.from({0, 0, i}), rightAtK.from({0, i, 0}),
                           lanes.count);
          if (isPaired)
            step.emitPaired(rows, next);
          else
            step.emit(isNative, MutableArrayRef(next).slice(i % sets * rows, rows));
        }
        return next;
      };
    };
    Values after = emitLoop(b, 0, whole, unroll, before, emitSteps(unroll));
    return emitLoop(b, whole, gemm.depth, 1, after, emitSteps(1), depthUnroll);
  });
  if (isPaired)
    return unpairRows(b, sums, rows);
  for (int64_t i = rows; i < std::ssize(sums); ++i)
    sums[i % rows] = arith::AddFOp::create(b, sums[i % rows], sums[i]);
  sums.truncate(rows);
  return sums;
}

void GemmEmitter::emitTiles(ImplicitLocOpBuilder &b, const Gemm &gemm, const Prefetch &prefetch,
                            int64_t tileRows, const Index &end, const Computation *epilogue) {
  Type element = gemm.c.getElementType();
  Lanes lanes(b, target, /*loop=*/1, std::min(gemm.columns, gemm.microKernel->columns));
  emitLoop(b, 0, end / tileRows, 1, [&](const Index &tile) {
    Index first = tile * tileRows;
    Prefetch own = {prefetch.offset + tile * gemm.taps * gemm.depth * prefetch.step, prefetch.step};
    emitLoop(b, 0, gemm.columns, lanes.count, [&](const Index &column) {
      StridedAccess c = gemm.c.from({first, column});
      Values sums;
      for (int64_t row = 0; row < tileRows; ++row)
        sums.push_back(gemm.startsAtZero
                           ? lanes.spread(arith::ConstantOp::create(b, b.getZeroAttr(element)))
                           : lanes.load(c, {row, 0}));
      for (int64_t row = 0; epilogue && row < tileRows; ++row)
        prefetchRow(b, *epilogue, first + row, column);
      sums = emitSums(b, gemm, own, lanes, {first, column}, sums);
      for (auto [row, sum] : llvm::enumerate(sums))
        if (epilogue)
          lanes.run(*epilogue, {first + int64_t(row), column}, sum);
        else
          lanes.store(sum, c, {int64_t(row), 0});
    });
  });
}

static std::string getName(const Gemm &gemm, const Twine &rows) {
  return llvm::formatv("gemm_{0}_{1}x{2}{3}",
                       llvm::join(llvm::split(gemm.microKernel->name, '-'), "_"), rows.str(),
                       gemm.columns, gemm.startsAtZero ? "" : "_onto");
}

void GemmEmitter::emitCall(ImplicitLocOpBuilder &b, const Gemm &gemm, const Prefetch &prefetch,
                           int64_t tileRows, const Index &begin, const Index &end) {
  int64_t fullRows = gemm.microKernel->rows;
  Gemm part = gemm;
  Prefetch ahead = prefetch;
  part.a = gemm.a.from({0, begin, 0});
  part.c = gemm.c.from({begin, 0});
  part.rows = end - begin;
  ahead.offset = ahead.offset + begin / fullRows * gemm.taps * gemm.depth * ahead.step;

  // The function is specialised for what is usual, and takes the rest as arguments.
  SharedCall call;
  call.name = getName(gemm, Twine(tileRows));
  for (StridedAccess *access : {&part.a, &part.b, &part.c})
    call.pass(access->buffer);
  auto vary = [&](bool varies, StringRef suffix, std::initializer_list<Index *> indices) {
    if (!varies)
      return;
    call.name += suffix;
    for (Index *index : indices)
      call.pass(*index);
  };
  vary(true, "",
       {&part.a.offset, &part.a.strides[1], &part.b.offset, &part.c.offset, &part.c.strides[0],
        &part.rows});
  // A short sum is all ends, unless its length is known.
  call.passIfLarge(part.depth, tileRows == fullRows ? shortDepth : 0);
  bool isGrouped = gemm.microKernel->getStepDepth() > 1;
  vary(gemm.taps != 1, "_taps", {&part.taps, &part.a.strides[0], &part.b.strides[0]});
  vary(!isGrouped && gemm.a.strides[2] != 1, "_strided", {&part.a.strides[2]});
  vary(!isGrouped && gemm.b.strides[1] != gemm.columns, "_unpacked", {&part.b.strides[1]});
  vary(gemm.streams, "_streams", {&ahead.offset, &ahead.step});
  shared.call(b, call, [&] {
    if (tileRows != anyRows)
      return emitTiles(b, part, ahead, tileRows, part.rows, nullptr);
    for (int64_t rows = 1; rows < fullRows; ++rows)
      emitIfLess(b, (part.rows - rows) * (part.rows - rows), 1,
                 [&] { emitCall(b, part, ahead, rows, 0, rows); });
  });
}

static bool fitsInRegisters(const Computation &epilogue) {
  return epilogue.sizes.size() == 2 && epilogue.isVectorizable() && epilogue.isMaskable(1) &&
         std::ssize(epilogue.body->getOperations()) <= shortEpilogueOps &&
         llvm::none_of(*epilogue.body,
                       [](Operation &op) { return isa<math::MathDialect>(op.getDialect()); });
}

/// Whether the product is one block of a longer sum, which the epilogue adds up. A call would take
/// as long as the block.
static bool isOneShortTile(const Gemm &gemm, const Computation &epilogue) {
  return gemm.rows.estimate(INT64_MAX) <= gemm.microKernel->rows && epilogue.sizes.size() == 2 &&
         epilogue.sizes[1] == gemm.columns && epilogue.isVectorizable() &&
         epilogue.inputs.back().buffer == epilogue.outputs.front().buffer &&
         epilogue.inputs.size() > 1;
}

void GemmEmitter::emitInline(ImplicitLocOpBuilder &b, const Gemm &gemm,
                             const Computation *epilogue) {
  int64_t tileRows = gemm.microKernel->rows;
  Prefetch prefetch;
  if (gemm.streams)
    prefetch = {gemm.b.offset + gemm.taps * gemm.depth * gemm.b.strides[1],
                ceilDiv(gemm.b.strides[1], max(gemm.rows / tileRows, getLeastSharers(gemm)))};

  if (epilogue && isOneShortTile(gemm, *epilogue))
    return emitTiles(b, gemm, prefetch, *gemm.rows.getConstant(), gemm.rows, epilogue);
  // A single step has no sums to keep in registers, and is shorter than a call.
  if (!epilogue && gemm.taps * gemm.depth == 1)
    return emitTiles(b, gemm, prefetch, 1, gemm.rows, nullptr);

  // A tile of one or two rows waits for B, so a full tile is shared out with it: 4 + 3 or 4 + 4.
  Index rest = gemm.rows % tileRows, extra = 0;
  if (rest != 0 && tileRows == 6)
    extra =
        selectIfLess(b, (rest - 1) * (rest - 2), 1, selectIfLess(b, gemm.rows, tileRows, 0, 4), 0);
  Index whole = gemm.rows - rest - extra / 4 * tileRows, fused = 0;
  if (epilogue && fitsInRegisters(*epilogue)) {
    fused = selectIfLess(b, epilogue->sizes[1], gemm.columns, 0, whole);
    emitTiles(b, gemm, prefetch, tileRows, fused, epilogue);
  }
  auto emitRows = [&](int64_t rows, const Index &begin, const Index &end) {
    emitIfLess(b, begin, end, [&] { emitCall(b, gemm, prefetch, rows, begin, end); });
  };
  emitIfLess(b, fused, gemm.rows, [&] {
    if (epilogue && epilogue->sizes.size() == 2)
      emitLoop(b, fused, gemm.rows, 1,
               [&](const Index &row) { prefetchRow(b, *epilogue, row, 0); });
    emitRows(tileRows, fused, whole);
    Index last = whole + extra;
    emitRows(4, whole, last);
    emitRows((gemm.rows - last).estimate(anyRows), last, gemm.rows);
    if (epilogue)
      emitVectorLoops(b, target, *epilogue, nullptr, {fused});
  });
}

void GemmEmitter::emitShared(ImplicitLocOpBuilder &b, Gemm gemm, const Computation *epilogue) {
  // Up to this, a size or a stride is worth knowing: it is a panel's, or a window's.
  int64_t small = std::max<int64_t>(gemm.microKernel->panelWidth, 32);
  SharedCall call;
  call.name = getName(gemm, "m");
  call.key = {epilogue != nullptr};
  auto passAccess = [&](StridedAccess &access, int64_t limit) {
    call.pass(access.buffer);
    call.key.push_back(isScratch(access));
    call.pass(access.offset);
    for (Index &stride : access.strides)
      call.passIfLarge(stride, limit);
  };
  if (gemm.taps == 1)
    gemm.a.strides[0] = gemm.b.strides[0] = 0;
  // The strides of a packed group are the micro-kernel's own.
  passAccess(gemm.b, gemm.microKernel->getStepDepth() > 1 ? INT64_MAX : small);
  passAccess(gemm.a, small);
  passAccess(gemm.c, small);
  call.passIfLarge(gemm.taps, 1);
  call.pass(gemm.rows);
  call.passIfLarge(gemm.depth, 1, depthUnroll);

  std::optional<Computation> after;
  if (epilogue) {
    after = *epilogue;
    call.include(*after->body);
    for (Index &size : after->sizes)
      call.passIfLarge(size, &size == &after->sizes.back() ? small : 1);
    for (StridedAccess &access : llvm::concat<StridedAccess>(after->inputs, after->outputs))
      passAccess(access, small);
  }
  shared.call(b, call, [&] { emitInline(b, gemm, after ? &*after : nullptr); });
}

void GemmEmitter::emit(ImplicitLocOpBuilder &b, const Gemm &gemm, const Computation *epilogue) {
  constexpr int64_t stepMinimum = 64;
  // Products that do not stream are those of a recurrence or of attention: short, and few in kind.
  if (gemm.streams && (gemm.taps * gemm.depth).estimate(0) >= stepMinimum &&
      gemm.rows.estimate(INT64_MAX) > 2 * gemm.microKernel->rows)
    emitShared(b, gemm, epilogue);
  else
    emitInline(b, gemm, epilogue);
}
