/* Makes 100,000 calls with changing shapes, from 8 contexts at once.
 *
 * usage: endurance LIBRARY
 *
 * The model takes one matrix of floats, of any size. Every call must give the same bits as the
 * first of its shape did on one thread, and memory must not grow once each shape has been seen. */
#include "tensorc/tensorc.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CALLERS = 8, CALLS = 100000, SMALL_SHAPES = 120, SHAPES = 124, MOST_ELEMENTS = 1 << 16 };

static const int64_t thread_counts[CALLERS] = {1, 2, 7, 1, 2, 7, 1, 2};

static const tensorc_model *model;
static float elements[MOST_ELEMENTS];
static uint64_t expected[SHAPES];
static pthread_barrier_t barrier;

static void expect(bool condition, const char *fault) {
  if (condition)
    return;
  fprintf(stderr, "%s\n", fault);
  exit(1);
}

static tensorc_context *create(int64_t threads) {
  tensorc_options options = tensorc_default_options();
  options.threads = threads;
  tensorc_context *context = NULL;
  expect(!tensorc_context_create(model, &options, &context), "cannot create a context");
  return context;
}

/* A hash of the outputs. The last few shapes are large enough to be shared among threads. */
static uint64_t call(tensorc_context *context, int shape) {
  tensorc_tensor input = {elements, TENSORC_F32, 2, {shape % 12, 1 + shape / 12 * 2}};
  if (shape >= SMALL_SHAPES)
    input = (tensorc_tensor){elements, TENSORC_F32, 2, {shape * 2, shape - 20}};
  tensorc_tensor outputs[4] = {0};
  tensorc_status status = tensorc_run(context, &input, 1, outputs, model->output_count);
  expect(status == TENSORC_OK, tensorc_context_error(context));
  uint64_t hash = 0;
  for (size_t i = 0; i < model->output_count; ++i)
    for (size_t word = 0; word < tensorc_tensor_bytes(&outputs[i]) / 4; ++word)
      hash = hash * 1000003 + ((const uint32_t *)outputs[i].data)[word];
  return hash;
}

/* Lets the main thread measure, while every caller stands still. */
static void pause_for_measurement(void) {
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
}

static void *keep_calling(void *number) {
  unsigned seed = (unsigned)(uintptr_t)number;
  tensorc_context *context = create(thread_counts[seed]);
  tensorc_context_info warm, last;
  for (int i = -SHAPES; i < CALLS / CALLERS; ++i) {
    if (i == 0) {
      tensorc_context_query(context, &warm);
      pause_for_measurement();
    }
    int shape = i < 0 ? SHAPES + i : rand_r(&seed) % (i % 8 ? SMALL_SHAPES : SHAPES);
    expect(call(context, shape) == expected[shape], "a result differs from that of one thread");
  }
  tensorc_context_query(context, &last);
  expect(last.allocations == warm.allocations, "a warm context allocated");
  pause_for_measurement();
  tensorc_context_destroy(context);
  return NULL;
}

static long read_status(const char *field) {
  static char text[4096];
  FILE *file = fopen("/proc/self/status", "r");
  text[fread(text, 1, sizeof text - 1, file)] = 0;
  fclose(file);
  return atol(strstr(text, field) + strlen(field));
}

static void measure(void) {
  pthread_barrier_wait(&barrier);
  long threads = read_status("Threads:"), kilobytes = read_status("VmSize:");
  dprintf(1, "%ld %ld %d\n", threads, kilobytes, mallinfo().uordblks);
  pthread_barrier_wait(&barrier);
}

int main(int argc, char **argv) {
  void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  expect(library, "cannot load the library");
  model = ((tensorc_entry)dlsym(library, TENSORC_ENTRY_NAME))();
  for (int i = 0; i < MOST_ELEMENTS; ++i)
    elements[i] = (float)(rand() % 2001 - 1000) / 999;
  tensorc_context *first = create(1);
  for (int shape = 0; shape < SHAPES; ++shape)
    expected[shape] = call(first, shape);
  tensorc_context_destroy(first);

  pthread_t callers[CALLERS];
  pthread_barrier_init(&barrier, NULL, CALLERS + 1);
  for (uintptr_t i = 0; i < CALLERS; ++i)
    pthread_create(&callers[i], NULL, keep_calling, (void *)i);
  measure();
  measure();
  for (int i = 0; i < CALLERS; ++i)
    pthread_join(callers[i], NULL);
  return 0;
}
