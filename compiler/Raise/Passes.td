include "mlir/Pass/PassBase.td"

class RaisePass<string flag> : Pass<flag, "::mlir::func::FuncOp"> {
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect", "::tensorc::TensorcDialect"];
}

def RerollConcatsPass : RaisePass<"tensorc-reroll-concats"> {
  let summary = "Turn a concatenation of one computation on successive slices back into a loop";
}

def ScalarizeIndicesPass : RaisePass<"tensorc-scalarize-indices"> {
  let summary = "Compute and carry the one-element integer tensors of loops as scalars";
}

def NormalizeLoopsPass : RaisePass<"tensorc-normalize-loops"> {
  let summary = "Count the trips of loops, and express their indices by the trip's number";
}

def SimplifyCarriesPass : RaisePass<"tensorc-simplify-carries"> {
  let summary = "Preallocate what a loop appends to, and carry a part that every trip updates";
}

def SliceScattersPass : RaisePass<"tensorc-slice-scatters"> {
  let summary = "Turn a loop's scatter at a regular grid of positions into a tensor.insert_slice";
}

def ComposeSlicesPass : RaisePass<"tensorc-compose-slices"> {
  let summary = "Make each read and write in a loop one slice, without axes of size 1";
}

def RaiseLoopsPass : RaisePass<"tensorc-raise-loops"> {
  let summary = "Compute the independent trips of loops at once";
  let options = [
    Option<"budgetBytes", "budget-bytes", "int64_t", "64 << 20",
           "The size past which a temporary that outgrows the loop's data is made in blocks">];
}
