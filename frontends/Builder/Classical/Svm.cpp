#include "frontends/Builder/Classical/Svm.h"

#include "frontends/Builder/Classical/Lookup.h"
#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Elementwise.h"
#include "frontends/Builder/Math/Matmul.h"
#include "frontends/Builder/Math/Reduce.h"

namespace tensorc {

using Loops = ArrayRef<int64_t>;

/// Not by a product, whose terms would cancel for features that are far from 0.
static Tensor squareDistances(Builder &b, const Tensor &x, const Tensor &vectors) {
  Shape shape = {x.shape[0], vectors.shape[0]};
  Tensor byFeature = transpose(b, vectors, {1, 0});
  // A short sum is unrolled, so that vector lanes hold support vectors and not features.
  constexpr int64_t maxUnrolled = 64;
  if (int64_t count = vectors.shape[1].getStaticSize(); count <= maxUnrolled) {
    SmallVector<Access> terms;
    for (int64_t feature = 0; feature < count; ++feature)
      terms.append({{extractRow(b, x, 1, feature), Loops{0}},
                    {extractRow(b, byFeature, 0, feature), Loops{1}}});
    return generateWith(b, terms, shape, x.elementType, [&](ArrayRef<Scalar> e, ArrayRef<Scalar>) {
      Scalar sum = 0;
      for (size_t i = 0; i < e.size(); i += 2) {
        Scalar difference = e[i] - e[i + 1];
        sum = sum + difference * difference;
      }
      return sum;
    });
  }
  Tensor sums = b.full(shape, x.elementType, 0);
  return generic(b, {{x, Loops{0, 2}}, {byFeature, Loops{2, 1}}}, {sums},
                 [](ArrayRef<Scalar> e, ArrayRef<Scalar>) {
                   Scalar difference = e[0] - e[1];
                   return Scalars{e[2] + difference * difference};
                 })[0];
}

FailureOr<Tensor> applyKernel(Builder &b, const Tensor &x, const Tensor &vectors,
                              const SvmKernel &kernel) {
  b.requireEqual(x.shape[1], vectors.shape[1], "the input's and the model's numbers of features");
  if (b.hasFailed())
    return failure();
  if (kernel.kind == SvmKernel::Kind::Radial)
    return map(b, squareDistances(b, x, vectors),
               [&](const Scalar &distance) { return exp(distance * -kernel.gamma); });
  FailureOr<Tensor> products = matmul(b, x, vectors, {.transposeRhs = true});
  if (failed(products) || kernel.kind == SvmKernel::Kind::Linear)
    return products;
  return map(b, *products, [&](const Scalar &product) {
    Scalar scaled = product * kernel.gamma + kernel.offset;
    return kernel.kind == SvmKernel::Kind::Sigmoid
               ? tanh(scaled)
               : power(scaled, b.scalar(kernel.degree, scaled.getType()));
  });
}

FailureOr<Tensor> decidePairs(Builder &b, const Tensor &kernels, ArrayRef<int64_t> vectorCounts,
                              const Tensor &coefficients, const Tensor &intercepts) {
  // The two classes' sums are large and nearly cancel.
  Type wide = b.getF64Type();
  Tensors parts;
  for (int64_t first = 0; int64_t count : vectorCounts) {
    FailureOr<Tensor> part =
        matmul(b, convert(b, narrow(b, kernels, 1, first, count), wide),
               convert(b, narrow(b, coefficients, 1, first, count), wide), {.transposeRhs = true});
    if (failed(part))
      return failure();
    parts.push_back(*part);
    first += count;
  }
  FailureOr<Tensor> sums = concat(b, parts, 1);
  if (failed(sums))
    return failure();

  int64_t rivals = std::ssize(vectorCounts) - 1;
  std::vector<int64_t> ofFirst, ofSecond;
  for (int64_t i = 0; i < rivals; ++i) {
    for (int64_t j = i + 1; j <= rivals; ++j) {
      ofFirst.push_back(i * rivals + j - 1);
      ofSecond.push_back(j * rivals + i);
    }
  }
  return generateWith(b,
                      {{createVector(b, ofFirst), Loops{1}},
                       {createVector(b, ofSecond), Loops{1}},
                       {intercepts, Loops{1}}},
                      {kernels.shape[0], std::ssize(ofFirst)}, kernels.elementType,
                      [&](ArrayRef<Scalar> e, ArrayRef<Scalar> at) {
                        return b.extract(*sums, {at[0], e[0]}) + b.extract(*sums, {at[0], e[1]}) +
                               e[2].to(wide);
                      });
}

/// `[rows, i, j]`: the share of class i in its pair with class j, from the first class's share in
/// each pair. It is 0 on the diagonal.
static Tensor spreadPairs(Builder &b, const Tensor &shares, int64_t classCount) {
  std::vector<int64_t> pairs(classCount * classCount);
  for (int64_t i = 0, pair = 0; i < classCount; ++i)
    for (int64_t j = i + 1; j < classCount; ++j)
      pairs[i * classCount + j] = pairs[j * classCount + i] = pair++;
  Tensor table = reshape(b, createVector(b, pairs), {classCount, classCount});
  return generateWith(b, Access(table, Loops{1, 2}), {shares.shape[0], classCount, classCount},
                      shares.elementType, [&](ArrayRef<Scalar> e, ArrayRef<Scalar> at) {
                        Scalar share = b.extract(shares, {at[0], e[0]});
                        return select(at[1] < at[2], share, select(at[1] == at[2], 0, 1 - share));
                      });
}

Tensor countVotes(Builder &b, const Tensor &decisions, int64_t classCount) {
  Tensor wins = map(b, decisions, [](const Scalar &decision) { return decision > 0; });
  return reduce(b, spreadPairs(b, wins, classCount), Reduction::Sum, {2}, /*keepDims=*/false);
}

namespace {
/// Minimises p'Qp over the p that sum to 1, by a step for each class in turn. LIBSVM stops well
/// short of the minimum, so its results need its steps and its test. Rows come last, for vectors.
class Coupling {
public:
  Coupling(Builder &b, const Tensor &shares) : b(b), classCount(shares.shape[1].getStaticSize()) {
    Tensor r = transpose(b, shares, {1, 2, 0});
    Tensor diagonal = reduce(b, r, Reduction::SumSquare, {0}, /*keepDims=*/false);
    q = generateWith(b, {r, {r, Loops{1, 0, 2}}, {diagonal, Loops{0, 2}}}, r.shape, r.elementType,
                     [](ArrayRef<Scalar> e, ArrayRef<Scalar> at) {
                       return select(at[0] == at[1], e[2], -e[0] * e[1]);
                     });
  }

