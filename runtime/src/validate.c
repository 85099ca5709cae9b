#include "validate.h"

#include "report.h"

#include <inttypes.h>
#include <string.h>

static void append_axes(tensorc_context *context, const tensorc_port *port) {
  tc_append(context, "[");
  for (int32_t i = 0; i < port->rank; ++i) {
    const tensorc_axis *axis = &port->axes[i];
    tc_append(context, "%s", i > 0 ? ", " : "");
    if (axis->size >= 0)
      tc_append(context, "%" PRId64, axis->size);
    else
      tc_append(context, "%s", axis->name[0] ? axis->name : "?");
  }
  tc_append(context, "]");
}

static tensorc_status check_type_and_rank(tensorc_context *context, const char *kind,
                                          const tensorc_port *port, const tensorc_tensor *tensor) {
  if (tensor->type != port->type)
    return tc_fail(context, TENSORC_BAD_TYPE, "%s '%s': the element type is %s, but must be %s",
                   kind, port->name, tensorc_type_name(tensor->type),
                   tensorc_type_name(port->type));
  if (tensor->rank == port->rank)
    return TENSORC_OK;
  tc_fail(context, TENSORC_BAD_SHAPE, "%s '%s': the rank is %d, but must be %d, as in ", kind,
          port->name, tensor->rank, port->rank);
  append_axes(context, port);
  return TENSORC_BAD_SHAPE;
}

/* Starts a message that the caller finishes. */
static void blame_size(tensorc_context *context, const char *kind, const tensorc_port *port,
                       int32_t axis, int64_t size) {
  tc_fail(context, TENSORC_BAD_SHAPE, "%s '%s': dimension %d is %" PRId64 ", but ", kind,
          port->name, axis, size);
}

/* An empty axis counts as 1. Memory does not bound the other sizes then, and sums of them could
 * wrap. The product must be known not to overflow. */
static bool is_past_limit(const tensorc_port *port, const int64_t *shape) {
  int64_t bytes = (int64_t)tensorc_type_size(port->type);
  for (int32_t i = 0; i < port->rank; ++i)
    bytes *= shape[i] > 0 ? shape[i] : 1;
  return bytes > INT64_C(1) << 48;
}

static tensorc_status check_sizes(tensorc_context *context, const char *kind,
                                  const tensorc_port *port, const int64_t *shape) {
  for (int32_t i = 0; i < port->rank; ++i) {
    const tensorc_axis *axis = &port->axes[i];
    if (shape[i] >= axis->min && shape[i] <= axis->max)
      continue;
    blame_size(context, kind, port, i, shape[i]);
    if (axis->name[0])
      tc_append(context, "'%s' ", axis->name);
    if (axis->min == axis->max)
      tc_append(context, "must be %" PRId64, axis->min);
    else if (axis->max == INT64_MAX)
      tc_append(context, "must be at least %" PRId64, axis->min);
    else
      tc_append(context, "must be from %" PRId64 " to %" PRId64, axis->min, axis->max);
    return TENSORC_BAD_SHAPE;
  }
  if (tc_dense_bytes(port->type, port->rank, shape) < 0)
    return tc_fail(context, TENSORC_BAD_SHAPE, "%s '%s': the size in bytes overflows", kind,
                   port->name);
  if (is_past_limit(port, shape))
    return tc_fail(context, TENSORC_BAD_SHAPE, "%s '%s': the shape is past the limit of 256 TiB",
                   kind, port->name);
  return TENSORC_OK;
}

tensorc_status tc_check_port(tensorc_context *context, const char *kind, const tensorc_port *port,
                             const tensorc_tensor *tensor) {
  if (check_type_and_rank(context, kind, port, tensor))
    return context->status;
  return check_sizes(context, kind, port, tensor->shape);
}

tensorc_status tc_check_memory(tensorc_context *context, const char *kind, const tensorc_port *port,
                               const tensorc_tensor *tensor, tc_span *span) {
  const char *fault = NULL;
  size_t alignment =
      tensor->type == TENSORC_STRING ? _Alignof(tensorc_string) : tensorc_type_size(tensor->type);
  if (!tensor->data && tensorc_tensor_bytes(tensor) > 0)
    fault = "the data is NULL";
  else if (!tc_find_span(tensor, span))
    fault = "the sizes or strides are out of range";
  else if (span->begin & (alignment - 1))
    fault = "the data is not aligned to the size of an element";
  else
    return TENSORC_OK;
  return tc_fail(context, TENSORC_BAD_ARGUMENT, "%s '%s': %s", kind, port->name, fault);
}

/* Gives an argument its shape, and its named axes their sizes. */
static tensorc_status bind_shape(tensorc_context *context, const char *kind, size_t argument,
                                 const int64_t *shape) {
  const tensorc_binding *binding = &context->program->arguments[argument];
  const tensorc_port *port = binding->port;
  if (check_sizes(context, kind, port, shape))
    return context->status;
  for (int32_t axis = 0; axis < port->rank; ++axis) {
    context->arguments[argument].shape[axis] = shape[axis];
    if (binding->symbols[axis] < 0)
      continue;
    tc_symbol *symbol = &context->symbols[binding->symbols[axis]];
    if (!symbol->source)
      *symbol = (tc_symbol){shape[axis], port};
    if (symbol->size != shape[axis]) {
      blame_size(context, kind, port, axis, shape[axis]);
      tc_append(context, "'%s' is %" PRId64 " (from '%s')", port->axes[axis].name, symbol->size,
                symbol->source->name);
      if (binding->role == TENSORC_ROLE_PORT)
        tc_append(context, "; to let them differ, rename one with --shape");
      return TENSORC_BAD_SHAPE;
    }
  }
  return TENSORC_OK;
}

