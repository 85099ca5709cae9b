// Every rule that simplifies a Dim or a Condition must keep its value. Random expressions are built
// twice: as Dims, and as plain integers at every point of a small grid of sizes. The Dims are then
// evaluated, by code that shares nothing with the rules, at each point where the assumptions hold.
//
// TENSORC_DIM_SEEDS in the environment sets how many seeds run.
#include "compiler/Shape/DimFacts.h"

#include <gtest/gtest.h>

#include <random>

namespace tensorc {
namespace {

using Kind = Dim::Kind;
/// None where an operation's precondition fails, as with a divisor of 0.
using Number = std::optional<int64_t>;

/// A Dim or a Condition, beside its value at each point of the grid.
template <typename T>
struct Sample {
  T form;
  std::vector<Number> values;
};
using Integer = Sample<Dim>;
using Truth = Sample<Condition>;

template <typename T, typename A, typename B>
Sample<T> combine(T form, const A &a, const B &b, function_ref<Number(int64_t, int64_t)> apply) {
  Sample<T> result{std::move(form), {}};
  for (auto [x, y] : llvm::zip_equal(a.values, b.values))
    result.values.push_back(x && y ? apply(*x, *y) : std::nullopt);
  return result;
}

int64_t applyBinary(Kind kind, int64_t x, int64_t y) {
  switch (kind) {
  case Kind::FloorDiv:
    return llvm::divideFloorSigned(x, std::max<int64_t>(y, 1));
  case Kind::Mod:
    return llvm::mod(x, std::max<int64_t>(y, 1));
  case Kind::Min:
    return std::min(x, y);
  case Kind::Max:
    return std::max(x, y);
  case Kind::Broadcast:
    return x == 1 ? y : x;
  case Kind::Equal:
    return x == y;
  case Kind::Less:
    return x < y;
  default:
    return x != 0 && y != 0;
  }
}

class Trial {
public:
  explicit Trial(unsigned seed) : random(seed) {
    // A size, twice as often; a bounded size; a flag; and an element of a tensor.
    const Bounds kinds[] = {{0, INT64_MAX}, {0, INT64_MAX}, {1, 4}, {0, 1}, {}};
    for (const char *name : {"a", "b", "c"}) {
      Bounds bounds = kinds[pick(0, 4)];
      addSymbol(Dim::symbol({.name = name, .bounds = bounds}),
                {std::max<int64_t>(bounds.min, -3), std::min<int64_t>(bounds.max, 5)});
    }
    isLive.assign(points, true);
  }

  /// Expressions share parts, as a model's do. Otherwise few facts would apply to them.
  Integer drawInteger(int64_t depth) {
    if (!drawn.empty() && pick(0, 4) == 0)
      return drawn[pick(0, std::ssize(drawn) - 1)];
    if (depth <= 0)
      return pick(0, 2) == 0 ? drawConstant() : symbols[pick(0, 2)];
    Integer a = drawInteger(depth - 1);
    Integer result = drawOperation(a, drawInteger(pick(0, depth - 1)), depth);
    if (depth <= 2)
      drawn.push_back(result);
    return result;
  }

  Truth drawTruth(int64_t depth) {
    int64_t kind = pick(0, depth > 1 ? 7 : 4);
    if (kind > 4) {
      Truth p = drawTruth(depth - 1), q = drawTruth(depth - 1);
      if (kind == 5)
        return combine(both(p.form, q.form), p, q, std::logical_and());
      if (kind == 6)
        return combine(either(p.form, q.form), p, q, std::logical_or());
      return combine(!p.form, p, p, std::not_fn(std::logical_and()));
    }
    Integer a = drawInteger(depth), b = pick(0, 1) ? drawConstant() : drawInteger(depth - 1);
    if (kind <= 1)
      return combine(eq(a.form, b.form), a, b, std::equal_to());
    if (kind == 2)
      return combine(ne(a.form, b.form), a, b, std::not_equal_to());
    return kind == 3 ? combine(lt(a.form, b.form), a, b, std::less())
                     : combine(le(a.form, b.form), a, b, std::less_equal());
  }

