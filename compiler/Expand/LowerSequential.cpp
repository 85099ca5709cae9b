// Replaces each op whose steps depend on one another with the launch of a kernel. Lines that do not
// depend on each other are tasks, and the steps of neighbouring lines share vectors.

#include "compiler/Dialect/Ops.h"
#include "compiler/Expand/Launcher.h"
#include "compiler/Expand/LoopBuilder.h"
#include "compiler/Expand/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/Generics.h"
#include "compiler/Support/OpKinds.h"
#include "compiler/Support/StridedAccess.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tensorc {
#define GEN_PASS_DEF_LOWERSEQUENTIALPASS
#include "compiler/Expand/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using arith::AtomicRMWKind;

/// Fewer elements than this do not repay a task.
static constexpr int64_t taskElements = 8192;

namespace {
/// A dense tensor as `[outer, length, inner]`, around one of its axes.
struct Lines {
  Lines(ArrayRef<Index> sizes, size_t axis)
      : outer(product(sizes.take_front(axis))), length(sizes[axis]),
        inner(product(sizes.drop_front(axis + 1))) {}
  Index outer, length, inner;
};

/// Combines elements as buffers hold them, which is with a byte for an `i1`.
struct Combiner {
  Value operator()(Value total, Value element) const {
    if (kind == AtomicRMWKind::assign)
      return element;
    auto read = [&](Value stored) -> Value {
      return type.isInteger(1) ? Value(Formula(b, b.getLoc(), stored) != 0) : stored;
    };
    Value left = read(total), right = read(element);
    return store(arith::getReductionOp(kind, b, b.getLoc(), left, right));
  }
  Value getIdentity() const { return store(arith::getIdentityValue(kind, type, b, b.getLoc())); }
  Value store(Value value) const {
    return type.isInteger(1) ? arith::ExtUIOp::create(b, b.getI8Type(), value) : value;
  }

  ImplicitLocOpBuilder &b;
  AtomicRMWKind kind;
  Type type;
};
} // namespace

/// Shares `count` items of `elements` each among tasks, and runs `body` on each.
static void emitInTasks(Launcher &kernel, const Index &count, const Index &elements,
                        function_ref<void(Index)> body) {
  Index share = ceilDiv(taskElements, max(elements, 1));
  Index first = kernel.enterTasks(ceilDiv(count * min(elements, 1), share)) * share;
  emitLoop(kernel.b, first, min(first + share, count), 1, body);
}

/// An elementwise op, whose `body` gets an element of each input and then of the output.
static void emitMap(ImplicitLocOpBuilder &b, ArrayRef<Index> sizes, ArrayRef<StridedAccess> inputs,
                    const StridedAccess &output, function_ref<Value(ValueRange)> body) {
  auto view = [&](const StridedAccess &access) { return access.emitView(b, sizes); };
  Values views = llvm::map_to_vector(inputs, view);
  linalg::GenericOp::create(
      b, views, view(output),
      SmallVector<AffineMap>(inputs.size() + 1, b.getMultiDimIdentityMap(sizes.size())),
      SmallVector<utils::IteratorType>(sizes.size(), utils::IteratorType::parallel),
      [&](OpBuilder &nested, Location, ValueRange elements) {
        OpBuilder::InsertionGuard guard(b);
        b.setInsertionPointToStart(nested.getBlock());
        linalg::YieldOp::create(b, body(elements));
      });
}

static Value lower(SortOp op, SymbolTable &symbols) {
  Launcher kernel(op, "sort", symbols);
  ImplicitLocOpBuilder &b = kernel.b;
  Lines lines(kernel.addSizes(op.getKeys()), op.getAxis());
  Index places = kernel.addSize(
      kernel.caller.createOrFold<tensor::DimOp>(op.getInit(), static_cast<int64_t>(op.getAxis())));
  Value keys = kernel.addInput(op.getKeys()), order = kernel.addOutput(op.getInit());
  Index wanted = min(places, lines.length), inner = max(lines.inner, 1);
  emitInTasks(kernel, lines.outer * lines.inner * min(wanted, 1), lines.length, [&](Index line) {
    auto getStart = [&](const Index &length) {
      return (line / inner * length * inner + line % inner).toValue(b);
    };
    kernel.callRoutine("sort_i" + Twine(op.getKeys().getType().getElementTypeBitWidth()),
                       lines.length,
                       {keys, getStart(lines.length), order, getStart(places), inner.toValue(b),
                        lines.length.toValue(b), wanted.toValue(b)});
  });
  return kernel.launch();
}

