include "mlir/Pass/PassBase.td"

def FoldConstantsPass : Pass<"tensorc-fold-constants", "::mlir::ModuleOp"> {
  let summary = "Computes at compile time the tensors that depend on constants alone";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}
