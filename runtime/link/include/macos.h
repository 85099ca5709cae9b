/* The part of POSIX that the runtime uses, as 64-bit macOS defines it. */
#pragma once

#include "iso.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): POSIX fixes them. */
enum { SIGILL = 4, SIGTRAP = 5, SIGFPE = 8, SIGBUS = 10, SIGSEGV = 11, SIGSYS = 12, SIGPROF = 27 };
enum { SIG_SETMASK = 3, CLOCK_MONOTONIC = 6, _SC_NPROCESSORS_ONLN = 58 };

typedef uint32_t sigset_t;
typedef struct opaque_thread *pthread_t;
typedef struct {
  long opaque[8];
} pthread_attr_t;
typedef struct {
  long opaque[8];
} pthread_mutex_t;
typedef struct {
  long opaque[6];
} pthread_cond_t;
struct timespec {
  long tv_sec, tv_nsec;
};

int clock_gettime(int clock, struct timespec *time);
int getpid(void);
int posix_memalign(void **block, size_t alignment, size_t bytes);
int sched_yield(void);
int sigdelset(sigset_t *set, int signal);
int sigfillset(sigset_t *set);
long sysconf(int name);

int pthread_attr_destroy(pthread_attr_t *attributes);
int pthread_attr_getstacksize(const pthread_attr_t *attributes, size_t *bytes);
int pthread_attr_init(pthread_attr_t *attributes);
int pthread_attr_setstacksize(pthread_attr_t *attributes, size_t bytes);
int pthread_cond_broadcast(pthread_cond_t *condition);
int pthread_cond_init(pthread_cond_t *condition, const void *attributes);
int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*main)(void *),
                   void *argument);
int pthread_join(pthread_t thread, void **result);
int pthread_mutex_init(pthread_mutex_t *mutex, const void *attributes);
int pthread_mutex_lock(pthread_mutex_t *mutex);
int pthread_mutex_unlock(pthread_mutex_t *mutex);
int pthread_sigmask(int how, const sigset_t *set, sigset_t *original);
/* NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming) */
