// Attention, rotary embeddings and Einsum.

#include "frontends/Builder/Layers/Attention.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/Rotary.h"
#include "frontends/Builder/Math/Einsum.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

/// An input with an axis of heads. If it comes without, the attribute `heads` gives their number.
static FailureOr<Tensor> readHeads(Node &node, Builder &b, size_t index, StringRef heads) {
  const Tensor &x = node.input(index);
  if (x.getRank() != 4)
    return splitHeads(b, x, node.integer(heads));
  node.ignore(heads);
  return x;
}

/// A mask may stop short of the last keys, which are then hidden. Before opset 24, it broadcasts.
static Tensor extendMask(Node &node, Builder &b, const Tensor &mask, const Dim &keys) {
  if (mask.shape.empty() || (node.getOpset() < 24 && mask.shape.back() == 1))
    return mask;
  Shape after(mask.shape.size(), 0);
  after.back() = keys - mask.shape.back();
  b.require(le(0, after.back()), "the mask covers {0} keys, but there are {1}",
            {mask.shape.back(), keys});
  return pad(b, mask, Shape(mask.shape.size(), 0), after, getLowest(b, mask.elementType));
}

static Band readBand(Node &node, Builder &b) {
  auto readSize = [&](StringRef name) {
    int64_t size = node.integer(name, -1);
    b.require(le(-1, size), "'" + name + "' is {0}, but must be at least -1", {size});
    return size < 0 ? std::nullopt : std::optional(size);
  };
  Band band{readSize("left_window_size"), readSize("right_window_size")};
  if (node.flag("is_causal", false))
    band.after = 0;
  return band;
}

static FailureOr<Tensors> importAttention(Node &node, Builder &b) {
  enum Input : uint8_t { Queries, Keys, Values, Mask, PastKeys, PastValues, Lengths };
  node.ignore("softmax_precision"); // It is never less than f32.
  FailureOr<Tensor> queries = readHeads(node, b, Queries, "q_num_heads");
  FailureOr<Tensor> keys = readHeads(node, b, Keys, "kv_num_heads");
  FailureOr<Tensor> values = readHeads(node, b, Values, "kv_num_heads");
  if (b.hasFailed())
    return failure();
  Dim fresh = keys->shape[2];
  if (node.hasInput(PastKeys))
    keys = concat(b, {node.input(PastKeys), *keys}, 2);
  if (node.hasInput(PastValues))
    values = concat(b, {node.input(PastValues), *values}, 2);
  if (b.hasFailed())
    return failure();

  Dim total = keys->shape[2];
  AttentionOptions options{.softcap = node.real("softcap", 0)};
  if (node.has("scale"))
    options.scale = node.real("scale");
  if (node.hasInput(Mask))
    options.masks.push_back(extendMask(node, b, node.input(Mask), total));
  // The queries follow the past input, or else are the last tokens of each entry in the cache.
  Dim steps = queries->shape[2];
  Tensor starts = b.fromDims(total - fresh);
  if (node.hasInput(Lengths)) {
    options.keyCounts = reshape(b, node.input(Lengths), {queries->shape[0]});
    checkLengths(b, *options.keyCounts, total);
    if (!node.hasInput(PastKeys))
      starts = map(b, *options.keyCounts, [&](const Scalar &count) { return count - steps; });
  }
  if (Band band = readBand(node, b); band.before || band.after)
    options.masks.push_back(bandMask(b, starts, steps, total, band));
  int64_t stage = node.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > static_cast<int64_t>(ScoreStage::Normalized))
    return b.error("'qk_matmul_output_mode' is " + Twine(stage) + ", but must be from 0 to 3");
  if (node.hasOutput(3))
    options.wantedScores = static_cast<ScoreStage>(stage);

  FailureOr<AttentionResult> result = attention(b, *queries, *keys, *values, options);
  if (failed(result))
    return failure();
  bool isMerged = node.input(Queries).getRank() == 3;
  return Tensors{isMerged ? mergeHeads(b, result->output) : result->output, *keys, *values,
                 result->scores};
}

static FailureOr<Tensor> importRotaryEmbedding(Node &node, Builder &b) {
  FailureOr<Tensor> x = readHeads(node, b, 0, "num_heads");
  if (failed(x))
    return failure();
  x = rotaryEmbedding(b, *x,
                      {.cosines = node.input(1),
                       .sines = node.input(2),
                       .positions = node.optionalInput(3),
                       .interleaved = node.flag("interleaved", false),
                       .features = node.integer("rotary_embedding_dim", 0)});
  if (failed(x) || node.input(0).getRank() == 4)
    return x;
  return mergeHeads(b, *x);
}

static FailureOr<Tensor> importEinsum(Node &node, Builder &b) {
  return einsum(b, node.string("equation"), node.inputs());
}

void addAttentionOps(OpTable &ops) {
  ops.add("Attention", {.since = 23}, importAttention);
  ops.add("RotaryEmbedding", {.since = 23}, importRotaryEmbedding);
  ops.add("Einsum", {.since = 12}, importEinsum);
}

} // namespace tensorc
