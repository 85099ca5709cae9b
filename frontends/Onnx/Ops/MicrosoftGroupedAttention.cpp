// The attention layers and rotary embeddings that ONNX Runtime's model builder writes for decoders.

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/CachedAttention.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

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

/// The options of both layers. The two rotary tables start at input `tables`.
static CachedAttentionOptions readCausalOptions(Node &node, Builder &b, size_t tables) {
  CachedAttentionOptions options{.attention = {.scale = readScoreScale(node)}};
  if (node.flag("causal", true))
    options.band.after = 0;
  bool interleaved = node.flag("rotary_interleaved", false);
  if (!node.flag("do_rotary", false))
    return options;
  if (node.hasInput(tables) && node.hasInput(tables + 1))
    options.rotary = {node.input(tables), node.input(tables + 1), std::nullopt, interleaved,
                      2 * node.input(tables).shape[1]};
  else
    (void)b.error("'do_rotary' needs both tables");
  return options;
}

static FailureOr<Tensors> attendGroups(Node &node, Builder &b, const KeyValueCache &cache,
                                       const CachedAttentionOptions &options) {
  FailureOr<Tensors> operands = readGroupedHeads(node, b);
  if (b.hasFailed())
    return failure();
  FailureOr<CachedAttentionResult> result =
      cachedAttention(b, (*operands)[0], (*operands)[1], (*operands)[2], cache, options);
  if (failed(result))
    return failure();
  return Tensors{mergeHeads(b, result->output), result->keys, result->values};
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
    Sinks,
    KeyScale,
    ValueScale
  };
  if (!node.hasInput(Length))
    return b.error("needs the total length");
  CachedAttentionOptions options = readCausalOptions(node, b, Cosines);
  if (options.rotary)
    options.rotary->positions = node.optionalInput(Positions);
  // The window counts the query's own key.
  if (int64_t window = node.integer("local_window_size", -1); window >= 0)
    options.band.before = window - 1;
  options.attention.softcap = node.real("softcap", 0);
  options.attention.sinks = node.optionalInput(Sinks);
  if (node.integer("smooth_softmax", 0) == 1 && !options.attention.sinks)
    options.attention.sinks =
        b.full({std::max<int64_t>(node.integer("num_heads"), 0)}, b.getF32Type(), 0);
  options.bias = node.optionalInput(Bias);
  // The sizes of the scales tell their kind, and the norms are inputs that are refused.
  for (StringRef name : {"k_quant_type", "v_quant_type", "qk_norm_epsilon"})
    node.ignore(name);
  return attendGroups(node, b,
                      {.keys = node.optionalInput(PastKeys),
                       .values = node.optionalInput(PastValues),
                       .lastPositions = node.optionalInput(Last),
                       .length = readDim(node, b, Length).value_or(0),
                       .slides = node.flag("sliding_window_cache", false),
                       .keyScale = node.optionalInput(KeyScale),
                       .valueScale = node.optionalInput(ValueScale),
                       .bits = node.integer("kv_cache_bit_width", 8)},
                      options);
}

/// `[layouts, blocks, blocks]`: the blocks that are seen, from each layout's compressed rows.
static Tensor expandBlockRows(Builder &b, const Tensor &starts, const Tensor &columns) {
  enum Loop : int64_t { Layout, Row, Column, Entry };
  Dim blocks = max(starts.shape[1] - 1, 0);
  return generic(b,
                 {narrow(b, starts, 1, 0, blocks), narrow(b, starts, 1, 1, blocks),
                  Access(columns, ArrayRef<int64_t>{Layout, Entry})},
                 {b.full({starts.shape[0], blocks, blocks}, b.getI1Type(), 0)},
                 [](auto in, auto at) -> Scalars {
                   Scalar isInRow = (in[0].toIndex() <= at[Entry]) & (at[Entry] < in[1].toIndex());
                   return {in[3] | (isInRow & (in[2].toIndex() == at[Column]))};
                 })[0];
}

static FailureOr<Tensors> importSparseAttention(Node &node, Builder &b) {
  enum Input : uint8_t { PastKeys = 3, PastValues, RowStarts, Columns, Length, Lengths, Cosines };
  for (size_t index : llvm::seq_inclusive<size_t>(PastKeys, Lengths))
    if (!node.hasInput(index))
      return b.error("input " + Twine(index) + " is missing");
  CachedAttentionOptions options = readCausalOptions(node, b, Cosines);
  b.requireEqual(node.input(RowStarts).shape[0], node.input(Columns).shape[0],
                 "the numbers of layouts");
  if (b.hasFailed())
    return failure();
  options.blocks = {expandBlockRows(b, node.input(RowStarts), node.input(Columns)),
                    node.integer("sparse_block_size")};
  Tensor last = map(b, node.input(Lengths), [](const Scalar &length) { return length - 1; });
  return attendGroups(
      node, b,
      {node.input(PastKeys), node.input(PastValues), last, readDim(node, b, Length).value_or(0)},
      options);
}

