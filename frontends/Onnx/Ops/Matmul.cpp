#include "frontends/Builder/Math/Matmul.h"

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static FailureOr<Tensor> importMatMul(Node &node, Builder &b) {
  return matmul(b, node.input(0), node.input(1));
}

static FailureOr<Tensor> importGemm(Node &node, Builder &b) {
  node.ignore("broadcast");
  // From opset 29 on, the first operand may be a vector or a batch. Before, ONNX Runtime takes a
  // vector for a row.
  Tensor lhs = node.input(0);
  if (node.getOpset() < 29 && lhs.getRank() == 1)
    lhs = unsqueeze(b, lhs, {0});
  if ((node.getOpset() < 29 && lhs.getRank() != 2) || node.input(1).getRank() != 2)
    return b.error("its operands must be matrices, but are " + toString(node.input(0).shape) +
                   " and " + toString(node.input(1).shape));
  return matmul(b, lhs, node.input(1),
                {.transposeLhs = node.flag("transA", false),
                 .transposeRhs = node.flag("transB", false),
                 .scale = node.real("alpha", 1),
                 .bias = node.optionalInput(2),
                 .biasScale = node.real("beta", 1)});
}

static FailureOr<Tensor> importFusedGemm(Node &node, Builder &b) {
  // The optimiser gives each of the activation's attributes this prefix.
  StringRef second = node.has("activation_gamma") ? "activation_gamma" : "activation_beta";
  Activation activation =
      readActivation(node, b, node.string("activation", "Affine"), "activation_alpha", second);
  FailureOr<Tensor> product = b.hasFailed() ? FailureOr<Tensor>() : importGemm(node, b);
  if (failed(product))
    return failure();
  return map(b, *product, activation);
}

static FailureOr<Tensor> importMatMulInteger16(Node &node, Builder &b) {
  Type i16 = b.getI16Type();
  if (node.input(0).elementType != i16 || node.input(1).elementType != i16)
    return b.error("needs operands of int16");
  return matmul(b, node.input(0), node.input(1), {.resultType = b.getI32Type()});
}

void addMatmulOps(OpTable &ops) {
  ops.add("FusedGemm", microsoftOp(2, "T2 T2 T"), importFusedGemm);
  ops.add("MatMulInteger16", microsoftOp(2, "i i"), importMatMulInteger16);
  ops.add("Gemm", {}, importGemm);
  ops.add("MatMul", {}, importMatMul);
}

} // namespace tensorc
