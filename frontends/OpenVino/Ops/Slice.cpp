#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/OpenVino/OpTable.h"

namespace tensorc::openvino {

static SliceRange backwards(const Dim &axis) { return {axis, -1, INT64_MIN, -1}; }

static FailureOr<Tensor> importSlice(Layer &layer, Builder &b) {
  FailureOr<Shape> starts = layer.dims(1);
  FailureOr<Shape> ends = layer.dims(2);
  FailureOr<Shape> steps = layer.dims(3);
  FailureOr<Shape> axes = layer.dims(4);
  if (b.hasFailed())
    return failure();
  if (!layer.hasInput(4))
    llvm::append_range(*axes, llvm::seq(starts->size()));
  if (!llvm::all_equal({starts->size(), ends->size(), steps->size(), axes->size()}))
    return b.error("the starts, ends, steps and axes differ in number");
  SmallVector<SliceRange> ranges;
  for (auto [axis, start, end, step] : llvm::zip_equal(*axes, *starts, *ends, *steps))
    ranges.push_back({axis, start, end, step});
  return slice(b, layer.input(0), ranges);
}

/// NumPy's indexing. Masks say which entries are `...`, `None`, an index, or have an open end.
static FailureOr<Tensor> importStridedSlice(Layer &layer, Builder &b) {
  FailureOr<Shape> starts = layer.dims(1);
  FailureOr<Shape> ends = layer.dims(2);
  FailureOr<Shape> steps = layer.dims(3);
  if (b.hasFailed())
    return failure();
  size_t count = starts->size();
  if (!layer.hasInput(3))
    steps->assign(count, 1);
  if (ends->size() != count || steps->size() != count)
    return b.error("the starts, ends and steps differ in number");
  auto readMask = [&](const char *name) {
    SmallVector<int64_t> mask = layer.integers(name);
    mask.resize(count);
    return mask;
  };
  auto openStart = readMask("begin_mask");
  auto openEnd = readMask("end_mask");
  auto isNewAxis = readMask("new_axis_mask");
  auto isIndex = readMask("shrink_axis_mask");
  auto isEllipsis = readMask("ellipsis_mask");

  const Tensor &x = layer.input(0);
  int64_t untouched = x.getRank() - llvm::count_if(llvm::seq(count), [&](size_t entry) {
                        return !isEllipsis[entry] && !isNewAxis[entry];
                      });
  if (untouched < 0 || llvm::count(isEllipsis, 1) > 1)
    return b.error("its entries do not suit an input of shape " + toString(x.shape));

  SmallVector<SliceRange> ranges;
  Shape dropped;
  Shape added;
  int64_t axis = 0;
  for (size_t entry : llvm::seq(count)) {
    const Dim &start = (*starts)[entry];
    const Dim &step = (*steps)[entry];
    if (isEllipsis[entry]) {
      axis += std::exchange(untouched, 0);
    } else if (isNewAxis[entry]) {
      added.push_back(axis - std::ssize(dropped) + std::ssize(added));
    } else if (isIndex[entry]) {
      Dim index = resolveIndex(b, start, x.shape[axis]);
      ranges.push_back({axis, index, index + 1});
      dropped.push_back(axis++);
    } else {
      Condition isBackwards = lt(step, 0);
      ranges.push_back({axis++, openStart[entry] ? select(isBackwards, -1, 0) : start,
                        openEnd[entry] ? select(isBackwards, INT64_MIN, INT64_MAX) : (*ends)[entry],
                        step});
    }
  }
  return unsqueeze(b, squeeze(b, slice(b, x, ranges), dropped), added);
}

static FailureOr<Tensor> importReverse(Layer &layer, Builder &b) {
  bool isMask = layer.choice<bool>("mode", {{"index", false}, {"mask", true}});
  FailureOr<Shape> entries = layer.dims(1);
  if (failed(entries))
    return failure();
  SmallVector<SliceRange> ranges;
  for (auto [position, entry] : llvm::enumerate(*entries)) {
    if (isMask && !entry.isConstant())
      return b.error("the mask must be known at compile time");
    if (!isMask || entry != 0)
      ranges.push_back(backwards(isMask ? Dim(position) : entry));
  }
  return slice(b, layer.input(0), ranges);
}

/// An axis may be named more than once, and one shift may serve all.
static FailureOr<Tensor> importRoll(Layer &layer, Builder &b) {
  FailureOr<Shape> shifts = layer.dims(1);
  FailureOr<SmallVector<int64_t>> axes = b.getIntegers(layer.input(2), "the axes");
  if (b.hasFailed() || (shifts->size() != 1 && shifts->size() != axes->size()))
    return b.error("the shifts and the axes differ in number");
  Tensor result = layer.input(0);
  for (auto [index, given] : llvm::enumerate(*axes)) {
    FailureOr<int64_t> axis = b.normalizeAxis(given, result.getRank());
    if (failed(axis))
      return failure();
    result = roll(b, result, *axis, (*shifts)[index % shifts->size()]);
  }
  return result;
}

static FailureOr<Tensors> importSplit(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  FailureOr<int64_t> axis = layer.onlyAxis(1, x.getRank());
  int64_t count = layer.integer("num_splits");
  if (failed(axis) || count != std::ssize(layer.getRecord().outputs))
    return b.error("'num_splits' is " + Twine(count) + ", which is not its number of outputs");
  return split(b, x, *axis, Shape(count, floorDiv(x.shape[*axis], count)));
}

/// A size of -1 stands for the rest.
static FailureOr<Tensors> importVariadicSplit(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  FailureOr<int64_t> axis = layer.onlyAxis(1, x.getRank());
  FailureOr<Shape> sizes = layer.dims(2, limits::parts);
  if (b.hasFailed())
    return failure();
  Dim rest = x.shape[*axis];
  for (const Dim &size : *sizes)
    rest = rest - max(size, 0);
  for (Dim &size : *sizes)
    size = b.simplify(select(eq(size, -1), rest, size));
  return split(b, x, *axis, *sizes);
}

static FailureOr<Tensor> importPad(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  auto mode = layer.choice<PadMode>("pad_mode", {{"constant", PadMode::Constant},
                                                 {"edge", PadMode::Edge},
                                                 {"reflect", PadMode::Reflect},
                                                 {"symmetric", PadMode::Symmetric}});
  FailureOr<Shape> before = layer.dims(1);
  FailureOr<Shape> after = layer.dims(2);
  if (b.hasFailed() || before->size() != x.shape.size() || after->size() != x.shape.size())
    return b.error("it needs two amounts for each axis of " + toString(x.shape));
  if (mode == PadMode::Constant)
    return pad(b, x, *before, *after, layer.hasInput(3) ? layer.scalar(3) : 0);
  // One end repeats what a negative amount cuts from the other, so the cutting comes second.
  auto limit = [](const Shape &amounts, bool adds) {
    return llvm::map_to_vector(amounts, [&](const Dim &n) { return adds ? max(n, 0) : min(n, 0); });
  };
  Tensor extended = pad(b, x, limit(*before, true), limit(*after, true), 0, mode);
  return pad(b, extended, limit(*before, false), limit(*after, false));
}

void addSliceOps(OpTable &ops) {
  ops.add("Concat", {1, "T*"}, [](Layer &layer, Builder &b) {
    return concat(b, layer.inputs(), layer.integer("axis"));
  });
  ops.add("Pad", {1, "Tii|T"}, importPad);
  ops.add("Reverse", {1, "tw"}, importReverse);
  ops.add("Roll", {7, "tii"}, importRoll);
  ops.add("Slice", {8, "tiii|i"}, importSlice);
  ops.add("Split", {1, "ti"}, importSplit);
  ops.add("StridedSlice", {1, "tii|i"}, importStridedSlice);
  ops.add("VariadicSplit", {1, "tii"}, importVariadicSplit);
}

} // namespace tensorc::openvino
