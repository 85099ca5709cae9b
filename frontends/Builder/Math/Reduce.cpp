#include "frontends/Builder/Math/Reduce.h"

#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

#include <cmath>

namespace tensorc {

static Shape dropAxes(ArrayRef<Dim> shape, ArrayRef<int64_t> axes) {
  Shape kept;
  for (int64_t axis : llvm::seq<int64_t>(shape.size()))
    if (!llvm::is_contained(axes, axis))
      kept.push_back(shape[axis]);
  return kept;
}

static Tensor restoreAxes(Builder &b, const Tensor &reduced, ArrayRef<int64_t> axes) {
  return unsqueeze(b, reduced, Shape(axes));
}

static Scalar combine(Reduction kind, const Scalar &total, const Scalar &element) {
  switch (kind) {
  case Reduction::Product:
    return total * element;
  case Reduction::Min:
    return min(total, element);
  case Reduction::Max:
    return max(total, element);
  default:
    return total + element;
  }
}

static Scalar getIdentity(Builder &b, Reduction kind, Type type) {
  if (kind == Reduction::Min || kind == Reduction::Max)
    return kind == Reduction::Min ? getHighest(b, type) : getLowest(b, type);
  return b.scalar(kind == Reduction::Product ? 1 : 0, type);
}

/// A Sum, Product, Min or Max of a tensor of a compute type, over sorted axes.
static Tensor accumulate(Builder &b, const Tensor &x, Reduction kind, ArrayRef<int64_t> axes) {
  if (axes.empty())
    return x;
  Shape shape = dropAxes(x.shape, axes);
  Scalar identity = getIdentity(b, kind, x.elementType);
  if (Builder::isKnown(x) && Builder::isSmall(shape)) {
    SmallVector<int64_t> order(axes);
    for (int64_t axis : llvm::seq(x.getRank()))
      if (!llvm::is_contained(axes, axis))
        order.push_back(axis);
    Scalars totals(*product(shape).getConstant(), identity);
    Scalars elements = *b.getScalars(transpose(b, x, order), "a small tensor");
    for (auto [position, element] : llvm::enumerate(elements))
      totals[position % totals.size()] = combine(kind, totals[position % totals.size()], element);
    return b.fromScalars(shape, x.elementType, totals);
  }
  Tensor result = b.full(shape, x.elementType, identity);
  if (x.isStaticallyEmpty())
    return result;
  auto body = [&](OpBuilder &nested, Location, ValueRange operands) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(nested.getInsertionBlock());
    Scalar total =
        combine(kind, {b, operands[1], x.elementType}, Scalar(b, operands[0], x.elementType));
    b.emit<linalg::YieldOp>(total.getValue());
  };
  result.value =
      b.emit<linalg::ReduceOp>(b.simplify(x).value, result.value, axes, body).getResult(0);
  return result;
}

/// Subtracts the greatest element along `axes`, or with `keepsFinite`, 0 if that is not finite.
/// Returns the differences and what was subtracted.
static std::pair<Tensor, Tensor> subtractMax(Builder &b, const Tensor &x, ArrayRef<int64_t> axes,
                                             bool keepsFinite) {
  Tensor top = accumulate(b, x, Reduction::Max, axes);
  if (keepsFinite)
    top = map(b, top, [](const Scalar &e) { return select(abs(e) < HUGE_VAL, e, 0); });
  return {map(b, x, repeatAlong(b, top, x.shape, axes), std::minus()), top};
}

