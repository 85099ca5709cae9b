include "mlir/Pass/PassBase.td"

def TileKernelsPass : Pass<"tensorc-tile-kernels", "::mlir::ModuleOp"> {
  let summary = "Cut each kernel into parallel tasks on tiles, and pack its weights";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect", "::tensorc::TensorcDialect"];
}
