#include "frontends/Builder/Control/Sequence.h"

#include "compiler/Dialect/Ops.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"

namespace tensorc {

using Joined = Sequence::Joined;
using Stacked = Sequence::Stacked;

Dim getLength(const Sequence &sequence) {
  if (const auto *list = std::get_if<Tensors>(&sequence.items))
    return list->size();
  const auto *stacked = std::get_if<Stacked>(&sequence.items);
  return (stacked ? stacked->rows : std::get<Joined>(sequence.items).ends).shape[0];
}

Shape getItemShape(const Sequence &sequence) {
  if (const auto *list = std::get_if<Tensors>(&sequence.items))
    return list->empty() ? Shape() : list->front().shape;
  if (const auto *stacked = std::get_if<Stacked>(&sequence.items))
    return Shape(llvm::drop_begin(stacked->rows.shape));
  return std::get<Joined>(sequence.items).whole.shape;
}

/// An axis on which the shapes are sure to differ, or else the first on which they may.
static std::optional<int64_t> findDifference(ArrayRef<Dim> first, ArrayRef<Dim> second) {
  std::optional<int64_t> found;
  for (int64_t axis : llvm::seq<int64_t>(std::min(first.size(), second.size())))
    if (Condition isSame = eq(first[axis], second[axis]);
        isSame.isFalse() || (!isSame.isTrue() && !found))
      found = axis;
  return found;
}

std::optional<int64_t> findRaggedAxis(const Sequence &sequence) {
  if (const auto *joined = std::get_if<Joined>(&sequence.items))
    return joined->axis;
  if (const auto *list = std::get_if<Tensors>(&sequence.items))
    for (const Tensor &item : *list)
      if (std::optional<int64_t> axis = findDifference(list->front().shape, item.shape))
        return axis;
  return std::nullopt;
}

static Tensor generateEnds(Builder &b, const Dim &count, const Dim &size, const Dim &total) {
  return generateFrom(b, {}, count, b.getI64Type(),
                      [&](ArrayRef<Scalar> at) { return min((at[0] + 1) * size, total); });
}

FailureOr<Stacked> toStacked(Builder &b, const Sequence &sequence, ArrayRef<Dim> example) {
  if (const auto *stacked = std::get_if<Stacked>(&sequence.items))
    return *stacked;
  if (getLength(sequence) == 0) {
    Shape shape(example);
    shape.insert(shape.begin(), 0);
    return Stacked{b.empty(shape, sequence.elementType)};
  }
  if (const auto *list = std::get_if<Tensors>(&sequence.items)) {
    FailureOr<Tensor> rows = stack(b, *list, 0);
    return failed(rows) ? FailureOr<Stacked>() : Stacked{*rows};
  }
  const auto &[whole, axis, ends] = std::get<Joined>(sequence.items);
  Dim size = floorDiv(whole.shape[axis], ends.shape[0]);
  Tensor even = generateEnds(b, ends.shape[0], size, INT64_MAX);
  checkElements(
      b, map(b, ends, even, std::minus()), [](const Scalar &gap) { return gap == 0; },
      "the tensors of a sequence differ in the size of axis " + Twine(axis));
  Shape shape = whole.shape;
  shape[axis] = size;
  shape.insert(shape.begin() + axis, ends.shape[0]);
  return Stacked{moveAxis(b, reshape(b, whole, shape), axis, 0)};
}

FailureOr<Joined> toJoined(Builder &b, const Sequence &sequence, int64_t axis,
                           ArrayRef<Dim> example) {
  if (const auto *joined = std::get_if<Joined>(&sequence.items); joined && joined->axis == axis)
    return *joined;
  if (const auto *list = std::get_if<Tensors>(&sequence.items); list && !list->empty()) {
    Shape ends;
    for (const Tensor &item : *list) {
      if (failed(b.normalizeAxis(axis, item.getRank())))
        return failure();
      ends.push_back(item.shape[axis] + (ends.empty() ? 0 : ends.back()));
    }
    FailureOr<Tensor> whole = concat(b, *list, axis);
    return failed(whole) ? FailureOr<Joined>() : Joined{*whole, axis, b.fromDims(ends)};
  }
  FailureOr<Stacked> stacked = toStacked(b, sequence, example);
  if (failed(stacked) || failed(b.normalizeAxis(axis, stacked->rows.getRank() - 1)))
    return failure();
  Dim count = stacked->rows.shape[0];
  Shape shape(llvm::drop_begin(stacked->rows.shape));
  Dim size = std::exchange(shape[axis], shape[axis] * count);
  return Joined{reshape(b, moveAxis(b, stacked->rows, 0, axis), shape), axis,
                generateEnds(b, count, size, INT64_MAX)};
}

FailureOr<Tensor> extend(Builder &b, const Tensor &head, const Tensor &tail, int64_t axis,
                         const Condition &isEmpty) {
  if (head.getRank() != tail.getRank())
    return b.error("a sequence whose length is not known at compile time must have one rank");
  Shape shape = tail.shape;
  shape[axis] = head.shape[axis];
  for (auto [index, size, wanted] : llvm::enumerate(head.shape, shape))
    b.require(either(isEmpty, eq(size, wanted)),
              "tensors that a loop collects have the sizes {0} and {1} on axis {2}",
              {size, wanted, index});
  return concat(b, {reshape(b, head, shape), tail}, axis);
}

/// Where the item at `position` starts, which may be the length.
static Dim findStart(Builder &b, const Joined &joined, const Dim &position) {
  const Dim &total = joined.whole.shape[joined.axis];
  if (position == 0 || position == joined.ends.shape[0])
    return position == 0 ? 0 : total;
  Tensor starts = pad(b, joined.ends, {1}, {0});
  return min(max(b.toDim(b.extract(starts, {position})), 0), total);
}

/// Takes a form in which a position need not be known at compile time.
static FailureOr<Sequence> pack(Builder &b, const Sequence &sequence) {
  if (std::optional<int64_t> axis = findRaggedAxis(sequence)) {
    FailureOr<Joined> joined = toJoined(b, sequence, *axis, {});
    return failed(joined) ? FailureOr<Sequence>() : Sequence{sequence.elementType, *joined};
  }
  FailureOr<Stacked> stacked = toStacked(b, sequence, {});
  return failed(stacked) ? FailureOr<Sequence>() : Sequence{sequence.elementType, *stacked};
}

/// The items from `start` up to `end`, which are in range.
static FailureOr<Sequence> takeItems(Builder &b, const Sequence &sequence, const Dim &start,
                                     const Dim &end) {
  Type type = sequence.elementType;
  if (start == end || (start == 0 && end == getLength(sequence)))
    return start == end ? Sequence{type} : sequence;
  const auto *list = std::get_if<Tensors>(&sequence.items);
  if (list && start.isConstant() && end.isConstant())
    return Sequence{
        type, Tensors(list->begin() + *start.getConstant(), list->begin() + *end.getConstant())};
  FailureOr<Sequence> packed = pack(b, sequence);
  if (failed(packed))
    return failure();
  if (const auto *stacked = std::get_if<Stacked>(&packed->items))
    return Sequence{type, Stacked{narrow(b, stacked->rows, 0, start, end - start)}};
  const Joined &joined = std::get<Joined>(packed->items);
  Dim offset = findStart(b, joined, start);
  Dim size = b.abbreviate(findStart(b, joined, end) - offset);
  Tensor ends = map(b, narrow(b, joined.ends, 0, start, end - start),
                    [&](const Scalar &position) { return position - offset; });
  return Sequence{type,
                  Joined{narrow(b, joined.whole, joined.axis, offset, size), joined.axis, ends}};
}

static FailureOr<Sequence> chain(Builder &b, const FailureOr<Sequence> &front,
                                 const FailureOr<Sequence> &back) {
  if (failed(front) || failed(back))
    return failure();
  if (getLength(*front) == 0 || getLength(*back) == 0)
    return getLength(*front) == 0 ? back : front;
  Type type = front->elementType;
  const auto *frontList = std::get_if<Tensors>(&front->items);
  const auto *backList = std::get_if<Tensors>(&back->items);
  if (frontList && backList)
    return Sequence{
        type, llvm::to_vector_of<Tensor, 2>(llvm::concat<const Tensor>(*frontList, *backList))};

  auto getShape = [&](const Sequence &sequence) {
    return llvm::map_to_vector(getItemShape(sequence), [&](const Dim &d) { return b.simplify(d); });
  };
  std::optional<int64_t> axis = findRaggedAxis(*front);
  axis = axis ? axis : findRaggedAxis(*back);
  axis = axis ? axis : findDifference(getShape(*front), getShape(*back));
  Condition isEmpty = eq(getLength(*front), 0);
  if (!axis) {
    std::array parts{toStacked(b, *front, {}), toStacked(b, *back, {})};
    if (failed(parts[0]) || failed(parts[1]))
      return failure();
    FailureOr<Tensor> rows = extend(b, parts[0]->rows, parts[1]->rows, 0, isEmpty);
    return failed(rows) ? FailureOr<Sequence>() : Sequence{type, Stacked{*rows}};
  }
  std::array parts{toJoined(b, *front, *axis, {}), toJoined(b, *back, *axis, {})};
  if (failed(parts[0]) || failed(parts[1]))
    return failure();
  const Dim &offset = parts[0]->whole.shape[*axis];
  Tensor laterEnds = map(b, parts[1]->ends, [&](const Scalar &end) { return end + offset; });
  FailureOr<Tensor> whole = extend(b, parts[0]->whole, parts[1]->whole, *axis, isEmpty);
  if (failed(whole))
    return failure();
  return Sequence{type, Joined{*whole, *axis, *concat(b, {parts[0]->ends, laterEnds}, 0)}};
}

/// Requires that `position` names an item, or with `mayBeEnd`, the place after the last.
static FailureOr<Dim> resolvePosition(Builder &b, const Sequence &sequence, const Dim &position,
                                      bool mayBeEnd) {
  Dim length = getLength(sequence);
  b.require(both(le(-length, position), lt(position, length + mayBeEnd)),
            "position {0} is out of range for a sequence of length {1}", {position, length});
  if (b.hasFailed())
    return failure();
  return position == length ? length
                            : b.simplify(select(lt(position, 0), position + length, position));
}

FailureOr<Tensor> getItem(Builder &b, const Sequence &sequence, const Dim &position) {
  FailureOr<Dim> index = resolvePosition(b, sequence, position, /*mayBeEnd=*/false);
  if (failed(index))
    return failure();
  FailureOr<Sequence> one = takeItems(b, sequence, *index, *index + 1);
  if (failed(one))
    return failure();
  if (const auto *list = std::get_if<Tensors>(&one->items))
    return list->front();
  if (const auto *stacked = std::get_if<Stacked>(&one->items))
    return squeeze(b, stacked->rows, {0});
  return std::get<Joined>(one->items).whole;
}

FailureOr<Sequence> insertItem(Builder &b, const Sequence &sequence, const Tensor &item,
                               const Dim &position) {
  if (item.elementType != sequence.elementType)
    return b.error("a sequence of " + getTypeName(sequence.elementType) +
                   " cannot take a tensor of " + getTypeName(item.elementType));
  FailureOr<Dim> index = resolvePosition(b, sequence, position, /*mayBeEnd=*/true);
  if (failed(index))
    return failure();
  FailureOr<Sequence> front =
      chain(b, takeItems(b, sequence, 0, *index), Sequence{item.elementType, Tensors{item}});
  return chain(b, front, takeItems(b, sequence, *index, getLength(sequence)));
}

FailureOr<Sequence> eraseItem(Builder &b, const Sequence &sequence, const Dim &position) {
  FailureOr<Dim> index = resolvePosition(b, sequence, position, /*mayBeEnd=*/false);
  if (failed(index))
    return failure();
  FailureOr<Sequence> front = takeItems(b, sequence, 0, *index);
  return chain(b, front, takeItems(b, sequence, *index + 1, getLength(sequence)));
}

FailureOr<Tensor> concatItems(Builder &b, const Sequence &sequence, int64_t axis, bool isNewAxis) {
  if (const auto *list = std::get_if<Tensors>(&sequence.items))
    return isNewAxis ? stack(b, *list, axis) : concat(b, *list, axis);
  Shape item = getItemShape(sequence);
  FailureOr<int64_t> place = b.normalizeAxis(axis, std::ssize(item) + isNewAxis);
  if (failed(place))
    return failure();
  if (isNewAxis) {
    FailureOr<Stacked> stacked = toStacked(b, sequence, item);
    return failed(stacked) ? FailureOr<Tensor>() : moveAxis(b, stacked->rows, 0, *place);
  }
  FailureOr<Joined> joined = toJoined(b, sequence, *place, item);
  return failed(joined) ? FailureOr<Tensor>() : joined->whole;
}

static FailureOr<Sequence> cutIntoList(Builder &b, const Tensor &x, int64_t axis,
                                       ArrayRef<Dim> sizes) {
  FailureOr<Tensors> parts = split(b, x, axis, sizes);
  return failed(parts) ? FailureOr<Sequence>() : Sequence{x.elementType, *parts};
}

FailureOr<Sequence> cutEvenly(Builder &b, const Tensor &x, int64_t axis, const Dim &size) {
  b.require(lt(0, size), "cannot cut into parts of size {0}", size);
  const Dim &total = x.shape[axis];
  Dim count = ceilDiv(total, size);
  if (Builder::isSmall(count)) {
    Shape sizes;
    for (int64_t part : llvm::seq(*count.getConstant()))
      sizes.push_back(min(size, total - size * part));
    return cutIntoList(b, x, axis, sizes);
  }
  if (count * size != total)
    return Sequence{x.elementType, Joined{x, axis, generateEnds(b, count, size, total)}};
  Shape shape = x.shape;
  shape[axis] = size;
  shape.insert(shape.begin() + axis, count);
  return Sequence{x.elementType, Stacked{moveAxis(b, reshape(b, x, shape), axis, 0)}};
}

FailureOr<Sequence> cutBySizes(Builder &b, const Tensor &x, int64_t axis, const Tensor &sizes) {
  if (sizes.getRank() != 1)
    return b.error("the sizes of the parts must be a vector, not " + toString(sizes.shape));
  if (sizes.shape[0].isConstant()) {
    FailureOr<Shape> listed = b.getDims(sizes, "the sizes", limits::parts);
    return failed(listed) ? FailureOr<Sequence>() : cutIntoList(b, x, axis, *listed);
  }
  const Dim &total = x.shape[axis];
  Tensor wide = convert(b, sizes, b.getI64Type());
  checkElements(
      b, wide, [&](const Scalar &size) { return (size >= 0) & (size <= total); },
      "cannot take a part of size {0} from an axis of size {1}", total);
  Tensor ends = b.empty(wide.shape, wide.elementType);
  ends.value = b.emit<ScanOp>(arith::AtomicRMWKind::addi, wide.value, /*axis=*/0,
                              /*exclusive=*/false, /*reverse=*/false, ends.value);
  Scalar sum = b.extract(pad(b, ends, {1}, {0}), {ends.shape[0]});
  b.check(sum == total, "the parts add up to {0}, but the axis has size {1}", {sum, total});
  return Sequence{x.elementType, Joined{x, axis, ends}};
}

} // namespace tensorc
