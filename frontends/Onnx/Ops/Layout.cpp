// Ops that move elements without computing on them.
#include "frontends/Builder/Indexing/Layout.h"

#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Indexing/EmptyParts.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static FailureOr<Tensor> importReshape(Node &node, Builder &b) {
  FailureOr<Shape> target = node.dims("shape", 1);
  if (failed(target))
    return failure();
  // Where a copy for a computed 0 matters, a -1 becomes 0, which the weights of a product refuse.
  return reshapeToTarget(b, node.input(0), *target, !node.flag("allowzero", false),
                         /*keepsSizesPlain=*/node.feedsProduct());
}

static FailureOr<Tensor> importFlatten(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  FailureOr<int64_t> axis = node.integer("axis", 1);
  if (*axis != x.getRank() && failed(axis = b.normalizeAxis(*axis, x.getRank())))
    return failure();
  return flatten(b, x, *axis);
}

static FailureOr<Tensor> importSqueeze(Node &node, Builder &b) {
  FailureOr<Shape> axes = node.dims("axes", 1);
  if (failed(axes))
    return failure();
  // ONNX Runtime lets an axis be named twice.
  int64_t rank = node.input(0).getRank();
  std::set<Dim, Dim::Order> named;
  llvm::erase_if(*axes, [&](const Dim &axis) {
    return axis.isConstant() && !named.insert(select(lt(axis, 0), axis + rank, axis)).second;
  });
  return axes->empty() ? squeezeAll(b, node.input(0)) : squeeze(b, node.input(0), *axes);
}

static FailureOr<Tensor> importUnsqueeze(Node &node, Builder &b) {
  FailureOr<Shape> axes = node.dims("axes", 1);
  if (failed(axes))
    return failure();
  return unsqueeze(b, node.input(0), *axes);
}

static FailureOr<Tensor> importTranspose(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  SmallVector<int64_t> permutation = node.integers("perm");
  if (permutation.empty())
    llvm::append_range(permutation, llvm::reverse(llvm::seq(x.getRank())));
  return transpose(b, x, permutation);
}

static FailureOr<Tensor> importExpand(Node &node, Builder &b) {
  FailureOr<Shape> shape = b.getSizes(node.input(1), "the shape");
  if (failed(shape))
    return failure();
  return broadcastTo(b, node.input(0), broadcastShapes(b, node.input(0).shape, *shape));
}

static FailureOr<Tensor> importTile(Node &node, Builder &b) {
  FailureOr<Shape> repeats = b.getDims(node.input(1), "'repeats'");
  if (failed(repeats))
    return failure();
  return tile(b, node.input(0), *repeats);
}

static FailureOr<Tensor> importConcat(Node &node, Builder &b) {
  int64_t axis = node.integer("axis", 1);
  return concat(b, fitEmptyParts(b, node.inputs(), axis), axis);
}

static FailureOr<Tensors> importSplit(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  FailureOr<int64_t> axis = node.axis("axis", 0, x.getRank());
  FailureOr<Shape> sizes = node.dims("split", 1, limits::parts);
  if (failed(axis) || failed(sizes))
    return failure();
  auto count = static_cast<int64_t>(node.getOutputCount());
  if (node.integer("num_outputs", count) != count ||
      !(sizes->empty() || std::ssize(*sizes) == count))
    return b.error("the number of parts is not that of its " + Twine(count) + " outputs");
  if (sizes->empty()) {
    // From opset 18 on, the last part may be smaller.
    const Dim &total = x.shape[*axis];
    sizes->assign(count, ceilDiv(total, count));
    if (node.getOpset() >= 18)
      sizes->back() = total - sizes->front() * (count - 1);
  }
  return split(b, x, *axis, *sizes);
}

static FailureOr<Tensor> importSlice(Node &node, Builder &b) {
  std::array lists{node.dims("starts", 1), node.dims("ends", 2), node.dims("axes", 3),
                   node.dims("steps", 4)};
  if (llvm::any_of(lists, [](const auto &list) { return failed(list); }))
    return failure();
  auto &[starts, ends, axes, steps] = lists;
  if (axes->empty())
    llvm::append_range(*axes, llvm::seq(starts->size()));
  if (steps->empty())
    steps->assign(starts->size(), 1);
  if (!llvm::all_equal({starts->size(), ends->size(), axes->size(), steps->size()}))
    return b.error("its starts, ends, axes and steps differ in length");
  SmallVector<SliceRange> ranges;
  for (auto [axis, start, end, step] : llvm::zip_equal(*axes, *starts, *ends, *steps))
    ranges.push_back({axis, start, end, step});
  return slice(b, node.input(0), ranges);
}

static FailureOr<Tensor> importGather(Node &node, Builder &b) {
  return gather(b, node.input(0), node.input(1), node.integer("axis", 0));
}

static FailureOr<Tensor> importPad(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  FailureOr<Shape> amounts = node.dims(node.has("paddings") ? "paddings" : "pads", 1);
  FailureOr<Shape> axes = node.dims("axes", 3);
  if (failed(amounts) || failed(axes))
    return failure();
  if (!node.hasInput(3))
    llvm::append_range(*axes, llvm::seq(x.getRank()));
  if (amounts->size() != 2 * axes->size())
    return b.error("there are " + Twine(amounts->size()) + " pads for " + Twine(axes->size()) +
                   " axes, which need two each");
  Shape before = spreadOverAxes(b, *axes, ArrayRef(*amounts).take_front(axes->size()), x.getRank());
  Shape after = spreadOverAxes(b, *axes, ArrayRef(*amounts).take_back(axes->size()), x.getRank());
  bool hasValue = node.hasInput(2) && !node.input(2).isStaticallyEmpty();
  Scalar value = hasValue ? b.getOnlyElement(node.input(2)) : node.real("value", 0);
  return pad(b, x, before, after, value,
             node.choice<PadMode>("mode", {{"constant", PadMode::Constant},
                                           {"edge", PadMode::Edge},
                                           {"reflect", PadMode::Reflect},
                                           {"wrap", PadMode::Wrap}}));
}

void addLayoutOps(OpTable &ops) {
  ops.add("Concat", {}, importConcat);
  ops.add("DynamicSlice", contribOp("", 3, ". i1 i1 i1"), importSlice);
  ops.add("Expand", {.since = 8}, importExpand);
  ops.add("Flatten", {}, importFlatten);
  ops.add("Gather", {}, importGather);
  ops.add("Pad", {}, importPad);
  ops.add("Pad", microsoftOp(2, "T i T"), importPad);
  ops.add("Reshape", {}, importReshape);
  ops.add("Slice", {}, importSlice);
  ops.add("Split", {}, importSplit);
  ops.add("Squeeze", {}, importSqueeze);
  ops.add("Tile", {.since = 6}, importTile);
  ops.add("Transpose", {}, importTranspose);
  ops.add("Unsqueeze", {}, importUnsqueeze);
}

} // namespace tensorc
