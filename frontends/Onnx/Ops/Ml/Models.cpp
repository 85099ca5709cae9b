// Linear models and support vector machines. They compute in f32, whatever their input.
#include "frontends/Builder/Classical/Svm.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Matmul.h"
#include "frontends/Onnx/Ops/Ml/Attributes.h"

namespace tensorc {

static FailureOr<Tensor> readFloatRows(Node &node, Builder &b) {
  FailureOr<Tensor> x = readRows(node, b);
  return failed(x) ? x : convert(b, *x, b.getF32Type());
}

static FailureOr<Tensor> readLabels(Node &node, Builder &b) {
  return readList(node, b, {"classlabels_strings", "classlabels_ints"});
}

/// `x` times the rows of `coefficients`, plus the attribute `biasName` if it has entries.
static FailureOr<Tensor> applyLinear(Node &node, Builder &b, const Tensor &x, int64_t targetCount,
                                     StringRef biasName) {
  if (targetCount < 1)
    return b.error("it needs at least one target, but has " + Twine(targetCount));
  FailureOr<Tensor> weights = readWeights(node, b, "coefficients", {targetCount, -1});
  if (failed(weights))
    return failure();
  // ONNX Runtime takes the length of a classifier's rows from the input, and leaves the rest of the
  // coefficients unread. Its own example model declares 2 features for 4.
  if (const Dim &features = x.shape[1]; node.getOpType() == "LinearClassifier" &&
                                        features.isConstant() &&
                                        b.proves(lt(features, weights->shape[1]))) {
    Tensor flat = reshape(b, *weights, {weights->getElementCount()});
    weights = reshape(b, narrow(b, flat, 0, 0, targetCount * features), {targetCount, features});
  }
  b.requireEqual(x.shape[1], weights->shape[1], "the input's and the model's numbers of features");
  MatmulOptions options{.transposeRhs = true};
  if (size_t count = node.reals(biasName).size())
    options.bias = readWeights(node, b, biasName, count == 1 ? 1 : targetCount);
  return b.hasFailed() ? FailureOr<Tensor>() : matmul(b, x, *weights, options);
}

static FailureOr<Tensor> importLinearRegressor(Node &node, Builder &b) {
  FailureOr<Tensor> x = readFloatRows(node, b);
  if (failed(x))
    return failure();
  FailureOr<Tensor> scores = applyLinear(node, b, *x, node.integer("targets", 1), "intercepts");
  return failed(scores) ? scores : transformScores(b, *scores, readTransform(node));
}

static FailureOr<Tensors> importLinearClassifier(Node &node, Builder &b) {
  node.ignore("multi_class");
  FailureOr<Tensor> x = readFloatRows(node, b), labels = readLabels(node, b);
  if (failed(x) || failed(labels))
    return failure();
  // Two classes may share one row of coefficients, which scores the second.
  size_t interceptCount = node.reals("intercepts").size();
  bool hasOneScore = labels->shape[0] == 2 &&
                     (interceptCount ? interceptCount == 1
                                     : x->shape[1] == std::ssize(node.reals("coefficients")));
  FailureOr<Tensor> scores =
      applyLinear(node, b, *x, hasOneScore ? 1 : labels->shape[0].getStaticSize(), "intercepts");
  if (failed(scores))
    return failure();
  ScoreTransform transform = readTransform(node);
  if (hasOneScore)
    return Tensors{chooseLabels(b, *scores, *labels, 0),
                   scoreBothClasses(b, *scores, transform, transform != ScoreTransform::Logistic)};
  return Tensors{chooseLabels(b, *scores, *labels), transformScores(b, *scores, transform)};
}

/// The input's kernel with each of `vectorCount` support vectors. A machine without any is linear,
/// and gets the input itself.
static FailureOr<Tensor> readKernels(Node &node, Builder &b, int64_t vectorCount) {
  using enum SvmKernel::Kind;
  auto kind = node.choice<SvmKernel::Kind>(
      "kernel_type",
      {{"LINEAR", Linear}, {"POLY", Polynomial}, {"RBF", Radial}, {"SIGMOID", Sigmoid}});
  SmallVector<double> parameters = node.reals("kernel_params");
  parameters.resize(3);
  node.ignore("support_vectors");
  FailureOr<Tensor> x = readFloatRows(node, b);
  if (failed(x) || vectorCount <= 0)
    return x;
  FailureOr<Tensor> vectors = readWeights(node, b, "support_vectors", {vectorCount, -1});
  if (failed(vectors))
    return failure();
  return applyKernel(b, *x, *vectors, {kind, parameters[0], parameters[1], parameters[2]});
}

static FailureOr<Tensor> importSvmRegressor(Node &node, Builder &b) {
  node.ignore("post_transform"); // As ONNX Runtime does.
  FailureOr<Tensor> kernels = readKernels(node, b, node.integer("n_supports", 0));
  if (failed(kernels))
    return failure();
  FailureOr<Tensor> scores = applyLinear(node, b, *kernels, 1, "rho");
  if (failed(scores) || !node.flag("one_class", false))
    return scores;
  return map(b, *scores,
             [](const Scalar &score) { return (score > 0).to(score.getType()) * 2 - 1; });
}

static FailureOr<Tensors> classifyByPairs(Node &node, Builder &b, const Tensor &kernels,
                                          ArrayRef<int64_t> vectorCounts, const Tensor &labels) {
  int64_t classCount = labels.shape[0].getStaticSize();
  int64_t pairCount = classCount * (classCount - 1) / 2;
  if (classCount < 2)
    return b.error("it needs at least two classes");
  FailureOr<Tensor> intercepts = readWeights(node, b, "rho", pairCount);
  FailureOr<Tensor> coefficients =
      readWeights(node, b, "coefficients", {classCount - 1, kernels.shape[1].getStaticSize()});
  if (failed(checkCount(b, "vectors_per_class", vectorCounts.size(), classCount)) || b.hasFailed())
    return failure();
  FailureOr<Tensor> decisions = decidePairs(b, kernels, vectorCounts, *coefficients, *intercepts);
  if (failed(decisions))
    return failure();
  Tensor chosen = chooseLabels(b, countVotes(b, *decisions, classCount), labels);

  ScoreTransform transform = readTransform(node);
  if (node.reals("prob_a").empty()) {
    bool isProbability = transform != ScoreTransform::None && transform != ScoreTransform::Logistic;
    return Tensors{chosen, classCount == 2
                               ? scoreBothClasses(b, *decisions, transform, isProbability)
                               : transformScores(b, *decisions, transform)};
  }
  FailureOr<Tensor> slopes = readWeights(node, b, "prob_a", pairCount);
  FailureOr<Tensor> offsets = readWeights(node, b, "prob_b", pairCount);
  if (b.hasFailed())
    return failure();
  FailureOr<Tensor> scores = estimateProbabilities(b, *decisions, classCount, *slopes, *offsets);
  if (failed(scores))
    return failure();
  return Tensors{chosen, transformScores(b, *scores, transform)};
}

static FailureOr<Tensors> importSvmClassifier(Node &node, Builder &b) {
  node.ignore("prob_a");
  node.ignore("prob_b");
  SmallVector<int64_t> vectorCounts = readIntegers(node, "vectors_per_class");
  int64_t vectorCount = 0;
  for (int64_t count : vectorCounts) {
    if (count < 0 || count > INT32_MAX)
      return b.error("a class cannot have " + Twine(count) + " support vectors");
    vectorCount += count;
  }
  FailureOr<Tensor> kernels = readKernels(node, b, vectorCount), labels = readLabels(node, b);
  if (failed(kernels) || failed(labels))
    return failure();
  if (vectorCount > 0)
    return classifyByPairs(node, b, *kernels, vectorCounts, *labels);
  FailureOr<Tensor> scores =
      applyLinear(node, b, *kernels, labels->shape[0].getStaticSize(), "rho");
  if (failed(scores))
    return failure();
  return Tensors{chooseLabels(b, *scores, *labels),
                 transformScores(b, *scores, readTransform(node))};
}

void addMlModelOps(OpTable &ops) {
  ops.add("LinearClassifier", mlOp(), importLinearClassifier);
  ops.add("LinearRegressor", mlOp(), importLinearRegressor);
  ops.add("SVMClassifier", mlOp(), importSvmClassifier);
  ops.add("SVMRegressor", mlOp(), importSvmRegressor);
}

} // namespace tensorc
