#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/OpenVino/OpTable.h"

namespace tensorc::openvino {

static FailureOr<Tensor> importGather(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  const Tensor &indices = layer.input(1);
  FailureOr<int64_t> axis = layer.onlyAxis(2, x.getRank());
  if (failed(axis))
    return failure();
  int64_t batchAxes = layer.integer("batch_dims", 0);
  // Only `gather` follows the elements of a shape, and takes one entry as a slice. It ends the run
  // at an index out of range, so it serves indices that come from sizes and seem meant to fit.
  const Dim &size = x.shape[*axis];
  bool seemsToFit = indices.elements && llvm::none_of(*indices.elements, [&](const Dim &index) {
                      return b.proves(either(lt(index, -size), le(size, index)));
                    });
  if (batchAxes == 0 && (seemsToFit || layer.getOpset() < 8))
    return gather(b, x, indices, *axis);
  return gatherOrZero(b, x, indices, *axis,
                      batchAxes < 0 ? batchAxes + indices.getRank() : batchAxes);
}

static FailureOr<Tensor> importGatherElements(Layer &layer, Builder &b) {
  FailureOr<int64_t> axis = layer.axis("axis", {}, layer.input(0).getRank());
  if (failed(axis))
    return failure();
  return gatherElements(b, layer.input(0), layer.input(1), *axis);
}

/// Before opset 8, the batch axes of the result are flattened into one.
static FailureOr<Tensor> importGatherND(Layer &layer, Builder &b) {
  int64_t batchAxes = layer.integer("batch_dims", 0);
  FailureOr<Tensor> result = gatherSlices(b, layer.input(0), layer.input(1), batchAxes);
  if (failed(result) || layer.getOpset() >= 8 || batchAxes < 2)
    return result;
  ArrayRef<Dim> shape = result->shape;
  Shape flat{product(shape.take_front(batchAxes))};
  llvm::append_range(flat, shape.drop_front(batchAxes));
  return reshape(b, *result, flat);
}

static Scalar getIdentity(Builder &b, Combiner combiner, Type type) {
  if (combiner == Combiner::Min || combiner == Combiner::Max)
    return combiner == Combiner::Min ? getHighest(b, type) : getLowest(b, type);
  return combiner == Combiner::Multiply ? 1 : 0;
}

static Combiner readCombiner(Layer &layer, StringRef alsoAdds) {
  return layer.choice<Combiner>("reduction", {{"none", Combiner::Replace},
                                              {"sum", Combiner::Add},
                                              {alsoAdds, Combiner::Add},
                                              {"prod", Combiner::Multiply},
                                              {"min", Combiner::Min},
                                              {"max", Combiner::Max}});
}

static FailureOr<Tensor> importScatterElements(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  const Tensor &updates = layer.input(2);
  FailureOr<int64_t> axis = layer.onlyAxis(3, x.getRank());
  if (failed(axis))
    return failure();
  Type type = x.elementType;
  auto scatter = [&](const Tensor &initial, const Tensor &values,
                     Combiner combiner) -> FailureOr<Tensor> {
    FailureOr<Tensor> start = initial;
    if (combiner != Combiner::Replace && !layer.flag("use_init_val", true)) {
      Tensor identities = b.full(values.shape, type, getIdentity(b, combiner, type));
      start = scatterElements(b, initial, layer.input(1), identities, *axis, Combiner::Replace);
    }
    if (failed(start))
      return failure();
    return scatterElements(b, *start, layer.input(1), values, *axis, combiner);
  };
  FailureOr<Tensor> result = scatter(x, updates, readCombiner(layer, "mean"));
  if (failed(result) || !layer.string("reduction", "").equals_insensitive("mean"))
    return result;
  FailureOr<Tensor> counts =
      scatter(b.full(x.shape, type, 1), b.full(updates.shape, type, 1), Combiner::Add);
  if (failed(counts))
    return failure();
  return map(b, *result, *counts, [&](const Scalar &sum, const Scalar &count) {
    return isFloat(type) ? sum / count : floorDiv(sum, count);
  });
}

static FailureOr<Tensor> importScatterND(Layer &layer, Builder &b) {
  Tensor updates = layer.input(2);
  if (layer.string("reduction", "").equals_insensitive("sub"))
    updates = map(b, updates, std::negate());
  return scatterSlices(b, layer.input(0), layer.input(1), updates, readCombiner(layer, "sub"));
}

/// The inverse of Gather, as a ScatterND on the first axis.
static FailureOr<Tensor> importScatterUpdate(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  const Tensor &indices = layer.input(1);
  Tensor updates = layer.input(2);
  FailureOr<int64_t> axis = layer.onlyAxis(3, x.getRank());
  if (failed(axis) || updates.getRank() != x.getRank() + indices.getRank() - 1)
    return b.error("updates of shape " + toString(updates.shape) + " do not suit data of shape " +
                   toString(x.shape) + " and indices of shape " + toString(indices.shape));
  for (int64_t moved : llvm::seq(indices.getRank()))
    updates = moveAxis(b, updates, *axis + moved, moved);
  FailureOr<Tensor> result = scatterSlices(
      b, moveAxis(b, x, *axis, 0), unsqueeze(b, indices, {Dim(-1)}), updates, Combiner::Replace);
  if (failed(result))
    return failure();
  return moveAxis(b, *result, 0, *axis);
}

static FailureOr<Tensor> importCumSum(Layer &layer, Builder &b) {
  return cumulate(
      b, layer.input(0), layer.hasInput(1) ? layer.dim(1) : 0, Combiner::Add,
      {.exclusive = layer.flag("exclusive", false), .reverse = layer.flag("reverse", false)});
}

static FailureOr<Tensor> importReverseSequence(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  FailureOr<int64_t> batchAxis = layer.axis("batch_axis", 0, x.getRank());
  FailureOr<int64_t> timeAxis = layer.axis("seq_axis", 1, x.getRank());
  if (b.hasFailed())
    return failure();
  return reverseSequences(b, x, convert(b, layer.input(1), b.getI64Type()), *batchAxis, *timeAxis);
}

void addIndexOps(OpTable &ops) {
  ops.add("CumSum", {3, "n|i"}, importCumSum);
  ops.add("Gather", {1, "tii"}, importGather);
  ops.add("GatherElements", {6, "ti"}, importGatherElements);
  ops.add("GatherND", {5, "ti"}, importGatherND);
  ops.add("ReverseSequence", {1, "tn"}, importReverseSequence);
  ops.add("ScatterElementsUpdate", {3, "TiTi"}, importScatterElements);
  ops.add("ScatterNDUpdate", {3, "TiT"}, importScatterND);
  ops.add("ScatterUpdate", {3, "TiTi"}, importScatterUpdate);
}

} // namespace tensorc::openvino
