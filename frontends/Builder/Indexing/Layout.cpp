#include "frontends/Builder/Indexing/Layout.h"

#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Core/Magnitude.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace tensorc {

namespace {
/// The finest split of two shapes into runs of axes that hold the same elements.
struct Grouping {
  SmallVector<ReassociationIndices> source;
  SmallVector<ReassociationIndices> target;
};
} // namespace

static Grouping groupAxes(Builder &b, ArrayRef<Dim> source, ArrayRef<Dim> target) {
  Grouping grouping;
  if (source.empty() || target.empty())
    return grouping;
  auto getCuts = [&](ArrayRef<Dim> shape) {
    SmallVector<std::pair<Dim, Dim>> cuts;
    for (size_t axis : llvm::seq(shape.size()))
      cuts.emplace_back(b.simplify(product(shape.take_front(axis))),
                        b.simplify(product(shape.drop_front(axis))));
    return cuts;
  };
  auto sourceCuts = getCuts(source);
  auto targetCuts = getCuts(target);
  int64_t sourceStart = 0;
  int64_t targetStart = 0;
  auto closeGroup = [&](int64_t sourceEnd, int64_t targetEnd) {
    grouping.source.push_back(
        llvm::to_vector(llvm::seq(std::exchange(sourceStart, sourceEnd), sourceEnd)));
    grouping.target.push_back(
        llvm::to_vector(llvm::seq(std::exchange(targetStart, targetEnd), targetEnd)));
  };
  for (int64_t i : llvm::seq<int64_t>(1, source.size())) {
    for (int64_t j : llvm::seq<int64_t>(targetStart + 1, target.size())) {
      if (sourceCuts[i].first == targetCuts[j].first ||
          sourceCuts[i].second == targetCuts[j].second) {
        closeGroup(i, j);
        break;
      }
    }
  }
  closeGroup(std::ssize(source), std::ssize(target));

  // Equal counts say nothing of one group while another is empty. A group that only collapses must
  // be proven to give its size, since nothing else would set it.
  for (auto [from, to] : llvm::zip_equal(grouping.source, grouping.target))
    if (to.size() == 1 && b.simplify(product(source.slice(from[0], from.size()))) != target[to[0]])
      return {{llvm::to_vector(llvm::seq(std::ssize(source)))},
              {llvm::to_vector(llvm::seq(std::ssize(target)))}};
  return grouping;
}

static Value emitReshape(Builder &b, const Tensor &x, ArrayRef<Dim> shape) {
  Grouping groups = groupAxes(b, x.shape, shape);
  Value value = x.value;
  RankedTensorType type = b.getTensorType(shape, x.elementType);
  // To or from a scalar, every axis must be a static 1.
  if (shape.empty())
    value = b.castShape(value, type.clone(SmallVector<int64_t>(x.getRank(), 1)));
  if (x.shape.empty())
    type = type.clone(SmallVector<int64_t>(shape.size(), 1));

  if (groups.source.size() < x.shape.size())
    value = b.emit<tensor::CollapseShapeOp>(value, groups.source);
  if (groups.target.size() == shape.size())
    return value;
  value = b.castShape(value, tensor::CollapseShapeOp::inferCollapsedType(type, groups.target));
  return b.emit<tensor::ExpandShapeOp>(
      type, value, groups.target, b.getMixed(x.shape.empty() ? Shape(shape.size(), 1) : shape));
}

Tensor reshape(Builder &b, const Tensor &x, ArrayRef<Dim> shape) {
  if (ArrayRef(x.shape) == shape)
    return b.simplify(x);
  Dim count = x.getElementCount();
  if (Dim wanted = product(shape); count != wanted)
    b.require(eq(count, wanted), "cannot reshape {0} elements to a shape that holds {1}",
              {count, wanted});
  Shape simple = llvm::map_to_vector<4>(shape, [&](const Dim &size) { return b.simplify(size); });
  if (b.hasFailed() || b.simplify(count) == 0 || product(simple) == 0)
    return b.empty(simple, x.elementType);
  if (Builder::isKnown(x) && Builder::isSmall(simple))
    return b.fromScalars(simple, x.elementType, *b.getScalars(x, "a small tensor"));

  Tensor source = b.getReshapeSource(x);
  if (source.shape == simple)
    return source;
  Tensor result = b.wrap(emitReshape(b, source, simple), x.elementType, simple);
  if (result.value != source.value)
    b.setReshapeSource(result, source);
  return result;
}