static Tensor reduceWide(Builder &b, const Tensor &x, Reduction kind, ArrayRef<int64_t> axes) {
  auto sum = [&](const Tensor &terms) { return accumulate(b, terms, Reduction::Sum, axes); };
  auto square = [](const Scalar &e) { return e * e; };
  using Function = Scalar (*)(const Scalar &);
  switch (kind) {
  case Reduction::Mean: {
    Dim count = 1;
    for (int64_t axis : axes)
      count = count * x.shape[axis];
    Scalar divisor = b.scalar(count, x.elementType);
    return map(b, sum(x), [&](const Scalar &total) { return total / divisor; });
  }
  case Reduction::L1:
    return sum(map(b, x, Function(abs)));
  case Reduction::L2:
    return map(b, sum(map(b, x, square)), Function(sqrt));
  case Reduction::SumSquare:
    return sum(map(b, x, square));
  case Reduction::LogSum:
    return map(b, sum(x), Function(log));
  case Reduction::LogSumExp: {
    auto [shifted, top] = subtractMax(b, x, axes, /*keepsFinite=*/true);
    return map(b, sum(map(b, shifted, Function(exp))), top,
               [](const Scalar &total, const Scalar &shift) { return log(total) + shift; });
  }
  default:
    return accumulate(b, x, kind, axes);
  }
}

Tensor reduce(Builder &b, const Tensor &x, Reduction kind, ArrayRef<int64_t> axes, bool keepDims) {
  SmallVector<int64_t> sorted(axes);
  llvm::sort(sorted);
  Type type = getComputeType(x.elementType);
  if (!isFloat(type) &&
      llvm::is_contained({Reduction::L2, Reduction::LogSum, Reduction::LogSumExp}, kind))
    type = b.getF64Type();
  else if (!isFloat(type) && kind == Reduction::Mean && type.getIntOrFloatBitWidth() < 64)
    type = b.getI64Type();
  Tensor result = convert(b, reduceWide(b, convert(b, x, type), kind, sorted), x.elementType);
  return keepDims ? restoreAxes(b, result, sorted) : result;
}

Tensor reduceAxes(Builder &b, const Tensor &x, Reduction kind, ArrayRef<Dim> axes, bool keepDims) {
  // An axis that may or may not be reduced becomes two, one of each kind, of which one has size 1.
  Conditions marks = markAxes(b, axes, x.getRank());
  Shape spread;
  Shape kept;
  SmallVector<int64_t> reduced;
  for (auto [size, mark] : llvm::zip_equal(x.shape, marks)) {
    kept.push_back(mark.isConstant() ? select(mark, 1, size) : b.abbreviate(select(mark, 1, size)));
    if (!mark.isTrue())
      spread.push_back(kept.back());
    if (!mark.isFalse()) {
      reduced.push_back(std::ssize(spread));
      spread.push_back(mark.isTrue() ? size : b.abbreviate(select(mark, size, 1)));
    }
  }
  Tensor result = reduce(b, reshape(b, x, spread), kind, reduced, /*keepDims=*/false);
  if (keepDims)
    return reshape(b, result, kept);
  if (llvm::all_of(marks, std::mem_fn(&Condition::isConstant)))
    return result;
  return squeeze(b, reshape(b, result, kept), axes);
}

/// For a short last axis of static size: each lane goes through a row of its own.
static Tensor compareColumns(Builder &b, const Tensor &x, const ArgReduceOptions &options) {
  SmallVector<Access, 0> columns(*x.shape.back().getConstant(), x);
  for (auto [index, column] : llvm::enumerate(columns))
    column.indices.back() = b.getAffineConstantExpr(static_cast<int64_t>(index));
  return generateWith(
      b, columns, ArrayRef(x.shape).drop_back(), b.getI64Type(), [&](auto row, auto) {
        Scalar best = row[0].widen(), position = b.scalar(0, b.getI32Type());
        for (size_t index : llvm::seq<size_t>(1, row.size())) {
          Scalar next = row[index].widen();
          Scalar low = options.smallest ? next : best, high = options.smallest ? best : next;
          // NaN beats every number.
          Scalar wins = options.last ? (low <= high) | isNan(next) : !((high <= low) | isNan(best));
          best = select(wins, next, best);
          position = select(wins, index, position);
        }
        return position;
      });
}

