// Arithmetic on single elements, written as C++ expressions: `select(x < 0, exp(x) - 1, x)`.
//
// Each operator picks the arith op for its operands' true type, at the builder's insertion point.
// Small floats are widened to f32 first. Constants fold, and so do integers that are Dims.
#pragma once

#include "compiler/Shape/Condition.h"
#include "frontends/Builder/Core/ElementType.h"

namespace tensorc {

class Builder;

class Scalar {
public:
  /// A literal has no type. It takes that of the other operand, or of the place where it is stored.
  Scalar() = default;
  template <std::integral T>
  Scalar(T literal) : dim(Dim(literal)) {}
  Scalar(double literal) : real(literal) {}
  Scalar(const Dim &literal) : dim(literal) {}
  Scalar(const Condition &literal) : dim(literal.toDim()) {}

  /// `value` has the storage type of `type`, which defaults to the type of `value`.
  Scalar(Builder &b, Value value, Type type = {});
  /// Gives `literal` a type.
  Scalar(Builder &b, const Scalar &literal, Type type);

  Type getType() const { return type; }
  Builder &getBuilder() const { return *builder; }
  Value getValue() const;
  /// The Dim that a signed integer or a bool is known to be.
  const std::optional<Dim> &getDim() const { return dim; }
  std::optional<double> getConstant() const;

  /// Converts as C does, but a float out of an integer type's range gives some value, not poison.
  Scalar to(Type target) const;
  Scalar toIndex() const;
  /// Converts to the type that arithmetic is done in.
  Scalar widen() const { return to(getComputeType(type)); }
  /// Reads the same bits as another type, whose storage is as wide.
  Scalar bitcast(Type target) const;

  friend Scalar operator+(const Scalar &a, const Scalar &b) { return apply(Op::Add, a, b); }
  friend Scalar operator-(const Scalar &a, const Scalar &b) { return apply(Op::Sub, a, b); }
  friend Scalar operator*(const Scalar &a, const Scalar &b) { return apply(Op::Mul, a, b); }
  /// Integers round toward zero. A divisor of 0 gives an unspecified value, and does not trap.
  friend Scalar operator/(const Scalar &a, const Scalar &b) { return apply(Op::Div, a, b); }
  /// Has the sign of `a`, as in C.
  friend Scalar operator%(const Scalar &a, const Scalar &b) { return apply(Op::Rem, a, b); }
  /// On integers and bools.
  friend Scalar operator&(const Scalar &a, const Scalar &b) { return apply(Op::And, a, b); }
  friend Scalar operator|(const Scalar &a, const Scalar &b) { return apply(Op::Or, a, b); }
  friend Scalar operator^(const Scalar &a, const Scalar &b) { return apply(Op::Xor, a, b); }
  /// The count must be less than the width.
  friend Scalar operator<<(const Scalar &a, const Scalar &b) { return apply(Op::Shl, a, b); }
  friend Scalar operator>>(const Scalar &a, const Scalar &b) { return apply(Op::Shr, a, b); }
  /// These give NaN if either operand is NaN.
  friend Scalar min(const Scalar &a, const Scalar &b) { return apply(Op::Min, a, b); }
  friend Scalar max(const Scalar &a, const Scalar &b) { return apply(Op::Max, a, b); }
  /// Comparisons give bools. Only `!=` holds for NaN.
  friend Scalar operator==(const Scalar &a, const Scalar &b) { return apply(Op::Eq, a, b); }
  friend Scalar operator!=(const Scalar &a, const Scalar &b) { return apply(Op::Ne, a, b); }
  friend Scalar operator<(const Scalar &a, const Scalar &b) { return apply(Op::Lt, a, b); }
  friend Scalar operator<=(const Scalar &a, const Scalar &b) { return apply(Op::Le, a, b); }
  friend Scalar operator>(const Scalar &a, const Scalar &b) { return b < a; }
  friend Scalar operator>=(const Scalar &a, const Scalar &b) { return b <= a; }
  Scalar operator-() const;
  Scalar operator!() const { return *this ^ 1; }
  Scalar operator~() const { return *this ^ -1; }

private:
  enum class Op : uint8_t {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le
  };
  /// Operands have one type, unless one is a literal.
  static Scalar apply(Op op, const Scalar &lhs, const Scalar &rhs);
  static std::optional<Dim> applyToDims(Op op, const Dim &a, const Dim &b, Type type);
  static Value applyToValues(Op op, const Scalar &a, const Scalar &b);

  Builder *builder = nullptr;
  Type type;
  Value value;
  std::optional<Dim> dim;
  std::optional<double> real;
};

using Scalars = SmallVector<Scalar, 4>;

/// At most one of `a` and `b` may be a literal, unless both are indices.
Scalar select(const Scalar &condition, const Scalar &a, const Scalar &b);
Scalar clamp(const Scalar &x, const Scalar &low, const Scalar &high);
/// Integer division that rounds down, and the remainder that has the sign of `b`.
Scalar floorDiv(const Scalar &a, const Scalar &b);
Scalar mod(const Scalar &a, const Scalar &b);
Scalar abs(const Scalar &x);
Scalar isNan(const Scalar &x);

/// Functions of floats. `roundEven` sends ties to the even integer.
Scalar floor(const Scalar &x);
Scalar ceil(const Scalar &x);
Scalar roundEven(const Scalar &x);
Scalar sqrt(const Scalar &x);
Scalar exp(const Scalar &x);
Scalar log(const Scalar &x);
Scalar log1p(const Scalar &x);
Scalar sin(const Scalar &x);
Scalar cos(const Scalar &x);
Scalar tanh(const Scalar &x);
Scalar erf(const Scalar &x);
Scalar sigmoid(const Scalar &x);
Scalar pow(const Scalar &x, const Scalar &y);

/// The least and the greatest value of a type, which for floats are the infinities.
Scalar getLowest(Builder &b, Type type);
Scalar getHighest(Builder &b, Type type);
/// The same without the infinities.
Scalar getFiniteLowest(Builder &b, Type type);
Scalar getFiniteHighest(Builder &b, Type type);

} // namespace tensorc
