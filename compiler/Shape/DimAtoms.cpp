// The operations on Dims that polynomials cannot express, and the proofs that simplify them.
#include "compiler/Shape/Condition.h"

#include <numeric>

using namespace tensorc;
using Kind = Dim::Kind;

/// Where intervals are too coarse, replaces one atom by what bounds it and tries again. Each try
/// spends its terms from `budget`, or a long sum would take cubic time.
static bool provesNonNegative(const Dim &dim, int depth, int64_t &budget) {
  Bounds bounds = dim.getBounds();
  if (bounds.min >= 0 || bounds.max < 0 || depth == 0 || !dim.isModerate())
    return bounds.min >= 0;
  for (const Dim::Term &term : dim.getTerms()) {
    if (term.factors.size() != 1 || term.factors[0]->symbol)
      continue;
    const Dim::Atom &atom = *term.factors[0];
    if ((budget -= std::ssize(dim.getTerms())) < 0)
      return false;
    Dim rest = dim - Dim::sum({term});
    auto holdsFor = [&](const Dim &value) {
      return value.isModerate() &&
             provesNonNegative(rest + value * term.coefficient, depth - 1, budget);
    };
    if (atom.kind == Kind::Min || atom.kind == Kind::Max) {
      bool oneSuffices = (atom.kind == Kind::Max) == (term.coefficient > 0);
      if (oneSuffices ? llvm::any_of(atom.operands, holdsFor)
                      : llvm::all_of(atom.operands, holdsFor))
        return true;
    } else if (atom.kind == Kind::FloorDiv) {
      std::optional<int64_t> divisor = atom.operands[1].getConstant();
      if (!divisor || !llvm::isInt<20>(*divisor) || !llvm::isInt<20>(term.coefficient))
        continue;
      Dim multiple = atom.operands[0] - (term.coefficient > 0 ? *divisor - 1 : 0);
      // `dim` is an integer, so it is enough that it exceeds -1.
      if (provesNonNegative((rest + 1) * *divisor + multiple * term.coefficient - 1, depth - 1,
                            budget))
        return true;
    }
  }
  return false;
}

bool tensorc::provesLessEqual(const Dim &a, const Dim &b) {
  if (a == b || a.getBounds().max <= b.getBounds().min)
    return true;
  int64_t budget = 400;
  return a.isModerate() && b.isModerate() && provesNonNegative(b - a, /*depth=*/3, budget);
}

/// Splits `dim` into `quotient * divisor + rest`, with all that it can in the quotient.
static std::pair<Dim, Dim> splitMultiples(const Dim &dim, int64_t divisor) {
  std::vector<Dim::Term> quotient;
  std::vector<Dim::Term> rest;
  for (const Dim::Term &term : dim.getTerms()) {
    if (term.factors.empty() || term.coefficient % divisor == 0) {
      quotient.push_back({llvm::divideFloorSigned(term.coefficient, divisor), term.factors});
      rest.push_back({llvm::mod(term.coefficient, divisor), term.factors});
    } else {
      rest.push_back(term);
    }
  }
  return {Dim::sum(std::move(quotient)), Dim::sum(std::move(rest))};
}

static Dim floorDivByConstant(const Dim &a, int64_t divisor) {
  auto [quotient, rest] = splitMultiples(a, divisor);
  int64_t offset = rest.getConstantTerm();
  Dim variable = rest - offset;
  if (variable == 0)
    return quotient;
  int64_t common = divisor;
  for (const Dim::Term &term : variable.getTerms())
    common = std::gcd(common, term.coefficient % divisor);
  if (common > 1)
    if (std::optional<Dim> reduced = divideExactly(variable, common))
      return quotient + floorDiv(*reduced + offset / common, divisor / common);
  if (const Dim::Atom *inner = variable.getAtom(Kind::FloorDiv)) {
    std::optional<int64_t> first = inner->operands[1].getConstant();
    if (first && llvm::isInt<31>(*first) && llvm::isInt<31>(divisor))
      return quotient + floorDiv(inner->operands[0] + offset * *first, *first * divisor);
  }
  // Each pool of a chain gives at least 1. With the division inside, the chain has one maximum.
  if (const Dim::Atom *inner = variable.getAtom(Kind::Max);
      inner && inner->operands.size() == 2 &&
      llvm::any_of(inner->operands, [](const Dim &operand) { return operand == 1; }))
    return quotient + max(floorDiv(inner->operands[0] + offset, divisor),
                          floorDiv(inner->operands[1] + offset, divisor));
  Bounds bounds = rest.getBounds();
  return quotient + Dim::operation(Kind::FloorDiv,
                                   {llvm::divideFloorSigned(bounds.min, divisor),
                                    llvm::divideFloorSigned(bounds.max, divisor)},
                                   {rest, divisor});
}

