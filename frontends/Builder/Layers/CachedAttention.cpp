#include "frontends/Builder/Layers/CachedAttention.h"

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"

namespace tensorc {

constexpr int64_t stepAxis = 2;

static FailureOr<Tensor> append(Builder &b, const std::optional<Tensor> &past, const Tensor &fresh,
                                const Tensor &starts, const Dim &length) {
  if (!past) {
    b.requireEqual(fresh.shape[stepAxis], length, "without a cache, the new and total lengths");
    return fresh;
  }
  if (past->getRank() != 4 || past->elementType != fresh.elementType)
    return b.error("the cache must have rank 4 and type " + getTypeName(fresh.elementType));
  Dim growth = max(length - past->shape[stepAxis], 0);
  Tensor grown = pad(b, *past, {0, 0, 0, 0}, {0, 0, growth, 0});
  return updateCache(b, grown, fresh, starts, stepAxis, /*circular=*/false);
}

static Tensor countOnIfFirst(Builder &b, const Tensor &positions, const Condition &isFirst) {
  return generateWith(b, {positions}, positions.shape, b.getI64Type(), [&](auto given, auto at) {
    Scalar start = b.extract(positions, {b.index(0), b.index(0)}).toIndex();
    return select(isFirst, start + at[1], given[0].toIndex());
  });
}

FailureOr<CachedAttentionResult> cachedAttention(Builder &b, Tensor queries, Tensor keys,
                                                 const Tensor &values, const KeyValueCache &cache,
                                                 CachedAttentionOptions options) {
  Dim batch = queries.shape[0];
  Dim steps = b.requireEqual(queries.shape[stepAxis], keys.shape[stepAxis],
                             "the numbers of new queries and keys");
  b.require(le(steps, cache.length), "there are {0} new tokens, but {1} in all",
            {steps, cache.length});
  Type i64 = b.getI64Type();
  Tensor last = convert(b, reshape(b, cache.lastPositions, {batch}), i64);
  checkElements(b, last, [&](const Scalar &position) { return position < cache.length; },
                "the last position is {0}, but there are {1} tokens in all", {cache.length});
  if (b.hasFailed())
    return failure();
  Tensor starts = map(b, last, [&](const Scalar &position) {
    return select(eq(steps, cache.length), 0, position + 1 - steps);
  });

  if (options.rotary) {
    Tensor positions = generateWith(b, {starts}, {batch, steps}, i64,
                                    [&](auto start, auto at) { return start[0] + at[1].to(i64); });
    std::optional<Tensor> &given = options.rotary->positions;
    if (given && given->getRank() != 2)
      return b.error("the positions must be a matrix, but have shape " + toString(given->shape));
    given = given ? countOnIfFirst(b, *given, eq(steps, cache.length)) : positions;
    for (Tensor *operand : {&queries, &keys}) {
      FailureOr<Tensor> rotated = rotaryEmbedding(b, *operand, *options.rotary);
      if (failed(rotated))
        return failure();
      *operand = *rotated;
    }
  }
  FailureOr<Tensor> allKeys = append(b, cache.keys, keys, starts, cache.length);
  FailureOr<Tensor> allValues = append(b, cache.values, values, starts, cache.length);
  if (b.hasFailed())
    return failure();

  options.attention.masks.push_back(bandMask(b, starts, steps, cache.length, options.band));
  options.attention.keyCounts = map(b, last, [](const Scalar &position) { return position + 1; });
  Tensor usedKeys = narrow(b, *allKeys, stepAxis, 0, cache.length);
  Tensor usedValues = narrow(b, *allValues, stepAxis, 0, cache.length);
  FailureOr<AttentionResult> result =
      attention(b, queries, usedKeys, usedValues, options.attention);
  if (failed(result))
    return failure();
  return CachedAttentionResult{result->output, *allKeys, *allValues};
}

} // namespace tensorc
