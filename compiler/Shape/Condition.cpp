// A condition is held as its indicator: 0, 1, a truth atom, or 1 minus a truth atom. A disjunction
// is the negated conjunction of its negated parts.
#include "compiler/Shape/Condition.h"

#include <numeric>

using namespace tensorc;
using Kind = Dim::Kind;
using Relation = DimComparison::Relation;

/// Goes by what the atom is, and never by its bounds, which facts may have narrowed.
static bool isTruthAtom(const Dim::Atom *atom) {
  if (atom && atom->symbol)
    return atom->symbol->bounds.min == 0 && atom->symbol->bounds.max == 1;
  return atom && llvm::is_contained({Kind::Equal, Kind::Less, Kind::All}, atom->kind);
}

static bool isIndicator(const Dim &dim) {
  return isTruthAtom(dim.getAtom()) || isTruthAtom((1 - dim).getAtom());
}

const Symbol *Condition::getFlag() const {
  const Dim::Atom *atom = indicator.getAtom();
  return atom ? atom->symbol.get() : nullptr;
}

std::optional<DimComparison> Condition::getComparison() const {
  if (const Dim::Atom *atom = indicator.getAtom(Kind::Equal))
    return DimComparison{Relation::Equal, atom->operands[0], atom->operands[1]};
  if (const Dim::Atom *atom = indicator.getAtom(Kind::Less))
    return DimComparison{Relation::Less, atom->operands[0], atom->operands[1]};
  Dim negation = 1 - indicator;
  if (const Dim::Atom *atom = negation.getAtom(Kind::Equal))
    return DimComparison{Relation::NotEqual, atom->operands[0], atom->operands[1]};
  if (const Dim::Atom *atom = negation.getAtom(Kind::Less))
    return DimComparison{Relation::LessEqual, atom->operands[1], atom->operands[0]};
  return std::nullopt;
}

Conditions Condition::getConjuncts() const {
  const Dim::Atom *all = indicator.getAtom(Kind::All);
  if (!all)
    return {*this};
  Conditions parts;
  for (const Dim &operand : all->operands)
    parts.push_back(Condition(operand));
  return parts;
}

Conditions Condition::getDisjuncts() const {
  Conditions parts = (!*this).getConjuncts();
  for (Condition &part : parts)
    part = !part;
  return parts;
}

static bool provesLess(const Dim &a, const Dim &b) {
  return a.getBounds().max < b.getBounds().min ||
         (a.isModerate() && b.isModerate() && provesLessEqual(a + 1, b));
}

/// Whether the variable terms share a divisor that the constant lacks, as in `2*n - 1`.
static bool missesZero(const Dim &dim) {
  int64_t common = 0;
  for (const Dim::Term &term : dim.getTerms())
    common = term.factors.empty() ? common : std::gcd(common, term.coefficient);
  return common > 1 && dim.getConstantTerm() % common != 0;
}

Condition tensorc::eq(const Dim &a, const Dim &b) {
  if (a == b)
    return true;
  if (provesLess(a, b) || provesLess(b, a) ||
      (a.isModerate() && b.isModerate() && missesZero(a - b)))
    return false;
  bool swaps = a.isConstant() || (!b.isConstant() && Dim::Order()(b, a));
  const Dim &first = swaps ? b : a;
  const Dim &second = swaps ? a : b;
  if ((second == 0 || second == 1) && isIndicator(first))
    return second == 1 ? Condition(first) : !Condition(first);
  return Condition(Dim::operation(Kind::Equal, {0, 1}, {first, second}));
}

Condition tensorc::lt(const Dim &a, const Dim &b) {
  if (provesLessEqual(b, a))
    return false;
  if (provesLess(a, b))
    return true;
  return Condition(Dim::operation(Kind::Less, {0, 1}, {a, b}));
}

Condition tensorc::ne(const Dim &a, const Dim &b) { return !eq(a, b); }
Condition tensorc::le(const Dim &a, const Dim &b) { return !lt(b, a); }

Condition tensorc::both(const Condition &a, const Condition &b) {
  if (a.isFalse() || b.isTrue())
    return a;
  if (b.isFalse() || a.isTrue())
    return b;
  std::vector<Dim> parts;
  for (const Condition *side : {&a, &b})
    for (const Condition &part : side->getConjuncts())
      parts.push_back(part.indicator);
  llvm::sort(parts, Dim::Order());
  parts.erase(llvm::unique(parts), parts.end());
  if (llvm::any_of(parts, [&](const Dim &part) { return llvm::is_contained(parts, 1 - part); }))
    return false;
  return Condition(parts.size() == 1 ? parts.front() : Dim::operation(Kind::All, {0, 1}, parts));
}

Condition tensorc::either(const Condition &a, const Condition &b) { return !both(!a, !b); }

Dim tensorc::select(const Condition &condition, const Dim &a, const Dim &b) {
  if (condition.isConstant() || a == b)
    return condition.isFalse() ? b : a;
  if (std::optional<DimComparison> test = condition.getComparison();
      test && test->relation == Relation::Equal &&
      ((test->left == a && test->right == b) || (test->left == b && test->right == a)))
    return b;
  return Dim::operation(Kind::Select, a.getBounds().hull(b.getBounds()), {condition.toDim(), a, b});
}