/// Whether an entry of a target may turn out to be -1.
static bool mayBeRest(const Dim &entry) {
  auto isChoice = [](const Dim::Atom &atom) { return atom.kind == Dim::Kind::Select; };
  return entry.getBounds().min < 0 &&
         (entry.isConstant() || entry.dependsOnData() || entry.contains(isChoice));
}

/// Whether `target` is proven to only split axes of `source` or merge them, if a -1 is the rest.
static bool isRegrouping(Builder &b, ArrayRef<Dim> source, Shape target) {
  Dim count = b.simplify(product(source));
  if (Dim *rest = llvm::find(target, Dim(-1)); rest != target.end() && product(target) != 0)
    *rest = divideExactly(count, -product(target)).value_or(-1);
  if (b.simplify(product(target)) != count)
    return false;
  Shape from(source);
  llvm::erase(from, Dim(1));
  llvm::erase(target, Dim(1));
  Grouping groups = groupAxes(b, from, target);
  return llvm::all_of(llvm::zip_equal(groups.source, groups.target), [](const auto &group) {
    return std::get<0>(group).size() == 1 || std::get<1>(group).size() == 1;
  });
}

/// `size` where `entry` is 0, and `entry` elsewhere.
static Dim copyIfZero(Builder &b, const Dim &entry, const Dim &size) {
  if (entry.isConstant())
    return entry == 0 ? size : entry;
  if (b.proves(ne(entry, 0)))
    return entry;
  DimFacts ifZero = b.getFacts();
  ifZero.assume(eq(entry, 0));
  if (divideExactly(size, entry) || ifZero.simplify(size) == 0)
    return entry;
  return select(eq(entry, 0), size, entry);
}

/// Replaces each 0 of `target` by the size that `source` has on that axis.
static Shape copyZeros(Builder &b, ArrayRef<Dim> source, ArrayRef<Dim> target,
                       bool keepsSizesPlain) {
  Shape written(target); // With only the zeros replaced that are constants.
  Shape copied(target);
  for (auto [axis, entry] : llvm::enumerate(target)) {
    if (axis < source.size())
      copied[axis] = copyIfZero(b, entry, source[axis]);
    else if (entry.isConstant() || mayBeRest(entry))
      b.require(ne(entry, 0), "the target shape copies axis {0}, which the input lacks", {axis});
    if (entry == 0)
      written[axis] = copied[axis];
  }
  if (written == copied || !isRegrouping(b, source, written))
    return copied;

  // Models split and merge axes all the time, and fusion needs the sizes of the results to stay
  // plain. A copy can change them only when the input is empty, and then mostly to a shape that is
  // invalid. In the few cases where it is valid, the run ends or the sizes are not plain.
  Condition isPlain = true;
  for (auto [plain, exact] : llvm::zip_equal(written, copied))
    isPlain = both(isPlain, eq(plain, exact));
  Condition isInvalid =
      llvm::is_contained(written, Dim(-1)) ? eq(product(copied), 0) : ne(product(copied), 0);
  if (!keepsSizesPlain && !b.proves(either(isPlain, isInvalid)))
    return copied;
  b.require(either(isPlain, isInvalid),
            "the input is empty, and a computed 0 in the target shape would copy another of its "
            "sizes; set 'allowzero', or pin the empty size with --dim or --shape");
  return written;
}

