// Factorisations and solves, with NumPy's conventions. docs/linalg.md defines each one.
//
// Matrices are the last two axes of f32 or f64 tensors, and leading axes broadcast. A right-hand
// side of rank 1 is a vector. Results come in the order of that page, with `info` last.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

FailureOr<Tensors> factorLu(Builder &b, const Tensor &a);
FailureOr<Tensors> factorCholesky(Builder &b, const Tensor &a, bool upper);
FailureOr<Tensors> factorQr(Builder &b, const Tensor &a, bool complete);
FailureOr<Tensors> factorSvd(Builder &b, const Tensor &a, bool fullMatrices);
FailureOr<Tensors> factorEigh(Builder &b, const Tensor &a, bool upper);
/// Picks a factorisation for each matrix by its structure.
FailureOr<Tensors> factorByStructure(Builder &b, const Tensor &a);
FailureOr<Tensor> singularValues(Builder &b, const Tensor &a);

struct TriangleOptions {
  bool upper = false;
  /// Solves with the transpose of that triangle.
  bool transpose = false;
  bool unitDiagonal = false;
};
FailureOr<Tensor> solveTriangular(Builder &b, const Tensor &a, const Tensor &rhs,
                                  const TriangleOptions &options);
FailureOr<Tensor> solveWithCholesky(Builder &b, const Tensor &factor, const Tensor &rhs,
                                    bool upper);
FailureOr<Tensor> solveWithLu(Builder &b, const Tensor &lu, const Tensor &pivots,
                              const Tensor &rhs);
FailureOr<Tensor> solveWithQr(Builder &b, const Tensor &q, const Tensor &r, const Tensor &rhs);
/// `factors` are the results of `factorByStructure`.
FailureOr<Tensor> solveWithFactors(Builder &b, ArrayRef<Tensor> factors, const Tensor &rhs);
FailureOr<Tensors> solve(Builder &b, const Tensor &a, const Tensor &rhs);

/// In these, singular values up to `rcond` times the largest count as zero. `svd` is U, S and Vh.
FailureOr<Tensor> solveWithSvd(Builder &b, ArrayRef<Tensor> svd, const Tensor &rhs,
                               std::optional<double> rcond);
FailureOr<Tensor> solveLeastSquares(Builder &b, const Tensor &a, const Tensor &rhs,
                                    std::optional<double> rcond);
FailureOr<Tensors> pseudoInvert(Builder &b, const Tensor &a, std::optional<double> rcond);

/// These three also take 16-bit floats, and compute in f32.
FailureOr<Tensors> invert(Builder &b, const Tensor &a);
FailureOr<Tensor> determinant(Builder &b, const Tensor &a);
/// The sign of the determinant, and the logarithm of its magnitude.
FailureOr<Tensors> logDeterminant(Builder &b, const Tensor &a);

/// `axis` is one of the broadcast operands, and may count from the end.
FailureOr<Tensor> cross(Builder &b, const Tensor &lhs, const Tensor &rhs, int64_t axis);

} // namespace tensorc
