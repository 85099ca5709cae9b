#include "state.h"

#include "report.h"
#include "results.h"
#include "validate.h"

#include <string.h>

tensorc_tensor tc_view_state(const tc_state *state, const tensorc_port *port) {
  tensorc_tensor view = {.data = state->value.data, .strides = state->strides};
  tc_describe(&view, port, state->shape);
  return view;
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
  tensorc_tensor view = tc_view_state(state, port);
  void *dense = tc_make_dense(context, &view, &state->update->spare, "a state");
  if (!dense)
    return context->status;
  tc_lend(value, port, state->shape, dense);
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
  tc_result *update = state->update;
  void *dense =
      tc_reserve(context, &update->buffer, (int64_t)tensorc_tensor_bytes(value), "a state");
  if (!dense)
    return context->status;
  tc_copy_to_dense(value, dense);
  memcpy(update->shape, value->shape, sizeof update->shape);
  memcpy(update->extents, value->shape, sizeof update->extents);
  update->in_place = false;
  tc_commit_state(context, state, port);
  return TENSORC_OK;
}
