#include "frontends/Builder/Layers/Interpolation.h"

#include <numeric>

namespace tensorc {

static Scalar getNearCubicWeight(const Scalar &x, double a) {
  return (x * (a + 2) - (a + 3)) * x * x + 1;
}

static Scalar getFarCubicWeight(const Scalar &x, double a) {
  return (x - 1) * (x - 2) * (x - 2) * a;
}

Scalar Filter::getWeight(const Scalar &distance) const {
  Scalar x = abs(distance);
  if (kind == Interpolation::Linear)
    return max(1 - x, 0);
  return select(x < 1, getNearCubicWeight(x, cubicSlope), getFarCubicWeight(min(x, 2), cubicSlope));
}

Taps getTaps(const Scalar &coordinate, const Filter &filter) {
  if (filter.kind == Interpolation::Nearest)
    return {{roundEven(coordinate), coordinate.getBuilder().scalar(1, coordinate.getType())}};
  Scalar left = floor(coordinate);
  Scalar past = coordinate - left;
  if (filter.kind == Interpolation::Linear)
    return {{left, 1 - past}, {left + 1, past}};
  double a = filter.cubicSlope;
  return {{left - 1, getFarCubicWeight(past + 1, a)},
          {left, getNearCubicWeight(past, a)},
          {left + 1, getNearCubicWeight(1 - past, a)},
          {left + 2, getFarCubicWeight(2 - past, a)}};
}

Taps dropOutside(Taps taps, const Dim &size) {
  for (Tap &tap : taps)
    tap.weight = select((tap.position < 0) | (tap.position >= size), 0, tap.weight);
  return taps;
}

Scalar toCoordinate(const Scalar &index, Type type) {
  return index.to(index.getBuilder().getI32Type()).to(type);
}

Scalar toClampedIndex(const Scalar &position, const Dim &size) {
  return clamp(position.to(position.getBuilder().getI32Type()), 0, size - 1).toIndex();
}

Scalar weigh(const Scalar &weight, const Scalar &element) {
  return select(weight == 0, 0, weight * element.to(weight.getType()));
}

Scalars getWeightedElements(Builder &b, const Tensor &x, Scalars at, int64_t firstAxis,
                            ArrayRef<Taps> taps) {
  struct Corner {
    Scalars at;
    std::optional<Scalar> weight;
  };
  std::vector<Corner> corners = {{at, std::nullopt}};
  for (auto [offset, axisTaps] : llvm::enumerate(taps)) {
    std::vector<Corner> extended;
    for (const Tap &tap : axisTaps) {
      Scalar index = toClampedIndex(tap.position, x.shape[firstAxis + offset]);
      for (Corner corner : corners) {
        corner.at[firstAxis + offset] = index;
        corner.weight = corner.weight ? *corner.weight * tap.weight : tap.weight;
        extended.push_back(std::move(corner));
      }
    }
    corners = std::move(extended);
  }
  Scalars terms;
  for (const Corner &corner : corners)
    terms.push_back(weigh(*corner.weight, b.extract(x, corner.at)));
  return terms;
}

Scalar interpolate(Builder &b, const Tensor &x, Scalars at, int64_t firstAxis,
                   ArrayRef<Taps> taps) {
  Scalars terms = getWeightedElements(b, x, std::move(at), firstAxis, taps);
  return std::accumulate(terms.begin() + 1, terms.end(), terms.front());
}

void requireSamples(Builder &b, ArrayRef<Dim> sizes, ArrayRef<Dim> shape) {
  b.require(either(eq(product(shape), 0), lt(0, product(sizes))), "cannot sample an empty input");
}

} // namespace tensorc
