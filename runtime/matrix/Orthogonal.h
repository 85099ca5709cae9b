// QR, the symmetric eigenproblem, and the SVD.
#pragma once

#include "Bidiagonal.h"
#include "Operands.h"

namespace tensorc {

/// Multiplies `c` from the left by the product of the reflectors below the diagonal of `packed`.
template <typename T>
[[gnu::noinline]] void applyReflectors(const Matrix<T> &packed, const Vector<T> &scales,
                                       Matrix<T> &c) {
  if (scales.size() != 0 && c.size() != 0)
    Eigen::householderSequence(packed, scales).applyThisOnTheLeft(c);
}

/// Factors in place, and returns the scales of the reflectors.
template <typename T>
[[gnu::noinline]] Vector<T> factorQr(Matrix<T> &a) {
  if (a.size() == 0)
    return {};
  Eigen::HouseholderQR<Matrix<T>> factors(a);
  a = factors.matrixQR();
  return factors.hCoeffs();
}

/// The identity, with `corner` in its place at the top left.
template <typename T>
[[gnu::noinline]] Matrix<T> embed(const Matrix<T> &corner, Index rows, Index columns) {
  Matrix<T> whole = Matrix<T>::Identity(rows, columns);
  whole.topLeftCorner(corner.rows(), corner.cols()) = corner;
  return whole;
}

template <typename T>
void qr(const Operands<T> &io) {
  Matrix<T> a = io.read(0, io.m, io.n);
  if (!isFinite(a)) {
    io.writeNan(1, io.m * io.r);
    io.writeNan(2, io.r * io.n);
    return;
  }
  T unit = normalize(a);
  Vector<T> scales = factorQr(a);
  Matrix<T> q = embed<T>({}, io.m, io.r);
  applyReflectors(a, scales, q);
  io.write(1, q);
  Matrix<T> r = a.topRows(io.r) * unit;
  r.template triangularView<Eigen::StrictlyLower>().setZero();
  io.write(2, r);
}

template <typename T>
void eigh(const Operands<T> &io) {
  Matrix<T> a = io.read(0, io.m, io.m);
  a.template triangularView<Eigen::StrictlyUpper>().setZero();
  int32_t &info = *io.template get<int32_t>(3) = 0;
  if (io.m == 0)
    return;
  Eigen::SelfAdjointEigenSolver<Matrix<T>> solver;
  if (isFinite(a) && solver.compute(a).info() == Eigen::Success) {
    std::copy_n(solver.eigenvalues().data(), io.m, io.get(1));
    io.write(2, solver.eigenvectors());
    return;
  }
  info = generalFailure;
  io.writeNan(1, io.m);
  io.writeNan(2, io.m * io.m);
}

/// The SVD of `a`, which is not wide. `u` gets `uColumns` columns. Without `u` and `v`, only the
/// values are computed. Returns whether that succeeded.
template <typename T>
bool decompose(Matrix<T> &a, T *values, Matrix<T> *u, Index uColumns, Matrix<T> *v) {
  Index m = a.rows();
  Index n = a.cols();
  if (!isFinite(a))
    return false;
  if (n == 0) {
    if (u)
      *u = embed<T>({}, m, uColumns);
    return true;
  }
  T unit = normalize(a);
  Eigen::internal::UpperBidiagonalization<Matrix<T>> reduction(a);
  auto band = reduction.bidiagonal();
  Bidiagonal<T> bidiagonal(n, u != nullptr);
  for (Index i = 0; i < n; ++i) {
    bidiagonal.d[i] = band.diagonal()[i];
    bidiagonal.e[i] = i + 1 < n ? band.template diagonal<1>()[i] : 0;
  }
  if (!bidiagonal.diagonalize())
    return false;
  for (Index i = 0; i < n; ++i)
    values[i] = static_cast<T>(bidiagonal.d[i]) * unit;
  if (!u)
    return true;

  // The reflectors of the two sides lie below and above the diagonal, and their scales on the band.
  const Matrix<T> &packed = reduction.householder();
  *u = embed(bidiagonal.u, m, uColumns);
  applyReflectors<T>(packed, packed.diagonal(), *u);
  Matrix<T> right = packed.topRightCorner(n - 1, n - 1).transpose();
  Matrix<T> lowerRows = bidiagonal.v.bottomRows(n - 1);
  applyReflectors<T>(right, right.diagonal(), lowerRows);
  *v = bidiagonal.v;
  v->bottomRows(n - 1) = lowerRows;
  return true;
}

/// The operand, or its transpose if it is wide.
template <typename T>
Matrix<T> readTall(const Operands<T> &io) {
  if (io.m >= io.n)
    return io.read(0, io.m, io.n);
  Matrix<T> transposed(io.n, io.m);
  std::copy_n(io.get(0), transposed.size(), transposed.data());
  return transposed;
}

template <typename T>
void svd(const Operands<T> &io) {
  Matrix<T> a = readTall(io);
  Matrix<T> u;
  Matrix<T> v;
  bool isValid =
      io.m >= io.n ? decompose(a, io.get(2), &u, io.r, &v) : decompose(a, io.get(2), &v, io.s, &u);
  *io.template get<int32_t>(4) = isValid ? 0 : generalFailure;
  if (isValid) {
    io.write(1, u);
    std::copy_n(v.data(), v.size(), io.get(3));
    return;
  }
  io.writeNan(1, io.m * io.r);
  io.writeNan(2, a.cols());
  io.writeNan(3, io.s * io.n);
}

template <typename T>
void svdvals(const Operands<T> &io) {
  Matrix<T> a = readTall(io);
  if (!decompose<T>(a, io.get(1), nullptr, 0, nullptr))
    io.writeNan(1, a.cols());
}

} // namespace tensorc
