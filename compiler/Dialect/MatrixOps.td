// Dense linear algebra.

include "compiler/Dialect/Base.td"

def Tensorc_MatrixOp : Tensorc_Op<"matrix", [
    Pure, AttrSizedOperandSegments, DestinationStyleOpInterface]> {
  let summary = "Factors, or solves with, each matrix of a batch";
  let description = [{
    Every output has the same leading batch axes. An input has them too, or has none and is shared
    by all the problems. The outputs give only shapes. With `k = min(m, n)`, the last axes are:

    | Routine | Inputs | Outputs |
    |---|---|---|
    | `lu` | A[m,n] | LU[m,n], pivots[k], info |
    | `lu_solve` | LU[m,m], pivots[m], B[m,r] | X[m,r] |
    | `cholesky` | A[m,m] | L[m,m], info |
    | `solve_lower`, `solve_upper` | A[m,m], B[m,r] | X[m,r] |
    | `qr` | A[m,n] | Q[m,r], R[r,n], where r is k or m |
    | `svd` | A[m,n] | U[m,r], S[k], Vh[s,n], info, where (r,s) is (k,k) or (m,n) |
    | `svdvals` | A[m,n] | S[k] |
    | `eigh` | A[m,m] | W[m], V[m,m], info |
    | `factorize` | A[m,n] | kind, factors[m,n], aux[2n] |
    | `factorized_solve` | kind, factors[m,n], aux[2n], B[m,r] | X[n,r] |

    Pivots, info and kind are `i32`, and the rest are all `f32` or all `f64`. `cholesky` and `eigh`
    read the lower triangle. A problem that fails gives NaN, as docs/linalg.md says.

    ```mlir
    %l, %info = tensorc.matrix cholesky ins(%a : tensor<?x3x3xf32>)
                  outs(%e, %f : tensor<?x3x3xf32>, tensor<?xi32>) -> tensor<?x3x3xf32>, tensor<?xi32>
    ```
  }];
  let arguments = (ins Tensorc_Routine:$routine, Variadic<AnyRankedTensor>:$inputs,
                       Variadic<AnyRankedTensor>:$outputs);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $routine `ins` `(` $inputs `:` type($inputs) `)` `outs` `(` $outputs `:` type($outputs) `)`
    attr-dict `->` type($results)
  }];
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getOutputsMutable(); }
    /// A letter for each of an operand's last axes, as in the table; `a` stands for 2n.
    ::llvm::StringRef getProblemAxes(::mlir::OpOperand &operand);
    /// How many batch axes an operand has.
    int64_t getBatchRank(::mlir::OpOperand &operand);
    /// The type of the matrices' entries.
    ::mlir::Type getEntryType();
  }];
  let hasVerifier = 1;
}
