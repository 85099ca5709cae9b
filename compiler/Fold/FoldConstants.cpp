// Replaces the tensors that depend on constants alone with constants, where that pays.
//
// Fills, broadcasts and large transposes stay, since kernels read through them for nothing. So do
// results much larger than the constants behind them, such as a causal mask. Either kind is still
// evaluated on the way to a later result that does fold. Those that fusion could not merge away
// would be computed on every run, so the pass comes back for as many of them as the library can
// afford.
//
// An interpreter evaluates each result as it is met. Those that would take it too long are put off,
// and computed together at the end by compiled kernels.

#include "compiler/Dialect/Ops.h"
#include "compiler/Fold/Evaluator.h"
#include "compiler/Fold/Interpreter.h"
#include "compiler/Fold/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"
#include "compiler/Support/Limits.h"
#include "compiler/Support/OpKinds.h"
#include "compiler/Support/Remarks.h"
#include "compiler/Support/Structure.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Iterators.h"

namespace tensorc {
#define GEN_PASS_DEF_FOLDCONSTANTSPASS
#include "compiler/Fold/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// A result folds if it has no more elements than this, or than twice its sources have.
static constexpr int64_t smallResultElements = 4096;
/// The same for a table of sines or the like, which takes far longer to compute than to read.
static constexpr int64_t tableElements = 1 << 21;
/// What fusion has left of such results may add this fraction to the constants.
static constexpr int64_t growthDivisor = 32;
/// A transpose folds if it has no more elements than this.
static constexpr int64_t smallViewElements = 64;

/// The most steps that the interpreter may take for one result. The constant part is a fraction of
/// a second.
static int64_t getInterpretedSteps(int64_t sourceElements) {
  return (1 << 25) + 16 * sourceElements;
}

/// The same for one compiled op. It allows any product of stored matrices up to 8192 on a side, but
/// keeps a small file from asking for hours of work.
static int64_t getCompiledSteps(int64_t sourceElements) {
  return (1 << 30) + 4096 * sourceElements;
}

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

/// Bytes may hold packed weights, of as few as 2 bits, which are unpacked to a byte each.
static int64_t getFieldsPerElement(Operation *op) {
  return getElementTypeOrSelf(op->getResult(0)).isInteger(8) ? 4 : 1;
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

/// Whether every use is as the right operand of a matrix product, after elementwise ops and views.
static bool feedsOnlyMatmuls(Value weights) {
  SetVector<Value> forms;
  forms.insert(weights);
  auto isAccepted = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    auto structured = dyn_cast<linalg::LinalgOp>(user);
    if (structured && structured.getNumReductionLoops() != 0)
      return use.getOperandNumber() == 1 && structured.getNumDpsInputs() == 2 &&
             llvm::none_of(structured.getIndexingMapsArray(), isWindow);
    if (!(structured || isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(user)) ||
        user->getNumResults() != 1 ||
        !cast<ShapedType>(user->getResult(0).getType()).hasStaticShape())
      return false;
    forms.insert(user->getResult(0));
    return true;
  };
  for (size_t next = 0; next < forms.size(); ++next)
    if (!llvm::all_of(forms[next].getUses(), isAccepted))
      return false;
  return true;
}

/// Whether `op`, given constant operands, widens a large weight of a matrix product. Such a weight
/// stays compressed in the library, and the product's kernel expands it.
static bool isDecompression(Operation *op) {
  // Smaller weights stay in cache, where their size costs less than expanding them would.
  constexpr int64_t elementMinimum = 1 << 14;
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured || structured.getNumReductionLoops() != 0 || op->getNumResults() != 1 ||
      structured.hasIndexSemantics())
    return false;
  auto type = cast<ShapedType>(op->getResult(0).getType());
  return type.getElementType().isF32() && type.getNumElements() >= elementMinimum &&
         llvm::any_of(structured.getDpsInputOperands(),
                      [](OpOperand *input) {
                        return getElementBytes(getElementTypeOrSelf(input->get())) < 4 &&
                               coversLoops(*input);
                      }) &&
         feedsOnlyMatmuls(op->getResult(0));
}

namespace {
/// What it takes to evaluate an op that depends on constants alone.
struct Cost {
  /// The elements of the constants that it starts from.
  int64_t sourceElements = 0;
  int64_t steps = 0;
  /// Whether it is too much for the interpreter.
  bool isSlow = false;
  /// Whether compiled kernels may compute it, and all that it starts from.
  bool isCompilable = true;
};

class Folder {
public:
  Folder(ModuleOp module, ModuleRunner runner, bool isFused) : module(module), runner(runner) {
    int64_t fields = 0;
    module.walk([&](arith::ConstantOp constant) {
      retain(constant);
      fields += countStoredElements(constant) * getFieldsPerElement(constant);
    });
    mostElements = limits::getConstantElements(fields);
    if (isFused)
      affordableElements = liveElements + liveElements / growthDivisor;
  }
  void visit(Operation *op);
  void foldSlowOps();

private:
  std::optional<Cost> findCost(Operation *op);
  void foldScalar(Operation *op);
  void replace(Operation *op, ArrayRef<TypedAttr> constants);
  void retain(Operation *constant);
  void release(Operation *op);

  ModuleOp module;
  ModuleRunner runner;
  /// The ops that could fold but stay.
  DenseMap<Operation *, Cost> deferred;
  /// Those of them that stay only because they are slow.
  DenseSet<Operation *> slow;
  /// How many constants refer to each blob.
  DenseMap<DialectResourceBlobManager::BlobEntry *, int64_t> blobUses;
  /// The elements of all the constants. Each fold may double them, so the total has a limit.
  int64_t liveElements = 0;
  int64_t mostElements = 0;
  /// Up to this total, even a result that is much larger than its sources folds.
  int64_t affordableElements = 0;
};
} // namespace

