include "mlir/Pass/PassBase.td"

def ExpandOpsPass : Pass<"tensorc-expand-ops"> {
  let summary = "Rewrites a find as a loop, and widens the keys of a sort";
  let description = [{
    Leaves only the sequential ops, and the widths of keys, that `--tensorc-lower-sequential` has
    kernels for.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def ReserveStacksPass : Pass<"tensorc-reserve-stacks"> {
  let summary = "Gives a tensor that a loop appends to room that doubles";
  let description = [{
    Turns a loop that concatenates onto a carried tensor, and whose trips cannot be counted, into
    two loops that take linear time.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"];
}

def LowerSequentialPass : Pass<"tensorc-lower-sequential", "::mlir::ModuleOp"> {
  let summary = "Replaces sort, scan, scatter and suppress with launches of kernels";
  let description = [{
    Runs in the tile stage, and writes kernels on flat buffers directly, since these ops have no
    indexing maps to tile by.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect"];
}

def NormalizeInputPass : Pass<"tensorc-normalize-input"> {
  let summary = "Brings hand-written MLIR to the ops that the importers give, or refuses it";
  let description = [{
    Runs only on `.mlir` input. An op that no later stage could lower is an error here, by its name.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect", "::tensorc::TensorcDialect"];
}
