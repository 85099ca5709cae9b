include "mlir/Pass/PassBase.td"

def ExpandOpsPass : Pass<"tensorc-expand-ops"> {
  let summary = "Rewrites sort, scan, scatter, find and suppress as loops over elements";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect"];
}
