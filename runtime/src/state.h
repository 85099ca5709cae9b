/* The tensors that a context carries from one run to the next. See tensorc.h for the calls. */
#pragma once

#include "context.h"

/* The value of a state that is not fresh. It has strides where a cache has room to grow. */
tensorc_tensor tc_view_state(const tc_state *state, const tensorc_port *port);

tensorc_status tc_state_reset(tensorc_context *context);
tensorc_status tc_state_get(tensorc_context *context, size_t index, tensorc_tensor *value);
tensorc_status tc_state_set(tensorc_context *context, size_t index, const tensorc_tensor *value);
