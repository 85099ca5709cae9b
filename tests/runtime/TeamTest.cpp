#include "FakeModel.h"

#include <atomic>
#include <cfenv>
#include <filesystem>
#include <set>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace {
class TeamTest : public FakeModel {
protected:
  using Task = std::function<void(int64_t index, void *scratch)>;

  void parallelFor(int64_t count, Task task) {
    auto invoke = [](void *closure, int64_t index, void *scratch) {
      (*static_cast<Task *>(closure))(index, scratch);
    };
    body = [&] { return tensorc_rt_parallel_for(call, invoke, &task, count, sizeof(int64_t)); };
    EXPECT_EQ(run(), TENSORC_OK);
  }

  bool visitsEachIndexOnce(int64_t count) {
    std::vector<int> visits(count);
    parallelFor(count, [&](int64_t index, void *) { ++visits[index]; });
    return std::ranges::count(visits, 1) == count;
  }

  /// Runs one task on each of `options.threads` threads at once. It never ends if there are fewer.
  void runOnEveryThread(const Task &task) {
    std::atomic<int64_t> arrived = 0;
    parallelFor(options.threads, [&](int64_t index, void *scratch) {
      for (++arrived; arrived < options.threads;)
        std::this_thread::yield();
      task(index, scratch);
    });
  }
};

int64_t countThreads() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
}
} // namespace

TEST_F(TeamTest, VisitsEachIndexOnce) {
  for (int64_t threads : {1, 2, 7}) {
    options.threads = threads;
    ASSERT_EQ(create(), TENSORC_OK);
    for (int64_t count = 0; count < 1000; ++count)
      ASSERT_TRUE(visitsEachIndexOnce(count)) << threads << " threads, " << count << " tasks";
    EXPECT_TRUE(visitsEachIndexOnce(100003));
  }
}

TEST_F(TeamTest, StartsThreadsOnlyForALoopThatNeedsThem) {
  options.threads = 3;
  int64_t before = countThreads();
  EXPECT_TRUE(visitsEachIndexOnce(1));
  EXPECT_LE(countThreads(), before);
}

TEST_F(TeamTest, WakesSleepersAndGivesEachItsOwnScratch) {
  options.threads = 3;
  for (int round = 0; round < 5; ++round) {
    std::vector<void *> scratches(3);
    runOnEveryThread([&](int64_t index, void *scratch) { scratches[index] = scratch; });
    EXPECT_EQ(std::set(scratches.begin(), scratches.end()).size(), 3U);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

TEST_F(TeamTest, WorkersRoundAsTheCallerDoes) {
  options.threads = 2;
  ASSERT_TRUE(visitsEachIndexOnce(2));
  std::vector<float> sums(2);
  volatile float tiny = 1e-20F;
  std::fesetround(FE_UPWARD);
  runOnEveryThread([&](int64_t index, void *) { sums[index] = 1.0F + tiny; });
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(sums, testing::Each(testing::Gt(1.0F)));
}

TEST_F(TeamTest, SurvivesFork) {
  options.threads = 3;
  ASSERT_TRUE(visitsEachIndexOnce(100));
  for (bool childRuns : {true, false}) {
    pid_t child = fork();
    if (child == 0) {
      if (childRuns)
        runOnEveryThread([](int64_t, void *) {});
      tensorc_context_destroy(context);
      _exit(HasFailure() ? 1 : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_TRUE(visitsEachIndexOnce(100));
}

TEST_F(TeamTest, UsesTheHostsParallelFor) {
  std::vector<int32_t> counts;
  options.threads = 4;
  options.executor = &counts;
  options.parallel_for = [](void *executor, tensorc_job job, void *argument, int32_t count) {
    static_cast<std::vector<int32_t> *>(executor)->push_back(count);
    for (int32_t i = count - 1; i >= 0; --i)
      job(argument, i);
  };
  int64_t before = countThreads();
  for (int64_t count : {1, 3, 1000})
    EXPECT_TRUE(visitsEachIndexOnce(count));
  EXPECT_THAT(counts, testing::ElementsAre(3, 4));
  EXPECT_LE(countThreads(), before);
}
