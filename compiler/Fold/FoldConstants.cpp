// Replaces the tensors that depend on constants alone with constants, where that pays.
//
// Fills, broadcasts and large transposes stay, since kernels read through them for nothing. So do
// results much larger than the constants behind them, such as a causal mask. Either kind is still
// evaluated on the way to a later result that does fold.

#include "compiler/Fold/Evaluator.h"
#include "compiler/Fold/Interpreter.h"
#include "compiler/Fold/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Limits.h"
#include "compiler/Support/OpKinds.h"
#include "compiler/Support/Structure.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace tensorc {
#define GEN_PASS_DEF_FOLDCONSTANTSPASS
#include "compiler/Fold/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// A result folds if it has no more elements than this, or than twice its sources have.
static constexpr int64_t smallResultElements = 4096;
/// A transpose folds if it has no more elements than this.
static constexpr int64_t smallViewElements = 64;
/// An evaluation may take this many steps, which is a fraction of a second, and 16 more for each
/// element of its sources. That leaves a product of two large matrices to the kernels.
static constexpr int64_t freeSteps = int64_t(1) << 25;

static int64_t countElements(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.getNumElements() : 1;
}

static int64_t countResultElements(Operation *op) {
  int64_t elements = 0;
  for (Type type : op->getResultTypes())
    elements += countElements(type);
  return elements;
}

/// What a constant holds in memory, and 0 for any other op.
static int64_t countStoredElements(Operation *op) {
  auto constant = dyn_cast<arith::ConstantOp>(op);
  if (!constant)
    return 0;
  return isa<SplatElementsAttr>(constant.getValue()) ? 1 : countElements(constant.getType());
}

static DenseResourceElementsAttr getResource(Operation *op) {
  auto constant = dyn_cast<arith::ConstantOp>(op);
  return constant ? dyn_cast<DenseResourceElementsAttr>(constant.getValue()) : nullptr;
}

/// The constant that `op` reshapes, under the new type and without a copy; or null.
static TypedAttr reshapeInPlace(Operation *op) {
  auto source = isReshape(op) ? op->getOperand(0).getDefiningOp<arith::ConstantOp>() : nullptr;
  if (!source)
    return {};
  auto type = cast<ShapedType>(op->getResult(0).getType());
  if (DenseResourceElementsAttr resource = getResource(source))
    return DenseResourceElementsAttr::get(type, resource.getRawHandle());
  return cast<DenseElementsAttr>(source.getValue()).reshape(type);
}

namespace {
/// What it takes to evaluate an op that depends on constants alone.
struct Cost {
  /// The elements of the constants that it starts from.
  int64_t sourceElements = 0;
  int64_t steps = 0;
};

class Folder {
public:
  explicit Folder(ModuleOp module) {
    module.walk([&](arith::ConstantOp constant) { retain(constant); });
    mostElements = limits::getConstantElements(liveElements);
  }
  void visit(Operation *op);

private:
  std::optional<Cost> findCost(Operation *op);
  void foldScalar(Operation *op);
  void replace(Operation *op, ArrayRef<TypedAttr> constants);
  void retain(Operation *constant);
  void release(Operation *op);

  /// The ops that could fold but stay.
  DenseMap<Operation *, Cost> deferred;
  /// How many constants refer to each blob.
  DenseMap<DialectResourceBlobManager::BlobEntry *, int64_t> blobUses;
  /// The elements of all the constants. Each fold may double them, so the total has a limit.
  int64_t liveElements = 0;
  int64_t mostElements = 0;
};
} // namespace

static bool isWorthFolding(Operation *op, Cost cost) {
  int64_t elements = countResultElements(op);
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (isa<tensor::EmptyOp>(op) || isa<linalg::FillOp, linalg::BroadcastOp>(op))
    return false;
  if (structured && isView(structured))
    return elements <= std::min(smallViewElements, cost.sourceElements);
  // A reshape of a broadcast is as free as the broadcast.
  if (isReshape(op))
    return elements <= cost.sourceElements;
  return elements <= std::max(smallResultElements, 2 * cost.sourceElements);
}

