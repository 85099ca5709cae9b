// Scalar arithmetic written as formulas: `(x + 0.5) / scale - 0.5` emits the ops that compute it.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Builders.h"

#include <concepts>
#include <variant>

namespace tensorc {

/// A float, integer or index value, with the builder at whose insertion point its uses go.
/// Integers are signed, and `/` and `%` on them truncate. Comparisons with NaN are false, but `!=`.
class Scalar {
public:
  class Operand;

  Scalar(OpBuilder &builder, Location loc, Value value)
      : builder(&builder), loc(loc), value(value) {}
  operator Value() const { return value; }
  Type getType() const { return value.getType(); }

  /// Another value on the same builder; a number takes this one's type.
  Scalar like(Operand operand) const;
  /// Converts to `type`. An `i1` is 0 or 1, and a float is truncated toward zero.
  Scalar to(Type type) const;
  /// As `to`, but reads this integer as unsigned.
  Scalar unsignedTo(Type type) const;
  Scalar bitcast(Type type) const;
  /// `tensor[indices]`, on the same builder.
  Scalar read(Value tensor, ArrayRef<Scalar> indices) const;

  /// Emits any op with one result, such as `x.apply<math::FloorOp>()`.
  template <typename Op, typename... Rest>
  Scalar apply(Rest &&...rest) const {
    return {*builder, loc, builder->createOrFold<Op>(loc, value, std::forward<Rest>(rest)...)};
  }

  OpBuilder &getBuilder() const { return *builder; }
  Location getLoc() const { return loc; }

private:
  OpBuilder *builder;
  Location loc;
  Value value;
};

/// A scalar, or a number that takes the type of the scalar beside it.
class Scalar::Operand {
public:
  Operand(Scalar scalar) : held(scalar) {}
  Operand(std::integral auto number) : held(static_cast<int64_t>(number)) {}
  Operand(std::floating_point auto number) : held(static_cast<double>(number)) {}
  const Scalar *getScalar() const { return std::get_if<Scalar>(&held); }

private:
  friend Scalar;
  std::variant<Scalar, int64_t, double> held;
};

// In each of these, at least one operand is a scalar.
Scalar operator+(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator-(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator*(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator/(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator%(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator&(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator|(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator^(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator<<(Scalar::Operand lhs, Scalar::Operand rhs);
/// Shifts in zeros.
Scalar operator>>(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator<(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator<=(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator>(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator>=(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator==(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator!=(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar operator-(Scalar operand);
Scalar operator~(Scalar operand);

/// These two return the other operand when one is NaN, so a clamped float is safe to convert.
Scalar min(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar max(Scalar::Operand lhs, Scalar::Operand rhs);
Scalar clamp(Scalar operand, Scalar::Operand low, Scalar::Operand high);
Scalar select(Scalar condition, Scalar::Operand ifTrue, Scalar::Operand ifFalse);

} // namespace tensorc
