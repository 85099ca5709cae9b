// Truth values over Dims, in a canonical form.
//
// A Condition is not a Dim, and neither converts to the other implicitly. `min(n, 1)` is 0 or 1 as
// a condition is, but it is a number, and nothing can mistake it for an "and". `ne(dim, 0)` turns a
// number into a condition, and `toDim` a condition into a number.
#pragma once

#include "compiler/Shape/Dim.h"

namespace tensorc {

struct DimComparison {
  enum class Relation : uint8_t { Equal, NotEqual, Less, LessEqual };
  Relation relation;
  Dim left, right;

  bool isOrdering() const { return relation == Relation::Less || relation == Relation::LessEqual; }
};

/// A constant, a flag, a comparison, or a conjunction; or the negation of one of these.
class Condition {
public:
  template <std::same_as<bool> T>
  Condition(T value) : indicator(value) {}

  /// These say that a proof was found. A condition that depends on the run is neither.
  bool isTrue() const { return indicator == 1; }
  bool isFalse() const { return indicator == 0; }
  bool isConstant() const { return indicator.isConstant(); }

  /// 1 where the condition holds, and 0 elsewhere.
  const Dim &toDim() const { return indicator; }

  /// The symbol that this says is set, which is one that can only be 0 or 1. Else null.
  const Symbol *getFlag() const;
  std::optional<DimComparison> getComparison() const;
  /// The conditions that must all hold. Any but a conjunction gives just itself.
  std::vector<Condition> getConjuncts() const;
  /// The conditions of which one must hold. Any but a disjunction gives just itself.
  std::vector<Condition> getDisjuncts() const;

  Condition operator!() const { return Condition(1 - indicator); }
  /// Compares forms, as for Dims.
  bool operator==(const Condition &other) const = default;

private:
  explicit Condition(Dim indicator) : indicator(std::move(indicator)) {}

  friend Condition eq(const Dim &a, const Dim &b);
  friend Condition lt(const Dim &a, const Dim &b);
  friend Condition both(const Condition &a, const Condition &b);

  Dim indicator;
};

using Conditions = std::vector<Condition>;

Condition eq(const Dim &a, const Dim &b);
Condition ne(const Dim &a, const Dim &b);
Condition lt(const Dim &a, const Dim &b);
Condition le(const Dim &a, const Dim &b);
Condition both(const Condition &a, const Condition &b);
Condition either(const Condition &a, const Condition &b);
Dim select(const Condition &condition, const Dim &a, const Dim &b);

} // namespace tensorc
