/* Runs the models `first` and `second`, each of which maps float[n, 64] to float[n, 64], one after
 * the other. It prints the CPU whose code ran, then the result. */
#include "first.h"
#include "second.h"

#include <stdio.h>
#include <stdlib.h>

enum { rows = 301, columns = 64 };

static tensorc_context *create(const tensorc_model *model) {
  tensorc_options options = tensorc_default_options();
  options.threads = 3;
  tensorc_context *context = NULL;
  tensorc_status status = tensorc_context_create(model, &options, &context);
  if (status != TENSORC_OK) {
    puts(tensorc_status_string(status));
    exit(3);
  }
  return context;
}

int main(void) {
  static float x[rows * columns];
  static tensorc_tensor middle, output;
  for (int i = 0; i < rows * columns; ++i)
    x[i] = (float)(i % 13 - 6) / 8;
  tensorc_tensor input = {x, TENSORC_F32, 2, {rows, columns}, NULL, 0};

  tensorc_context *first = create(first_model());
  tensorc_context *second = create(second_model());
  if (tensorc_run(first, &input, 1, &middle, 1) ||
      tensorc_output_shapes(second, &middle, 1, &output, 1))
    return 1;
  float *y = (float *)malloc(tensorc_tensor_bytes(&output));
  output.data = y;
  tensorc_context_info info;
  int failed =
      !y || tensorc_run(second, &middle, 1, &output, 1) || tensorc_context_query(first, &info);
  if (!failed) {
    puts(info.cpu);
    for (int i = 0; i < rows * columns; ++i)
      printf("%.9g\n", y[i]);
  }
  free(y);
  tensorc_context_destroy(first);
  tensorc_context_destroy(second);
  return failed;
}
