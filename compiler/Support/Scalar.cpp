#include "compiler/Support/Scalar.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;
using Operand = Scalar::Operand;
using FloatTest = arith::CmpFPredicate;
using IntegerTest = arith::CmpIPredicate;

Scalar Scalar::like(Operand operand) const {
  if (const Scalar *scalar = operand.getScalar())
    return *scalar;
  const int64_t *integer = std::get_if<int64_t>(&operand.held);
  TypedAttr number;
  if (isa<FloatType>(getType())) {
    number = builder->getFloatAttr(getType(), integer ? static_cast<double>(*integer)
                                                      : std::get<double>(operand.held));
  } else {
    assert(integer && "a fraction beside an integer");
    unsigned bits = getType().isIndex() ? 64 : getType().getIntOrFloatBitWidth();
    number = builder->getIntegerAttr(getType(), APInt(64, *integer).sextOrTrunc(bits));
  }
  return {*builder, loc, arith::ConstantOp::create(*builder, loc, number)};
}

template <typename Op>
static Scalar convert(Scalar from, Type type) {
  OpBuilder &b = from.getBuilder();
  return {b, from.getLoc(), b.createOrFold<Op>(from.getLoc(), type, Value(from))};
}

Scalar Scalar::to(Type type) const {
  Type from = getType();
  if (from == type)
    return *this;
  if (from.isInteger(1))
    return unsignedTo(type);
  if (from.isIndex() || type.isIndex()) {
    if (from.isIntOrIndex() && type.isIntOrIndex())
      return convert<arith::IndexCastOp>(*this, type);
    return to(builder->getI64Type()).to(type);
  }
  bool widens = from.getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth();
  if (from.isInteger() && type.isInteger())
    return widens ? convert<arith::ExtSIOp>(*this, type) : convert<arith::TruncIOp>(*this, type);
  if (from.isInteger())
    return convert<arith::SIToFPOp>(*this, type);
  if (type.isInteger())
    return convert<arith::FPToSIOp>(*this, type);
  if (from.getIntOrFloatBitWidth() == type.getIntOrFloatBitWidth())
    return to(builder->getF32Type()).to(type);
  return widens ? convert<arith::ExtFOp>(*this, type) : convert<arith::TruncFOp>(*this, type);
}

Scalar Scalar::unsignedTo(Type type) const {
  if (isa<FloatType>(type))
    return convert<arith::UIToFPOp>(*this, type);
  if (type.isIndex())
    return unsignedTo(builder->getI64Type()).to(type);
  if (getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return convert<arith::ExtUIOp>(*this, type);
  return to(type);
}

Scalar Scalar::bitcast(Type type) const { return convert<arith::BitcastOp>(*this, type); }

Scalar Scalar::read(Value tensor, ArrayRef<Scalar> indices) const {
  return {*builder, loc,
          tensor::ExtractOp::create(*builder, loc, tensor, SmallVector<Value>(indices))};
}

/// Gives a number the type of the other operand.
static std::pair<Scalar, Scalar> unify(Operand lhs, Operand rhs) {
  const Scalar *typed = lhs.getScalar() ? lhs.getScalar() : rhs.getScalar();
  assert(typed && "two numbers have no type");
  return {typed->like(lhs), typed->like(rhs)};
}

template <typename IntegerOp, typename FloatOp = IntegerOp>
static Scalar combine(Operand lhs, Operand rhs) {
  auto [a, b] = unify(lhs, rhs);
  assert(a.getType() == b.getType() && "operands differ in type");
  return isa<FloatType>(a.getType()) ? a.template apply<FloatOp>(Value(b))
                                     : a.template apply<IntegerOp>(Value(b));
}

static Scalar compare(Operand lhs, Operand rhs, IntegerTest integerTest, FloatTest floatTest) {
  auto [a, b] = unify(lhs, rhs);
  OpBuilder &builder = a.getBuilder();
  if (isa<FloatType>(a.getType()))
    return {builder, a.getLoc(), builder.createOrFold<arith::CmpFOp>(a.getLoc(), floatTest, a, b)};
  return {builder, a.getLoc(), builder.createOrFold<arith::CmpIOp>(a.getLoc(), integerTest, a, b)};
}

namespace tensorc {

Scalar operator+(Operand a, Operand b) { return combine<arith::AddIOp, arith::AddFOp>(a, b); }
Scalar operator-(Operand a, Operand b) { return combine<arith::SubIOp, arith::SubFOp>(a, b); }
Scalar operator*(Operand a, Operand b) { return combine<arith::MulIOp, arith::MulFOp>(a, b); }
Scalar operator/(Operand a, Operand b) { return combine<arith::DivSIOp, arith::DivFOp>(a, b); }
Scalar operator%(Operand a, Operand b) { return combine<arith::RemSIOp, arith::RemFOp>(a, b); }
Scalar operator&(Operand a, Operand b) { return combine<arith::AndIOp>(a, b); }
Scalar operator|(Operand a, Operand b) { return combine<arith::OrIOp>(a, b); }
Scalar operator^(Operand a, Operand b) { return combine<arith::XOrIOp>(a, b); }
Scalar operator<<(Operand a, Operand b) { return combine<arith::ShLIOp>(a, b); }
Scalar operator>>(Operand a, Operand b) { return combine<arith::ShRUIOp>(a, b); }
Scalar operator<(Operand a, Operand b) { return compare(a, b, IntegerTest::slt, FloatTest::OLT); }
Scalar operator<=(Operand a, Operand b) { return compare(a, b, IntegerTest::sle, FloatTest::OLE); }
Scalar operator>(Operand a, Operand b) { return compare(a, b, IntegerTest::sgt, FloatTest::OGT); }
Scalar operator>=(Operand a, Operand b) { return compare(a, b, IntegerTest::sge, FloatTest::OGE); }
Scalar operator==(Operand a, Operand b) { return compare(a, b, IntegerTest::eq, FloatTest::OEQ); }
Scalar operator!=(Operand a, Operand b) { return compare(a, b, IntegerTest::ne, FloatTest::UNE); }

Scalar operator-(Scalar a) {
  return isa<FloatType>(a.getType()) ? a.apply<arith::NegFOp>() : 0 - a;
}
Scalar operator~(Scalar a) { return a ^ -1; }

Scalar min(Operand a, Operand b) { return combine<arith::MinSIOp, arith::MinNumFOp>(a, b); }
Scalar max(Operand a, Operand b) { return combine<arith::MaxSIOp, arith::MaxNumFOp>(a, b); }
Scalar clamp(Scalar a, Operand low, Operand high) { return min(max(a, low), high); }

Scalar select(Scalar condition, Operand ifTrue, Operand ifFalse) {
  auto [a, b] = unify(ifTrue, ifFalse);
  return condition.apply<arith::SelectOp>(Value(a), Value(b));
}

} // namespace tensorc
