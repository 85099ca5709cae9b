include "mlir/Pass/PassBase.td"

def LowerForestsPass : Pass<"tensorc-lower-forests", "::mlir::ModuleOp"> {
  let summary = "Replaces each tensorc.forest with tables and the launch of a kernel";
  let description = [{
    Afterwards the trees are constant tables, and the kernel's code is the same for any number of
    them.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect", "::mlir::vector::VectorDialect"];
}
