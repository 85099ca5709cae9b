#include "frontends/Builder/Layers/Rotary.h"

#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"

namespace tensorc {

Tensor multiplyPairs(Builder &b, const Tensor &x, int64_t pairAxis, const Tensor &real,
                     const Tensor &imaginary) {
  auto all = llvm::to_vector(llvm::seq(x.getRank()));
  all.erase(all.begin() + pairAxis);
  SmallVector<Access, 4> inputs;
  for (int64_t part : {0, 1})
    inputs.emplace_back(extractRow(b, x, pairAxis, part), all);
  for (const Tensor *factor : {&real, &imaginary}) {
    BroadcastSource source = prepareBroadcast(b, *factor, x.shape);
    inputs.emplace_back(source.tensor, source.axes);
  }
  if (b.hasFailed())
    return x;
  return generateWith(b, inputs, x.shape, x.elementType, [&](auto in, auto at) {
    return select(at[pairAxis] == 0, in[0] * in[2] - in[1] * in[3], in[0] * in[3] + in[1] * in[2]);
  });
}

FailureOr<Tensor> rotaryEmbedding(Builder &b, const Tensor &x, const RotaryOptions &options) {
  Dim features = options.features != 0 ? options.features : x.shape[3];
  Dim pairs = floorDiv(features, 2);
  b.require(both(eq(2 * pairs, features), both(le(0, features), le(features, x.shape[3]))),
            "cannot rotate {0} of {1} features in pairs", {features, x.shape[3]});
  int64_t pairAxis = options.interleaved ? 4 : 3;

  Tensors factors = {options.cosines, options.sines};
  for (Tensor &factor : factors) {
    if (options.positions) {
      FailureOr<Tensor> rows = gather(b, factor, *options.positions, 0);
      if (failed(rows))
        return failure();
      factor = *rows;
    }
    if (factor.getRank() != 3)
      return b.error("needs an angle for each batch entry, step and pair, but has them in shape " +
                     toString(factor.shape));
    b.requireEqual(factor.shape[2], pairs, "the numbers of angles and of rotated pairs");
    factor = unsqueeze(b, factor, {1, pairAxis});
  }
  if (b.hasFailed())
    return failure();

  Tensor head = narrow(b, x, 3, 0, features);
  Shape split = head.shape;
  split[3] = pairs;
  split.insert(split.begin() + pairAxis, 2);
  Tensor rotated = reshape(
      b, multiplyPairs(b, reshape(b, head, split), pairAxis, factors[0], factors[1]), head.shape);
  if (b.proves(eq(features, x.shape[3])))
    return rotated;
  return concat(b, {rotated, narrow(b, x, 3, features, x.shape[3] - features)}, 3);
}

} // namespace tensorc
