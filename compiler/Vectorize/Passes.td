include "mlir/Pass/PassBase.td"

def VectorizePass : Pass<"tensorc-vectorize", "::mlir::ModuleOp"> {
  let summary = "Turn the linalg ops on tiles into loops over the target's vectors";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect", "::mlir::memref::MemRefDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}
