include "mlir/Pass/PassBase.td"

def LowerBatchPass : Pass<"tensorc-lower-batch", "::mlir::ModuleOp"> {
  let summary = "Replace each tensorc.batch with ops that compute all its examples at once";
  let description = [{
    Needs each callee on tensors. An op gains the axis of the examples only if its result differs
    between them. No `tensorc.batch` is left.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect", "::tensorc::TensorcDialect"];
}