Dim tensorc::floorDiv(const Dim &a, const Dim &b) {
  if (std::optional<int64_t> divisor = b.getConstant())
    return *divisor > 1 ? floorDivByConstant(a, *divisor) : a;
  if (std::optional<Dim> quotient = divideExactly(a, b))
    return *quotient;
  // Cancels what the divisor shares with the dividend, as in `(a*b*6) / (a*4)`.
  if (b.getTerms().size() == 1)
    for (const Dim::AtomRef &atom : b.getTerms()[0].factors)
      if (std::optional<Dim> reduced = divideExactly(a, Dim(atom));
          reduced && atom->bounds.min >= 0)
        return floorDiv(*reduced, *divideExactly(b, Dim(atom)));
  Bounds bounds = a.getBounds();
  return Dim::operation(
      Kind::FloorDiv, {std::min<int64_t>(bounds.min, 0), std::max<int64_t>(bounds.max, 0)}, {a, b});
}

Dim tensorc::ceilDiv(const Dim &a, const Dim &b) {
  if (b.isConstant() && a.isModerate() && b.isModerate())
    return floorDiv(a + b - 1, b);
  return -floorDiv(-a, b);
}

Dim tensorc::mod(const Dim &a, const Dim &b) {
  int64_t limit = b.getBounds().max;
  if (limit <= 1 || divideExactly(a, b))
    return 0;
  Dim rest = b.isConstant() ? splitMultiples(a, limit).second : a;
  if (provesLessEqual(0, rest) && provesLessEqual(rest, b - 1))
    return rest;
  return Dim::operation(Kind::Mod, {0, limit - 1}, {rest, b});
}

/// The operands of an associative, commutative and idempotent operation, as a sorted set.
static std::vector<Dim> flatten(Kind kind, const Dim &a, const Dim &b) {
  std::vector<Dim> members;
  for (const Dim *dim : {&a, &b}) {
    if (const Dim::Atom *atom = dim->getAtom(kind))
      llvm::append_range(members, atom->operands);
    else
      members.push_back(*dim);
  }
  llvm::sort(members, Dim::Order());
  members.erase(llvm::unique(members), members.end());
  return members;
}

static Dim createExtremum(Kind kind, const Dim &a, const Dim &b) {
  bool isMin = kind == Kind::Min;
  auto beats = [&](const Dim &x, const Dim &y) {
    return isMin ? provesLessEqual(x, y) : provesLessEqual(y, x);
  };
  if (beats(a, b))
    return a;
  if (beats(b, a))
    return b;
  std::vector<Dim> members;
  for (const Dim &member : flatten(kind, a, b)) {
    if (llvm::any_of(members, [&](const Dim &other) { return beats(other, member); }))
      continue;
    llvm::erase_if(members, [&](const Dim &other) { return beats(member, other); });
    members.push_back(member);
  }
  if (members.size() == 1)
    return members.front();
  Bounds x = a.getBounds();
  Bounds y = b.getBounds();
  Bounds bounds = isMin ? Bounds{std::min(x.min, y.min), std::min(x.max, y.max)}
                        : Bounds{std::max(x.min, y.min), std::max(x.max, y.max)};
  return Dim::operation(kind, bounds, std::move(members));
}

Dim tensorc::min(const Dim &a, const Dim &b) { return createExtremum(Kind::Min, a, b); }
Dim tensorc::max(const Dim &a, const Dim &b) { return createExtremum(Kind::Max, a, b); }

