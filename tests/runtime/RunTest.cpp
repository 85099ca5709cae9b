#include "FakeModel.h"

#include <array>

using testing::ElementsAre;

namespace {
/// Copies each row of `past`, and appends the row's element of `next`, as a KV cache does.
class RunTest : public FakeModel {
protected:
  RunTest() {
    addInput("past", {named("rows", 1, 4), named("length")});
    addInput("next", {named("rows", 1, 4), fixed(1)});
    addOutput("present", {named("rows"), named("")});
    body = [this] {
      int64_t length = shapes[0][1];
      std::array shape = {shapes[0][0], length + 1};
      auto *present = static_cast<float *>(tensorc_rt_output(call, 0, shape.data()));
      if (!present)
        return 1;
      // Spoils any input that shares memory with the output.
      std::fill_n(present, shape[0] * shape[1], -1.0F);
      for (int64_t row = 0; row < shape[0]; ++row)
        *std::copy_n(data[0] + row * length, length, present + row * shape[1]) = data[1][row];
      return 0;
    };
  }

  std::array<float, 8> memory = {1, 2, 3, 4, 5, 6, 7, 8};
  std::array<float, 2> next = {10, 20};
  tensorc_tensor pastView = view(memory.data(), {2, 2});
  tensorc_tensor nextView = view(next.data(), {2, 1});
};
} // namespace

TEST_F(RunTest, LendsAnOutputOrFillsTheCallersBuffer) {
  ASSERT_EQ(run({pastView, nextView}), TENSORC_OK);
  EXPECT_EQ(given[0].flags, TENSORC_CONTEXT_OWNED);
  EXPECT_THAT(elements(given[0]), ElementsAre(1, 2, 10, 3, 4, 20));

  std::array<float, 6> buffer = {};
  given = {view(buffer.data(), {2, 3})};
  ASSERT_EQ(run({pastView, nextView}), TENSORC_OK);
  EXPECT_THAT(buffer, ElementsAre(1, 2, 10, 3, 4, 20));
}

TEST_F(RunTest, TakesALentOutputBackAsAnInput) {
  given = {view(nullptr, {2, 0})};
  for (int step = 0; step < 100; ++step) {
    next = {static_cast<float>(step), static_cast<float>(-step)};
    ASSERT_EQ(run({given[0], nextView}), TENSORC_OK);
  }
  std::vector<float> present = elements(given[0]);
  for (int step = 0; step < 100; ++step)
    EXPECT_THAT((std::array{present[step], present[100 + step]}), ElementsAre(step, -step));
  EXPECT_LT(query().allocations, 20U);
}

TEST_F(RunTest, ExplainsBadInputsAndStaysUsable) {
  auto refuse = [&](const std::vector<tensorc_tensor> &feed, tensorc_status status) {
    EXPECT_EQ(run(feed), status);
    return error();
  };
  float *any = memory.data();
  EXPECT_EQ(refuse({pastView}, TENSORC_BAD_ARGUMENT), "the model has 2 inputs, but the call has 1");
  EXPECT_EQ(refuse({view(any, {4}), nextView}, TENSORC_BAD_SHAPE),
            "input 'past': the rank is 1, but must be 2, as in [rows, length]");
  EXPECT_EQ(refuse({pastView, view(any, {3, 1})}, TENSORC_BAD_SHAPE),
            "input 'next': dimension 0 is 3, but 'rows' is 2 (from 'past'); to let them differ, "
            "rename one with --shape");
  EXPECT_EQ(refuse({pastView, view(any, {2, 2})}, TENSORC_BAD_SHAPE),
            "input 'next': dimension 1 is 2, but must be 1");
  EXPECT_EQ(refuse({view(any, {5, 1}), nextView}, TENSORC_BAD_SHAPE),
            "input 'past': dimension 0 is 5, but 'rows' must be from 1 to 4");
  EXPECT_EQ(refuse({view(any, {2, -1}), nextView}, TENSORC_BAD_SHAPE),
            "input 'past': dimension 1 is -1, but 'length' must be at least 0");
  EXPECT_EQ(refuse({view(any, {2, INT64_MAX / 2}), nextView}, TENSORC_BAD_SHAPE),
            "input 'past': the size in bytes overflows");
  EXPECT_EQ(refuse({view(nullptr, {2, 2}), nextView}, TENSORC_BAD_ARGUMENT),
            "input 'past': the data is NULL");
  std::array<int64_t, 2> far = {INT64_MAX, 1};
  EXPECT_EQ(refuse({view(any, {2, 2}, far.data()), nextView}, TENSORC_BAD_ARGUMENT),
            "input 'past': the sizes or strides are out of range");
  tensorc_tensor odd = pastView;
  odd.data = reinterpret_cast<char *>(any) + 1;
  EXPECT_EQ(refuse({odd, nextView}, TENSORC_BAD_ARGUMENT),
            "input 'past': the data is not aligned to the size of an element");
  odd.type = TENSORC_I8;
  EXPECT_EQ(refuse({odd, nextView}, TENSORC_BAD_TYPE),
            "input 'past': the element type is int8, but must be float32");

  EXPECT_EQ(run({pastView, nextView}), TENSORC_OK);
  EXPECT_EQ(error(), "");
}

