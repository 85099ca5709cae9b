/* Uses every call of the first ABI version on frozen/zoo/layer.onnxtxt. Exits with the number of
 * the first line that fails, or 0. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                          \
  if (!(condition))                                                                                \
  return __LINE__

static void *allocate(void *blocks, size_t bytes, size_t alignment) {
  ++*(int *)blocks;
  return aligned_alloc(alignment, bytes);
}

static void deallocate(void *blocks, void *block, size_t bytes) {
  --*(int *)blocks;
  free(block);
}

static void run_in_turn(void *executor, tensorc_job job, void *argument, int32_t count) {
  for (int32_t i = 0; i < count; ++i)
    job(argument, i);
}

int main(void) {
  const tensorc_model *model = layer_model();
  EXPECT(!strcmp(model->name, "layer") && !strcmp(model->cpus, "x86-64"));
  EXPECT(model->input_count == 1 && model->output_count == 1 && model->state_count == 0);
  const tensorc_port *port = model->inputs[0];
  EXPECT(!strcmp(port->name, "x") && port->type == TENSORC_F32 && port->rank == 2);
  EXPECT(!strcmp(port->axes[0].name, "n") && port->axes[0].max == 64 && port->axes[1].size == 2);

  int blocks = 0;
  tensorc_options options = tensorc_default_options();
  options.threads = 3;
  options.allocate = allocate;
  options.deallocate = deallocate;
  options.allocator = &blocks;
  options.parallel_for = run_in_turn;
  tensorc_context *context;
  EXPECT(tensorc_context_create(model, &options, &context) == TENSORC_OK && blocks > 0);

  float columns[] = {1, 2, 0, 1}, mine[6];
  const float expected[] = {1, 2, 3, 0, 9, 0};
  int64_t strides[] = {1, 2};
  tensorc_tensor input = {columns, TENSORC_F32, 2, {2, 2}, strides}, output = {0};
  EXPECT(tensorc_run(context, &input, 1, &output, 1) == TENSORC_OK);
  EXPECT(output.flags == TENSORC_CONTEXT_OWNED && !memcmp(output.data, expected, sizeof expected));
  EXPECT(tensorc_output_shapes(context, &input, 1, &output, 1) == TENSORC_OK);
  EXPECT(tensorc_tensor_bytes(&output) == sizeof mine);
  output.data = mine;
  EXPECT(tensorc_run(context, &input, 1, &output, 1) == TENSORC_OK);
  EXPECT(!memcmp(mine, expected, sizeof expected));

  input.shape[0] = 65;
  EXPECT(tensorc_run(context, &input, 1, &output, 1) == TENSORC_BAD_SHAPE);
  EXPECT(strstr(tensorc_context_error(context), "65"));
  EXPECT(tensorc_state_reset(context) == TENSORC_OK);
  EXPECT(tensorc_state_get(context, 0, &output) == TENSORC_BAD_ARGUMENT);
  EXPECT(tensorc_state_set(context, 0, &input) == TENSORC_BAD_ARGUMENT);

  tensorc_context_info info;
  EXPECT(tensorc_context_query(context, &info) == TENSORC_OK);
  EXPECT(info.threads == 3 && info.total_bytes > 0 && !strcmp(info.cpu, "x86-64"));
  tensorc_context_destroy(context);
  EXPECT(blocks == 0);
  return 0;
}
