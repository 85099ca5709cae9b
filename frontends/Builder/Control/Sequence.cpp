#include "frontends/Builder/Control/Sequence.h"

#include "frontends/Builder/Control/Packed.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace tensorc {

using Joined = Sequence::Joined;
using Packed = Sequence::Packed;
using Stacked = Sequence::Stacked;

Dim getLength(const Sequence &sequence) {
  if (const auto *list = std::get_if<Tensors>(&sequence.items))
    return list->size();
  if (const auto *packed = std::get_if<Packed>(&sequence.items))
    return packed->ends.shape[0];
  const auto *stacked = std::get_if<Stacked>(&sequence.items);
  return (stacked ? stacked->rows : std::get<Joined>(sequence.items).ends).shape[0];
}

Shape getItemShape(const Sequence &sequence) {
  if (const auto *list = std::get_if<Tensors>(&sequence.items))
    return list->empty() ? Shape() : list->front().shape;
  if (const auto *stacked = std::get_if<Stacked>(&sequence.items))
    return Shape(llvm::drop_begin(stacked->rows.shape));
  if (const auto *packed = std::get_if<Packed>(&sequence.items))
    return llvm::map_to_vector<4>(packed->outline.sizes,
                                  [](int64_t size) { return Dim(std::max<int64_t>(size, 0)); });
  return std::get<Joined>(sequence.items).whole.shape;
}

/// The axes on which the items of any of `sequences` may differ. None if their ranks do, or if some
/// are packed.
static std::optional<SetVector<int64_t>> findDifferences(ArrayRef<Sequence> sequences,
                                                         const DimFacts &facts = {}) {
  SetVector<int64_t> axes;
  SmallVector<Shape> shapes;
  for (const Sequence &sequence : sequences) {
    if (std::holds_alternative<Packed>(sequence.items))
      return std::nullopt;
    if (const auto *joined = std::get_if<Joined>(&sequence.items))
      axes.insert(joined->axis);
    if (const auto *list = std::get_if<Tensors>(&sequence.items))
      llvm::append_range(shapes, llvm::map_range(*list, std::mem_fn(&Tensor::shape)));
    else
      shapes.push_back(getItemShape(sequence));
  }
  for (const Shape &shape : shapes) {
    if (shape.size() != shapes.front().size())
      return std::nullopt;
    for (auto [axis, size, first] : llvm::enumerate(shape, shapes.front()))
      if (size != first && !facts.simplify(eq(size, first)).isTrue())
        axes.insert(static_cast<int64_t>(axis));
  }
  return axes;
}

std::optional<int64_t> findRaggedAxis(const Sequence &sequence) {
  std::optional<SetVector<int64_t>> axes = findDifferences(sequence);
  return axes && axes->size() == 1 ? std::optional(axes->front()) : std::nullopt;
}

bool isIrregular(const Sequence &sequence) {
  std::optional<SetVector<int64_t>> axes = findDifferences(sequence);
  return !axes || axes->size() > 1;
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
  const auto *packed = std::get_if<Packed>(&sequence.items);
  if (packed && packed->outline.sizes.empty())
    return Stacked{packed->elements};
  auto [whole, axis, ends] = packed ? unpackAlong(b, *packed, 0) : std::get<Joined>(sequence.items);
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
  if (const auto *packed = std::get_if<Packed>(&sequence.items))
    return unpackAlong(b, *packed, axis);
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
    return b.error("the tensors that a loop collects must have one rank");
  Shape shape = tail.shape;
  shape[axis] = head.shape[axis];
  for (auto [index, size, wanted] : llvm::enumerate(head.shape, shape))
    b.require(either(isEmpty, eq(size, wanted)),
              "tensors that a loop collects have the sizes {0} and {1} on axis {2}",
              {size, wanted, index});
  return concat(b, {reshape(b, head, shape), tail}, axis);
}

/// Takes a form in which a position need not be known at compile time.
static FailureOr<Sequence> pack(Builder &b, const Sequence &sequence) {
  if (isIrregular(sequence))
    return Sequence{sequence.elementType, toPacked(b, sequence, *findOutline(sequence))};
  if (std::optional<int64_t> axis = findRaggedAxis(sequence)) {
    FailureOr<Joined> joined = toJoined(b, sequence, *axis, {});
    return failed(joined) ? FailureOr<Sequence>() : Sequence{sequence.elementType, *joined};
  }
  FailureOr<Stacked> stacked = toStacked(b, sequence, {});
  return failed(stacked) ? FailureOr<Sequence>() : Sequence{sequence.elementType, *stacked};
}

