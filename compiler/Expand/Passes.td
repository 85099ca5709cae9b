include "mlir/Pass/PassBase.td"

def ExpandOpsPass : Pass<"tensorc-expand-ops"> {
  let summary = "Rewrites sort, scan, scatter, find and suppress as loops over elements";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect"];
}

def NormalizeInputPass : Pass<"tensorc-normalize-input"> {
  let summary = "Brings hand-written MLIR to the ops that the importers give, or refuses it";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect", "::tensorc::TensorcDialect"];
}
