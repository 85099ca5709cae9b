/* A run: check the caller's tensors, make them dense, call the generated code, hand over results.
 */
#include "run.h"

#include "report.h"
#include "validate.h"

#include <string.h>

static void copy_shape(int64_t *target, const tensorc_port *port, const int64_t *shape) {
  for (int32_t axis = 0; axis < port->rank; ++axis)
    target[axis] = shape[axis];
}

static void describe(tensorc_tensor *tensor, const tensorc_port *port, const int64_t *shape) {
  tensor->type = port->type;
  tensor->rank = port->rank;
  copy_shape(tensor->shape, port, shape);
}

static void lend(tensorc_tensor *tensor, const tensorc_port *port, const int64_t *shape,
                 const tc_buffer *buffer) {
  describe(tensor, port, shape);
  tensor->data = buffer->data;
  tensor->strides = NULL;
  tensor->flags = TENSORC_CONTEXT_OWNED;
}

static int64_t port_bytes(const tensorc_port *port, const int64_t *shape) {
  return tc_dense_bytes(port->type, port->rank, shape);
}

/* The dense data of an argument, or NULL after a failure. */
static void *find_argument_data(tensorc_context *context, size_t index,
                                const tensorc_tensor *inputs) {
  const tensorc_binding *binding = &context->program->arguments[index];
  tc_argument *argument = &context->arguments[index];
  if (binding->role == TENSORC_ROLE_FRESH)
    return &context->states[binding->index].fresh;

  if (binding->role == TENSORC_ROLE_STATE) {
    tc_state *state = &context->states[binding->index];
    if (!state->fresh)
      return state->value.data;
    int64_t bytes = port_bytes(binding->port, argument->shape);
    void *zeros = tc_reserve(context, &argument->staging, bytes, "a state");
    return zeros ? memset(zeros, 0, (size_t)bytes) : NULL;
  }

  const tensorc_tensor *input = &inputs[binding->index];
  if (tc_check_memory(context, "input", binding->port, input, &argument->span))
    return NULL;
  if (input->data && tc_is_dense(input))
    return input->data;
  void *dense = tc_reserve(context, &argument->staging, port_bytes(binding->port, input->shape),
                           "a dense copy of an input");
  if (dense)
    tc_copy_to_dense(input, dense);
  return dense;
}

static bool holds_an_input(const tensorc_context *context, const tc_buffer *buffer) {
  tc_span span = {(uintptr_t)buffer->data, (uintptr_t)buffer->data + buffer->capacity};
  for (size_t i = 0; i < context->program->argument_count; ++i)
    if (tc_spans_meet(context->arguments[i].span, span))
      return true;
  return false;
}

void *tensorc_rt_output(tensorc_call *call, int64_t index, const int64_t *shape) {
  tensorc_context *context = tc_context_of(call);
  const tensorc_binding *binding = &context->program->results[index];
  const tensorc_port *port = binding->port;
  tc_result *result = &context->results[index];
  copy_shape(result->shape, port, shape);

  if (binding->role == TENSORC_ROLE_PORT &&
      tc_is_callers_buffer(&context->outputs[binding->index])) {
    const tensorc_tensor *output = &context->outputs[binding->index];
    if (memcmp(output->shape, result->shape, (size_t)port->rank * sizeof(int64_t)) != 0) {
      tc_fail(context, TENSORC_BAD_SHAPE, "output '%s': the buffer's shape is ", port->name);
      tc_append_shape(context, port->rank, output->shape);
      tc_append(context, ", but the result's is ");
      tc_append_shape(context, port->rank, shape);
      return NULL;
    }
    if (!result->staged)
      return output->data;
  }
  if (holds_an_input(context, &result->buffer))
    tc_buffer_swap(&result->buffer, &result->spare);
  return tc_reserve(context, &result->buffer, port_bytes(port, shape), "an output");
}

/* Makes a state's pending update its value. */
static void commit_state(tc_state *state, const tensorc_port *port) {
  tc_buffer_swap(&state->value, &state->update->buffer);
  copy_shape(state->shape, port, state->update->shape);
  state->fresh = false;
}

