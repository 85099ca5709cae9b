/* All that the runtime asks of an operating system. Each has a file in runtime/system. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- Threads ---- */

/* The least stack that a thread gets. By default, musl gives only 128 KB. */
enum { TC_STACK_BYTES = 1 << 20 };

typedef struct tc_thread {
  void (*main)(void *argument);
  void *argument;
  void *handle; /* The system's. */
} tc_thread;

/* Calls `main` on a new thread, unless the system refuses one. `thread` must stay where it is. */
bool tc_thread_start(tc_thread *thread);
void tc_thread_join(tc_thread *thread);

/* Offers this thread's core to others. */
void tc_thread_yield(void);

/* Changes in the child of a fork, which has none of its parent's other threads. */
int64_t tc_process_id(void);

/* ---- Waiting ---- */

/* A monotonic clock. */
int64_t tc_now_ns(void);

typedef struct tc_alarm {
  _Atomic uint32_t rings;
  uint64_t storage[16]; /* The system's. */
} tc_alarm;

/* Call it before any thread can wait, and again in the child of a fork. */
void tc_alarm_init(tc_alarm *alarm);
/* Sleeps while the alarm has rung `rings` times. It may return early. */
void tc_alarm_wait(tc_alarm *alarm, uint32_t rings);
/* Counts a ring, and wakes every sleeper. */
void tc_alarm_ring(tc_alarm *alarm);

/* ---- CPUs ---- */

/* How many this process may use. At least 1. */
int32_t tc_available_cpus(void);

/* The one that runs this thread, or -1 if the system's scheduler needs no help. */
int32_t tc_current_cpu(void);
/* Moves this thread to another CPU, if it may use one. It is not tied there. */
void tc_leave_cpu(int32_t cpu);

/* An AArch64 CPU tells its features to the kernel alone. These are the low halves of Linux's
 * AT_HWCAP, for `word` 0, and AT_HWCAP2. Where they are 0, the compiler asks for none. */
uint32_t tc_hardware_capabilities(int word);

/* ---- Memory ---- */

/* NULL if the system refuses. */
void *tc_system_allocate(size_t bytes, size_t alignment);
void tc_system_deallocate(void *block, size_t bytes);

/* Asks for the weights to be mapped now and in large pages, not fault by fault in the first run. */
void tc_prepare_weights(const void *weights, uint64_t bytes);
