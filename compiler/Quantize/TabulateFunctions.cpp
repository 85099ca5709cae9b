// Replaces a costly function from one byte to another by a table of its 256 results:
//
//   quantize(sigmoid(dequantize(q)))  =>  table[q]
//
// Legal when the byte and constants are all that the result depends on. The longest such chain is
// taken, so `x * sigmoid(x)` is one look-up however often it is requantised on the way.

#include "compiler/Fold/Evaluator.h"
#include "compiler/Quantize/Hoisting.h"
#include "compiler/Quantize/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"
#include "mlir/IR/Matchers.h"

namespace tensorc {
#define GEN_PASS_DEF_TABULATEFUNCTIONSPASS
#include "compiler/Quantize/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

namespace {
/// What a scalar of the body depends on, apart from constants.
struct Dependence {
  /// Null for a constant. A value that depends on more than one byte is its own source.
  Value source;
  /// About how many vector instructions lie on the way from there.
  int64_t cost = 0;
};
} // namespace

/// A look-up takes about as long as this many instructions on floats.
static constexpr int64_t lookupCost = 24;

static int64_t getCost(Operation *op) {
  return isa<math::MathDialect>(op->getDialect()) && !isa<math::RoundEvenOp, math::AbsFOp>(op)
             ? lookupCost
             : 1;
}

static DenseMap<Value, Dependence> findDependences(Block &body) {
  DenseMap<Value, Dependence> dependences;
  for (Operation &op : body.without_terminator()) {
    if (op.getNumResults() != 1 || !op.hasTrait<OpTrait::Elementwise>())
      continue;
    Dependence own;
    for (Value operand : op.getOperands()) {
      Dependence other = dependences.lookup_or(operand, Dependence{operand});
      if (matchPattern(operand, m_Constant()) || !other.source)
        continue;
      bool joins =
          other.source.getType().isInteger(8) && (!own.source || own.source == other.source);
      own = joins ? Dependence{other.source, std::max(own.cost, other.cost)}
                  : Dependence{op.getResult(0)};
      if (!joins)
        break;
    }
    own.cost += own.source && own.source != op.getResult(0) ? getCost(&op) : 0;
    dependences[op.getResult(0)] = own;
  }
  return dependences;
}

/// The 256 results of `scalar` as a function of `byte`, or null if they cannot be computed here.
static TypedAttr tabulate(GenericOp op, Value byte, Value scalar) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto all = llvm::map_to_vector(llvm::seq(256), [](int i) { return uint8_t(i); });
  Value bytes = arith::ConstantOp::create(
      b, DenseElementsAttr::get(RankedTensorType::get(256, b.getI8Type()), ArrayRef(all)));
  Term results = mapTerms(b, Term::ofTensor(bytes), [&](ArrayRef<Formula> in) {
    IRMapping values;
    values.map(byte, Value(in[0]));
    return cloneScalar(b, op.getBody(), scalar, values);
  });
  return evaluateConstant(results.tensor);
}

/// Returns whether it changed the body.
static bool tabulateFunctions(GenericOp op) {
  DenseMap<Value, Dependence> dependences = findDependences(*op.getBody());
  bool hasChanged = false;
  auto steps = llvm::to_vector(llvm::make_pointer_range(op.getBody()->without_terminator()));
  for (Operation &step : llvm::make_pointee_range(llvm::reverse(steps))) {
    if (isOpTriviallyDead(&step)) {
      step.erase();
      continue;
    }
    Value result = step.getNumResults() == 1 ? step.getResult(0) : Value();
    Dependence dependence = dependences.lookup(result);
    if (dependence.cost <= lookupCost || !result.getType().isInteger(8))
      continue;
    TypedAttr table = tabulate(op, dependence.source, result);
    if (!table)
      continue;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Value entries = arith::ConstantOp::create(b, table);
    b.setInsertionPoint(&step);
    Value index = arith::IndexCastUIOp::create(b, b.getIndexType(), dependence.source);
    result.replaceAllUsesWith(tensor::ExtractOp::create(b, entries, index));
    step.erase();
    hasChanged = true;
  }
  return hasChanged;
}

namespace {
struct TabulateFunctionsPass : tensorc::impl::TabulateFunctionsPassBase<TabulateFunctionsPass> {
  void runOnOperation() override {
    bool hasChanged = false;
    for (GenericOp op : collect<GenericOp>(getOperation())) {
      Blame blame(op.getLoc());
      if (!op.getBody()->getOps<math::RoundEvenOp>().empty())
        hasChanged |= tabulateFunctions(op);
    }
    if (hasChanged)
      eraseDeadOps(getOperation());
  }
};
} // namespace