  FailureOr<Tensor> solve() {
    constexpr int64_t maxRounds = 100;
    Tensor uniform = b.full({classCount, q.shape[2]}, q.elementType, 1.0 / double(classCount));
    FailureOr<LoopValues> end =
        loop(b, Dim(maxRounds), true, Datum(uniform),
             [&](const Dim &, ArrayRef<Datum> carried) { return runRound(*carried[0].tensor); });
    if (failed(end))
      return failure();
    return transpose(b, *end->carried[0].tensor, {1, 0});
  }

private:
  Tensor sumProducts(const Tensor &x, const Tensor &y, int64_t axis) {
    return reduce(b, map(b, x, y, std::multiplies()), Reduction::Sum, axis, /*keepDims=*/false);
  }

  FailureOr<LoopValues> runRound(const Tensor &p) {
    Tensor qp = sumProducts(q, p, 1), pqp = sumProducts(p, qp, 0);
    Tensor errors = map(b, qp, pqp, [](const Scalar &x, const Scalar &y) { return abs(x - y); });
    Tensor isOpen =
        map(b, {reduce(b, errors, Reduction::Max, {0}, /*keepDims=*/false)}, b.getI1Type(),
            [&](ArrayRef<Scalar> e) { return e[0] >= 0.005 / double(classCount); });
    FailureOr<Tensors> next =
        repeat(b, classCount, {p, qp}, [&](const Dim &i, ArrayRef<Tensor> state) {
          return FailureOr<Tensors>(step(i, state[0], state[1], isOpen));
        });
    if (failed(next))
      return failure();
    Tensor any = reduce(b, isOpen, Reduction::Max, {0}, /*keepDims=*/false);
    return LoopValues{.carried = {next->front()}, .goesOn = b.toCondition(b.getOnlyElement(any))};
  }

  /// The next p and Qp.
  Tensors step(const Dim &i, const Tensor &p, const Tensor &qp, const Tensor &isOpen) {
    Tensor row = extractRow(b, q, 0, i);
    Tensor change = map(
        b, {isOpen, sumProducts(p, qp, 0), extractRow(b, qp, 0, i), extractRow(b, row, 0, i)},
        p.elementType, [](ArrayRef<Scalar> e) { return select(e[0], (e[1] - e[2]) / e[3], 0); });
    return {generateWith(b, {p, {change, Loops{1}}}, p.shape, p.elementType,
                         [&](ArrayRef<Scalar> e, ArrayRef<Scalar> at) {
                           return select(at[0] == i, e[0] + e[1], e[0]) / (1 + e[1]);
                         }),
            map(b, {qp, row, change}, p.elementType,
                [](ArrayRef<Scalar> e) { return (e[0] + e[2] * e[1]) / (1 + e[2]); })};
  }

  Builder &b;
  int64_t classCount;
  Tensor q;
};
} // namespace

FailureOr<Tensor> estimateProbabilities(Builder &b, const Tensor &decisions, int64_t classCount,
                                        const Tensor &slopes, const Tensor &offsets) {
  constexpr double leastShare = 1e-7;
  Tensor shares =
      map(b, {decisions, slopes, offsets}, decisions.elementType, [&](ArrayRef<Scalar> e) {
        return clamp(sigmoid(-(e[0] * e[1] + e[2])), leastShare, 1 - leastShare);
      });
  return Coupling(b, spreadPairs(b, shares, classCount)).solve();
}

} // namespace tensorc
