/* Memory, threads and random seeds, as generated code asks for them. See abi.h. */
#include "report.h"

void *tensorc_rt_arena(tensorc_call *call, int64_t bytes) {
  tensorc_context *context = tc_context_of(call);
  return tc_reserve(context, &context->arena, bytes, "the temporaries");
}

void *tensorc_rt_acquire(tensorc_call *call, int64_t bytes) {
  tensorc_context *context = tc_context_of(call);
  void *block = tc_blocks_acquire(&context->blocks, &context->allocator, bytes);
  if (!block)
    tc_fail_to_allocate(context, bytes, "a temporary");
  return block;
}

void tensorc_rt_release(tensorc_call *call, void *block) {
  tc_blocks_release(&tc_context_of(call)->blocks, block);
}

int64_t tensorc_rt_mark(tensorc_call *call) { return tc_context_of(call)->blocks.serial; }

void tensorc_rt_sweep(tensorc_call *call, int64_t mark, void *const *keep, int64_t keep_count) {
  tc_blocks_sweep(&tc_context_of(call)->blocks, mark, keep, keep_count);
}

int32_t tensorc_rt_parallel_for(tensorc_call *call, tensorc_task task, void *closure, int64_t count,
                                int64_t scratch_bytes) {
  tensorc_context *context = tc_context_of(call);
  if (count <= 0)
    return 0;
  /* Whole pages apart, so that one worker's prefetcher does not pull in another's lines. */
  size_t stride = tc_round_up((size_t)scratch_bytes, 4096);
  int64_t bytes = 0;
  if (!tc_is_byte_count(scratch_bytes) ||
      __builtin_mul_overflow(stride, tc_team_workers(&context->team, count), &bytes))
    bytes = -1;
  char *scratch = tc_reserve(context, &context->scratch, bytes, "the workers' scratch");
  if (!scratch)
    return context->status;
  tc_team_run(&context->team,
              &(tc_loop){task, closure, count, scratch, stride, &context->cancelled});
  return tc_notice_cancel(context);
}

int64_t tensorc_rt_threads(tensorc_call *call) { return tc_context_of(call)->team.size; }

/* SplitMix64, by Steele, Lea and Flood. */
uint64_t tensorc_rt_random(tensorc_call *call) {
  uint64_t bits = tc_context_of(call)->random += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}
