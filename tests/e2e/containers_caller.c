/* Calls the model of test_containers.py with a sequence, strings and an optional. */
#include "mixed.h"

#include <assert.h>
#include <string.h>

static tensorc_tensor view(void *data, tensorc_type type, int32_t rank, int64_t first,
                           int64_t second) {
  tensorc_tensor tensor = {data, type, rank, {first, second}, NULL, 0};
  return tensor;
}

static const tensorc_tensor *get_items(const tensorc_tensor *container) { return container->data; }

static const char *get_text(const tensorc_tensor *strings, int index) {
  return ((const tensorc_string *)strings->data)[index].data;
}

int main(void) {
  const tensorc_model *model = mixed_model();
  assert(tensorc_port_form(model->inputs[0]).flags == TENSORC_FORM_SEQUENCE);
  assert(tensorc_port_form(model->outputs[3]).key_type == TENSORC_STRING);
  tensorc_context *context = NULL;
  assert(tensorc_context_create(model, NULL, &context) == TENSORC_OK);

  float numbers[] = {1, 2, 3, 4, 5, 6};
  const int64_t transposed[] = {1, 3};
  tensorc_tensor images[] = {view(numbers, TENSORC_F32, 2, 1, 2),
                             view(numbers, TENSORC_F32, 2, 3, 2)};
  images[1].strides = transposed;
  tensorc_string names[] = {{"one, not ended", 3}, {NULL, 0}};
  tensorc_tensor inputs[] = {
      view(images, TENSORC_SEQUENCE, 1, 2, 0), view(names, TENSORC_STRING, 1, 2, 0),
      view(NULL, TENSORC_NONE, 0, 0, 0), view(numbers, TENSORC_F32, 2, 3, 2)};
  tensorc_tensor outputs[4];
  memset(outputs, 0, sizeof outputs);
  assert(tensorc_output_shapes(context, inputs, 4, outputs, 4) == TENSORC_OK);
  assert(outputs[2].type == TENSORC_NONE && outputs[3].shape[0] == 3);

  assert(tensorc_run(context, inputs, 4, outputs, 4) == TENSORC_OK);
  const tensorc_tensor *second = &get_items(&outputs[0])[1];
  assert(second->shape[0] == 3 && ((const float *)second->data)[1] == -4);
  assert(strcmp(get_text(&outputs[1], 0), "one!") == 0 && outputs[2].type == TENSORC_NONE);
  const tensorc_tensor *entries = get_items(&get_items(&outputs[3])[2]);
  assert(strcmp(get_text(&entries[0], 1), "yes") == 0 && ((const float *)entries[1].data)[1] == 6);

  /* One run's outputs are the next one's inputs, and soon no run allocates. */
  tensorc_context_info infos[6];
  for (int run = 0; run < 6; ++run) {
    inputs[0] = outputs[0];
    inputs[1] = outputs[1];
    assert(tensorc_run(context, inputs, 4, outputs, 4) == TENSORC_OK);
    tensorc_context_query(context, &infos[run]);
  }
  assert(infos[5].allocations == infos[1].allocations);
  assert(strcmp(get_text(&outputs[1], 0), "one!!!!!!!") == 0);

  tensorc_string greetings[2];
  inputs[1] = view(names, TENSORC_STRING, 1, 2, 0);
  inputs[0] = view(NULL, TENSORC_SEQUENCE, 1, 0, 0);
  outputs[1] = view(greetings, TENSORC_STRING, 1, 2, 0);
  assert(tensorc_run(context, inputs, 4, outputs, 4) == TENSORC_OK);
  assert(greetings[1].size == 1 && outputs[0].shape[0] == 0);

  names[1].size = 1;
  assert(tensorc_run(context, inputs, 4, outputs, 4) == TENSORC_BAD_ARGUMENT);
  inputs[0] = images[0];
  assert(tensorc_run(context, inputs, 4, outputs, 4) == TENSORC_BAD_TYPE);
  assert(strstr(tensorc_context_error(context), "must be sequence"));
  tensorc_context_destroy(context);
  return 0;
}
