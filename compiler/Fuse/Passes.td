include "mlir/Pass/PassBase.td"

class FusePass<string flag, string root = "::mlir::func::FuncOp"> : Pass<flag, root> {
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
    "::tensorc::TensorcDialect"];
}

def ExtendCachesPass : FusePass<"tensorc-extend-caches", "::mlir::ModuleOp"> {
  let summary = "Let an output that adds to an input, such as a KV cache, do so in place";
}

def HoistSlicesPass : FusePass<"tensorc-hoist-slices"> {
  let summary = "Compute only the slice of a product that is read";
}

def GeneralizePass : FusePass<"tensorc-generalize"> {
  let summary = "Rewrite named ops, except transposes, as generics of one normal form";
}

def PropagateLayoutsPass : FusePass<"tensorc-propagate-layouts"> {
  let summary = "Fold transposes and unit reshapes into indexing maps, and keep layouts";
}

def FuseElementwisePass : FusePass<"tensorc-fuse-elementwise"> {
  let summary = "Merge elementwise generics into their consumers";
}

def ShareHeadsPass : FusePass<"tensorc-share-heads"> {
  let summary = "Make attention read grouped keys and values without repeating them";
}

def InlineDequantizationPass : FusePass<"tensorc-inline-dequantization"> {
  let summary = "Make contractions read compressed weights as they are";
}

def SinkReshapesPass : FusePass<"tensorc-sink-reshapes"> {
  let summary = "Move reshapes from between a contraction and its epilogue";
}

def ExposeCopiesPass : FusePass<"tensorc-expose-copies"> {
  let summary = "Give a generic to each slice, pad and concatenation that must move data";
}

def OutlineKernelsPass : FusePass<"tensorc-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Group generics into kernel functions, and merge identical kernels";
}
