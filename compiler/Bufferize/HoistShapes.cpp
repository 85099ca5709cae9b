// Gathers in the prologue all that follows from the input shapes, each value and check once.
//
//   tensorc.launch ...                                 %n = memref.dim %input, %c0
//   %n = memref.dim %reshaped, %c0                     %fits = arith.cmpi sle, %n, %c512
//   %fits = arith.cmpi sle, %n, %c512           =>     tensorc.check shape %fits
//   tensorc.check shape %fits                          tensorc.launch ...
//
// Sizes are traced through reshapes, and through the control flow that keeps them. Ops keep their
// order, so a check still precedes what it guards. Checks, and divisions that a check or a branch
// may guard, never leave a region.

#include "compiler/Bufferize/Flow.h"
#include "compiler/Bufferize/Passes.h"
#include "compiler/Bufferize/Prologue.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/OpKinds.h"
#include "compiler/Support/Signature.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

namespace tensorc {
#define GEN_PASS_DEF_HOISTSHAPESPASS
#include "compiler/Bufferize/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// Whether `op` may divide by zero. Upstream calls some such ops speculatable.
static bool mayTrap(Operation *op) {
  if (isIntegerDivision(op)) {
    APInt divisor;
    return !matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) || divisor.isNonPositive();
  }
  bool dividesByValue = false;
  if (auto map = op->getAttrOfType<AffineMapAttr>("map"))
    for (AffineExpr result : map.getValue().getResults())
      result.walk([&](AffineExpr part) {
        auto binary = dyn_cast<AffineBinaryOpExpr>(part);
        dividesByValue |= binary && part.getKind() != AffineExprKind::Add &&
                          part.getKind() != AffineExprKind::Mul &&
                          !isa<AffineConstantExpr>(binary.getRHS());
      });
  return dividesByValue;
}

namespace {
/// Takes two ops for the same if they do the same to the same operands.
struct SameComputation : DenseMapInfo<Operation *> {
  static unsigned getHashValue(const Operation *op) {
    return OperationEquivalence::computeHash(
        const_cast<Operation *>(op), OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue, OperationEquivalence::IgnoreLocations);
  }
  static bool isEqual(const Operation *a, const Operation *b) {
    auto isKey = [](const Operation *op) { return op != getEmptyKey() && op != getTombstoneKey(); };
    return a == b || (isKey(a) && isKey(b) &&
                      OperationEquivalence::isEquivalentTo(const_cast<Operation *>(a),
                                                           const_cast<Operation *>(b),
                                                           OperationEquivalence::IgnoreLocations));
  }
};

class ShapeHoister {
public:
  explicit ShapeHoister(func::FuncOp function) : function(function), b(function.getContext()) {}
  void run();

private:
  bool isHoisted(Value value) { return value.getParentBlock() == &prologue; }
  Operation *hoist(Operation *op);
  template <typename Op, typename... Args>
  Value create(Location loc, Args... args) {
    Value value = hoist(Op::create(b, loc, args...))->getResult(0);
    if (!isHoisted(value))
      tentative.push_back(value.getDefiningOp());
    return value;
  }
  Value getSize(Value buffer, int64_t axis);
  Value findMergedSize(Value merge, int64_t axis);
  bool resolve(memref::DimOp dim);

  func::FuncOp function;
  OpBuilder b;
  Block prologue;
  DenseSet<Operation *, SameComputation> computed;
  DenseSet<Value> checked;
  /// The ops that `resolve` has made outside the prologue, which it may turn out not to need.
  SmallVector<Operation *> tentative;
};
} // namespace

/// Moves `op` to the prologue if it belongs there. Returns the op that now does its work, if any.
Operation *ShapeHoister::hoist(Operation *op) {
  if (!isShapeOp(op) || !llvm::all_of(op->getOperands(), [&](Value operand) {
        return isa<MemRefType>(operand.getType()) || isHoisted(operand);
      }))
    return op;
  bool isConditional = op->getParentOp() != function;
  if (auto check = dyn_cast<CheckOp>(op)) {
    if (checked.contains(check.getCondition())) {
      op->erase();
      return nullptr;
    }
    if (isConditional)
      return op;
    checked.insert(check.getCondition());
  } else if (auto same = computed.find(op); same != computed.end()) {
    op->replaceAllUsesWith(*same);
    op->erase();
    return *same;
  } else if (isConditional && mayTrap(op)) {
    return op;
  } else {
    computed.insert(op);
  }
  op->moveBefore(&prologue, prologue.end());
  return op;
}