Tensor argReduce(Builder &b, const Tensor &x, int64_t axis, const ArgReduceOptions &options) {
  constexpr int64_t shortRow = 15;
  if (int64_t size = x.shape[axis].getConstant().value_or(0);
      axis > 0 && axis + 1 == x.getRank() && size > 1 && size <= shortRow) {
    Tensor positions = compareColumns(b, x, options);
    return options.keepDims ? restoreAxes(b, positions, axis) : positions;
  }
  // Two plain reductions vectorise, where one that carries a value and its position would not.
  b.require(either(lt(0, x.shape[axis]), eq(product(dropAxes(x.shape, axis)), 0)),
            "axis {0} is empty, so no element of it is the best", {axis});
  Tensor wide = widen(b, x);
  Tensor best = accumulate(b, wide, options.smallest ? Reduction::Min : Reduction::Max, axis);
  Type type = b.getIntegerType(x.shape[axis].getBounds().max < INT32_MAX ? 32 : 64);
  Reduction pick = options.last ? Reduction::Max : Reduction::Min;
  Tensor candidates =
      generic(b, {wide, repeatAlong(b, best, x.shape, axis)}, {b.empty(x.shape, type)},
              [&](ArrayRef<Scalar> e, ArrayRef<Scalar> at) {
                return Scalars{select((e[0] == e[1]) | isNan(e[0]), at[axis].to(type),
                                      getIdentity(b, pick, type))};
              })[0];
  return convert(b, reduce(b, candidates, pick, axis, options.keepDims), b.getI64Type());
}

Tensor softmax(Builder &b, const Tensor &x, int64_t axis) {
  Tensor shifted = subtractMax(b, widen(b, x), axis, /*keepsFinite=*/false).first;
  Tensor powers = map(b, shifted, [](const Scalar &e) { return exp(e); });
  Tensor scale = map(b, accumulate(b, powers, Reduction::Sum, axis),
                     [](const Scalar &total) { return 1 / total; });
  return convert(b, map(b, powers, repeatAlong(b, scale, x.shape, axis), std::multiplies()),
                 x.elementType);
}

Tensor logSoftmax(Builder &b, const Tensor &x, int64_t axis) {
  Tensor wide = widen(b, x);
  Tensor top = accumulate(b, wide, Reduction::Max, axis);
  auto loops = llvm::filter_to_vector(llvm::seq(x.getRank()), [&](int64_t i) { return i != axis; });
  auto zeros = [&] { return Access(b.full(top.shape, wide.elementType, 0), loops); };
  // Each greatest element adds 1 to the sum. They are counted apart, so that 1 absorbs nothing.
  Tensors sums = generic(b, {wide, repeatAlong(b, top, x.shape, axis)}, {zeros(), zeros()},
                         [&](ArrayRef<Scalar> e, ArrayRef<Scalar>) {
                           Scalar shifted = e[0] - e[1], zero = b.scalar(0, wide.elementType);
                           Scalar tie = select(shifted == 0, 1, zero);
                           return Scalars{e[2] + tie, e[3] + (exp(shifted) - tie)};
                         });
  Tensor offset = map(b, sums[0], sums[1], [](const Scalar &count, const Scalar &total) {
    return log1p(count - 1 + total);
  });
  return map(b, {wide, repeatAlong(b, top, x.shape, axis), repeatAlong(b, offset, x.shape, axis)},
             x.elementType, [](ArrayRef<Scalar> e) { return e[0] - e[1] - e[2]; });
}

Tensor hardmax(Builder &b, const Tensor &x, int64_t axis) {
  Tensor winners = repeatAlong(b, argReduce(b, x, axis, {}), x.shape, axis);
  return generic(
      b, {winners}, {b.empty(x.shape, x.elementType)},
      [&](ArrayRef<Scalar> e, ArrayRef<Scalar> at) { return Scalars{e[0] == at[axis]}; })[0];
}

} // namespace tensorc
