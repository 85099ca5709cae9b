include "mlir/Pass/PassBase.td"

def LowerMatricesPass : Pass<"tensorc-lower-matrices", "::mlir::ModuleOp"> {
  let summary = "Replaces each tensorc.matrix with the launch of a kernel";
  let description = [{
    Small matrices of static size get generated code, with one matrix in each lane. The others call
    the blocked routines of `runtime/matrix`.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect", "::mlir::vector::VectorDialect"];
}
