#include "compiler/Support/DimFacts.h"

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
    if (truths.contains(result))
      return 1;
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

void DimFacts::assume(const Dim &condition) {
  Dim simple = simplify(condition);
  if (simple.isConstant())
    return;
  truths.insert(simple);
  if (const Dim::Atom *atom = simple.getAtom()) {
    if (atom->kind == Kind::Min)
      for (const Dim &operand : atom->operands)
        assume(operand);
    else if (atom->kind == Kind::Equal)
      assumeEqual(atom->operands[0], atom->operands[1]);
    else if (atom->kind == Kind::Less)
      assumeNonNegative(atom->operands[1] - atom->operands[0] - 1);
    replacements[simple] = 1;
    return;
  }
  Dim negation = 1 - simple;
  if (const Dim::Atom *atom = negation.getAtom()) {
    if (atom->kind == Kind::Less)
      assumeNonNegative(atom->operands[0] - atom->operands[1]);
    else if (atom->kind == Kind::Equal && provesLessEqual(atom->operands[1], atom->operands[0]))
      assumeNonNegative(atom->operands[0] - atom->operands[1] - 1);
    replacements[negation] = 0;
  }
}

/// Solves for one atom. It prefers a solution that is plainly a size, then to be rid of the newest
/// symbols, then to be rid of an operation rather than of a symbol.
void DimFacts::assumeEqual(const Dim &a, const Dim &b) {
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
  if (bounds.min <= bounds.max)
    replacements[Dim(atom)] = withBounds(*atom, bounds);
}
