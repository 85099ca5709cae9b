// The polynomial layer of Dim: its canonical form, bounds and text.
#include "compiler/Shape/Dim.h"

#include "mlir/IR/BuiltinTypeInterfaces.h"

#include <atomic>

using namespace tensorc;

static std::strong_ordering compareAtoms(const Dim::AtomRef &a, const Dim::AtomRef &b) {
  if (a == b)
    return std::strong_ordering::equal;
  if (auto order = std::pair(a->kind, a->age) <=> std::pair(b->kind, b->age); order != 0)
    return order;
  return std::lexicographical_compare_three_way(
      a->operands.begin(), a->operands.end(), b->operands.begin(), b->operands.end(),
      [](const Dim &x, const Dim &y) { return x.compare(y); });
}

static bool atomPrecedes(const Dim::AtomRef &a, const Dim::AtomRef &b) {
  return compareAtoms(a, b) < 0;
}

/// Graded lexicographic order, which multiplication preserves. Long division relies on that.
static std::strong_ordering compareFactors(const Dim::Term &a, const Dim::Term &b) {
  if (auto order = b.factors.size() <=> a.factors.size(); order != 0)
    return order;
  return std::lexicographical_compare_three_way(a.factors.begin(), a.factors.end(),
                                                b.factors.begin(), b.factors.end(), compareAtoms);
}

std::strong_ordering Dim::compare(const Dim &other) const {
  return std::lexicographical_compare_three_way(
      terms.begin(), terms.end(), other.terms.begin(), other.terms.end(),
      [](const Term &a, const Term &b) {
        auto order = compareFactors(a, b);
        return order != 0 ? order : a.coefficient <=> b.coefficient;
      });
}

Dim Dim::sum(std::vector<Term> terms) {
  llvm::sort(terms, [](const Term &a, const Term &b) { return compareFactors(a, b) < 0; });
  Dim result;
  for (Term &term : terms) {
    if (!result.terms.empty() && compareFactors(result.terms.back(), term) == 0)
      llvm::AddOverflow(result.terms.back().coefficient, term.coefficient,
                        result.terms.back().coefficient);
    else
      result.terms.push_back(std::move(term));
  }
  llvm::erase_if(result.terms, [](const Term &term) { return term.coefficient == 0; });
  return result;
}

Dim Dim::symbol(Symbol symbol) {
  static std::atomic<uint64_t> count;
  Bounds bounds = symbol.bounds;
  if (bounds.min == bounds.max)
    return bounds.min;
  return Dim(std::make_shared<Atom>(
      Atom{Kind::Symbol, bounds, {}, std::make_shared<Symbol>(std::move(symbol)), ++count}));
}

Dim Dim::operation(Kind kind, Bounds bounds, std::vector<Dim> operands) {
  if (bounds.min == bounds.max)
    return bounds.min;
  uint64_t age = 0;
  for (const Dim &operand : operands)
    for (const Term &term : operand.getTerms())
      for (const AtomRef &atom : term.factors)
        age = std::max(age, atom->age);
  return Dim(std::make_shared<Atom>(Atom{kind, bounds, std::move(operands), {}, age}));
}

std::optional<int64_t> Dim::getConstant() const {
  if (terms.empty())
    return 0;
  if (terms.front().factors.empty())
    return terms.front().coefficient;
  return std::nullopt;
}

int64_t Dim::getStaticSize() const { return getConstant().value_or(ShapedType::kDynamic); }

int64_t Dim::getConstantTerm() const {
  return !terms.empty() && terms.back().factors.empty() ? terms.back().coefficient : 0;
}

bool Dim::isModerate() const {
  return llvm::all_of(terms, [](const Term &term) { return llvm::isInt<40>(term.coefficient); });
}

const Dim::Atom *Dim::getAtom(Kind kind) const {
  const Atom *atom = getAtom();
  return atom && atom->kind == kind ? atom : nullptr;
}

const Dim::Atom *Dim::getAtom() const {
  bool isAtom = terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1;
  return isAtom ? terms[0].factors[0].get() : nullptr;
}

bool Dim::contains(function_ref<bool(const Atom &)> test) const {
  for (const Term &term : terms)
    for (const AtomRef &atom : term.factors)
      if (test(*atom) ||
          llvm::any_of(atom->operands, [&](const Dim &dim) { return dim.contains(test); }))
        return true;
  return false;
}

