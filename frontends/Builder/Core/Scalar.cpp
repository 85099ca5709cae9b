#include "frontends/Builder/Core/Scalar.h"

#include "frontends/Builder/Core/Builder.h"
#include "frontends/Builder/Core/HalfFloats.h"
#include "frontends/Builder/Core/NarrowTypes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace tensorc;

static unsigned getWidth(Type type) { return type.isIndex() ? 64 : type.getIntOrFloatBitWidth(); }

template <typename Op, typename... Args>
static Value fold(tensorc::Builder &b, Args... args) {
  return b.createOrFold<Op>(b.getLoc(), args...);
}

/// Whether `dim` is the kind of size that models compute in 32 bits, as opposed to a hash of one.
static bool isPlainSize(const Dim &dim) {
  return !dim.dependsOnData() && llvm::all_of(dim.getTerms(), [](const Dim::Term &term) {
    return llvm::isInt<17>(term.coefficient);
  });
}

/// `dim` as a value of `type`, unless it may wrap around. `Builder::admit` checks that plain sizes
/// do fit in 32 bits.
static std::optional<Dim> fitDim(const Dim &dim, Type type) {
  unsigned width = getWidth(type);
  if (!isSymbolic(type))
    return std::nullopt;
  if (width == 1)
    return ne(dim, 0).toDim();
  if (std::optional<int64_t> constant = dim.getConstant())
    return llvm::SignExtend64(*constant, width);
  if (width == 64 || (width == 32 && isPlainSize(dim)))
    return dim;
  Bounds bounds = dim.getBounds();
  if (llvm::isIntN(width, bounds.min) && llvm::isIntN(width, bounds.max))
    return dim;
  return std::nullopt;
}

Scalar::Scalar(Builder &b, Value value, Type type)
    : builder(&b), type(type ? type : value.getType()), value(value) {
  APInt constant;
  if (isSymbolic(this->type) && matchPattern(value, m_ConstantInt(&constant)))
    dim = fitDim(constant.getSExtValue(), this->type);
}

Scalar::Scalar(Builder &b, const Scalar &literal, Type type) : builder(&b), type(type) {
  if (literal.type) {
    *this = literal.to(type);
    return;
  }
  std::optional<double> constant = literal.getConstant();
  if (!constant) {
    this->type = b.getIndexType();
    dim = literal.dim;
    *this = to(type);
  } else if (isNarrow(type)) {
    *this = b.scalar(literal, getComputeType(type)).to(type);
  } else if (isFloat(type)) {
    value = b.getDimValues().getConstant(b.getFloatAttr(type, *constant));
  } else if (!literal.dim) {
    *this = b.scalar(literal, b.getF64Type()).to(type);
  } else if (isSymbolic(type)) {
    dim = fitDim(*literal.dim, type);
  } else {
    value = b.getDimValues().get(*literal.dim, getStorageType(type));
  }
}

Value Scalar::getValue() const { return value ? value : builder->getDimValues().get(*dim, type); }

std::optional<double> Scalar::getConstant() const {
  if (dim)
    return dim->getConstant();
  if (!value)
    return real;
  if (isNarrow(type))
    return matchPattern(value, m_Constant()) ? widen().getConstant() : std::nullopt;
  if (Value unrounded = findUnrounded(value))
    return Scalar(*builder, unrounded).getConstant();
  if (FloatAttr number; matchPattern(value, m_Constant(&number)))
    return number.getValueAsDouble();
  if (APInt number; matchPattern(value, m_ConstantInt(&number)))
    return number.roundToDouble(!isUnsigned(type));
  return std::nullopt;
}

/// Clamps first, since LLVM makes poison of what is out of range. Small integers wrap, as they do
/// when C code goes through `int`.
static Scalar convertFloatToInteger(const Scalar &x, Type target) {
  tensorc::Builder &b = x.getBuilder();
  bool needsAllBits = target.isUnsignedInteger(64);
  int width = getWidth(target) < 32 || target.isSignlessInteger(32) ? 32 : 64;
  double limit = std::ldexp(1, needsAllBits ? width : width - 1);
  double low = needsAllBits ? 0 : -limit;
  double high = x.getType().isF32() ? std::nextafterf(static_cast<float>(limit), 0)
                                    : std::nextafter(limit, 0);
  Scalar above = select(x > low, x, low);
  Value clamped = select(above < high, above, high).getValue();
  Type integer = b.getIntegerType(width);
  if (needsAllBits)
    return {b, fold<arith::FPToUIOp>(b, integer, clamped), target};
  return Scalar(b, fold<arith::FPToSIOp>(b, integer, clamped)).to(target);
}

