include "mlir/Pass/PassBase.td"

class QuantizePass<string flag> : Pass<flag, "::mlir::func::FuncOp"> {
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::tensor::TensorDialect", "::tensorc::TensorcDialect"];
}

def QuantizeWeightsPass : QuantizePass<"tensorc-quantize-weights"> {
  let summary = "Round float weights to the bits that the module's `tensorc.weight_bits` asks for";
  let description = [{
    Each large weight of a product, and each large table that is gathered from, becomes the
    dequantisation of small integers. The product is allowed to round its activations too.
  }];
}

def SinkDequantizationPass : QuantizePass<"tensorc-sink-dequantization"> {
  let summary = "Move bytes, and not the floats that they stand for";
  let description = [{
    A dequantisation moves below the transposes, reshapes, slices, concatenations, max pools and
    gathers that read it. It then stands next to a product, or to the next quantisation.
  }];
}

def FormIntegerProductsPass : QuantizePass<"tensorc-form-integer-products"> {
  let summary = "Multiply the bytes of dequantised operands, and scale the sums";
  let description = [{
    Zero points and scales are taken out of the sum, and applied to its result. A remark says why a
    product with a quantised operand stays in floats.
  }];
}

def TabulateFunctionsPass : QuantizePass<"tensorc-tabulate-functions"> {
  let summary = "Look up costly functions from a byte to a byte in a table";
  let description = [{
    An activation between a dequantisation and a quantisation has 256 possible results, which are
    computed while compiling.
  }];
}

def FoldRequantizationPass : QuantizePass<"tensorc-fold-requantization"> {
  let summary = "Merge the scales, biases and bounds between two integers";
  let description = [{
    What is quantised is often a linear function of integers, with a ReLU after it. That becomes one
    multiply-add for each integer and one clamp, with the coefficients computed while compiling.
  }];
}
