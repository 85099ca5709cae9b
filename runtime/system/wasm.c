/* WebAssembly, which has one thread and imports nothing. */
#include "../src/system.h"

#include <stdlib.h>

bool tc_thread_start(tc_thread *thread) {
  (void)thread;
  return false;
}

/* With no second thread, nothing ever waits. */
void tc_thread_join(tc_thread *thread) { (void)thread; }
void tc_thread_yield(void) {}
int64_t tc_process_id(void) { return 0; }
int64_t tc_now_ns(void) { return 0; }
void tc_alarm_init(tc_alarm *alarm) { (void)alarm; }
void tc_alarm_wait(tc_alarm *alarm, uint32_t rings) { (void)alarm, (void)rings; }
void tc_alarm_ring(tc_alarm *alarm) { (void)alarm; }

int32_t tc_current_cpu(void) { return -1; }
void tc_leave_cpu(int32_t cpu) { (void)cpu; }

int32_t tc_available_cpus(void) { return 1; }

void *tc_system_allocate(size_t bytes, size_t alignment) {
  /* The allocator traps if it has to grow the memory by 2 GB in one step, and
   * refuses a size that is no multiple of the alignment. */
  if (bytes > INT32_MAX - (1 << 20))
    return NULL;
  return aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}

void tc_system_deallocate(void *block, size_t bytes) {
  (void)bytes;
  free(block);
}

void tc_prepare_weights(const void *weights, uint64_t bytes) { (void)weights, (void)bytes; }
