#include "compiler/Expand/Formula.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace tensorc;
using Operand = Formula::Operand;
using FloatTest = arith::CmpFPredicate;
using IntegerTest = arith::CmpIPredicate;

Formula Formula::like(Operand operand) const {
  if (const Formula *scalar = operand.getFormula())
    return *scalar;
  int64_t number = std::get<int64_t>(operand.held);
  TypedAttr attribute =
      isa<FloatType>(getType())
          ? TypedAttr(builder->getFloatAttr(getType(), static_cast<double>(number)))
          : builder->getIntegerAttr(getType(), number);
  return {*builder, loc, arith::ConstantOp::create(*builder, loc, attribute)};
}

Formula Formula::to(Type type) const {
  if (getType().isInteger(1))
    return {*builder, loc, builder->createOrFold<arith::IndexCastUIOp>(loc, type, value)};
  return {*builder, loc, builder->createOrFold<arith::IndexCastOp>(loc, type, value)};
}

/// Gives a number the type of the other operand.
static std::pair<Formula, Formula> unify(Operand lhs, Operand rhs) {
  const Formula *typed = lhs.getFormula() ? lhs.getFormula() : rhs.getFormula();
  assert(typed && "two numbers have no type");
  return {typed->like(lhs), typed->like(rhs)};
}

template <typename IntegerOp, typename FloatOp = IntegerOp>
static Formula combine(Operand lhs, Operand rhs) {
  auto [a, b] = unify(lhs, rhs);
  assert(a.getType() == b.getType() && "operands differ in type");
  return isa<FloatType>(a.getType()) ? a.template apply<FloatOp>(Value(b))
                                     : a.template apply<IntegerOp>(Value(b));
}

static Formula compare(Operand lhs, Operand rhs, IntegerTest integerTest, FloatTest floatTest) {
  auto [a, b] = unify(lhs, rhs);
  OpBuilder &builder = a.getBuilder();
  if (isa<FloatType>(a.getType()))
    return {builder, a.getLoc(), builder.createOrFold<arith::CmpFOp>(a.getLoc(), floatTest, a, b)};
  return {builder, a.getLoc(), builder.createOrFold<arith::CmpIOp>(a.getLoc(), integerTest, a, b)};
}

namespace tensorc {

Formula operator+(Operand a, Operand b) { return combine<arith::AddIOp, arith::AddFOp>(a, b); }
Formula operator-(Operand a, Operand b) { return combine<arith::SubIOp, arith::SubFOp>(a, b); }
Formula operator*(Operand a, Operand b) { return combine<arith::MulIOp, arith::MulFOp>(a, b); }
Formula operator/(Operand a, Operand b) { return combine<arith::DivSIOp, arith::DivFOp>(a, b); }
Formula operator&(Operand a, Operand b) { return combine<arith::AndIOp>(a, b); }
Formula operator>>(Operand a, Operand b) { return combine<arith::ShRUIOp>(a, b); }
Formula operator<(Operand a, Operand b) { return compare(a, b, IntegerTest::slt, FloatTest::OLT); }
Formula operator>(Operand a, Operand b) { return compare(a, b, IntegerTest::sgt, FloatTest::OGT); }
Formula operator>=(Operand a, Operand b) { return compare(a, b, IntegerTest::sge, FloatTest::OGE); }
Formula operator==(Operand a, Operand b) { return compare(a, b, IntegerTest::eq, FloatTest::OEQ); }

Formula min(Operand a, Operand b) { return combine<arith::MinSIOp, arith::MinNumFOp>(a, b); }
Formula max(Operand a, Operand b) { return combine<arith::MaxSIOp, arith::MaxNumFOp>(a, b); }
Formula clamp(Formula a, Operand low, Operand high) { return min(max(a, low), high); }

Formula select(Formula condition, Operand ifTrue, Operand ifFalse) {
  auto [a, b] = unify(ifTrue, ifFalse);
  return condition.apply<arith::SelectOp>(Value(a), Value(b));
}

} // namespace tensorc
