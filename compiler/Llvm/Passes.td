include "mlir/Pass/PassBase.td"

def ExpandConversionsPass : Pass<"tensorc-expand-conversions", "::mlir::func::FuncOp"> {
  let summary = "Spells out 16-bit floats and float-to-integer conversions";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect"];
}

def ExpandMathPass : Pass<"tensorc-expand-math", "::mlir::ModuleOp"> {
  let summary = "Replaces elementary functions with polynomials, or with calls of the C library";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def BuildEntryPointsPass : Pass<"tensorc-build-entry-points", "::mlir::ModuleOp"> {
  let summary = "Makes the two functions that the runtime calls out of the model's function";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect"];
}

def LowerToPointersPass : Pass<"tensorc-lower-to-pointers", "::mlir::ModuleOp"> {
  let summary = "Lowers buffers to bare pointers, and the dialect's ops to calls of the runtime";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect",
                           "::tensorc::TensorcDialect"];
}

def OutlineTasksPass : Pass<"tensorc-outline-tasks", "::mlir::ModuleOp"> {
  let summary = "Turns each scf.forall into a function that the runtime's threads call";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::tensorc::TensorcDialect"];
}

def ConvertToLlvmPass : Pass<"tensorc-convert-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Converts control flow, with early returns, and arithmetic to the LLVM dialect";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::ub::UBDialect",
                           "::mlir::vector::VectorDialect"];
}
