// QR, the symmetric eigenproblem, and the SVD.
#pragma once

#include "Bidiagonal.h"
#include "Conquer.h"

namespace tensorc {

/// Multiplies `c` from the left by the product of the reflectors below the diagonal of `packed`. A
/// block of them is `I - V S V^T`, for a triangular `S`.
template <typename T>
[[gnu::noinline]] void applyReflectors(View<T> packed, const Vector<T> &scales, View<T> c) {
  constexpr Index blockWidth = 32;
  for (Index end = scales.size(); end > 0;) {
    Index first = (end - 1) / blockWidth * blockWidth, width = end - first;
    Matrix<T> vectors(c.rows - first, width), triangle = Matrix<T>::Zero(width, width);
    for (Index j = 0; j < width; ++j) {
      vectors.col(j).head(j + 1).setUnit(j);
      for (Index i = j + 1; i < vectors.rows(); ++i)
        vectors(i, j) = packed(first + i, first + j);
    }
    View<T> v = vectors, rows = c.block(first, 0, c.rows - first, c.columns);
    Matrix<T> overlaps = multiply(v.transpose(), v);
    for (Index j = 0; j < width; ++j) {
      triangle(j, j) = scales[first + j];
      for (Index k = 0; k < j; ++k)
        triangle.col(j) -= triangle.col(k) * (overlaps(k, j) * scales[first + j]);
    }
    Matrix<T> projected = multiply(v.transpose(), rows), scaled = multiply<T>(triangle, projected);
    Product<T>::add(rows, -1, v, scaled);
    end = first;
  }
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

/// The positions of `values` in ascending order, or in descending.
inline Vector<Index> rank(const Vector<double> &values, double direction) {
  Vector<Index> order(values.size());
  std::iota(order.data(), order.data() + order.size(), 0);
  std::sort(order.data(), order.data() + order.size(), [&](Index a, Index b) {
    return std::pair(values[a] * direction, a) < std::pair(values[b] * direction, b);
  });
  return order;
}

/// The identity, with the square of `vectors` that `order` picks the columns of at its top left.
template <typename T>
[[gnu::noinline]] Matrix<T> embed(const Matrix<T> &vectors, const Vector<Index> &order, Index rows,
                                  Index columns) {
  Matrix<T> whole = Matrix<T>::Zero(rows, columns);
  whole.diagonal().setOnes();
  for (Index j = 0; j < order.size(); ++j)
    whole.col(j).head(order.size()) = vectors.col(order[j]).head(order.size());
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
  Matrix<T> q = embed<T>({}, {}, io.m, io.r);
  applyReflectors<T>(a, scales, q);
  io.write(1, q);
  Matrix<T> r = a.topRows(io.r) * unit;
  r.template triangularView<Eigen::StrictlyLower>().setZero();
  io.write(2, r);
}

template <typename T>
void eigh(const Operands<T> &io) {
  Index n = io.m;
  Matrix<T> a = io.read(0, n, n);
  a.template triangularView<Eigen::StrictlyUpper>().setZero();
  bool isValid = isFinite(a);
  *io.template get<int32_t>(3) = isValid ? 0 : generalFailure;
  if (!isValid || n == 0) {
    io.writeNan(1, n);
    io.writeNan(2, n * n);
    return;
  }
  T unit = normalize(a);
  Vector<T> scales(n - 1);
  Eigen::internal::tridiagonalization_inplace(a, scales);
  Vector<double> d = a.diagonal().template cast<double>();
  Vector<double> e = a.diagonal(-1).template cast<double>();
  Matrix<T> q = embed<T>({}, {}, n, n);
  conquerTridiagonal(d, e, q, 0, n);
  Vector<Index> order = rank(d, 1);
  for (Index i = 0; i < n; ++i)
    io.get(1)[i] = static_cast<T>(d[order[i]]) * unit;
  q = embed(q, order, n, n);
  applyReflectors(View<T>(a).block(1, 0, n - 1, n - 1), scales, View<T>(q).block(1, 0, n - 1, n));
  io.write(2, q);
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
      *u = embed<T>({}, {}, m, uColumns);
    return true;
  }
  T unit = normalize(a);
  Eigen::internal::UpperBidiagonalization<Matrix<T>> reduction(a);
  auto band = reduction.bidiagonal();
  Bidiagonal bidiagonal(n);
  for (Index i = 0; i < n; ++i) {
    bidiagonal.d[i] = band.diagonal()[i];
    bidiagonal.e[i] = i + 1 < n ? band.template diagonal<1>()[i] : 0;
  }
  if (u) {
    *u = embed<T>({}, {}, n, n);
    *v = embed<T>({}, {}, n + 1, n + 1);
    conquerBidiagonal(bidiagonal.d, bidiagonal.e, *u, *v, 0, n);
  } else if (!bidiagonal.diagonalize(std::numeric_limits<T>::epsilon())) {
    return false;
  }
  Vector<Index> order = rank(bidiagonal.d, -1);
  for (Index i = 0; i < n; ++i)
    values[i] = static_cast<T>(bidiagonal.d[order[i]]) * unit;
  if (!u)
    return true;

  // The reflectors of the two sides lie below and above the diagonal, and their scales on the band.
  a = reduction.householder();
  *u = embed(*u, order, m, uColumns);
  applyReflectors<T>(a, a.diagonal(), *u);
  *v = embed(*v, order, n, n);
  applyReflectors<T>(View<T>(a).block(0, 1, n - 1, n - 1).transpose(), a.diagonal(1),
                     View<T>(*v).block(1, 0, n - 1, n));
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
