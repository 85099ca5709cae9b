/* Checks of the caller's tensors. Each records why it fails. */
#pragma once

#include "context.h"

/* Checks the type, the rank, and each size against the port alone. `kind` is "input" or "state". */
tensorc_status tc_check_port(tensorc_context *context, const char *kind, const tensorc_port *port,
                             const tensorc_tensor *tensor);

/* Checks that `data` and `strides` can be used, and finds the memory that they cover. */
tensorc_status tc_check_memory(tensorc_context *context, const char *kind, const tensorc_port *port,
                               const tensorc_tensor *tensor, tc_span *span);

tensorc_status tc_check_count(tensorc_context *context, const char *kind,
                              const tensorc_tensor *tensors, size_t count, size_t expected);

/* Checks the counts and the inputs' shapes, and gives every argument its shape. */
tensorc_status tc_bind_shapes(tensorc_context *context, const tensorc_tensor *inputs,
                              size_t input_count, const tensorc_tensor *outputs,
                              size_t output_count);

/* Checks the buffers that the caller gave for outputs, and decides which results are staged. The
 * arguments' spans must be known. */
tensorc_status tc_bind_outputs(tensorc_context *context, const tensorc_tensor *inputs,
                               const tensorc_tensor *outputs);

static inline bool tc_is_callers_buffer(const tensorc_tensor *output) {
  return output->data && !(output->flags & TENSORC_CONTEXT_OWNED);
}
