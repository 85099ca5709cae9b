include "mlir/Pass/PassBase.td"

def BufferizeModelPass : Pass<"tensorc-bufferize-model", "::mlir::ModuleOp"> {
  let summary = "Runs One-Shot Bufferize on the model's function, and copies results to outputs";
  let description = [{
    Needs every computation to be a `tensorc.launch`. Afterwards the function has no tensors and no
    results, and writes to `tensorc.output` buffers.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::bufferization::BufferizationDialect",
                           "::mlir::memref::MemRefDialect", "::tensorc::TensorcDialect"];
}

def HoistShapesPass : Pass<"tensorc-hoist-shapes", "::mlir::ModuleOp"> {
  let summary = "Computes at entry, once, the sizes and checks that depend on input shapes alone";
  let description = [{
    Afterwards the function starts with a prologue that needs no element of any input, so that the
    runtime can ask for the outputs' sizes before it runs the model.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ElideOutputCopiesPass : Pass<"tensorc-elide-output-copies", "::mlir::ModuleOp"> {
  let summary = "Computes results in the caller's buffers";
  let description = [{
    Removes the copy from a temporary to an output, where the output can stand in for it. It runs
    after shapes are hoisted, when the output's sizes are known early.
  }];
}

def PlanMemoryPass : Pass<"tensorc-plan-memory", "::mlir::ModuleOp"> {
  let summary = "Places each temporary in the arena or the pool";
  let description = [{
    Afterwards the model's function allocates nothing itself. Temporaries whose lifetimes do not
    overlap share their memory.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::tensorc::TensorcDialect"];
}
