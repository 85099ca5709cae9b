include "mlir/Pass/PassBase.td"

def ExpandConversionsPass : Pass<"tensorc-expand-conversions", "::mlir::func::FuncOp"> {
  let summary = "Spells out 16-bit floats and float-to-integer conversions";
  let description = [{
    Afterwards no arithmetic is in f16 or bf16, and no conversion to an integer can give poison, so
    results are the same on every CPU.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect"];
}

def ExpandMathPass : Pass<"tensorc-expand-math", "::mlir::ModuleOp"> {
  let summary = "Replaces elementary functions with polynomials, or with calls of the C library";
  let description = [{
    Also rewrites integer division, powers, minima and maxima where the target has no fast
    instruction. docs/accuracy.md bounds the errors.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def BuildEntryPointsPass : Pass<"tensorc-build-entry-points", "::mlir::ModuleOp"> {
  let summary = "Makes the two functions that the runtime calls out of the model's function";
  let description = [{
    Needs the prologue of `--tensorc-hoist-shapes`. Afterwards the only public functions are those
    of `abi.h`.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect"];
}

def LowerToPointersPass : Pass<"tensorc-lower-to-pointers", "::mlir::ModuleOp"> {
  let summary = "Lowers buffers to bare pointers, and the dialect's ops to calls of the runtime";
  let description = [{
    Needs flat or identity layouts, and vectorised kernels. Afterwards no value is a memref.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect",
                           "::tensorc::TensorcDialect"];
}

def OutlineTasksPass : Pass<"tensorc-outline-tasks", "::mlir::ModuleOp"> {
  let summary = "Turns each scf.forall into a function that the runtime's threads call";
  let description = [{
    Needs the loop to capture only scalars and pointers, which it passes in a closure. Afterwards no
    `scf.forall` is left.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::tensorc::TensorcDialect"];
}

def ConvertToLlvmPass : Pass<"tensorc-convert-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Converts control flow, with early returns, and arithmetic to the LLVM dialect";
  let description = [{
    The last pass: afterwards every op is of the LLVM dialect.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::ub::UBDialect",
                           "::mlir::vector::VectorDialect"];
}
