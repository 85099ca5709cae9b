/* Turns the caller's inputs into the program's arguments. */
#include "adapter.h"
#include "report.h"
#include "validate.h"

#include <string.h>

/* An input on its way to the arguments that stand for it. */
typedef struct passage {
  tensorc_context *context;
  const tensorc_port *port;
  const tensorc_port *const *part_ports;
  tensorc_tensor *parts;
  bool with_data;
} passage;

/* Gives a part memory for its shape. */
static bool furnish(const passage *to, tensorc_tensor *part) {
  if (to->with_data)
    part->data = tc_borrow(to->context, tensorc_tensor_bytes(part), 1);
  return !to->with_data || part->data;
}

/* Writes the elements of a tensor, whose type and shape are valid, as generated code takes them. */
static tensorc_status pass_elements(const passage *to, const tensorc_tensor *value, void *target) {
  tensorc_context *context = to->context;
  tc_span span;
  if (tc_check_memory(context, "input", to->port, value, &span))
    return context->status;
  if (value->type != TENSORC_STRING) {
    tc_copy_to_dense(value, target);
    return TENSORC_OK;
  }
  size_t count = tc_count_elements(value);
  tensorc_string *strings = value->data;
  if (!tc_is_dense(value)) {
    strings = tc_borrow(context, count, sizeof *strings);
    if (!strings)
      return context->status;
    tc_copy_to_dense(value, strings);
  }
  for (size_t i = 0; i < count && context->status == TENSORC_OK; ++i) {
    if (!strings[i].data && strings[i].size > 0)
      return tc_fail(context, TENSORC_BAD_ARGUMENT, "input '%s': the data of string %zu is NULL",
                     to->port->name, i);
    ((int64_t *)target)[i] = tc_intern(context, strings[i]);
  }
  return context->status;
}

static tensorc_status pass_tensor(const passage *to, const tensorc_port *port,
                                  const tensorc_tensor *value, tensorc_tensor *part) {
  if (tc_check_port(to->context, "input", port, value))
    return to->context->status;
  *part = *value;
  if (port->type != TENSORC_STRING)
    return TENSORC_OK;
  part->type = TENSORC_I64;
  part->strides = NULL;
  if (!to->with_data || !furnish(to, part))
    return to->context->status;
  return pass_elements(to, value, part->data);
}

static tensorc_status check_container(const passage *to, const tensorc_tensor *value,
                                      tensorc_type type) {
  const char *name = to->port->name;
  if (value->type != type)
    return tc_fail(to->context, TENSORC_BAD_TYPE, "input '%s': the type is %s, but must be %s",
                   name, tensorc_type_name(value->type), tensorc_type_name(type));
  if (value->rank != 1 || value->strides || value->shape[0] < 0 ||
      (value->shape[0] > 0 && !value->data) || (type == TENSORC_MAP && value->shape[0] != 2))
    return tc_fail(to->context, TENSORC_BAD_ARGUMENT,
                   "input '%s': a %s must be a dense vector of %stensors", name,
                   tensorc_type_name(type), type == TENSORC_MAP ? "two " : "");
  return TENSORC_OK;
}

static tensorc_status pass_map(const passage *to, const tensorc_tensor *map) {
  if (check_container(to, map, TENSORC_MAP))
    return to->context->status;
  const tensorc_tensor *keys = map->data;
  tensorc_port vector = *to->part_ports[0];
  vector.type = to->port->type;
  if (pass_tensor(to, &vector, keys + 1, &to->parts[0]))
    return to->context->status;
  vector.type = to->port->form.key_type;
  return pass_tensor(to, &vector, keys, &to->parts[1]);
}

static tensorc_status pass_sequence(const passage *to, const tensorc_tensor *sequence) {
  tensorc_context *context = to->context;
  if (check_container(to, sequence, TENSORC_SEQUENCE))
    return context->status;
  const tensorc_tensor *items = sequence->data;
  int64_t count = sequence->shape[0];
  int32_t rank = to->port->rank;
  tensorc_tensor *elements = &to->parts[0];
  tensorc_tensor *shapes = &to->parts[1];
  *elements = (tensorc_tensor){.type = to->part_ports[0]->type, .rank = 1};
  *shapes = (tensorc_tensor){.type = TENSORC_I64, .rank = 2, .shape = {count, rank}};
  for (int64_t i = 0; i < count; ++i) {
    if (tc_check_port(context, "an item of input", to->port, &items[i]))
      return context->status;
    if (__builtin_add_overflow(elements->shape[0], tc_count_elements(&items[i]), elements->shape))
      return tc_fail_to_allocate(context, -1, "a sequence");
  }
  if (!to->with_data || !furnish(to, elements) || !furnish(to, shapes))
    return context->status;
  char *next = elements->data;
  for (int64_t i = 0; i < count && pass_elements(to, &items[i], next) == TENSORC_OK; ++i) {
    next += tc_count_elements(&items[i]) * tensorc_type_size(elements->type);
    memcpy((int64_t *)shapes->data + i * rank, items[i].shape, (size_t)rank * sizeof(int64_t));
  }
  return context->status;
}

/* Makes a part the smallest tensor of zeros that its port takes. */
static void pass_nothing(const passage *to, size_t index) {
  const tensorc_port *port = to->part_ports[index];
  tensorc_tensor *part = &to->parts[index];
  *part = (tensorc_tensor){.type = port->type, .rank = port->rank};
  for (int32_t axis = 0; axis < port->rank; ++axis)
    part->shape[axis] = port->axes[axis].min;
  if (furnish(to, part) && part->data)
    memset(part->data, 0, tensorc_tensor_bytes(part));
}

/* `value` is NULL if the call leaves the input out. */
static tensorc_status pass_input(const passage *to, const tensorc_tensor *value) {
  const tensorc_form *form = &to->port->form;
  if (!value || (value->type == TENSORC_NONE && (form->flags & TENSORC_FORM_OPTIONAL))) {
    for (size_t i = 0; i < tc_count_parts(form); ++i)
      pass_nothing(to, i);
    return to->context->status;
  }
  if (tc_has_marker(form))
    to->parts[tc_count_parts(form) - 1] =
        (tensorc_tensor){.type = TENSORC_I8, .rank = 2, .shape = {1, 0}};
  if (form->flags & TENSORC_FORM_SEQUENCE)
    return pass_sequence(to, value);
  if (form->flags & TENSORC_FORM_MAP)
    return pass_map(to, value);
  return pass_tensor(to, to->port, value, to->parts);
}

tensorc_status tc_adapt_inputs(tensorc_context *context, const tensorc_tensor *inputs, size_t count,
                               bool with_data) {
  const tensorc_model *model = &context->adapter->model->model;
  passage to = {context, NULL, context->program->model.inputs, context->adapter->arguments,
                with_data};
  for (size_t i = 0; i < model->input_count + model->default_count; ++i) {
    to.port = model->inputs[i];
    if (pass_input(&to, i < count ? &inputs[i] : NULL))
      break;
    to.part_ports += tc_count_parts(&to.port->form);
    to.parts += tc_count_parts(&to.port->form);
  }
  return context->status;
}