std::optional<Cost> Folder::findCost(Operation *op) {
  std::optional<SmallVector<Value>> inputs = getEvaluationInputs(op);
  if (!inputs)
    return std::nullopt;
  Cost cost{.steps = getEvaluationSteps(op)};
  int64_t deferredElements = 0;
  for (Value input : *inputs) {
    auto constant = input.getDefiningOp<arith::ConstantOp>();
    if (constant && getEvaluationInputs(constant)) {
      cost.sourceElements += countStoredElements(constant);
      continue;
    }
    auto producer = deferred.find(input.getDefiningOp());
    if (producer == deferred.end())
      return std::nullopt;
    // Two of these may share their sources.
    deferredElements = std::max(deferredElements, producer->second.sourceElements);
    cost.steps += producer->second.steps;
  }
  cost.sourceElements += deferredElements;
  if (cost.steps > freeSteps + 16 * cost.sourceElements)
    return std::nullopt;
  return cost;
}

void Folder::retain(Operation *constant) {
  liveElements += countStoredElements(constant);
  if (DenseResourceElementsAttr resource = getResource(constant))
    ++blobUses[resource.getRawHandle().getResource()];
}

/// Erases `op` if nothing uses it, and then what only it used. A blob goes with its last constant,
/// so a chain of ops on a large weight holds two copies at most.
void Folder::release(Operation *op) {
  eraseIfDead(op, [&](Operation *dead) {
    dead->walk([&](Operation *part) { deferred.erase(part); });
    if (DenseResourceElementsAttr resource = getResource(dead))
      if (auto *blob = resource.getRawHandle().getResource(); --blobUses[blob] == 0)
        blob->setBlob(AsmResourceBlob());
    liveElements -= countStoredElements(dead);
  });
}

void Folder::replace(Operation *op, ArrayRef<TypedAttr> constants) {
  OpBuilder b(op);
  SmallVector<Operation *> created;
  for (auto [result, constant] : llvm::zip(op->getResults(), constants)) {
    created.push_back(arith::ConstantOp::create(b, op->getLoc(), constant));
    retain(created.back());
    result.replaceAllUsesWith(created.back()->getResult(0));
  }
  release(op);
  for (Operation *constant : created)
    release(constant);
}

/// Scalar arithmetic may join one tensor to the next, and upstream knows how to fold it.
void Folder::foldScalar(Operation *op) {
  SmallVector<Attribute> operands;
  for (Value operand : op->getOperands()) {
    auto constant = operand.getDefiningOp<arith::ConstantOp>();
    if (!constant || isa<ShapedType>(operand.getType()))
      return;
    operands.push_back(constant.getValue());
  }
  SmallVector<OpFoldResult> results;
  if (op->getNumResults() != 1 || failed(op->fold(operands, results)) || results.empty())
    return;
  if (auto same = dyn_cast<Value>(results.front()))
    replace(op, same.getDefiningOp<arith::ConstantOp>().getValue());
  else if (isa<IntegerAttr, FloatAttr>(cast<Attribute>(results.front())))
    replace(op, cast<TypedAttr>(cast<Attribute>(results.front())));
}

void Folder::visit(Operation *op) {
  if (isa<arith::ConstantOp>(op) || op->getNumResults() == 0)
    return;
  Blame blame(op->getLoc());
  std::optional<Cost> cost = findCost(op);
  if (!cost) {
    if (op->getNumRegions() == 0 && isMemoryEffectFree(op))
      foldScalar(op);
    return;
  }
  if (expandsWeights(op))
    return;
  if (TypedAttr reshaped = reshapeInPlace(op))
    return replace(op, reshaped);
  if (!isWorthFolding(op, *cost) || liveElements + countResultElements(op) > mostElements) {
    deferred[op] = *cost;
    return;
  }
  auto name = op->getLoc()->findInstanceOf<NameLoc>();
  Evaluator evaluator;
  replace(op, llvm::map_to_vector(op->getResults(), [&](Value result) {
            return evaluator.evaluate(result).toAttribute(
                result.getType(), name ? name.getName().getValue() : "folded");
          }));
}

namespace {
struct FoldConstantsPass : tensorc::impl::FoldConstantsPassBase<FoldConstantsPass> {
  void runOnOperation() override {
    Folder folder(getOperation());
    // A visit erases only its op and ops before that.
    getOperation().walk([&](Operation *op) {
      if (!isa_and_nonnull<linalg::LinalgOp>(op->getParentOp()))
        folder.visit(op);
    });
  }
};
} // namespace