/// Collects the atoms whose value follows from `dim` being `value`.
static void solve(const Dim &dim, int64_t value, SmallVectorImpl<std::pair<Dim, int64_t>> &known) {
  int64_t offset = dim.getConstantTerm();
  Dim variable = dim - offset;
  if (variable.getTerms().size() != 1 || !dim.isModerate())
    return;
  const Dim::Term &term = variable.getTerms().front();
  if ((value - offset) % term.coefficient != 0)
    return;
  value = (value - offset) / term.coefficient;
  auto isSize = [](const Dim::AtomRef &atom) { return atom->bounds.min >= 0; };
  if (term.factors.size() > 1 && (value != 1 || !llvm::all_of(term.factors, isSize)))
    return;
  for (const Dim::AtomRef &atom : term.factors) {
    known.emplace_back(Dim(atom), value);
    auto candidates = llvm::filter_to_vector(
        atom->operands, [&](const Dim &operand) { return operand.getBounds().contains(value); });
    bool isExtremum = atom->kind == Kind::Min || atom->kind == Kind::Max;
    if ((isExtremum && candidates.size() == 1) || (atom->kind == Kind::Broadcast && value == 1))
      for (const Dim &operand : candidates)
        solve(operand, value, known);
  }
}

bool tensorc::mayStretch(const Dim &a, const Dim &b) {
  if (a == b || b == 1 || eq(a, 1).isFalse())
    return false;
  SmallVector<std::pair<Dim, int64_t>> known;
  solve(a, 1, known);
  return b.replace([&](const Dim &atom) {
    auto *entry = llvm::find_if(known, [&](const auto &entry) { return entry.first == atom; });
    return entry == known.end() ? atom : Dim(entry->second);
  }) != 1;
}

Dim tensorc::broadcast(const Dim &a, const Dim &b) {
  if (b.isConstant() && b != 1)
    return b;
  if (!mayStretch(a, b))
    return a;
  if (a == 1 || !mayStretch(b, a))
    return b;
  return Dim::operation(Kind::Broadcast, a.getBounds().hull(b.getBounds()),
                        flatten(Kind::Broadcast, a, b));
}

static Dim rebuild(const Dim::Atom &atom, ArrayRef<Dim> operands) {
  auto fold = [&](Dim (*combine)(const Dim &, const Dim &)) {
    return std::accumulate(operands.begin() + 1, operands.end(), operands.front(), combine);
  };
  switch (atom.kind) {
  case Kind::FloorDiv:
    return fold(floorDiv);
  case Kind::Mod:
    return fold(mod);
  case Kind::Min:
    return fold(min);
  case Kind::Max:
    return fold(max);
  case Kind::Broadcast:
    return fold(broadcast);
  case Kind::Equal:
    return eq(operands[0], operands[1]).toDim();
  case Kind::Less:
    return lt(operands[0], operands[1]).toDim();
  case Kind::All:
    return fold([](const Dim &a, const Dim &b) { return both(ne(a, 0), ne(b, 0)).toDim(); });
  case Kind::Select:
    return select(ne(operands[0], 0), operands[1], operands[2]);
  case Kind::Symbol:
    return Dim(std::make_shared<const Dim::Atom>(
        Dim::Atom{Kind::Symbol, atom.symbol->bounds, {}, atom.symbol, atom.age}));
  }
  llvm_unreachable("every kind is handled");
}

/// Whether the two are made of the very same atoms, and so have the same bounds too.
static bool isIdentical(const Dim &a, const Dim &b) {
  return llvm::equal(a.getTerms(), b.getTerms(), [](const Dim::Term &x, const Dim::Term &y) {
    return x.coefficient == y.coefficient && x.factors == y.factors;
  });
}

/// Atoms are shared, so a tree walk without `done` could take exponential time.
static Dim replaceAtoms(const Dim &dim, function_ref<Dim(const Dim &)> rule,
                        DenseMap<const Dim::Atom *, Dim> &done) {
  if (dim.isConstant())
    return dim;
  Dim result;
  for (const Dim::Term &term : dim.getTerms()) {
    Dim replaced = term.coefficient;
    for (const Dim::AtomRef &atom : term.factors) {
      if (!done.contains(atom.get())) {
        auto operands = llvm::map_to_vector(
            atom->operands, [&](const Dim &operand) { return replaceAtoms(operand, rule, done); });
        Dim factor = !atom->isNarrowed && llvm::equal(operands, atom->operands, isIdentical)
                         ? Dim(atom)
                         : rebuild(*atom, operands);
        done[atom.get()] = factor.getAtom() ? rule(factor) : factor;
      }
      replaced = replaced * done[atom.get()];
    }
    result = result + replaced;
  }
  return result;
}

Dim Dim::replace(function_ref<Dim(const Dim &)> rule) const {
  DenseMap<const Atom *, Dim> done;
  return replaceAtoms(*this, rule, done);
}
