#include "frontends/Builder/Control/Packed.h"

#include "compiler/Dialect/Ops.h"
#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Control/Sequence.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"

namespace tensorc {

using Joined = Sequence::Joined;
using Outline = Sequence::Outline;
using Packed = Sequence::Packed;

Tensor addUp(Builder &b, const Tensor &sizes) {
  Tensor ends = b.empty(sizes.shape, sizes.elementType);
  ends.value = b.emit<ScanOp>(arith::AtomicRMWKind::addi, sizes.value, /*axis=*/0,
                              /*exclusive=*/false, /*reverse=*/false, ends.value);
  return ends;
}

Dim findStart(Builder &b, const Tensor &ends, const Dim &total, const Dim &position) {
  if (position == 0 || position == ends.shape[0])
    return position == 0 ? 0 : total;
  return min(max(b.toDim(b.extract(pad(b, ends, {1}, {0}), {position})), 0), total);
}

static Outline getOutline(ArrayRef<Dim> shape) {
  return {llvm::to_vector_of<int64_t>(llvm::map_range(shape, std::mem_fn(&Dim::getStaticSize)))};
}

std::optional<Outline> findOutline(const Sequence &sequence) {
  if (const auto *packed = std::get_if<Packed>(&sequence.items))
    return packed->outline;
  std::optional<Outline> outline;
  if (const auto *list = std::get_if<Tensors>(&sequence.items)) {
    for (const Tensor &item : *list)
      outline = mergeOutlines(outline, getOutline(item.shape));
    return outline;
  }
  outline = getOutline(getItemShape(sequence));
  if (const auto *joined = std::get_if<Joined>(&sequence.items))
    outline->sizes[joined->axis] = ShapedType::kDynamic;
  return outline;
}

std::optional<Outline> mergeOutlines(const std::optional<Outline> &first,
                                     const std::optional<Outline> &second) {
  if (!first || !second)
    return first ? first : second;
  auto [lower, higher] = std::minmax(*first, *second, [](const Outline &x, const Outline &y) {
    return x.sizes.size() < y.sizes.size();
  });
  Outline merged = higher;
  for (auto [size, other] : llvm::zip(merged.sizes, lower.sizes))
    size = size == other ? size : ShapedType::kDynamic;
  merged.spareAxes = std::max(higher.spareAxes,
                              lower.spareAxes + std::ssize(higher.sizes) - std::ssize(lower.sizes));
  return merged;
}

static Tensor flattenWhole(Builder &b, const Tensor &x) {
  return reshape(b, x, {x.getElementCount()});
}

/// The part of a Joined's axis that one item takes.
static std::pair<Dim, Dim> findSpan(Builder &b, const Tensor &ends, const Dim &total,
                                    const Dim &position) {
  Dim start = b.abbreviate(findStart(b, ends, total, position));
  return {start, b.abbreviate(findStart(b, ends, total, position + 1) - start)};
}

/// Copies each item between its place in a tensor of `shape`, which is joined along `axis`, and its
/// place among the packed elements. No copy is needed where the two are the same.
static Tensor rearrange(Builder &b, const Tensor &source, const Shape &shape, int64_t axis,
                        const Tensor &ends, bool packs) {
  Shape target = packs ? Shape{product(shape)} : shape;
  if (product(ArrayRef(shape).take_front(axis)) == 1)
    return reshape(b, source, target);
  auto copyItem = [&](const Dim &position, ArrayRef<Tensor> done) -> FailureOr<Tensors> {
    auto [start, size] = findSpan(b, ends, shape[axis], position);
    Shape item = shape;
    item[axis] = 1;
    Dim unit = product(item);
    item[axis] = size;
    if (packs)
      return Tensors{insertSlice(b, flattenWhole(b, narrow(b, source, axis, start, size)), done[0],
                                 {start * unit})};
    Shape offsets(shape.size(), 0);
    offsets[axis] = start;
    Tensor elements = narrow(b, source, 0, start * unit, size * unit);
    return Tensors{insertSlice(b, reshape(b, elements, item), done[0], offsets)};
  };
  Tensor blank = b.empty(target, source.elementType);
  return repeat(b, ends.shape[0], blank, copyItem).value_or(Tensors{blank}).front();
}

static Packed packList(Builder &b, const Tensors &list, Type type, const Outline &outline) {
  Tensors parts{b.empty({0}, type)};
  Shape ends;
  Scalars sizes;
  for (const Tensor &item : list) {
    parts.push_back(flattenWhole(b, item));
    ends.push_back(item.getElementCount() + (ends.empty() ? 0 : ends.back()));
    llvm::append_range(sizes, item.shape);
    sizes.append(outline.sizes.size() - item.shape.size(), -1);
  }
  return {concat(b, parts, 0).value_or(parts[0]), b.fromDims(ends),
          b.fromScalars({list.size(), outline.sizes.size()}, b.getI64Type(), sizes), outline};
}

Packed toPacked(Builder &b, const Sequence &sequence, const Outline &outline) {
  int64_t rank = std::ssize(outline.sizes);
  if (const auto *list = std::get_if<Tensors>(&sequence.items))
    return packList(b, *list, sequence.elementType, outline);
  if (const auto *packed = std::get_if<Packed>(&sequence.items))
    return {packed->elements, packed->ends,
            pad(b, packed->shapes, {0, 0}, {0, rank - packed->shapes.shape[1]}, -1), outline};

  Shape item = getItemShape(sequence);
  Dim count = getLength(sequence);
  const auto *joined = std::get_if<Joined>(&sequence.items);
  std::optional<Tensor> starts;
  if (joined)
    starts = pad(b, joined->ends, {1}, {0});
  Tensor shapes = generate(b, {count, rank}, b.getI64Type(), [&](ArrayRef<Scalar> at) {
    Scalar size = b.scalar(-1, b.getI64Type());
    for (auto [axis, common] : llvm::enumerate(item))
      size = select(at[1] == axis, common, size);
    if (!joined)
      return size;
    Scalar own = b.extract(joined->ends, {at[0]}) - b.extract(*starts, {at[0]});
    return select(at[1] == joined->axis, own, size);
  });
  if (!joined) {
    Tensor ends = generate(b, count, b.getI64Type(),
                           [&](ArrayRef<Scalar> at) { return (at[0] + 1) * product(item); });
    return {flattenWhole(b, std::get<Sequence::Stacked>(sequence.items).rows), ends, shapes,
            outline};
  }
  Tensor elements = rearrange(b, joined->whole, item, joined->axis, joined->ends, /*packs=*/true);
  item[joined->axis] = 1;
  return {elements, map(b, joined->ends, [&](const Scalar &end) { return end * product(item); }),
          shapes, outline};
}

Packed packItems(Builder &b, const Tensor &elements, const Tensor &shapes, const Outline &outline) {
  Tensor counts = generate(b, shapes.shape[0], b.getI64Type(), [&](ArrayRef<Scalar> at) {
    Scalar count = b.scalar(1, b.getI64Type());
    for (size_t axis : llvm::seq(outline.sizes.size()))
      count = count * b.extract(shapes, {at[0], axis});
    return count;
  });
  return {elements, addUp(b, counts), shapes, outline};
}

static constexpr StringLiteral lowerRank =
    "a tensor that is taken from a sequence at run time must have the highest rank in it";

static Shape readShape(Builder &b, const Outline &outline, const Tensor &shapes, const Dim &row) {
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(outline.sizes))
    shape.push_back(ShapedType::isStatic(size)
                        ? Dim(size)
                        : b.abbreviate(b.toDim(b.extract(shapes, {row, axis}))));
  return shape;
}