static Value convertInteger(tensorc::Builder &b, Value value, Type source, Type target) {
  Type storage = getStorageType(target);
  bool extendsZeros = isUnsigned(source);
  if (isFloat(target))
    return extendsZeros ? fold<arith::UIToFPOp>(b, target, value)
                        : fold<arith::SIToFPOp>(b, target, value);
  if (source.isIndex() || target.isIndex())
    return extendsZeros ? fold<arith::IndexCastUIOp>(b, storage, value)
                        : fold<arith::IndexCastOp>(b, storage, value);
  if (getWidth(target) == getWidth(source))
    return value;
  if (getWidth(target) < getWidth(source))
    return fold<arith::TruncIOp>(b, storage, value);
  return extendsZeros ? fold<arith::ExtUIOp>(b, storage, value)
                      : fold<arith::ExtSIOp>(b, storage, value);
}

Scalar Scalar::to(Type target) const {
  assert(type && "a literal gets its type from Builder::scalar");
  Builder &b = *builder;
  if (target == type)
    return *this;
  if (isNarrow(type))
    return decodeNarrow(*this).to(target);
  if (isNarrow(target))
    return encodeNarrow(widen(), target);
  if (std::optional<Dim> fitted = dim ? fitDim(*dim, target) : std::nullopt) {
    Scalar result(*fitted);
    result.builder = builder;
    result.type = target;
    return result;
  }
  if (isBool(target))
    return *this != 0;
  if (isHalf(target))
    return {b, deferRounding(b, to(b.getF32Type()).getValue(), target)};
  if (std::optional<double> constant = getConstant(); constant && isFloat(type) && isFloat(target))
    return b.scalar(*constant, target);
  if (isHalf(type)) {
    Value unrounded = findUnrounded(value);
    return Scalar(b, unrounded ? unrounded : fold<arith::ExtFOp>(b, b.getF32Type(), value))
        .to(target);
  }
  if (isFloat(type) && isFloat(target))
    return {b, target.isF64() ? fold<arith::ExtFOp>(b, target, value)
                              : fold<arith::TruncFOp>(b, target, value)};
  if (isFloat(type))
    return convertFloatToInteger(*this, target);
  if (type.isIndex() && isFloat(target))
    return to(b.getI64Type()).to(target);
  return {b, convertInteger(b, getValue(), type, target), target};
}

Scalar Scalar::toIndex() const { return to(builder->getIndexType()); }

Scalar Scalar::bitcast(Type target) const {
  Type storage = getStorageType(target);
  Value bits = getValue();
  return {*builder,
          bits.getType() == storage ? bits : fold<arith::BitcastOp>(*builder, storage, bits),
          target};
}

Scalar Scalar::operator-() const {
  return type && isFloat(type) ? builder->apply<arith::NegFOp>(*this) : 0 - *this;
}

static std::optional<Dim> divideTowardZero(const Dim &a, const Dim &b) {
  if (a.isConstant() && b.isConstant() && b != 0 && b != -1)
    return *a.getConstant() / *b.getConstant();
  if (std::optional<Dim> quotient = divideExactly(a, b))
    return quotient;
  if (!provesLessEqual(0, b))
    return std::nullopt;
  return select(lt(a, 0), -floorDiv(-a, b), floorDiv(a, b));
}

std::optional<Dim> Scalar::applyToDims(Op op, const Dim &a, const Dim &b, Type type) {
  bool isLogic = type && isBool(type);
  switch (op) {
  case Op::Add:
    return a + b;
  case Op::Sub:
    return a - b;
  case Op::Mul:
    return a * b;
  case Op::Div:
    return divideTowardZero(a, b);
  case Op::Rem:
    return provesLessEqual(0, a) && provesLessEqual(0, b) ? std::optional(mod(a, b)) : std::nullopt;
  case Op::And:
    return isLogic ? std::optional(both(ne(a, 0), ne(b, 0)).toDim()) : std::nullopt;
  case Op::Or:
    return isLogic ? std::optional(either(ne(a, 0), ne(b, 0)).toDim()) : std::nullopt;
  case Op::Xor:
    return isLogic ? std::optional(ne(a, b).toDim()) : std::nullopt;
  case Op::Shl:
  case Op::Shr:
    return std::nullopt;
  case Op::Min:
    return min(a, b);
  case Op::Max:
    return max(a, b);
  case Op::Eq:
    return eq(a, b).toDim();
  case Op::Ne:
    return ne(a, b).toDim();
  case Op::Lt:
    return lt(a, b).toDim();
  case Op::Le:
    return le(a, b).toDim();
  }
  llvm_unreachable("every operation is handled");
}

/// Emits the float, signed or unsigned one of three ops.
template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
static Value foldByType(const Scalar &a, const Scalar &b) {
  Value x = a.getValue();
  Value y = b.getValue();
  if (isFloat(a.getType()))
    return fold<FloatOp>(a.getBuilder(), x, y);
  return isUnsigned(a.getType()) ? fold<UnsignedOp>(a.getBuilder(), x, y)
                                 : fold<SignedOp>(a.getBuilder(), x, y);
}

static Value compare(const Scalar &a, const Scalar &b, arith::CmpFPredicate ofFloats,
                     arith::CmpIPredicate ofSigned, arith::CmpIPredicate ofUnsigned) {
  Value x = a.getValue();
  Value y = b.getValue();
  if (isFloat(a.getType()))
    return fold<arith::CmpFOp>(a.getBuilder(), ofFloats, x, y);
  return fold<arith::CmpIOp>(a.getBuilder(), isUnsigned(a.getType()) ? ofUnsigned : ofSigned, x, y);
}

