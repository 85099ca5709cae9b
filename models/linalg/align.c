/* Turns and moves a helix of points, and recovers that motion from the two point sets. */

#include "align.h"

#include <math.h>
#include <stdio.h>

enum { POINTS = 200 };

static const float angle = 0.6F;
static const float shift[3] = {1, -2, 0.5F};

int main(void) {
  static float source[POINTS][3];
  static float target[POINTS][3];
  for (int i = 0; i < POINTS; ++i) {
    float t = 0.1F * (float)i;
    source[i][0] = cosf(t);
    source[i][1] = sinf(t);
    source[i][2] = 0.2F * t;
    target[i][0] = cosf(t + angle) + shift[0];
    target[i][1] = sinf(t + angle) + shift[1];
    target[i][2] = 0.2F * t + shift[2];
  }

  float rotation[3][3];
  float translation[3];
  tensorc_tensor inputs[] = {
      {.data = source, .type = TENSORC_F32, .rank = 2, .shape = {POINTS, 3}},
      {.data = target, .type = TENSORC_F32, .rank = 2, .shape = {POINTS, 3}}};
  tensorc_tensor outputs[] = {{.data = rotation, .type = TENSORC_F32, .rank = 2, .shape = {3, 3}},
                              {.data = translation, .type = TENSORC_F32, .rank = 1, .shape = {3}}};
  tensorc_context *context = NULL;
  tensorc_status status = tensorc_context_create(align_model(), NULL, &context);
  if (status == TENSORC_OK)
    status = tensorc_run(context, inputs, 2, outputs, 2);
  if (status != TENSORC_OK)
    fprintf(stderr, "%s\n",
            context ? tensorc_context_error(context) : tensorc_status_string(status));
  tensorc_context_destroy(context);
  if (status != TENSORC_OK)
    return 1;

  float found = atan2f(rotation[1][0], rotation[0][0]);
  printf("turned by %.4f about z, and moved by (%.4f, %.4f, %.4f)\n", found, translation[0],
         translation[1], translation[2]);
  float error = fabsf(found - angle);
  for (int axis = 0; axis < 3; ++axis)
    error += fabsf(translation[axis] - shift[axis]);
  return error < 1e-4F ? 0 : 1;
}
