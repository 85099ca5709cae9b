include "mlir/Pass/PassBase.td"

def LowerMatricesPass : Pass<"tensorc-lower-matrices", "::mlir::ModuleOp"> {
  let summary = "Replaces each tensorc.matrix with the launch of a kernel";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect", "::mlir::vector::VectorDialect"];
}
