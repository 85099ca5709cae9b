// A factorisation that suits each matrix's structure, and the solve with it.
//
// `aux` has 2n entries. For LU it starts with the pivots. For QR it has the original position of
// each column, and then the scales of the reflectors.
#pragma once

#include "Orthogonal.h"
#include "Triangular.h"

namespace tensorc {

enum class Structure : uint8_t { Diagonal, Lower, Upper, Cholesky, Lu, Qr };

template <typename T>
void factorPivotedQr(Matrix<T> &a, T *aux) {
  Index n = a.cols();
  if (a.size() == 0)
    return;
  T unit = normalize(a);
  Eigen::ColPivHouseholderQR<Matrix<T>> factors(a);
  a = factors.matrixQR();
  for (Index column = 0; column < n; ++column) {
    a.col(column).head(std::min(column + 1, a.rows())) *= unit;
    aux[column] = static_cast<T>(factors.colsPermutation().indices()[column]);
  }
  std::copy_n(factors.hCoeffs().data(), factors.hCoeffs().size(), aux + n);
}

template <typename T>
Structure factorByStructure(const Operands<T> &io) {
  RowMajor<T> a = io.copyTo(2, io.m, io.n);
  T *aux = io.get(3);
  Index n = a.cols();
  if (!isFinite(a)) {
    a.fill(std::numeric_limits<T>::quiet_NaN());
    return a.rows() == n ? Structure::Lu : Structure::Qr;
  }
  if (a.rows() != n) {
    Matrix<T> packed = io.read(0, io.m, io.n);
    factorPivotedQr(packed, aux);
    io.write(2, packed);
    return Structure::Qr;
  }
  bool isLower = true;
  bool isUpper = true;
  bool isSymmetric = true;
  for (Index j = 0; j < n && (isLower || isUpper || isSymmetric); ++j) {
    for (Index i = 0; i < j; ++i) {
      isLower &= a(i, j) == 0;
      isUpper &= a(j, i) == 0;
      isSymmetric &= a(i, j) == a(j, i);
    }
  }
  if (isLower || isUpper)
    return !isUpper ? Structure::Lower : !isLower ? Structure::Upper : Structure::Diagonal;
  if (isSymmetric) {
    if (factorCholesky(a) == 0)
      return Structure::Cholesky;
    io.copyTo(2, n, n);
  }
  Vector<int32_t> pivots(n);
  Lu<T>::factor(a, pivots.data());
  std::copy_n(pivots.data(), n, aux);
  return Structure::Lu;
}

template <typename T>
void factorize(const Operands<T> &io) {
  std::fill_n(io.get(3), 2 * io.n, 0);
  *io.template get<int32_t>(1) = static_cast<int32_t>(factorByStructure(io));
}

/// Replaces `b` with the least-norm solution of `r x = b`, for a wide `r` of full rank.
template <typename T>
void solveTrapezoid(const Matrix<T> &r, Matrix<T> &b) {
  Matrix<T> packed = r.transpose();
  T unit = normalize(packed);
  Vector<T> scales = factorQr(packed);
  solveTriangle<Eigen::Lower, T>(packed.transpose(), b);
  Matrix<T> x = Matrix<T>::Zero(r.cols(), b.cols());
  x.topRows(b.rows()) = b / unit;
  applyReflectors<T>(packed, scales, x);
  b = x;
}

/// Replaces `b` with the least-squares solution of least norm.
template <typename T>
bool solvePivotedQr(const Matrix<T> &packed, const T *aux, Matrix<T> &b) {
  Index m = packed.rows();
  Index n = packed.cols();
  Matrix<T> x = Matrix<T>::Zero(n, b.cols());
  if (!isFinite(packed) ||
      !std::all_of(aux, aux + n, [n](T place) { return place >= 0 && place < static_cast<T>(n); }))
    return false;
  T tolerance = std::numeric_limits<T>::epsilon() * static_cast<T>(std::max(m, n));
  Index rank = 0;
  while (rank < std::min(m, n) && std::abs(packed(rank, rank)) > tolerance * std::abs(packed(0, 0)))
    ++rank;
  Vector<T> scratch(b.cols());
  for (Index i = 0; i < rank; ++i)
    b.bottomRows(m - i).applyHouseholderOnTheLeft(packed.col(i).tail(m - i - 1), aux[n + i],
                                                  scratch.data());
  Matrix<T> y = b.topRows(rank);
  Matrix<T> r = packed.topRows(rank);
  r.template triangularView<Eigen::StrictlyLower>().setZero();
  if (rank == n)
    solveTriangle<Eigen::Upper>(r, y);
  else
    solveTrapezoid(r, y);
  for (Index i = 0; i < n; ++i)
    x.row(static_cast<Index>(aux[i])) = y.row(i);
  b = x;
  return true;
}

template <typename T>
bool solveByStructure(int32_t kind, const Matrix<T> &factors, const T *aux, Matrix<T> &b) {
  auto is = [kind](Structure structure) { return kind == static_cast<int32_t>(structure); };
  if (is(Structure::Qr))
    return solvePivotedQr(factors, aux, b);
  if (factors.rows() != factors.cols() || !isInvertibleTriangle(factors))
    return false;
  if (is(Structure::Diagonal)) {
    b.array().colwise() /= factors.diagonal().array();
  } else if (is(Structure::Lower)) {
    solveTriangle<Eigen::Lower>(factors, b);
  } else if (is(Structure::Upper)) {
    solveTriangle<Eigen::Upper>(factors, b);
  } else if (is(Structure::Cholesky)) {
    solveTriangle<Eigen::Lower>(factors, b);
    solveTriangle<Eigen::Upper, T>(factors.transpose(), b);
  } else {
    return is(Structure::Lu) && solveLu(factors, aux, b);
  }
  return true;
}

template <typename T>
void factorizedSolve(const Operands<T> &io) {
  Matrix<T> b = io.read(3, io.m, io.r);
  if (solveByStructure(*io.template get<int32_t>(0), io.read(1, io.m, io.n), io.get(2), b))
    io.write(4, b);
  else
    io.writeNan(4, io.n * io.r);
}

} // namespace tensorc
