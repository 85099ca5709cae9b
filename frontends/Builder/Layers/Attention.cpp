#include "frontends/Builder/Layers/Attention.h"

#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Math/Reduce.h"

namespace tensorc {

FailureOr<Tensor> splitHeads(Builder &b, const Tensor &x, const Dim &heads) {
  if (x.getRank() != 3)
    return b.error("needs [batch, steps, features], but an input has shape " + toString(x.shape));
  b.require(both(lt(0, heads), eq(mod(x.shape[2], max(heads, 1)), 0)),
            "{0} features do not divide into {1} heads", {x.shape[2], heads});
  if (b.hasFailed())
    return failure();
  Shape split = {x.shape[0], x.shape[1], heads, floorDiv(x.shape[2], heads)};
  return transpose(b, reshape(b, x, split), {0, 2, 1, 3});
}

Tensor mergeHeads(Builder &b, const Tensor &x) {
  return reshape(b, transpose(b, x, {0, 2, 1, 3}),
                 {x.shape[0], x.shape[2], x.shape[1] * x.shape[3]});
}

Tensor causalMask(Builder &b, const Dim &queries, const Dim &keys, const Dim &offset) {
  return generate(b, {queries, keys}, b.getI1Type(),
                  [&](auto at) { return at[1] <= at[0] + offset; });
}

Tensor bandMask(Builder &b, const Tensor &starts, const Dim &queries, const Dim &keys,
                const Band &band) {
  return generateWith(b, {starts}, {starts.shape[0], 1, queries, keys}, b.getI1Type(),
                      [&](auto start, auto at) {
                        Scalar ahead = at[3] - at[2] - start[0].toIndex();
                        Scalar isSeen = band.after ? ahead <= *band.after : Scalar(true);
                        return band.before ? isSeen & (ahead >= -*band.before) : isSeen;
                      });
}

Tensor penaltyMask(Builder &b, const Tensor &mask, double penalty) {
  return map(b, {mask}, b.getF32Type(),
             [&](auto in) { return select(in[0] > 0, 0, b.scalar(penalty, b.getF32Type())); });
}

/// A softmax over the last axis, in which a row of minus infinities gives zeros.
static Tensor normalize(Builder &b, const Tensor &scores, const std::optional<Tensor> &sinks) {
  int64_t axis = scores.getRank() - 1;
  Scalar lowest = getLowest(b, scores.elementType);
  Tensor peak = reduce(b, scores, Reduction::Max, {axis}, /*keepDims=*/true);
  peak = map(b, peak, [&](const Scalar &x) { return select(x == lowest, 0, x); });
  auto exponentiate = [&](const Tensor &x) {
    return map(b, x, peak, [](const Scalar &score, const Scalar &top) { return exp(score - top); });
  };
  Tensor weights = exponentiate(scores);
  Tensor total = reduce(b, weights, Reduction::Sum, {axis}, /*keepDims=*/true);
  if (sinks)
    total = map(b, total, exponentiate(*sinks), std::plus<>());
  Tensor inverse = map(b, total, [](const Scalar &sum) { return select(sum == 0, 0, 1 / sum); });
  return map(b, weights, inverse, std::multiplies<>());
}

/// The weighted sum of the values at which the `[batch, keys]` mask `exists` holds. A weight of
/// zero is not enough to leave out the others, which may be NaN.
static Tensor sumExistingValues(Builder &b, const Access &weights, const Access &values,
                                const Tensor &exists, ArrayRef<Dim> shape) {
  Access perKey(exists, {values.indices[0], values.indices[2]});
  return generic(b, {weights, values, perKey}, {b.full(shape, values.tensor.elementType, 0)},
                 [](auto in, auto) { return Scalars{in[3] + in[0] * select(in[2], in[1], 0)}; })[0];
}

FailureOr<AttentionResult> attention(Builder &b, const Tensor &queries, const Tensor &keys,
                                     const Tensor &values, const AttentionOptions &options) {
  for (const Tensor *operand : {&queries, &keys, &values})
    if (operand->getRank() != 4)
      return b.error("needs [batch, heads, steps, features], but an input has shape " +
                     toString(operand->shape));
  Dim batch =
      b.requireEqual(queries.shape[0], keys.shape[0], "the batch sizes of queries and keys");
  b.requireEqual(keys.shape[0], values.shape[0], "the batch sizes of keys and values");
  Dim heads = queries.shape[1];
  Dim keyHeads = b.requireEqual(keys.shape[1], values.shape[1], "the heads of keys and values");
  Dim keyCount = b.requireEqual(keys.shape[2], values.shape[2], "the numbers of keys and values");
  Dim features =
      b.requireEqual(queries.shape[3], keys.shape[3], "the features of queries and keys");
  Dim group = heads == keyHeads ? 1 : floorDiv(heads, max(keyHeads, 1));
  b.require(eq(group * keyHeads, heads), "{0} heads of queries cannot share {1} heads of keys",
            {heads, keyHeads});
  Tensors masks = options.masks;
  std::optional<Tensor> exists;
  if (options.keyCounts) {
    exists =
        generateWith(b, {reshape(b, *options.keyCounts, {batch})}, {batch, keyCount}, b.getI1Type(),
                     [](auto count, auto at) { return at[1] < count[0].toIndex(); });
    masks.push_back(unsqueeze(b, *exists, {1, 2}));
  }
  if (b.hasFailed())
    return failure();

  // The heads that share keys get an axis of their own, in the queries and in every mask.
  bool isGrouped = group != 1;
  auto groupHeads = [&](const Tensor &x) {
    if (!isGrouped || x.getRank() < 3)
      return x;
    Shape shape = x.shape;
    Dim *axis = shape.end() - 3;
    if (*axis == 1) {
      shape.insert(axis, 1);
      return reshape(b, x, shape);
    }
    *axis = heads;
    Tensor full = broadcastTo(b, x, shape);
    *axis = group;
    shape.insert(axis, keyHeads);
    return reshape(b, full, shape);
  };
  Tensor grouped = groupHeads(widen(b, queries));
  Type type = grouped.elementType;
  int64_t column = grouped.getRank() - 1;
  int64_t inner = column + 1;
  auto resultLoops = llvm::to_vector(llvm::seq(inner));
  SmallVector<int64_t> leftLoops = resultLoops;
  leftLoops.back() = inner;
  auto multiply = [&](const Tensor &left, const Tensor &right, bool transposed) {
    Shape shape = left.shape;
    shape.back() = right.shape[transposed ? 2 : 3];
    SmallVector<int64_t> rightLoops = {0, 1, inner, column};
    if (transposed)
      std::swap(rightLoops[2], rightLoops[3]);
    Access lhs(left, leftLoops);
    Access rhs(convert(b, right, type), rightLoops);
    return exists && !transposed ? sumExistingValues(b, lhs, rhs, *exists, shape)
                                 : contract(b, lhs, rhs, shape, resultLoops);
  };

  AttentionResult result;
  Tensor scores;
  auto advance = [&](ScoreStage stage, const Tensor &next) {
    scores = next;
    if (options.wantedScores == stage)
      result.scores = reshape(b, convert(b, scores, queries.elementType),
                              {batch, heads, queries.shape[2], keyCount});
  };
  Scalar scale = options.scale ? Scalar(*options.scale) : 1 / sqrt(b.scalar(features, type));
  advance(ScoreStage::Scaled, map(b, multiply(grouped, keys, /*transposed=*/true),
                                  [&](const Scalar &x) { return x * scale; }));
  if (double cap = options.softcap; cap > 0)
    scores = map(b, scores, [&](const Scalar &x) { return tanh(x / cap) * cap; });
  advance(ScoreStage::Capped, scores);

  for (const Tensor &mask : masks) {
    if (mask.getRank() > 4)
      return b.error("a mask has shape " + toString(mask.shape) +
                     ", but at most 4 axes are allowed");
    BroadcastSource source = prepareBroadcast(b, groupHeads(mask), scores.shape);
    if (b.hasFailed())
      return failure();
    scores = generateWith(
        b, {scores, Access(source.tensor, source.axes)}, scores.shape, type, [&](auto in, auto) {
          return isBool(mask.elementType) ? select(in[1], in[0], getLowest(b, type))
                                          : in[0] + in[1].to(type);
        });
  }
  advance(ScoreStage::Masked, scores);

  std::optional<Tensor> sinks;
  if (options.sinks)
    sinks = groupHeads(reshape(b, convert(b, *options.sinks, type), {heads, 1, 1}));
  advance(ScoreStage::Normalized, normalize(b, scores, sinks));
  Tensor output = convert(b, multiply(scores, values, /*transposed=*/false), queries.elementType);
  result.output = reshape(b, output, {batch, heads, queries.shape[2], values.shape[3]});
  return result;
}

FailureOr<Tensor> broadcastAttention(Builder &b, const Tensor &queries, const Tensor &keys,
                                     const Tensor &values, AttentionOptions options) {
  auto getBatch = [](const Tensor &x) { return ArrayRef(x.shape).drop_back(2); };
  Shape keyBatch = broadcastShapes(b, getBatch(keys), getBatch(values));
  Shape batch = broadcastShapes(b, getBatch(queries), keyBatch);
  // The last batch axis serves as the heads, where a single head of keys need not be repeated.
  auto toHeads = [&](const Tensor &x, const Dim &heads) {
    Shape shape = batch;
    shape.back() = heads;
    shape.append(x.shape.end() - 2, x.shape.end());
    Dim outer = product(ArrayRef(batch).drop_back());
    return reshape(b, broadcastTo(b, x, shape), {outer, heads, shape.end()[-2], shape.back()});
  };
  Dim keyHeads = keyBatch.back() == 1 ? 1 : batch.back();
  for (Tensor &mask : options.masks)
    if (batch.size() > 2 && mask.getRank() > 3)
      mask = toHeads(mask, mask.shape.end()[-3]);
  FailureOr<AttentionResult> result =
      attention(b, toHeads(queries, batch.back()), toHeads(keys, keyHeads),
                toHeads(values, keyHeads), options);
  if (failed(result))
    return failure();
  batch.append(result->output.shape.end() - 2, result->output.shape.end());
  return reshape(b, result->output, batch);
}

} // namespace tensorc