/// For few columns: several totals stay in registers, so that their latencies overlap.
static void scanByChains(Launcher &kernel, ScanOp op, const Lines &lines, Value source,
                         Value totals) {
  ImplicitLocOpBuilder &b = kernel.b;
  Combiner combine{b, op.getKind(), op.getType().getElementType()};
  int64_t columns = *lines.inner.getConstant();
  int64_t together = columns == 1 ? std::clamp<int64_t>(lines.outer.estimate(4), 1, 4) : 1;
  Index lineElements = lines.length * columns;
  emitInTasks(kernel, ceilDiv(lines.outer, together), lineElements * together, [&](Index group) {
    // The last group repeats the last line.
    Indices starts;
    for (int64_t chain : llvm::seq(together * columns))
      starts.push_back(min(group * together + chain / columns, lines.outer - 1) * lineElements +
                       chain % columns);
    emitLoop(b, 0, lines.length, 1, Values(starts.size(), combine.getIdentity()),
             [&](Index done, ValueRange before) {
               Index step = (op.getReverse() ? lines.length - 1 - done : done) * columns;
               Values after;
               for (auto [start, total] : llvm::zip(starts, before)) {
                 Value at = (start + step).toValue(b);
                 after.push_back(combine(total, memref::LoadOp::create(b, source, at)));
                 memref::StoreOp::create(b, op.getExclusive() ? total : after.back(), totals, at);
               }
               return after;
             });
  });
}

/// For many columns: each row of results builds on the one before, in vectors.
static void scanByRows(Launcher &kernel, ScanOp op, const Lines &lines, Value source,
                       Value totals) {
  constexpr int64_t stripColumns = 1024;
  ImplicitLocOpBuilder &b = kernel.b;
  Combiner combine{b, op.getKind(), op.getType().getElementType()};
  Index strips = max(ceilDiv(lines.inner, stripColumns), 1), width = ceilDiv(lines.inner, strips);
  emitInTasks(kernel, lines.outer * strips, lines.length * width, [&](Index strip) {
    Index column = strip % strips * width, columns = max(min(width, lines.inner - column), 0);
    auto getRow = [&](Value buffer, const Index &done) {
      Index row = op.getReverse() ? lines.length - 1 - done : done;
      return StridedAccess{
          buffer, (strip / strips * lines.length + row) * lines.inner + column, {1}};
    };
    Value identity = combine.getIdentity();
    emitMap(b, columns, getRow(source, 0), getRow(totals, 0), [&](ValueRange elements) {
      return op.getExclusive() ? identity : combine(identity, elements[0]);
    });
    emitLoop(b, 1, lines.length, 1, [&](Index done) {
      emitMap(b, columns,
              {getRow(totals, done - 1), getRow(source, op.getExclusive() ? done - 1 : done)},
              getRow(totals, done),
              [&](ValueRange elements) { return combine(elements[0], elements[1]); });
    });
  });
}

static Value lower(ScanOp op, SymbolTable &symbols) {
  constexpr int64_t chainLimit = 12;
  Launcher kernel(op, "scan", symbols);
  Lines lines(kernel.addSizes(op.getSource()), op.getAxis());
  Value source = kernel.addInput(op.getSource()), totals = kernel.addOutput(op.getInit());
  int64_t columns = lines.inner.estimate(0);
  (columns > 0 && columns <= chainLimit ? scanByChains : scanByRows)(kernel, op, lines, source,
                                                                     totals);
  return kernel.launch();
}

/// The cache that `tensor` is an update of. It has spare room beyond the sizes of that op.
static ExtendOp findCache(Value tensor) {
  while (auto update = skipCasts(tensor).getDefiningOp<DestinationStyleOpInterface>())
    tensor = update.getTiedOpOperand(cast<OpResult>(skipCasts(tensor)))->get();
  return skipCasts(tensor).getDefiningOp<ExtendOp>();
}

