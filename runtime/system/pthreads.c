/* Threads and the clock, for Linux and macOS alike. */
#include "../src/system.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

_Static_assert(sizeof(pthread_t) == sizeof(void *), "a thread's handle holds a pthread_t");

static void *enter_thread(void *argument) {
  tc_thread *thread = argument;
  thread->main(thread->argument);
  return NULL;
}

bool tc_thread_start(tc_thread *thread) {
  /* The host's signals belong on the host's threads; faults and profiler ticks are the thread's. */
  static const int own_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
  sigset_t blocked;
  sigset_t original;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof own_signals / sizeof *own_signals; ++i)
    sigdelset(&blocked, own_signals[i]);

  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0)
    return false;
  size_t stack_bytes = 0;
  pthread_attr_getstacksize(&attributes, &stack_bytes);
  if (stack_bytes < TC_STACK_BYTES)
    pthread_attr_setstacksize(&attributes, TC_STACK_BYTES);
  pthread_sigmask(SIG_SETMASK, &blocked, &original);
  int error = pthread_create((pthread_t *)&thread->handle, &attributes, enter_thread, thread);
  pthread_sigmask(SIG_SETMASK, &original, NULL);
  pthread_attr_destroy(&attributes);
  return error == 0;
}

void tc_thread_join(tc_thread *thread) { pthread_join(*(pthread_t *)&thread->handle, NULL); }

void tc_thread_yield(void) { sched_yield(); }

int64_t tc_process_id(void) { return getpid(); }

int64_t tc_now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}
