include "mlir/Pass/PassBase.td"

def FoldConstantsPass : Pass<"tensorc-fold-constants", "::mlir::ModuleOp"> {
  let summary = "Computes at compile time the tensors that depend on constants alone";
  let description = [{
    Small work goes to an interpreter. Given a runner, large work is compiled for the host and run
    once. Results that would make the library much larger stay as ops.
  }];
  let options = [Option<"isFused", "fused", "bool", "false",
                        "Elementwise ops have been merged, so each that is left costs a kernel">];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}
