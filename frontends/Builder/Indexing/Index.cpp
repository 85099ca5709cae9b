#include "frontends/Builder/Indexing/Index.h"

#include "compiler/Dialect/Ops.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"

namespace tensorc {

static arith::AtomicRMWKind getKind(Combiner combiner, Type type) {
  using enum arith::AtomicRMWKind;
  switch (combiner) {
  case Combiner::Replace:
    return assign;
  case Combiner::Add:
  case Combiner::Mean:
    return isFloat(type) ? addf : isBool(type) ? ori : addi;
  case Combiner::Multiply:
    return isFloat(type) ? mulf : muli;
  case Combiner::Min:
    return isFloat(type) ? minimumf : isUnsigned(type) ? minu : mins;
  case Combiner::Max:
    return isFloat(type) ? maximumf : isUnsigned(type) ? maxu : maxs;
  }
  llvm_unreachable("unknown combiner");
}

/// Checks indices that each pick an element of `x` along `axis`.
static LogicalResult checkElementIndices(Builder &b, const Tensor &x, const Tensor &indices,
                                         int64_t axis) {
  if (indices.getRank() != x.getRank())
    return b.error("the indices have rank " + Twine(indices.getRank()) +
                   ", but the data has rank " + Twine(x.getRank()));
  for (int64_t other : llvm::seq(x.getRank()))
    if (other != axis)
      b.require(le(indices.shape[other], x.shape[other]),
                "on axis " + Twine(other) + " the indices have size {0}, but the data only {1}",
                {indices.shape[other], x.shape[other]});
  checkIndices(b, indices, x.shape[axis]);
  return success();
}

FailureOr<Tensor> gatherElements(Builder &b, const Tensor &x, const Tensor &indices, int64_t axis) {
  if (failed(checkElementIndices(b, x, indices, axis)))
    return failure();
  return generateWith(b, {indices}, indices.shape, x.elementType, [&](auto index, auto at) {
    Scalars source(at);
    source[axis] = wrapIndex(index[0], x.shape[axis]);
    return b.extract(x, source);
  });
}

/// The length of each position in `indices`, which may span up to `axes` axes.
static FailureOr<int64_t> getPositionLength(Builder &b, const Tensor &indices, int64_t axes) {
  if (indices.shape.empty())
    return b.error("the indices must have an axis for the coordinates of a position");
  Dim size = b.simplify(indices.shape.back());
  std::optional<int64_t> length = size.getConstant();
  // The length decides the rank of a gather's result.
  for (int64_t candidate = axes; !length && candidate > 1; --candidate) {
    FailureOr<bool> fits =
        b.decide(eq(size, candidate), "each position must have " + Twine(candidate) + " indices");
    if (failed(fits))
      return failure();
    if (*fits)
      length = candidate;
  }
  if (!length) {
    b.require(eq(size, 1), "each position has {0} indices, but must have from 1 to {1}",
              {size, axes});
    length = 1;
  }
  if (*length > axes)
    return b.error("each position has " + Twine(*length) + " indices, but there are only " +
                   Twine(axes) + " axes to index");
  return *length;
}

/// Splits positions into a tensor for each coordinate, and checks those against `sizes`.
static SmallVector<Access, 2> splitPositions(Builder &b, const Tensor &indices,
                                             ArrayRef<Dim> sizes) {
  SmallVector<Access, 2> coordinates;
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    coordinates.emplace_back(extractRow(b, indices, indices.getRank() - 1, axis));
    checkIndices(b, coordinates.back().tensor, size);
  }
  return coordinates;
}

