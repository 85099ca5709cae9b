// Factorisations and solves of small matrices, unrolled into arithmetic on vectors that hold one
// problem in each lane. What a scalar code would decide by a branch is a select, and no lane's
// result depends on another lane.
#pragma once

#include "compiler/Dialect/Ops.h"
#include "compiler/Support/Formula.h"

namespace tensorc {

/// A matrix, a vector as one column, or a single number.
struct UnrolledMatrix {
  UnrolledMatrix(int64_t rows, int64_t columns, Formula fill)
      : rows(rows), columns(columns), entries(rows * columns, fill) {}
  static UnrolledMatrix identity(int64_t rows, int64_t columns, Formula like);

  Formula &operator()(int64_t row, int64_t column = 0) { return entries[row * columns + column]; }
  Formula operator()(int64_t row, int64_t column = 0) const {
    return entries[row * columns + column];
  }
  UnrolledMatrix transposed() const;

  int64_t rows;
  int64_t columns;
  /// In row-major order.
  std::vector<Formula> entries;
};

using UnrolledMatrices = std::vector<UnrolledMatrix>;

/// The outputs of any routine but `factorize` and its solve. `r` and `s` are as the op describes.
UnrolledMatrices unrollRoutine(Routine routine, const UnrolledMatrices &inputs, int64_t r,
                               int64_t s);

} // namespace tensorc
