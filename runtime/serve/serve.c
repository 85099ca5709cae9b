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

static void *allocate_zeros(size_t bytes) {
  void *block = calloc(bytes + 1, 1);
  if (!block)
    __builtin_trap();
  return block;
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

/* The caller frees it. A zero follows its bytes. */
static char *receive_text(void) {
  size_t count = (size_t)receive_number();
  char *text = allocate_zeros(count);
  receive(text, count);
  return text;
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

static void reply(tensorc_status status, const char *text) {
  send_number(status);
  send_text(text, strlen(text));
}

static void load(session *current) {
  char *path = receive_text();
  tensorc_context_destroy(current->context);
  tensorc_entry entry = (tensorc_entry)load_function(path, TENSORC_ENTRY_NAME);
  free(path);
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
  tensorc_tensor *inputs = allocate_zeros((input_count + output_count) * sizeof *inputs);
  tensorc_tensor *outputs = inputs + input_count;
  for (tensorc_tensor *input = inputs; input < outputs; ++input) {
    input->type = (tensorc_type)receive_number();
    input->rank = (int32_t)receive_number();
    receive(input->shape, (size_t)input->rank * sizeof(int64_t));
    input->data = receive_text();
  }
  tensorc_status status = (has_elements ? tensorc_run : tensorc_output_shapes)(
      current->context, inputs, input_count, outputs, output_count);
  reply(status, tensorc_context_error(current->context));
  if (status == TENSORC_OK) {
    send_number((int64_t)output_count);
    for (tensorc_tensor *output = outputs; output < outputs + output_count; ++output) {
      send_number(output->type);
      send_number(output->rank);
      send(output->shape, (size_t)output->rank * sizeof(int64_t));
      send_text(output->data, has_elements ? tensorc_tensor_bytes(output) : 0);
    }
  }
  for (size_t i = 0; i < input_count; ++i)
    free(inputs[i].data);
  free(inputs);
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
  for (session current = {NULL, NULL};;) {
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
