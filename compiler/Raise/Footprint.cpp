#include "compiler/Raise/Footprint.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;

namespace {
/// What one trip touches on one axis.
struct Interval {
  Progression start;
  Dim stride;
  /// From the first element to just past the last.
  Dim length;
};
} // namespace

static std::optional<Interval> matchInterval(const Subset &subset, int64_t axis, const Trips &trips,
                                             DimAnalysis &dims) {
  std::optional<Progression> start = trips.matchAffine(dims.get(subset.offsets[axis]));
  Dim stride = dims.get(subset.strides[axis]);
  Dim length = (dims.get(subset.sizes[axis]) - 1) * stride + 1;
  if (!start || !trips.isInvariant(stride) || !trips.isInvariant(length))
    return std::nullopt;
  return Interval{*start, stride, length};
}

/// Whether on this axis all move at one speed, and each trip is past the last before it begins.
static bool outrunThemselves(ArrayRef<Subset> subsets, int64_t axis, const Trips &trips,
                             DimAnalysis &dims) {
  std::optional<Interval> lead = matchInterval(subsets[0], axis, trips, dims);
  if (!lead)
    return false;
  Dim low = 0;
  Dim high = lead->length;
  for (const Subset &subset : subsets.drop_front()) {
    std::optional<Interval> other = matchInterval(subset, axis, trips, dims);
    if (!other || other->start.step != lead->start.step)
      return false;
    Dim shift = other->start.first - lead->start.first;
    if (!shift.isConstant() && subsets.size() > 2)
      return false;
    low = min(low, shift);
    high = max(high, shift + other->length);
  }
  const Dim &step = lead->start.step;
  // A strided part also stays apart from itself while it moves within one stride.
  bool interleaves =
      subsets.size() == 1 && step.getBounds().min > 0 &&
      TripFacts(subsets[0].op, dims).provesLessEqual(step * trips.number + 1, lead->stride);
  return provesLessEqual(high - low, step) || provesLessEqual(high - low, -step) || interleaves;
}

/// Whether on this axis all that `a` touches on any trip comes before all that `b` does.
static bool precedes(const Subset &a, const Subset &b, int64_t axis, const Trips &trips,
                     DimAnalysis &dims) {
  std::optional<Interval> early = matchInterval(a, axis, trips, dims);
  std::optional<Interval> late = matchInterval(b, axis, trips, dims);
  if (!early || !late)
    return false;
  TripFacts facts(a.op, dims);
  Dim end = early->start.at(trips.number) + early->length;
  return facts.provesLessEqual(end, late->start.first) &&
         facts.provesLessEqual(end, late->start.at(trips.last));
}

bool tensorc::areTripsApart(ArrayRef<Subset> subsets, const Trips &trips, DimAnalysis &dims) {
  auto onSomeAxis = [&](auto test) { return llvm::any_of(llvm::seq(subsets[0].getRank()), test); };
  auto outrun = [&](ArrayRef<Subset> group) {
    return onSomeAxis([&](int64_t axis) { return outrunThemselves(group, axis, trips, dims); });
  };
  if (outrun(subsets))
    return true;
  // Trying every pair is quadratic.
  constexpr size_t pairwiseLimit = 16;
  if (subsets.size() > pairwiseLimit)
    return false;
  for (const Subset &write : subsets) {
    auto isApart = [&](const Subset &other) {
      if (&other == &write)
        return outrun(write);
      return outrun({write, other}) || onSomeAxis([&](int64_t axis) {
               return precedes(write, other, axis, trips, dims) ||
                      precedes(other, write, axis, trips, dims);
             });
    };
    if (write.isWrite() && !llvm::all_of(subsets, isApart))
      return false;
  }
  return true;
}

bool tensorc::advances(const Subset &subset, const Trips &trips, DimAnalysis &dims) {
  return llvm::any_of(llvm::seq(subset.getRank()), [&](int64_t axis) {
    Dim offset = dims.get(subset.offsets[axis]);
    const Dim::Atom *atom = offset.getAtom();
    bool wraps = atom && atom->kind == Dim::Kind::Select && trips.isFunctionOfNumber(offset) &&
                 trips.isInvariant(atom->operands[1] - atom->operands[2]);
    std::optional<Progression> index = trips.matchAffine(wraps ? atom->operands[2] : offset);
    return index && index->step != 0 && dims.get(subset.sizes[axis]) == 1;
  });
}

