/* Runs a library with every buffer beside a page that faults. tests/e2e/guarded.py drives it.
 *
 * usage: guarded LIBRARY < runs > results
 *
 * All numbers are int64s. After the count of runs come the inputs of each, as sizes and elements. A
 * result is a status, then each output's type, rank, sizes and elements, or else the length and the
 * text of the message.
 *
 * Each run is made in several ways, which must agree bit for bit. If they do not, or if the library
 * misuses the allocator, the program says so and exits with status 1. */
#include "tensorc/tensorc.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Wide enough to catch an access that is many rows out. */
static const size_t guard_bytes = (size_t)1 << 20;
/* More is refused, as by a machine that is out of memory. */
static const size_t largest_block = (size_t)1 << 30;

typedef struct way {
  int64_t threads;
  bool guards_start;  /* A block can touch a guard at only one end. */
  unsigned char fill; /* What new memory holds, so that a read of it changes the result. */
  bool gives_outputs;
} way;

static const way ways[] = {{1, false, 0xff, true}, {2, true, 0x5a, true}, {7, false, 0x00, false}};

typedef struct heap {
  way way;
  int64_t blocks;
  int64_t grants; /* How many more blocks it gives. Negative for no limit. */
} heap;

static void expect(bool condition, const heap *heap, const char *fault) {
  if (condition)
    return;
  fprintf(stderr, "on %d threads: %s\n", (int)heap->way.threads, fault);
  exit(1);
}

static size_t round_to_pages(size_t bytes) { return bytes + -bytes % (size_t)getpagesize(); }

