/* The threads that run a context's parallel loops.
 *
 * A loop is dealt out as one contiguous range for each worker, who takes from its front and then
 * steals from the back of the others'. The caller is worker 0 and waits only for workers that have
 * joined in. So one that is asleep, descheduled, never started or lost in a fork delays nothing. */
#pragma once

#include "memory.h"
#include "system.h"
#include "tensorc/abi.h"

#include <stdalign.h>
#include <stdatomic.h>

typedef struct tc_loop {
  tensorc_task task;
  void *closure;
  int64_t count;
  char *scratch;
  size_t scratch_stride;
  const _Atomic int32_t *cancelled; /* Once it is nonzero, tasks are skipped. May be NULL. */
} tc_loop;

typedef struct tc_worker {
  /* The chunks that are left: the first in the low half, and the end in the high half. */
  alignas(TC_ALIGNMENT) _Atomic uint64_t range;
  struct tc_team *team;
  tc_thread thread;
  char padding[TC_ALIGNMENT]; /* Processors fetch cache lines in pairs. */
} tc_worker;

typedef struct tc_team {
  /* What waiting workers watch, on one cache line with most of what they then read. */
  alignas(TC_ALIGNMENT) _Atomic uint64_t gate;
  tc_loop loop;
  int64_t chunk_size;
  int32_t loop_workers;
  uint64_t float_mode;

  _Atomic uint32_t sleepers;
  _Atomic int32_t caller_cpu; /* When it last woke or started workers. */
  _Atomic bool stopping;

  int32_t size;
  tc_worker *workers;
  void (*host_parallel_for)(void *executor, tensorc_job job, void *argument, int32_t count);
  void *executor;

  int32_t started; /* Workers 1 to `started` have a thread, in the process `owner`. */
  int64_t owner;
  bool owner_checked; /* Clear it when the process may have forked. */

  tc_alarm alarm; /* What sleepers wait on. */
} tc_team;

/* `team` and `workers`, which has `size` entries, start zeroed. No thread starts until needed. */
void tc_team_init(tc_team *team, tc_worker *workers, int32_t size, const tensorc_options *options);
void tc_team_stop(tc_team *team);

/* How many workers a loop gets, each with its own scratch. */
static inline int32_t tc_team_workers(const tc_team *team, int64_t count) {
  return count < team->size ? (int32_t)count : team->size;
}

void tc_team_run(tc_team *team, const tc_loop *loop);