FailureOr<Tensor> gatherSlices(Builder &b, const Tensor &x, const Tensor &indices,
                               int64_t batchAxes) {
  if (batchAxes < 0 || batchAxes >= std::min(x.getRank(), indices.getRank()))
    return b.error("the number of batch axes, " + Twine(batchAxes) +
                   ", must be less than the ranks of the data and the indices");
  FailureOr<int64_t> length = getPositionLength(b, indices, x.getRank() - batchAxes);
  if (failed(length))
    return failure();
  for (int64_t axis : llvm::seq(batchAxes))
    b.requireEqual(x.shape[axis], indices.shape[axis], "the batch sizes of data and indices");

  ArrayRef<Dim> sizes = ArrayRef(x.shape).slice(batchAxes, *length);
  Shape shape(ArrayRef(indices.shape).drop_back());
  llvm::append_range(shape, ArrayRef(x.shape).drop_front(batchAxes + *length));
  return generateWith(b, splitPositions(b, b.simplify(indices), sizes), shape, x.elementType,
                      [&](auto position, auto at) {
                        Scalars source(at.take_front(batchAxes));
                        for (auto [index, size] : llvm::zip(position, sizes))
                          source.push_back(wrapIndex(index, size));
                        llvm::append_range(source, at.drop_front(indices.getRank() - 1));
                        return b.extract(x, source);
                      });
}

/// The sums are wide, so that they do not overflow where the mean would not.
static Tensor scatterMeans(Builder &b, const Tensor &x, const Tensor &positions,
                           const Tensor &updates) {
  if (isBool(x.elementType))
    (void)b.error("cannot take the mean of bools");
  Type wide = isFloat(x.elementType) ? Type(b.getF64Type()) : b.getI64Type();
  if (x.elementType.isUnsignedInteger(64))
    wide = x.elementType;
  Tensor sums = scatterInRange(b, convert(b, x, wide), positions, updates, Combiner::Add);
  Tensor counts = scatterInRange(b, b.full(x.shape, wide, 1), positions,
                                 b.full(updates.shape, wide, 1), Combiner::Add);
  return map(b, {sums, counts}, x.elementType,
             [&](auto in) { return isFloat(wide) ? in[0] / in[1] : floorDiv(in[0], in[1]); });
}

Tensor scatterInRange(Builder &b, const Tensor &x, const Tensor &positions, const Tensor &updates,
                      Combiner combiner) {
  if (combiner == Combiner::Mean)
    return scatterMeans(b, x, positions, updates);
  Type type = combiner == Combiner::Replace ? x.elementType : getComputeType(x.elementType);
  Value source = convert(b, updates, type).value;
  Value result = b.emit<ScatterOp>(getKind(combiner, type), source, positions.value,
                                   convert(b, x, type).value);
  return convert(b, b.wrap(result, type, x.shape), x.elementType);
}

static LogicalResult requireUpdateShape(Builder &b, const Tensor &updates, ArrayRef<Dim> shape) {
  if (updates.shape.size() != shape.size())
    return b.error("the updates have shape " + toString(updates.shape) + ", but should have " +
                   toString(shape));
  for (auto [actual, expected] : llvm::zip(updates.shape, shape))
    b.requireEqual(actual, expected, "the sizes of the updates and of their places");
  return failure(b.hasFailed());
}

FailureOr<Tensor> scatterElements(Builder &b, const Tensor &x, const Tensor &indices,
                                  const Tensor &updates, int64_t axis, Combiner combiner) {
  if (failed(checkElementIndices(b, x, indices, axis)) ||
      failed(requireUpdateShape(b, updates, indices.shape)))
    return failure();
  Tensor offsets =
      generateWith(b, {indices}, indices.shape, b.getI64Type(), [&](auto index, auto at) {
        Scalar offset = b.index(0);
        for (int64_t other : llvm::seq(x.getRank()))
          offset = offset * x.shape[other] +
                   (other == axis ? wrapIndex(index[0], x.shape[axis]) : at[other]);
        return offset;
      });
  Dim count = indices.getElementCount();
  Tensor flat = reshape(b, x, {x.getElementCount()});
  Tensor positions = reshape(b, offsets, {count, 1});
  return reshape(b, scatterInRange(b, flat, positions, reshape(b, updates, {count}), combiner),
                 x.shape);
}

