// A short transform is a matmul by a table. A long one is split into two of about the root of its
// length (Cooley and Tukey). If its length has no such factors, or is dynamic, it is first written
// as a convolution of a length that does (Bluestein). So the arithmetic is all in matmuls.

#include "frontends/Builder/Math/Fourier.h"

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/Rotary.h"

#include <cmath>
#include <numbers>

namespace tensorc {
namespace {

/// Transforms each row of `[rows, length, parts]`, without scaling.
class Transformer {
public:
  Transformer(Builder &b, Type type, bool inverse) : b(b), type(type), inverse(inverse) {}
  /// Gives the first `count` frequencies.
  Tensor transform(const Tensor &x, const Dim &count);

private:
  Scalar getAngle(const Scalar &numerator, const Dim &denominator);
  Tensor rotate(const Tensor &x, ArrayRef<Dim> shape, const Dim &denominator,
                ElementBody numerator);
  Tensor byTable(const Tensor &x, const Dim &count);
  Tensor bySplitting(const Tensor &x, const Dim &outer, const Dim &inner);
  Tensor byConvolution(const Tensor &x, const Dim &count);

  Builder &b;
  Type type;
  bool inverse;
};

} // namespace

/// The longest transform that is one matmul, if it has no factors. Its table takes up to 4 MB.
constexpr int64_t longestTable = 512;
/// Beyond this length, two shorter transforms save more than turning and transposing cost.
constexpr int64_t longestUnsplit = 32;

/// Gives a real signal an imaginary part of zero.
static Tensor toComplex(Builder &b, const Tensor &x) {
  Shape after(x.shape.size(), 0);
  after.back() = 2 - x.shape.back();
  return pad(b, x, Shape(x.shape.size(), 0), after);
}

static Tensor fitLength(Builder &b, const Tensor &x, const Dim &length) {
  return pad(b, x, {0, 0, 0}, {0, length - x.shape[1], 0});
}

/// That fraction of a turn. It is reduced as an integer, so it is exact for long signals too.
Scalar Transformer::getAngle(const Scalar &numerator, const Dim &denominator) {
  return (numerator % denominator).to(b.getF64Type()) / denominator *
         ((inverse ? 2 : -2) * std::numbers::pi);
}

/// Turns each complex element by a fraction that depends on its last indices, which span `shape`.
Tensor Transformer::rotate(const Tensor &x, ArrayRef<Dim> shape, const Dim &denominator,
                           ElementBody numerator) {
  Shape padded(shape);
  padded.push_back(1);
  Tensor cosines =
      generate(b, padded, type, [&](auto at) { return cos(getAngle(numerator(at), denominator)); });
  Tensor sines =
      generate(b, padded, type, [&](auto at) { return sin(getAngle(numerator(at), denominator)); });
  return multiplyPairs(b, x, x.getRank() - 1, cosines, sines);
}

Tensor Transformer::byTable(const Tensor &x, const Dim &count) {
  Dim length = x.shape[1];
  Tensor table = generate(b, {length, x.shape[2], count, 2}, type, [&](auto at) {
    Scalar angle = getAngle(at[0] * at[2], length);
    Scalar sine = sin(angle);
    return select(at[1] == at[3], cos(angle), select(at[1] == 0, sine, -sine));
  });
  enum Loop : int64_t { Row, Frequency, Sample };
  Tensor spectra = contract(b, Access(flatten(b, x, 1), ArrayRef<int64_t>{Row, Sample}),
                            Access(flatten(b, table, 2), ArrayRef<int64_t>{Sample, Frequency}),
                            {x.shape[0], count * 2}, {Row, Frequency});
  return reshape(b, spectra, {x.shape[0], count, 2});
}

Tensor Transformer::bySplitting(const Tensor &x, const Dim &outer, const Dim &inner) {
  Dim rows = x.shape[0];
  auto swap = [&](const Tensor &matrices) { return transpose(b, matrices, {0, 2, 1, 3}); };
  auto transformLines = [&](const Tensor &matrices) {
    Dim length = matrices.shape[2];
    Tensor lines = reshape(b, matrices, {rows * matrices.shape[1], length, matrices.shape[3]});
    return reshape(b, length.isConstant() ? transform(lines, length) : byTable(lines, length),
                   {rows, matrices.shape[1], length, 2});
  };
  Tensor columns = transformLines(swap(reshape(b, x, {rows, outer, inner, x.shape[2]})));
  Tensor turned =
      rotate(columns, {inner, outer}, outer * inner, [](auto at) { return at[0] * at[1]; });
  return reshape(b, swap(transformLines(swap(turned))), {rows, outer * inner, 2});
}

Tensor Transformer::byConvolution(const Tensor &x, const Dim &count) {
  Dim length = x.shape[1];
  Dim side = b.toDim(ceil(sqrt(b.scalar(2 * length, b.getF64Type()))).to(b.getI64Type()));
  b.assume(lt(0, side));
  Dim padded = side * side;
  b.assume(le(2 * length, padded));
  auto square = [](ArrayRef<Scalar> at) { return at[0] * at[0]; };

  Tensor signal = fitLength(b, rotate(toComplex(b, x), {length}, 2 * length, square), padded);
  Tensor chirp = generate(b, {1, padded, 2}, type, [&](auto at) {
    Scalar distance = min(at[1], padded - at[1]);
    Scalar angle = getAngle(distance * distance, 2 * length);
    return select(at[2] == 0, cos(angle), -sin(angle)) / padded;
  });
  Tensor filter = bySplitting(chirp, side, side);
  Tensor real = narrow(b, filter, 2, 0, 1);
  Tensor imaginary = narrow(b, filter, 2, 1, 1);
  Tensor product = multiplyPairs(b, bySplitting(signal, side, side), 2, real, imaginary);
  Tensor convolved = Transformer(b, type, !inverse).bySplitting(product, side, side);
  return rotate(narrow(b, convolved, 1, 0, count), {count}, 2 * length, square);
}

Tensor Transformer::transform(const Tensor &x, const Dim &count) {
  Dim length = b.simplify(x.shape[1]);
  // The table of a real signal's first half is a quarter of the size.
  int64_t size = length.getConstant().value_or(0);
  bool isLong = size > longestUnsplit * (x.shape[2] == 1 && !(count == length) ? 4 : 1);
  for (auto factor = static_cast<int64_t>(std::sqrt(size)); isLong && factor > 1; --factor)
    if (size % factor == 0 && (factor >= 4 || size > longestTable))
      return narrow(b, bySplitting(x, factor, size / factor), 1, 0, count);
  return length.getBounds().max <= longestTable ? byTable(x, count) : byConvolution(x, count);
}

/// The whole spectrum of a real signal of `length`, from its first half.
static Tensor mirrorSpectrum(Builder &b, const Tensor &half, const Dim &length) {
  Tensor fitted = toComplex(b, fitLength(b, half, floorDiv(length, 2) + 1));
  return generate(b, {half.shape[0], length, 2}, half.elementType, [&](auto at) {
    Scalar mirrored = length - at[1];
    Scalar part = b.extract(fitted, {at[0], min(at[1], mirrored), at[2]});
    return select((mirrored < at[1]) & (at[2] == 1), -part, part);
  });
}

/// A signal whose last axis has a static size. One that may be real or complex becomes complex.
static FailureOr<Tensor> settleParts(Builder &b, const Tensor &x) {
  if (x.getRank() < 2)
    return b.error("a signal needs an axis of samples and one of parts, but has shape " +
                   toString(x.shape));
  const Dim &parts = x.shape.back();
  b.require(both(le(1, parts), le(parts, 2)),
            "the signal's last axis must have size 1 or 2, but has {0}", parts);
  if (b.hasFailed())
    return failure();
  return parts.isConstant() ? x : toComplex(b, x);
}

FailureOr<Tensor> fourier(Builder &b, const Tensor &signal, const FourierOptions &options) {
  FailureOr<Tensor> settled = settleParts(b, signal);
  if (failed(settled))
    return failure();
  const Tensor &x = *settled;
  bool toReal = options.oneSided && options.inverse;
  Conditions marks = markAxes(b, {options.axis}, x.getRank());
  b.require(!marks.back(), "axis {0} holds the parts of a number", {options.axis});
  marks.pop_back();
  if (b.hasFailed())
    return failure();

  Tensor view = viewAroundAxis(b, widen(b, x), marks);
  Dim parts = x.shape.back();
  Dim before = view.shape[0];
  Dim given = view.shape[1];
  Dim after = floorDiv(view.shape[2], parts);
  Dim length = options.length.value_or(toReal ? 2 * (given - 1) : given);
  b.require(lt(0, length), "the transform's length is {0}, but must be positive", {length});
  if (b.hasFailed())
    return failure();
  Tensor rows = transpose(b, reshape(b, view, {before, given, after, parts}), {0, 2, 1, 3});
  rows = reshape(b, rows, {before * after, given, parts});
  rows = toReal ? mirrorSpectrum(b, rows, length) : fitLength(b, rows, length);

  if (b.hasFailed())
    return failure();
  Dim count = options.oneSided && !toReal ? floorDiv(length, 2) + 1 : length;
  rows = Transformer(b, rows.elementType, options.inverse).transform(rows, count);
  if (toReal)
    rows = narrow(b, rows, 2, 0, 1);
  if (options.inverse)
    rows = map(b, rows, [&](const Scalar &part) { return part / length; });

  Shape shape;
  for (auto [size, mark] : llvm::zip(x.shape, marks))
    shape.push_back(select(mark, count, size));
  shape.push_back(rows.shape[2]);
  rows = reshape(b, convert(b, rows, x.elementType), {before, after, count, shape.back()});
  return reshape(b, transpose(b, rows, {0, 2, 1, 3}), shape);
}

FailureOr<Tensor> shortTimeFourier(Builder &b, const Tensor &signal, const Dim &frameLength,
                                   const Dim &frameStep, const std::optional<Tensor> &window,
                                   bool oneSided) {
  if (signal.getRank() != 3)
    return b.error("needs [batch, samples, parts], but the signal has shape " +
                   toString(signal.shape));
  Dim samples = signal.shape[1];
  b.require(lt(0, frameStep), "the frame step is {0}, but must be positive", {frameStep});
  b.require(both(lt(0, frameLength), le(frameLength, samples)),
            "frames of {0} samples do not fit in a signal of {1}", {frameLength, samples});
  if (b.hasFailed())
    return failure();

  Shape shape = {signal.shape[0], floorDiv(samples - frameLength, frameStep) + 1,
                 b.simplify(frameLength), signal.shape[2]};
  Tensor frames = generate(b, shape, getComputeType(signal.elementType), [&](auto at) {
    return b.extract(signal, {at[0], at[1] * frameStep + at[2], at[3]});
  });
  if (window)
    frames = map(b, frames, reshape(b, widen(b, *window), {shape[2], 1}), std::multiplies<>());
  FailureOr<Tensor> spectra = fourier(b, frames, {.oneSided = oneSided});
  if (failed(spectra))
    return failure();
  return convert(b, *spectra, signal.elementType);
}

Tensor melFilters(Builder &b, const MelOptions &options, Type elementType) {
  b.require(both(le(0, options.bands), le(0, options.fourierLength)),
            "cannot make {0} bands for a transform of length {1}",
            {options.bands, options.fourierLength});
  if (b.hasFailed())
    return {};
  // Mels are proportional to this logarithm, and the factor cancels.
  Type f64 = b.getF64Type();
  constexpr double cornerHertz = 700;
  Scalar low = log1p(b.scalar(options.lowHertz, f64) / cornerHertz);
  Scalar step = (log1p(b.scalar(options.highHertz, f64) / cornerHertz) - low) / (options.bands + 2);
  Scalar rate = b.scalar(options.sampleRate, f64);

  Shape shape = {floorDiv(options.fourierLength, 2) + 1, options.bands};
  return generate(b, shape, elementType, [&](auto at) {
    auto getCorner = [&](int64_t offset) {
      Scalar hertz = (exp(low + (at[1] + offset).to(f64) * step) - 1) * cornerHertz;
      return floor(hertz * (options.fourierLength + 1) / rate);
    };
    Scalar left = getCorner(0);
    Scalar peak = getCorner(1);
    Scalar right = getCorner(2);
    Scalar bin = at[0].to(f64);
    Scalar slope = select(bin < peak, (bin - left) / (peak - left), (right - bin) / (right - peak));
    return select(bin == peak, 1, max(slope, 0));
  });
}

} // namespace tensorc
