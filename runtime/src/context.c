/* A context's life, and the table through which callers reach the runtime. */
#include "context.h"

#include "cpu.h"
#include "run.h"
#include "state.h"
#include "system.h"

#include <string.h>

static const int64_t max_threads = 1024;

/* Reads options from any release. A field that this one lacks must be left at zero. */
static bool read_options(const tensorc_options *given, tensorc_options *options) {
  *options = tensorc_default_options();
  if (!given)
    return true;
  if (given->struct_size < sizeof given->struct_size)
    return false;
  for (size_t i = sizeof *options; i < given->struct_size; ++i)
    if (((const char *)given)[i] != 0)
      return false;
  memcpy(options, given,
         given->struct_size < sizeof *options ? given->struct_size : sizeof *options);
  return options->threads >= 0 && !options->allocate == !options->deallocate;
}

/* Deals out one block. Without a block, it only counts the bytes. */
typedef struct carver {
  char *block;
  size_t used;
} carver;

static void *carve(carver *from, size_t count, size_t size) {
  char *part = from->block ? from->block + from->used : NULL;
  from->used += tc_round_up(count * size, TC_ALIGNMENT);
  return part;
}

/* Places the arrays that follow the context, and returns the bytes of the whole. */
static size_t place_arrays(tensorc_context *context, void *block, const tensorc_program *program,
                           const tensorc_options *options) {
  carver from = {block, sizeof *context};
  context->arguments = carve(&from, program->argument_count, sizeof(tc_argument));
  context->results = carve(&from, program->result_count, sizeof(tc_result));
  context->states = carve(&from, program->model.state_count, sizeof(tc_state));
  context->symbols = carve(&from, program->symbol_count, sizeof(tc_symbol));
  context->argument_data = (void **)carve(&from, program->argument_count, sizeof(void *));
  context->argument_shapes =
      (const int64_t **)carve(&from, program->argument_count, sizeof(void *));
  context->result_shapes = (int64_t **)carve(&from, program->result_count, sizeof(void *));
  tc_team_init(&context->team, carve(&from, (size_t)options->threads, sizeof(tc_worker)),
               (int32_t)options->threads, options);
  return from.used;
}

tensorc_status tc_create_context(const tensorc_model *model, const tensorc_options *given,
                                 tensorc_context **result) {
  const tensorc_program *program = (const tensorc_program *)model;
  tensorc_options options;
  if (!read_options(given, &options))
    return TENSORC_BAD_ARGUMENT;
  const tensorc_variant *variant = tc_pick_variant(program);
  if (!variant)
    return TENSORC_UNSUPPORTED_CPU;
  if (options.threads == 0)
    options.threads = tc_available_cpus();
  if (options.threads > max_threads)
    options.threads = max_threads;

  tensorc_context measured;
  size_t bytes = place_arrays(&measured, NULL, program, &options);
  tc_allocator allocator = tc_allocator_from(&options);
  tensorc_context *context = tc_allocate(&allocator, bytes);
  if (!context)
    return TENSORC_OUT_OF_MEMORY;
  memset(context, 0, bytes);
  place_arrays(context, context, program, &options);
  context->functions = model->functions;
  context->program = program;
  context->variant = variant;
  context->random = options.seed;
  context->allocator = allocator;
  context->self = (tc_buffer){context, bytes};
  for (size_t i = 0; i < program->argument_count; ++i)
    context->argument_shapes[i] = context->arguments[i].shape;
  for (size_t i = 0; i < program->result_count; ++i) {
    context->result_shapes[i] = context->results[i].shape;
    if (program->results[i].role == TENSORC_ROLE_STATE)
      context->states[program->results[i].index].update = &context->results[i];
  }
  tc_state_reset(context);
  for (size_t i = 0; i < variant->range_count; ++i)
    tc_prepare_weights((const char *)program->weights + variant->ranges[i].offset,
                       variant->ranges[i].bytes);
  *result = context;
  return TENSORC_OK;
}

void tc_trim_context(tensorc_context *context) {
  const tensorc_program *program = context->program;
  tc_allocator *allocator = &context->allocator;
  for (size_t i = 0; i < program->argument_count; ++i)
    tc_buffer_free(allocator, &context->arguments[i].staging);
  for (size_t i = 0; i < program->result_count; ++i) {
    tc_buffer_free(allocator, &context->results[i].buffer);
    tc_buffer_free(allocator, &context->results[i].spare);
  }
  tc_buffer_free(allocator, &context->arena);
  tc_buffer_free(allocator, &context->scratch);
  tc_blocks_trim(&context->blocks, allocator);
}

void tc_destroy_context(tensorc_context *context) {
  tc_team_stop(&context->team);
  tc_trim_context(context);
  tc_allocator allocator = context->allocator;
  for (size_t i = 0; i < context->program->model.state_count; ++i)
    tc_buffer_free(&allocator, &context->states[i].value);
  tc_buffer self = context->self;
  tc_buffer_free(&allocator, &self);
}

void tc_set_cancelled(tensorc_context *context, int32_t cancelled) {
  atomic_store_explicit(&context->cancelled, cancelled, memory_order_relaxed);
}

const char *tc_get_error(const tensorc_context *context) { return context->message; }

/* Writes the fields that both releases know, and leaves in `struct_size` how many bytes that is. */
tensorc_status tc_query_context(const tensorc_context *context, tensorc_context_info *info) {
  tensorc_context_info known = {.struct_size = info->struct_size < sizeof known ? info->struct_size
                                                                                : sizeof known,
                                .cpu = context->variant->cpu,
                                .threads = context->team.size,
                                .arena_bytes = context->arena.capacity,
                                .total_bytes = context->allocator.live_bytes,
                                .allocations = context->allocator.calls};
  memcpy(info, &known, known.struct_size);
  return TENSORC_OK;
}

const tensorc_functions tensorc_rt_functions = {.struct_size = sizeof(tensorc_functions),
                                                .create = tc_create_context,
                                                .destroy = tc_destroy_context,
                                                .error = tc_get_error,
                                                .query = tc_query_context,
                                                .run = tc_run,
                                                .output_shapes = tc_output_shapes,
                                                .state_reset = tc_state_reset,
                                                .state_get = tc_state_get,
                                                .state_set = tc_state_set,
                                                .set_cancelled = tc_set_cancelled,
                                                .trim = tc_trim_context};
