extern "C" {
#include "runtime/system/linux.h"

int32_t tc_available_cpus();
int32_t tc_current_cpu();
void tc_leave_cpu(int32_t cpu); // Its header has C's atomics, which C++20 lacks.
}

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sched.h>
#include <unistd.h>

TEST(LinuxTest, FindsTheTightestQuotaUpTheHierarchy) {
  std::filesystem::path mount = testing::TempDir() + "cgroup" + std::to_string(getpid());
  auto write = [&](const char *name, const char *text) {
    std::filesystem::create_directories((mount / name).parent_path());
    std::ofstream(mount / name) << text;
  };
  write("pod/cpu.max", "250000 100000\n");
  write("pod/job/cpu.max", "max 100000\n");
  write("cpu/old/cpu.cfs_quota_us", "50000\n");
  write("cpu/old/cpu.cfs_period_us", "100000\n");
  write("cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(tc_cgroup_cpus(mount.c_str(), "0::/pod/job\n"), 3);
  EXPECT_EQ(tc_cgroup_cpus(mount.c_str(), "0::/\n"), INT32_MAX);
  EXPECT_EQ(tc_cgroup_cpus(mount.c_str(), ""), INT32_MAX);
  EXPECT_EQ(tc_cgroup_cpus(mount.c_str(), "5:cpuset:/\n4:cpu,cpuacct:/old\n0::/pod\n"), 1);
  EXPECT_EQ(tc_cgroup_cpus(mount.c_str(), "4:cpuacct,cpu:/unlimited\n"), INT32_MAX);
  std::filesystem::remove_all(mount);
}

TEST(LinuxTest, AThreadLeavesItsCpuAndKeepsItsMask) {
  cpu_set_t before, after;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  int32_t cpu = tc_current_cpu();
  EXPECT_TRUE(CPU_ISSET(cpu, &before));
  // The scheduler may bring it back at any time, but not every time.
  bool hasLeft = false;
  for (int attempt = 0; attempt < 100 && !hasLeft; ++attempt) {
    tc_leave_cpu(cpu = tc_current_cpu());
    hasLeft = tc_current_cpu() != cpu;
  }
  EXPECT_EQ(hasLeft, CPU_COUNT(&before) > 1);
  ASSERT_EQ(sched_getaffinity(0, sizeof after, &after), 0);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

TEST(LinuxTest, HonoursTheAffinityMask) {
  cpu_set_t original;
  ASSERT_EQ(sched_getaffinity(0, sizeof original, &original), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(tc_available_cpus(), 1);
  ASSERT_EQ(sched_setaffinity(0, sizeof original, &original), 0);
}
