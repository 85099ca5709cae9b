/* Python's C handler only notes a signal, for when the main thread next runs bytecode. Ours stands
 * in front of it, and also cancels that thread's run. `signal.signal` removes ours, so a run puts
 * it back, unless the program has a handler of its own, after which the run may have to go on. */
#include <Python.h>

#include "interrupt.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

static unsigned long main_thread;
static PyObject *get_handler, *default_handler;
static void (*pythons_handler)(int);

/* The handler, on whichever thread, takes the context from here, and says when it has done. */
static tensorc_context *_Atomic running;
static atomic_bool is_handled;

static void handle_interrupt(int number) {
  pythons_handler(number);
  tensorc_context *context = atomic_exchange(&running, NULL);
  if (context) {
    tensorc_cancel(context);
    atomic_store(&is_handled, true);
  }
}

static void reset_in_child(void) {
  main_thread = PyThread_get_thread_ident();
  atomic_store(&running, NULL);
}

bool prepare_interrupts(void) {
  PyObject *signals = PyImport_ImportModule("_signal");
  get_handler = signals ? PyObject_GetAttrString(signals, "getsignal") : NULL;
  default_handler = get_handler ? PyObject_GetAttrString(signals, "default_int_handler") : NULL;
  PyObject *threading = default_handler ? PyImport_ImportModule("threading") : NULL;
  PyObject *thread = threading ? PyObject_CallMethod(threading, "main_thread", NULL) : NULL;
  PyObject *identity = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
  if (identity)
    main_thread = PyLong_AsUnsignedLong(identity);
  Py_XDECREF(identity);
  Py_XDECREF(thread);
  Py_XDECREF(threading);
  Py_XDECREF(signals);
  pthread_atfork(NULL, NULL, reset_in_child);
  return !PyErr_Occurred();
}

static bool raises_keyboard_interrupt(void) {
  PyObject *handler = PyObject_CallFunction(get_handler, "i", SIGINT);
  if (!handler)
    PyErr_Clear();
  Py_XDECREF(handler);
  return handler == default_handler;
}

/* To ask for the handler is a system call, which would double the time of the shortest runs. */
static bool is_check_due(void) {
  const int64_t period_ns = 100000;
  static int64_t last_ns;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  int64_t now_ns = (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
  if (now_ns - last_ns < period_ns)
    return false;
  last_ns = now_ns;
  return true;
}

static void install_handler(void) {
  struct sigaction action;
  sigaction(SIGINT, NULL, &action);
  if (action.sa_handler == handle_interrupt)
    return;
  /* Another library's handler may call ours in turn, so ours only ever calls one. */
  bool is_foreign = (action.sa_flags & SA_SIGINFO) || action.sa_handler == SIG_DFL ||
                    action.sa_handler == SIG_IGN ||
                    (pythons_handler && action.sa_handler != pythons_handler);
  if (is_foreign || !raises_keyboard_interrupt())
    return;
  pythons_handler = action.sa_handler;
  action.sa_handler = handle_interrupt;
  sigaction(SIGINT, &action, NULL);
}

bool begin_interruptible(tensorc_context *context) {
  if (PyThread_get_thread_ident() != main_thread)
    return false;
  if (is_check_due())
    install_handler();
  atomic_store_explicit(&running, context, memory_order_release);
  return true;
}

void end_interruptible(tensorc_context *context) {
  if (atomic_exchange(&running, NULL))
    return;
  while (!atomic_exchange(&is_handled, false))
    sched_yield();
  tensorc_resume(context);
}