  /// Assumes a condition, unless no point would be left to test.
  void assume(const Truth &truth) {
    std::vector<bool> left = isLive;
    for (size_t point : llvm::seq(points))
      left[point] = left[point] && truth.values[point] == 1;
    if (!llvm::is_contained(left, true))
      return;
    isLive = left;
    facts.assume(truth.form);
    assumed += " " + truth.form.toDim().str() + ";";
  }

  void check(const Integer &sample) const {
    Dim simple = facts.simplify(sample.form);
    for (size_t point : llvm::seq(points)) {
      if (!sample.values[point])
        continue;
      checkAt(point, sample.form, *sample.values[point]);
      if (isLive[point])
        checkAt(point, simple, *sample.values[point]);
    }
  }

  void check(const Truth &sample) const {
    check(Integer{sample.form.toDim(), sample.values});
    Condition simple = facts.simplify(sample.form);
    for (size_t point : llvm::seq(points))
      if (sample.values[point] && isLive[point])
        ASSERT_EQ(holdsByParts(simple, point), *sample.values[point] != 0)
            << describe(point, simple.toDim());
  }

  /// The functions that answer questions, and do not build.
  void checkProofs(const Integer &first, const Integer &second) const {
    Dim a = facts.simplify(first.form), b = facts.simplify(second.form);
    bool isOrdered = provesLessEqual(a, b), stretches = mayStretch(a, b);
    std::optional<Dim> quotient = divideExactly(a, b);
    for (auto [point, x, y] : llvm::enumerate(first.values, second.values)) {
      if (!x || !y || !isLive[point])
        continue;
      ASSERT_TRUE(!isOrdered || *x <= *y) << describe(point, a) << " <= " << b.str();
      ASSERT_TRUE(stretches || *x != 1 || *y == 1 || *y < 0)
          << describe(point, a) << " stretches to " << b.str();
      ASSERT_TRUE(!quotient || evaluate(*quotient, point) * *y == *x)
          << describe(point, a) << " over " << b.str();
    }
  }

  int64_t pick(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random() % (most - least + 1));
  }

private:
  void addSymbol(const Dim &symbol, Bounds tried) {
    Integer added{symbol, {}};
    for (int64_t value : llvm::seq_inclusive(tried.min, tried.max))
      added.values.insert(added.values.end(), points, value);
    for (Integer &earlier : symbols)
      while (earlier.values.size() < added.values.size())
        earlier.values.push_back(earlier.values[earlier.values.size() - points]);
    points = added.values.size();
    symbols.push_back(added);
  }

  Integer drawConstant() {
    int64_t value = pick(0, 1) ? pick(0, 2) : pick(-3, 6);
    return {value, std::vector<Number>(points, value)};
  }

  Integer drawOperation(const Integer &a, const Integer &b, int64_t depth) {
    auto atom = [&](Kind kind, const Dim &form) {
      return combine(form, a, b, [&](int64_t x, int64_t y) -> Number {
        bool divides = kind == Kind::FloorDiv || kind == Kind::Mod;
        bool broadcasts = x >= 0 && y >= 0 && (x == y || x == 1 || y == 1);
        if ((divides && y <= 0) || (kind == Kind::Broadcast && !broadcasts))
          return std::nullopt;
        return applyBinary(kind, x, y);
      });
    };
    switch (pick(0, 12)) {
    case 0:
      return combine(a.form + b.form, a, b, std::plus());
    case 1:
      return combine(a.form - b.form, a, b, std::minus());
    case 2:
      return combine(a.form * b.form, a, b, [](int64_t x, int64_t y) {
        return llvm::isInt<12>(x) && llvm::isInt<12>(y) ? Number(x * y) : std::nullopt;
      });
    case 3:
      return atom(Kind::FloorDiv, floorDiv(a.form, b.form));
    case 4:
      return combine(ceilDiv(a.form, b.form), a, b, [](int64_t x, int64_t y) {
        return y > 0 ? Number(llvm::divideCeilSigned(x, y)) : std::nullopt;
      });
    case 5:
      return atom(Kind::Mod, mod(a.form, b.form));
    case 6:
    case 7:
      return atom(Kind::Min, min(a.form, b.form));
    case 8:
    case 9:
      return atom(Kind::Max, max(a.form, b.form));
    case 10:
      return atom(Kind::Broadcast, broadcast(a.form, b.form));
    case 11: {
      Truth truth = drawTruth(depth - 1);
      return {truth.form.toDim(), truth.values};
    }
    default:
      return drawSelect(a, b, depth);
    }
  }

