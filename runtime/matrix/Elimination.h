// LU and Cholesky, in place. Each halves its columns down to a narrow strip, so that nearly all of
// its arithmetic is in products.
#pragma once

#include "Product.h"

namespace tensorc {

constexpr Index stripWidth = 8;

/// About half, in whole strips.
inline Index getFirstHalf(Index size) {
  return (size / 2 + stripWidth - 1) / stripWidth * stripWidth;
}

/// Solves for a few columns of `b` at a time, one in each lane.
template <typename T>
void solveStrip(View<T> lower, bool isUnit, View<T> b) {
  constexpr Index lanes = Product<T>::tileRows;
  using Lanes [[clang::ext_vector_type(lanes)]] = T;
  for (Index first = 0; first < b.columns; first += lanes) {
    Index width = std::min(b.columns - first, lanes);
    bool isDense = width == lanes && b.columnStride == 1;
    T x[stripWidth][lanes] = {};
    for (Index j = 0; !isDense && j < width; ++j) {
#pragma clang loop vectorize(disable)
      for (Index i = 0; i < b.rows; ++i)
        x[i][j] = b(i, first + j);
    }
    auto getRow = [&](Index i) { return isDense ? &b(i, first) : x[i]; };
    for (Index i = 0; i < b.rows; ++i) {
      Lanes row;
      std::memcpy(&row, getRow(i), sizeof row);
      for (Index k = 0; k < i; ++k) {
        Lanes earlier;
        std::memcpy(&earlier, getRow(k), sizeof earlier);
        row -= earlier * lower(i, k);
      }
      if (!isUnit)
        row /= lower(i, i);
      std::memcpy(getRow(i), &row, sizeof row);
    }
    for (Index j = 0; !isDense && j < width; ++j) {
#pragma clang loop vectorize(disable)
      for (Index i = 0; i < b.rows; ++i)
        b(i, first + j) = x[i][j];
    }
  }
}

/// Replaces `b` with the solution of `lower x = b`. With `isUnit`, the diagonal is taken for ones.
template <typename T>
[[gnu::noinline]] void solveLower(View<T> lower, bool isUnit, View<T> b) {
  if (b.rows <= stripWidth)
    return solveStrip(lower, isUnit, b);
  Index half = getFirstHalf(b.rows), rest = b.rows - half;
  View<T> top = b.block(0, 0, half, b.columns), bottom = b.block(half, 0, rest, b.columns);
  solveLower(lower, isUnit, top);
  Product<T>::add(bottom, -1, lower.block(half, 0, rest, half), top);
  solveLower(lower.block(half, half, rest, rest), isUnit, bottom);
}

/// LU with partial pivoting.
template <typename T>
class Lu {
public:
  /// Returns the position of the first zero pivot, or 0. That and the pivots count from 1.
  static int32_t factor(RowMajor<T> a, int32_t *pivots) {
    Lu lu(a, pivots);
    Index k = std::min(a.rows(), a.cols());
    lu.factorColumns(0, k);
    solveLower(lu.a, /*isUnit=*/true, lu.a.block(0, k, k, a.cols() - k));
    return lu.zeroPivot;
  }

private:
  Lu(View<T> a, int32_t *pivots) : a(a), pivots(pivots) {}

  [[gnu::noinline]] void factorColumns(Index first, Index count) {
    if (count <= stripWidth)
      return factorStrip(first, count);
    Index half = getFirstHalf(count), next = first + half, below = a.rows - next;
    factorColumns(first, half);
    View<T> right = a.block(first, next, half, count - half);
    solveLower(a.block(first, first, half, half), /*isUnit=*/true, right);
    Product<T>::add(a.block(next, next, below, count - half), -1, a.block(next, first, below, half),
                    right);
    factorColumns(next, count - half);
  }

  /// Works on a copy whose columns are contiguous, and swaps whole rows of the matrix as it goes.
  [[gnu::noinline]] void factorStrip(Index first, Index count) {
    Index height = a.rows - first;
    auto place = RowMajor<T>(a.data, a.rows, a.columns).block(first, first, height, count);
    Matrix<T> strip(height, count);
    strip.transpose() = place.transpose();
    for (Index j = 0; j < count; ++j) {
      T largest = strip.col(j).tail(height - j).cwiseAbs().maxCoeff();
      Index pivot = j;
      while (pivot + 1 < height && std::abs(strip(pivot, j)) < largest)
        ++pivot;
      pivots[first + j] = static_cast<int32_t>(first + pivot + 1);
      if (pivot != j) {
        strip.row(j).swap(strip.row(pivot));
        std::swap_ranges(&a(first + j, 0), &a(first + j, 0) + a.columns, &a(first + pivot, 0));
      }
      if (largest == 0) {
        zeroPivot = zeroPivot ? zeroPivot : static_cast<int32_t>(first + j + 1);
        continue;
      }
      auto multipliers = strip.col(j).tail(height - j - 1);
      multipliers /= T(strip(j, j));
      for (Index later = j + 1; later < count; ++later)
        strip.col(later).tail(height - j - 1) -= multipliers * T(strip(j, later));
    }
    place = strip;
  }

  View<T> a;
  int32_t *pivots;
  int32_t zeroPivot = 0;
};

/// `c -= a a^T` in the lower triangle, and in some of the upper one.
template <typename T>
[[gnu::noinline]] void subtractSquare(View<T> c, View<T> a) {
  constexpr Index wholeLimit = 48;
  Index half = c.rows <= wholeLimit ? 0 : getFirstHalf(c.rows), rest = c.rows - half;
  if (half == 0)
    return Product<T>::add(c, -1, a, a.transpose());
  View<T> top = a.block(0, 0, half, a.columns), bottom = a.block(half, 0, rest, a.columns);
  subtractSquare(c.block(0, 0, half, half), top);
  Product<T>::add(c.block(half, 0, rest, half), -1, bottom, top.transpose());
  subtractSquare(c.block(half, half, rest, rest), bottom);
}

/// Factors the lower triangle, and spoils the upper one. Returns the order of the first leading
/// minor that is not positive, or 0.
template <typename T>
[[gnu::noinline]] Index factorLowerTriangle(View<T> a) {
  if (a.rows <= stripWidth) {
    for (Index i = 0; i < a.rows; ++i) {
      for (Index j = 0; j <= i; ++j) {
        T left = a(i, j);
        for (Index k = 0; k < j; ++k)
          left -= a(i, k) * a(j, k);
        if (j == i && !(left > 0))
          return i + 1;
        a(i, j) = j == i ? std::sqrt(left) : left / a(j, j);
      }
    }
    return 0;
  }
  Index half = getFirstHalf(a.rows), rest = a.rows - half;
  if (Index failed = factorLowerTriangle(a.block(0, 0, half, half)))
    return failed;
  View<T> below = a.block(half, 0, rest, half), corner = a.block(half, half, rest, rest);
  solveLower(a, /*isUnit=*/false, below.transpose());
  subtractSquare(corner, below);
  Index failed = factorLowerTriangle(corner);
  return failed ? half + failed : 0;
}

} // namespace tensorc
