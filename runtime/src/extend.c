/* Results that extend an argument, as a KV cache does. See `tensorc_rt_extend` in abi.h. */
#include "report.h"
#include "results.h"
#include "validate.h"

#include <string.h>

/* Less than this is copied sooner than other threads could be told. */
static const int64_t parallel_copy_bytes = 1 << 16;
static const int64_t piece_bytes = 1 << 18;

typedef struct entry_copy {
  tensorc_tensor source; /* With strides, and with the sizes of what is copied. */
  const int64_t *rows;
  int32_t axis;
  char *room;
  int64_t run_bytes; /* The distance in `room` from one run of entries to the next. */
  int64_t pieces;    /* The tasks of each run. */
} entry_copy;

/* Copies a piece of the entries at one position of the axes before theirs. */
static void copy_run(void *closure, int64_t index, void *scratch) {
  (void)scratch;
  const entry_copy *copy = closure;
  tensorc_tensor run = copy->source;
  int64_t rest = index / copy->pieces;
  int64_t piece = index % copy->pieces;
  int64_t first = run.shape[copy->axis] * piece / copy->pieces;
  run.shape[copy->axis] = run.shape[copy->axis] * (piece + 1) / copy->pieces - first;
  int32_t inner = copy->axis + 1;
  char *target = copy->room + rest * copy->run_bytes +
                 first * tc_dense_bytes(run.type, run.rank - inner, run.shape + inner);
  int64_t offset = first * run.strides[copy->axis];
  for (int32_t axis = copy->axis - 1; axis >= 0; --axis) {
    int64_t position = rest % run.shape[axis];
    rest /= run.shape[axis];
    run.shape[axis] = 1;
    if (axis == 0 && copy->rows)
      position = copy->rows[position];
    if (position < 0) {
      memset(target, 0, tensorc_tensor_bytes(&run));
      return;
    }
    offset += position * run.strides[axis];
  }
  run.data = (char *)run.data + offset * (int64_t)tensorc_type_size(run.type);
  tc_copy_to_dense(&run, target);
}

static void copy_entries(tensorc_context *context, const tensorc_extension *extension,
                         const tc_result *result, void *room) {
  const tensorc_port *port = context->program->arguments[extension->argument].port;
  const tc_argument *argument = &context->arguments[extension->argument];
  int32_t axis = (int32_t)extension->axis;
  int64_t dense_strides[TENSORC_MAX_RANK];
  tc_find_dense_strides(port->rank, argument->shape, dense_strides);
  entry_copy copy = {.source = {.data = context->argument_data[extension->argument],
                                .strides = argument->strides ? argument->strides : dense_strides},
                     .rows = extension->rows,
                     .axis = axis,
                     .room = room,
                     .run_bytes =
                         tc_dense_bytes(port->type, port->rank - axis, result->extents + axis)};
  tc_describe(&copy.source, port, result->shape);
  copy.source.shape[axis] = extension->kept;
  int64_t bytes = (int64_t)tensorc_tensor_bytes(&copy.source);
  if (bytes == 0)
    return;
  int64_t runs = tc_dense_bytes(TENSORC_U8, axis, result->shape);
  copy.pieces = bytes / runs / piece_bytes + 1;
  if (copy.pieces > extension->kept)
    copy.pieces = extension->kept;
  if (bytes >= parallel_copy_bytes)
    tc_team_run(&context->team, &(tc_loop){copy_run, &copy, runs * copy.pieces, room, 0, NULL});
  else
    for (int64_t index = 0; index < runs; ++index)
      copy_run(&copy, index, NULL);
}

/* Whether the result starts with the whole argument, each element at its own position. */
static bool keeps_positions(const tensorc_context *context, const tensorc_extension *extension) {
  const int64_t *before = context->arguments[extension->argument].shape;
  const int64_t *after = context->results[extension->result].shape;
  for (int32_t axis = 0; axis < context->program->results[extension->result].port->rank; ++axis)
    if (before[axis] != (axis == extension->axis ? extension->kept : after[axis]))
      return false;
  for (int64_t row = 0; extension->rows && row < after[0]; ++row)
    if (extension->rows[row] != row)
      return false;
  return true;
}

/* The caller's buffer, if generated code can work in it; else a dense one. */
static void *place_output(tensorc_context *context, const tensorc_extension *extension) {
  tc_result *result = &context->results[extension->result];
  const tensorc_tensor *output =
      &context->outputs[context->program->results[extension->result].index];
  int64_t capacity = tc_is_callers_buffer(output) && tensorc_tensor_bytes(output) > 0
                         ? tc_find_capacity(output, (int32_t)extension->axis)
                         : -1;
  result->in_place =
      capacity >= 0 && result->shared == extension->argument && keeps_positions(context, extension);
  if (!result->in_place && (capacity < 0 || result->shared != TC_SHARES_NOTHING))
    return tc_place_result(context, extension->result);
  result->staged = false;
  result->extents[extension->axis] = capacity;
  return output->data;
}

/* The state's present memory if it has room; else new memory, with room for runs to come. */
static void *place_state(tensorc_context *context, const tensorc_extension *extension) {
  const tensorc_binding *before = &context->program->arguments[extension->argument];
  const tensorc_binding *after = &context->program->results[extension->result];
  tc_result *result = &context->results[extension->result];
  tc_state *state = &context->states[after->index];
  int64_t *capacity = &result->extents[extension->axis];
  state->growth_axis = (int32_t)extension->axis;
  state->growth = *capacity - extension->kept;
  result->in_place = before->role == TENSORC_ROLE_STATE && before->index == after->index &&
                     !state->fresh && state->extents[extension->axis] >= *capacity &&
                     keeps_positions(context, extension);
  if (result->in_place) {
    *capacity = state->extents[extension->axis];
    return state->value.data;
  }
  if (*capacity >= 0 && *capacity < INT64_MAX / 2)
    *capacity = tc_add_spare_entries(*capacity);
  return tc_place_result(context, extension->result);
}

void *tensorc_rt_extend(tensorc_call *call, const tensorc_extension *extension, int64_t *shape) {
  tensorc_context *context = tc_context_of(call);
  if (tc_shape_result(context, extension->result, shape))
    return NULL;
  const tc_result *result = &context->results[extension->result];
  void *room = context->program->results[extension->result].role == TENSORC_ROLE_STATE
                   ? place_state(context, extension)
                   : place_output(context, extension);
  if (room && !result->in_place)
    copy_entries(context, extension, result, room);
  shape[extension->axis] = result->extents[extension->axis];
  return room;
}
