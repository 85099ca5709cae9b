/* Linux, with glibc, musl or Android's C library. The threads are those of pthreads.c. */
#include "linux.h"

#include "../src/memory.h"
#include "../src/system.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void tc_alarm_init(tc_alarm *alarm) { (void)alarm; }

void tc_alarm_wait(tc_alarm *alarm, uint32_t rings) {
  syscall(SYS_futex, &alarm->rings, FUTEX_WAIT_PRIVATE, rings, NULL, NULL, 0);
}

void tc_alarm_ring(tc_alarm *alarm) {
  atomic_fetch_add(&alarm->rings, 1);
  syscall(SYS_futex, &alarm->rings, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

uint32_t tc_hardware_capabilities(int word) {
  return (uint32_t)getauxval(word == 0 ? AT_HWCAP : AT_HWCAP2);
}

/* A file that cannot be read is empty. */
static const char *read_text(const char *directory, const char *name, char *text, size_t capacity) {
  char path[1024];
  snprintf(path, sizeof path, "%s/%s", directory, name);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = file < 0 ? 0 : read(file, text, capacity - 1);
  text[length > 0 ? length : 0] = '\0';
  if (file >= 0)
    close(file);
  return text;
}

/* 0 for `max` and `-1`, which both mean no limit. `strtol` is avoided: new C libraries rename it.
 */
static uint64_t parse_number(const char *text) {
  uint64_t value = 0;
  for (; text && *text >= '0' && *text <= '9'; ++text)
    value = value * 10 + (uint64_t)(*text - '0');
  return value;
}

static int32_t read_quota(const char *group, bool unified) {
  char text[64];
  uint64_t quota =
      parse_number(read_text(group, unified ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof text));
  if (quota == 0)
    return INT32_MAX;
  const char *space = strchr(text, ' ');
  uint64_t period =
      parse_number(unified ? (space ? space + 1 : NULL)
                           : read_text(group, "cpu.cfs_period_us", text, sizeof text));
  uint64_t cpus = period > 0 ? (quota + period - 1) / period : INT32_MAX;
  return cpus < INT32_MAX ? (int32_t)cpus : INT32_MAX;
}

/* The path on the line whose list of controllers has `cpu`, in the first version of cgroups. */
static const char *find_cpu_controller(const char *membership) {
  for (const char *at = strstr(membership, "cpu"); at; at = strstr(at + 1, "cpu")) {
    if (at > membership && strchr(":,", at[-1]) && (at[3] == ':' || at[3] == ',') &&
        strchr(at, ':'))
      return strchr(at, ':') + 1;
  }
  return NULL;
}

int32_t tc_cgroup_cpus(const char *mount, const char *membership) {
  const char *path = find_cpu_controller(membership);
  bool unified = !path;
  if (unified) {
    path = strstr(membership, "0::");
    path = path ? path + 3 : "";
  }
  char group[768];
  snprintf(group, sizeof group, "%s%s%.*s", mount, unified ? "" : "/cpu", (int)strcspn(path, "\n"),
           path);
  int32_t cpus = INT32_MAX;
  for (;;) {
    int32_t quota = read_quota(group, unified);
    cpus = quota < cpus ? quota : cpus;
    char *slash = strrchr(group, '/');
    if (!slash || (size_t)(slash - group) < strlen(mount))
      return cpus;
    *slash = '\0';
  }
}

/* The calling thread's affinity mask, capped by the cgroup's quota. */
int32_t tc_available_cpus(void) {
  uint64_t mask[128] = {0};
  int32_t cpus = 0;
  if (sched_getaffinity(0, sizeof mask, (cpu_set_t *)mask) == 0)
    for (size_t i = 0; i < sizeof mask / sizeof *mask; ++i)
      cpus += __builtin_popcountll(mask[i]);
  if (cpus <= 1)
    return 1;
  char membership[4096];
  int32_t quota = tc_cgroup_cpus("/sys/fs/cgroup",
                                 read_text("/proc/self", "cgroup", membership, sizeof membership));
  return quota < cpus ? quota : cpus;
}

int32_t tc_current_cpu(void) {
  unsigned cpu = 0;
  return syscall(SYS_getcpu, &cpu, NULL, NULL) == 0 ? (int32_t)cpu : -1;
}

void tc_leave_cpu(int32_t cpu) {
  uint64_t mask[128] = {0};
  uint64_t bit = (uint64_t)1 << cpu % 64;
  if (sched_getaffinity(0, sizeof mask, (cpu_set_t *)mask) != 0 || !(mask[cpu / 64] & bit))
    return;
  mask[cpu / 64] ^= bit;
  /* The system refuses an empty mask. */
  if (syscall(SYS_sched_setaffinity, 0, sizeof mask, mask) != 0)
    return;
  mask[cpu / 64] ^= bit;
  syscall(SYS_sched_setaffinity, 0, sizeof mask, mask);
}

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22 /* Linux 5.14. Older kernels refuse it, which is harmless. */
#endif

static const size_t huge_page_bytes = (size_t)2 << 20;

static bool takes_huge_pages(size_t bytes) { return bytes >= huge_page_bytes / 2; }

void *tc_system_allocate(size_t bytes, size_t alignment) {
  if (!takes_huge_pages(bytes)) {
    void *block = NULL;
    return posix_memalign(&block, alignment, bytes) == 0 ? block : NULL;
  }
  /* A mapping of its own keeps the advice away from the host's heap. */
  size_t whole = bytes - bytes % huge_page_bytes;
  bytes = tc_round_up(bytes, huge_page_bytes);
  char *mapping = mmap(NULL, bytes + huge_page_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return NULL;
  size_t lead = -(uintptr_t)mapping % huge_page_bytes;
  if (lead > 0)
    munmap(mapping, lead);
  munmap(mapping + lead + bytes, huge_page_bytes - lead);
  /* A huge page that the block only begins would take up memory as a whole. */
  madvise(mapping + lead, whole, MADV_HUGEPAGE);
  return mapping + lead;
}

void tc_system_deallocate(void *block, size_t bytes) {
  if (takes_huge_pages(bytes))
    munmap(block, tc_round_up(bytes, huge_page_bytes));
  else
    free(block);
}

void tc_prepare_weights(const void *weights, uint64_t bytes) {
  if (!takes_huge_pages(bytes))
    return;
  /* Whole pages only: in a static link, the rest of the first and last belong to the host. */
  size_t page_bytes = getauxval(AT_PAGESZ);
  size_t lead = -(uintptr_t)weights % page_bytes;
  char *start = (char *)weights + lead;
  size_t length = (bytes - lead) / page_bytes * page_bytes;
  madvise(start, length, MADV_HUGEPAGE);
  /* Larger weights may not fit in memory, or be tables of which a run reads little. */
  if (bytes <= (uint64_t)1 << 30)
    madvise(start, length, MADV_POPULATE_READ);
}
