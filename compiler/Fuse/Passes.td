include "mlir/Pass/PassBase.td"

class FusePass<string flag, string root = "::mlir::func::FuncOp"> : Pass<flag, root> {
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
    "::tensorc::TensorcDialect"];
}

def ExtendCachesPass : FusePass<"tensorc-extend-caches", "::mlir::ModuleOp"> {
  let summary = "Let an output that adds to an input, such as a KV cache, do so in place";
  let description = [{
    Finds an input that is returned with entries added or replaced, and brings in a
    `tensorc.extend`, which lets the runtime pass both in one buffer.
  }];
}

def HoistSlicesPass : FusePass<"tensorc-hoist-slices"> {
  let summary = "Compute only the slice of a product that is read";
  let description = [{
    Moves a `tensor.extract_slice` above the elementwise ops and the product that it cuts, if
    nothing else reads them.
  }];
}

def GeneralizePass : FusePass<"tensorc-generalize"> {
  let summary = "Rewrite named ops, except transposes, as generics of one normal form";
  let description = [{
    The later passes of the stage, and tiling, rely on this form: a generic has no uniform input,
    and only a reduction reads its init.
  }];
}

def PropagateLayoutsPass : FusePass<"tensorc-propagate-layouts"> {
  let summary = "Fold transposes and unit reshapes into indexing maps, and keep layouts";
  let description = [{
    Needs generics and transposes. Afterwards no `linalg.transpose` is left, and those that did not
    cancel are generics.
  }];
}

def FuseElementwisePass : FusePass<"tensorc-fuse-elementwise"> {
  let summary = "Merge elementwise generics into their consumers";
  let description = [{
    Merges where no element would be computed twice, and where a contraction or a window keeps its
    form.
  }];
}

def ShareHeadsPass : FusePass<"tensorc-share-heads"> {
  let summary = "Make attention read grouped keys and values without repeating them";
  let description = [{
    Splits the loop over heads into groups and their members, in every op from the first product to
    the second. Needs each of those to be one generic.
  }];
}

def InlineDequantizationPass : FusePass<"tensorc-inline-dequantization"> {
  let summary = "Make contractions read compressed weights as they are";
  let description = [{
    Afterwards the contraction's inputs are the stored weights and their scales and zero points, and
    its body expands them.
  }];
}

def SinkReshapesPass : FusePass<"tensorc-sink-reshapes"> {
  let summary = "Move reshapes from between a contraction and its epilogue";
  let description = [{
    Afterwards the elementwise op works on the contraction's own axes, so that the two can share a
    kernel.
  }];
}

def AlignGathersPass : FusePass<"tensorc-align-gathers"> {
  let summary = "Put last the axis of a tensor that its gathers walk along";
  let description = [{
    Applies to the result of an elementwise generic that only `tensor.extract` reads. It runs once
    the transposes have merged, since they decide along which loop each gather writes.
  }];
}

def SplitReductionsPass : FusePass<"tensorc-split-reductions"> {
  let summary = "Give a large reduction with few results a partial result for each row";
  let description = [{
    Threads can then share it. Does nothing under strict math, since it reorders sums.
  }];
}

def ExposeCopiesPass : FusePass<"tensorc-expose-copies"> {
  let summary = "Give a generic to each slice, pad and concatenation that must move data";
  let description = [{
    Afterwards each slice and pad is one that a kernel can read or write in place. Running it again
    changes nothing.
  }];
}

def OutlineKernelsPass : FusePass<"tensorc-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Group generics into kernel functions, and merge identical kernels";
  let description = [{
    Afterwards the model's function holds no generic. It calls private functions with the attribute
    `tensorc.kernel`, whose constant arguments are marked.
  }];
}
