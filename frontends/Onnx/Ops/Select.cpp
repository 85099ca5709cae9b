// Ops that rank or pick elements by their values.

#include "frontends/Builder/Indexing/Find.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Sort.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static FailureOr<Tensors> importTopK(Node &node, Builder &b) {
  node.ignore("sorted"); // Any order is allowed when it is off.
  FailureOr<int64_t> axis = node.axis("axis", -1, node.input(0).getRank());
  FailureOr<Dim> count = node.getOpset() < 10 ? Dim(node.integer("k")) : readDim(node, b, 1);
  if (b.hasFailed())
    return failure();
  FailureOr<Ranking> top = topK(b, node.input(0), *count, *axis, node.flag("largest", true));
  if (failed(top))
    return failure();
  return Tensors{top->values, top->indices};
}

/// The first input and its `axis`. Without that attribute, the input is flattened.
static FailureOr<std::pair<Tensor, int64_t>> readAxisOrFlatten(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  if (!node.has("axis"))
    return std::pair(reshape(b, x, {x.getElementCount()}), int64_t{0});
  FailureOr<int64_t> axis = node.axis("axis", std::nullopt, x.getRank());
  if (failed(axis))
    return failure();
  return std::pair(x, *axis);
}

static FailureOr<Tensors> importUnique(Node &node, Builder &b) {
  auto source = readAxisOrFlatten(node, b);
  if (failed(source))
    return failure();
  FailureOr<Distinct> found = unique(b, source->first, source->second, node.flag("sorted", true));
  if (failed(found))
    return failure();
  return Tensors{found->values, found->firstIndices, found->inverse, found->counts};
}

static FailureOr<Tensor> importCompress(Node &node, Builder &b) {
  auto source = readAxisOrFlatten(node, b);
  if (failed(source))
    return failure();
  return compress(b, source->first, node.input(1), source->second);
}

static FailureOr<Tensor> importNonZero(Node &node, Builder &b) { return nonZero(b, node.input(0)); }

static FailureOr<Tensor> importNonMaxSuppression(Node &node, Builder &b) {
  SuppressionOptions options{.centered = node.flag("center_point_box", false)};
  for (auto [i, option] :
       llvm::enumerate(std::array{&options.maxBoxes, &options.maxOverlap, &options.minScore}))
    if (node.hasInput(2 + i) && node.input(2 + i).getElementCount() != 0)
      *option = b.getOnlyElement(node.input(2 + i));
  if (b.hasFailed())
    return failure();
  return nonMaxSuppression(b, node.input(0), node.input(1), options);
}

void addSelectOps(OpTable &ops) {
  ops.add("TopK", {}, importTopK);
  ops.add("Unique", {.since = 11}, importUnique);
  ops.add("Compress", {.since = 9}, importCompress);
  ops.add("NonZero", {.since = 9}, importNonZero);
  ops.add("NonMaxSuppression", {.since = 10}, importNonMaxSuppression);
}

} // namespace tensorc
