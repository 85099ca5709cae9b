include "mlir/Pass/PassBase.td"

def ExpandOpsPass : Pass<"tensorc-expand-ops"> {
  let summary = "Rewrites a find as a loop, and widens the keys of a sort";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def ReserveStacksPass : Pass<"tensorc-reserve-stacks"> {
  let summary = "Gives a tensor that a loop appends to room that doubles";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"];
}

def LowerSequentialPass : Pass<"tensorc-lower-sequential", "::mlir::ModuleOp"> {
  let summary = "Replaces sort, scan, scatter and suppress with launches of kernels";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect"];
}

def NormalizeInputPass : Pass<"tensorc-normalize-input"> {
  let summary = "Brings hand-written MLIR to the ops that the importers give, or refuses it";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect", "::tensorc::TensorcDialect"];
}