/// The angles of each step: `[batch, steps, pairs]`, or tables and the positions in them.
using Angles = function_ref<FailureOr<RotaryOptions>(const Dim &steps, const Dim &pairs)>;

static FailureOr<Tensor> rotateHeads(Node &node, Builder &b, Angles getAngles) {
  const Tensor &x = node.input(0);
  if (x.getRank() < 3)
    return b.error("needs an input of rank 3 or 4");
  int64_t heads = node.integer("num_heads", 0);
  FailureOr<Tensor> split =
      x.getRank() == 4
          ? x
          : splitHeads(b, x,
                       heads ? heads : floorDiv(x.shape[2], max(2 * node.input(2).shape[1], 1)));
  if (failed(split))
    return failure();
  int64_t features = node.integer("rotary_embedding_dim", 0);
  FailureOr<RotaryOptions> options =
      getAngles(split->shape[2], floorDiv(features > 0 ? features : split->shape[3], 2));
  if (failed(options) || b.hasFailed())
    return failure();
  options->interleaved = node.flag("interleaved", false);
  options->features = features;
  FailureOr<Tensor> rotated = rotaryEmbedding(b, *split, *options);
  if (failed(rotated) || x.getRank() == 4)
    return rotated;
  return mergeHeads(b, *rotated);
}

/// A table may be as wide as a head, even if only a part of that is rotated. ONNX Runtime then
/// still reads it as rows of `pairs`.
static Tensor readTable(Node &node, Builder &b, size_t index, const Dim &pairs) {
  const Tensor &table = node.input(index);
  b.require(le(pairs, table.shape[1]), "a table has {0} angles for {1} pairs",
            {table.shape[1], pairs});
  if (b.hasFailed() || table.shape[1] == pairs)
    return table;
  Tensor flat = reshape(b, table, {table.getElementCount()});
  return reshape(b, narrow(b, flat, 0, 0, table.shape[0] * pairs), {table.shape[0], pairs});
}

static FailureOr<Tensor> importRotaryEmbedding(Node &node, Builder &b) {
  node.ignore("scale"); // ONNX Runtime does not apply it.
  return rotateHeads(node, b, [&](const Dim &steps, const Dim &pairs) {
    // A single position is that of the first step.
    Tensor positions = node.input(1);
    if (positions.getRank() < 2) {
      Scalar first = b.getOnlyElement(positions).toIndex();
      positions = generate(b, {1, steps}, b.getI64Type(), [&](auto at) { return first + at[1]; });
    }
    return RotaryOptions{readTable(node, b, 2, pairs), readTable(node, b, 3, pairs), positions};
  });
}

/// A step has a position in time, height and width, and each pair takes its angle from one of them.
static FailureOr<Tensor> importMRotaryEmbedding(Node &node, Builder &b) {
  SmallVector<int64_t> sections = node.integers("mrope_section");
  bool alternates = node.flag("mrope_layout", false);
  double scale = node.real("scale", 1);
  const Tensor &positions = node.input(1);
  if (sections.size() != 3 || !llvm::all_of(sections, llvm::isUInt<31>))
    return b.error("'mrope_section' must be three sizes");
  b.requireEqual(positions.shape[0], 3, "the given and needed numbers of positions for a step");
  return rotateHeads(node, b, [&](const Dim &, const Dim &pairs) {
    auto pickAngles = [&](size_t index) {
      Tensor table = readTable(node, b, index, pairs);
      checkIndices(b, positions, table.shape[0]);
      if (b.hasFailed())
        return table;
      return generate(
          b, {positions.shape[1], positions.shape[2], pairs}, table.elementType, [&](auto at) {
            Scalar turn = at[2] % 3;
            Scalar kind =
                alternates
                    ? select(at[2] < select(turn == 1, 3 * sections[1], 3 * sections[2]), turn, 0)
                    : select(at[2] < sections[0], 0,
                             select(at[2] < sections[0] + sections[1], 1, 2));
            Scalar position = wrapIndex(b.extract(positions, {kind, at[0], at[1]}), table.shape[0]);
            return b.extract(table, {position, at[2]}) * scale;
          });
    };
    return RotaryOptions{pickAngles(2), pickAngles(3)};
  });
}

void addMicrosoftGroupedAttentionOps(OpTable &ops) {
  ops.add(
      "GroupQueryAttention",
      microsoftOp(1, "T T T .4 .4 i i f2 f2 i f f f f !q_norm_weight !k_norm_weight !query_seqlens",
                  {{"qk_output", 0}}),
      importGroupQueryAttention);
  ops.add("SparseAttention", microsoftOp(1, "T T T T4 T4 i2 i2 i i1 f2 f2"), importSparseAttention);
  FixedAttributes fixed = {{"is_packed_batching", 0}};
  ops.add("RotaryEmbedding", microsoftOp(4, "T i f2 f2", fixed), importRotaryEmbedding);
  ops.add("MRotaryEmbedding", microsoftOp(4, "T i3 f2 f2", fixed), importMRotaryEmbedding);
}

} // namespace tensorc