/// The processor traps on a divisor of 0, and on the least integer over -1. Both become 1.
static Scalar makeSafeDivisor(const Scalar &divisor) {
  if (isFloat(divisor.getType()))
    return divisor;
  // The test must stay in the IR whatever is known here, since the division may be moved.
  Scalar opaque = divisor.bitcast(divisor.getType());
  Scalar traps = isUnsigned(divisor.getType()) ? opaque == 0 : (opaque == 0) | (opaque == -1);
  return select(traps, 1, opaque);
}

Value Scalar::applyToValues(Op op, const Scalar &a, const Scalar &b) {
  using namespace arith;
  switch (op) {
  case Op::Add:
    return foldByType<AddFOp, AddIOp>(a, b);
  case Op::Sub:
    return foldByType<SubFOp, SubIOp>(a, b);
  case Op::Mul:
    return foldByType<MulFOp, MulIOp>(a, b);
  case Op::Div: {
    Scalar quotient(*a.builder, foldByType<DivFOp, DivSIOp, DivUIOp>(a, makeSafeDivisor(b)));
    bool isSigned = !isFloat(a.type) && !isUnsigned(a.type);
    return (isSigned ? select(b == -1, -a, quotient) : quotient).getValue();
  }
  case Op::Rem:
    return foldByType<RemFOp, RemSIOp, RemUIOp>(a, makeSafeDivisor(b));
  case Op::And:
    return foldByType<AndIOp, AndIOp>(a, b);
  case Op::Or:
    return foldByType<OrIOp, OrIOp>(a, b);
  case Op::Xor:
    return foldByType<XOrIOp, XOrIOp>(a, b);
  case Op::Shl:
    return foldByType<ShLIOp, ShLIOp>(a, b);
  case Op::Shr:
    return foldByType<ShRSIOp, ShRSIOp, ShRUIOp>(a, b);
  case Op::Min:
    return isBool(a.type) ? (a & b).getValue() : foldByType<MinimumFOp, MinSIOp, MinUIOp>(a, b);
  case Op::Max:
    return isBool(a.type) ? (a | b).getValue() : foldByType<MaximumFOp, MaxSIOp, MaxUIOp>(a, b);
  case Op::Eq:
    return compare(a, b, CmpFPredicate::OEQ, CmpIPredicate::eq, CmpIPredicate::eq);
  case Op::Ne:
    return compare(a, b, CmpFPredicate::UNE, CmpIPredicate::ne, CmpIPredicate::ne);
  case Op::Lt:
    return compare(a, b, CmpFPredicate::OLT, CmpIPredicate::slt, CmpIPredicate::ult);
  case Op::Le:
    return compare(a, b, CmpFPredicate::OLE, CmpIPredicate::sle, CmpIPredicate::ule);
  }
  llvm_unreachable("every operation is handled");
}

Scalar Scalar::apply(Op op, const Scalar &lhs, const Scalar &rhs) {
  const Scalar &typed = lhs.type ? lhs : rhs;
  if (!typed.type) {
    assert(lhs.dim && rhs.dim && "one operand of a float operation must have a type");
    return *applyToDims(op, *lhs.dim, *rhs.dim, {});
  }
  Builder &builder = *typed.builder;
  Type type = getComputeType(typed.type);
  Type resultType = op >= Op::Eq ? builder.getI1Type() : type;
  Scalar a = builder.scalar(lhs, type);
  Scalar b = builder.scalar(rhs, type);
  std::optional<Dim> dim = a.dim && b.dim ? applyToDims(op, *a.dim, *b.dim, type) : std::nullopt;
  if (dim && !Builder::isUnwieldy(*dim))
    return builder.scalar(builder.simplify(*dim), resultType);
  return {builder, applyToValues(op, a, b), resultType};
}

Scalar tensorc::select(const Scalar &condition, const Scalar &a, const Scalar &b) {
  const Scalar &typed = condition.getType() ? condition : a.getType() ? a : b;
  Builder &builder = typed.getBuilder();
  Scalar test = builder.scalar(condition, builder.getI1Type());
  Type type = a.getType() ? a.getType() : b.getType() ? b.getType() : builder.getIndexType();
  if (a.getType() && b.getType() && a.getType() != b.getType())
    type = getComputeType(type);
  if (std::optional<double> constant = test.getConstant())
    return builder.scalar(*constant != 0 ? a : b, type);
  Scalar x = builder.scalar(a, type);
  Scalar y = builder.scalar(b, type);
  if (test.getDim() && x.getDim() && y.getDim())
    if (Dim chosen = select(ne(*test.getDim(), 0), *x.getDim(), *y.getDim());
        !Builder::isUnwieldy(chosen))
      return builder.scalar(chosen, type);
  std::array operands{test.getValue(), x.getValue(), y.getValue()};
  return {builder, fold<arith::SelectOp>(builder, operands[0], operands[1], operands[2]), type};
}