bool Dim::dependsOnData() const {
  return contains([](const Atom &atom) { return atom.symbol && atom.symbol->isData; });
}

static int64_t saturate(__int128 value) {
  return static_cast<int64_t>(std::clamp<__int128>(value, INT64_MIN, INT64_MAX));
}

Bounds Dim::getBounds() const {
  __int128 low = 0;
  __int128 high = 0;
  for (const Term &term : terms) {
    Bounds bounds{term.coefficient, term.coefficient};
    for (const AtomRef &atom : term.factors) {
      __int128 min = atom->bounds.min;
      __int128 max = atom->bounds.max;
      auto [least, most] =
          std::minmax({min * bounds.min, min * bounds.max, max * bounds.min, max * bounds.max});
      bounds = {saturate(least), saturate(most)};
    }
    low += bounds.min;
    high += bounds.max;
  }
  return {saturate(low), saturate(high)};
}

Dim tensorc::operator+(const Dim &a, const Dim &b) {
  std::vector<Dim::Term> terms = a.getTerms();
  llvm::append_range(terms, b.getTerms());
  return Dim::sum(std::move(terms));
}

Dim tensorc::operator-(const Dim &a) { return a * -1; }
Dim tensorc::operator-(const Dim &a, const Dim &b) { return a + -b; }

Dim tensorc::operator*(const Dim &a, const Dim &b) {
  std::vector<Dim::Term> terms;
  for (const Dim::Term &x : a.getTerms()) {
    for (const Dim::Term &y : b.getTerms()) {
      Dim::Term &term = terms.emplace_back();
      llvm::MulOverflow(x.coefficient, y.coefficient, term.coefficient);
      std::ranges::merge(x.factors, y.factors, std::back_inserter(term.factors), atomPrecedes);
    }
  }
  return Dim::sum(std::move(terms));
}

Dim tensorc::product(ArrayRef<Dim> dims) {
  Dim result = 1;
  for (const Dim &dim : dims)
    result = result * dim;
  return result;
}

std::optional<Dim> tensorc::divideExactly(const Dim &a, const Dim &b) {
  if (b == 0)
    return std::nullopt;
  const Dim::Term &divisor = b.getTerms().front();
  Dim quotient;
  for (Dim rest = a; rest != 0;) {
    const Dim::Term &lead = rest.getTerms().front();
    if (lead.coefficient == INT64_MIN || lead.coefficient % divisor.coefficient != 0 ||
        !std::ranges::includes(lead.factors, divisor.factors, atomPrecedes))
      return std::nullopt;
    Dim::Term term{lead.coefficient / divisor.coefficient, {}};
    std::ranges::set_difference(lead.factors, divisor.factors, std::back_inserter(term.factors),
                                atomPrecedes);
    Dim step = Dim::sum({term});
    quotient = quotient + step;
    rest = rest - step * b;
  }
  return quotient;
}

static void printAtom(raw_ostream &os, const Dim::Atom &atom) {
  static constexpr StringLiteral names[] = {"",          "floordiv", "mod", "min", "max",
                                            "broadcast", "eq",       "lt",  "all", "select"};
  if (atom.symbol)
    os << (atom.symbol->name.empty() ? "?" : atom.symbol->name);
  else {
    os << names[llvm::to_underlying(atom.kind)] << '(';
    llvm::interleaveComma(atom.operands, os);
    os << ')';
  }
}

raw_ostream &tensorc::operator<<(raw_ostream &os, const Dim &dim) {
  if (dim == 0)
    return os << '0';
  for (auto [position, term] : llvm::enumerate(dim.getTerms())) {
    if (position > 0)
      os << (term.coefficient < 0 ? " - " : " + ");
    else if (term.coefficient < 0)
      os << '-';
    llvm::ListSeparator times("*");
    uint64_t magnitude = llvm::AbsoluteValue(term.coefficient);
    if (magnitude != 1 || term.factors.empty())
      os << times << magnitude;
    for (const Dim::AtomRef &atom : term.factors)
      printAtom(os << times, *atom);
  }
  return os;
}

std::string Dim::str() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << *this;
  return text;
}

std::string tensorc::toString(ArrayRef<Dim> shape) {
  return "[" + llvm::join(llvm::map_range(shape, std::mem_fn(&Dim::str)), ", ") + "]";
}
