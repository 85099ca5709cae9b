include "mlir/Pass/PassBase.td"

def BufferizeModelPass : Pass<"tensorc-bufferize-model", "::mlir::ModuleOp"> {
  let summary = "Runs One-Shot Bufferize on the model's function, and copies results to outputs";
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::bufferization::BufferizationDialect",
                           "::mlir::memref::MemRefDialect", "::tensorc::TensorcDialect"];
}

def HoistShapesPass : Pass<"tensorc-hoist-shapes", "::mlir::ModuleOp"> {
  let summary = "Computes at entry, once, the sizes and checks that depend on input shapes alone";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ElideOutputCopiesPass : Pass<"tensorc-elide-output-copies", "::mlir::ModuleOp"> {
  let summary = "Computes results in the caller's buffers";
}

def PlanMemoryPass : Pass<"tensorc-plan-memory", "::mlir::ModuleOp"> {
  let summary = "Places each temporary in the arena or the pool";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::tensorc::TensorcDialect"];
}
