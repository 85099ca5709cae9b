#include "cpu.h"

#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>

static void read_features(uint32_t words[TENSORC_FEATURE_WORDS]) {
  uint32_t a = 0, b = 0, c = 0, d = 0;
  if (__get_cpuid(1, &a, &b, &c, &d))
    words[TENSORC_CPUID_1_ECX] = c;
  if (words[TENSORC_CPUID_1_ECX] & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(words[TENSORC_XCR0]), "=d"(d) : "c"(0));
  if (__get_cpuid(0x80000001, &a, &b, &c, &d))
    words[TENSORC_CPUID_80000001_ECX] = c;
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d))
    return;
  words[TENSORC_CPUID_7_EBX] = b;
  words[TENSORC_CPUID_7_ECX] = c;
  words[TENSORC_CPUID_7_EDX] = d;
  if (a >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d)) {
    words[TENSORC_CPUID_7_1_EAX] = a;
    words[TENSORC_CPUID_7_1_EDX] = d;
  }
}

static const uint32_t mxcsr_exception_flags = 0x3f;

uint64_t tc_get_float_mode(void) { return __builtin_ia32_stmxcsr() & ~mxcsr_exception_flags; }
void tc_set_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((uint32_t)mode); }

#elif defined(__aarch64__)
#include <sys/auxv.h>

static void read_features(uint32_t words[TENSORC_FEATURE_WORDS]) {
  words[TENSORC_HWCAP] = (uint32_t)getauxval(AT_HWCAP);
  words[TENSORC_HWCAP2] = (uint32_t)getauxval(AT_HWCAP2);
}

uint64_t tc_get_float_mode(void) {
  uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void tc_set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }

#else
#error "the runtime supports x86-64 and AArch64"
#endif

const tensorc_variant *tc_pick_variant(const tensorc_program *program) {
  uint32_t present[TENSORC_FEATURE_WORDS] = {0};
  read_features(present);
  for (size_t i = 0; i < program->variant_count; ++i) {
    uint32_t missing = 0;
    for (int word = 0; word < TENSORC_FEATURE_WORDS; ++word)
      missing |= program->variants[i].features[word] & ~present[word];
    if (!missing)
      return &program->variants[i];
  }
  return NULL;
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
