#include "frontends/Builder/Math/Matmul.h"
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Layers/Attention.h"
#include "frontends/Builder/Math/Einsum.h"
#include "frontends/Builder/Math/LinearAlgebra.h"
#include "frontends/OpenVino/OpTable.h"

namespace tensorc::openvino {

static FailureOr<Tensor> importMatMul(Layer &layer, Builder &b) {
  return matmul(b, layer.input(0), layer.input(1),
                {.transposeLhs = layer.flag("transpose_a", false),
                 .transposeRhs = layer.flag("transpose_b", false)});
}

/// With `adjoint`, OpenVINO inverts the transpose.
static FailureOr<Tensor> importInverse(Layer &layer, Builder &b) {
  bool transposes = layer.flag("adjoint", false);
  FailureOr<Tensors> results = invert(b, layer.input(0));
  if (failed(results))
    return failure();
  const Tensor &inverse = results->front();
  return transposes ? moveAxis(b, inverse, inverse.getRank() - 1, inverse.getRank() - 2) : inverse;
}

/// The inputs are queries, keys, values, and optionally a mask, a scale and sinks.
static FailureOr<Tensor> importAttention(Layer &layer, Builder &b) {
  if (layer.hasInput(5))
    return b.error("attention sinks are not supported");
  for (const Tensor &operand : layer.inputs().take_front(3))
    if (operand.getRank() < 3)
      return b.error("needs [batch..., steps, features], but an input has shape " +
                     toString(operand.shape));

  Tensor queries = layer.input(0);
  const Tensor &keys = layer.input(1);
  AttentionOptions options;
  if (layer.flag("causal", false))
    options.masks = {causalMask(b, queries.shape.end()[-2], keys.shape.end()[-2], 0)};
  else if (layer.hasInput(3) &&
           !(layer.input(3).getRank() == 0 && layer.scalar(3).getConstant() == 0))
    options.masks = {layer.input(3)}; // A scalar 0 only holds the place of the mask.
  if (layer.hasInput(4)) {
    Scalar scale = layer.scalar(4);
    options.scale = scale.getConstant().value_or(1);
    if (!scale.getConstant())
      queries = map(b, queries, [&](const Scalar &query) { return query * scale; });
  }
  return broadcastAttention(b, queries, keys, layer.input(2), options);
}

void addMatmulOps(OpTable &ops) {
  ops.add("Einsum", {7, "N*"}, [](Layer &layer, Builder &b) {
    return einsum(b, layer.string("equation"), layer.inputs());
  });
  ops.add("Inverse", {14, "F"}, importInverse);
  ops.add("MatMul", {1, "NN"}, importMatMul);
  ops.add("ScaledDotProductAttention", {13, "FFF|tFF"}, importAttention);
}

} // namespace tensorc::openvino
