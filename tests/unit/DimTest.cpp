#include "compiler/Shape/Dim.h"
#include "compiler/Shape/DimFacts.h"

#include <gtest/gtest.h>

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
  EXPECT_TRUE(eq(batch, -1).isFalse());
  EXPECT_TRUE(eq(2 * batch, 1).isFalse());
  EXPECT_EQ(min(seq, INT64_MAX), seq);
  EXPECT_TRUE(le(min(seq, 512), seq).isTrue());
  EXPECT_TRUE(le(2 * floorDiv(seq, 2), seq).isTrue());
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
  EXPECT_TRUE(facts.simplify(lt(seq, 600)).isTrue());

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

TEST_F(DimTest, ASizeCappedAtOneIsNotAConjunction) {
  facts.assume(eq(min(seq, 1), 1));
  EXPECT_EQ(facts.simplify(seq), seq);
  EXPECT_EQ(facts.simplify(min(seq, 1)), 1);
  EXPECT_TRUE(facts.simplify(lt(0, seq)).isTrue());
}

TEST_F(DimTest, ConditionsHaveOneForm) {
  Condition isShort = lt(seq, 8), isFirst = eq(past, 0);
  EXPECT_EQ(both(isShort, both(isFirst, isShort)), both(isFirst, isShort));
  EXPECT_EQ(!either(isShort, isFirst), both(le(8, seq), ne(past, 0)));
  EXPECT_TRUE(either(isShort, !isShort).isTrue());
  EXPECT_EQ(ne(isShort.toDim(), 0), isShort);
  static_assert(!std::is_convertible_v<Dim, Condition> && !std::is_convertible_v<Condition, Dim> &&
                !std::is_convertible_v<int, Condition>);
}

} // namespace
} // namespace tensorc
