/* A run: check the caller's tensors, make them dense, call the generated code, hand over results.
 */
#include "run.h"

#include "report.h"
#include "results.h"
#include "state.h"
#include "validate.h"

#include <string.h>

/* The data of an argument, or NULL after a failure. It is dense, unless a result extends it. */
static void *find_argument_data(tensorc_context *context, size_t index,
                                const tensorc_tensor *inputs) {
  const tensorc_binding *binding = &context->program->arguments[index];
  const tensorc_port *port = binding->port;
  tc_argument *argument = &context->arguments[index];
  argument->strides = NULL;
  if (binding->role == TENSORC_ROLE_FRESH)
    return &context->states[binding->index].fresh;

  tensorc_tensor state;
  const tensorc_tensor *value = &state;
  if (binding->role == TENSORC_ROLE_PORT) {
    value = &inputs[binding->index];
    if (tc_check_memory(context, "input", port, value, &argument->span))
      return NULL;
  } else if (context->states[binding->index].fresh) {
    int64_t bytes = tc_dense_bytes(port->type, port->rank, argument->shape);
    void *zeros = tc_reserve(context, &argument->staging, bytes, "a state");
    return zeros ? memset(zeros, 0, (size_t)bytes) : NULL;
  } else {
    state = tc_view_state(&context->states[binding->index], port);
  }
  if (!binding->is_extended || !value->data)
    return tc_make_dense(context, value, &argument->staging, "a dense copy of an input");
  argument->strides = value->strides;
  return value->data;
}

tensorc_status tc_run(tensorc_context *context, const tensorc_tensor *inputs, size_t input_count,
                      tensorc_tensor *outputs, size_t output_count) {
  tc_clear_error(context);
  if (tc_notice_cancel(context) ||
      tc_bind_shapes(context, inputs, input_count, outputs, output_count))
    return context->status;
  for (size_t i = 0; i < context->program->argument_count; ++i) {
    context->argument_data[i] = find_argument_data(context, i, inputs);
    if (!context->argument_data[i])
      return context->status;
  }
  if (tc_bind_outputs(context, inputs, outputs))
    return context->status;

  context->team.owner_checked = false;
  if (context->variant->run(tc_call_of(context), context->argument_data, context->argument_shapes))
    tc_notice_cancel(context);
  tc_blocks_sweep(&context->blocks, 0, NULL, 0);
  if (context->status == TENSORC_OK)
    tc_deliver_results(context, outputs);
  else if (context->status == TENSORC_OUT_OF_MEMORY)
    tc_blocks_trim(&context->blocks, &context->allocator); /* A smaller run may then fit. */
  return context->status;
}

tensorc_status tc_output_shapes(tensorc_context *context, const tensorc_tensor *inputs,
                                size_t input_count, tensorc_tensor *outputs, size_t output_count) {
  tc_clear_error(context);
  if (tc_bind_shapes(context, inputs, input_count, outputs, output_count) ||
      context->variant->shapes(tc_call_of(context), context->argument_shapes,
                               context->result_shapes))
    return tc_notice_cancel(context);
  for (size_t i = 0; i < context->program->result_count; ++i) {
    const tensorc_binding *binding = &context->program->results[i];
    if (binding->role != TENSORC_ROLE_PORT)
      continue;
    tensorc_tensor *output = &outputs[binding->index];
    tc_describe(output, binding->port, context->results[i].shape);
    tc_forget_loan(output);
  }
  return TENSORC_OK;
}
