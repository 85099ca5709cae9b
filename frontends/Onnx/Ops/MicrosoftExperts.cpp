// ONNX Runtime's mixtures of experts, with float or quantised weights.

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/Experts.h"
#include "frontends/Builder/Math/Elementwise.h"
#include "frontends/Builder/Math/Matmul.h"
#include "frontends/Builder/Math/Reduce.h"
#include "frontends/Builder/Math/WeightFormats.h"
#include "frontends/Onnx/Ops/Families.h"

#include <cmath>

namespace tensorc {

namespace {
/// A dense layer of every expert. The experts are on the first axis of each tensor.
struct ExpertLayer {
  Tensor weights;
  std::optional<Tensor> bias;
  /// If the weights are packed in bytes.
  std::optional<Tensor> scales;
  std::optional<Tensor> zeroPoints;
  int64_t bits = 0;
  /// 0 for a scale for each output.
  int64_t blockSize = 0;

  FailureOr<Tensor> multiply(Builder &b, const Dim &expert, const Tensor &x) const;
  FailureOr<Tensor> apply(Builder &b, const Dim &expert, const Tensor &rows) const;
};

enum class ExpertActivation : uint8_t { Relu, Gelu, Silu, Identity, SwiGlu };
} // namespace

/// A matrix is `[outputs, depth]`. Older files declare the axes the other way round, for the same
/// bytes.
FailureOr<Tensor> ExpertLayer::multiply(Builder &b, const Dim &expert, const Tensor &x) const {
  const Dim &depth = x.shape[1];
  auto getRows = [&](const Tensor &all, const Dim &rows) {
    Tensor own = extractRow(b, all, 0, expert);
    return reshape(b, own, {rows, floorDiv(own.getElementCount(), max(rows, 1))});
  };
  if (!scales) {
    Tensor matrix = getRows(weights, floorDiv(weights.shape[1] * weights.shape[2], max(depth, 1)));
    return matmul(b, x, widen(b, matrix), {.transposeRhs = true});
  }
  Dim outputs = scales->shape[1];
  bool isBlocked = scales->getRank() == 3;
  PackedBlocks packed{getRows(weights, outputs), getRows(*scales, outputs), std::nullopt, bits,
                      isBlocked && blockSize ? blockSize : depth.getStaticSize()};
  if (zeroPoints && isBlocked) {
    packed.zeroPoints = getRows(*zeroPoints, outputs);
  } else if (zeroPoints) {
    // These are packed along the outputs.
    FailureOr<Tensor> fields = unpackFields(b, getRows(*zeroPoints, 1), bits);
    if (failed(fields))
      return failure();
    packed.zeroPoints = reshape(b, slice(b, *fields, {{1, 0, outputs}}), {outputs, 1});
  }
  return b.hasFailed() ? FailureOr<Tensor>() : multiplyByPacked(b, x, packed);
}

FailureOr<Tensor> ExpertLayer::apply(Builder &b, const Dim &expert, const Tensor &rows) const {
  FailureOr<Tensor> product = multiply(b, expert, rows);
  if (failed(product) || !bias)
    return product;
  return map(b, *product, extractRow(b, *bias, 0, expert), std::plus<>());
}

/// Applies the activation to what the first layer gives. SwiGLU takes gates and values from that
/// by turns, or with `swiglu_fusion` 2, from its two halves.
static std::function<Tensor(const Tensor &)> readExpertActivation(Node &node, Builder &b) {
  using enum ExpertActivation;
  auto kind = node.choice<ExpertActivation>(
      "activation_type",
      {{"relu", Relu}, {"gelu", Gelu}, {"silu", Silu}, {"identity", Identity}, {"swiglu", SwiGlu}});
  double alpha = node.real("activation_alpha", 1);
  double beta = node.real("activation_beta", 0);
  double limit = node.real("swiglu_limit", HUGE_VAL);
  int64_t pairAxis = node.integer("swiglu_fusion", 0) == 2 ? 1 : 2;
  return [=, &b](const Tensor &hidden) {
    if (kind != SwiGlu)
      return map(b, hidden, [&](const Scalar &x) {
        return kind == Relu ? relu(x) : kind == Gelu ? geluTanh(x) : kind == Silu ? swish(x, 1) : x;
      });
    Shape shape = {hidden.shape[0], floorDiv(hidden.shape[1], 2)};
    shape.insert(shape.begin() + pairAxis, 2);
    Tensor pairs = reshape(b, hidden, shape);
    Tensor gates = extractRow(b, pairs, pairAxis, 0);
    return map(b, gates, extractRow(b, pairs, pairAxis, 1),
               [&](const Scalar &gate, const Scalar &value) {
                 return swish(min(gate, limit), alpha) * (clamp(value, -limit, limit) + beta);
               });
  };
}

/// Input 1 scores the experts. Without `weights`, its softmax also weighs them.
static FailureOr<Tensor> importExperts(Node &node, Builder &b, ArrayRef<ExpertLayer> layers,
                                       const std::optional<Tensor> &weights, bool normalizes) {
  node.ignore("use_sparse_mixer"); // On CPUs, ONNX Runtime routes in the same way with it.
  const Tensor &x = node.input(0);
  Tensor scores = widen(b, node.input(1));
  if (x.getRank() < 2)
    return b.error("needs rows of tokens, but the input has shape " + toString(x.shape));
  Tensor tokens = flatten(b, widen(b, x), x.getRank() - 1);
  // The hidden size need not be declared, since the weights of the last layer give it.
  const ExpertLayer &last = layers.back();
  if (last.scales && last.scales->getRank() > 1)
    b.requireEqual(tokens.shape[1], last.scales->shape[1],
                   "the sizes of an expert's input and output");
  b.requireEqual(tokens.shape[0], scores.shape[0], "the numbers of tokens and of their routes");
  for (const ExpertLayer &layer : layers)
    for (const std::optional<Tensor> &part :
         {{layer.weights}, layer.bias, layer.scales, layer.zeroPoints})
      if (part)
        b.requireEqual(part->getRank() < 2 ? 0 : part->shape[0], scores.shape[1],
                       "the numbers of experts in a layer and in the router");
  int64_t count = node.integer("k", 1);
  b.require(both(lt(0, count), le(count, scores.shape[1])), "cannot choose {0} of {1} experts",
            {count, scores.shape[1]});
  std::function<Tensor(const Tensor &)> activate = readExpertActivation(node, b);
  if (b.hasFailed())
    return failure();

  scores = b.simplify(scores);
  Routing routing = route(b, scores, weights ? *weights : softmax(b, scores, 1), count, normalizes);
  FailureOr<Tensor> mixed =
      mixExperts(b, b.simplify(tokens), routing, [&](const Dim &expert, const Tensor &rows) {
        FailureOr<Tensor> result = layers[0].apply(b, expert, rows);
        if (succeeded(result))
          result = layers[1].apply(b, expert, activate(*result));
        if (succeeded(result))
          b.requireEqual(result->shape[1], rows.shape[1],
                         "the sizes of an expert's output and input");
        return result;
      });
  if (failed(mixed))
    return failure();
  return reshape(b, convert(b, *mixed, x.elementType), x.shape);
}

static FailureOr<Tensor> importMoE(Node &node, Builder &b) {
  if (!node.hasInput(4))
    return b.error("needs the weights of both layers");
  return importExperts(
      node, b, {{node.input(2), node.optionalInput(3)}, {node.input(4), node.optionalInput(5)}},
      std::nullopt, node.flag("normalize_routing_weights", false));
}

static FailureOr<Tensor> importQMoE(Node &node, Builder &b) {
  if (!node.hasInput(5) || !node.hasInput(6))
    return b.error("needs the weights and the scales of both layers");
  // The first permits less accuracy than f32 gives, and the others are for GPUs.
  for (StringRef name : {"accuracy_level", "weights_prepacked", "fc3_expert_weight_bits"})
    node.ignore(name);
  node.choice<bool>("quant_type", {{"int", true}});
  int64_t bits = node.integer("expert_weight_bits", 4);
  auto readLayer = [&](size_t first, size_t zeroPoints, StringRef ownBits) {
    return ExpertLayer{node.input(first),           node.optionalInput(first + 2),
                       node.input(first + 1),       node.optionalInput(zeroPoints),
                       node.integer(ownBits, bits), node.integer("block_size", 0)};
  };
  // On CPUs, ONNX Runtime normalises a softmax whatever the attribute says.
  std::optional<Tensor> weights = node.optionalInput(14);
  bool normalizes = node.flag("normalize_routing_weights", false) || !weights;
  return importExperts(
      node, b,
      {readLayer(2, 11, "fc1_expert_weight_bits"), readLayer(5, 12, "fc2_expert_weight_bits")},
      weights, normalizes);
}

void addMicrosoftExpertOps(OpTable &ops) {
  FixedAttributes fixed = {{"swiglu_limit_after_activation", 0}};
  ops.add("MoE", microsoftOp(3, "T T2 T3 T2 T3 T2 !fc3_experts_weights !fc3_experts_bias", fixed),
          importMoE);
  ops.add("QMoE",
          microsoftOp(4,
                      "T T2 q3 f T2 q3 f T2 !fc3_experts_weights !fc3_scales !fc3_experts_bias q q "
                      "!fc3_zero_points T2 !fc1_global_scale !fc2_global_scale",
                      fixed),
          importQMoE);
}

} // namespace tensorc
