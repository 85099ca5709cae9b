#include "FakeModel.h"

extern "C" {
#include "runtime/src/layout.h"
}

#include <array>
#include <random>
#include <set>

namespace {
/// A random view of a shared array, with the places of its elements worked out one by one.
struct RandomView {
  RandomView(float *middle, std::mt19937 &random) {
    auto pick = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
    strides = {pick(-12, 12), pick(-6, 6), pick(-2, 2)};
    tensor = view(middle + pick(-10, 10), {pick(0, 3), pick(1, 3), pick(1, 3)}, strides.data());
    for (int64_t i = 0; i < tensor.shape[0]; ++i)
      for (int64_t j = 0; j < tensor.shape[1]; ++j)
        for (int64_t k = 0; k < tensor.shape[2]; ++k)
          places.push_back(static_cast<float *>(tensor.data) + i * strides[0] + j * strides[1] +
                           k * strides[2]);
    EXPECT_TRUE(tc_find_span(&tensor, &span));
  }

  std::array<int64_t, 3> strides = {};
  tensorc_tensor tensor = {};
  tc_span span = {};
  std::vector<float *> places;
};
} // namespace

TEST(LayoutTest, AgreesWithCountingElementByElement) {
  std::array<float, 128> memory = {};
  for (size_t i = 0; i < memory.size(); ++i)
    memory[i] = static_cast<float>(i);
  std::seed_seq seed = {1};
  std::mt19937 random(seed);
  for (int trial = 0; trial < 5000; ++trial) {
    RandomView a(&memory[64], random);
    RandomView b(&memory[64], random);
    std::set places(a.places.begin(), a.places.end());
    bool shared = std::ranges::any_of(b.places, [&](float *at) { return places.contains(at); });
    ASSERT_EQ(tc_tensors_overlap(&a.tensor, a.span, &b.tensor, b.span), shared) << trial;
    if (places.size() < a.places.size())
      ASSERT_TRUE(tc_overlaps_itself(&a.tensor)) << trial;

    std::vector<float> dense(a.places.size());
    tc_copy_to_dense(&a.tensor, dense.data());
    for (size_t i = 0; i < dense.size(); ++i)
      ASSERT_EQ(dense[i], *a.places[i]) << trial;
  }
}

TEST(LayoutTest, KeysAndValuesMayInterleaveInOneLargeBuffer) {
  // [batch 8, key or value, 32 heads, capacity 4096, 128]; nothing is read.
  std::array<int64_t, 4> strides = {int64_t{2} * 32 * 4096 * 128, int64_t{4096} * 128, 128, 1};
  std::array<float, 1> start = {};
  tensorc_tensor keys = view(start.data(), {8, 32, 1000, 128}, strides.data());
  tc_span keySpan = {};
  ASSERT_TRUE(tc_find_span(&keys, &keySpan));
  uintptr_t distance = strides[0] / 2 * sizeof(float);
  tc_span valueSpan = {keySpan.begin + distance, keySpan.end + distance};
  EXPECT_FALSE(tc_tensors_overlap(&keys, keySpan, &keys, valueSpan));
  EXPECT_FALSE(tc_overlaps_itself(&keys));
}
