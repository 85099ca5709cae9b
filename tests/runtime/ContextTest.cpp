#include "FakeModel.h"

#include <array>
#include <cstring>
#include <map>

namespace {
class ContextTest : public FakeModel {
protected:
  ContextTest() {
    options.allocator = this;
    options.allocate = [](void *self, size_t bytes, size_t alignment) -> void * {
      auto &test = *static_cast<ContextTest *>(self);
      if (test.grantsLeft-- <= 0 || bytes > 1U << 30)
        return nullptr;
      return test.live.emplace(std::aligned_alloc(alignment, bytes), bytes).first->first;
    };
    options.deallocate = [](void *self, void *block, size_t bytes) {
      EXPECT_EQ(static_cast<ContextTest *>(self)->live.extract(block).mapped(), bytes);
      std::free(block);
    };
  }

  ~ContextTest() override {
    tensorc_context_destroy(std::exchange(context, nullptr));
    EXPECT_TRUE(live.empty());
  }

  /// Uses each kind of memory, with a loop whose carried buffer grows.
  int32_t useEverything() {
    int64_t length = 1000;
    auto touch = [](void *, int64_t, void *scratch) { std::memset(scratch, 0, 5000); };
    if (!tensorc_rt_arena(call, 3 << 20) || !tensorc_rt_output(call, 0, &length) ||
        tensorc_rt_parallel_for(call, touch, nullptr, 10, 5000))
      return 1;
    int64_t mark = tensorc_rt_mark(call);
    void *carried = nullptr;
    for (int64_t bytes = 0; bytes < 20000; bytes += 20) {
      auto *grown = static_cast<char *>(tensorc_rt_acquire(call, bytes + 1));
      if (!grown)
        return 1;
      EXPECT_EQ(reinterpret_cast<uintptr_t>(grown) % 64, 0U);
      std::memset(grown, 7, bytes + 1);
      EXPECT_NE(std::exchange(carried, grown), grown);
      tensorc_rt_sweep(call, mark, &carried, 1);
    }
    return 0;
  }

  int64_t grantsLeft = INT64_MAX;
  std::map<void *, size_t> live;
};
} // namespace

TEST_F(ContextTest, AWarmRunAllocatesNothing) {
  addOutput("y", {named("")});
  body = [this] { return useEverything(); };
  ASSERT_EQ(run(), TENSORC_OK);
  tensorc_context_info cold = query();
  EXPECT_EQ(cold.arena_bytes, 3U << 20);
  EXPECT_EQ(cold.allocations, live.size());
  EXPECT_LT(cold.allocations, 30U);
  grantsLeft = 0;
  EXPECT_EQ(run(), TENSORC_OK);
  EXPECT_EQ(query().total_bytes, cold.total_bytes);
}

TEST_F(ContextTest, ATrimGivesBackWhatRunsTook) {
  addOutput("y", {named("")});
  body = [this] { return useEverything(); };
  ASSERT_EQ(run(), TENSORC_OK);
  EXPECT_EQ(tensorc_context_trim(context), TENSORC_OK);
  EXPECT_EQ(live.size(), 1U);
  EXPECT_EQ(run(), TENSORC_OK);
}

TEST_F(ContextTest, ACancelSkipsTasksAndHoldsUntilResumed) {
  options.threads = 1;
  int64_t tasks = 0;
  std::function<void()> task = [&] {
    if (++tasks == 3)
      tensorc_cancel(context);
  };
  body = [&] {
    auto invoke = [](void *closure, int64_t, void *) {
      (*static_cast<decltype(task) *>(closure))();
    };
    return tensorc_rt_parallel_for(call, invoke, &task, 10, 0);
  };
  EXPECT_EQ(run(), TENSORC_CANCELLED);
  EXPECT_EQ(run(), TENSORC_CANCELLED);
  EXPECT_EQ(error(), "the run was cancelled");
  EXPECT_EQ(tasks, 3);
  EXPECT_EQ(tensorc_resume(context), TENSORC_OK);
  EXPECT_EQ(run(), TENSORC_OK);
  EXPECT_EQ(tasks, 13);
}

TEST_F(ContextTest, AnOlderTableLacksTheNewerCalls) {
  tensorc_functions older = {.struct_size = offsetof(tensorc_functions, set_cancelled)};
  const tensorc_functions *head = &older;
  for (auto newer : {tensorc_cancel, tensorc_resume, tensorc_context_trim}) {
    EXPECT_EQ(newer(reinterpret_cast<tensorc_context *>(&head)), TENSORC_UNSUPPORTED_ABI);
    EXPECT_EQ(newer(nullptr), TENSORC_BAD_ARGUMENT);
  }
}

