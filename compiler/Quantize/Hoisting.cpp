#include "compiler/Quantize/Hoisting.h"

#include "compiler/Fold/Evaluator.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/IR/Matchers.h"

using namespace tensorc;
using linalg::GenericOp;

std::optional<double> tensorc::getConstantReal(Value scalar) {
  APFloat number(0.0);
  if (!matchPattern(scalar, m_ConstantFloat(&number)))
    return std::nullopt;
  return number.convertToDouble();
}

static bool isConstantWithin(GenericOp op, Value scalar, int &budget) {
  if (matchPattern(scalar, m_Constant()))
    return true;
  if (--budget < 0 || scalar.getParentBlock() != op.getBody())
    return false;
  if (auto element = dyn_cast<BlockArgument>(scalar)) {
    OpOperand *input = op.getMatchingOpOperand(element);
    return op.isDpsInput(input) && getConstantTensor(input->get()) && !coversLoops(*input) &&
           op.getMatchingIndexingMap(input).isProjectedPermutation(/*allowZeroInResults=*/true);
  }
  Operation *step = scalar.getDefiningOp();
  return isa<arith::ArithDialect>(step->getDialect()) &&
         llvm::all_of(step->getOperands(),
                      [&](Value x) { return isConstantWithin(op, x, budget); });
}

bool tensorc::isConstantParameter(GenericOp op, Value scalar) {
  // A value that is used twice is visited twice, so the search has a limit.
  int budget = 32;
  return isConstantWithin(op, scalar, budget);
}

Value tensorc::hoistParameter(GenericOp op, Value scalar) {
  if (matchPattern(scalar, m_Constant()))
    return scalar;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Term term = outlineTerm(b, op, scalar, [](Formula x) { return x; });
  TypedAttr constant = evaluateConstant(term.tensor, INT32_MAX);
  if (!constant)
    return scalar;
  if (auto splat = dyn_cast<SplatElementsAttr>(constant))
    return arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>());
  return appendInput(op, {arith::ConstantOp::create(b, constant), term.map});
}

void tensorc::pruneBody(RewriterBase &rewriter, GenericOp op) {
  eraseDeadOps(op);
  rewriter.setInsertionPoint(op);
  (void)linalg::deduplicateOperandsAndRemoveDeadResults(rewriter, op, /*removeOutputs=*/false);
}