static void *allocate(void *host, size_t bytes, size_t alignment) {
  heap *heap = host;
  if (heap->grants == 0 || bytes > largest_block)
    return NULL;
  size_t span = round_to_pages(bytes);
  char *pages = mmap(NULL, span + 2 * guard_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  expect(pages != MAP_FAILED && bytes % alignment == 0, heap, "cannot place a block");
  pages += guard_bytes;
  mprotect(pages, span, PROT_READ | PROT_WRITE);
  memset(pages, heap->way.fill, span);
  --heap->grants;
  ++heap->blocks;
  return heap->way.guards_start ? pages : pages + span - bytes;
}

static char *first_page(void *block) { return (char *)block - (uintptr_t)block % getpagesize(); }

static void deallocate(void *host, void *block, size_t bytes) {
  --((heap *)host)->blocks;
  munmap(first_page(block) - guard_bytes, round_to_pages(bytes) + 2 * guard_bytes);
}

static bool is_shape_known(const tensorc_tensor *tensor) {
  for (int32_t axis = 0; axis < tensor->rank; ++axis)
    if (tensor->shape[axis] < 0)
      return false;
  return true;
}

/* A status, and the outputs or the message, as they are written out. */
typedef struct result {
  tensorc_status status;
  char *bytes;
  size_t size;
} result;

static result record(tensorc_status status, const char *message, const tensorc_tensor *outputs,
                     size_t count) {
  result made = {status, NULL, 0};
  FILE *stream = open_memstream(&made.bytes, &made.size);
  int64_t header[] = {status, (int64_t)strlen(message)};
  fwrite(header, sizeof *header, status ? 2 : 1, stream);
  fputs(message, stream);
  for (size_t i = 0; !status && i < count; ++i) {
    fwrite((int64_t[]){outputs[i].type, outputs[i].rank}, sizeof(int64_t), 2, stream);
    fwrite(outputs[i].shape, sizeof(int64_t), (size_t)outputs[i].rank, stream);
    fwrite(outputs[i].data, 1, tensorc_tensor_bytes(&outputs[i]), stream);
  }
  fclose(stream);
  return made;
}

/* Runs on guarded, read-only copies of `given`. */
static result run(const tensorc_model *model, tensorc_context *context, const tensorc_tensor *given,
                  way way) {
  heap heap = {way, 0, -1};
  size_t count = model->input_count + model->output_count;
  tensorc_tensor *inputs = calloc(count, sizeof *inputs), *outputs = inputs + model->input_count;
  for (size_t i = 0; i < model->input_count; ++i) {
    size_t bytes = tensorc_tensor_bytes(&given[i]);
    inputs[i] = given[i];
    inputs[i].data = memcpy(allocate(&heap, bytes, 1), given[i].data, bytes);
    mprotect(first_page(inputs[i].data), round_to_pages(bytes), PROT_READ);
  }
  if (way.gives_outputs &&
      !tensorc_output_shapes(context, inputs, model->input_count, outputs, model->output_count))
    for (size_t i = 0; i < model->output_count; ++i)
      if (is_shape_known(&outputs[i]))
        outputs[i].data = allocate(&heap, tensorc_tensor_bytes(&outputs[i]), 1);
  tensorc_status status =
      tensorc_run(context, inputs, model->input_count, outputs, model->output_count);
  result made = record(status, tensorc_context_error(context), outputs, model->output_count);
  for (size_t i = 0; i < count; ++i)
    if (inputs[i].data && !(inputs[i].flags & TENSORC_CONTEXT_OWNED))
      deallocate(&heap, inputs[i].data, tensorc_tensor_bytes(&inputs[i]));
  free(inputs);
  return made;
}

static tensorc_context *create(const tensorc_model *model, heap *heap) {
  tensorc_options options = tensorc_default_options();
  options.threads = heap->way.threads;
  options.allocate = allocate;
  options.deallocate = deallocate;
  options.allocator = heap;
  tensorc_context *context = NULL;
  tensorc_status status = tensorc_context_create(model, &options, &context);
  expect(status == TENSORC_OK, heap, tensorc_status_string(status));
  return context;
}

static void destroy(tensorc_context *context, const heap *heap) {
  tensorc_context_destroy(context);
  expect(heap->blocks == 0, heap, "the context leaked a block");
}

static void expect_same(result actual, result expected, const heap *heap) {
  expect(actual.status == expected.status, heap, "the status differs from the first run's");
  if (actual.status == TENSORC_OK)
    expect(actual.size == expected.size && !memcmp(actual.bytes, expected.bytes, actual.size), heap,
           "the outputs differ from the first run's");
  free(actual.bytes);
}

/* Refuses each allocation of a run in turn. The context must report that, and then go on. */
static void starve(const tensorc_model *model, const tensorc_tensor *inputs, result expected) {
  heap heap = {{1, false, 0xff, false}, 0, -1};
  tensorc_context *context = create(model, &heap);
  result starved = {TENSORC_OUT_OF_MEMORY, NULL, 0};
  for (int64_t grants = 0; starved.status == TENSORC_OUT_OF_MEMORY; ++grants) {
    free(starved.bytes);
    heap.grants = grants;
    starved = run(model, context, inputs, heap.way);
    expect(starved.status != TENSORC_OUT_OF_MEMORY || heap.grants == 0, &heap,
           "a run was out of memory though none was refused");
  }
  expect_same(starved, expected, &heap);
  destroy(context, &heap);
}

static result run_every_way(const tensorc_model *model, const tensorc_tensor *inputs) {
  result first = {0};
  for (size_t i = 0; i < sizeof ways / sizeof *ways; ++i) {
    heap heap = {ways[i], 0, -1};
    tensorc_context *context = create(model, &heap);
    result made = run(model, context, inputs, ways[i]);
    if (i == 0)
      first = made;
    else
      expect_same(made, first, &heap);
    destroy(context, &heap);
  }
  return first;
}

static void read_tensor(const tensorc_port *port, tensorc_tensor *tensor) {
  tensor->type = port->type;
  tensor->rank = port->rank;
  fread(tensor->shape, sizeof(int64_t), (size_t)port->rank, stdin);
  tensor->data = realloc(tensor->data, tensorc_tensor_bytes(tensor) + 1);
  fread(tensor->data, 1, tensorc_tensor_bytes(tensor), stdin);
}

int main(int argc, char **argv) {
  void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (!library) {
    fprintf(stderr, "%s\n", argc == 2 ? dlerror() : "usage: guarded LIBRARY < runs > results");
    return 2;
  }
  const tensorc_model *model = ((tensorc_entry)dlsym(library, TENSORC_ENTRY_NAME))();
  tensorc_tensor *inputs = calloc(model->input_count + 1, sizeof *inputs);
  int64_t runs = 0;
  fread(&runs, sizeof runs, 1, stdin);
  for (int64_t number = 0; number < runs; ++number) {
    for (size_t i = 0; i < model->input_count; ++i)
      read_tensor(model->inputs[i], &inputs[i]);
    result made = run_every_way(model, inputs);
    if (number == 0 && made.status != TENSORC_OUT_OF_MEMORY)
      starve(model, inputs, made);
    fwrite(made.bytes, 1, made.size, stdout);
    free(made.bytes);
  }
  return 0;
}
