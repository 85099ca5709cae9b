#include "FakeModel.h"

#include <array>

using testing::ElementsAre;

namespace {
/// Adds its input to a running sum that starts at 100. A negative first element fails, late.
class StateTest : public FakeModel {
protected:
  StateTest() {
    addState("sum", {named("batch")});
    addInput("x", {named("batch")});
    body = [this] {
      bool isFresh = *reinterpret_cast<const bool *>(data[1]);
      auto *sum = static_cast<float *>(tensorc_rt_output(call, 0, shapes[0]));
      for (int64_t i = 0; i < shapes[0][0]; ++i)
        sum[i] = data[0][i] + data[2][i] + (isFresh ? 100.0F : 0.0F);
      return data[2][0] < 0 ? tensorc_rt_fail(call, TENSORC_FAULT_VALUE, "negative", nullptr) : 0;
    };
  }

  tensorc_status add(std::vector<float> x) {
    return run({view(x.data(), {static_cast<int64_t>(x.size())})});
  }

  std::vector<float> getSum() {
    tensorc_tensor value = {};
    EXPECT_EQ(tensorc_state_get(context, 0, &value), TENSORC_OK);
    return elements(value);
  }
};
} // namespace

TEST_F(StateTest, CarriesOverUntilReset) {
  ASSERT_EQ(add({1, 2}), TENSORC_OK);
  ASSERT_EQ(add({10, 20}), TENSORC_OK);
  EXPECT_THAT(getSum(), ElementsAre(111, 122));

  EXPECT_EQ(add({1, 2, 3}), TENSORC_BAD_SHAPE);
  EXPECT_EQ(error(), "state 'sum': dimension 0 is 2, but 'batch' is 3 (from 'x')");
  ASSERT_EQ(tensorc_state_reset(context), TENSORC_OK);
  ASSERT_EQ(add({1, 2, 3}), TENSORC_OK);
  EXPECT_THAT(getSum(), ElementsAre(101, 102, 103));
}

TEST_F(StateTest, SurvivesAFailedRun) {
  ASSERT_EQ(add({1}), TENSORC_OK);
  EXPECT_EQ(add({-1}), TENSORC_BAD_VALUE);
  EXPECT_THAT(getSum(), ElementsAre(101));
}

TEST_F(StateTest, CanBeSetEvenFromItsOwnView) {
  ASSERT_EQ(create(), TENSORC_OK);
  tensorc_tensor value = {};
  EXPECT_EQ(tensorc_state_get(context, 0, &value), TENSORC_BAD_VALUE);
  EXPECT_EQ(tensorc_state_get(context, 1, &value), TENSORC_BAD_ARGUMENT);

  std::array<float, 2> start = {5, 6};
  value = view(start.data(), {2});
  ASSERT_EQ(tensorc_state_set(context, 0, &value), TENSORC_OK);
  ASSERT_EQ(tensorc_state_get(context, 0, &value), TENSORC_OK);
  int64_t backwards = -1;
  value = view(static_cast<float *>(value.data) + 1, {2}, &backwards);
  ASSERT_EQ(tensorc_state_set(context, 0, &value), TENSORC_OK);
  ASSERT_EQ(add({1, 1}), TENSORC_OK);
  EXPECT_THAT(getSum(), ElementsAre(7, 6));
}
