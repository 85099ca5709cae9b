// The singular values of an upper bidiagonal matrix, by Golub and Kahan's implicitly shifted QR
// iteration.
#pragma once

#include "Operands.h"

namespace tensorc {

class Bidiagonal {
public:
  explicit Bidiagonal(Index n) : d(n), e(n) {}

  /// Leaves the singular values in `d`, in any order. Returns whether the iteration converged to
  /// within `epsilon`, which takes two or three steps for each value.
  bool diagonalize(double epsilon) {
    double norm = std::max(d.cwiseAbs().maxCoeff(), e.cwiseAbs().maxCoeff());
    double negligible = norm * epsilon / 2;
    Index stepsLeft = 30 * d.size();
    for (Index last = d.size() - 1; last > 0;) {
      // The block from `first` to `last` has nothing negligible but perhaps its last value.
      Index first = last;
      while (first > 0 && std::abs(e[first - 1]) > negligible &&
             std::abs(d[first - 1]) > negligible)
        --first;
      if (first > 0 && std::abs(e[first - 1]) > negligible)
        clearRow(first - 1, last);
      if (first > 0)
        e[first - 1] = 0;
      if (first == last)
        --last;
      else if (stepsLeft-- > 0)
        step(first, last);
      else
        return false;
    }
    d = d.cwiseAbs();
    return true;
  }

  /// The diagonal, and the entries above it followed by a zero.
  Vector<double> d, e;

private:
  struct Rotation {
    /// The rotation that takes (a, b) to (length, 0).
    Rotation(double a, double b)
        : length(std::hypot(a, b)), c(length > 0 ? a / length : 1), s(length > 0 ? b / length : 0) {
    }

    void apply(double &x, double &y) const {
      double rotated = c * x + s * y;
      y = c * y - s * x;
      x = rotated;
    }

    double length, c, s;
  };

  /// Where `d[row]` is negligible, rotates the rest of its row away, which splits the matrix.
  void clearRow(Index row, Index last) {
    d[row] = 0;
    double stray = e[row];
    for (Index i = row + 1; i <= last; ++i) {
      Rotation rotation(d[i], stray);
      d[i] = rotation.length;
      stray = 0;
      rotation.apply(e[i], stray);
    }
  }

  /// Wilkinson's shift: the eigenvalue of the last 2x2 block of B^T B nearer to its last entry.
  double getShift(Index first, Index last) const {
    double above = last - 1 > first ? e[last - 2] : 0;
    double a = d[last - 1] * d[last - 1] + above * above;
    double b = d[last - 1] * e[last - 1];
    double c = d[last] * d[last] + e[last - 1] * e[last - 1];
    double gap = (a - c) / 2;
    return c - b * b / (gap + std::copysign(std::hypot(gap, b), gap));
  }

  /// Makes a bulge at the top of the block, and chases it off the bottom.
  void step(Index first, Index last) {
    double pivot = d[first] * d[first] - getShift(first, last);
    double bulge = d[first] * e[first];
    for (Index i = first; i < last; ++i) {
      Rotation right(pivot, bulge);
      if (i > first)
        e[i - 1] = right.length;
      bulge = 0;
      right.apply(d[i], e[i]);
      right.apply(bulge, d[i + 1]);

      Rotation left(d[i], bulge);
      d[i] = left.length;
      bulge = 0;
      left.apply(e[i], d[i + 1]);
      left.apply(bulge, e[i + 1]);
      pivot = e[i];
    }
  }
};

} // namespace tensorc
