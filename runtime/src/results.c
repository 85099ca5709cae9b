#include "results.h"

#include "report.h"
#include "validate.h"

#include <string.h>

static void copy_shape(int64_t *target, const tensorc_port *port, const int64_t *shape) {
  for (int32_t axis = 0; axis < port->rank; ++axis)
    target[axis] = shape[axis];
}

void tc_describe(tensorc_tensor *tensor, const tensorc_port *port, const int64_t *shape) {
  tensor->type = port->type;
  tensor->rank = port->rank;
  copy_shape(tensor->shape, port, shape);
}

void tc_lend(tensorc_tensor *tensor, const tensorc_port *port, const int64_t *shape, void *data) {
  tc_describe(tensor, port, shape);
  tensor->data = data;
  tensor->strides = NULL;
  tensor->flags = TENSORC_CONTEXT_OWNED;
}

/* The caller's buffer for a result, or NULL. */
static const tensorc_tensor *find_callers_buffer(const tensorc_context *context, int64_t index) {
  const tensorc_binding *binding = &context->program->results[index];
  if (binding->role != TENSORC_ROLE_PORT)
    return NULL;
  const tensorc_tensor *output = &context->outputs[binding->index];
  return tc_is_callers_buffer(output) ? output : NULL;
}

tensorc_status tc_shape_result(tensorc_context *context, int64_t index, const int64_t *shape) {
  const tensorc_port *port = context->program->results[index].port;
  tc_result *result = &context->results[index];
  copy_shape(result->shape, port, shape);
  copy_shape(result->extents, port, shape);
  result->in_place = false;
  const tensorc_tensor *output = find_callers_buffer(context, index);
  if (!output || memcmp(output->shape, result->shape, (size_t)port->rank * sizeof(int64_t)) == 0)
    return TENSORC_OK;
  tc_fail(context, TENSORC_BAD_SHAPE, "output '%s': the buffer's shape is ", port->name);
  tc_append_shape(context, port->rank, output->shape);
  tc_append(context, ", but the result's is ");
  tc_append_shape(context, port->rank, shape);
  return TENSORC_BAD_SHAPE;
}

static bool holds_an_input(const tensorc_context *context, const tc_buffer *buffer) {
  tc_span span = {(uintptr_t)buffer->data, (uintptr_t)buffer->data + buffer->capacity};
  for (size_t i = 0; i < context->program->argument_count; ++i)
    if (tc_spans_meet(context->arguments[i].span, span))
      return true;
  return false;
}

void *tc_place_result(tensorc_context *context, int64_t index) {
  const tensorc_port *port = context->program->results[index].port;
  tc_result *result = &context->results[index];
  if (!result->staged)
    return find_callers_buffer(context, index)->data;
  if (holds_an_input(context, &result->buffer))
    tc_buffer_swap(&result->buffer, &result->spare);
  return tc_reserve(context, &result->buffer,
                    tc_dense_bytes(port->type, port->rank, result->extents), "an output");
}

void *tensorc_rt_output(tensorc_call *call, int64_t index, const int64_t *shape) {
  tensorc_context *context = tc_context_of(call);
  return tc_shape_result(context, index, shape) ? NULL : tc_place_result(context, index);
}

void tc_commit_state(tensorc_context *context, tc_state *state, const tensorc_port *port) {
  if (!state->update->in_place)
    tc_buffer_swap(&state->value, &state->update->buffer);
  /* A cache that has moved to get room would never fit its old memory again. */
  if (state->update->buffer.capacity <
      (size_t)tc_dense_bytes(port->type, port->rank, state->update->shape))
    tc_buffer_free(&context->allocator, &state->update->buffer);
  copy_shape(state->shape, port, state->update->shape);
  copy_shape(state->extents, port, state->update->extents);
  tc_find_dense_strides(port->rank, state->extents, state->strides);
  state->fresh = false;
}

/* Moves a cache that another run like the last would outgrow. That run would have to keep the old
 * memory of all its caches until it ends, where this holds one of them twice. */
static void make_room(tensorc_context *context, tc_state *state, const tensorc_port *port) {
  int32_t axis = state->growth_axis;
  int64_t length = state->shape[axis];
  int64_t needed = state->growth < length / 8 ? state->growth : length / 8;
  state->growth = 0;
  if (needed <= 0 || state->extents[axis] - length >= needed)
    return;
  int64_t extents[TENSORC_MAX_RANK];
  copy_shape(extents, port, state->shape);
  extents[axis] = tc_add_spare_entries(length);
  if (extents[axis] < length + needed)
    extents[axis] = length + needed;
  tc_buffer room = {0};
  int64_t bytes = tc_dense_bytes(port->type, port->rank, extents);
  if (bytes <= 0 || !tc_buffer_reserve(&context->allocator, &room, bytes))
    return;
  int64_t entry = tc_dense_bytes(port->type, port->rank - axis - 1, extents + axis + 1);
  for (int64_t run = 0, runs = tc_dense_bytes(TENSORC_U8, axis, extents); run < runs; ++run)
    memcpy((char *)room.data + run * extents[axis] * entry,
           (char *)state->value.data + run * state->extents[axis] * entry,
           (size_t)(length * entry));
  tc_buffer_swap(&state->value, &room);
  tc_buffer_free(&context->allocator, &room);
  state->extents[axis] = extents[axis];
  tc_find_dense_strides(port->rank, state->extents, state->strides);
}

void tc_deliver_results(tensorc_context *context, tensorc_tensor *outputs) {
  const tensorc_program *program = context->program;
  for (size_t i = 0; i < program->result_count; ++i) {
    const tensorc_binding *binding = &program->results[i];
    tc_result *result = &context->results[i];
    if (binding->role == TENSORC_ROLE_STATE) {
      tc_commit_state(context, &context->states[binding->index], binding->port);
      make_room(context, &context->states[binding->index], binding->port);
    } else if (!tc_is_callers_buffer(&outputs[binding->index]))
      tc_lend(&outputs[binding->index], binding->port, result->shape, result->buffer.data);
    else if (result->staged)
      tc_copy_from_dense(&outputs[binding->index], result->buffer.data);
  }
}
