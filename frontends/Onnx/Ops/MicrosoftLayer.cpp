// The fused layers that ONNX Runtime's optimiser writes. They are taken apart again, so that the
// compiler's own fusion serves them.

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/Normalize.h"
#include "frontends/Builder/Math/Elementwise.h"
#include "frontends/Builder/Math/Matmul.h"
#include "frontends/Builder/Math/Quantize.h"
#include "frontends/Builder/Math/Reduce.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

/// The sum of those of the inputs that are present, in the compute type.
static Tensor addInputs(Node &node, Builder &b, ArrayRef<size_t> indices) {
  Tensor sum = widen(b, node.input(indices.front()));
  for (size_t index : indices.drop_front())
    if (node.hasInput(index))
      sum = map(b, sum, node.input(index), std::plus<>());
  return sum;
}

static LogicalResult requireFloats(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  if (!isFloat(x.elementType))
    return b.error("needs floats, but the input is " + getTypeName(x.elementType));
  return success();
}

template <Scalar (*activation)(const Scalar &)>
static FailureOr<Tensor> importBiasedActivation(Node &node, Builder &b) {
  if (failed(requireFloats(node, b)))
    return failure();
  return convert(b, map(b, addInputs(node, b, {0, 1}), activation), node.input(0).elementType);
}

static FailureOr<Tensor> importQuickGelu(Node &node, Builder &b) {
  if (failed(requireFloats(node, b)))
    return failure();
  double alpha = node.real("alpha", 1.702);
  return map(b, node.input(0), [&](const Scalar &x) { return swish(x, alpha); });
}

static FailureOr<Tensor> importScaledSilu(Node &node, Builder &b) {
  Scalar scale = node.real("alpha", 1);
  if (node.hasInput(1))
    scale = b.getOnlyElement(node.input(1)).to(getComputeType(node.input(0).elementType));
  return map(b, node.input(0), [&](const Scalar &x) { return swish(x.widen() * scale, 1); });
}

/// What an RMS norm along `axes` multiplies by.
static Tensor invertRms(Builder &b, const Tensor &x, ArrayRef<int64_t> axes, double epsilon) {
  Tensor squares = map(b, widen(b, x), [](const Scalar &e) { return e * e; });
  Tensor mean = reduce(b, squares, Reduction::Mean, axes, /*keepDims=*/true);
  return convert(b, invertDeviation(b, mean, epsilon), b.getF32Type());
}

static FailureOr<Tensors> importSimplifiedLayerNormalization(Node &node, Builder &b) {
  node.ignore("stash_type");
  const Tensor &x = node.input(0);
  FailureOr<int64_t> axis = node.axis("axis", -1, x.getRank());
  if (failed(axis) || failed(requireFloats(node, b)))
    return failure();
  auto axes = llvm::to_vector(llvm::seq(*axis, x.getRank()));
  double epsilon = node.real("epsilon", 1e-5);
  Tensor normal = rmsNorm(b, widen(b, x), axes, epsilon, {node.input(1)});
  return Tensors{convert(b, normal, node.input(1).elementType),
                 node.hasOutput(1) ? invertRms(b, x, axes, epsilon) : Tensor()};
}

template <bool isSimplified>
static FailureOr<Tensors> importSkipLayerNormalization(Node &node, Builder &b) {
  if (failed(requireFloats(node, b)) || failed(b.normalizeAxis(-1, node.input(0).getRank())))
    return failure();
  Type type = node.input(0).elementType;
  Tensor sum = addInputs(node, b, {0, isSimplified ? 3U : 4U, 1});
  int64_t axis = sum.getRank() - 1;
  double epsilon = node.real("epsilon", 1e-12);
  if (isSimplified)
    return Tensors{convert(b, rmsNorm(b, sum, axis, epsilon, {node.input(2)}), type),
                   {},
                   node.hasOutput(2) ? invertRms(b, sum, axis, epsilon) : Tensor(),
                   convert(b, sum, type)};
  LayerNormResult result = layerNorm(b, sum, axis, epsilon, {node.input(2), node.optionalInput(3)});
  return Tensors{convert(b, result.output, type), convert(b, result.mean, b.getF32Type()),
                 convert(b, result.inverseDeviation, b.getF32Type()), convert(b, sum, type)};
}

