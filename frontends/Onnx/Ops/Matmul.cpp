#include "frontends/Builder/Math/Matmul.h"

#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static FailureOr<Tensor> importMatMul(Node &node, Builder &b) {
  return matmul(b, node.input(0), node.input(1));
}

static FailureOr<Tensor> importGemm(Node &node, Builder &b) {
  node.ignore("broadcast");
  // From opset 29 on, the first operand may be a vector or a batch.
  if ((node.getOpset() < 29 && node.input(0).getRank() != 2) || node.input(1).getRank() != 2)
    return b.error("its operands must be matrices, but are " + toString(node.input(0).shape) +
                   " and " + toString(node.input(1).shape));
  return matmul(b, node.input(0), node.input(1),
                {.transposeLhs = node.flag("transA", false),
                 .transposeRhs = node.flag("transB", false),
                 .scale = node.real("alpha", 1),
                 .bias = node.optionalInput(2),
                 .biasScale = node.real("beta", 1)});
}

void addMatmulOps(OpTable &ops) {
  ops.add("Gemm", {}, importGemm);
  ops.add("MatMul", {}, importMatMul);
}

} // namespace tensorc
