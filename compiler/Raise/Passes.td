include "mlir/Pass/PassBase.td"

class RaisePass<string flag> : Pass<flag, "::mlir::func::FuncOp"> {
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect", "::tensorc::TensorcDialect"];
}

def RerollConcatsPass : RaisePass<"tensorc-reroll-concats"> {
  let summary = "Turn a concatenation of one computation on successive slices back into a loop";
  let description = [{
    The copies may differ in their constants, which are then stacked. The loop is made only for
    `--tensorc-raise-loops` to remove.
  }];
}

def ScalarizeIndicesPass : RaisePass<"tensorc-scalarize-indices"> {
  let summary = "Compute and carry the one-element integer tensors of loops as scalars";
  let description = [{
    Runs first of the passes on loops, since the others reason only about scalar indices.
  }];
}

def NormalizeLoopsPass : RaisePass<"tensorc-normalize-loops"> {
  let summary = "Count the trips of loops, and express their indices by the trip's number";
  let description = [{
    Afterwards a loop whose trips can be counted is an `scf.for` from 0 in steps of 1, which carries
    no counter.
  }];
}

def SimplifyCarriesPass : RaisePass<"tensorc-simplify-carries"> {
  let summary = "Preallocate what a loop appends to, and carry a part that every trip updates";
  let description = [{
    Needs normalised loops. Afterwards more of their carried tensors are written one slice a trip,
    which is what raising looks for.
  }];
}

def SliceScattersPass : RaisePass<"tensorc-slice-scatters"> {
  let summary = "Turn a loop's scatter at a regular grid of positions into a tensor.insert_slice";
  let description = [{
    Needs normalised loops, so that the positions are formulas of the trip's number.
  }];
}

def ComposeSlicesPass : RaisePass<"tensorc-compose-slices"> {
  let summary = "Make each read and write in a loop one slice, without axes of size 1";
  let description = [{
    Afterwards the reads and writes of one carried tensor can be compared by their offsets and
    sizes.
  }];
}

def RaiseLoopsPass : RaisePass<"tensorc-raise-loops"> {
  let summary = "Compute the independent trips of loops at once";
  let description = [{
    Makes a `tensorc.batch` of what is independent between trips, and lowers it. `--remarks` says
    why a loop stays.
  }];
  let options = [
    Option<"budgetBytes", "budget-bytes", "int64_t", "64 << 20",
           "The size past which a temporary that outgrows the loop's data is made in blocks">];
}
