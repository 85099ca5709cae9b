// Rewrites the ops that are sequential by nature as loops that read and write single elements.
// Each carries its result through the loops, so bufferization updates one buffer in place.

#include "compiler/Dialect/Ops.h"
#include "compiler/Expand/Heap.h"
#include "compiler/Expand/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tensorc {
#define GEN_PASS_DEF_EXPANDOPSPASS
#include "compiler/Expand/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using State = LoopBuilder::State;
using Position = LoopBuilder::Position;

static Position replaceAt(Position position, int64_t axis, Formula index) {
  position[axis] = index;
  return position;
}

/// Keeps the k smallest keys of each line in a heap with the largest on top, then pops them all:
/// O(n log k), and one comparison for most keys when k is small. Positions break ties.
static Value expand(LoopBuilder &loops, SortOp op) {
  int64_t axis = op.getAxis();
  Position sizes = loops.sizes(op.getInit());
  Formula zero = loops.index(0);
  Formula length = loops.sizes(op.getKeys())[axis];
  Formula kept = min(sizes[axis], length);
  Position lines = replaceAt(sizes, axis, min(kept, 1));

  return loops.forEach(lines, {op.getInit()}, [&](Position line, State state) {
    auto locate = [&](Formula slot) { return replaceAt(line, axis, slot); };
    auto follows = [&](Formula a, Formula b) {
      Formula keyA = loops.read(op.getKeys(), locate(a));
      Formula keyB = loops.read(op.getKeys(), locate(b));
      return select(keyA == keyB, a > b, keyA > keyB);
    };
    Heap heap{loops, locate, follows};

    state = loops.forRange(zero, kept, state, [&](Formula at, State order) -> State {
      return {heap.set(order[0], at, at)};
    });
    state =
        loops.forRange(kept, length, {heap.build(state[0], kept)}, [&](Formula at, State order) {
          return loops.ifTrue(follows(heap.get(order[0], zero), at), order,
                              [&]() -> State { return {heap.sink(order[0], kept, zero, at)}; });
        });
    return loops.forRange(zero, kept - 1, state, [&](Formula done, State order) -> State {
      return {heap.pop(order[0], kept - done)};
    });
  })[0];
}

/// Goes through memory in order, so that each row of results builds on the one before.
static Value scanByRows(LoopBuilder &loops, ScanOp op, Value identity) {
  int64_t axis = op.getAxis();
  Position sizes = loops.sizes(op.getSource());
  Position lines(ArrayRef(sizes).take_front(axis));
  lines.push_back(min(sizes[axis], 1));
  auto combine = [&](Value total, const Position &at) {
    return arith::getReductionOp(op.getKind(), loops.builder, loops.loc, total,
                                 loops.read(op.getSource(), at));
  };
  return loops.forEach(lines, {op.getInit()}, [&](Position line, State first) {
    auto emitRow = [&](Formula done, State row, bool isFirst) {
      line.back() = op.getReverse() ? sizes[axis] - 1 - done : done;
      Formula previous = line.back() + (op.getReverse() ? 1 : -1);
      return loops.forEach(ArrayRef(sizes).drop_front(axis + 1), row,
                           [&](Position at, State state) {
                             at.insert(at.begin(), line.begin(), line.end());
                             Position before = replaceAt(at, axis, previous);
                             Value total = isFirst ? identity : Value(loops.read(state[0], before));
                             if (!isFirst || !op.getExclusive())
                               total = combine(total, op.getExclusive() ? before : at);
                             return State{loops.write(state[0], at, total)};
                           });
    };
    return loops.forRange(loops.index(1), sizes[axis], emitRow(loops.index(0), first, true),
                          [&](Formula done, State row) { return emitRow(done, row, false); });
  })[0];
}

