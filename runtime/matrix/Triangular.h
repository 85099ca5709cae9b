// LU, Cholesky, and solves with triangles.
#pragma once

#include "Operands.h"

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

/// Factors in place, and returns the position of the first zero pivot, counting from 1, or 0.
template <typename T>
[[gnu::noinline]] int32_t factorLu(Matrix<T> &a, int32_t *pivots) {
  Index k = std::min(a.rows(), a.cols());
  if (k == 0)
    return 0;
  // Eigen's public class takes only square matrices, and hides the swaps and the zero pivot.
  int32_t swapCount = 0;
  Index zeroPivot = Eigen::internal::partial_lu_impl<T, Eigen::ColMajor, int32_t>::blocked_lu(
      a.rows(), k, a.data(), a.rows(), pivots, swapCount);
  for (Index i = 0; i < k; ++i)
    ++pivots[i];
  Matrix<T> rest = a.rightCols(a.cols() - k);
  swapRows(rest, pivots, k);
  solveTriangle<Eigen::UnitLower>(a, rest);
  std::copy_n(rest.data(), rest.size(), a.data() + a.rows() * k);
  return static_cast<int32_t>(zeroPivot + 1);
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
[[gnu::noinline]] int32_t factorCholesky(Matrix<T> &a) {
  a.template triangularView<Eigen::StrictlyUpper>().setZero();
  if (!isFinite(a))
    return generalFailure;
  Index failed = Eigen::internal::llt_inplace<T, Eigen::Lower>::blocked(a);
  // Only an indefinite matrix overflows, and Eigen lets the NaN that follows pass.
  for (Index i = 0; i < (failed < 0 ? a.rows() : failed); ++i)
    if (!(a(i, i) > 0))
      failed = i;
  return static_cast<int32_t>(failed + 1);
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
  Matrix<T> a = io.read(0, io.m, io.n);
  auto *pivots = io.template get<int32_t>(2);
  for (int32_t i = 0; i < std::min(io.m, io.n); ++i)
    pivots[i] = i + 1;
  bool isValid = isFinite(a);
  *io.template get<int32_t>(3) = isValid ? factorLu(a, pivots) : generalFailure;
  writeIf(isValid, io, 1, a);
}

template <typename T>
void luSolve(const Operands<T> &io) {
  Matrix<T> b = io.read(2, io.m, io.r);
  writeIf(solveLu(io.read(0, io.m, io.m), io.template get<int32_t>(1), b), io, 3, b);
}

template <typename T>
void cholesky(const Operands<T> &io) {
  Matrix<T> a = io.read(0, io.m, io.m);
  int32_t info = *io.template get<int32_t>(2) = factorCholesky(a);
  writeIf(info == 0, io, 1, a);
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
