#include "frontends/Builder/Layers/CachedAttention.h"

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/WeightFormats.h"

namespace tensorc {

constexpr int64_t stepAxis = 2;

static FailureOr<Tensor> append(Builder &b, const std::optional<Tensor> &past, const Tensor &fresh,
                                const std::optional<Tensor> &starts, const Dim &length) {
  if (!past) {
    b.requireEqual(fresh.shape[stepAxis], length, "without a cache, the new and total lengths");
    return fresh;
  }
  if (past->getRank() != 4 || past->elementType != fresh.elementType)
    return b.error("the cache must have rank 4 and type " + getTypeName(fresh.elementType));
  if (!starts) {
    b.requireEqual(past->shape[stepAxis] + fresh.shape[stepAxis], length,
                   "the number of tokens and the total length");
    return concat(b, {*past, fresh}, stepAxis);
  }
  Dim growth = max(length - past->shape[stepAxis], 0);
  Tensor grown = pad(b, *past, {0, 0, 0, 0}, {0, 0, growth, 0});
  return updateCache(b, grown, fresh, *starts, stepAxis, /*circular=*/false);
}

/// Makes a scale broadcast to `[batch, heads, steps, features]`.
static Tensor alignScale(Builder &b, const Tensor &scale, const Tensor &fresh) {
  return reshape(b, scale,
                 scale.getElementCount() == 1 ? Shape() : Shape{fresh.shape[1], 1, fresh.shape[3]});
}

static Tensor encode(Builder &b, const Tensor &fresh, const Tensor &scale, int64_t bits) {
  int64_t half = int64_t{1} << (bits - 1);
  Type f32 = b.getF32Type();
  Tensor steps = map(b, {fresh, alignScale(b, scale, fresh)}, b.getI8Type(), [&](auto in) {
    return clamp(roundEven(in[0].to(f32) / in[1].to(f32)), -half, half - 1);
  });
  if (bits == 8)
    return steps;
  Shape shape = fresh.shape;
  shape.back() = floorDiv(shape.back(), 2);
  shape.push_back(2);
  Tensor pairs = reshape(b, steps, shape);
  Tensor low = extractRow(b, pairs, 4, 0);
  return map(b, {low, extractRow(b, pairs, 4, 1)}, b.getIntegerType(8, /*isSigned=*/false),
             [&](auto in) { return (in[0] + half) | ((in[1] + half) << 4); });
}

/// Gives the type and the features of `fresh`.
static Tensor decode(Builder &b, const Tensor &stored, const Tensor &fresh, const Tensor &scale,
                     int64_t bits) {
  Type f32 = b.getF32Type();
  Tensor fields = bits == 8 ? stored : unpackFields(b, stored, bits).value_or(stored);
  return map(b, {fields, alignScale(b, scale, fresh)}, fresh.elementType,
             [&](auto in) { return (in[0].to(f32) - (bits == 8 ? 0 : 8)) * in[1].to(f32); });
}

/// How many of an entry's first `tokens` a sliding cache has dropped.
static Tensor countDropped(Builder &b, const Tensor &tokens, const Dim &capacity, int64_t reach) {
  Dim stride = capacity - reach;
  return map(b, tokens, [&](const Scalar &count) {
    return (max(count - capacity, 0) + (stride - 1)) / stride * stride;
  });
}

/// `count` entries of `axis`, from an offset for each batch entry. Past the end, the last repeats.
static Tensor takeFrom(Builder &b, const Tensor &x, int64_t axis, const Tensor &offsets,
                       const Dim &count) {
  Shape shape = x.shape;
  shape[0] = offsets.shape[0];
  shape[axis] = count;
  return generateWith(b, {offsets}, shape, x.elementType, [&](auto offset, auto at) {
    Scalars source(at);
    source[0] = min(at[0], x.shape[0] - 1);
    source[axis] = clamp(at[axis] + offset[0].toIndex(), 0, x.shape[axis] - 1);
    return b.extract(x, source);
  });
}

static Tensor expandBlockMask(Builder &b, const BlockMask &mask, const Tensor &starts,
                              ArrayRef<Dim> shape) {
  const Shape &sizes = mask.isSeen.shape;
  b.require(both(both(lt(0, mask.size), lt(0, sizes[0])),
                 le(ceilDiv(shape[3], max(mask.size, 1)), sizes[1])),
            "{0} blocks of size {1} do not cover {2} tokens", {sizes[1], mask.size, shape[3]});
  if (b.hasFailed())
    return mask.isSeen;
  return generateWith(b, {starts}, shape, b.getI1Type(), [&](auto start, auto at) {
    Scalar row = clamp((start[0].toIndex() + at[2]) / mask.size, 0, sizes[1] - 1);
    return b.extract(mask.isSeen, {at[1] % sizes[0], row, at[3] / mask.size});
  });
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
  Tensor last = b.full({batch}, i64, cache.length - 1),
         starts = b.full({batch}, i64, cache.length - steps);
  bool isPadded = cache.lastPositions || cache.slides;
  if (cache.lastPositions) {
    last = convert(b, reshape(b, *cache.lastPositions, {batch}), i64);
    checkElements(b, last, [&](const Scalar &position) { return position < cache.length; },
                  "the last position is {0}, but there are {1} tokens in all", {cache.length});
    if (b.hasFailed())
      return failure();
    starts = map(b, last, [&](const Scalar &position) {
      return select(eq(steps, cache.length), 0, position + 1 - steps);
    });
  }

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
  if (options.blocks)
    options.attention.masks.push_back(expandBlockMask(
        b, *options.blocks, starts, {batch, queries.shape[1], steps, cache.length}));

  // From here on, positions are rows of the cache. A sliding one gets room for the new tokens, and
  // drops old ones only after they have been read.
  Tensor counts = map(b, last, [](const Scalar &position) { return position + 1; });
  Dim rows = cache.length;
  Dim capacity;
  Tensor shifts;
  if (cache.slides) {
    if (!cache.keys || options.band.before.value_or(-1) < 0 ||
        (options.bias && options.bias->getRank() != 4))
      return b.error("a sliding cache needs a past and a window, and its bias must have rank 4");
    capacity = cache.keys->shape[stepAxis];
    b.require(lt(*options.band.before, capacity), "a cache of {0} does not hold a window of {1}",
              {capacity, *options.band.before + 1});
    Tensor dropped = countDropped(b, starts, capacity, *options.band.before);
    shifts =
        map(b, countDropped(b, counts, capacity, *options.band.before), dropped, std::minus<>());
    starts = map(b, starts, dropped, std::minus<>());
    counts = map(b, counts, dropped, std::minus<>());
    rows = capacity + steps;
    if (options.bias) {
      b.requireEqual(options.bias->shape[3], cache.length, "the numbers of biases and of tokens");
      b.require(either(eq(options.bias->shape[0], 1), eq(options.bias->shape[0], batch)),
                "the bias is for a batch of {0}, not {1}", {options.bias->shape[0], batch});
      options.bias = takeFrom(b, *options.bias, 3, dropped, rows);
    }
  }

  Tensors seen;
  Tensors kept;
  for (auto [past, fresh, scale] : {std::tuple(cache.keys, keys, cache.keyScale),
                                    std::tuple(cache.values, values, cache.valueScale)}) {
    if (scale && cache.bits != 4 && cache.bits != 8)
      return b.error("a cache of " + Twine(cache.bits) + " bits is not supported");
    FailureOr<Tensor> all = append(b, past, scale ? encode(b, fresh, *scale, cache.bits) : fresh,
                                   isPadded ? std::optional(starts) : std::nullopt, rows);
    if (b.hasFailed())
      return failure();
    Tensor used = narrow(b, *all, stepAxis, 0, rows);
    seen.push_back(scale ? decode(b, used, fresh, *scale, cache.bits) : used);
    kept.push_back(cache.slides ? takeFrom(b, *all, stepAxis, shifts, capacity) : *all);
  }

  if (options.bias)
    options.attention.masks.push_back(*options.bias);
  options.attention.masks.push_back(bandMask(b, starts, steps, rows, options.band));
  if (isPadded)
    options.attention.keyCounts = counts;
  FailureOr<AttentionResult> result = attention(b, queries, seen[0], seen[1], options.attention);
  if (failed(result))
    return failure();
  return CachedAttentionResult{result->output, kept[0], kept[1]};
}

} // namespace tensorc
