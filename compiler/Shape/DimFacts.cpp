#include "compiler/Shape/DimFacts.h"

using namespace tensorc;
using Kind = Dim::Kind;

static Dim withBounds(const Dim::Atom &atom, Bounds bounds) {
  if (bounds.min == bounds.max)
    return bounds.min;
  auto copy = std::make_shared<Dim::Atom>(atom);
  copy->bounds = bounds;
  copy->isNarrowed = true;
  return Dim(Dim::AtomRef(std::move(copy)));
}

Dim DimFacts::simplify(const Dim &dim) const {
  // One replacement can expose another. Any form on the way is correct, so the limit is safe.
  constexpr int roundLimit = 4;
  Dim result = dim;
  for (int round = 0; round < roundLimit && !result.isConstant(); ++round) {
    Dim previous = result;
    result = result.replace([&](const Dim &atom) {
      auto entry = replacements.find(atom);
      return entry == replacements.end() ? atom : entry->second;
    });
    if (result == previous)
      break;
  }
  return result;
}

Condition DimFacts::simplify(const Condition &condition) const {
  return ne(simplify(condition.toDim()), 0);
}

void DimFacts::assume(const Condition &condition) {
  Condition simple = simplify(condition);
  if (simple.isConstant())
    return;
  if (Conditions parts = simple.getConjuncts(); parts.size() > 1) {
    for (const Condition &part : parts)
      assume(part);
    return;
  }
  if (std::optional<DimComparison> comparison = simple.getComparison())
    assumeComparison(*comparison);
  if (simple.toDim().getAtom())
    replacements[simple.toDim()] = 1;
  else
    replacements[(!simple).toDim()] = 0;
}

void DimFacts::assumeComparison(const DimComparison &comparison) {
  const auto &[relation, left, right] = comparison;
  if (!left.isModerate() || !right.isModerate())
    return;
  switch (relation) {
  case DimComparison::Relation::Equal:
    return assumeEqual(left, right);
  case DimComparison::Relation::Less:
    return assumeNonNegative(right - left - 1);
  case DimComparison::Relation::LessEqual:
    return assumeNonNegative(right - left);
  case DimComparison::Relation::NotEqual:
    if (provesLessEqual(right, left))
      assumeNonNegative(left - right - 1);
    else if (provesLessEqual(left, right))
      assumeNonNegative(right - left - 1);
  }
}

/// Solves for one atom. It prefers a solution that is plainly a size, then to be rid of the newest
/// symbols, then to be rid of an operation rather than of a symbol.
void DimFacts::assumeEqual(const Dim &a, const Dim &b) {
  assumeNonNegative(a - b);
  assumeNonNegative(b - a);
  Dim difference = a - b;
  for (const Dim::Term &term : Dim(difference).getTerms().vec())
    for (const Dim::AtomRef &atom : term.factors)
      if (atom->bounds.min > 0 && difference.getTerms().size() > 1)
        difference = divideExactly(difference, Dim(atom)).value_or(difference);

  std::optional<std::tuple<bool, uint64_t, Kind>> bestScore;
  std::pair<Dim, Dim> best;
  for (const Dim::Term &term : difference.getTerms()) {
    if (term.factors.size() != 1)
      continue;
    const Dim::AtomRef &atom = term.factors.front();
    std::optional<Dim> solution = divideExactly(Dim::sum({term}) - difference, term.coefficient);
    auto isSame = [&](const Dim::Atom &other) {
      return other.kind == atom->kind && other.age == atom->age && other.operands == atom->operands;
    };
    if (!solution || solution->contains(isSame))
      continue;
    std::tuple score(solution->getBounds().min >= 0, atom->age, atom->kind);
    if (!bestScore || score > *bestScore) {
      bestScore = score;
      best = {Dim(atom), *solution};
    }
  }
  if (!bestScore)
    return;
  // `min(n, 512) == n` also says that `n` is at most 512.
  Bounds bounds = best.first.getBounds();
  if (bounds.min > 0)
    assumeNonNegative(best.second - bounds.min);
  if (llvm::isInt<32>(bounds.max))
    assumeNonNegative(bounds.max - best.second);
  replacements[best.first] = best.second;
}

/// Tightens the bounds of the atom in `scale * atom + offset`.
void DimFacts::assumeNonNegative(const Dim &dim) {
  Dim simple = simplify(dim);
  ArrayRef<Dim::Term> terms = simple.getTerms();
  bool hasOffset = terms.size() == 2 && terms[1].factors.empty();
  if (terms.size() != (hasOffset ? 2 : 1) || terms[0].factors.size() != 1)
    return;
  int64_t scale = terms[0].coefficient;
  int64_t offset = hasOffset ? terms[1].coefficient : 0;
  if (!llvm::isInt<62>(scale) || !llvm::isInt<62>(offset))
    return;
  const Dim::AtomRef &atom = terms[0].factors.front();
  Bounds bounds = atom->bounds;
  if (scale > 0)
    bounds.min = std::max(bounds.min, llvm::divideCeilSigned(-offset, scale));
  else
    bounds.max = std::min(bounds.max, llvm::divideFloorSigned(offset, -scale));
  if (bounds.min > bounds.max)
    return;
  // A lower bound of a minimum is one of each operand, and so is an upper bound of a maximum.
  if (atom->kind == (scale > 0 ? Kind::Min : Kind::Max))
    for (const Dim &operand : atom->operands)
      if (operand.isModerate())
        assumeNonNegative(scale > 0 ? operand - bounds.min : bounds.max - operand);
  replacements[Dim(atom)] = withBounds(*atom, bounds);
}
