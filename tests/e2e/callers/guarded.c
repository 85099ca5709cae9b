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
  enum { OWNED_OUTPUTS, GIVEN_OUTPUTS, SHARED_OUTPUTS } outputs;
} way;

static const way ways[] = {{1, false, 0xff, GIVEN_OUTPUTS},
                           {2, true, 0x5a, GIVEN_OUTPUTS},
                           {7, false, 0x00, OWNED_OUTPUTS},
                           {1, false, 0xa5, SHARED_OUTPUTS}};

typedef struct heap {
  way way;
  int64_t blocks;
  int64_t grants; /* How many more blocks it gives. Negative for no limit. */
} heap;

enum { MOST_LOANS = 256 };
static struct {
  void *block;
  size_t bytes;
} loans[MOST_LOANS];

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

/* A block that lasts until `take_back`. */
static void *lend(heap *heap, size_t bytes) {
  expect(heap->blocks < MOST_LOANS, heap, "the model has too many inputs and outputs");
  loans[heap->blocks].bytes = bytes;
  void **block = &loans[heap->blocks].block;
  return *block = allocate(heap, bytes, 1);
}

static void take_back(heap *heap) {
  while (heap->blocks > 0)
    deallocate(heap, loans[heap->blocks - 1].block, loans[heap->blocks - 1].bytes);
}

static bool is_shape_known(const tensorc_tensor *tensor) {
  for (int32_t axis = 0; axis < tensor->rank; ++axis)
    if (tensor->shape[axis] < 0)
      return false;
  return true;
}

/* Copies the elements of a tensor with strides to or from `dense`. */
static void copy_strided(const tensorc_tensor *tensor, char *dense, bool from_dense) {
  size_t bytes = tensorc_type_size(tensor->type);
  for (size_t i = 0; i < tensorc_tensor_bytes(tensor) / bytes; ++i, dense += bytes) {
    char *element = tensor->data;
    for (int64_t axis = tensor->rank - 1, rest = (int64_t)i; rest; rest /= tensor->shape[axis--])
      element += rest % tensor->shape[axis] * tensor->strides[axis] * (int64_t)bytes;
    memcpy(from_dense ? element : dense, from_dense ? dense : element, bytes);
  }
}

/* Moves an input that could be an output's past, as in a KV cache, to a buffer that they share. */
static bool share(tensorc_tensor *input, tensorc_tensor *output, int64_t *strides, heap *heap) {
  if (input->strides || input->type != output->type || input->rank != output->rank)
    return false;
  int64_t capacity = 1, longer_axes = 0;
  for (int32_t axis = input->rank - 1; axis >= 0; --axis) {
    bool is_longer = output->shape[axis] > input->shape[axis];
    longer_axes += is_longer;
    if (longer_axes > 1 || output->shape[axis] < input->shape[axis] || output->shape[axis] == 0)
      return false;
    strides[axis] = capacity;
    capacity *= output->shape[axis] + is_longer;
  }
  char *dense = input->data;
  input->data = output->data = lend(heap, (size_t)capacity * tensorc_type_size(input->type));
  input->strides = output->strides = strides;
  copy_strided(input, dense, true);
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
    size_t bytes = tensorc_tensor_bytes(&outputs[i]);
    char *dense = outputs[i].strides ? malloc(bytes) : NULL;
    if (dense)
      copy_strided(&outputs[i], dense, false);
    fwrite(dense ? dense : outputs[i].data, 1, bytes, stream);
    free(dense);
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
    inputs[i].data = memcpy(lend(&heap, bytes), given[i].data, bytes);
    mprotect(first_page(inputs[i].data), round_to_pages(bytes), PROT_READ);
  }
  bool are_given =
      way.outputs != OWNED_OUTPUTS &&
      !tensorc_output_shapes(context, inputs, model->input_count, outputs, model->output_count);
  int64_t strides[model->output_count + 1][TENSORC_MAX_RANK];
  for (size_t i = 0; are_given && i < model->output_count; ++i) {
    if (!is_shape_known(&outputs[i]) || tensorc_tensor_bytes(&outputs[i]) > largest_block / 4)
      continue;
    for (size_t j = model->input_count; way.outputs == SHARED_OUTPUTS && j-- > 0;)
      if (share(&inputs[j], &outputs[i], strides[i], &heap))
        break;
    if (!outputs[i].data)
      outputs[i].data = lend(&heap, tensorc_tensor_bytes(&outputs[i]));
  }
  tensorc_status status =
      tensorc_run(context, inputs, model->input_count, outputs, model->output_count);
  result made = record(status, tensorc_context_error(context), outputs, model->output_count);
  take_back(&heap);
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
  heap heap = {{1, false, 0xff, OWNED_OUTPUTS}, 0, -1};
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
