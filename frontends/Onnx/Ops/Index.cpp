// Gathers, scatters, running sums, and the ops that depend on an element's position.

#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Pattern.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

FailureOr<Dim> readDim(Node &node, Builder &b, size_t index, std::optional<Dim> fallback) {
  if (!node.hasInput(index) && fallback)
    return *fallback;
  Scalar element = b.getOnlyElement(node.input(index));
  if (b.hasFailed())
    return failure();
  return b.toDim(element.to(b.getI64Type()));
}

static Combiner readCombiner(Node &node) {
  return node.choice<Combiner>("reduction", {{"none", Combiner::Replace},
                                             {"add", Combiner::Add},
                                             {"mul", Combiner::Multiply},
                                             {"min", Combiner::Min},
                                             {"max", Combiner::Max},
                                             {"mean", Combiner::Mean}});
}

static FailureOr<Tensor> importGatherElements(Node &node, Builder &b) {
  FailureOr<int64_t> axis = node.axis("axis", 0, node.input(0).getRank());
  if (failed(axis))
    return failure();
  return gatherElements(b, node.input(0), node.input(1), *axis);
}

static FailureOr<Tensor> importGatherND(Node &node, Builder &b) {
  return gatherSlices(b, node.input(0), node.input(1), node.integer("batch_dims", 0));
}

static FailureOr<Tensor> importScatterElements(Node &node, Builder &b) {
  FailureOr<int64_t> axis = node.axis("axis", 0, node.input(0).getRank());
  if (failed(axis))
    return failure();
  return scatterElements(b, node.input(0), node.input(1), node.input(2), *axis, readCombiner(node));
}

static FailureOr<Tensor> importScatterND(Node &node, Builder &b) {
  return scatterSlices(b, node.input(0), node.input(1), node.input(2), readCombiner(node));
}

static FailureOr<Tensor> importTensorScatter(Node &node, Builder &b) {
  const Tensor &cache = node.input(0);
  FailureOr<int64_t> axis = node.axis("axis", -2, cache.getRank());
  if (failed(axis))
    return failure();
  Tensor offsets = node.hasInput(2) ? node.input(2) : b.full({cache.shape[0]}, b.getI64Type(), 0);
  return updateCache(b, cache, node.input(1), offsets, *axis,
                     node.choice<bool>("mode", {{"linear", false}, {"circular", true}}));
}

template <Combiner combiner>
static FailureOr<Tensor> importCumulative(Node &node, Builder &b) {
  FailureOr<Dim> axis = readDim(node, b, 1);
  if (failed(axis))
    return failure();
  return cumulate(
      b, node.input(0), *axis, combiner,
      {.exclusive = node.flag("exclusive", false), .reverse = node.flag("reverse", false)});
}

static FailureOr<Tensor> importReverseSequence(Node &node, Builder &b) {
  FailureOr<int64_t> batchAxis = node.axis("batch_axis", 1, node.input(0).getRank());
  FailureOr<int64_t> timeAxis = node.axis("time_axis", 0, node.input(0).getRank());
  if (failed(batchAxis) || failed(timeAxis))
    return failure();
  return reverseSequences(b, node.input(0), node.input(1), *batchAxis, *timeAxis);
}

static FailureOr<Tensor> importTrilu(Node &node, Builder &b) {
  FailureOr<Dim> diagonal = readDim(node, b, 1, 0);
  if (failed(diagonal))
    return failure();
  return triangle(b, node.input(0), *diagonal, node.flag("upper", true));
}

static FailureOr<Tensor> importEyeLike(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  FailureOr<Type> type = node.type("dtype", x.elementType);
  if (failed(type))
    return failure();
  if (x.getRank() != 2)
    return b.error("needs a matrix, but the input has shape " + toString(x.shape));
  return eye(b, x.shape, *type, node.integer("k", 0));
}

static FailureOr<Tensor> importOneHot(Node &node, Builder &b) {
  FailureOr<int64_t> axis = node.axis("axis", -1, node.input(0).getRank() + 1);
  FailureOr<Dim> depth = readDim(node, b, 1);
  FailureOr<Scalars> values = b.getScalars(node.input(2), "the values");
  if (b.hasFailed())
    return failure();
  if (values->size() != 2)
    return b.error("needs an off and an on value, but has " + Twine(values->size()) + " values");
  Tensor indices = wrapNegatives(b, node.input(0), *depth);
  return oneHot(b, indices, *depth, (*values)[0], (*values)[1], *axis);
}

void addIndexOps(OpTable &ops) {
  ops.add("GatherElements", {.since = 11}, importGatherElements);
  ops.add("GatherND", {.since = 11}, importGatherND);
  ops.add("GatherND", microsoftOp(2, ". i"), importGatherND);
  ops.add("Scatter", {.since = 9}, importScatterElements);
  ops.add("ScatterElements", {.since = 11}, importScatterElements);
  ops.add("ScatterND", {.since = 11}, importScatterND);
  ops.add("TensorScatter", {.since = 24}, importTensorScatter);
  ops.add("CumSum", {.since = 11}, importCumulative<Combiner::Add>);
  ops.add("CumProd", {.since = 26}, importCumulative<Combiner::Multiply>);
  ops.add("ReverseSequence", {.since = 10}, importReverseSequence);
  ops.add("Trilu", {.since = 14}, importTrilu);
  ops.add("Trilu", microsoftOp(1, ". i"), importTrilu);
  ops.add("EyeLike", {.since = 9}, importEyeLike);
  ops.add("OneHot", {.since = 9}, importOneHot);
}

} // namespace tensorc