Tensor unpackItem(Builder &b, const Packed &packed, const Dim &position) {
  if (packed.outline.spareAxes > 0)
    b.check(b.extract(packed.shapes, {position, packed.outline.sizes.size() - 1}) >= 0, lowerRank);
  Shape shape = readShape(b, packed.outline, packed.shapes, position);
  Dim start = findStart(b, packed.ends, packed.elements.shape[0], position);
  return reshape(b, narrow(b, packed.elements, 0, start, product(shape)), shape);
}

Joined unpackAlong(Builder &b, const Packed &packed, int64_t axis) {
  if (packed.outline.spareAxes > 0)
    checkElements(b, packed.shapes, [](const Scalar &size) { return size >= 0; }, lowerRank);
  // The row of zeros is read if there are no items.
  Shape shape = readShape(b, packed.outline, pad(b, packed.shapes, {0, 0}, {1, 0}), 0);
  for (auto [other, size] : llvm::enumerate(shape))
    if (!size.isConstant() && std::cmp_not_equal(other, axis))
      checkElements(
          b, extractRow(b, packed.shapes, 1, other),
          [common = size](const Scalar &own) { return own == common; },
          "the tensors of a sequence have the sizes {0} and {1} on axis " + Twine(other), size);
  Tensor ends = addUp(b, extractRow(b, packed.shapes, 1, axis));
  shape[axis] = 1;
  std::optional<int64_t> unit = product(shape).getConstant();
  shape[axis] = unit > 0
                    ? floorDiv(packed.elements.shape[0], *unit)
                    : b.abbreviate(b.toDim(b.extract(pad(b, ends, {1}, {0}), {ends.shape[0]})));
  Tensor elements = narrow(b, packed.elements, 0, 0, product(shape));
  return {rearrange(b, elements, shape, axis, ends, /*packs=*/false), axis, ends};
}

} // namespace tensorc
