#include "compiler/Vectorize/Gather.h"

#include "compiler/Support/Formula.h"
#include "compiler/Vectorize/Branch.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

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
    if (isa<memref::LoadOp>(op)) {
      use.scatteredLoads += kind > Consecutive;
      use.gathers += kind > Strided;
    }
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

/// Whether these indices are clamped to what 32 bits hold.
static bool isClamped(Value offsets) {
  auto isSmall = [](Value bound) {
    APInt value;
    return matchPattern(bound, m_ConstantInt(&value)) && value.isSignedIntN(32);
  };
  auto floor = offsets.getDefiningOp<arith::MaxSIOp>();
  auto ceiling = floor ? floor.getLhs().getDefiningOp<arith::MinSIOp>() : nullptr;
  return ceiling && isSmall(floor.getRhs()) && isSmall(ceiling.getRhs());
}

Value tensorc::emitUnknownStride(ImplicitLocOpBuilder &b, Value buffer, const Index &offset,
                                 const Index &stride, int64_t count,
                                 function_ref<Value()> emitAny) {
  auto type = VectorType::get(count, getElementTypeOrSelf(buffer));
  Formula step(b, b.getLoc(), stride.toValue(b));
  Value first = offset.toValue(b);
  auto emitRun = [&]() -> Value { return vector::LoadOp::create(b, type, buffer, first); };
  auto emitOne = [&]() -> Value {
    return vector::BroadcastOp::create(b, type, memref::LoadOp::create(b, buffer, first));
  };
  return emitEither(b, step == 1, emitRun,
                    [&] { return emitEither(b, step == 0, emitOne, emitAny); })[0];
}

namespace {
/// Each way but the last tests the offsets at run time, and leaves those that fail to the next.
struct GatherEmitter {
  /// A table of positions, such as that of a pad, mostly counts up.
  Value emitRun() const {
    if (!isTable())
      return emitNear();
    auto steps = llvm::to_vector(llvm::seq(static_cast<int32_t>(lanes)));
    Formula first = getLane(0),
            ramp = wrap(arith::ConstantOp::create(b, b.getI32VectorAttr(steps)));
    return emitEither(
        b, all(spread(first) + ramp == offsets),
        [&]() -> Value { return vector::LoadOp::create(b, type, buffer, locate(first)); },
        [&] { return emitNear(); })[0];
  }

  /// Resampling reads between the positions of its first and last lanes. If those span at most two
  /// registers, a permutation of them is several times as fast as a gather.
  Value emitNear() const {
    if (!target.has("avx512f") || lanes != 16 || type.getElementTypeBitWidth() != 32)
      return emitAny();
    // A table may also turn round, as that of a reflection does.
    Formula low = isTable() ? fold(vector::CombiningKind::MINSI, offsets)
                            : min(getLane(0), getLane(lanes - 1));
    Formula high = isTable() ? fold(vector::CombiningKind::MAXSI, offsets)
                             : max(getLane(0), getLane(lanes - 1));
    Formula reach = high - low, near = offsets - spread(low);
    auto isWithin = [&](Formula x, Formula::Operand limit) {
      return wrap(arith::CmpIOp::create(b, arith::CmpIPredicate::ule, x, x.like(limit)));
    };
    auto permute = [&] {
      auto words = VectorType::get(lanes, b.getI32Type());
      auto load = [&](int64_t first) -> Value {
        Value mask =
            vector::CreateMaskOp::create(b, VectorType::get(lanes, b.getI1Type()),
                                         Value((reach + (1 - first)).to(b.getIndexType())));
        Value part =
            vector::MaskedLoadOp::create(b, type, buffer, locate(low + first), mask, getZero());
        return b.createOrFold<vector::BitCastOp>(words, part);
      };
      Value found = LLVM::CallIntrinsicOp::create(
                        b, words, b.getStringAttr("llvm.x86.avx512.vpermi2var.d.512"),
                        ValueRange{load(0), near.to(b.getI32Type()), load(lanes)})
                        .getResult(0);
      return b.createOrFold<vector::BitCastOp>(type, found);
    };
    return emitEither(b, isWithin(reach, 2 * lanes - 1) & all(isWithin(near, spread(reach))),
                      permute, [&] { return emitAny(); })[0];
  }

  Value emitAny() const {
    Value mask = arith::ConstantOp::create(
        b, DenseElementsAttr::get(VectorType::get(lanes, b.getI1Type()), true));
    return vector::GatherOp::create(b, type, buffer, shared.toValue(b), Value(offsets), mask,
                                    getZero());
  }

  Formula wrap(Value value) const { return {b, b.getLoc(), value}; }
  Formula getLane(int64_t lane) const { return wrap(vector::ExtractOp::create(b, offsets, lane)); }
  Formula spread(Value one) const {
    return wrap(vector::BroadcastOp::create(b, offsets.getType(), one));
  }
  Formula fold(vector::CombiningKind kind, Value vector) const {
    return wrap(vector::ReductionOp::create(b, kind, vector));
  }
  Formula all(Value conditions) const { return fold(vector::CombiningKind::AND, conditions); }
  bool isTable() const {
    return Value(offsets).getDefiningOp<vector::LoadOp>() &&
           getElementTypeOrSelf(offsets.getType()).isInteger(32);
  }
  Value locate(Formula offset) const {
    return (shared + Index(b, Value(offset.to(b.getIndexType())))).toValue(b);
  }
  Value getZero() const { return arith::ConstantOp::create(b, b.getZeroAttr(type)); }

  ImplicitLocOpBuilder &b;
  const Target &target;
  Value buffer;
  Index shared;
  Formula offsets;
  int64_t lanes = cast<VectorType>(offsets.getType()).getNumElements();
  VectorType type = VectorType::get(lanes, getElementTypeOrSelf(buffer));
};
} // namespace

Value tensorc::emitGather(ImplicitLocOpBuilder &b, const Target &target, Value buffer,
                          Value offsets) {
  Index shared = splitSharedOffset(b, offsets);
  // Narrow offsets take half the gathers.
  if (auto widening = offsets.getDefiningOp<arith::IndexCastOp>();
      widening && getElementTypeOrSelf(widening.getIn()).isInteger(32))
    offsets = widening.getIn();
  else if (isClamped(offsets))
    offsets = Formula(b, b.getLoc(), offsets).to(b.getI32Type());
  return GatherEmitter{b, target, buffer, shared, {b, b.getLoc(), offsets}}.emitRun();
}
