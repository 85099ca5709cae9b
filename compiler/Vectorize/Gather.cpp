#include "compiler/Vectorize/Gather.h"

#include "compiler/Support/Formula.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace tensorc;

LaneUse tensorc::getLaneUse(const Computation &computation, unsigned loop) {
  // How a value differs from lane to lane.
  enum Kind : uint8_t { Uniform, Consecutive, Strided, Varying };
  DenseMap<Value, Kind> kinds;
  for (auto [argument, access] :
       llvm::zip(computation.body->getArguments(),
                 llvm::concat<const StridedAccess>(computation.inputs, computation.outputs)))
    kinds[argument] = access.strides[loop] == 0 ? Uniform : Varying;
  LaneUse use;
  for (Operation &op : computation.body->without_terminator()) {
    Kind kind = Uniform;
    for (Value operand : op.getOperands())
      kind = std::max(kind, kinds.lookup(operand));
    if (isa<memref::LoadOp>(op) && kind > Consecutive)
      ++use.scatteredLoads;
    if (auto index = dyn_cast<linalg::IndexOp>(op))
      kind = index.getDim() == loop ? Consecutive : Uniform;
    else if (kind != Uniform && !isa<arith::AddIOp, arith::IndexCastOp>(op))
      kind = isa<arith::SubIOp, arith::MulIOp>(op) ? std::max(kind, Strided) : Varying;
    use.scalarOps += kind != Varying;
    for (Value result : op.getResults())
      kinds[result] = kind;
  }
  return use;
}

/// Takes what all lanes share out of `offsets`, and returns it.
static Index splitSharedOffset(ImplicitLocOpBuilder &b, Value &offsets) {
  auto sum = offsets.getDefiningOp<arith::AddIOp>();
  for (unsigned side = 0; sum && side < 2; ++side)
    if (auto shared = sum.getOperand(side).getDefiningOp<vector::BroadcastOp>()) {
      offsets = sum.getOperand(1 - side);
      return Index(b, shared.getSource()) + splitSharedOffset(b, offsets);
    }
  return 0;
}

Value tensorc::emitGather(ImplicitLocOpBuilder &b, Value buffer, Value offsets) {
  Index shared = splitSharedOffset(b, offsets);
  if (auto widening = offsets.getDefiningOp<arith::IndexCastOp>();
      widening && getElementTypeOrSelf(widening.getIn()).isInteger(32))
    offsets = widening.getIn();
  auto offsetType = cast<VectorType>(offsets.getType());
  VectorType type = offsetType.clone(getElementTypeOrSelf(buffer));
  auto gather = [&]() -> Value {
    Value all =
        arith::ConstantOp::create(b, DenseElementsAttr::get(type.clone(b.getI1Type()), true));
    Value unused = arith::ConstantOp::create(b, b.getZeroAttr(type));
    return vector::GatherOp::create(b, type, buffer, shared.toValue(b), offsets, all, unused);
  };
  if (!offsets.getDefiningOp<vector::LoadOp>() || !offsetType.getElementType().isInteger(32))
    return gather();

  // A table of positions, such as that of a pad, mostly counts up.
  Formula first(b, b.getLoc(), vector::ExtractOp::create(b, offsets, 0));
  auto steps = llvm::to_vector(llvm::seq(static_cast<int32_t>(type.getNumElements())));
  Formula run(b, b.getLoc(), vector::BroadcastOp::create(b, offsetType, first));
  run = run.apply<arith::AddIOp>(Value(arith::ConstantOp::create(b, b.getI32VectorAttr(steps))));
  Value isRun = vector::ReductionOp::create(b, vector::CombiningKind::AND,
                                            run == Formula(b, b.getLoc(), offsets));
  Value start = (shared + Index(b, Value(first.to(b.getIndexType())))).toValue(b);
  auto branch = scf::IfOp::create(b, type, isRun, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, Value(vector::LoadOp::create(b, type, buffer, start)));
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, gather());
  return branch.getResult(0);
}