  Integer drawSelect(const Integer &a, const Integer &b, int64_t depth) {
    Truth test =
        pick(0, 3) == 0 ? combine(eq(a.form, b.form), a, b, std::equal_to()) : drawTruth(depth - 1);
    Integer result{select(test.form, a.form, b.form), {}};
    for (auto [holds, x, y] : llvm::zip_equal(test.values, a.values, b.values))
      result.values.push_back(!holds ? std::nullopt : *holds != 0 ? x : y);
    return result;
  }

  int64_t evaluate(const Dim::Atom &atom, size_t point) const {
    if (atom.symbol)
      return *symbols[atom.symbol->name[0] - 'a'].values[point];
    int64_t value = evaluate(atom.operands[0], point);
    if (atom.kind == Kind::Select)
      return evaluate(atom.operands[value != 0 ? 1 : 2], point);
    for (const Dim &operand : llvm::drop_begin(atom.operands))
      value = applyBinary(atom.kind, value, evaluate(operand, point));
    return value;
  }

  int64_t evaluate(const Dim &dim, size_t point) const {
    int64_t sum = 0;
    for (const Dim::Term &term : dim.getTerms()) {
      int64_t value = term.coefficient;
      for (const Dim::AtomRef &atom : term.factors)
        value *= evaluate(*atom, point);
      sum += value;
    }
    return sum;
  }

  /// Reads a condition as its users do.
  bool holdsByParts(const Condition &condition, size_t point) const {
    auto holds = [&](const Condition &part) { return holdsByParts(part, point); };
    if (condition.getConjuncts().size() > 1)
      return llvm::all_of(condition.getConjuncts(), holds);
    if (condition.getDisjuncts().size() > 1)
      return llvm::any_of(condition.getDisjuncts(), holds);
    if (std::optional<DimComparison> test = condition.getComparison()) {
      int64_t x = evaluate(test->left, point), y = evaluate(test->right, point);
      return std::array{x == y, x != y, x < y, x <= y}[llvm::to_underlying(test->relation)];
    }
    if (const Symbol *flag = condition.getFlag())
      return symbols[flag->name[0] - 'a'].values[point] == 1;
    return condition.isConstant() ? condition.isTrue() : !holds(!condition);
  }

  void checkAt(size_t point, const Dim &dim, int64_t expected) const {
    if (testing::Test::HasFailure())
      return;
    ASSERT_EQ(evaluate(dim, point), expected) << describe(point, dim);
    ASSERT_TRUE(dim.getBounds().contains(expected)) << describe(point, dim);
  }

  std::string describe(size_t point, const Dim &dim) const {
    std::string text = "given" + assumed + " at";
    for (const Integer &symbol : symbols)
      text += " " + symbol.form.str() + "=" + std::to_string(*symbol.values[point]);
    return text + ": " + dim.str();
  }

  std::mt19937 random;
  size_t points = 1;
  std::vector<Integer> symbols, drawn;
  /// Whether every assumption holds at each point.
  std::vector<bool> isLive;
  DimFacts facts;
  std::string assumed;
};

TEST(DimPropertyTest, SimplifyingKeepsEveryValue) {
  unsigned seeds = 4000;
  if (const char *wanted = std::getenv("TENSORC_DIM_SEEDS"))
    seeds = std::stoul(wanted);
  for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Trial trial(seed);
    for (int round = 0; round < 4; ++round) {
      trial.assume(trial.drawTruth(trial.pick(0, 2)));
      Integer small = trial.drawInteger(trial.pick(0, 1)), large = trial.drawInteger(3);
      trial.check(small);
      trial.check(large);
      trial.check(trial.drawTruth(2));
      trial.checkProofs(small, large);
      trial.checkProofs(trial.drawInteger(2), small);
    }
  }
}

} // namespace
} // namespace tensorc
