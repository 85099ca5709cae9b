#include "frontends/Builder/Indexing/Sort.h"

#include "compiler/Dialect/Ops.h"
#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Find.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Text/Text.h"

namespace tensorc {

/// Signed integers that order as the elements of `x` do, or in reverse.
static Tensor getSortKeys(Builder &b, const Tensor &x, bool descending) {
  Type type = isBool(x.elementType) ? b.getI8Type() : getComputeType(x.elementType);
  Type keyType = b.getIntegerType(type.getIntOrFloatBitWidth());
  return map(b, {x}, keyType, [&](auto in) {
    Scalar value = in[0].to(type);
    Scalar key = value.bitcast(keyType);
    if (isFloat(type)) {
      // Sign and magnitude become two's complement, which also merges the zeros.
      Scalar highest = getHighest(b, keyType);
      key = select(isNan(value), highest, select(key < 0, -(key & highest), key));
    } else if (isUnsigned(type)) {
      key = key ^ getLowest(b, keyType);
    }
    return descending ? ~key : key;
  });
}

static Tensor argSort(Builder &b, const Tensor &keys, int64_t axis, const Dim &count) {
  Shape shape = keys.shape;
  shape[axis] = count;
  Tensor init = b.empty(shape, b.getI64Type());
  return b.wrap(b.emit<SortOp>(keys.value, axis, init.value), init.elementType, shape);
}

/// `gatherElements` for positions that a sort has made, which need no check.
static Tensor permute(Builder &b, const Tensor &x, const Tensor &order, int64_t axis = 0) {
  return generateWith(b, {order}, order.shape, x.elementType, [&](auto position, auto at) {
    Scalars source(at);
    source[axis] = clamp(position[0].toIndex(), 0, x.shape[axis] - 1);
    return b.extract(x, source);
  });
}

FailureOr<Ranking> topK(Builder &b, const Tensor &x, const Dim &count, int64_t axis, bool largest) {
  b.require(both(le(0, count), le(count, x.shape[axis])), "k is {0}, but the axis has {1} elements",
            {count, x.shape[axis]});
  if (b.hasFailed())
    return failure();
  Tensor order = argSort(b, getSortKeys(b, x, largest), axis, count);
  return Ranking{permute(b, x, order, axis), order};
}

static Tensor iota(Builder &b, const Dim &size) {
  return generate(b, {size}, b.getI64Type(), [](auto at) { return at[0]; });
}

/// The vector that has `values[i]` at `order[i]`.
static Tensor unpermute(Builder &b, const Tensor &values, const Tensor &order) {
  return scatterInRange(b, b.empty(values.shape, values.elementType),
                        reshape(b, order, {order.shape[0], 1}), values, Combiner::Replace);
}

/// The lexicographic order of a matrix's rows, by a stable sort on each column from the last.
static FailureOr<Tensor> sortRows(Builder &b, const Tensor &keys) {
  Dim rows = keys.shape[0];
  Dim columns = keys.shape[1];
  if (columns == 1)
    return argSort(b, reshape(b, keys, {rows}), 0, rows);
  FailureOr<Tensors> order =
      repeat(b, columns, {iota(b, rows)}, [&](const Dim &trip, ArrayRef<Tensor> previous) {
        Tensor column = permute(b, extractRow(b, keys, 1, columns - 1 - trip), previous[0]);
        return Tensors{permute(b, previous[0], argSort(b, column, 0, rows))};
      });
  if (failed(order))
    return failure();
  return order->front();
}

/// Whether each row, taken in `order`, differs from the one before it. The first does.
static Tensor markRunStarts(Builder &b, const Tensor &keys, const Tensor &order) {
  Tensor isFirst = generate(b, order.shape, b.getI1Type(), [](auto at) { return at[0] == 0; });
  // `keys` is an operand only to give the loop over columns its extent.
  return generic(b, {keys}, {isFirst}, [&](auto elements, auto at) -> Scalars {
    auto getKey = [&](const Scalar &place) {
      return b.extract(keys, {wrapIndex(b.extract(order, {place}), keys.shape[0]), at[1]});
    };
    return {elements[1] | (getKey(at[0]) != getKey(max(at[0] - 1, 0)))};
  })[0];
}

FailureOr<Distinct> unique(Builder &b, const Tensor &x, int64_t axis, bool sorted) {
  Dim size = x.shape[axis];
  Tensor keys = isString(x.elementType) && sorted ? getStringKeys(b, x) : getSortKeys(b, x, false);
  keys = flatten(b, moveAxis(b, keys, axis, 0), 1);
  FailureOr<Tensor> order = sortRows(b, keys);
  if (failed(order))
    return failure();
  Tensor startsRun = markRunStarts(b, keys, *order);
  Tensor starts = findTrue(b, startsRun);
  Dim count = starts.shape[0];

  Distinct result;
  result.firstIndices = permute(b, *order, starts);
  result.counts = generateWith(b, {starts}, {count}, b.getI64Type(), [&](auto start, auto at) {
    Scalar next = b.extract(starts, {min(at[0] + 1, count - 1)});
    return select(at[0] + 1 < count, next, size) - start[0];
  });
  Tensor runs = cumulate(b, convert(b, startsRun, b.getI64Type()), 0, Combiner::Add);
  result.inverse = unpermute(b, map(b, runs, [](const Scalar &run) { return run - 1; }), *order);

  if (!sorted) {
    Tensor byOccurrence = argSort(b, result.firstIndices, 0, count);
    result.firstIndices = permute(b, result.firstIndices, byOccurrence);
    result.counts = permute(b, result.counts, byOccurrence);
    result.inverse = permute(b, unpermute(b, iota(b, count), byOccurrence), result.inverse);
  }
  FailureOr<Tensor> values = gather(b, x, result.firstIndices, axis);
  if (failed(values))
    return failure();
  result.values = *values;
  return result;
}

} // namespace tensorc
