#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Find.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Indexing/Sort.h"
#include "frontends/OpenVino/OpTable.h"

namespace tensorc::openvino {

static FailureOr<Tensors> importTopK(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  FailureOr<int64_t> axis = layer.axis("axis", {}, x.getRank());
  FailureOr<Type> type = layer.type("index_element_type", "i32");
  bool largest = layer.choice<bool>("mode", {{"max", true}, {"min", false}});
  bool byIndex = layer.choice<bool>("sort", {{"value", false}, {"none", false}, {"index", true}});
  if (b.hasFailed())
    return failure();
  Dim count = b.simplify(min(layer.dim(1), x.shape[*axis]));
  FailureOr<Ranking> best = topK(b, x, count, *axis, largest);
  if (failed(best))
    return failure();
  if (!byIndex)
    return Tensors{best->values, convert(b, best->indices, *type)};
  FailureOr<Ranking> order = topK(b, best->indices, count, *axis, /*largest=*/false);
  if (failed(order))
    return failure();
  FailureOr<Tensor> values = gatherElements(b, x, order->values, *axis);
  if (failed(values))
    return failure();
  return Tensors{*values, convert(b, order->values, *type)};
}

/// OpenVINO drops a box whose overlap reaches `threshold`. This is the most that it keeps.
static Scalar getMaxOverlap(Builder &b, const Scalar &threshold) {
  Scalar least = b.scalar(threshold, b.getF32Type());
  return select(least > 0, (least.bitcast(b.getI32Type()) - 1).bitcast(b.getF32Type()), -1);
}

/// Gives the rows `(image, class, box)`, the rows `(image, class, score)`, and their number.
static FailureOr<Tensors> importNonMaxSuppression(Layer &layer, Builder &b) {
  auto readLimit = [&](size_t index) { return layer.hasInput(index) ? layer.scalar(index) : 0; };
  if (readLimit(5).getConstant() != 0)
    return b.error("soft suppression is not supported");
  const Tensor &scores = layer.input(1);
  FailureOr<Type> type = layer.type("output_type", "i64");
  FailureOr<Tensor> kept = nonMaxSuppression(
      b, layer.input(0), scores,
      {.maxBoxes = readLimit(2),
       .maxOverlap = getMaxOverlap(b, readLimit(3)),
       .minScore = readLimit(4),
       .centered = layer.choice<bool>("box_encoding", {{"corner", false}, {"center", true}})});
  if (b.hasFailed())
    return failure();

  Dim count = kept->shape[0];
  if (layer.flag("sort_result_descending", true)) {
    FailureOr<Ranking> order =
        topK(b, *gatherSlices(b, scores, *kept, 0), count, 0, /*largest=*/true);
    if (failed(order))
      return failure();
    kept = gather(b, *kept, order->indices, 0);
    if (failed(kept))
      return failure();
  }
  Tensor labels = convert(b, narrow(b, *kept, 1, 0, 2), scores.elementType);
  Tensor keptScores = reshape(b, *gatherSlices(b, scores, *kept, 0), {count, 1});
  return Tensors{convert(b, *kept, *type), *concat(b, {labels, keptScores}, 1),
                 convert(b, b.fromDims(count), *type)};
}

static FailureOr<Tensor> importNonZero(Layer &layer, Builder &b) {
  FailureOr<Type> type = layer.type("output_type", "i64");
  if (failed(type))
    return failure();
  const Tensor &x = layer.input(0);
  return convert(b, nonZero(b, x.getRank() == 0 ? reshape(b, x, {Dim(1)}) : x), *type);
}

static FailureOr<Tensors> importUnique(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  FailureOr<int64_t> axis =
      layer.hasInput(1) ? layer.onlyAxis(1, x.getRank()) : FailureOr<int64_t>(0);
  FailureOr<Type> indexType = layer.type("index_element_type", "i64");
  FailureOr<Type> countType = layer.type("count_element_type", "i64");
  if (b.hasFailed())
    return failure();
  FailureOr<Distinct> found = unique(b, layer.hasInput(1) ? x : reshape(b, x, x.getElementCount()),
                                     *axis, layer.flag("sorted", true));
  if (failed(found))
    return failure();
  return Tensors{found->values, convert(b, found->firstIndices, *indexType),
                 convert(b, found->inverse, *indexType), convert(b, found->counts, *countType)};
}

void addSelectionOps(OpTable &ops) {
  ops.add("NonMaxSuppression", {5, "ff|ifff"}, importNonMaxSuppression);
  ops.add("NonZero", {3, "t"}, importNonZero);
  ops.add("TopK", {1, "ni"}, importTopK);
  ops.add("Unique", {10, "t|i"}, importUnique);
}

} // namespace tensorc::openvino
