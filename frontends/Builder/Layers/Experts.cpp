#include "frontends/Builder/Layers/Experts.h"

#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Find.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Reduce.h"

namespace tensorc {

Routing route(Builder &b, const Tensor &scores, const Tensor &weights, int64_t count,
              bool normalizes) {
  // Counting the rivals that beat each expert needs no sort, and runs in vectors.
  enum Loop : int64_t { Token, Own, Rival };
  Type i32 = b.getI32Type();
  Tensor places = generic(b, {scores, Access(scores, ArrayRef<int64_t>{Token, Rival})},
                          {b.full(scores.shape, i32, 0)}, [&](auto in, auto at) -> Scalars {
                            Scalar loses =
                                (in[1] > in[0]) | ((in[1] == in[0]) & (at[Rival] > at[Own]));
                            return {in[2] + loses.to(i32)};
                          })[0];
  Tensor isChosen = map(b, {places}, b.getI1Type(), [&](auto place) { return place[0] < count; });
  Tensor chosen =
      map(b, widen(b, weights), isChosen,
          [](const Scalar &weight, const Scalar &counts) { return select(counts, weight, 0); });
  if (normalizes)
    chosen = map(
        b, chosen, reduce(b, chosen, Reduction::Sum, {1}, /*keepDims=*/true),
        [](const Scalar &weight, const Scalar &sum) { return select(sum == 0, 0, weight / sum); });
  return {isChosen, chosen};
}

FailureOr<Tensor> mixExperts(Builder &b, const Tensor &x, const Routing &routing, Expert expert) {
  Dim experts = routing.isChosen.shape[1];
  Tensor used = findTrue(b, reduce(b, routing.isChosen, Reduction::Max, {0}, /*keepDims=*/false));
  auto addExpert = [&](const Dim &trip, ArrayRef<Tensor> sums) -> FailureOr<Tensors> {
    Dim which = b.createSize(b.extract(used, {b.index(trip)}).getValue());
    b.assume(lt(which, experts));
    Tensor tokens = findTrue(b, extractRow(b, routing.isChosen, 1, which));
    Shape shape = {tokens.shape[0], x.shape[1]};
    Tensor rows = generateWith(b, {tokens}, shape, x.elementType, [&](auto token, auto at) {
      return b.extract(x, {token[0].toIndex(), at[1]});
    });
    FailureOr<Tensor> results = expert(which, rows);
    if (failed(results) || b.hasFailed())
      return failure();
    Tensor terms = generateWith(b, {*results, tokens}, shape, x.elementType, [&](auto in, auto) {
      return in[0] * b.extract(routing.weights, {in[1].toIndex(), b.index(which)});
    });
    return Tensors{scatterInRange(b, sums[0], unsqueeze(b, tokens, {1}), terms, Combiner::Add)};
  };
  FailureOr<Tensors> sums =
      repeat(b, used.shape[0], {b.full(x.shape, x.elementType, 0)}, addExpert);
  if (failed(sums))
    return failure();
  return sums->front();
}

} // namespace tensorc
