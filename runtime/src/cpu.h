/* What the processor can do, and how much of it this process may use. */
#pragma once

#include "tensorc/abi.h"

/* The first variant whose features this CPU has, or NULL. */
const tensorc_variant *tc_pick_variant(const tensorc_program *program);

/* The CPUs in the calling thread's affinity mask, capped by the cgroup's quota. At least 1. */
int32_t tc_available_cpus(void);

/* The tightest quota, in whole CPUs, from the cgroup that `membership` names (the text of
 * /proc/self/cgroup) up to the root of the hierarchy mounted at `mount`. INT32_MAX if none. */
int32_t tc_cgroup_cpus(const char *mount, const char *membership);

/* The rounding mode and the treatment of subnormals on this thread. */
uint64_t tc_get_float_mode(void);
void tc_set_float_mode(uint64_t mode);

/* Tells the core that this thread is waiting in a loop. */
static inline void tc_cpu_relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  __asm__ volatile("isb");
#endif
}
