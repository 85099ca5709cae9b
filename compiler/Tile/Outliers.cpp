// The bytes of an outlier are 4 * high + low, and neither of those can overflow. So the error is
// the micro-kernel's own product for the bytes, less four times that for `high`, less that for
// `low`.

#include "compiler/Tile/Outliers.h"

#include "compiler/Support/Formula.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace tensorc;

static constexpr int64_t partCount = 3;
/// The most bytes that are judged at once.
static constexpr int64_t chunkLimit = 128;

static Value loadBytes(ImplicitLocOpBuilder &b, const StridedAccess &run, const Index &position,
                       int64_t count) {
  return vector::LoadOp::create(b, VectorType::get(count, b.getI8Type()), run.buffer,
                                run.getOffsetAt(position).toValue(b));
}

/// Whether any 16-bit sum of these whole steps has activations that add up to 256. It takes two
/// neighbours from each group of four.
static Value hasOutlier(ImplicitLocOpBuilder &b, Value bytes, int64_t groups) {
  auto viewAs = [&](Value value, int64_t bits) {
    int64_t count = 8 * cast<VectorType>(bytes.getType()).getNumElements() / bits;
    Type type = VectorType::get(count, b.getIntegerType(bits));
    return Formula(b, b.getLoc(), b.createOrFold<vector::BitCastOp>(type, value));
  };
  Formula pairs = viewAs(bytes, 16), sums = (pairs & 255) + (pairs >> 8);
  for (int64_t bits = 32; bits < 32 * groups; bits *= 2)
    sums = sums + viewAs(viewAs(sums, 2 * bits) >> bits, 16);
  Formula carries = viewAs(sums & ~255, 32);
  return Formula(b, b.getLoc(),
                 vector::ReductionOp::create(b, vector::CombiningKind::OR, carries)) != 0;
}

static Index emitIf(ImplicitLocOpBuilder &b, Value condition, const Index &otherwise,
                    function_ref<Index()> then) {
  auto branch = scf::IfOp::create(b, b.getIndexType(), condition, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, then().toValue(b));
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, otherwise.toValue(b));
  return Index(b, branch.getResult(0));
}

/// Runs `body` at each position of a nest of loops, and passes a count from each to the next.
static Index emitCounting(ImplicitLocOpBuilder &b, ArrayRef<Index> sizes, const Index &count,
                          function_ref<Index(ArrayRef<Index>, const Index &)> body) {
  if (sizes.empty())
    return body({}, count);
  return emitCounting(b, sizes.drop_back(), count, [&](ArrayRef<Index> outer, const Index &first) {
    auto trip = [&](const Index &i, ValueRange counts) {
      Indices position(outer);
      position.push_back(i);
      return Values{body(position, Index(b, counts[0])).toValue(b)};
    };
    return Index(b, emitLoop(b, 0, sizes.back(), 1, first.toValue(b), trip)[0]);
  });
}

void Outliers::append(Value bytes, const Index &row, const Index &step, const Index &count) const {
  storeIndex(b, row, places, count * 2);
  storeIndex(b, step, places, count * 2 + 1);
  Formula whole(b, b.getLoc(), bytes);
  for (auto [position, part] : llvm::enumerate(std::array{whole >> 2, whole & 3, whole}))
    vector::StoreOp::create(
        b, part, parts,
        ((count * partCount + int64_t(position)) * microKernel.getStepDepth()).toValue(b));
}

Index Outliers::searchRun(const StridedAccess &run, const Index &length, const Index &row,
                          const Index &firstStep, const Index &count) const {
  int64_t step = microKernel.getStepDepth(), chunk = std::gcd(length.estimate(step), chunkLimit);
  auto searchChunk = [&](const Index &first, const Index &before) {
    return emitCounting(b, {chunk / step}, before, [&](ArrayRef<Index> i, const Index &current) {
      Value bytes = loadBytes(b, run, (first + i[0]) * step, step);
      return emitIf(b, hasOutlier(b, bytes, microKernel.groups), current, [&] {
        append(bytes, row, firstStep + first + i[0], current);
        return current + 1;
      });
    });
  };
  return emitCounting(b, length / chunk, count, [&](ArrayRef<Index> i, const Index &current) {
    return emitIf(b, hasOutlier(b, loadBytes(b, run, i[0] * chunk, chunk), microKernel.groups),
                  current, [&] { return searchChunk(i[0] * (chunk / step), current); });
  });
}

