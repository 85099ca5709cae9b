#include "compiler/Support/Dim.h"
#include "compiler/Support/DimFacts.h"

#include <gtest/gtest.h>

#include <random>

namespace tensorc {

/// Lets GoogleTest show a Dim.
static void PrintTo(const Dim &dim, std::ostream *os) { // NOLINT(readability-identifier-naming)
  *os << dim.str();
}

namespace {

class DimTest : public testing::Test {
protected:
  Dim batch = Dim::symbol({.name = "batch"});
  Dim seq = Dim::symbol({.name = "seq"});
  Dim past = Dim::symbol({.name = "past"});
  DimFacts facts;
};

TEST_F(DimTest, PolynomialsHaveOneForm) {
  EXPECT_EQ((seq + past) * batch, past * batch + batch * seq);
  EXPECT_EQ(seq + 3 - seq, 3);
  EXPECT_NE(seq, past);
  EXPECT_EQ((2 * batch * seq - past + 1).str(), "2*batch*seq - past + 1");
}

TEST_F(DimTest, ExactDivisionCancels) {
  EXPECT_EQ(floorDiv(batch * seq * 8, batch * 8), seq);
  EXPECT_EQ(floorDiv(batch * (past + seq) * 64, (past + seq) * 16), batch * 4);
  EXPECT_FALSE(divideExactly(batch * seq + 1, seq));
}

TEST_F(DimTest, StridesInARowAreOneDivision) {
  auto halve = [](const Dim &size) { return floorDiv(size - 1, 2) + 1; };
  EXPECT_EQ(halve(halve(seq)), ceilDiv(seq, 4));
  EXPECT_EQ(floorDiv(2 * seq + 1, 2), seq);
  EXPECT_EQ(mod(7 * batch + seq + 14, 7), mod(seq, 7));
}

TEST_F(DimTest, BoundsDecideComparisons) {
  EXPECT_EQ(eq(batch, -1), 0);
  EXPECT_EQ(eq(2 * batch, 1), 0);
  EXPECT_EQ(min(seq, INT64_MAX), seq);
  EXPECT_EQ(le(min(seq, 512), seq), 1);
  EXPECT_EQ(le(2 * floorDiv(seq, 2), seq), 1);
  EXPECT_EQ(min(Dim::symbol({.bounds = {1, 512}}), 512).getBounds().min, 1);
  EXPECT_FALSE(lt(seq, past).isConstant());
}

TEST_F(DimTest, BroadcastIsASet) {
  Dim common = broadcast(seq, past);
  EXPECT_EQ(broadcast(common, seq), common);
  EXPECT_EQ(broadcast(past, seq), common);
  EXPECT_EQ(broadcast(1, seq), seq);
  EXPECT_EQ(broadcast(seq, 0), 0);
}

TEST_F(DimTest, OnlyASizeThatMayBeOneAloneStretches) {
  EXPECT_TRUE(mayStretch(seq, past));
  EXPECT_TRUE(mayStretch(seq, past + seq));
  EXPECT_TRUE(mayStretch(min(seq, 1), seq));
  EXPECT_FALSE(mayStretch(min(seq, 512), seq));
  EXPECT_FALSE(mayStretch(seq, min(seq, 512)));
  EXPECT_FALSE(mayStretch(batch * seq, seq));
  EXPECT_FALSE(mayStretch(broadcast(seq, past), seq));
}

TEST_F(DimTest, AssumedEqualityGivesOneForm) {
  facts.assume(eq(min(seq, 512), seq));
  EXPECT_EQ(facts.simplify(batch * min(seq, 512)), batch * seq);
  EXPECT_EQ(facts.simplify(lt(seq, 600)), 1);

  Dim total = Dim::symbol({.name = "total"});
  facts.assume(eq(past + seq, total));
  EXPECT_EQ(facts.simplify(total - past), seq);
}

TEST_F(DimTest, FactsStayWhereTheyWereLearnt) {
  facts.assume(ne(seq, 0));
  Dim inside = facts.simplify(seq);
  EXPECT_EQ(min(inside, 1), 1);
  EXPECT_FALSE(min(DimFacts().simplify(inside), 1).isConstant());
}

/// Random expressions, each beside its value at one point.
class Sampler {
public:
  struct Sample {
    Dim dim;
    int64_t value;
  };

  explicit Sampler(unsigned seed) : random(seed) {
    for (int64_t least : {0, 0, 1, -9})
      symbols.push_back({Dim::symbol({.name = "s" + std::to_string(symbols.size()),
                                      .bounds = {least, least == 1 ? 12 : INT64_MAX}}),
                         pick(least, 9)});
  }

  Sample draw(int depth) {
    if (depth == 0) {
      int64_t constant = pick(-2, 6);
      return pick(0, 2) == 0 ? Sample{constant, constant} : symbols[pick(0, 3)];
    }
    auto [a, x] = draw(depth - 1);
    auto [b, y] = draw(static_cast<int>(pick(0, depth - 1)));
    int64_t kind = pick(0, 10);
    if (kind == 0 && x >= 0 && y >= 0 && (x == y || x == 1 || y == 1))
      return {broadcast(a, b), x == 1 ? y : x};
    if (kind == 1 && y > 0)
      return {floorDiv(a, b), llvm::divideFloorSigned(x, y)};
    if (kind == 2 && y > 0)
      return {mod(a, b), llvm::mod(x, y)};
    const Sample others[] = {{a + b, x + y},
                             {a - b, x - y},
                             {a * b, x * y},
                             {min(a, b), std::min(x, y)},
                             {max(a, b), std::max(x, y)},
                             {eq(a, b), x == y},
                             {lt(a, b), x < y},
                             {select(eq(a, 1), b, a), x == 1 ? y : x}};
    return others[pick(0, 7)];
  }

  Dim evaluate(const Dim &dim) const {
    return dim.replace([&](const Dim &atom) {
      auto symbol = llvm::find_if(symbols, [&](const Sample &s) { return s.dim == atom; });
      return symbol == symbols.end() ? atom : Dim(symbol->value);
    });
  }

private:
  int64_t pick(int64_t least, int64_t most) {
    return std::uniform_int_distribution(least, most)(random);
  }

  std::mt19937 random;
  std::vector<Sample> symbols;
};

TEST(DimSoundnessTest, SimplificationKeepsValuesAndBounds) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Sampler sampler(seed);
    DimFacts facts;
    for (int round = 0; round < 4; ++round) {
      auto [a, x] = sampler.draw(3);
      for (const Dim &form : {a, facts.simplify(a)}) {
        ASSERT_EQ(sampler.evaluate(form), x) << "seed " << seed << ": " << form.str();
        ASSERT_TRUE(form.getBounds().contains(x)) << "seed " << seed << ": " << form.str();
      }
      auto [b, y] = sampler.draw(1);
      facts.assume(round % 2 == 0 ? eq(a - x, b - y) : x < y ? lt(a, b) : le(b, a));
    }
  }
}

} // namespace
} // namespace tensorc
