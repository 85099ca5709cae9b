// The attention ops that ONNX Runtime's optimiser and model builder write.

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/CachedAttention.h"
#include "frontends/Builder/Math/Matmul.h"
#include "frontends/Builder/Math/Quantize.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

void requireDefault(Node &node, Builder &b, StringRef name, int64_t value) {
  if (int64_t given = node.integer(name, value); given != value)
    (void)b.error("'" + name + "' is " + Twine(given) + ", but only " + Twine(value) +
                  " is supported");
}

/// A scale of 0 stands for the default.
static AttentionOptions readScale(Node &node) {
  double scale = node.real("scale", 0);
  return {.scale = scale != 0 ? std::optional(scale) : std::nullopt};
}

/// A vector that starts with the end of each entry's keys. If it has two numbers for each entry,
/// the starts follow. With three and two more, the rest are offsets that only packed batches need.
static Tensor readKeyRanges(Builder &b, const Tensor &bounds, const Dim &batch, const Dim &keys) {
  const Dim &count = bounds.shape[0];
  b.require(either(either(eq(count, batch), eq(count, 2 * batch)), eq(count, 3 * batch + 2)),
            "a mask of {0} lengths does not suit a batch of {1}", {count, batch});
  return generate(b, {batch, 1, 1, keys}, b.getI1Type(), [&](auto at) {
    auto read = [&](const Scalar &i) { return b.extract(bounds, {min(i, count - 1)}).toIndex(); };
    Scalar start = select(eq(count, 2 * batch), read(at[0] + batch), 0);
    return (start <= at[3]) & (at[3] < read(at[0]));
  });
}

/// The mask is each entry's range of keys, or says which keys each entry or each of its queries
/// sees.
static FailureOr<Tensor> readKeyMask(Builder &b, const Tensor &mask, const Dim &batch,
                                     const Dim &keys) {
  switch (mask.getRank()) {
  case 1:
    return readKeyRanges(b, mask, batch, keys);
  case 2:
    return unsqueeze(b, mask, {1, 2});
  case 3:
    return unsqueeze(b, mask, {1});
  default:
    return b.error("a mask of shape " + toString(mask.shape) + " is not supported");
  }
}

/// A causal mask, except that the last query sees every key, even if more keys than queries are
/// new.
static Tensor unidirectionalMask(Builder &b, const Dim &queries, const Dim &keys, const Dim &past) {
  if (provesLessEqual(b.simplify(keys), b.simplify(past + queries)))
    return causalMask(b, queries, keys, past);
  return generate(b, {queries, keys}, b.getI1Type(),
                  [&](auto at) { return (at[1] <= at[0] + past) | (at[0] == queries - 1); });
}

namespace {
/// What Attention and MultiHeadAttention share. Each pair is keys and then values.
struct HeadOperands {
  Tensor queries;
  std::array<Tensor, 2> fresh;
  std::array<std::optional<Tensor>, 2> past;
  std::optional<Tensor> mask;
  std::optional<Tensor> bias;
};
} // namespace

/// Gives the output, and the keys and values with their past.
static FailureOr<Tensors> attendHeads(Node &node, Builder &b, const HeadOperands &operands) {
  auto getHeads = [&](const Tensor &x) {
    return x.getRank() == 4 ? x : splitHeads(b, x, node.integer("num_heads"));
  };
  FailureOr<Tensor> queries = getHeads(operands.queries);
  Tensors results(1);
  Dim pastLength = 0;
  for (auto [fresh, past] : llvm::zip(operands.fresh, operands.past)) {
    FailureOr<Tensor> all = getHeads(fresh);
    if (succeeded(all) && past)
      all = concat(b, {*past, *all}, 2);
    if (b.hasFailed())
      return failure();
    pastLength = past ? past->shape[2] : 0;
    results.push_back(*all);
  }

  Dim keys = results[1].shape[2];
  AttentionOptions options = readScale(node);
  double penalty = node.real("mask_filter_value", -10000);
  if (operands.mask) {
    FailureOr<Tensor> mask = readKeyMask(b, *operands.mask, queries->shape[0], keys);
    if (failed(mask))
      return failure();
    options.masks.push_back(penaltyMask(b, *mask, penalty));
  }
  if (operands.bias)
    options.masks.push_back(*operands.bias);
  if (node.flag("unidirectional", false))
    options.masks.push_back(unidirectionalMask(b, queries->shape[2], keys, pastLength));
  FailureOr<AttentionResult> result = attention(b, *queries, results[1], results[2], options);
  if (failed(result))
    return failure();
  results[0] = mergeHeads(b, result->output);
  return results;
}

