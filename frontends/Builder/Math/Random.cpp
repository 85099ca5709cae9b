// An element is the output of SplitMix64 (Steele, Lea and Flood, 2014) at its row-major offset.
// That generator's state is a counter, so any element can be computed without the ones before it.

#include "frontends/Builder/Math/Random.h"

#include "compiler/Dialect/Ops.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Reduce.h"

#include <cmath>
#include <numbers>

namespace tensorc {

static Type getWordType(Builder &b) { return b.getIntegerType(64, /*isSigned=*/false); }

static Scalar mix(Scalar word) {
  word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9;
  word = (word ^ (word >> 27)) * 0x94D049BB133111EB;
  return word ^ (word >> 31);
}

/// A fraction in `[0, 1)` from the top `bits` bits of `word`.
static Scalar toFraction(const Scalar &word, int bits, Type type) {
  Type integer = word.getBuilder().getIntegerType(bits < 32 ? 32 : 64);
  return (word >> (64 - bits)).to(integer).to(type) * std::ldexp(1.0, -bits);
}

static int getPrecision(Type type) {
  return static_cast<int>(cast<FloatType>(type).getFPMantissaWidth());
}

/// A tensor of `shape` whose elements `body` makes from 64 random bits each.
static Tensor draw(Builder &b, ArrayRef<Dim> shape, Type elementType, int64_t salt,
                   function_ref<Scalar(const Scalar &)> body) {
  Scalar seed = mix(Scalar(b, b.emit<RandomSeedOp>(b.getI64Type()), getWordType(b)) + salt);
  return generate(b, shape, elementType, [&](auto at) {
    Scalar offset = b.index(0);
    for (auto [index, size] : llvm::zip(at, shape))
      offset = offset * size + index;
    return body(mix(seed + offset.to(getWordType(b)) * 0x9E3779B97F4A7C15));
  });
}

Tensor randomUniform(Builder &b, ArrayRef<Dim> shape, Type elementType, const Scalar &low,
                     const Scalar &high, int64_t salt) {
  Type type = getComputeType(elementType);
  Scalar start = b.scalar(low, type);
  Scalar range = b.scalar(high, type) - start;
  return draw(b, shape, elementType, salt, [&](const Scalar &word) {
    return start + range * toFraction(word, getPrecision(elementType), type);
  });
}

Tensor randomNormal(Builder &b, ArrayRef<Dim> shape, Type elementType, const Scalar &mean,
                    const Scalar &deviation, int64_t salt) {
  Type type = getComputeType(elementType);
  int bits = std::min(getPrecision(type), 32);
  return draw(b, shape, elementType, salt, [&](const Scalar &word) {
    // Box and Muller's transform, of the two halves of the word.
    Scalar radius = sqrt(log(1 - toFraction(word, bits, type)) * -2);
    Scalar angle = toFraction(word << 32, bits, type) * (2 * std::numbers::pi);
    return radius * cos(angle) * b.scalar(deviation, type) + b.scalar(mean, type);
  });
}

Tensor bernoulli(Builder &b, const Tensor &probabilities, Type elementType, int64_t salt) {
  Type type = getComputeType(probabilities.elementType);
  return map(b, {randomUniform(b, probabilities.shape, type, 0, 1, salt), probabilities},
             elementType, [](auto in) { return in[0] < in[1].widen(); });
}

FailureOr<Tensor> multinomial(Builder &b, const Tensor &logits, const Dim &count, Type elementType,
                              int64_t salt) {
  if (logits.getRank() != 2)
    return b.error("needs [batch, classes], but the input has shape " + toString(logits.shape));
  Dim classes = logits.shape[1];
  b.require(both(lt(0, classes), le(0, count)), "cannot draw {0} samples from {1} classes",
            {count, classes});
  if (b.hasFailed())
    return failure();

  // A draw falls in the class whose number is that of the running sums at or below it.
  enum Loop : int64_t { Row, Sample, Class };
  Tensor sums = cumulate(b, softmax(b, convert(b, logits, b.getF64Type()), 1), 1, Combiner::Add);
  Shape shape = {logits.shape[0], count};
  Tensor draws = randomUniform(b, shape, sums.elementType, 0, 1, salt);
  return generic(
      b, {draws, extractRow(b, sums, 1, classes - 1), Access(sums, ArrayRef<int64_t>{Row, Class})},
      {b.full(shape, elementType, 0)}, [&](auto in, auto) -> Scalars {
        return {in[3] + (in[2] <= in[0] * in[1]).to(elementType)};
      })[0];
}

} // namespace tensorc
