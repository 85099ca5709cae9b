/* The table of a `tensorc_adapted`. Its context is that of its program, with an adapter. */
#include "adapter.h"

#include "report.h"
#include "run.h"
#include "state.h"
#include "validate.h"

void *tc_borrow(tensorc_context *context, size_t count, size_t size) {
  const size_t least_block_bytes = 4096;
  tc_adapter *adapter = context->adapter;
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) {
    tc_fail_to_allocate(context, -1, "strings and containers");
    return NULL;
  }
  bytes = tc_round_up(bytes, sizeof(int64_t));
  if (!adapter->room || bytes > adapter->room_bytes) {
    adapter->room_bytes = bytes > least_block_bytes ? bytes : least_block_bytes;
    adapter->room =
        tc_blocks_acquire(adapter->pool, &context->allocator, (int64_t)adapter->room_bytes);
    if (!adapter->room) {
      tc_fail_to_allocate(context, (int64_t)bytes, "strings and containers");
      return NULL;
    }
  }
  adapter->room += bytes;
  adapter->room_bytes -= bytes;
  return adapter->room - bytes;
}

static tensorc_status create_adapted(const tensorc_model *model, const tensorc_options *options,
                                     tensorc_context **result) {
  const tensorc_adapted *adapted = (const tensorc_adapted *)model;
  const tensorc_model *inner = &adapted->program->model;
  tensorc_context *context = NULL;
  tensorc_status status = tc_create_context(inner, options, &context);
  if (status)
    return status;
  size_t head_bytes = tc_round_up(sizeof(tc_adapter), TC_ALIGNMENT);
  size_t part_count = inner->input_count + inner->output_count;
  size_t bytes = head_bytes + part_count * sizeof(tensorc_tensor) + tc_measure_constants(adapted);
  tc_adapter *adapter = tc_allocate(&context->allocator, bytes);
  if (!adapter) {
    tc_destroy_context(context);
    return TENSORC_OUT_OF_MEMORY;
  }
  tensorc_tensor *parts = (tensorc_tensor *)((char *)adapter + head_bytes);
  *adapter = (tc_adapter){.model = adapted,
                          .arguments = parts,
                          .results = parts + inner->input_count,
                          .pool = adapter->pools,
                          .self = {adapter, bytes}};
  tc_fill_constants(&adapter->constants, adapted, parts + part_count);
  context->adapter = adapter;
  context->functions = model->functions;
  *result = context;
  return TENSORC_OK;
}

static void trim_adapted(tensorc_context *context) {
  tc_adapter *adapter = context->adapter;
  for (int i = 0; i < 2; ++i) {
    tc_blocks_sweep(&adapter->pools[i], 0, NULL, 0);
    tc_blocks_trim(&adapter->pools[i], &context->allocator);
  }
  adapter->room = NULL;
  tc_trim_context(context);
}

static void destroy_adapted(tensorc_context *context) {
  trim_adapted(context);
  tc_buffer self = context->adapter->self;
  tc_buffer_free(&context->allocator, &self);
  tc_destroy_context(context);
}

static tensorc_status check_call(tensorc_context *context, const tensorc_tensor *inputs,
                                 size_t input_count, const tensorc_tensor *outputs,
                                 size_t output_count) {
  const tensorc_model *model = &context->adapter->model->model;
  bool has_defaults =
      input_count > model->input_count && input_count - model->input_count <= model->default_count;
  tc_clear_error(context);
  if (!tc_check_count(context, "input", inputs, input_count,
                      has_defaults ? input_count : model->input_count))
    tc_check_count(context, "output", outputs, output_count, model->output_count);
  return context->status;
}

static tensorc_status run_adapted(tensorc_context *context, const tensorc_tensor *inputs,
                                  size_t input_count, tensorc_tensor *outputs,
                                  size_t output_count) {
  tc_adapter *adapter = context->adapter;
  const tensorc_model *inner = &context->program->model;
  adapter->pool = &adapter->pools[adapter->pool == adapter->pools];
  tc_blocks_sweep(adapter->pool, 0, NULL, 0);
  adapter->room = NULL;
  adapter->strings = (tc_string_set){NULL, NULL, 0, 0};
  if (check_call(context, inputs, input_count, outputs, output_count) ||
      tc_adapt_inputs(context, inputs, input_count, true) || tc_adapt_buffers(context, outputs) ||
      tc_run(context, adapter->arguments, inner->input_count, adapter->results,
             inner->output_count))
    return context->status;
  return tc_adapt_results(context, outputs);
}

static tensorc_status find_adapted_shapes(tensorc_context *context, const tensorc_tensor *inputs,
                                          size_t input_count, tensorc_tensor *outputs,
                                          size_t output_count) {
  tc_adapter *adapter = context->adapter;
  const tensorc_model *inner = &context->program->model;
  if (check_call(context, inputs, input_count, outputs, output_count) ||
      tc_adapt_inputs(context, inputs, input_count, false) ||
      tc_output_shapes(context, adapter->arguments, inner->input_count, adapter->results,
                       inner->output_count))
    return context->status;
  tc_adapt_shapes(context, outputs);
  return TENSORC_OK;
}

const tensorc_functions tensorc_rt_adapted_functions = {.struct_size = sizeof(tensorc_functions),
                                                        .create = create_adapted,
                                                        .destroy = destroy_adapted,
                                                        .error = tc_get_error,
                                                        .query = tc_query_context,
                                                        .run = run_adapted,
                                                        .output_shapes = find_adapted_shapes,
                                                        .state_reset = tc_state_reset,
                                                        .state_get = tc_state_get,
                                                        .state_set = tc_state_set,
                                                        .set_cancelled = tc_set_cancelled,
                                                        .trim = trim_adapted};
