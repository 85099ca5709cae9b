#include "frontends/Builder/Core/HalfFloats.h"

#include "frontends/Builder/Core/Generic.h"
#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"

namespace tensorc {

static constexpr StringLiteral deferredName = "tensorc.deferred";

static bool isDeferred(Operation *op) { return op && op->hasAttr(deferredName); }

Value deferRounding(Builder &b, Value value, Type type) {
  NamedAttribute mark(deferredName, b.getUnitAttr());
  return b.createOrFold<arith::TruncFOp>(b.getLoc(), TypeRange(type), ValueRange(value), mark);
}

Value findUnrounded(Value value) {
  Operation *op = value.getDefiningOp();
  return isDeferred(op) ? op->getOperand(0) : Value();
}

bool dependsOnDeferredRounding(Value value) {
  BackwardSliceOptions options;
  options.inclusive = true;
  options.omitBlockArguments = true;
  options.omitUsesFromAbove = false;
  SetVector<Operation *> sources;
  (void)getBackwardSlice(value, &sources, options);
  bool found = false;
  for (Operation *source : sources)
    source->walk([&](Operation *op) { found |= isDeferred(op); });
  return found;
}

Tensor castElements(Builder &b, const Tensor &x, Type elementType) {
  if (!isHalf(elementType) || x.elementType == elementType)
    return convert(b, x, elementType);
  return map(b, x, elementType, [&](ArrayRef<Scalar> e) {
    // Going from f64 through f32 would round twice.
    Scalar wide = x.elementType.isF64() ? e[0] : e[0].to(b.getF32Type());
    if (std::optional<double> constant = wide.getConstant())
      return b.scalar(*constant, elementType);
    return Scalar(b, b.emit<arith::TruncFOp>(elementType, wide.getValue()));
  });
}

static Type withElementType(Type type, Type element) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(element) : element;
}

/// Makes `use` read its value, a scalar or a tensor, converted to `element`.
static void convertOperand(OpOperand &use, Type element) {
  Value value = use.get();
  ImplicitLocOpBuilder b(use.getOwner()->getLoc(), use.getOwner());
  if (!isa<ShapedType>(value.getType())) {
    b.setInsertionPointAfterValue(value); // A pad's filler must stay outside its region.
    return use.set(convertScalarToDtype(b, b.getLoc(), value, element, /*isUnsignedCast=*/false));
  }
  Type type = withElementType(value.getType(), element);
  if (auto empty = value.getDefiningOp<tensor::EmptyOp>())
    return use.set(tensor::EmptyOp::create(b, type, empty.getDynamicSizes()));
  Value init =
      tensor::EmptyOp::create(b, type, tensor::createDynamicDimValues(b, b.getLoc(), value));
  use.set(linalg::CopyOp::create(b, value, init).getResult(0));
}

/// The tensor that `op` adds entries to or replaces entries of; or null.
static Value getUpdatedTensor(Operation *op) {
  if (isa_and_nonnull<tensor::CastOp, tensor::ConcatOp, tensor::PadOp>(op))
    return op->getOperand(0);
  auto update = dyn_cast_or_null<DestinationStyleOpInterface>(op);
  return update && !isa<linalg::LinalgOp>(op) ? update.getDpsInits()[0] : Value();
}

namespace {
/// Changes types in place, in program order. This leaves conversions from f32 to f32.
class Widener {
public:
  explicit Widener(Block &entry) {
    for (Value result : entry.getTerminator()->getOperands())
      for (; getUpdatedTensor(result.getDefiningOp());
           result = getUpdatedTensor(result.getDefiningOp()))
        updatesOfResults.insert(result.getDefiningOp());
  }

  void visit(Operation *op);

private:
  bool isWide(Value value) const { return declaredTypes.contains(value); }
  bool needsDeclaredTypes(Operation *op) const;
  /// These two do nothing unless the type is a half.
  void widen(Value value);
  void widen(OpOperand &use);
  void visitBody(Block &body);
  void visitStructured(linalg::LinalgOp op);

  /// The element type that each widened value had.
  DenseMap<Value, Type> declaredTypes;
  DenseSet<Operation *> updatesOfResults;
};
} // namespace

/// A cache that the model returns stays as it is stored, so that it can grow in place.
bool Widener::needsDeclaredTypes(Operation *op) const {
  return isa<func::ReturnOp, arith::BitcastOp>(op) ||
         (updatesOfResults.contains(op) && !isWide(getUpdatedTensor(op)));
}

void Widener::widen(Value value) {
  if (Type element = getElementTypeOrSelf(value); isHalf(element)) {
    declaredTypes[value] = element;
    value.setType(withElementType(value.getType(), getComputeType(element)));
  }
}

void Widener::widen(OpOperand &use) {
  if (Type element = getElementTypeOrSelf(use.get()); isHalf(element))
    convertOperand(use, getComputeType(element));
}

void Widener::visitBody(Block &body) {
  for (Operation &op : body.without_terminator())
    visit(&op);
}

/// Each input is read in the type that it has, and each result has the type of what is yielded.
void Widener::visitStructured(linalg::LinalgOp op) {
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
    if (isWide(operand->get()) ||
        (op.isDpsInit(operand) && op.payloadUsesValueFromOperand(operand)))
      widen(op.getMatchingBlockArgument(operand));
  visitBody(*op.getBlock());
  for (OpOperand &init : op.getDpsInitsMutable()) {
    OpOperand &yielded = *op.getMatchingYieldValue(&init);
    BlockArgument argument = op.getMatchingBlockArgument(&init);
    if (isWide(yielded.get()) || isWide(argument)) {
      widen(init);
      widen(argument);
      widen(yielded);
      widen(op.getTiedOpResult(&init));
    }
  }
}

/// Any other op has all its halves widened if one is. A loop always does, since what it carries is
/// not known until its body has been visited.
void Widener::visit(Operation *op) {
  if (isDeferred(op))
    return widen(op->getResult(0));
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return visitStructured(structured);
  auto uses = llvm::to_vector(llvm::make_pointer_range(op->getOpOperands()));
  for (Region &region : op->getRegions()) {
    for (Block &body : region) {
      for (BlockArgument carried : body.getArguments())
        widen(carried);
      visitBody(body);
      llvm::append_range(uses, llvm::make_pointer_range(body.getTerminator()->getOpOperands()));
    }
  }
  if (needsDeclaredTypes(op)) {
    for (OpOperand *use : uses)
      if (Type declared = declaredTypes.lookup(use->get()))
        convertOperand(*use, declared);
  } else if (isa<LoopLikeOpInterface>(op) ||
             llvm::any_of(uses, [&](OpOperand *use) { return isWide(use->get()); })) {
    for (OpOperand *use : uses)
      widen(*use);
    for (OpResult result : op->getResults())
      widen(result);
  }
}

/// Whether `op` is a conversion, of a scalar or of a tensor, that has nothing left to do.
static bool isIdleConversion(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  return (generic ? linalg::isaCopyOpInterface(generic)
                  : isa<arith::ExtFOp, arith::TruncFOp>(op)) &&
         op->getOperand(0).getType() == op->getResult(0).getType();
}

void dropDeferredRoundings(Block &entry) {
  Widener widener(entry);
  for (Operation &op : entry)
    widener.visit(&op);
  entry.walk([](Operation *op) {
    if (isIdleConversion(op)) {
      op->getResult(0).replaceAllUsesWith(op->getOperand(0));
      op->erase();
    }
  });
}

} // namespace tensorc