FailureOr<Tensor> reshapeToTarget(Builder &b, const Tensor &x, ArrayRef<Dim> target,
                                  bool zeroCopies, bool keepsSizesPlain) {
  Conditions isRest;
  Dim restCount = 0;
  for (const Dim &entry : target) {
    b.require(le(mayBeRest(entry) ? -1 : 0, entry), "the target shape holds the negative size {0}",
              entry);
    isRest.push_back(mayBeRest(entry) ? eq(entry, -1) : false);
    restCount = restCount + isRest.back().toDim();
  }
  Shape shape =
      zeroCopies ? copyZeros(b, b.simplify(x).shape, target, keepsSizesPlain) : Shape(target);
  for (auto [size, entry, condition] : llvm::zip_equal(shape, target, isRest)) {
    size = select(condition, 1, size);
    size = mayBeRest(entry) ? b.abbreviate(size) : b.simplify(size);
  }
  b.require(le(restCount, 1), "the target shape holds more than one -1");
  checkMagnitude(b, shape, "the target shape");
  Dim given = product(shape);
  if (given == 0 && restCount == 1)
    return b.error("the target shape holds both 0 and -1, so the -1 could be any size");
  Dim rest = floorDiv(b.simplify(x.getElementCount()), given);
  for (auto [size, condition] : llvm::zip_equal(shape, isRest))
    size = condition.isConstant() ? select(condition, rest, size)
                                  : b.abbreviate(select(condition, rest, size));
  if (b.proves(ne(x.getElementCount(), product(shape))))
    return b.error("cannot reshape " + toString(x.shape) + " to " + toString(target));
  return reshape(b, x, shape);
}

Tensor flatten(Builder &b, const Tensor &x, int64_t axis) {
  ArrayRef<Dim> shape = x.shape;
  return reshape(b, x, {product(shape.take_front(axis)), product(shape.drop_front(axis))});
}

Conditions markAxes(Builder &b, ArrayRef<Dim> axes, int64_t rank) {
  Conditions marks(rank, false);
  for (const Dim &axis : axes) {
    b.require(both(le(-rank, axis), lt(axis, rank)),
              "axis {0} is out of range for a tensor of rank {1}", {axis, rank});
    for (int64_t candidate : llvm::seq(rank))
      marks[candidate] =
          either(marks[candidate], either(eq(axis, candidate), eq(axis, candidate - rank)));
  }
  // Callers add marks up, and a proof about such a sum would try every choice of axes.
  for (Condition &mark : marks)
    if (axes.size() > 1 && !mark.isConstant())
      mark = ne(Dim::symbol({.bounds = {0, 1},
                             .source = b.getValue(mark),
                             .isData = mark.toDim().dependsOnData()}),
                0);
  return marks;
}

/// The marks of `axes`, of which no two may name one axis.
static Conditions markDistinctAxes(Builder &b, ArrayRef<Dim> axes, int64_t rank) {
  Conditions marks = markAxes(b, axes, rank);
  Dim count = 0;
  for (const Condition &mark : marks)
    count = count + mark.toDim();
  b.require(eq(count, axes.size()), "an axis is named twice");
  return marks;
}

Shape spreadOverAxes(Builder &b, ArrayRef<Dim> axes, ArrayRef<Dim> values, int64_t rank) {
  Shape spread(rank, 0);
  for (auto [axis, value] : llvm::zip_equal(axes, values))
    for (auto [entry, mark] : llvm::zip_equal(spread, markAxes(b, axis, rank)))
      entry = select(mark, value, entry);
  return spread;
}

Shape dropMarked(ArrayRef<Dim> shape, ArrayRef<Condition> marks, int64_t count) {
  Shape kept(std::max<int64_t>(count, 0), 1);
  Dim position = 0;
  for (auto [size, mark] : llvm::zip_equal(shape, marks)) {
    for (auto [slot, result] : llvm::enumerate(kept))
      result = select(both(!mark, eq(position, slot)), size, result);
    position = position + (!mark).toDim();
  }
  return kept;
}