static FailureOr<Tensors> importMultiHeadAttention(Node &node, Builder &b) {
  enum Input : uint8_t { Queries, Keys, Values, Biases, Mask, ScoreBias, PastKeys, PastValues };
  if (!node.hasInput(Keys) || !node.hasInput(Values) || node.input(Queries).getRank() != 3)
    return b.error("packed queries, keys and values are not supported");
  std::array operands{node.input(Queries), node.input(Keys), node.input(Values)};
  if (node.hasInput(Biases)) {
    // Keys and values that come in heads were cached with their biases.
    Shape sizes;
    for (const Tensor &x : operands)
      sizes.push_back(x.getRank() == 4 ? x.shape[1] * x.shape[3]
                                       : flatten(b, x, std::min<int64_t>(x.getRank(), 2)).shape[1]);
    FailureOr<Tensors> biases = split(b, node.input(Biases), 0, sizes);
    if (failed(biases))
      return failure();
    for (auto [x, bias] : llvm::zip(operands, *biases))
      if (x.getRank() == 3)
        x = map(b, x, bias, std::plus<>());
  }
  return attendHeads(node, b,
                     {operands[0],
                      {operands[1], operands[2]},
                      {node.optionalInput(PastKeys), node.optionalInput(PastValues)},
                      node.optionalInput(Mask),
                      node.optionalInput(ScoreBias)});
}

/// Attention from the queries, keys and values side by side, with a past that stacks the last two.
static FailureOr<Tensors> attendProjected(Node &node, Builder &b, const Tensor &projected,
                                          HeadOperands operands,
                                          const std::optional<Tensor> &past) {
  requireDefault(node, b, "do_rotary", 0);
  requireDefault(node, b, "past_present_share_buffer", 0);
  node.ignore("rotary_embedding_dim");
  Shape sizes(ArrayRef(node.integers("qkv_hidden_sizes")));
  if (sizes.empty() && projected.getRank() == 3)
    sizes.assign(3, floorDiv(projected.shape.back(), 3));
  if (projected.getRank() != 3 || sizes.size() != 3 ||
      (past && (past->getRank() != 5 || past->shape[0] != 2)))
    return b.error(
        "needs an input of rank 3, three hidden sizes, and a past of two parts of rank 4");
  FailureOr<Tensors> parts = split(b, projected, -1, sizes);
  if (failed(parts))
    return failure();
  operands.queries = (*parts)[0];
  operands.fresh = {(*parts)[1], (*parts)[2]};
  if (past)
    operands.past = {extractRow(b, *past, 0, 0), extractRow(b, *past, 0, 1)};

  FailureOr<Tensors> results = attendHeads(node, b, operands);
  if (failed(results))
    return failure();
  FailureOr<Tensor> present =
      node.hasOutput(1) ? stack(b, ArrayRef(*results).drop_front(), 0) : Tensor();
  if (failed(present))
    return failure();
  return Tensors{results->front(), *present};
}

static FailureOr<Tensors> importAttention(Node &node, Builder &b) {
  FailureOr<Tensor> projected =
      matmul(b, node.input(0), node.input(1), {.bias = node.optionalInput(2)});
  if (failed(projected))
    return failure();
  return attendProjected(node, b, *projected,
                         {.mask = node.optionalInput(3), .bias = node.optionalInput(5)},
                         node.optionalInput(4));
}

static FailureOr<Tensors> importQAttention(Node &node, Builder &b) {
  FailureOr<Tensor> projected =
      dequantizedMatmul(b, {node.input(0), {node.input(3), node.optionalInput(6)}},
                        {node.input(1), {node.input(4), node.optionalInput(7)}}, node.input(2));
  if (failed(projected))
    return failure();
  return attendProjected(node, b, *projected, {.mask = node.optionalInput(5)},
                         node.optionalInput(8));
}

/// The queries, keys and values in heads, from three inputs or from one that packs them.
static FailureOr<Tensors> readGroupedHeads(Node &node, Builder &b) {
  int64_t queryHeads = node.integer("num_heads");
  int64_t keyHeads = node.integer("kv_num_heads");
  Shape heads = {queryHeads, keyHeads, keyHeads};
  if (!node.hasInput(1) || !node.hasInput(2)) {
    FailureOr<Tensor> all = splitHeads(b, node.input(0), heads[0] + 2 * heads[1]);
    return failed(all) ? FailureOr<Tensors>() : split(b, *all, 1, heads);
  }
  Tensors operands;
  for (auto [index, count] : llvm::enumerate(heads))
    operands.push_back(splitHeads(b, node.input(index), count).value_or(Tensor()));
  return b.hasFailed() ? FailureOr<Tensors>() : operands;
}

