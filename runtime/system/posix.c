/* macOS, through POSIX calls alone, so that the runtime's tests run this file on Linux too. The
 * threads are those of pthreads.c. */
#include "../src/system.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct sleepers {
  pthread_mutex_t lock;
  pthread_cond_t rung;
} sleepers;
_Static_assert(sizeof(sleepers) <= sizeof((tc_alarm){0}.storage), "an alarm holds its sleepers");

static sleepers *sleepers_of(tc_alarm *alarm) { return (sleepers *)alarm->storage; }

void tc_alarm_init(tc_alarm *alarm) {
  pthread_mutex_init(&sleepers_of(alarm)->lock, NULL);
  pthread_cond_init(&sleepers_of(alarm)->rung, NULL);
}

void tc_alarm_wait(tc_alarm *alarm, uint32_t rings) {
  sleepers *all = sleepers_of(alarm);
  pthread_mutex_lock(&all->lock);
  if (atomic_load(&alarm->rings) == rings)
    pthread_cond_wait(&all->rung, &all->lock);
  pthread_mutex_unlock(&all->lock);
}

void tc_alarm_ring(tc_alarm *alarm) {
  sleepers *all = sleepers_of(alarm);
  pthread_mutex_lock(&all->lock);
  atomic_fetch_add(&alarm->rings, 1);
  pthread_mutex_unlock(&all->lock);
  pthread_cond_broadcast(&all->rung);
}

int32_t tc_current_cpu(void) { return -1; }
void tc_leave_cpu(int32_t cpu) { (void)cpu; }

int32_t tc_available_cpus(void) {
  long cpus = sysconf(_SC_NPROCESSORS_ONLN);
  return cpus > 1 ? (int32_t)cpus : 1;
}

uint32_t tc_hardware_capabilities(int word) {
  (void)word;
  return 0;
}

void *tc_system_allocate(size_t bytes, size_t alignment) {
  void *block = NULL;
  return posix_memalign(&block, alignment, bytes) == 0 ? block : NULL;
}

void tc_system_deallocate(void *block, size_t bytes) {
  (void)bytes;
  free(block);
}

void tc_prepare_weights(const void *weights, uint64_t bytes) { (void)weights, (void)bytes; }