static bool isWorthFolding(Operation *op, Cost cost, int64_t spareElements) {
  int64_t elements = countResultElements(op);
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (isa<tensor::EmptyOp>(op) || isa<linalg::FillOp, linalg::BroadcastOp>(op) ||
      getFillValue(op->getResult(0)))
    return false;
  if (structured && isView(structured))
    return elements <= std::min(std::max(smallViewElements, spareElements), cost.sourceElements);
  // A reshape of a broadcast is as free as the broadcast.
  if (isReshape(op))
    return elements <= cost.sourceElements;
  bool isTable =
      structured &&
      llvm::any_of(*structured.getBlock(),
                   llvm::IsaPred<math::SinOp, math::CosOp, math::ExpOp, math::LogOp, math::PowFOp>);
  return elements <=
         std::max({isTable ? tableElements : smallResultElements, spareElements,
                   std::max<int64_t>(2, getFieldsPerElement(op)) * cost.sourceElements});
}

std::optional<Cost> Folder::findCost(Operation *op) {
  std::optional<SmallVector<Value>> inputs = getEvaluationInputs(op);
  // The interpreter does not know these, but compiled code does.
  bool isSequential = !inputs && isa<ScanOp, ScatterOp, SortOp>(op) &&
                      llvm::all_of(op->getOperandTypes(), [](Type type) {
                        return cast<ShapedType>(type).hasStaticShape();
                      });
  if (isSequential)
    inputs = op->getOperands();
  if (!inputs)
    return std::nullopt;
  int64_t ownSteps = getEvaluationSteps(op);
  Cost cost{.steps = ownSteps, .isSlow = isSequential};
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
    cost.isSlow |= producer->second.isSlow;
    cost.isCompilable &= producer->second.isCompilable;
  }
  cost.sourceElements += deferredElements;
  cost.isSlow |= cost.steps > getInterpretedSteps(cost.sourceElements);
  cost.isCompilable &= runner && isSafeToRun(op) &&
                       ownSteps <= getCompiledSteps(cost.sourceElements) &&
                       (ownSteps == 0 || countResultElements(op) <= mostElements);
  if (!cost.isSlow)
    return cost;
  cost.steps = 0; // No longer needed, and shared sources would double it until it overflowed.
  return cost.isCompilable ? std::optional(cost) : std::nullopt;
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
    dead->walk([&](Operation *part) {
      deferred.erase(part);
      slow.erase(part);
    });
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
  if (isDecompression(op))
    return;
  if (TypedAttr reshaped = reshapeInPlace(op))
    return replace(op, reshaped);
  if (!isWorthFolding(op, *cost, affordableElements - liveElements) ||
      liveElements + countResultElements(op) > mostElements) {
    deferred[op] = *cost;
    return;
  }
  if (cost->isSlow) {
    deferred[op] = *cost;
    slow.insert(op);
    return;
  }
  auto name = op->getLoc()->findInstanceOf<NameLoc>();
  Evaluator evaluator;
  replace(op, llvm::map_to_vector(op->getResults(), [&](Value result) {
            return evaluator.evaluate(result).toAttribute(
                result.getType(), name ? name.getName().getValue() : "folded");
          }));
}

/// Folds the last slow op of each chain: those that a run would otherwise have to compute.
void Folder::foldSlowOps() {
  if (slow.empty())
    return;
  DenseSet<Operation *> staying;
  SmallVector<Operation *> chosen;
  SmallVector<Value> results;
  int64_t elements = liveElements;
  module.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    auto stays = [&](Operation *user) {
      return !deferred.contains(user) || staying.contains(user);
    };
    if (!deferred.contains(op) || llvm::none_of(op->getUsers(), stays))
      return;
    if (!slow.contains(op) || elements + countResultElements(op) > mostElements ||
        !llvm::all_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>)) {
      staying.insert(op);
      return;
    }
    elements += countResultElements(op);
    chosen.push_back(op);
    llvm::append_range(results, op->getResults());
  });
  if (chosen.empty())
    return;
  Blame blame(chosen.front()->getLoc());
  std::optional<Constants> constants = evaluateCompiled(results, runner);
  ArrayRef<TypedAttr> rest = constants ? *constants : ArrayRef<TypedAttr>();
  for (Operation *op : chosen) {
    if (!constants) {
      (void)remarkMissed(op->getLoc(), "fold", "computed on every run: it could not be run here");
      continue;
    }
    ArrayRef<TypedAttr> own = rest.take_front(op->getNumResults());
    rest = rest.drop_front(own.size());
    replace(op, own);
  }
}

namespace {
struct FoldConstantsPass : tensorc::impl::FoldConstantsPassBase<FoldConstantsPass> {
  using Base::Base;
  FoldConstantsPass(ModuleRunner runner, const FoldConstantsPassOptions &options)
      : Base(options), runner(runner) {}

  void runOnOperation() override {
    Folder folder(getOperation(), runner, isFused);
    // A visit erases only its op and ops before that.
    getOperation().walk([&](Operation *op) {
      if (!isa_and_nonnull<linalg::LinalgOp>(op->getParentOp()))
        folder.visit(op);
    });
    folder.foldSlowOps();
  }

  ModuleRunner runner = nullptr;
};
} // namespace

std::unique_ptr<Pass> tensorc::createFoldConstantsPass(ModuleRunner runner,
                                                       const FoldConstantsPassOptions &options) {
  return std::make_unique<FoldConstantsPass>(runner, options);
}
