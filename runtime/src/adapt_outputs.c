/* Turns the program's results into the caller's outputs. */
#include "adapter.h"
#include "report.h"
#include "results.h"
#include "validate.h"

#include <string.h>

/* The rank that a port's marker tells of: -1 if it is not known yet, and -2 if there is no value.
 */
static int32_t read_marker(const tensorc_port *port, const tensorc_tensor *parts) {
  if (!tc_has_marker(&port->form))
    return port->rank;
  int64_t mark = parts[tc_count_parts(&port->form) - 1].shape[0];
  if (mark <= 0)
    return mark == 0 ? -2 : -1;
  return port->rank - port->form.spare_axes + (int32_t)mark - 1;
}

/* Gives `output` the last `rank` sizes of `part`. */
static void take_last_sizes(tensorc_tensor *output, const tensorc_tensor *part, int32_t rank) {
  output->rank = rank;
  for (int32_t axis = 0; axis < rank; ++axis)
    output->shape[axis] = part->shape[part->rank - rank + axis];
}

/* The caller's buffer, with axes of size 1 in front for those that it lacks. */
static tensorc_status pad_buffer(tensorc_context *context, const tensorc_port *port,
                                 const tensorc_tensor *buffer, tensorc_tensor *part) {
  *part = *buffer;
  if (buffer->rank >= port->rank || buffer->rank < port->rank - port->form.spare_axes)
    return TENSORC_OK;
  int32_t added = port->rank - buffer->rank;
  int64_t *strides = tc_borrow(context, (size_t)port->rank, sizeof *strides);
  if (!strides)
    return context->status;
  part->rank = port->rank;
  part->strides = buffer->strides ? strides : NULL;
  for (int32_t axis = 0; axis < port->rank; ++axis) {
    part->shape[axis] = axis < added ? 1 : buffer->shape[axis - added];
    strides[axis] = axis < added || !buffer->strides ? 0 : buffer->strides[axis - added];
  }
  return TENSORC_OK;
}

tensorc_status tc_adapt_buffers(tensorc_context *context, const tensorc_tensor *outputs) {
  const tensorc_model *model = &context->adapter->model->model;
  tensorc_tensor *parts = context->adapter->results;
  memset(parts, 0, context->program->model.output_count * sizeof *parts);
  for (size_t i = 0; i < model->output_count; parts += tc_count_parts(&model->outputs[i++]->form)) {
    const tensorc_port *port = model->outputs[i];
    if (!tc_is_callers_buffer(&outputs[i]))
      continue;
    if (tc_is_container(&port->form))
      return tc_fail(context, TENSORC_BAD_ARGUMENT,
                     "output '%s' is not a tensor, so it cannot go to the caller's buffer",
                     port->name);
    if (port->type != TENSORC_STRING && pad_buffer(context, port, &outputs[i], parts))
      break;
  }
  return context->status;
}

/* Replaces a result's ids by strings. Only constants outlast the run without a copy. */
static bool spell_part(tensorc_context *context, tensorc_tensor *part) {
  size_t count = tc_count_elements(part);
  const int64_t *ids = part->data;
  tensorc_string *strings = tc_borrow(context, count, sizeof *strings);
  for (size_t i = 0; strings && i < count; ++i) {
    strings[i] = tc_spell(context, ids[i]);
    if ((uint64_t)ids[i] < context->adapter->constants.count)
      continue;
    char *copy = tc_borrow(context, strings[i].size + 1, 1);
    if (!copy)
      return false;
    copy[strings[i].size] = '\0';
    strings[i].data = memcpy(copy, strings[i].data, strings[i].size);
  }
  part->type = TENSORC_STRING;
  part->data = strings;
  return strings != NULL;
}

static tensorc_tensor view_vector(tensorc_type type, void *data, int64_t count) {
  return (tensorc_tensor){data, type, 1, {count}, NULL, TENSORC_CONTEXT_OWNED};
}

/* The map whose values are row `row` of the first part. `pair` is room for two tensors. */
static tensorc_tensor view_map(const tensorc_tensor *parts, int64_t row, tensorc_tensor *pair) {
  int64_t count = parts[1].shape[0];
  size_t offset = (size_t)(row * count) * tensorc_type_size(parts[0].type);
  pair[0] = parts[1];
  pair[1] = view_vector(parts[0].type, (char *)parts[0].data + offset, count);
  return view_vector(TENSORC_MAP, pair, 2);
}

static void view_items(const tensorc_tensor *parts, tensorc_tensor *items) {
  char *next = parts[0].data;
  int64_t most = parts[1].shape[1];
  for (int64_t i = 0; i < parts[1].shape[0]; ++i) {
    const int64_t *shape = (const int64_t *)parts[1].data + i * most;
    tensorc_tensor *item = &items[i];
    *item = (tensorc_tensor){.data = next, .type = parts[0].type, .flags = TENSORC_CONTEXT_OWNED};
    for (; item->rank < most && shape[item->rank] >= 0; ++item->rank)
      item->shape[item->rank] = shape[item->rank];
    next += tensorc_tensor_bytes(item);
  }
}