static Value expand(LoopBuilder &loops, ScanOp op) {
  int64_t axis = op.getAxis();
  Value identity = arith::getIdentityValue(op.getKind(), op.getType().getElementType(),
                                           loops.builder, loops.loc);
  if (llvm::any_of(op.getType().getShape().drop_front(axis + 1),
                   [](int64_t size) { return size != 1; }))
    return scanByRows(loops, op, identity);

  Position sizes = loops.sizes(op.getSource());
  Position lines = replaceAt(sizes, axis, loops.index(1));
  return loops.forEach(lines, {op.getInit()}, [&](Position line, State outer) -> State {
    auto step = [&](Formula done, State state) -> State {
      Position at = replaceAt(line, axis, op.getReverse() ? sizes[axis] - 1 - done : done);
      Value total = arith::getReductionOp(op.getKind(), loops.builder, loops.loc, state[1],
                                          loops.read(op.getSource(), at));
      return {loops.write(state[0], at, op.getExclusive() ? state[1] : total), total};
    };
    return {loops.forRange(loops.index(0), sizes[axis], {outer[0], identity}, step)[0]};
  })[0];
}

/// The sizes within which a tensor may be updated. A cache has spare room beyond them.
static Position getUsedSizes(LoopBuilder &loops, Value tensor) {
  Value origin = tensor;
  while (auto update = origin.getDefiningOp<DestinationStyleOpInterface>())
    origin = update.getTiedOpOperand(cast<OpResult>(origin))->get();
  if (auto cache = origin.getDefiningOp<ExtendOp>())
    return llvm::map_to_vector(cache.getSizes(), [&](Value size) { return loops.scalar(size); });
  return loops.sizes(tensor);
}

static Value expand(LoopBuilder &loops, ScatterOp op) {
  Position counts = loops.sizes(op.getIndices());
  counts.pop_back();
  Position sizes = getUsedSizes(loops, op.getInit());
  int64_t depth = op.getIndices().getType().getShape().back();

  return loops.forEach(counts, {op.getInit()}, [&](Position update, State state) {
    Position target;
    Formula inRange = loops.index(0) == 0;
    for (int64_t axis : llvm::seq(depth)) {
      Position at = update;
      at.push_back(loops.index(axis));
      Formula index = loops.read(op.getIndices(), at).to(loops.builder.getIndexType());
      inRange = inRange & (index >= 0);
      inRange = inRange & (index < sizes[axis]);
      target.push_back(index);
    }
    auto combine = [&](Position inSlice, State result) -> State {
      update.append(inSlice);
      target.append(inSlice);
      Value element = loops.read(op.getUpdates(), update);
      if (op.getKind() != arith::AtomicRMWKind::assign)
        element = arith::getReductionOp(op.getKind(), loops.builder, loops.loc,
                                        loops.read(result[0], target), element);
      return {loops.write(result[0], target, element)};
    };
    return loops.ifTrue(inRange, state, [&] {
      return loops.forEach(ArrayRef(sizes).drop_front(depth), state, combine);
    });
  })[0];
}

/// Lists the indices below `size` for which `test` holds; returns the list and its length. Every
/// index is written and only the length depends on the test, so there is no branch to mispredict.
static std::pair<Value, Formula> collect(LoopBuilder &loops, Value list, Formula size,
                                         function_ref<Formula(Formula)> test) {
  Formula zero = loops.index(0);
  State found = loops.forRange(zero, size, {list, zero}, [&](Formula at, State state) -> State {
    Formula count = loops.scalar(state[1]);
    return {loops.write(state[0], count, at.to(loops.builder.getI64Type())),
            count + test(at).to(count.getType())};
  });
  return {found[0], loops.scalar(found[1])};
}

static Value expand(LoopBuilder &loops, FindOp op) {
  Formula size = loops.sizes(op.getMask())[0];
  auto [list, count] = collect(loops, loops.empty(size, loops.builder.getI64Type()), size,
                               [&](Formula at) { return loops.read(op.getMask(), at); });
  return loops.takeRows(list, count, op.getType());
}

