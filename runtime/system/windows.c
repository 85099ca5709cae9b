/* Windows 10 or later, on x86-64. */
#include "../src/system.h"

#include <windows.h>

static DWORD enter_thread(void *argument) {
  tc_thread *thread = argument;
  thread->main(thread->argument);
  return 0;
}

bool tc_thread_start(tc_thread *thread) {
  thread->handle = CreateThread(NULL, TC_STACK_BYTES, enter_thread, thread,
                                STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  return thread->handle != NULL;
}

void tc_thread_join(tc_thread *thread) {
  WaitForSingleObject(thread->handle, INFINITE);
  CloseHandle(thread->handle);
}

void tc_thread_yield(void) { SwitchToThread(); }

int64_t tc_process_id(void) { return GetCurrentProcessId(); }

int64_t tc_now_ns(void) {
  int64_t ticks = 0;
  int64_t per_second = 1;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&per_second);
  return ticks / per_second * 1000000000 + ticks % per_second * 1000000000 / per_second;
}

typedef struct sleepers {
  SRWLOCK lock;
  CONDITION_VARIABLE rung;
} sleepers;

static sleepers *sleepers_of(tc_alarm *alarm) { return (sleepers *)alarm->storage; }

void tc_alarm_init(tc_alarm *alarm) { *sleepers_of(alarm) = (sleepers){{NULL}, {NULL}}; }

void tc_alarm_wait(tc_alarm *alarm, uint32_t rings) {
  sleepers *all = sleepers_of(alarm);
  AcquireSRWLockExclusive(&all->lock);
  if (atomic_load(&alarm->rings) == rings)
    SleepConditionVariableSRW(&all->rung, &all->lock, INFINITE, 0);
  ReleaseSRWLockExclusive(&all->lock);
}

void tc_alarm_ring(tc_alarm *alarm) {
  sleepers *all = sleepers_of(alarm);
  AcquireSRWLockExclusive(&all->lock);
  atomic_fetch_add(&alarm->rings, 1);
  ReleaseSRWLockExclusive(&all->lock);
  WakeAllConditionVariable(&all->rung);
}

int32_t tc_current_cpu(void) { return -1; }
void tc_leave_cpu(int32_t cpu) { (void)cpu; }

/* The masks are empty if the process has threads in several groups of processors. */
int32_t tc_available_cpus(void) {
  uint64_t of_process = 0;
  uint64_t of_system = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &of_process, &of_system);
  if (of_process)
    return __builtin_popcountll(of_process);
  DWORD cpus = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  return cpus > 1 ? (int32_t)cpus : 1;
}

void *tc_system_allocate(size_t bytes, size_t alignment) {
  return _aligned_malloc(bytes, alignment);
}

void tc_system_deallocate(void *block, size_t bytes) {
  (void)bytes;
  _aligned_free(block);
}

void tc_prepare_weights(const void *weights, uint64_t bytes) {
  /* Larger weights may not fit in memory, or be tables of which a run reads little. */
  if (bytes > 0 && bytes <= (uint64_t)1 << 30)
    PrefetchVirtualMemory(GetCurrentProcess(), 1, &(WIN32_MEMORY_RANGE_ENTRY){weights, bytes}, 0);
}