TEST_F(RunTest, RefusesABufferOfTheWrongShape) {
  std::array<float, 6> buffer = {};
  given = {view(buffer.data(), {3, 2})};
  EXPECT_EQ(run({pastView, nextView}), TENSORC_BAD_SHAPE);
  EXPECT_EQ(error(), "output 'present': the buffer's shape is [3, 2], but the result's is [2, 3]");
}

TEST_F(RunTest, ReadsReversedAndRepeatedInputs) {
  std::array<int64_t, 2> backwards = {-1, -3};
  std::array<int64_t, 2> repeated = {0, 0};
  ASSERT_EQ(
      run({view(&memory[7], {2, 3}, backwards.data()), view(next.data(), {2, 1}, repeated.data())}),
      TENSORC_OK);
  EXPECT_THAT(elements(given[0]), ElementsAre(8, 5, 2, 10, 7, 4, 1, 10));
}

TEST_F(RunTest, SharesOneBufferBetweenPastAndPresent) {
  std::array<int64_t, 2> strides = {4, 1};
  for (int64_t length = 2; length < 4; ++length) {
    given = {view(memory.data(), {2, length + 1}, strides.data())};
    ASSERT_EQ(run({view(memory.data(), {2, length}, strides.data()), nextView}), TENSORC_OK);
  }
  EXPECT_THAT(memory, ElementsAre(1, 2, 10, 10, 5, 6, 20, 20));
}

TEST_F(RunTest, RefusesOtherOverlap) {
  given = {view(memory.data(), {2, 3})};
  EXPECT_EQ(run({pastView, nextView}), TENSORC_BAD_ARGUMENT);
  EXPECT_EQ(error(), "output 'present' overlaps input 'past'");

  std::array<float, 6> buffer = {};
  std::array<int64_t, 2> crowded = {2, 1};
  given = {view(buffer.data(), {2, 3}, crowded.data())};
  EXPECT_EQ(run({pastView, nextView}), TENSORC_BAD_ARGUMENT);
  EXPECT_EQ(error(), "output 'present': the strides make its elements overlap");

  addOutput("second", {named("")});
  ASSERT_EQ(create(), TENSORC_OK);
  given = {view(buffer.data(), {2, 3}), view(&buffer[5], {1})};
  EXPECT_EQ(run({pastView, nextView}), TENSORC_BAD_ARGUMENT);
  EXPECT_EQ(error(), "output 'second' overlaps output 'present'");
}

TEST_F(RunTest, GivesShapesWithoutDataAndForgetsALentView) {
  ASSERT_EQ(run({pastView, nextView}), TENSORC_OK);
  std::array feed = {view(nullptr, {2, 70}), view(nullptr, {2, 1})};
  ASSERT_EQ(tensorc_output_shapes(context, feed.data(), 2, given.data(), 1), TENSORC_OK);
  EXPECT_EQ(given[0].shape[1], 70);
  EXPECT_EQ(given[0].data, nullptr);
}

TEST_F(RunTest, FormatsTheFailureOfACheck) {
  body = [this] {
    std::array<int64_t, 2> values = {-7, 3};
    return tensorc_rt_fail(call, TENSORC_FAULT_VALUE, "{{0} 100%s {x} {1} < {0}", values.data());
  };
  EXPECT_EQ(run({pastView, nextView}), TENSORC_BAD_VALUE);
  EXPECT_EQ(error(), "{0} 100%s {x} 3 < -7");
}
