// The domain `tensorc.linalg`, and the two ops of other domains that it subsumes.

#include "frontends/Builder/Math/LinearAlgebra.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static std::optional<double> readRcond(Node &node) {
  return node.has("rcond") ? std::optional(node.real("rcond")) : std::nullopt;
}

static OpSpec taking(size_t inputs) {
  return {.domain = "tensorc.linalg", .inputs = {inputs, inputs}};
}

static FailureOr<Tensor> importDet(Node &node, Builder &b) { return determinant(b, node.input(0)); }
static FailureOr<Tensors> importInv(Node &node, Builder &b) { return invert(b, node.input(0)); }

static void addFactorizations(OpTable &ops) {
  ops.add("Cholesky", taking(1), [](Node &node, Builder &b) {
    return factorCholesky(b, node.input(0), node.flag("upper", false));
  });
  ops.add("Eigh", taking(1), [](Node &node, Builder &b) {
    return factorEigh(b, node.input(0), node.flag("upper", false));
  });
  ops.add("Factorize", taking(1),
          [](Node &node, Builder &b) { return factorByStructure(b, node.input(0)); });
  ops.add("LU", taking(1), [](Node &node, Builder &b) { return factorLu(b, node.input(0)); });
  ops.add("QR", taking(1), [](Node &node, Builder &b) {
    return factorQr(b, node.input(0),
                    node.choice<bool>("mode", {{"reduced", false}, {"complete", true}}));
  });
  ops.add("SVD", taking(1), [](Node &node, Builder &b) {
    return factorSvd(b, node.input(0), node.flag("full_matrices", true));
  });
  ops.add("SVDVals", taking(1),
          [](Node &node, Builder &b) { return singularValues(b, node.input(0)); });
}

static void addSolves(OpTable &ops) {
  ops.add("CholeskySolve", taking(2), [](Node &node, Builder &b) {
    return solveWithCholesky(b, node.input(0), node.input(1), node.flag("upper", false));
  });
  ops.add("FactorizedSolve", taking(4),
          [](Node &node, Builder &b) { return solveWithFactors(b, node.inputs(), node.input(3)); });
  ops.add("LUSolve", taking(3), [](Node &node, Builder &b) {
    return solveWithLu(b, node.input(0), node.input(1), node.input(2));
  });
  ops.add("LstSq", taking(2), [](Node &node, Builder &b) {
    return solveLeastSquares(b, node.input(0), node.input(1), readRcond(node));
  });
  ops.add("QRSolve", taking(3), [](Node &node, Builder &b) {
    return solveWithQr(b, node.input(0), node.input(1), node.input(2));
  });
  ops.add("SVDSolve", taking(4), [](Node &node, Builder &b) {
    return solveWithSvd(b, node.inputs(), node.input(3), readRcond(node));
  });
  ops.add("Solve", taking(2),
          [](Node &node, Builder &b) { return solve(b, node.input(0), node.input(1)); });
  ops.add("SolveTriangular", taking(2), [](Node &node, Builder &b) {
    return solveTriangular(b, node.input(0), node.input(1),
                           {.upper = node.flag("upper", false),
                            .transpose = node.flag("transpose", false),
                            .unitDiagonal = node.flag("unit_diagonal", false)});
  });
}

void addLinearAlgebraOps(OpTable &ops) {
  addFactorizations(ops);
  addSolves(ops);
  ops.add("Cross", taking(2), [](Node &node, Builder &b) {
    return cross(b, node.input(0), node.input(1), node.integer("axis", -1));
  });
  ops.add("Det", {.since = 11}, importDet);
  ops.add("Det", taking(1), importDet);
  ops.add("Inv", taking(1), importInv);
  ops.add("Inverse", {.domain = "com.microsoft", .inputs = {1, 1}}, importInv);
  ops.add("Pinv", taking(1),
          [](Node &node, Builder &b) { return pseudoInvert(b, node.input(0), readRcond(node)); });
  ops.add("SlogDet", taking(1),
          [](Node &node, Builder &b) { return logDeterminant(b, node.input(0)); });
}

} // namespace tensorc
