include "mlir/Pass/PassBase.td"

def VectorizePass : Pass<"tensorc-vectorize", "::mlir::ModuleOp"> {
  let summary = "Turn the linalg ops on tiles into loops over the target's vectors";
  let description = [{
    Needs tiled kernels on flat buffers. A batch-reduce matmul becomes its micro-kernel's register
    tiles, and any other op loops in which one runs in vectors. No linalg op is left.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect", "::mlir::memref::MemRefDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}
