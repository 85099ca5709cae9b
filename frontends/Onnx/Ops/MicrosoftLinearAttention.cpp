// The recurrent layers and the gates that ONNX Runtime's model builder writes for hybrid models.

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Layers/LinearAttention.h"
#include "frontends/Builder/Layers/Normalize.h"
#include "frontends/Builder/Math/Elementwise.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

/// Cuts the last axis of `x` into `count` parts.
static Tensor splitLastAxis(Builder &b, const Tensor &x, const Dim &count) {
  Shape shape(ArrayRef(x.shape).drop_back());
  shape.append({count, floorDiv(x.shape.back(), max(count, 1))});
  return reshape(b, x, shape);
}

static FailureOr<Tensors> importLinearAttention(Node &node, Builder &b) {
  enum Input : uint8_t { Queries, Keys, Values, State, Decay, Rate };
  node.ignore("chunk_size"); // It is a hint for speed.
  auto [decays, corrects] =
      node.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                         {"linear", {false, false}},
                                                         {"gated", {true, false}},
                                                         {"delta", {false, true}}});
  if ((decays && !node.hasInput(Decay)) || (corrects && !node.hasInput(Rate)))
    return b.error("its update rule needs the input 'decay' or 'beta'");
  int64_t heads = node.integer("kv_num_heads");
  int64_t queryHeads = node.integer("q_num_heads");
  if (heads < 1 || queryHeads < 1)
    return b.error("the numbers of heads must be positive");
  Tensor queries = splitLastAxis(b, node.input(Queries), queryHeads);
  Tensor keys = splitLastAxis(b, node.input(Keys),
                              floorDiv(node.input(Keys).shape[2], max(queries.shape[3], 1)));
  Tensor values = splitLastAxis(b, node.input(Values), heads);
  LinearAttentionOptions options{.state = node.optionalInput(State), .scale = readScoreScale(node)};
  if (decays)
    options.decay = splitLastAxis(b, node.input(Decay), heads);
  if (corrects)
    options.rate = node.input(Rate);
  FailureOr<StatefulResult> result = b.hasFailed()
                                         ? FailureOr<StatefulResult>()
                                         : linearAttention(b, queries, keys, values, options);
  if (failed(result))
    return failure();
  const Shape &shape = result->output.shape;
  return Tensors{reshape(b, result->output, {shape[0], shape[1], shape[2] * shape[3]}),
                 result->state};
}

static FailureOr<Tensors> importCausalConvWithState(Node &node, Builder &b) {
  bool activates =
      node.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  bool channelsLast = node.flag("channels_last", false);
  auto swap = [&](const Tensor &x) { return channelsLast ? moveAxis(b, x, 1, 2) : x; };
  std::optional<Tensor> state = node.optionalInput(3);
  if (state)
    state = swap(*state);
  FailureOr<StatefulResult> result =
      causalConv(b, swap(node.input(0)), node.input(1), node.optionalInput(2), state,
                 node.integer("dilation", 1));
  if (failed(result))
    return failure();
  if (activates)
    result->output = map(b, result->output, [](const Scalar &x) { return swish(x, 1); });
  return Tensors{swap(result->output), swap(result->state)};
}

static FailureOr<Tensors> importLinearAttentionGate(Node &node, Builder &b) {
  Tensors gates = {map(b, {node.input(0), node.input(1), node.input(2)}, node.input(0).elementType,
                       [&](auto in) {
                         Type f32 = b.getF32Type();
                         return softplus(in[0].to(f32) + in[1].to(f32)) * in[2].to(f32);
                       })};
  if (node.hasInput(3))
    gates.push_back(map(b, node.input(3), sigmoid));
  return gates;
}

/// Each run of as many features as the scale has is normalised by itself.
static FailureOr<Tensor> importGatedRmsNorm(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  bool isSwish =
      node.choice<bool>("activation", {{"silu", true}, {"swish", true}, {"sigmoid", false}});
  if (failed(b.normalizeAxis(-1, x.getRank())))
    return failure();
  Tensor heads =
      splitLastAxis(b, widen(b, x), floorDiv(x.shape.back(), max(node.input(1).shape[0], 1)));
  Tensor normal = rmsNorm(b, heads, x.getRank(), node.real("epsilon", 1e-5F), {node.input(1)});
  return map(b, {reshape(b, normal, x.shape), node.input(2)}, x.elementType,
             [&](auto in) { return in[0] * (isSwish ? swish(in[1], 1) : sigmoid(in[1])); });
}

static FailureOr<Tensor> importGatedAdd(Node &node, Builder &b) {
  return map(b, node.input(0), map(b, node.input(1), node.input(2), std::multiplies<>()),
             std::plus<>());
}

void addMicrosoftLinearAttentionOps(OpTable &ops) {
  ops.add("LinearAttention", microsoftOp(3, "T3 T3 T3 f4 T3 T3", {{"state_window", 0}}),
          importLinearAttention);
  FixedAttributes fixed = {{"ndim", 1},
                           {"state_window", 0},
                           {"state_update_capacity", 0},
                           {"state_channels_last", -1},
                           {"state_length", 0},
                           {"input_channel_offset", 0},
                           {"input_channels", 0}};
  ops.add("CausalConvWithState", microsoftOp(2, "T3 T3 T1 T3", fixed), importCausalConvWithState);
  ops.add("LinearAttentionGate", microsoftOp(3, "T f1 f1 T"), importLinearAttentionGate);
  ops.add("GatedRMSNorm", microsoftOp(3, "T T1 T"), importGatedRmsNorm);
  ops.add("GatedAdd", microsoftOp(3, "T T T !gate_weight"), importGatedAdd);
}

} // namespace tensorc