/// Updates may meet, so they are applied in order, by one thread.
static Value lower(ScatterOp op, SymbolTable &symbols) {
  Launcher kernel(op, "scatter", symbols);
  ImplicitLocOpBuilder &b = kernel.b;
  Indices sizes = kernel.addSizes(op.getInit()), strides = getDenseStrides(sizes);
  if (ExtendOp cache = findCache(op.getInit()))
    sizes = llvm::map_to_vector<3>(cache.getSizes(), [&](Value v) { return kernel.addSize(v); });
  Indices counts = kernel.addSizes(op.getIndices());
  int64_t depth = *counts.pop_back_val().getConstant();
  ArrayRef<Index> slice = ArrayRef(sizes).drop_front(depth);
  Value updates = kernel.addInput(op.getUpdates()), positions = kernel.addInput(op.getIndices());
  Value result = kernel.addOutput(op.getInit());
  Combiner combine{b, op.getKind(), op.getType().getElementType()};

  emitLoop(b, 0, product(counts) * min(product(slice), 1), 1, [&](Index update) {
    Formula isInside(b, b.getLoc(), arith::ConstantIntOp::create(b, 1, 1));
    Index offset = 0;
    for (int64_t axis : llvm::seq(depth)) {
      Value stored = memref::LoadOp::create(b, positions, (update * depth + axis).toValue(b));
      Value index = arith::IndexCastOp::create(b, b.getIndexType(), stored);
      isInside = isInside.apply<arith::AndIOp>(Value(
          arith::CmpIOp::create(b, arith::CmpIPredicate::ult, index, sizes[axis].toValue(b))));
      offset = offset + Index(b, index) * strides[axis];
    }
    b.setInsertionPoint(scf::IfOp::create(b, isInside).thenYield());
    emitMap(b, slice, StridedAccess{updates, update * product(slice), getDenseStrides(slice)},
            {result, offset, Indices(ArrayRef(strides).drop_front(depth))},
            [&](ValueRange elements) { return combine(elements[1], elements[0]); });
    b.setInsertionPointAfter(b.getBlock()->getParentOp());
  });
  return kernel.launch(/*updates=*/true);
}

/// The rows `(image, class, box)`, from a list for each image and class that starts with its
/// length.
static Value joinLists(LoopBuilder &loops, Value lists) {
  using State = LoopBuilder::State;
  using Position = LoopBuilder::Position;
  Position groups = loops.sizes(lists);
  groups.pop_back();
  Formula zero = loops.index(0);
  auto getLength = [&](const Position &group) {
    return loops.read(lists, {group[0], group[1], zero}).to(zero.getType());
  };
  Value total = loops.forEach(groups, {zero}, [&](Position group, State sum) -> State {
    return {loops.scalar(sum[0]) + getLength(group)};
  })[0];
  Type i64 = loops.builder.getI64Type();
  Value rows = tensor::EmptyOp::create(loops.builder, loops.loc,
                                       ArrayRef<int64_t>{ShapedType::kDynamic, 3}, i64, total);
  return loops.forEach(groups, {rows, zero}, [&](Position group, State outer) {
    return loops.forRange(zero, getLength(group), outer, [&](Formula at, State state) -> State {
      Formula row = loops.scalar(state[1]), box = loops.read(lists, {group[0], group[1], at + 1});
      for (auto [column, index] : llvm::enumerate(Position{group[0], group[1], box}))
        state[0] = loops.write(state[0], {row, loops.index(column)}, index.to(i64));
      return {state[0], row + 1};
    });
  })[0];
}

static Value lower(SuppressOp op, SymbolTable &symbols) {
  Launcher kernel(op, "suppress", symbols);
  ImplicitLocOpBuilder &b = kernel.b;
  LoopBuilder loops(kernel.caller, op.getLoc());
  LoopBuilder::Position shape = loops.sizes(op.getScores());
  Formula most = clamp(loops.scalar(op.getLimit()), 0, shape[2]);
  Indices sizes = kernel.addSizes(op.getScores());
  Value limit = kernel.addScalar(most), overlap = kernel.addScalar(op.getOverlap());
  Value floor = kernel.addScalar(op.getFloor());
  Value boxes = kernel.addInput(op.getBoxes()), scores = kernel.addInput(op.getScores());
  Value lists = kernel.addOutput(loops.empty({shape[0], shape[1], most + 1}, b.getI64Type()));
  emitInTasks(kernel, sizes[0] * sizes[1], sizes[2] + 1, [&](Index group) {
    kernel.callRoutine("suppress", sizes[2],
                       {boxes, (group / max(sizes[1], 1)).toValue(b), scores, lists,
                        group.toValue(b), sizes[2].toValue(b), limit, overlap, floor});
  });
  return kernel.caller.createOrFold<tensor::CastOp>(op.getType(),
                                                    joinLists(loops, kernel.launch()));
}

namespace {
struct LowerSequentialPass : tensorc::impl::LowerSequentialPassBase<LowerSequentialPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (Operation *any : collect(getOperation()))
      TypeSwitch<Operation *>(any).Case<SortOp, ScanOp, ScatterOp, SuppressOp>([&](auto op) {
        Blame blame(op.getLoc());
        op.getResult().replaceAllUsesWith(lower(op, symbols));
        op.erase();
      });
  }
};
} // namespace
