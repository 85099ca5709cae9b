include "mlir/Pass/PassBase.td"

def ChooseSchedulesPass : Pass<"tensorc-choose-schedules", "::mlir::ModuleOp"> {
  let summary = "Choose each kernel's algorithm, micro-kernels and tiles";
  let description = [{
    Gives each kernel a `#tensorc.schedule`, and each of its contractions that should run as
    batch-reduce GEMM a `#tensorc.gemm`, from the shapes and the target. A kernel that has a
    schedule already is left as it is, so one can be written by hand.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect", "::tensorc::TensorcDialect"];
}

def TileKernelsPass : Pass<"tensorc-tile-kernels", "::mlir::ModuleOp"> {
  let summary = "Cut each kernel into parallel tasks on tiles, and pack its weights";
  let description = [{
    Replaces each scheduled kernel with an `scf.forall` over tiles of flat buffers, and each of its
    calls with a `tensorc.launch` whose constant operands are packed for the micro-kernel. A
    schedule that does not suit its kernel is an error.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect", "::mlir::tensor::TensorDialect", "::tensorc::TensorcDialect"];
}

def MergeKernelsPass : Pass<"tensorc-merge-kernels", "::mlir::ModuleOp"> {
  let summary = "Keep one of each set of identical tiled kernels";
  let description = [{
    Points every launch at the first kernel with the same body, and erases the others.
  }];
}

def ShareWeightsPass : Pass<"tensorc-share-weights", "::mlir::ModuleOp"> {
  let summary = "Look embeddings up in the panels of the product that they are tied to";
  let description = [{
    Where one kernel only loads single elements of a constant, and another has that constant packed
    without loss, the first is given the packed one too.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect"];
}