static FailureOr<Tensors> importGroupQueryAttention(Node &node, Builder &b) {
  enum Input : uint8_t {
    PastKeys = 3,
    PastValues,
    Last,
    Length,
    Cosines,
    Sines,
    Positions,
    Bias,
    Sinks
  };
  requireDefault(node, b, "qk_output", 0);
  requireDefault(node, b, "sliding_window_cache", 0);
  bool rotates = node.flag("do_rotary", false);
  if (!node.hasInput(Last) || !node.hasInput(Length) ||
      (rotates && !(node.hasInput(Cosines) && node.hasInput(Sines))))
    return b.error("needs both length inputs, and with 'do_rotary' both tables");
  FailureOr<Tensors> operands = readGroupedHeads(node, b);
  FailureOr<Dim> length = readDim(node, b, Length);
  if (b.hasFailed())
    return failure();

  CachedAttentionOptions options{.attention = readScale(node)};
  if (node.flag("causal", true))
    options.band.after = 0;
  // The window counts the query's own key.
  if (int64_t window = node.integer("local_window_size", -1); window >= 0)
    options.band.before = window - 1;
  options.attention.softcap = node.real("softcap", 0);
  options.attention.sinks = node.optionalInput(Sinks);
  if (node.integer("smooth_softmax", 0) == 1 && !options.attention.sinks)
    options.attention.sinks = b.full({(*operands)[0].shape[1]}, b.getF32Type(), 0);
  if (node.hasInput(Bias))
    options.attention.masks.push_back(node.input(Bias));
  bool interleaved = node.flag("rotary_interleaved", false);
  if (rotates)
    options.rotary = {
        node.input(Cosines), node.input(Sines), node.optionalInput(Positions), interleaved,
        2 * flatten(b, node.input(Cosines), std::min<int64_t>(node.input(Cosines).getRank(), 1))
                .shape[1]};

  FailureOr<CachedAttentionResult> result = cachedAttention(
      b, (*operands)[0], (*operands)[1], (*operands)[2],
      {node.optionalInput(PastKeys), node.optionalInput(PastValues), node.input(Last), *length},
      options);
  if (failed(result))
    return failure();
  return Tensors{mergeHeads(b, result->output), result->keys, result->values};
}

static FailureOr<Tensor> importRotaryEmbedding(Node &node, Builder &b) {
  requireDefault(node, b, "is_packed_batching", 0);
  node.ignore("scale"); // ONNX Runtime does not apply it.
  const Tensor &x = node.input(0);
  const Tensor &cosines = node.input(2);
  if (cosines.getRank() != 2 || x.getRank() < 3)
    return b.error("needs an input of rank 3 or 4, and tables of rank 2");
  int64_t heads = node.integer("num_heads", 0);
  FailureOr<Tensor> split =
      x.getRank() == 4
          ? x
          : splitHeads(b, x, heads ? heads : floorDiv(x.shape[2], max(2 * cosines.shape[1], 1)));
  if (failed(split))
    return failure();

  // A single position is that of the first step.
  Tensor positions = node.input(1);
  if (positions.getRank() < 2) {
    Scalar first = b.getOnlyElement(positions).toIndex();
    positions =
        generate(b, {1, split->shape[2]}, b.getI64Type(), [&](auto at) { return first + at[1]; });
  }
  FailureOr<Tensor> rotated =
      rotaryEmbedding(b, *split,
                      {cosines, node.input(3), positions, node.flag("interleaved", false),
                       node.integer("rotary_embedding_dim", 0)});
  if (failed(rotated) || x.getRank() == 4)
    return rotated;
  return mergeHeads(b, *rotated);
}

void addMicrosoftAttentionOps(OpTable &ops) {
  ops.add("Attention", microsoftOp(2, 6), importAttention);
  ops.add("QAttention", microsoftOp(5, 9), importQAttention);
  ops.add("MultiHeadAttention", microsoftOp(1, 8), importMultiHeadAttention);
  ops.add("GroupQueryAttention", microsoftOp(1, 12), importGroupQueryAttention);
  ops.add("RotaryEmbedding", microsoftOp(4, 4), importRotaryEmbedding);
}

} // namespace tensorc