/// The quantised form has the scales of the five tables from input 8 on, and then their zero
/// points.
template <bool isQuantized>
static FailureOr<Tensors> importEmbedLayerNormalization(Node &node, Builder &b) {
  enum Input : uint8_t { Ids, Segments, Words, Places, SegmentTable, Scale, Bias, Mask, Positions };
  node.ignore("mask_index_type");
  const Tensor &ids = node.input(Ids);
  if (ids.getRank() != 2 || !node.hasInput(Words) || !node.hasInput(Places) ||
      !node.hasInput(Scale) || node.hasInput(Segments) != node.hasInput(SegmentTable) ||
      (!isQuantized && !isFloat(node.input(Words).elementType)))
    return b.error("needs a matrix of ids, a table of floats for each kind of id, and a scale");
  auto toReals = [&](Input table, const Tensor &rows) {
    if (!isQuantized)
      return rows;
    size_t scale = Positions + table - Words;
    if (!node.hasInput(scale))
      (void)b.error("input " + Twine(int{table}) + " has no scale");
    return b.hasFailed() ? rows
                         : dequantize(b, rows, {node.input(scale), node.optionalInput(scale + 5)},
                                      b.getF32Type())
                               .value_or(rows);
  };
  Type i32 = b.getI32Type();
  Tensor positions = !isQuantized && node.hasInput(Positions)
                         ? node.input(Positions)
                         : generate(b, {ids.shape[1]}, i32, [](auto at) { return at[0]; });
  SmallVector<std::pair<Input, Tensor>, 3> lookups = {{Words, ids}, {Places, positions}};
  if (node.hasInput(Segments))
    lookups.emplace_back(SegmentTable, node.input(Segments));
  std::optional<Tensor> sum;
  for (const auto &[table, indices] : lookups) {
    FailureOr<Tensor> rows = gather(b, node.input(table), indices, 0);
    if (succeeded(rows))
      rows = toReals(table, *rows);
    if (b.hasFailed())
      return failure();
    sum = sum ? map(b, *sum, *rows, std::plus<>()) : widen(b, *rows);
  }
  if (sum->getRank() != 3 || (node.hasInput(Mask) && node.input(Mask).getRank() != 2))
    return b.error("the tables and the mask must be matrices");

  Affine affine{toReals(Scale, node.input(Scale))};
  if (node.hasInput(Bias))
    affine.bias = toReals(Bias, node.input(Bias));
  if (b.hasFailed())
    return failure();
  Type type = isQuantized ? b.getF32Type() : node.input(Words).elementType;
  Tensor normal = layerNorm(b, *sum, 2, node.real("epsilon", 1e-12), affine).output;
  Tensor lengths = b.full({ids.shape[0]}, i32, 0);
  if (node.hasInput(Mask))
    lengths = reduce(b, map(b, {node.input(Mask)}, i32, [](auto in) { return in[0] == 1; }),
                     Reduction::Sum, {1}, /*keepDims=*/false);
  return Tensors{convert(b, normal, type), lengths, convert(b, *sum, type)};
}

static FailureOr<Tensor> importFusedMatMul(Node &node, Builder &b) {
  // A transposed batch has its first axis where the rows belong.
  auto read = [&](size_t index, StringRef name) {
    const Tensor &x = node.input(index);
    return node.flag(name, false) && x.getRank() > 2 ? moveAxis(b, x, 0, x.getRank() - 2) : x;
  };
  Tensor lhs = read(0, "transBatchA");
  return matmul(b, lhs, read(1, "transBatchB"),
                {.transposeLhs = node.flag("transA", false),
                 .transposeRhs = node.flag("transB", false),
                 .scale = node.real("alpha", 1)});
}

void addMicrosoftLayerOps(OpTable &ops) {
  ops.add("Gelu", microsoftOp(1, 1), importBiasedActivation<gelu>);
  ops.add("BiasGelu", microsoftOp(2, 2), importBiasedActivation<gelu>);
  ops.add("FastGelu", microsoftOp(1, 2), importBiasedActivation<geluTanh>);
  ops.add("ScaledSiLU", microsoftOp(1, "f f"), importScaledSilu);
  ops.add("QuickGelu", microsoftOp(1, 1), importQuickGelu);
  // ONNX Runtime puts this one in the default domain.
  ops.add("SimplifiedLayerNormalization", {.inputs = {2, 2}}, importSimplifiedLayerNormalization);
  ops.add("SkipLayerNormalization", microsoftOp(3, 5), importSkipLayerNormalization<false>);
  ops.add("SkipSimplifiedLayerNormalization", microsoftOp(3, 4),
          importSkipLayerNormalization<true>);
  ops.add("EmbedLayerNormalization", microsoftOp(1, 9), importEmbedLayerNormalization<false>);
  ops.add("QEmbedLayerNormalization", microsoftOp(1, "i2 i2 q2 q2 q2 q1 q1 i2 f f f f f q q q q q"),
          importEmbedLayerNormalization<true>);
  ops.add("TransposeMatMul", microsoftOp(2, "T T"), importFusedMatMul);
  ops.add("FusedMatMul", microsoftOp(2, 2), importFusedMatMul);
}

} // namespace tensorc
