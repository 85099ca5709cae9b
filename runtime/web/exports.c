/* What model.mjs calls. The functions of tensorc.h are inline, so a module has no others. */
#include "../src/system.h"
#include "tensorc/tensorc.h"

#include <assert.h>
#include <stdlib.h>

#define EXPORT(name) __attribute__((export_name(name)))

/* model.mjs reads and writes tensors by these offsets. */
static_assert(offsetof(tensorc_tensor, type) == 4 && offsetof(tensorc_tensor, rank) == 8 &&
                  offsetof(tensorc_tensor, shape) == 16 && sizeof(tensorc_tensor) == 160,
              "layout");

const tensorc_model *tensorc_get_model(void);

/* An instance of the module is one context. */
static tensorc_context *context;

EXPORT("allocate") void *tensorc_js_allocate(size_t bytes) {
  return tc_system_allocate(bytes > 0 ? bytes : 1, 64);
}

EXPORT("free") void tensorc_js_free(void *block) { free(block); }

EXPORT("create") tensorc_status tensorc_js_create(uint64_t seed) {
  tensorc_options options = tensorc_default_options();
  options.seed = seed;
  return tensorc_context_create(tensorc_get_model(), &options, &context);
}

static size_t count_inputs(void) {
  return tensorc_get_model()->input_count + tensorc_default_count(tensorc_get_model());
}

EXPORT("run") tensorc_status tensorc_js_run(const tensorc_tensor *inputs, tensorc_tensor *outputs) {
  return tensorc_run(context, inputs, count_inputs(), outputs, tensorc_get_model()->output_count);
}

EXPORT("shapes")
tensorc_status tensorc_js_shapes(const tensorc_tensor *inputs, tensorc_tensor *outputs) {
  return tensorc_output_shapes(context, inputs, count_inputs(), outputs,
                               tensorc_get_model()->output_count);
}

EXPORT("reset") tensorc_status tensorc_js_reset(void) { return tensorc_state_reset(context); }

EXPORT("error") const char *tensorc_js_error(tensorc_status status) {
  return context ? tensorc_context_error(context) : tensorc_status_string(status);
}

/* The address of the CPU's name, and three of the numbers of `tensorc_context_info`. */
EXPORT("query") double tensorc_js_query(int32_t field) {
  tensorc_context_info info = {0};
  tensorc_context_query(context, &info);
  uint64_t fields[] = {(uintptr_t)info.cpu, info.arena_bytes, info.total_bytes, info.allocations};
  return (double)fields[field];
}