TEST_F(ContextTest, RecoversFromEachFailedAllocation) {
  addOutput("y", {named("")});
  body = [this] { return useEverything(); };
  grantsLeft = 0;
  EXPECT_EQ(create(), TENSORC_OUT_OF_MEMORY);
  for (int64_t grants = 1; grants < 15; ++grants) {
    grantsLeft = grants;
    ASSERT_EQ(create(), TENSORC_OK);
    EXPECT_EQ(run(), TENSORC_OUT_OF_MEMORY);
    EXPECT_THAT(error(), testing::StartsWith("cannot allocate"));
    grantsLeft = INT64_MAX;
    EXPECT_EQ(run(), TENSORC_OK);
  }
}

TEST_F(ContextTest, RefusesSizesThatOverflow) {
  options = tensorc_default_options();
  for (int64_t bytes : {int64_t{-1}, INT64_MAX, INT64_MAX / 4}) {
    std::array<std::function<int32_t()>, 3> requests = {
        [&] { return !tensorc_rt_arena(call, bytes); },
        [&] { return !tensorc_rt_acquire(call, bytes); },
        [&] { return tensorc_rt_parallel_for(call, nullptr, nullptr, 8, bytes); }};
    for (const auto &request : requests) {
      body = request;
      EXPECT_EQ(run(), TENSORC_OUT_OF_MEMORY);
    }
  }
}

TEST_F(ContextTest, ASweepSparesOlderBlocks) {
  body = [this] {
    void *older = tensorc_rt_acquire(call, 0);
    int64_t mark = tensorc_rt_mark(call);
    void *newer = tensorc_rt_acquire(call, 0);
    tensorc_rt_sweep(call, mark, nullptr, 0);
    EXPECT_EQ(tensorc_rt_acquire(call, 0), newer);
    EXPECT_NE(tensorc_rt_acquire(call, 0), older);
    tensorc_rt_release(call, older);
    EXPECT_EQ(tensorc_rt_acquire(call, 0), older);
    return 0;
  };
  EXPECT_EQ(run(), TENSORC_OK);
}

TEST_F(ContextTest, TheSeedFixesTheRandomStream) {
  auto draw = [&](uint64_t seed) {
    std::vector<uint64_t> stream;
    options.seed = seed;
    body = [&] {
      stream.push_back(tensorc_rt_random(call));
      return 0;
    };
    EXPECT_EQ(create() | run() | run(), TENSORC_OK);
    EXPECT_NE(stream[0], stream[1]);
    return stream;
  };
  EXPECT_EQ(draw(1), draw(1));
  EXPECT_NE(draw(1), draw(2));
}

TEST_F(ContextTest, PicksTheFirstVariantThatTheCpuCanRun) {
  tensorc_variant impossible = variants[0];
  impossible.cpu = "impossible";
  std::ranges::fill(impossible.features, ~0U);
  variants.insert(variants.begin(), impossible);
  ASSERT_EQ(create(), TENSORC_OK);
  EXPECT_STREQ(query().cpu, "any");
  variants.pop_back();
  EXPECT_EQ(create(), TENSORC_UNSUPPORTED_CPU);
  EXPECT_EQ(context, nullptr);
}

TEST_F(ContextTest, ReadsOptionsFromOtherReleases) {
  options.threads = 3;
  options.struct_size = offsetof(tensorc_options, seed);
  ASSERT_EQ(create(), TENSORC_OK);
  EXPECT_EQ(query().threads, 3);
  EXPECT_TRUE(live.empty());

  struct {
    tensorc_options known = tensorc_default_options();
    int64_t unknown = 0;
  } newer;
  newer.known.struct_size = sizeof newer;
  tensorc_context *other = nullptr;
  EXPECT_EQ(tensorc_context_create(getModel(), &newer.known, &other), TENSORC_OK);
  tensorc_context_destroy(other);
  newer.unknown = 1;
  EXPECT_EQ(tensorc_context_create(getModel(), &newer.known, &other), TENSORC_BAD_ARGUMENT);
}

TEST_F(ContextTest, RefusesBadOptionsAndNullPointers) {
  options.deallocate = nullptr;
  EXPECT_EQ(create(), TENSORC_BAD_ARGUMENT);
  options = tensorc_default_options();
  options.threads = -1;
  EXPECT_EQ(create(), TENSORC_BAD_ARGUMENT);
  EXPECT_EQ(tensorc_context_create(nullptr, nullptr, &context), TENSORC_BAD_ARGUMENT);
  EXPECT_EQ(tensorc_run(nullptr, nullptr, 0, nullptr, 0), TENSORC_BAD_ARGUMENT);
}