/// NaN, which exceeds no threshold, when both boxes are empty.
static Formula intersectionOverUnion(ArrayRef<Formula> a, ArrayRef<Formula> b) {
  auto shared = [&](int axis) {
    return max(min(a[axis + 2], b[axis + 2]) - max(a[axis], b[axis]), 0);
  };
  auto area = [](ArrayRef<Formula> box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  Formula intersection = shared(0) * shared(1);
  return intersection / (area(a) + area(b) - intersection);
}

/// Whether `box` overlaps the box of any of `rows[begin:end]` too much.
static Formula isSuppressed(LoopBuilder &loops, SuppressOp op, Formula image, Formula box,
                            Value rows, Formula begin, Formula end) {
  auto corners = [&](Formula which) {
    Position corners;
    for (int64_t coordinate : llvm::seq(4))
      corners.push_back(loops.read(op.getBoxes(), {image, which, loops.index(coordinate)}));
    return corners;
  };
  Position candidate = corners(box);
  // The search jumps past `end` when it finds one.
  State stop = loops.whileTrue(
      {begin}, [&](State state) { return loops.scalar(state[0]) < end; },
      [&](State state) -> State {
        Formula row = loops.scalar(state[0]);
        Position other = corners(loops.read(rows, {row, loops.index(2)}).to(row.getType()));
        Formula overlaps = intersectionOverUnion(candidate, other) > loops.scalar(op.getOverlap());
        return {select(overlaps, end, row) + 1};
      });
  return loops.scalar(stop[0]) > end;
}

/// Pops candidates from a heap, since most are below the floor and few of the rest are needed.
static Value expand(LoopBuilder &loops, SuppressOp op) {
  enum { Candidates, Rows, RowCount, Remaining };
  Type i64 = loops.builder.getI64Type();
  Position sizes = loops.sizes(op.getScores());
  Formula zero = loops.index(0);
  Formula limit = clamp(loops.scalar(op.getLimit()), 0, sizes[2]);
  State initial = {loops.empty(sizes[2], i64),
                   loops.empty({sizes[0] * sizes[1] * limit, loops.index(3)}, i64), zero};

  State final = loops.forEach({sizes[0], sizes[1]}, initial, [&](Position group, State outer) {
    auto score = [&](Formula box) { return loops.read(op.getScores(), {group[0], group[1], box}); };
    auto locate = [](Formula slot) { return Position{slot}; };
    auto beats = [&](Formula a, Formula b) {
      Formula scoreA = score(a);
      Formula scoreB = score(b);
      return select(scoreA == scoreB, a<b, scoreA> scoreB);
    };
    Heap heap{loops, locate, beats};
    auto [candidates, count] = collect(loops, outer[Candidates], sizes[2], [&](Formula box) {
      return score(box) > loops.scalar(op.getFloor());
    });
    Formula firstRow = loops.scalar(outer[RowCount]);

    auto wantsMore = [&](State state) {
      Formula hasRoom = loops.scalar(state[RowCount]) - firstRow < limit;
      return hasRoom & (loops.scalar(state[Remaining]) > 0);
    };
    auto visitBest = [&](State state) -> State {
      Formula row = loops.scalar(state[RowCount]);
      Formula remaining = loops.scalar(state[Remaining]);
      Formula box = heap.get(state[Candidates], zero);
      Formula dropped = isSuppressed(loops, op, group[0], box, state[Rows], firstRow, row);
      Value rows = state[Rows];
      for (auto [column, index] : llvm::enumerate(Position{group[0], group[1], box}))
        rows = loops.write(rows, {row, loops.index(column)}, index.to(i64));
      return {heap.pop(state[Candidates], remaining), rows, select(dropped, row, row + 1),
              remaining - 1};
    };
    State state = loops.whileTrue({heap.build(candidates, count), outer[Rows], firstRow, count},
                                  wantsMore, visitBest);
    state.pop_back();
    return state;
  });
  return loops.takeRows(final[Rows], loops.scalar(final[RowCount]), op.getType());
}

namespace {
struct ExpandOpsPass : tensorc::impl::ExpandOpsPassBase<ExpandOpsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    // From the end, so that a scatter still finds the updates before it as ops.
    getOperation()->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *any) {
      TypeSwitch<Operation *>(any).Case<SortOp, ScanOp, ScatterOp, FindOp, SuppressOp>(
          [&](auto op) {
            rewriter.setInsertionPoint(op);
            LoopBuilder loops(rewriter, op.getLoc());
            rewriter.replaceOp(op, expand(loops, op));
          });
    });
  }
};
} // namespace
