// The normalisation layers.
#include "frontends/Builder/Layers/Normalize.h"

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static double readEpsilon(Node &node) { return node.real("epsilon", 1e-5F); }

/// `axis` and all the axes after it.
static FailureOr<SmallVector<int64_t>> readTrailingAxes(Node &node) {
  int64_t rank = node.input(0).getRank();
  FailureOr<int64_t> axis = node.axis("axis", -1, rank);
  if (failed(axis))
    return failure();
  return llvm::to_vector(llvm::seq(*axis, rank));
}

static FailureOr<Tensors> importLayerNormalization(Node &node, Builder &b) {
  FailureOr<SmallVector<int64_t>> axes = readTrailingAxes(node);
  FailureOr<Type> statistics = node.type("stash_type", b.getF32Type());
  if (failed(axes) || failed(statistics))
    return failure();
  LayerNormResult result =
      layerNorm(b, node.input(0), *axes, readEpsilon(node), {node.input(1), node.optionalInput(2)});
  return Tensors{result.output, convert(b, result.mean, *statistics),
                 convert(b, result.inverseDeviation, *statistics)};
}

static FailureOr<Tensor> importRmsNormalization(Node &node, Builder &b) {
  node.ignore("stash_type"); // The statistics are always computed in f32 or wider.
  FailureOr<SmallVector<int64_t>> axes = readTrailingAxes(node);
  if (failed(axes))
    return failure();
  const Tensor &scale = node.input(1);
  return convert(b, rmsNorm(b, widen(b, node.input(0)), *axes, readEpsilon(node), {scale}),
                 scale.elementType);
}

/// Before opset 14, a node is in training mode if it names any of the statistics.
static bool isTraining(Node &node) {
  if (node.getOpset() >= 14)
    return node.flag("training_mode", false);
  return !node.flag("is_test", false) &&
         llvm::any_of(llvm::seq<size_t>(1, node.getOutputCount()),
                      [&](size_t index) { return node.namesOutput(index); });
}

static FailureOr<Tensors> importBatchNormalization(Node &node, Builder &b) {
  // Without `spatial`, the parameters have more axes than one, which `batchNorm` aligns as well.
  node.ignore("spatial");
  const Tensor &x = node.input(0);
  Affine affine{node.input(1), node.input(2)};
  double momentum = node.real("momentum", 0.9F);
  double epsilon = readEpsilon(node);
  if (!isTraining(node))
    return Tensors{batchNorm(b, x, node.input(3), node.input(4), epsilon, affine)};

  auto axes = llvm::to_vector(llvm::seq(x.getRank()));
  llvm::erase_if(axes, [&](int64_t axis) { return axis >= 1 && axis <= affine.scale->getRank(); });
  Moments moments = computeMoments(b, x, axes);
  auto update = [&](const Tensor &running, const Tensor &current) {
    return map(b, running, current, [&](const Scalar &old, const Scalar &next) {
      Scalar kept = old * momentum;
      return kept + next * (1 - momentum);
    });
  };
  // The "saved variance" of the old opsets is the inverse deviation, as in Caffe2 and ONNX Runtime.
  return Tensors{batchNorm(b, x, moments.mean, moments.variance, epsilon, affine),
                 update(node.input(3), moments.mean), update(node.input(4), moments.variance),
                 convert(b, moments.mean, x.elementType),
                 convert(b, invertDeviation(b, moments.variance, epsilon), x.elementType)};
}

static FailureOr<Tensor> importInstanceNormalization(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  return groupNorm(b, x, x.getRank() > 1 ? x.shape[1] : 0, readEpsilon(node),
                   {node.input(1), node.input(2)});
}

static FailureOr<Tensor> importGroupNormalization(Node &node, Builder &b) {
  node.ignore("stash_type");
  return groupNorm(b, node.input(0), node.integer("num_groups"), readEpsilon(node),
                   {node.input(1), node.input(2)}, /*affinePerGroup=*/node.getOpset() < 21);
}

static FailureOr<Tensor> importLpNormalization(Node &node, Builder &b) {
  FailureOr<int64_t> axis = node.axis("axis", -1, node.input(0).getRank());
  if (failed(axis))
    return failure();
  return scaleToUnitNorm(b, node.input(0), *axis, static_cast<double>(node.integer("p", 2)));
}

static FailureOr<Tensor> importMeanVarianceNormalization(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  SmallVector<int64_t> given =
      node.has("axes") ? node.integers("axes") : SmallVector<int64_t>{0, 2, 3};
  if (given.empty())
    llvm::append_range(given, llvm::seq(x.getRank()));
  std::set<int64_t> axes;
  for (int64_t axis : given)
    axes.insert(b.normalizeAxis(axis, x.getRank()).value_or(0));
  if (b.hasFailed())
    return failure();
  return standardize(b, x, llvm::to_vector(axes), node.real("epsilon", 1e-9));
}

static FailureOr<Tensor> importLrn(Node &node, Builder &b) {
  return localResponseNorm(b, node.input(0),
                           {.size = node.integer("size"),
                            .alpha = node.real("alpha", 1e-4F),
                            .beta = node.real("beta", 0.75),
                            .bias = node.real("bias", 1)});
}

void addNormalizeOps(OpTable &ops) {
  ops.add("BatchNormalization", {}, importBatchNormalization);
  ops.add("GroupNormalization", {.since = 18}, importGroupNormalization);
  ops.add("InstanceNormalization", {}, importInstanceNormalization);
  // ONNX Runtime's optimiser writes it into models of any opset.
  ops.add("LayerNormalization", {}, importLayerNormalization);
  ops.add("LpNormalization", {}, importLpNormalization);
  ops.add("LRN", {}, importLrn);
  ops.add("MeanVarianceNormalization", {.since = 9}, importMeanVarianceNormalization);
  ops.add("RMSNormalization", {.since = 23}, importRmsNormalization);
}

} // namespace tensorc