static int64_t count_items(const tensorc_form *form, const tensorc_tensor *parts) {
  return parts[form->flags & TENSORC_FORM_MAP ? 0 : 1].shape[0];
}

static tensorc_status lend_container(tensorc_context *context, const tensorc_form *form,
                                     tensorc_tensor *parts, tensorc_tensor *output) {
  bool has_maps = form->flags & TENSORC_FORM_MAP;
  bool is_sequence = form->flags & TENSORC_FORM_SEQUENCE;
  int64_t count = is_sequence ? count_items(form, parts) : 1;
  tensorc_tensor *items = tc_borrow(context, (size_t)count, (has_maps ? 3 : 1) * sizeof *items);
  if (!items || (form->key_type == TENSORC_STRING && !spell_part(context, &parts[1])))
    return context->status;
  if (!has_maps)
    view_items(parts, items);
  for (int64_t i = 0; has_maps && i < count; ++i)
    items[i] = view_map(parts, i, items + count + 2 * i);
  *output = is_sequence ? view_vector(TENSORC_SEQUENCE, items, count) : items[0];
  return TENSORC_OK;
}

/* The program has filled the caller's buffer already, unless it is for strings. */
static tensorc_status finish_buffer(tensorc_context *context, const tensorc_port *port,
                                    const tensorc_tensor *result, const tensorc_tensor *buffer) {
  if (buffer->type != result->type || buffer->rank != result->rank ||
      memcmp(buffer->shape, result->shape, (size_t)result->rank * sizeof(int64_t)) != 0) {
    tc_fail(context, buffer->type == result->type ? TENSORC_BAD_SHAPE : TENSORC_BAD_TYPE,
            "output '%s': the buffer is not of the result's type and shape, %s", port->name,
            tensorc_type_name(result->type));
    tc_append_shape(context, result->rank, result->shape);
    return context->status;
  }
  tc_span span;
  if (port->type == TENSORC_STRING && !tc_check_memory(context, "output", port, buffer, &span))
    tc_copy_from_dense(buffer, result->data);
  return context->status;
}

static tensorc_status finish_output(tensorc_context *context, const tensorc_port *port,
                                    tensorc_tensor *parts, tensorc_tensor *output) {
  int32_t rank = read_marker(port, parts);
  if (rank < 0) {
    if (tc_is_callers_buffer(output))
      return tc_fail(context, TENSORC_BAD_VALUE, "output '%s' has no value for the caller's buffer",
                     port->name);
    *output = (tensorc_tensor){.type = TENSORC_NONE, .flags = TENSORC_CONTEXT_OWNED};
    return TENSORC_OK;
  }
  if (port->type == TENSORC_STRING && !spell_part(context, parts))
    return context->status;
  if (tc_is_container(&port->form))
    return lend_container(context, &port->form, parts, output);
  tensorc_tensor result = parts[0];
  take_last_sizes(&result, parts, rank);
  if (tc_is_callers_buffer(output))
    return finish_buffer(context, port, &result, output);
  *output = result;
  return TENSORC_OK;
}

tensorc_status tc_adapt_results(tensorc_context *context, tensorc_tensor *outputs) {
  const tensorc_model *model = &context->adapter->model->model;
  tensorc_tensor *parts = context->adapter->results;
  for (size_t i = 0; i < model->output_count; parts += tc_count_parts(&model->outputs[i++]->form))
    if (finish_output(context, model->outputs[i], parts, &outputs[i]))
      break;
  return context->status;
}

void tc_adapt_shapes(tensorc_context *context, tensorc_tensor *outputs) {
  const tensorc_model *model = &context->adapter->model->model;
  const tensorc_tensor *parts = context->adapter->results;
  for (size_t i = 0; i < model->output_count; parts += tc_count_parts(&model->outputs[i++]->form)) {
    const tensorc_port *port = model->outputs[i];
    tensorc_tensor *output = &outputs[i];
    int32_t rank = read_marker(port, parts);
    if (tc_is_container(&port->form)) {
      bool is_sequence = port->form.flags & TENSORC_FORM_SEQUENCE;
      output->type = is_sequence ? TENSORC_SEQUENCE : TENSORC_MAP;
      output->rank = rank < 0 ? rank : 1;
      output->shape[0] = is_sequence ? count_items(&port->form, parts) : 2;
    } else {
      output->type = port->type;
      take_last_sizes(output, parts, rank);
    }
    if (rank < -1) {
      output->type = TENSORC_NONE;
      output->rank = 0;
    }
    tc_forget_loan(output);
  }
}