/* Binds the states that have a value, or else those that have none. */
static tensorc_status bind_states(tensorc_context *context, bool fresh) {
  const tensorc_program *program = context->program;
  for (size_t i = 0; i < program->argument_count; ++i) {
    const tensorc_binding *binding = &program->arguments[i];
    if (binding->role != TENSORC_ROLE_STATE || context->states[binding->index].fresh != fresh)
      continue;
    int64_t *shape = context->states[binding->index].shape;
    for (int32_t axis = 0; fresh && axis < binding->port->rank; ++axis) {
      int32_t symbol = binding->symbols[axis];
      bool known = symbol >= 0 && context->symbols[symbol].source;
      shape[axis] = known ? context->symbols[symbol].size : binding->port->axes[axis].min;
    }
    if (bind_shape(context, "state", i, shape))
      return context->status;
  }
  return TENSORC_OK;
}

tensorc_status tc_check_count(tensorc_context *context, const char *kind,
                              const tensorc_tensor *tensors, size_t count, size_t expected) {
  if (count != expected)
    return tc_fail(context, TENSORC_BAD_ARGUMENT, "the model has %zu %s%s, but the call has %zu",
                   expected, kind, expected == 1 ? "" : "s", count);
  if (count > 0 && !tensors)
    return tc_fail(context, TENSORC_BAD_ARGUMENT, "the array of %ss is NULL", kind);
  return TENSORC_OK;
}

tensorc_status tc_bind_shapes(tensorc_context *context, const tensorc_tensor *inputs,
                              size_t input_count, const tensorc_tensor *outputs,
                              size_t output_count) {
  const tensorc_program *program = context->program;
  if (tc_check_count(context, "input", inputs, input_count, program->model.input_count) ||
      tc_check_count(context, "output", outputs, output_count, program->model.output_count))
    return context->status;
  memset(context->symbols, 0, program->symbol_count * sizeof(tc_symbol));
  for (size_t i = 0; i < program->argument_count; ++i) {
    const tensorc_binding *binding = &program->arguments[i];
    if (binding->role == TENSORC_ROLE_PORT &&
        (check_type_and_rank(context, "input", binding->port, &inputs[binding->index]) ||
         bind_shape(context, "input", i, inputs[binding->index].shape)))
      return context->status;
  }
  if (program->model.state_count > 0 && bind_states(context, false) == TENSORC_OK)
    bind_states(context, true);
  return context->status;
}

static bool updates_in_place(const tensorc_tensor *input, const tensorc_tensor *output) {
  return input->data == output->data && input->type == output->type &&
         input->rank == output->rank && input->strides && output->strides &&
         memcmp(input->strides, output->strides, (size_t)input->rank * sizeof(int64_t)) == 0;
}

static tensorc_status check_overlap(tensorc_context *context, size_t index,
                                    const tensorc_tensor *inputs, const tensorc_tensor *outputs) {
  const tensorc_program *program = context->program;
  const char *name = program->results[index].port->name;
  const tensorc_tensor *output = &outputs[program->results[index].index];
  tc_result *result = &context->results[index];
  if (tc_overlaps_itself(output))
    return tc_fail(context, TENSORC_BAD_ARGUMENT,
                   "output '%s': the strides make its elements overlap", name);
  for (size_t i = 0; i < program->argument_count; ++i) {
    tc_span span = context->arguments[i].span;
    if (!tc_spans_meet(span, result->span))
      continue;
    const tensorc_tensor *input = &inputs[program->arguments[i].index];
    if (updates_in_place(input, output)) {
      result->staged = true;
      result->shared = result->shared == TC_SHARES_NOTHING ? (int64_t)i : TC_SHARES_SEVERAL;
    } else if (tc_tensors_overlap(input, span, output, result->span)) {
      return tc_fail(context, TENSORC_BAD_ARGUMENT, "output '%s' overlaps input '%s'", name,
                     program->arguments[i].port->name);
    }
  }
  for (size_t i = 0; i < index; ++i) {
    tc_span span = context->results[i].span;
    if (tc_spans_meet(span, result->span) &&
        tc_tensors_overlap(&outputs[program->results[i].index], span, output, result->span))
      return tc_fail(context, TENSORC_BAD_ARGUMENT, "output '%s' overlaps output '%s'", name,
                     program->results[i].port->name);
  }
  return TENSORC_OK;
}

tensorc_status tc_bind_outputs(tensorc_context *context, const tensorc_tensor *inputs,
                               const tensorc_tensor *outputs) {
  const tensorc_program *program = context->program;
  for (size_t i = 0; i < program->result_count; ++i) {
    const tensorc_binding *binding = &program->results[i];
    tc_result *result = &context->results[i];
    result->span = (tc_span){0, 0};
    result->staged = true;
    result->shared = TC_SHARES_NOTHING;
    if (binding->role != TENSORC_ROLE_PORT || !tc_is_callers_buffer(&outputs[binding->index]))
      continue;
    const tensorc_tensor *output = &outputs[binding->index];
    if (check_type_and_rank(context, "output", binding->port, output) ||
        tc_check_memory(context, "output", binding->port, output, &result->span))
      return context->status;
    result->staged = !tc_is_dense(output);
    if (check_overlap(context, i, inputs, outputs))
      return context->status;
  }
  context->outputs = outputs;
  return TENSORC_OK;
}
