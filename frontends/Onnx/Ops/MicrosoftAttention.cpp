// The attention ops of ONNX Runtime in which each head has its own keys.

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/Attention.h"
#include "frontends/Builder/Math/Matmul.h"
#include "frontends/Builder/Math/Quantize.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

std::optional<double> readScoreScale(Node &node) {
  double scale = node.real("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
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
/// sees. One of rank 4 does so for every position of the longest sequence.
static FailureOr<Tensor> readKeyMask(Builder &b, const Tensor &mask, const Dim &batch,
                                     const Dim &past, const Dim &keys) {
  switch (mask.getRank()) {
  case 1:
    return readKeyRanges(b, mask, batch, keys);
  case 2:
    return unsqueeze(b, mask, {1, 2});
  case 3:
    return unsqueeze(b, mask, {1});
  case 4:
    return slice(b, mask, {{2, past, keys}, {3, 0, keys}});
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
  /// How much of the past is in use, if it is a buffer with spare room.
  std::optional<Tensor> pastLength;
  /// `[prompts, beams, capacity]`: the beam that holds each earlier step of each beam.
  std::optional<Tensor> beams;
};
} // namespace

/// The first `length` steps of `buffer`. Those before `past` come from the beams that hold them.
static Tensor followBeams(Builder &b, const Tensor &buffer, const Tensor &beams, const Dim &past,
                          const Dim &length) {
  const Dim &width = beams.shape[1];
  b.requireEqual(beams.shape[0] * width, buffer.shape[0], "the numbers of beams and of entries");
  b.require(le(length, beams.shape[2]), "the beams are known for {0} of {1} steps",
            {beams.shape[2], length});
  if (b.hasFailed())
    return buffer;
  checkIndices(b, narrow(b, beams, 2, 0, past), width);
  Shape shape = buffer.shape;
  shape[2] = length;
  return generate(b, shape, buffer.elementType, [&](auto at) {
    Scalar prompt = at[0] / width;
    Scalar beam = wrapIndex(b.extract(beams, {prompt, at[0] % width, at[2]}), width);
    return b.extract(buffer,
                     {select(at[2] < past, prompt * width + beam, at[0]), at[1], at[2], at[3]});
  });
}

/// Writes `fresh` after the first `past` steps of `buffer`.
static Tensor writeSteps(Builder &b, const Tensor &buffer, const Tensor &fresh, const Dim &past) {
  for (int64_t axis : {0, 1, 3})
    b.requireEqual(buffer.shape[axis], fresh.shape[axis],
                   "the sizes of the past and of the new steps");
  b.require(both(le(0, past), le(past + fresh.shape[2], buffer.shape[2])),
            "{0} steps after {1} overrun a past of {2}", {fresh.shape[2], past, buffer.shape[2]});
  return b.hasFailed() ? buffer
                       : insertSlice(b, b.simplify(fresh), b.simplify(buffer), {0, 0, past, 0});
}

/// Gives the output, the keys and values with their past, and the scores before the softmax.
static FailureOr<Tensors> attendHeads(Node &node, Builder &b, const HeadOperands &operands) {
  auto getHeads = [&](const Tensor &x) {
    return x.getRank() == 4 ? x : splitHeads(b, x, node.integer("num_heads"));
  };
  FailureOr<Tensor> queries = getHeads(operands.queries);
  Tensors results(1);
  Tensors seen;
  Dim pastLength = 0;
  for (auto [fresh, past] : llvm::zip(operands.fresh, operands.past)) {
    FailureOr<Tensor> all = getHeads(fresh);
    if (b.hasFailed())
      return failure();
    if (past && operands.pastLength) {
      pastLength = b.toDim(b.getOnlyElement(*operands.pastLength).to(b.getI64Type()));
      Dim length = pastLength + all->shape[2];
      results.push_back(writeSteps(b, *past, *all, pastLength));
      seen.push_back(operands.beams
                         ? followBeams(b, results.back(), *operands.beams, pastLength, length)
                         : narrow(b, results.back(), 2, 0, length));
      continue;
    }
    pastLength = past ? past->shape[2] : 0;
    results.push_back(past ? concat(b, {*past, *all}, 2).value_or(*all) : *all);
    seen.push_back(results.back());
  }
  if (b.hasFailed())
    return failure();

  Dim keys = seen[0].shape[2];
  AttentionOptions options{.scale = readScoreScale(node)};
  if (node.hasOutput(3))
    options.wantedScores = ScoreStage::Masked;
  double penalty = node.real("mask_filter_value", -10000);
  if (operands.mask) {
    FailureOr<Tensor> mask = readKeyMask(b, *operands.mask, queries->shape[0], pastLength, keys);
    if (failed(mask))
      return failure();
    options.masks.push_back(penaltyMask(b, *mask, penalty));
  }
  if (operands.bias)
    options.masks.push_back(*operands.bias);
  if (node.flag("unidirectional", false))
    options.masks.push_back(unidirectionalMask(b, queries->shape[2], keys, pastLength));
  FailureOr<AttentionResult> result = attention(b, *queries, seen[0], seen[1], options);
  if (failed(result))
    return failure();
  results[0] = mergeHeads(b, result->output);
  results.push_back(result->scores);
  return results;
}

/// The first three inputs are the queries, keys and values, and input `biases` is added to them.
static FailureOr<Tensors> attendInputs(Node &node, Builder &b, size_t biases, HeadOperands rest) {
  if (!node.hasInput(1) || !node.hasInput(2) || node.input(0).getRank() != 3)
    return b.error("packed queries, keys and values are not supported");
  std::array operands{node.input(0), node.input(1), node.input(2)};
  if (node.hasInput(biases)) {
    // Keys and values that come in heads were cached with their biases.
    Shape sizes;
    for (const Tensor &x : operands)
      sizes.push_back(x.getRank() == 4 ? x.shape[1] * x.shape[3]
                                       : flatten(b, x, std::min<int64_t>(x.getRank(), 2)).shape[1]);
    FailureOr<Tensors> parts = split(b, node.input(biases), 0, sizes);
    if (failed(parts))
      return failure();
    for (auto [x, bias] : llvm::zip(operands, *parts))
      if (x.getRank() == 3)
        x = map(b, x, bias, std::plus<>());
  }
  rest.queries = operands[0];
  rest.fresh = {operands[1], operands[2]};
  return attendHeads(node, b, rest);
}

static FailureOr<Tensors> importMultiHeadAttention(Node &node, Builder &b) {
  return attendInputs(node, b, /*biases=*/3,
                      {.past = {node.optionalInput(6), node.optionalInput(7)},
                       .mask = node.optionalInput(4),
                       .bias = node.optionalInput(5),
                       .pastLength = node.optionalInput(8),
                       .beams = node.optionalInput(9)});
}

/// The same layer for a single step, with its inputs in another order.
static FailureOr<Tensors> importDecoderMaskedMultiHeadAttention(Node &node, Builder &b) {
  // The inputs and outputs that are given tell both.
  node.ignore("past_present_share_buffer");
  node.ignore("output_qk");
  return attendInputs(node, b, /*biases=*/10,
                      {.past = {node.optionalInput(5), node.optionalInput(6)},
                       .mask = node.optionalInput(3),
                       .bias = node.optionalInput(4),
                       .pastLength = node.optionalInput(7),
                       .beams = node.optionalInput(9)});
}

/// Attention from the queries, keys and values side by side, with a past that stacks the last two.
static FailureOr<Tensors> attendProjected(Node &node, Builder &b, const Tensor &projected,
                                          HeadOperands operands,
                                          const std::optional<Tensor> &past) {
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
      node.hasOutput(1) ? stack(b, ArrayRef(*results).slice(1, 2), 0) : Tensor();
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

void addMicrosoftAttentionOps(OpTable &ops) {
  // ONNX Runtime has neither of these on CPUs.
  FixedAttributes fixed = {{"do_rotary", 0}, {"past_present_share_buffer", 0}};
  ops.add("Attention", microsoftOp(2, "T T T i T T !past_sequence_length", fixed), importAttention);
  ops.add("QAttention", microsoftOp(5, "q q T T T i q q T", fixed), importQAttention);
  ops.add("MultiHeadAttention", microsoftOp(1, "T T T T1 i T T4 T4 i i3"),
          importMultiHeadAttention);
  ops.add("DecoderMaskedMultiHeadAttention", microsoftOp(1, "T T T i T T4 T4 i i i3 T1"),
          importDecoderMaskedMultiHeadAttention);
}

} // namespace tensorc
