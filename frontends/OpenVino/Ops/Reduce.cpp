#include "frontends/Builder/Math/Reduce.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Layers/Normalize.h"
#include "frontends/OpenVino/OpTable.h"

namespace tensorc::openvino {

static FailureOr<SmallVector<int64_t>> getSortedAxes(Layer &layer) {
  FailureOr<SmallVector<int64_t>> axes = layer.axes(1, layer.input(0).getRank());
  if (succeeded(axes))
    llvm::sort(*axes);
  return axes;
}

/// The axes are an input since opset 6, and attributes before.
static FailureOr<SmallVector<int64_t>> getMvnAxes(Layer &layer, Builder &b) {
  if (layer.getOpset() >= 6)
    return getSortedAxes(layer);
  int64_t rank = layer.input(0).getRank();
  SmallVector<int64_t> given = layer.integers("reduction_axes");
  int64_t first = layer.flag("across_channels", false) ? 1 : 2;
  for (int64_t axis : given)
    if (failed(b.normalizeAxis(axis, rank)))
      return failure();
  return llvm::filter_to_vector(llvm::seq(rank), [&](int64_t axis) {
    return given.empty()
               ? axis >= first
               : llvm::is_contained(given, axis) || llvm::is_contained(given, axis - rank);
  });
}

static FailureOr<Tensor> importMvn(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  FailureOr<SmallVector<int64_t>> axes = getMvnAxes(layer, b);
  double epsilon = layer.real("eps");
  if (failed(axes))
    return failure();
  if (!layer.flag("normalize_variance", true))
    return convert(b, computeMoments(b, x, *axes).centered, x.elementType);
  if (layer.choice<bool>("eps_mode", {{"inside_sqrt", true}, {"outside_sqrt", false}}))
    return layerNorm(b, x, *axes, epsilon, {}).output;
  return standardize(b, x, *axes, epsilon);
}

static FailureOr<Tensor> importNormalizeL2(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  FailureOr<SmallVector<int64_t>> axes = getSortedAxes(layer);
  double epsilon = layer.real("eps");
  bool adds = layer.choice<bool>("eps_mode", {{"add", true}, {"max", false}});
  if (failed(axes))
    return failure();
  if (axes->empty())
    return b.error("an empty list of axes is not supported");
  Tensor squares = reduce(b, widen(b, x), Reduction::SumSquare, *axes, /*keepDims=*/true);
  return map(b, x, squares, [&](const Scalar &element, const Scalar &sum) {
    return element / sqrt(adds ? sum + epsilon : max(sum, epsilon));
  });
}

/// The data is the third input before opset 5, and the first since.
static FailureOr<Tensor> importBatchNorm(Layer &layer, Builder &b) {
  bool isOld = layer.getOpset() < 5;
  const Tensor &x = layer.input(isOld ? 2 : 0);
  if (x.getRank() < 2)
    return b.error("needs [batch, channels, ...], but the input has shape " + toString(x.shape));
  return batchNorm(b, x, layer.input(3), layer.input(4), layer.real("epsilon"),
                   {.scale = layer.input(isOld ? 0 : 1), .bias = layer.input(isOld ? 1 : 2)});
}

static FailureOr<Tensor> importGroupNorm(Layer &layer, Builder &b) {
  return groupNorm(b, layer.input(0), layer.integer("num_groups"), layer.real("epsilon"),
                   {.scale = layer.input(1), .bias = layer.input(2)});
}

static FailureOr<Tensor> importLrn(Layer &layer, Builder &b) {
  FailureOr<SmallVector<int64_t>> axes = getSortedAxes(layer);
  if (failed(axes) || *axes != SmallVector<int64_t>{1})
    return b.error("only normalisation across channels is supported");
  // The window is centred, so an even size sums one channel fewer than it divides by.
  int64_t size = layer.integer("size");
  int64_t taps = size > 0 && size % 2 == 0 ? size - 1 : size;
  double share = static_cast<double>(taps) / static_cast<double>(size);
  return localResponseNorm(b, layer.input(0),
                           {.size = taps,
                            .alpha = layer.real("alpha") * share,
                            .beta = layer.real("beta"),
                            .bias = layer.real("bias")});
}

/// Over no elements, a mean is 0 and a maximum is the least finite value.
static FailureOr<Tensor> importReduction(Layer &layer, Builder &b, Reduction kind) {
  const Tensor &x = layer.input(0);
  FailureOr<Shape> axes = layer.dims(1);
  if (failed(axes))
    return failure();
  Tensor result = reduceAxes(b, x, kind, *axes, layer.flag("keep_dims", false));
  if (!isFloat(x.elementType) || (kind != Reduction::Mean && kind != Reduction::Max))
    return result;
  Dim count = 1;
  for (auto [size, mark] : llvm::zip(x.shape, markAxes(b, *axes, x.getRank())))
    count = count * select(mark, size, 1);
  return map(b, result, [&](const Scalar &e) {
    return select(b.index(count) > 0, e,
                  kind == Reduction::Mean ? 0 : getFiniteLowest(b, x.elementType));
  });
}

void addReduceOps(OpTable &ops) {
  auto addReduction = [&](StringRef name, const OpSpec &spec, Reduction kind) {
    ops.add(name, spec,
            [kind](Layer &layer, Builder &b) { return importReduction(layer, b, kind); });
  };
  addReduction("ReduceL1", {4, "ni"}, Reduction::L1);
  addReduction("ReduceL2", {4, "ni"}, Reduction::L2);
  addReduction("ReduceLogicalAnd", {1, "bi"}, Reduction::Min);
  addReduction("ReduceLogicalOr", {1, "bi"}, Reduction::Max);
  addReduction("ReduceMax", {1, "ti"}, Reduction::Max);
  addReduction("ReduceMean", {1, "ni"}, Reduction::Mean);
  addReduction("ReduceMin", {1, "ti"}, Reduction::Min);
  addReduction("ReduceProd", {1, "ni"}, Reduction::Product);
  addReduction("ReduceSum", {1, "ni"}, Reduction::Sum);

  auto addSoftmax = [&](StringRef name, int64_t since, decltype(softmax) *function) {
    ops.add(name, {since, "f"}, [function](Layer &layer, Builder &b) -> FailureOr<Tensor> {
      FailureOr<int64_t> axis = layer.axis("axis", 1, layer.input(0).getRank());
      if (failed(axis))
        return failure();
      return function(b, layer.input(0), *axis);
    });
  };
  addSoftmax("LogSoftmax", 5, logSoftmax);
  addSoftmax("SoftMax", 1, softmax);

  ops.add("BatchNormInference", {1, "FFFFF"}, importBatchNorm);
  ops.add("GroupNormalization", {12, "FFF"}, importGroupNorm);
  ops.add("LRN", {1, "fi"}, importLrn);
  ops.add("MVN", {1, "f"}, importMvn);
  ops.add("MVN", {6, "fi"}, importMvn);
  ops.add("NormalizeL2", {1, "fi"}, importNormalizeL2);
}

} // namespace tensorc::openvino