Outliers::Outliers(const Contraction &c, Task &task, const Tile &tile, const StridedAccess &lhs,
                   ArrayRef<unsigned> turns, ArrayRef<unsigned> rows)
    : microKernel(*c.microKernel), b(task.b) {
  const KernelOp &op = task.kernel.ops[c.position];
  int64_t step = microKernel.getStepDepth();
  Indices sizes = task.getLoopSizes(op, tile), capacity = task.getLoopCapacity(op);
  sizes[c.depth.back()] = capacity[c.depth.back()] = c.getLastDepth(op);
  auto select = [](ArrayRef<Index> all, ArrayRef<unsigned> loops) {
    return llvm::map_to_vector<3>(loops, [&](unsigned loop) { return all[loop]; });
  };
  auto allocate = [&](Type type, ArrayRef<unsigned> loops, int64_t divisor, int64_t size) {
    auto getSizes = [&] { return Indices{product(select(capacity, loops)) / divisor + 1, size}; };
    return task.allocate(type, getSizes).access.buffer;
  };
  places = allocate(b.getI32Type(), c.getLhsLoops(), step, 2);
  parts = allocate(b.getI8Type(), c.getLhsLoops(), step, partCount * step);
  starts = {allocate(b.getI32Type(), turns, 1, 1), 0, Indices(sizes.size(), 0)};
  for (auto [loop, stride] : llvm::zip(turns, getDenseStrides(select(sizes, turns))))
    starts.strides[loop] = stride;
  products =
      task.allocate(b.getI32Type(), [&] { return Indices{partCount, microKernel.panelWidth}; })
          .access;

  // A row of A is a few runs of bytes, which are in the order of the panel's steps.
  Nest runs = Nest(sizes, lhs, {}, nullptr).select(c.depth).simplify();
  StridedAccess &first = runs.inputs[0];
  Index length = runs.sizes.back();
  Indices counts = {product(select(sizes, rows))};
  counts.append(runs.sizes.begin(), runs.sizes.end() - 1);
  first.strides.pop_back();
  first.strides.insert(first.strides.begin(), rows.empty() ? 0 : lhs.strides[rows.back()]);
  StridedAccess steps = {{}, 0, getDenseStrides(counts)};
  steps.strides[0] = 0;

  storeIndex(b, 0, starts.buffer, 0);
  emitCounting(b, select(sizes, turns), 0, [&](ArrayRef<Index> turn, const Index &before) {
    first.offset = lhs.select(turns).getOffsetAt(turn);
    Index after = emitCounting(b, counts, before, [&](ArrayRef<Index> at, const Index &count) {
      return searchRun({lhs.buffer, first.getOffsetAt(at), {1}}, length, at[0],
                       steps.getOffsetAt(at) * (length / step), count);
    });
    storeIndex(b, after, starts.buffer, starts.select(turns).getOffsetAt(turn) + 1);
    return after;
  });
}

void Outliers::correct(ArrayRef<Index> point, const StridedAccess &panel, const StridedAccess &sums,
                       int64_t columns) const {
  int64_t group = microKernel.depthGroup, step = microKernel.getStepDepth();
  int64_t width = microKernel.panelWidth;
  Index turn = starts.getOffsetAt(point);
  auto add = [&](ValueRange elements, Nest::LoopIndex) {
    auto at = [&](size_t position) { return Formula(b, b.getLoc(), elements[position]); };
    return Values{at(3) + (at(0) << 2) + at(1) - at(2)};
  };
  Index begin = loadIndex(b, starts.buffer, turn), end = loadIndex(b, starts.buffer, turn + 1);
  emitLoop(b, begin, end, 1, [&](const Index &outlier) {
    Index row = loadIndex(b, places, outlier * 2), position = loadIndex(b, places, outlier * 2 + 1);
    emitBatchReduce(
        b, microKernel, {parts, outlier * partCount * step, {group, step, 1}},
        {panel.buffer, panel.offset + position * step * width, {group * width, 1, group}}, products,
        {microKernel.groups, partCount, columns, group}, arith::ConstantIntOp::create(b, 0, 32),
        /*streams=*/false);
    auto rows = llvm::map_to_vector(
        llvm::seq(partCount), [&](int64_t part) { return products.from({part, 0}).select(1); });
    Nest({columns}, rows, sums.from({row, 0}).select(1), add).emit(b);
  });
}
