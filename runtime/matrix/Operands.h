// The matrices that a routine is called with, and the conventions that all routines share.
#pragma once

#include "Workspace.h"
#include "tensorc/abi.h"

#include <array>

namespace tensorc {

using Eigen::Index;

/// Most routines work on copies in Eigen's own order, for which it has its fastest code.
template <typename T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <typename T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
template <typename T>
using RowMajor = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

/// The inputs and then the outputs of one problem, which are row-major.
template <typename T>
struct Operands : tensorc_matrix_problem {
  std::array<void *, TENSORC_MATRIX_OPERANDS> data;

  template <typename Element = T>
  Element *get(size_t operand) const {
    return static_cast<Element *>(data[operand]) + offsets[operand];
  }

  [[gnu::noinline]] Matrix<T> read(size_t operand, Index rows, Index columns) const {
    Matrix<T> matrix(rows, columns);
    transpose(get(operand), matrix.data(), rows, columns);
    return matrix;
  }

  [[gnu::noinline]] void write(size_t operand, const Matrix<T> &matrix) const {
    transpose(matrix.data(), get(operand), matrix.cols(), matrix.rows());
  }

  /// Copies the first operand to `output`, to be worked on there.
  RowMajor<T> copyTo(size_t output, Index rows, Index columns) const {
    std::copy_n(get(0), rows * columns, get(output));
    return {get(output), rows, columns};
  }

  void writeNan(size_t operand, Index count) const {
    std::fill_n(get(operand), count, std::numeric_limits<T>::quiet_NaN());
  }

private:
  /// A strip of rows at a time, so that each cache line is visited once.
  static void transpose(const T *from, T *to, Index rows, Index columns) {
    constexpr Index strip = 8;
    for (Index first = 0; first < rows; first += strip)
      for (Index column = 0; column < columns; ++column)
        for (Index row = first; row < std::min(first + strip, rows); ++row)
          to[column * rows + row] = from[row * columns + column];
  }
};

/// The `info` of a matrix that is not finite, or whose iteration does not converge.
constexpr int32_t generalFailure = 1;

template <typename Dense>
[[gnu::noinline]] bool isFinite(const Dense &a) {
  return (a * 0).sum() == 0;
}

/// Divides `a` by a power of two near its largest entry, so that sums of squares neither overflow
/// nor vanish. Returns that power.
template <typename T>
[[gnu::noinline]] T normalize(Matrix<T> &a) {
  T largest = a.size() ? a.cwiseAbs().maxCoeff() : 0;
  if (largest == 0)
    return 1;
  int exponent = 0;
  std::frexp(largest, &exponent);
  T unit = std::ldexp(T(1), exponent - 1);
  a /= unit;
  return unit;
}

} // namespace tensorc
