#include "frontends/Builder/Indexing/Slice.h"

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tensorc {

static Shape simplifyAll(Builder &b, ArrayRef<Dim> dims) {
  return llvm::map_to_vector<4>(dims, [&](const Dim &dim) { return b.simplify(dim); });
}

/// Whether a box starts at the end of an axis, and so is empty. MLIR's slices may not start there.
static bool startsAtEnd(Builder &b, ArrayRef<Dim> offsets, ArrayRef<Dim> shape) {
  for (auto [offset, size] : llvm::zip_equal(offsets, shape))
    if (provesLessEqual(b.simplify(size), b.simplify(offset)))
      return true;
  return false;
}

/// A box by way of its elements, which allows strides of either sign.
static Tensor readBox(Builder &b, const Tensor &x, ArrayRef<Dim> offsets, ArrayRef<Dim> sizes,
                      ArrayRef<Dim> strides) {
  return generateFrom(b, x, sizes, x.elementType, [&](ArrayRef<Scalar> at) {
    Scalars indices;
    for (auto [index, offset, stride, size] : llvm::zip_equal(at, offsets, strides, x.shape))
      indices.push_back(stride == 1 && offset == 0 ? index
                                                   : clamp(index * stride + offset, 0, size - 1));
    return b.extract(x, indices);
  });
}

Tensor extractSlice(Builder &b, const Tensor &x, ArrayRef<Dim> offsets, ArrayRef<Dim> sizes,
                    ArrayRef<Dim> strides) {
  Shape shape = simplifyAll(b, sizes);
  Shape starts = simplifyAll(b, offsets);
  Shape steps = strides.empty() ? Shape(x.getRank(), 1) : simplifyAll(b, strides);
  if (shape == simplifyAll(b, x.shape))
    return b.simplify(x);
  if (b.hasFailed() || llvm::is_contained(shape, Dim(0)) || x.isStaticallyEmpty() ||
      startsAtEnd(b, starts, x.shape))
    return b.empty(shape, x.elementType);
  if (Builder::isKnown(x) && Builder::isSmall(shape) &&
      llvm::all_of(starts, std::mem_fn(&Dim::isConstant)))
    return readBox(b, x, starts, shape, steps);
  auto operands = std::array{b.getMixed(starts), b.getMixed(shape), b.getMixed(steps)};
  return b.wrap(b.emit<tensor::ExtractSliceOp>(x.value, operands[0], operands[1], operands[2]),
                x.elementType, shape);
}

Tensor insertSlice(Builder &b, const Tensor &part, const Tensor &whole, ArrayRef<Dim> offsets) {
  if (part.isStaticallyEmpty() || whole.isStaticallyEmpty() || startsAtEnd(b, offsets, whole.shape))
    return whole;
  auto operands =
      std::array{b.getMixed(offsets), b.getMixed(part.shape), b.getMixed(Shape(offsets.size(), 1))};
  return {
      b.emit<tensor::InsertSliceOp>(part.value, whole.value, operands[0], operands[1], operands[2]),
      whole.elementType, whole.shape};
}

Tensor narrow(Builder &b, const Tensor &x, int64_t axis, const Dim &offset, const Dim &size) {
  Shape offsets(x.getRank(), 0);
  Shape sizes = x.shape;
  offsets[axis] = offset;
  sizes[axis] = size;
  return extractSlice(b, x, offsets, sizes);
}

Tensor extractRow(Builder &b, const Tensor &x, int64_t axis, const Dim &position) {
  return squeeze(b, narrow(b, x, axis, position, 1), {axis});
}

Tensor insertRow(Builder &b, const Tensor &row, const Tensor &whole, int64_t axis,
                 const Dim &position) {
  Shape offsets(whole.getRank(), 0);
  offsets[axis] = position;
  return insertSlice(b, unsqueeze(b, row, {axis}), whole, offsets);
}

/// A slice's bound in `[0, size]`, counted from the end if negative. Clamping is always a `min`
/// with the size, so that `x[1:]` and `x[:-1]` get one length, and `x[:k]` and `x[k:]` add up.
static Dim clampBound(const Dim &bound, const Dim &size) {
  if (std::optional<int64_t> constant = bound.getConstant();
      constant && !llvm::isInt<60>(*constant))
    return *constant < 0 ? 0 : size;
  return select(lt(bound, 0), size - min(-max(bound, -INT64_MAX), size), min(bound, size));
}

/// The first index and the length of `range` on an axis of `size`.
static std::pair<Dim, Dim> resolveRange(const SliceRange &range, const Dim &size) {
  Dim start = clampBound(range.start, size);
  Dim end = clampBound(range.end, size);
  Condition isBackward = lt(range.step, 0);
  Dim span = end - min(start, end);
  if (!isBackward.isFalse()) {
    // Going down, a bound before the first element is -1.
    Dim last = min(start, size - 1);
    bool isFarBack = range.end.isConstant() && *range.end.getConstant() < INT64_MIN / 16;
    Dim stop = isFarBack ? -1 : select(lt(range.end, -size), -1, end);
    start = select(isBackward, last, start);
    span = select(isBackward, last - min(stop, last), span);
  }
  return {start, ceilDiv(span, max(range.step, -max(range.step, -INT64_MAX)))};
}

Tensor slice(Builder &b, const Tensor &x, ArrayRef<SliceRange> ranges) {
  SmallVector<SliceRange> byAxis(x.getRank(), {0, 0, INT64_MAX});
  Conditions isTaken(x.getRank(), false);
  for (const SliceRange &range : ranges) {
    b.require(ne(range.step, 0), "a slice's step is 0");
    for (auto [mark, taken, chosen] :
         llvm::zip_equal(markAxes(b, range.axis, x.getRank()), isTaken, byAxis)) {
      b.require(!both(mark, taken), "axis {0} is sliced twice", range.axis);
      taken = either(taken, mark);
      chosen = {0, select(mark, range.start, chosen.start), select(mark, range.end, chosen.end),
                select(mark, range.step, chosen.step)};
    }
  }
  Shape offsets;
  Shape sizes;
  Shape strides;
  for (auto [range, size] : llvm::zip_equal(byAxis, x.shape)) {
    auto [start, length] = resolveRange(range, size);
    length = b.simplify(length);
    bool isChoice = length.contains([](const Dim::Atom &a) { return a.kind == Dim::Kind::Select; });
    offsets.push_back(b.simplify(start));
    sizes.push_back(isChoice ? b.abbreviate(length) : length);
    strides.push_back(provesLessEqual(length, 1) ? 1 : range.step);
  }
  if (llvm::all_of(strides, [](const Dim &stride) { return stride.getConstant() > 0; }))
    return extractSlice(b, x, offsets, sizes, strides);
  return readBox(b, x, offsets, sizes, strides);
}

/// Whether to join element by element. A list of sizes keeps those that are known, even beside
/// others that come from data.
static bool joinsAsScalars(ArrayRef<Tensor> parts, ArrayRef<Dim> shape) {
  bool isSizeList = shape.size() == 1 && parts[0].elementType.isSignlessInteger(64);
  return Builder::isSmall(shape) && (isSizeList ? llvm::any_of(parts, Builder::isKnown)
                                                : llvm::all_of(parts, Builder::isKnown));
}

FailureOr<Tensor> concat(Builder &b, ArrayRef<Tensor> parts, int64_t axis) {
  if (parts.empty())
    return b.error("there is nothing to concatenate");
  // Exporters stand an empty vector in for a part of any shape that has no elements.
  Tensors kept =
      llvm::filter_to_vector<2>(parts, [](const Tensor &part) { return part.shape != Shape{0}; });
  if (kept.empty())
    return parts[0];
  FailureOr<int64_t> joined = b.normalizeAxis(axis, kept[0].getRank());
  if (failed(joined))
    return failure();
  Type type = kept[0].elementType;
  Shape shape = kept[0].shape;
  for (const Tensor &part : llvm::drop_begin(kept)) {
    if (part.shape.size() != shape.size())
      return b.error("cannot concatenate " + toString(kept[0].shape) + " and " +
                     toString(part.shape) + ", whose ranks differ");
    for (auto [index, total, size] : llvm::enumerate(shape, part.shape))
      total = std::cmp_equal(index, *joined)
                  ? total + size
                  : b.requireEqual(total, size, "the sizes of axis " + Twine(index));
  }
  for (Tensor &part : kept)
    part = b.simplify(part);
  llvm::erase_if(kept, std::mem_fn(&Tensor::isStaticallyEmpty));
  if (b.hasFailed() || kept.empty())
    return b.empty(shape, type);
  if (kept.size() == 1)
    return kept[0];

  if (joinsAsScalars(kept, shape)) {
    auto lists =
        llvm::map_to_vector<2>(kept, [&](const Tensor &x) { return *b.getScalars(x, "part"); });
    size_t rows = *product(ArrayRef(shape).take_front(*joined)).getConstant();
    Scalars elements;
    for (size_t row : llvm::seq(rows))
      for (ArrayRef<Scalar> list : lists)
        llvm::append_range(elements, list.slice(row * list.size() / rows, list.size() / rows));
    return b.fromScalars(shape, type, elements);
  }
  return b.wrap(
      b.emit<tensor::ConcatOp>(*joined, llvm::map_to_vector(kept, std::mem_fn(&Tensor::value))),
      type, shape);
}

FailureOr<Tensor> stack(Builder &b, ArrayRef<Tensor> parts, int64_t axis) {
  Tensors rows;
  for (const Tensor &part : parts)
    rows.push_back(unsqueeze(b, part, {axis}));
  return concat(b, rows, axis);
}

FailureOr<Tensors> split(Builder &b, const Tensor &x, int64_t axis, ArrayRef<Dim> sizes) {
  FailureOr<int64_t> cut = b.normalizeAxis(axis, x.getRank());
  if (failed(cut))
    return failure();
  Dim total = 0;
  for (const Dim &size : sizes) {
    b.require(both(le(0, size), le(size, x.shape[*cut])),
              "cannot take a part of size {0} from an axis of size {1}", {size, x.shape[*cut]});
    total = total + size;
  }
  b.require(eq(total, x.shape[*cut]), "the parts add up to {0}, but the axis has size {1}",
            {total, x.shape[*cut]});
  Tensors parts;
  Dim offset = 0;
  for (const Dim &size : sizes) {
    parts.push_back(narrow(b, x, *cut, offset, size));
    offset = offset + size;
  }
  return parts;
}

} // namespace tensorc