/// A size of `buffer`, in terms of the values that it was made from. The size of an input, or of a
/// value that control flow merges, is a `memref.dim`.
Value ShapeHoister::getSize(Value buffer, int64_t axis) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(buffer);
  Location loc = buffer.getLoc();
  auto type = cast<MemRefType>(buffer.getType());
  if (!type.isDynamicDim(axis))
    return create<arith::ConstantIndexOp>(loc, type.getDimSize(axis));
  if (auto alloc = buffer.getDefiningOp<memref::AllocOp>())
    return alloc.getDynamicSizes()[type.getDynamicDimIndex(axis)];
  if (auto cast = buffer.getDefiningOp<memref::CastOp>())
    return getSize(cast.getSource(), axis);
  if (auto expand = buffer.getDefiningOp<memref::ExpandShapeOp>()) {
    OpFoldResult size = expand.getMixedOutputShape()[axis];
    std::optional<int64_t> constant = getConstantIntValue(size);
    return constant ? create<arith::ConstantIndexOp>(loc, *constant) : cast<Value>(size);
  }
  if (auto collapse = buffer.getDefiningOp<memref::CollapseShapeOp>()) {
    Value product;
    ReassociationIndices group = collapse.getReassociationIndices()[axis];
    for (int64_t part : group) {
      if (collapse.getSrcType().getDimSize(part) == 1)
        continue;
      Value factor = getSize(collapse.getSrc(), part);
      product = product ? create<arith::MulIOp>(loc, product, factor) : factor;
    }
    return product;
  }
  return create<memref::DimOp>(loc, buffer, create<arith::ConstantIndexOp>(loc, axis));
}

/// The size that `merge` has whichever way control reaches it, or null.
Value ShapeHoister::findMergedSize(Value merge, int64_t axis) {
  SetVector<std::pair<Value, int64_t>> web;
  SetVector<Value> sizes;
  web.insert({merge, axis});
  for (size_t i = 0; i < web.size(); ++i) {
    auto [member, memberAxis] = web[i];
    for (Value incoming : getIncomingValues(member)) {
      Value size = getSize(incoming, memberAxis);
      auto dim = size.getDefiningOp<memref::DimOp>();
      if (dim && dim.getConstantIndex() && !getIncomingValues(dim.getSource()).empty())
        web.insert({dim.getSource(), *dim.getConstantIndex()});
      else
        sizes.insert(size);
    }
  }
  if (sizes.size() == 1)
    return sizes.front();

  auto branch = merge.getDefiningOp<scf::IfOp>();
  if (!branch || !isHoisted(branch.getCondition()))
    return {};
  unsigned position = cast<OpResult>(merge).getResultNumber();
  Value thenSize = getSize(branch.thenYield().getOperand(position), axis);
  Value elseSize = getSize(branch.elseYield().getOperand(position), axis);
  if (!isHoisted(thenSize) || !isHoisted(elseSize))
    return {};
  b.setInsertionPoint(branch);
  return create<arith::SelectOp>(merge.getLoc(), branch.getCondition(), thenSize, elseSize);
}

/// Replaces `dim` with the size's origin, if that can be found.
bool ShapeHoister::resolve(memref::DimOp dim) {
  Value buffer = dim.getSource();
  std::optional<int64_t> axis = dim.getConstantIndex();
  if (!axis || dim.use_empty())
    return false;
  Value size;
  if (!cast<MemRefType>(buffer.getType()).isDynamicDim(*axis) ||
      isReshape(buffer.getDefiningOp()) || buffer.getDefiningOp<memref::AllocOp>())
    size = getSize(buffer, *axis);
  else if (!getIncomingValues(buffer).empty())
    size = findMergedSize(buffer, *axis);
  if (size) {
    dim.replaceAllUsesWith(size);
    dim.erase();
  }
  // Left in place, they would count as progress in the next round, and be made again for ever.
  while (!tentative.empty())
    if (Operation *op = tentative.pop_back_val(); op->use_empty())
      op->erase();
  return bool(size);
}

void ShapeHoister::run() {
  // A loop keeps a size only if its body does, which shows once the body's sizes are resolved.
  for (bool changed = true; changed;) {
    changed = false;
    SmallVector<Operation *> ops;
    function.getBody().walk([&](Operation *op) { ops.push_back(op); });
    for (Operation *op : ops) {
      if (auto dim = dyn_cast<memref::DimOp>(op); dim && resolve(dim))
        changed = true;
      else
        changed |= hoist(op) != op;
    }
  }
  Block &body = function.front();
  body.getOperations().splice(body.begin(), prologue.getOperations());
  eraseDeadOps(function);
}

namespace {
struct HoistShapesPass : tensorc::impl::HoistShapesPassBase<HoistShapesPass> {
  void runOnOperation() override { ShapeHoister(getModelFunction(getOperation())).run(); }
};
} // namespace
