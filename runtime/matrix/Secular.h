// The eigenvalues and eigenvectors of a diagonal matrix plus `z z^T`.
//
// The eigenvalues are the roots of `1 + sum(z[i]^2 / (pole[i] - x))`. Each is kept as an offset
// from its nearest pole, so that its distance to every pole has all its digits. `z` is then made
// anew, as the vector for which those roots are exact, which makes the eigenvectors orthogonal
// however near the roots are (Gu and Eisenstat).
#pragma once

#include "Operands.h"

namespace tensorc {

class Secular {
public:
  using Array = Eigen::ArrayXd;

  /// The poles are `d`, or its squares. They ascend strictly, and no entry of `z` is 0.
  Secular(const Array &d, const Array &z, bool squares)
      : d(d), weights(z.square()), exactZ(Array::Ones(d.size())), offsets(d.size()), gaps(d.size()),
        origins(d.size()), squares(squares) {
    for (Index j = 0; j < d.size(); ++j)
      findRoot(j);
    for (Index j = 0; j < d.size(); ++j) {
      measureFrom(j);
      gaps[j] = -1;
      Array divisors = gaps;
      measureFrom(origins[j]);
      exactZ *= (gaps - offsets[j]) / divisors;
    }
    exactZ = exactZ.abs().sqrt() * z.sign();
  }

  /// Root `j`, or its square root if the poles are squares.
  double getValue(Index j) const {
    double origin = d[origins[j]];
    return squares ? std::sqrt(origin * origin + offsets[j]) : origin + offsets[j];
  }

  /// Its eigenvector, of any length.
  Array getVector(Index j) {
    measureFrom(origins[j]);
    return exactZ / (gaps - offsets[j]);
  }

private:
  /// Some terms of the function at one point, and their derivative.
  struct Terms {
    double sum, slope;
  };

  [[gnu::noinline]] void measureFrom(Index origin) {
    gaps = d - d[origin];
    if (squares)
      gaps *= d + d[origin];
  }

  [[gnu::noinline]] Terms addTerms(Index begin, Index end, double x) const {
#pragma clang fp reassociate(on)
    Terms terms = {0, 0};
    for (Index i = begin; i < end; ++i) {
      double inverse = 1 / getDistance(i, x), term = weights[i] * inverse;
      terms.sum += term;
      terms.slope += term * inverse;
    }
    return terms;
  }
  double getDistance(Index i, double x) const { return gaps[i] - x; }

  /// The root of the function that has only the poles around root `j`, and that matches the value
  /// and the slope of the terms on each side.
  double interpolate(Index j, double x, Terms left, Terms right) const {
    bool isLast = j + 1 == d.size();
    double low = gaps[j], high = isLast ? 0 : gaps[j + 1];
    double lowWeight = (low - x) * (low - x) * left.slope;
    double highWeight = (high - x) * (high - x) * right.slope;
    double c = 1 + left.sum + right.sum - (low - x) * left.slope - (high - x) * right.slope;
    if (isLast)
      return lowWeight / c;
    double a = c * (low + high) + lowWeight + highWeight, b = lowWeight * high + highWeight * low;
    double root = std::sqrt(std::abs(a * a - 4 * b * c));
    return a > 0 ? 2 * b / (a + root) : (a - root) / (2 * c);
  }

  /// Root `j` lies above pole `j`, and below the next one or within the sum of the weights.
  [[gnu::noinline]] void findRoot(Index j) {
    constexpr double epsilon = std::numeric_limits<double>::epsilon();
    constexpr int trustedSteps = 24, mostSteps = 400;
    bool isLast = j + 1 == d.size();
    measureFrom(origins[j] = j);
    double low = 0, high = isLast ? 2 * weights.sum() : gaps[j + 1], x = high / 2;
    for (int step = 0; step < mostSteps; ++step) {
      Terms left = addTerms(0, j + 1, x), right = addTerms(j + 1, d.size(), x);
      double value = 1 + left.sum + right.sum;
      if (std::abs(value) <= 4 * epsilon * (1 - left.sum + right.sum))
        break;
      if (step == 0 && !isLast && value < 0) {
        measureFrom(origins[j] = j + 1);
        x = -x;
        high = 0;
      }
      (value < 0 ? low : high) = x;
      double next = interpolate(j, x, left, right);
      if (std::abs(next - x) <= epsilon * std::abs(x))
        break;
      if (!(low < next && next < high) || (step > trustedSteps && step % 2 == 0))
        next = (low + high) / 2;
      if (next == low || next == high)
        break;
      x = next;
    }
    offsets[j] = x;
  }

  Array d, weights, exactZ, offsets;
  /// From the pole that was last measured from, to each.
  Array gaps;
  Vector<Index> origins;
  bool squares;
};

} // namespace tensorc