static Joined narrowItems(Builder &b, const Joined &joined, const Dim &start, const Dim &end) {
  const Dim &total = joined.whole.shape[joined.axis];
  Dim offset = findStart(b, joined.ends, total, start);
  Dim size = b.abbreviate(findStart(b, joined.ends, total, end) - offset);
  Tensor ends = map(b, narrow(b, joined.ends, 0, start, end - start),
                    [&](const Scalar &position) { return position - offset; });
  return {narrow(b, joined.whole, joined.axis, offset, size), joined.axis, ends};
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
  if (const auto *joined = std::get_if<Joined>(&packed->items))
    return Sequence{type, narrowItems(b, *joined, start, end)};
  const auto &[elements, ends, shapes, outline] = std::get<Packed>(packed->items);
  Joined flat = narrowItems(b, {elements, 0, ends}, start, end);
  return Sequence{type,
                  Packed{flat.whole, flat.ends, narrow(b, shapes, 0, start, end - start), outline}};
}

/// The ends of the items of `front`, which take `offset` in all, and then of those of `back`.
static Tensor chainEnds(Builder &b, const Tensor &front, const Dim &offset, const Tensor &back) {
  return *concat(b, {front, map(b, back, [&](const Scalar &end) { return end + offset; })}, 0);
}

static Packed chainPacked(Builder &b, const Sequence &front, const Sequence &back) {
  Sequence::Outline outline = *mergeOutlines(findOutline(front), findOutline(back));
  Packed head = toPacked(b, front, outline);
  Packed tail = toPacked(b, back, outline);
  return {concat(b, {head.elements, tail.elements}, 0).value_or(head.elements),
          chainEnds(b, head.ends, head.elements.shape[0], tail.ends),
          concat(b, {head.shapes, tail.shapes}, 0).value_or(head.shapes), outline};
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

  std::optional<SetVector<int64_t>> axes = findDifferences({*front, *back}, b.getFacts());
  if (!axes || axes->size() > 1)
    return Sequence{type, chainPacked(b, *front, *back)};
  Condition isEmpty = eq(getLength(*front), 0);
  if (axes->empty()) {
    std::array parts{toStacked(b, *front, {}), toStacked(b, *back, {})};
    if (failed(parts[0]) || failed(parts[1]))
      return failure();
    FailureOr<Tensor> rows = extend(b, parts[0]->rows, parts[1]->rows, 0, isEmpty);
    return failed(rows) ? FailureOr<Sequence>() : Sequence{type, Stacked{*rows}};
  }
  int64_t axis = axes->front();
  std::array parts{toJoined(b, *front, axis, {}), toJoined(b, *back, axis, {})};
  if (failed(parts[0]) || failed(parts[1]))
    return failure();
  Tensor ends = chainEnds(b, parts[0]->ends, parts[0]->whole.shape[axis], parts[1]->ends);
  FailureOr<Tensor> whole = extend(b, parts[0]->whole, parts[1]->whole, axis, isEmpty);
  return failed(whole) ? FailureOr<Sequence>() : Sequence{type, Joined{*whole, axis, ends}};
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
  if (const auto *packed = std::get_if<Packed>(&sequence.items))
    return unpackItem(b, *packed, *index);
  FailureOr<Sequence> one = takeItems(b, sequence, *index, *index + 1);
  if (failed(one))
    return failure();
  if (const auto *list = std::get_if<Tensors>(&one->items))
    return list->front();
  if (const auto *stacked = std::get_if<Stacked>(&one->items))
    return squeeze(b, stacked->rows, {0});
  if (const auto *packed = std::get_if<Packed>(&one->items))
    return unpackItem(b, *packed, 0);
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
  // Parts that are all of one size keep it in their shapes, where later ops can use it.
  if (auto fill = sizes.value.getDefiningOp<linalg::FillOp>()) {
    if (Dim size = b.toDim(Scalar(b, fill.value(), sizes.elementType)); b.proves(lt(0, size))) {
      b.requireEqual(size * sizes.shape[0], total, "the sum of the parts and the size of the axis");
      return cutEvenly(b, b.simplify(x), axis, size);
    }
  }
  Tensor wide = convert(b, sizes, b.getI64Type());
  checkElements(
      b, wide, [&](const Scalar &size) { return (size >= 0) & (size <= total); },
      "cannot take a part of size {0} from an axis of size {1}", total);
  Tensor ends = addUp(b, wide);
  Scalar sum = b.extract(pad(b, ends, {1}, {0}), {ends.shape[0]});
  b.check(sum == total, "the parts add up to {0}, but the axis has size {1}", {sum, total});
  return Sequence{x.elementType, Joined{x, axis, ends}};
}

} // namespace tensorc
