// Ops that select, scale and fill in numeric features.
#include "frontends/Builder/Classical/Lookup.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Reduce.h"
#include "frontends/Onnx/Ops/Ml/Attributes.h"

namespace tensorc {

static FailureOr<Tensor> importExtractor(Node &node, Builder &b) {
  const Tensor &x = node.input(0), &indices = node.input(1);
  if (x.getRank() == 0)
    return b.error("its input must have an axis of features");
  return gather(b, x.getRank() == 1 ? reshape(b, x, {1, x.shape[0]}) : x,
                reshape(b, indices, {indices.getElementCount()}), -1);
}

static FailureOr<Tensor> importBinarizer(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  double threshold = node.real("threshold", 0);
  return map(b, x, [&](const Scalar &feature) {
    return (isFloat(x.elementType) ? feature : feature.to(b.getF64Type())) > threshold;
  });
}

/// Makes sure that the vector `values` has one entry for each feature of `x`, or one for all.
static Tensor alignToFeatures(Builder &b, const Tensor &values, const Tensor &x, StringRef name) {
  if (values.shape[0] == 1)
    return reshape(b, values, {});
  b.requireEqual(x.getRank() ? x.shape.back() : 1, values.shape[0],
                 "the numbers of features and of entries in '" + name + "'");
  return values;
}

static FailureOr<Tensor> importScaler(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  Type type = x.elementType.isF64() ? x.elementType : b.getF32Type();
  auto read = [&](StringRef name, double neutral) {
    SmallVector<double> values = node.reals(name);
    return alignToFeatures(
        b, createVector(b, values.empty() ? ArrayRef(neutral) : ArrayRef(values), type), x, name);
  };
  return map(b, {x, read("offset", 0), read("scale", 1)}, b.getF32Type(),
             [&](ArrayRef<Scalar> e) { return (e[0].to(type) - e[1]) * e[2]; });
}

static FailureOr<Tensor> importImputer(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  FailureOr<Tensor> fills =
      readList(node, b, {.integers = "imputed_value_int64s", .floats = "imputed_value_floats"});
  if (failed(fills))
    return failure();
  double real = node.real("replaced_value_float", 0);
  int64_t integer = node.integer("replaced_value_int64", 0);
  return map(b, x, alignToFeatures(b, *fills, x, "imputed_value"),
             [&](const Scalar &feature, const Scalar &fill) {
               Scalar isMissing = !isFloat(x.elementType) ? feature.to(b.getI64Type()) == integer
                                  : std::isnan(real)      ? isNan(feature)
                                                          : feature == real;
               return select(isMissing, fill.to(x.elementType), feature);
             });
}

static FailureOr<Tensor> importNormalizer(Node &node, Builder &b) {
  FailureOr<Tensor> rows = readRows(node, b);
  if (failed(rows))
    return failure();
  auto kind = node.choice<Reduction>(
      "norm", {{"MAX", Reduction::Max}, {"L1", Reduction::L1}, {"L2", Reduction::L2}});
  Tensor x = convert(b, *rows, b.getF32Type()), terms = x;
  if (kind == Reduction::Max)
    terms = map(b, x, [](const Scalar &e) { return select(isNan(e), -INFINITY, e); });
  Tensor normalized =
      map(b, x, reduce(b, terms, kind, {1}, /*keepDims=*/true),
          [](const Scalar &e, const Scalar &norm) { return select(norm == 0, e, e / norm); });
  return reshape(b, normalized, node.input(0).shape);
}

/// Each input is cut, or padded with zeros, to its stated width.
static FailureOr<Tensor> importFeatureVectorizer(Node &node, Builder &b) {
  SmallVector<int64_t> widths = readIntegers(node, "inputdimensions");
  Tensors parts = node.inputs();
  if (failed(checkCount(b, "inputdimensions", widths.size(), parts.size())))
    return failure();
  for (auto [part, width] : llvm::zip_equal(parts, widths)) {
    if (width < 0 || width > INT32_MAX)
      return b.error("an input cannot have " + Twine(width) + " features");
    Tensor rows = flatten(b, convert(b, part, b.getF32Type()), part.getRank() > 1 ? 1 : 0);
    part = pad(b, rows, {0, 0}, {0, width - rows.shape[1]});
  }
  return concat(b, parts, 1);
}

void addMlFeatureOps(OpTable &ops) {
  ops.add("ArrayFeatureExtractor", mlOp(), importExtractor);
  ops.add("Binarizer", mlOp(), importBinarizer);
  ops.add("FeatureVectorizer", mlOp(), importFeatureVectorizer);
  ops.add("Imputer", mlOp(), importImputer);
  ops.add("Normalizer", mlOp(), importNormalizer);
  ops.add("Scaler", mlOp(), importScaler);
}

} // namespace tensorc