std::optional<Sweep> Sweep::match(const Subset &subset, const Trips &trips, DimAnalysis &dims) {
  Sweep sweep;
  sweep.offsets = dims.get(subset.offsets);
  sweep.sizes = dims.get(subset.sizes);
  sweep.strides = dims.get(subset.strides);
  auto varies = [&](const Dim &dim) { return !trips.isInvariant(dim); };
  if (llvm::count_if(sweep.offsets, varies) != 1 || llvm::any_of(sweep.sizes, varies) ||
      llvm::any_of(sweep.strides, varies))
    return std::nullopt;
  int64_t swept = llvm::find_if(sweep.offsets, varies) - sweep.offsets.begin();
  std::optional<Progression> start = trips.matchAffine(sweep.offsets[swept]);
  if (!start)
    return std::nullopt;
  sweep.isBackward = provesLessEqual(start->step, 0);
  Dim pitch = sweep.isBackward ? -start->step : start->step;
  Dim width = sweep.sizes[swept];
  bool isStrided = width == 1 && provesLessEqual(1, pitch);
  if (!isStrided && (width != pitch || sweep.strides[swept] != 1))
    return std::nullopt;

  sweep.count = trips.count;
  sweep.offsets[swept] = start->at(sweep.isBackward ? trips.count - 1 : 0);
  sweep.sizes[swept] = trips.count * width;
  sweep.strides[swept] = isStrided ? pitch : 1;
  if (!subset.dropped[swept])
    sweep.width = width;
  sweep.dropped = subset.dropped;
  sweep.dropped.reset(swept);
  sweep.axis = llvm::count_if(llvm::seq(swept), [&](int64_t axis) { return !sweep.dropped[axis]; });

  // A loop that is sure to fail a check must still compile, and such a slice would not verify.
  Shape shape = dims.getShape(subset.tensor);
  for (auto [offset, size, stride, limit] :
       llvm::zip_equal(sweep.offsets, sweep.sizes, sweep.strides, shape))
    for (const Dim &index : {offset, offset + (size - 1) * stride})
      if (index.isConstant() && (*index.getConstant() < 0 || provesLessEqual(limit, index)))
        return std::nullopt;
  auto isSameSize = [](const Dim &a, const Dim &b) { return max(a, 0) == max(b, 0); };
  sweep.isWhole = llvm::equal(sweep.sizes, shape, isSameSize) &&
                  llvm::all_of(sweep.offsets, [](const Dim &offset) { return offset == 0; }) &&
                  llvm::all_of(sweep.strides, [](const Dim &stride) { return stride == 1; });
  return sweep;
}

Shape Sweep::getSliceShape() const {
  Shape shape;
  for (auto [index, size] : llvm::enumerate(sizes))
    if (!dropped[index])
      shape.push_back(size);
  return shape;
}

static RankedTensorType getType(ArrayRef<Dim> shape, Type element) {
  return RankedTensorType::get(llvm::map_to_vector(shape, std::mem_fn(&Dim::getStaticSize)),
                               element);
}

static Sizes getMixed(DimValues &values, ArrayRef<Dim> dims) {
  return llvm::map_to_vector(dims, [&](const Dim &dim) { return values.getMixed(dim); });
}

Value Sweep::read(ImplicitLocOpBuilder &b, DimValues &values, Value whole) const {
  Value slice = whole;
  if (isWhole && dropped.any())
    slice = tensor::CollapseShapeOp::create(
        b, convert(b, whole, getType(sizes, getElementTypeOrSelf(whole))),
        groupDroppedAxes(dropped));
  else if (!isWhole)
    slice = tensor::ExtractSliceOp::create(b, getType(getSliceShape(), getElementTypeOrSelf(whole)),
                                           whole, getMixed(values, offsets),
                                           getMixed(values, sizes), getMixed(values, strides));
  if (width)
    slice = splitAxis(b, slice, axis, getMixed(values, {count, *width}));
  return moveAxis(b, isBackward ? reverseAxis(b, slice, axis) : slice, axis, 0);
}

Value Sweep::write(ImplicitLocOpBuilder &b, DimValues &values, Value stack, Value whole) const {
  Value slice;
  if (auto fill = stack.getDefiningOp<linalg::FillOp>()) {
    slice = createFill(b, fill.value(), getMixed(values, getSliceShape()));
  } else {
    slice = moveAxis(b, stack, 0, axis);
    if (isBackward)
      slice = reverseAxis(b, slice, axis);
    if (width)
      slice = mergeAxes(b, slice, axis);
    slice = convert(b, slice, getType(getSliceShape(), getElementTypeOrSelf(whole)));
  }
  if (isWhole && dropped.none())
    return slice;
  if (isWhole)
    return tensor::ExpandShapeOp::create(b, getType(sizes, getElementTypeOrSelf(whole)), slice,
                                         groupDroppedAxes(dropped), getMixed(values, sizes));
  return tensor::InsertSliceOp::create(b, slice, whole, getMixed(values, offsets),
                                       getMixed(values, sizes), getMixed(values, strides));
}