static Tensor reshapeByAxes(Builder &b, const Tensor &x, Shape shape, ArrayRef<Dim> axes) {
  if (!llvm::all_of(axes, std::mem_fn(&Dim::isConstant)))
    for (Dim &size : shape)
      size = b.abbreviate(size);
  return reshape(b, x, shape);
}

Tensor squeeze(Builder &b, const Tensor &x, ArrayRef<Dim> axes) {
  Conditions marks = markDistinctAxes(b, axes, x.getRank());
  for (auto [axis, size, mark] : llvm::enumerate(x.shape, marks))
    b.require(either(!mark, eq(size, 1)), "cannot squeeze axis {0}, whose size is {1}",
              {axis, size});
  return reshapeByAxes(b, x, dropMarked(x.shape, marks, x.getRank() - std::ssize(axes)), axes);
}

Tensor squeezeAll(Builder &b, const Tensor &x) {
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(x.shape)) {
    FailureOr<bool> stays = b.decide(
        ne(size, 1), "axis " + Twine(axis) +
                         " has size 1, so squeezing without a list of axes would give a lower rank "
                         "than the model was compiled for; pin that size with --dim or --shape");
    if (failed(stays))
      return x;
    if (*stays)
      shape.push_back(size);
  }
  return reshape(b, x, shape);
}

Tensor unsqueeze(Builder &b, const Tensor &x, ArrayRef<Dim> axes) {
  Shape shape;
  Dim position = 0;
  for (const Condition &mark : markDistinctAxes(b, axes, x.getRank() + std::ssize(axes))) {
    Dim size = 1;
    for (auto [axis, candidate] : llvm::enumerate(x.shape))
      size = select(both(!mark, eq(position, axis)), candidate, size);
    shape.push_back(size);
    position = position + (!mark).toDim();
  }
  return reshapeByAxes(b, x, shape, axes);
}

Tensor transpose(Builder &b, const Tensor &x, ArrayRef<int64_t> permutation) {
  auto isAxis = [&](int64_t axis) { return llvm::is_contained(permutation, axis); };
  if (std::ssize(permutation) != x.getRank() || !llvm::all_of(llvm::seq(x.getRank()), isAxis)) {
    (void)b.error(toString(Shape(permutation)) + " is not a permutation of the axes of " +
                  toString(x.shape));
    return x;
  }
  if (isIdentityPermutation(permutation))
    return x;
  SmallVector<Dim> shape = applyPermutation(ArrayRef(x.shape), permutation);
  if (Builder::isKnown(x))
    return generateFrom(b, x, shape, x.elementType, [&](ArrayRef<Scalar> at) {
      return b.extract(x, applyPermutation(at, invertPermutationVector(permutation)));
    });
  Tensor result = b.empty(shape, x.elementType);
  if (!result.isStaticallyEmpty())
    result.value =
        b.emit<linalg::TransposeOp>(b.simplify(x).value, result.value, permutation)->getResult(0);
  return result;
}

Tensor moveAxis(Builder &b, const Tensor &x, int64_t from, int64_t to) {
  return transpose(b, x, computePermutationVector(x.getRank(), {from}, {to}));
}

FailureOr<Tensor> tile(Builder &b, const Tensor &x, ArrayRef<Dim> repeats) {
  if (std::ssize(repeats) != x.getRank())
    return b.error("there are " + Twine(repeats.size()) + " repeats for a tensor of rank " +
                   Twine(x.getRank()));
  Shape spaced;
  Shape repeated;
  Shape shape;
  for (auto [size, count] : llvm::zip_equal(x.shape, repeats)) {
    b.require(le(0, count), "the repeat count {0} is negative", count);
    if (count != 1) {
      spaced.push_back(1);
      repeated.push_back(count);
    }
    spaced.push_back(size);
    repeated.push_back(size);
    shape.push_back(size * count);
  }
  checkMagnitude(b, repeated, "the repeated tensor");
  return reshape(b, broadcastTo(b, reshape(b, x, spaced), repeated), shape);
}

} // namespace tensorc
