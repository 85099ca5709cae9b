#include "frontends/Builder/Layers/LinearAttention.h"

#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/Conv.h"
#include "frontends/Builder/Math/Reduce.h"

namespace tensorc {

/// `[batch, steps, heads, group, features]`. Fewer heads are repeated, and more form groups.
static Tensor groupByStateHead(Builder &b, const Tensor &x, int64_t heads) {
  int64_t own = x.shape[2].getStaticSize();
  Shape shape = {x.shape[0], x.shape[1], heads, std::max<int64_t>(own / heads, 1), x.shape[3]};
  if (own >= heads)
    return reshape(b, x, shape);
  return reshape(b, repeatAlong(b, x, {x.shape[0], x.shape[1], own, heads / own, x.shape[3]}, {3}),
                 shape);
}

FailureOr<StatefulResult> linearAttention(Builder &b, const Tensor &queries, const Tensor &keys,
                                          const Tensor &values,
                                          const LinearAttentionOptions &options) {
  int64_t heads = values.shape[2].getStaticSize();
  int64_t keyHeads = keys.shape[2].getStaticSize();
  int64_t queryHeads = queries.shape[2].getStaticSize();
  if (std::min({heads, keyHeads, queryHeads}) < 1 || heads % keyHeads ||
      (heads % queryHeads && queryHeads % heads))
    return b.error("the heads of queries, keys and values must be static and divide each other, "
                   "but are " +
                   toString({queries.shape[2], keys.shape[2], values.shape[2]}));
  for (const Tensor *operand : {&keys, &values})
    for (int64_t axis : {0, 1})
      b.requireEqual(queries.shape[axis], operand->shape[axis],
                     "the operands' sizes on axis " + Twine(axis));
  Dim batch = b.simplify(queries.shape[0]);
  Dim steps = b.simplify(queries.shape[1]);
  Dim features =
      b.requireEqual(queries.shape[3], keys.shape[3], "the features of queries and keys");
  Type type = getComputeType(values.elementType);
  auto expand = [&](const std::optional<Tensor> &x, ArrayRef<Dim> shape) {
    return x ? broadcastTo(b, convert(b, *x, type), shape) : b.full(shape, type, 0);
  };
  Shape stateShape = {batch, heads, features, values.shape[3]};
  Tensor initial = expand(options.state, stateShape);
  Tensor kept = map(b, expand(options.decay, {batch, steps, heads, features}), exp);
  Tensor rates = expand(options.rate, {batch, steps, heads});
  if (b.hasFailed())
    return failure();
  Scalar scale = options.scale ? Scalar(*options.scale) : 1 / sqrt(b.scalar(features, type));
  Tensor allQueries = groupByStateHead(
      b, map(b, widen(b, queries), [&](const Scalar &x) { return x * scale; }), heads);
  Tensor allKeys = squeeze(b, groupByStateHead(b, widen(b, keys), heads), {3});
  Tensor allValues = widen(b, values);
  Dim group = allQueries.shape[3];

  // A step reads the old state once, for its key and its queries together. What the queries would
  // find of the step's own change follows from how much they overlap with the key.
  Tensor asProbe = unsqueeze(b, allKeys, {3});
  Tensor overlaps = reduce(b, map(b, allQueries, asProbe, std::multiplies<>()), Reduction::Sum, {4},
                           /*keepDims=*/true);
  FailureOr<Tensor> joined = concat(b, {allQueries, asProbe}, 3);
  if (failed(joined))
    return failure();
  Tensor probes = map(b, *joined, unsqueeze(b, kept, {3}), std::multiplies<>());

  auto step = [&](const Dim &time, ArrayRef<Tensor> carried) {
    auto now = [&](const Tensor &x) { return extractRow(b, x, 1, time); };
    enum Loop : int64_t { Batch, Head, Probe, Value, Key };
    Tensor recalled =
        contract(b, Access(now(probes), ArrayRef<int64_t>{Batch, Head, Probe, Key}),
                 Access(carried[0], ArrayRef<int64_t>{Batch, Head, Key, Value}),
                 {batch, heads, group + 1, values.shape[3]}, {Batch, Head, Probe, Value});
    Tensor change = unsqueeze(b, now(allValues), {2});
    if (options.rate)
      change = map(b, {change, narrow(b, recalled, 2, group, 1), unsqueeze(b, now(rates), {2, 3})},
                   type, [](auto in) { return (in[0] - in[1]) * in[2]; });
    Tensor output = map(b, {narrow(b, recalled, 2, 0, group), now(overlaps), change}, type,
                        [](auto in) { return in[0] + in[1] * in[2]; });
    Tensor state =
        map(b, {carried[0], unsqueeze(b, now(kept), {3}), unsqueeze(b, now(allKeys), {3}), change},
            type, [](auto in) { return in[0] * in[1] + in[2] * in[3]; });
    return Tensors{state, insertRow(b, output, carried[1], 1, time)};
  };
  Shape rowShape = {batch, steps, heads, group, values.shape[3]};
  FailureOr<Tensors> last = repeat(b, steps, {initial, b.empty(rowShape, type)}, step);
  if (failed(last))
    return failure();
  Tensor output =
      reshape(b, (*last)[1], {batch, steps, std::max(heads, queryHeads), values.shape[3]});
  return StatefulResult{convert(b, output, values.elementType),
                        convert(b, (*last)[0], options.state.value_or(values).elementType)};
}

FailureOr<StatefulResult> causalConv(Builder &b, const Tensor &x, const Tensor &weights,
                                     const std::optional<Tensor> &bias,
                                     const std::optional<Tensor> &state, int64_t dilation) {
  if (!weights.shape[0].isConstant() || dilation < 1 || dilation > INT32_MAX)
    return b.error("needs a static number of channels, and a dilation from 1 to 2^31 - 1");
  Dim reach = max(weights.shape[2] - 1, 0) * dilation;
  if (state)
    b.requireEqual(state->shape[2], reach, "the given and needed lengths of the state");
  FailureOr<Tensor> history =
      state ? concat(b, {*state, x}, 2) : pad(b, x, {0, 0, reach}, {0, 0, 0});
  if (b.hasFailed())
    return failure();
  FailureOr<Tensor> output = conv(
      b, *history, weights, {{.dilations = {dilation}}, weights.shape[0].getStaticSize(), bias});
  if (failed(output))
    return failure();
  return StatefulResult{*output, narrow(b, *history, 2, x.shape[2], reach)};
}

} // namespace tensorc