/// A scatter at one position, as `y[i] = v` in a loop exports, is a slice that passes can follow.
static FailureOr<Tensor> replaceSlice(Builder &b, const Tensor &x, const Tensor &position,
                                      const Tensor &update) {
  FailureOr<Shape> indices = b.getDims(position, "the indices");
  if (failed(indices))
    return failure();
  Shape offsets(x.shape.size(), 0);
  Shape sizes = x.shape;
  for (auto [axis, index] : llvm::enumerate(*indices)) {
    offsets[axis] = b.simplify(resolveIndex(b, index, x.shape[axis]));
    sizes[axis] = 1;
  }
  if (b.hasFailed())
    return failure();
  return insertSlice(b, reshape(b, update, sizes), x, offsets);
}

FailureOr<Tensor> scatterSlices(Builder &b, const Tensor &x, const Tensor &indices,
                                const Tensor &updates, Combiner combiner) {
  // The rank of the updates tells a length that is not static.
  if (!indices.shape.empty() && !indices.shape.back().isConstant())
    b.requireEqual(indices.shape.back(), x.getRank() + indices.getRank() - 1 - updates.getRank(),
                   "the given and needed lengths of a position");
  FailureOr<int64_t> length = getPositionLength(b, indices, x.getRank());
  if (failed(length) || b.hasFailed())
    return failure();
  Shape shape(ArrayRef(indices.shape).drop_back());
  bool isSingle = product(shape) == 1;
  llvm::append_range(shape, ArrayRef(x.shape).drop_front(*length));
  if (failed(requireUpdateShape(b, updates, shape)))
    return failure();
  if (isSingle && combiner == Combiner::Replace)
    return replaceSlice(b, x, b.simplify(indices), updates);

  ArrayRef<Dim> sizes = ArrayRef(x.shape).take_front(*length);
  splitPositions(b, indices, sizes);
  Type i64 = b.getI64Type();
  Tensor positions = map(b, {convert(b, b.simplify(indices), i64), b.fromDims(sizes)}, i64,
                         [](auto in) { return select(in[0] < 0, in[0] + in[1], in[0]); });
  return scatterInRange(b, x, positions, updates, combiner);
}

FailureOr<Tensor> updateCache(Builder &b, const Tensor &cache, const Tensor &update,
                              const Tensor &offsets, int64_t axis, bool circular) {
  if (axis == 0 || offsets.getRank() != 1 || update.getRank() != cache.getRank())
    return b.error("needs an offset for each batch entry, an axis other than the batch's, and an "
                   "update of the cache's rank");
  Dim capacity = cache.shape[axis];
  Dim count = update.shape[axis];
  Shape shape = cache.shape;
  shape[axis] = count;
  b.requireEqual(offsets.shape[0], cache.shape[0], "the number of offsets and the batch size");
  b.require(le(count, capacity), "{0} entries do not fit in a cache of {1}", {count, capacity});
  if (failed(requireUpdateShape(b, update, shape)))
    return failure();
  if (!circular)
    checkElements(
        b, offsets,
        [&](const Scalar &offset) { return (offset >= 0) & (offset <= capacity - count); },
        "writing {1} entries at offset {0} overruns a cache of {2}", {count, capacity});

  shape.resize(axis + 1);
  shape.push_back(axis + 1);
  Tensor positions = generateWith(b, {offsets}, shape, b.getI64Type(), [&](auto offset, auto at) {
    Scalar coordinate = offset[0].toIndex() + at[axis];
    if (circular)
      coordinate = mod(coordinate, capacity);
    for (int64_t other : llvm::seq(axis))
      coordinate = select(at.back() == other, at[other], coordinate);
    return coordinate;
  });
  return scatterInRange(b, cache, positions, update, Combiner::Replace);
}

Tensor viewAroundAxis(Builder &b, const Tensor &x, ArrayRef<Condition> marks) {
  Shape view = {1, 1, 1};
  Condition passed = false;
  for (auto [size, mark] : llvm::zip(x.shape, marks)) {
    view[2] = view[2] * select(passed, size, 1);
    view[1] = select(mark, size, view[1]);
    passed = either(passed, mark);
    view[0] = view[0] * select(passed, 1, size);
  }
  view[2] = view[2] * product(ArrayRef(x.shape).drop_front(marks.size()));
  return reshape(b, x, view);
}

