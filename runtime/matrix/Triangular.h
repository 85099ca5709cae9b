// LU, Cholesky, and solves with triangles.
#pragma once

#include "Elimination.h"

namespace tensorc {

/// Solves in place with the triangle `Mode` of the first columns of `a`.
template <unsigned Mode, typename T>
[[gnu::noinline]] void solveTriangle(const Matrix<T> &a, Matrix<T> &b) {
  if (b.size() != 0)
    a.topLeftCorner(b.rows(), b.rows()).template triangularView<Mode>().solveInPlace(b);
}

template <typename T>
bool isInvertibleTriangle(const Matrix<T> &a) {
  return isFinite(a) && (a.diagonal().array() != 0).all();
}

/// `pivots` count from 1.
template <typename T, typename Pivot>
void swapRows(Matrix<T> &a, const Pivot *pivots, Index count) {
  for (Index column = 0; column < a.cols(); ++column)
    for (Index row = 0; row < count; ++row)
      std::swap(a(row, column), a(static_cast<Index>(pivots[row]) - 1, column));
}

/// Returns whether the factors and pivots are those of an invertible matrix.
template <typename T, typename Pivot>
bool solveLu(const Matrix<T> &lu, const Pivot *pivots, Matrix<T> &b) {
  Index n = lu.rows();
  if (!isInvertibleTriangle(lu) || !std::all_of(pivots, pivots + n, [n](Pivot p) {
        return p >= 1 && p <= static_cast<Pivot>(n);
      }))
    return false;
  swapRows(b, pivots, n);
  solveTriangle<Eigen::UnitLower>(lu, b);
  solveTriangle<Eigen::Upper>(lu, b);
  return true;
}

/// Factors the lower triangle in place, and returns the order of the first leading minor that is
/// not positive, or 0.
template <typename T>
[[gnu::noinline]] int32_t factorCholesky(RowMajor<T> a) {
  auto clearUpper = [&] {
    for (Index row = 0; row < a.rows(); ++row)
      a.row(row).tail(a.cols() - row - 1).setZero();
  };
  clearUpper();
  if (!isFinite(a))
    return generalFailure;
  Index failed = factorLowerTriangle<T>(a);
  clearUpper();
  return static_cast<int32_t>(failed);
}

/// Writes `result` to `operand` if `isValid`, and NaN otherwise.
template <typename T>
void writeIf(bool isValid, const Operands<T> &io, size_t operand, const Matrix<T> &result) {
  if (isValid)
    io.write(operand, result);
  else
    io.writeNan(operand, result.size());
}

template <typename T>
void lu(const Operands<T> &io) {
  RowMajor<T> a = io.copyTo(1, io.m, io.n);
  auto *pivots = io.template get<int32_t>(2);
  for (int32_t i = 0; i < std::min(io.m, io.n); ++i)
    pivots[i] = i + 1;
  bool isValid = isFinite(a);
  *io.template get<int32_t>(3) = isValid ? Lu<T>::factor(a, pivots) : generalFailure;
  if (!isValid)
    io.writeNan(1, a.size());
}

template <typename T>
void luSolve(const Operands<T> &io) {
  Matrix<T> b = io.read(2, io.m, io.r);
  writeIf(solveLu(io.read(0, io.m, io.m), io.template get<int32_t>(1), b), io, 3, b);
}

template <typename T>
void cholesky(const Operands<T> &io) {
  int32_t info = *io.template get<int32_t>(2) = factorCholesky(io.copyTo(1, io.m, io.m));
  if (info != 0)
    io.writeNan(1, io.m * io.m);
}

template <unsigned Mode, typename T>
void triangularSolve(const Operands<T> &io) {
  Matrix<T> a = io.read(0, io.m, io.m);
  Matrix<T> b = io.read(1, io.m, io.r);
  constexpr unsigned unread = Mode == Eigen::Lower ? Eigen::StrictlyUpper : Eigen::StrictlyLower;
  a.template triangularView<unread>().setZero();
  solveTriangle<Mode>(a, b);
  writeIf(isInvertibleTriangle(a), io, 2, b);
}

} // namespace tensorc