static void deliver_results(tensorc_context *context, tensorc_tensor *outputs) {
  const tensorc_program *program = context->program;
  for (size_t i = 0; i < program->result_count; ++i) {
    const tensorc_binding *binding = &program->results[i];
    tc_result *result = &context->results[i];
    if (binding->role == TENSORC_ROLE_STATE)
      commit_state(&context->states[binding->index], binding->port);
    else if (!tc_is_callers_buffer(&outputs[binding->index]))
      lend(&outputs[binding->index], binding->port, result->shape, &result->buffer);
    else if (result->staged)
      tc_copy_from_dense(&outputs[binding->index], result->buffer.data);
  }
}

tensorc_status tc_run(tensorc_context *context, const tensorc_tensor *inputs, size_t input_count,
                      tensorc_tensor *outputs, size_t output_count) {
  tc_clear_error(context);
  if (tc_bind_shapes(context, inputs, input_count, outputs, output_count))
    return context->status;
  for (size_t i = 0; i < context->program->argument_count; ++i) {
    context->argument_data[i] = find_argument_data(context, i, inputs);
    if (!context->argument_data[i])
      return context->status;
  }
  if (tc_bind_outputs(context, inputs, outputs))
    return context->status;

  context->team.owner_checked = false;
  context->variant->run(tc_call_of(context), context->argument_data, context->argument_shapes);
  tc_blocks_sweep(&context->blocks, 0, NULL, 0);
  if (context->status == TENSORC_OK)
    deliver_results(context, outputs);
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
    return context->status;
  for (size_t i = 0; i < context->program->result_count; ++i) {
    const tensorc_binding *binding = &context->program->results[i];
    if (binding->role != TENSORC_ROLE_PORT)
      continue;
    tensorc_tensor *output = &outputs[binding->index];
    describe(output, binding->port, context->results[i].shape);
    /* A view that the context lent does not have this shape. */
    if (output->flags & TENSORC_CONTEXT_OWNED)
      output->data = NULL;
    output->flags &= ~(uint64_t)TENSORC_CONTEXT_OWNED;
  }
  return TENSORC_OK;
}

tensorc_status tc_state_reset(tensorc_context *context) {
  tc_clear_error(context);
  for (size_t i = 0; i < context->program->model.state_count; ++i)
    context->states[i].fresh = true;
  return TENSORC_OK;
}

/* The port of the state that a call names, or NULL after a failure. */
static const tensorc_port *find_state_port(tensorc_context *context, size_t index,
                                           const tensorc_tensor *value) {
  const tensorc_model *model = &context->program->model;
  tc_clear_error(context);
  if (index >= model->state_count)
    tc_fail(context, TENSORC_BAD_ARGUMENT, "there is no state %zu: the model has %zu", index,
            model->state_count);
  else if (!value)
    tc_fail(context, TENSORC_BAD_ARGUMENT, "the tensor is NULL");
  else
    return model->states[index];
  return NULL;
}

tensorc_status tc_state_get(tensorc_context *context, size_t index, tensorc_tensor *value) {
  const tensorc_port *port = find_state_port(context, index, value);
  if (!port)
    return context->status;
  const tc_state *state = &context->states[index];
  if (state->fresh)
    return tc_fail(context, TENSORC_BAD_VALUE, "state '%s' has no value yet", port->name);
  lend(value, port, state->shape, &state->value);
  return TENSORC_OK;
}

tensorc_status tc_state_set(tensorc_context *context, size_t index, const tensorc_tensor *value) {
  const tensorc_port *port = find_state_port(context, index, value);
  tc_span span;
  if (!port || tc_check_port(context, "state", port, value) ||
      tc_check_memory(context, "state", port, value, &span))
    return context->status;
  /* Going through the update lets `value` be a view of the state itself. */
  tc_state *state = &context->states[index];
  void *dense =
      tc_reserve(context, &state->update->buffer, port_bytes(port, value->shape), "a state");
  if (!dense)
    return context->status;
  tc_copy_to_dense(value, dense);
  copy_shape(state->update->shape, port, value->shape);
  commit_state(state, port);
  return TENSORC_OK;
}