Tensor cumulate(Builder &b, const Tensor &x, const Dim &axis, Combiner combiner,
                const CumulativeOptions &options) {
  Conditions marks = markAxes(b, {axis}, x.getRank());
  if (b.hasFailed())
    return x;
  auto marked = llvm::find_if(marks, std::mem_fn(&Condition::isTrue));
  bool isStatic = marked != marks.end();
  Tensor source = widen(b, isStatic ? x : viewAroundAxis(b, x, marks));
  Value totals = b.emit<ScanOp>(getKind(combiner, source.elementType), source.value,
                                isStatic ? marked - marks.begin() : 1, options.exclusive,
                                options.reverse, b.empty(source.shape, source.elementType).value);
  return reshape(b, convert(b, b.wrap(totals, source.elementType, source.shape), x.elementType),
                 x.shape);
}

FailureOr<Tensor> reverseSequences(Builder &b, const Tensor &x, const Tensor &lengths,
                                   int64_t batchAxis, int64_t timeAxis) {
  if (batchAxis == timeAxis || lengths.getRank() != 1)
    return b.error("needs distinct batch and time axes, and a vector of lengths");
  b.requireEqual(lengths.shape[0], x.shape[batchAxis], "the number of lengths and the batch size");
  Dim steps = x.shape[timeAxis];
  checkLengths(b, lengths, steps);
  Access perEntry(lengths, ArrayRef(batchAxis));
  return generateWith(b, perEntry, x.shape, x.elementType, [&](auto length, auto at) {
    Scalar mirrored = length[0].toIndex() - 1 - at[timeAxis];
    Scalars source(at);
    source[timeAxis] = clamp(select(mirrored >= 0, mirrored, at[timeAxis]), 0, steps - 1);
    return b.extract(x, source);
  });
}

void checkLengths(Builder &b, const Tensor &lengths, const Dim &steps) {
  checkElements(b, lengths,
                [&](const Scalar &length) { return (length >= 0) & (length.toIndex() <= steps); },
                "a sequence has length {0}, but there are {1} steps", {steps});
}

FailureOr<Tensor> gatherOrZero(Builder &b, const Tensor &x, const Tensor &indices, int64_t axis,
                               int64_t batchAxes) {
  if (batchAxes < 0 || batchAxes > std::min(axis, indices.getRank()))
    return b.error("cannot gather along axis " + Twine(axis) + " with " + Twine(batchAxes) +
                   " batch axes");
  for (int64_t shared : llvm::seq(batchAxes))
    b.requireEqual(x.shape[shared], indices.shape[shared], "the batch sizes of data and indices");
  ArrayRef<Dim> picked = ArrayRef(indices.shape).drop_front(batchAxes);
  const Dim &size = x.shape[axis];
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), picked.begin(), picked.end());
  b.require(either(lt(0, size), eq(product(shape), 0)), "cannot gather from an empty axis");
  if (b.hasFailed())
    return failure();

  auto loops = llvm::to_vector(llvm::seq(batchAxes));
  llvm::append_range(loops, llvm::seq(axis, axis + std::ssize(picked)));
  auto read = [&](ArrayRef<Scalar> e, ArrayRef<Scalar> at) {
    Scalar position = e[0].toIndex();
    Scalars source(at.take_front(axis));
    source.push_back(wrapIndex(position, size));
    llvm::append_range(source, at.drop_front(axis + picked.size()));
    Scalar isInRange = (position >= -size) & (position < size);
    return Scalars{select(isInRange, b.extract(x, source), 0)};
  };
  return generic(b, Access(b.simplify(indices), loops), {b.simplify(b.empty(shape, x.elementType))},
                 read)[0];
}

Tensor roll(Builder &b, const Tensor &x, int64_t axis, const Dim &shift) {
  const Dim &size = x.shape[axis];
  Dim wrapped = b.simplify(mod(shift, max(size, 1)));
  Tensors parts{narrow(b, x, axis, size - wrapped, wrapped), narrow(b, x, axis, 0, size - wrapped)};
  return concat(b, parts, axis).value_or(x);
}

} // namespace tensorc
