#include "serve.h"

#include "protocol.h"
#include "tensorc/tensorc.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct session {
  const tensorc_model *model;
  tensorc_context *context;
} session;

/* What a request needs, newest first. Each block starts with the address of the one before. */
static void **blocks;

/* Zeros, which last until the request has been answered. */
static void *allocate(size_t bytes) {
  void **block = calloc(sizeof *block + bytes, 1);
  if (!block)
    __builtin_trap();
  *block = (void *)blocks;
  blocks = block;
  return (void *)(block + 1);
}

static void free_blocks(void) {
  while (blocks) {
    void **block = blocks;
    blocks = (void **)*block;
    free((void *)block);
  }
}

static void receive(void *bytes, size_t count) {
  for (size_t done = 0; done < count;)
    done += receive_some((char *)bytes + done, count - done);
}

static int64_t receive_number(void) {
  int64_t number = 0;
  receive(&number, sizeof number);
  return number;
}

/* A zero follows its bytes. */
static tensorc_string receive_text(void) {
  size_t count = (size_t)receive_number();
  char *text = allocate(count + 1);
  receive(text, count);
  return (tensorc_string){text, count};
}

static bool is_container(tensorc_type type) {
  return type == TENSORC_SEQUENCE || type == TENSORC_MAP;
}

static tensorc_string *receive_texts(void) {
  size_t count = (size_t)receive_number();
  tensorc_string *texts = allocate(count * sizeof *texts);
  for (size_t i = 0; i < count; ++i)
    texts[i] = receive_text();
  return texts;
}

static tensorc_tensor *receive_tensors(size_t count) {
  tensorc_tensor *tensors = allocate(count * sizeof *tensors);
  for (tensorc_tensor *tensor = tensors; tensor < tensors + count; ++tensor) {
    tensor->type = (tensorc_type)receive_number();
    tensor->rank = (int32_t)receive_number();
    receive(tensor->shape, (size_t)tensor->rank * sizeof(int64_t));
    if (is_container(tensor->type))
      tensor->data = receive_tensors((size_t)receive_number());
    else
      tensor->data = tensor->type == TENSORC_STRING ? receive_texts() : (void *)receive_text().data;
  }
  return tensors;
}

static void send(const void *bytes, size_t count) {
  for (size_t done = 0; done < count;)
    done += send_some((const char *)bytes + done, count - done);
}

static void send_number(int64_t number) { send(&number, sizeof number); }

static void send_text(const void *bytes, size_t count) {
  send_number((int64_t)count);
  send(bytes, count);
}

static void send_tensors(const tensorc_tensor *tensors, size_t count) {
  send_number((int64_t)count);
  for (size_t i = 0; i < count; ++i) {
    const tensorc_tensor *tensor = &tensors[i];
    send_number(tensor->type);
    send_number(tensor->rank);
    for (int32_t axis = 0; axis < tensor->rank; ++axis)
      send_number(tensor->shape[axis]);
    size_t bytes = tensor->data ? tensorc_tensor_bytes(tensor) : 0;
    if (is_container(tensor->type)) {
      send_tensors(tensor->data, tensor->data ? (size_t)tensor->shape[0] : 0);
    } else if (tensor->type == TENSORC_STRING) {
      const tensorc_string *texts = tensor->data;
      send_number((int64_t)(bytes / sizeof *texts));
      for (size_t j = 0; j < bytes / sizeof *texts; ++j)
        send_text(texts[j].data, texts[j].size);
    } else {
      send_text(tensor->data, bytes);
    }
  }
}

static void reply(tensorc_status status, const char *text) {
  send_number(status);
  send_text(text, strlen(text));
}

static void load(session *current) {
  const char *path = receive_text().data;
  tensorc_context_destroy(current->context);
  tensorc_entry entry = (tensorc_entry)load_function(path, TENSORC_ENTRY_NAME);
  *current = (session){entry ? entry() : NULL, NULL};
  reply(entry ? TENSORC_OK : TENSORC_BAD_ARGUMENT, entry ? "" : "the library does not load");
}

static void create(session *current) {
  tensorc_options options = tensorc_default_options();
  options.threads = receive_number();
  options.seed = (uint64_t)receive_number();
  tensorc_context_destroy(current->context);
  reply(tensorc_context_create(current->model, &options, &current->context), "");
}

static void run(const session *current, bool has_elements) {
  size_t input_count = (size_t)receive_number();
  size_t output_count = current->model->output_count;
  tensorc_tensor *inputs = receive_tensors(input_count);
  tensorc_tensor *outputs = allocate(output_count * sizeof *outputs);
  tensorc_status status = (has_elements ? tensorc_run : tensorc_output_shapes)(
      current->context, inputs, input_count, outputs, output_count);
  reply(status, tensorc_context_error(current->context));
  if (status == TENSORC_OK)
    send_tensors(outputs, output_count);
}

static void query(const session *current) {
  tensorc_context_info info = {.cpu = ""};
  tensorc_context_query(current->context, &info);
  reply(TENSORC_OK, info.cpu);
  uint64_t numbers[] = {(uint64_t)info.threads, info.arena_bytes, info.total_bytes,
                        info.allocations};
  send(numbers, sizeof numbers);
}

void serve(void) {
  for (session current = {NULL, NULL};; free_blocks()) {
    int64_t request = receive_number();
    if (request == TENSORC_SERVE_LOAD)
      load(&current);
    else if (request == TENSORC_SERVE_CREATE)
      create(&current);
    else if (!current.context)
      __builtin_trap();
    else if (request == TENSORC_SERVE_RESET)
      reply(tensorc_state_reset(current.context), "");
    else if (request == TENSORC_SERVE_QUERY)
      query(&current);
    else
      run(&current, request == TENSORC_SERVE_RUN);
  }
}
