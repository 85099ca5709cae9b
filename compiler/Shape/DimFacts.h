// What is known about Dims at one place in a program, because checks above it have passed.
#pragma once

#include "compiler/Shape/Condition.h"

#include <map>

namespace tensorc {

class DimFacts {
public:
  /// Takes `condition` as true from here on.
  void assume(const Condition &condition);

  /// The simplest form of `dim`. Dims that were assumed equal mostly get the same form.
  Dim simplify(const Dim &dim) const;
  Condition simplify(const Condition &condition) const;

private:
  void assumeComparison(const DimComparison &comparison);
  void assumeEqual(const Dim &a, const Dim &b);
  void assumeNonNegative(const Dim &dim);

  /// Maps an atom to an expression without it, or to itself with tighter bounds.
  std::map<Dim, Dim, Dim::Order> replacements;
};

} // namespace tensorc
