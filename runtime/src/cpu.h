/* What the processor can do. */
#pragma once

#include "tensorc/abi.h"

/* The first variant whose features this CPU has, or NULL. */
const tensorc_variant *tc_pick_variant(const tensorc_program *program);

/* The rounding mode and the treatment of subnormals on this thread. */
uint64_t tc_get_float_mode(void);
void tc_set_float_mode(uint64_t mode);

/* Tells the core that this thread is waiting in a loop. */
static inline void tc_cpu_relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}
