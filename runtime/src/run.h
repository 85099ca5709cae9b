/* The entries of the function table that run the model. See tensorc.h. */
#pragma once

#include "tensorc/tensorc.h"

tensorc_status tc_run(tensorc_context *context, const tensorc_tensor *inputs, size_t input_count,
                      tensorc_tensor *outputs, size_t output_count);
tensorc_status tc_output_shapes(tensorc_context *context, const tensorc_tensor *inputs,
                                size_t input_count, tensorc_tensor *outputs, size_t output_count);
