/* Locates many standing targets from noisy positions, with one Kalman update a step for them all.
 */

#include "kalman.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRACKS = 1000, STEPS = 25 };

/* Inputs and outputs may not overlap, so the steps go back and forth between two estimates. */
static struct estimate {
  float state[TRACKS][4];
  float covariance[TRACKS][4][4];
} estimates[2];

static float measured[TRACKS][2];

static float true_position(int track, int axis) { return (float)(axis ? track % 40 : track / 40); }

/* Uniform, with the standard deviation of 0.5 that the model expects. */
static float noise(void) { return sqrtf(3) * ((float)rand() / (float)RAND_MAX - 0.5F); }

static double error_of(const struct estimate *estimate) {
  double sum = 0;
  for (int track = 0; track < TRACKS; ++track)
    for (int axis = 0; axis < 2; ++axis)
      sum += pow(estimate->state[track][axis] - true_position(track, axis), 2);
  return sqrt(sum / (2 * TRACKS));
}

static void describe(struct estimate *estimate, tensorc_tensor *tensors) {
  tensors[0] = (tensorc_tensor){
      .data = estimate->state, .type = TENSORC_F32, .rank = 2, .shape = {TRACKS, 4}};
  tensors[1] = (tensorc_tensor){
      .data = estimate->covariance, .type = TENSORC_F32, .rank = 3, .shape = {TRACKS, 4, 4}};
}

int main(void) {
  tensorc_context *context = NULL;
  tensorc_status status = tensorc_context_create(kalman_model(), NULL, &context);
  for (int track = 0; track < TRACKS; ++track)
    for (int i = 0; i < 4; ++i)
      estimates[0].covariance[track][i][i] = 1000;

  double error = 0;
  for (int step = 1; step <= STEPS && status == TENSORC_OK; ++step) {
    for (int track = 0; track < TRACKS; ++track)
      for (int axis = 0; axis < 2; ++axis)
        measured[track][axis] = true_position(track, axis) + noise();

    struct estimate *next = &estimates[step % 2];
    tensorc_tensor inputs[3] = {
        [2] = {.data = measured, .type = TENSORC_F32, .rank = 2, .shape = {TRACKS, 2}}};
    tensorc_tensor outputs[2];
    describe(&estimates[1 - step % 2], inputs);
    describe(next, outputs);
    status = tensorc_run(context, inputs, 3, outputs, 2);

    error = error_of(next);
    if (step % 6 == 1)
      printf("step %2d: error %.3f, and the filter expects %.3f\n", step, error,
             sqrtf(next->covariance[0][0][0]));
  }
  if (status != TENSORC_OK)
    fprintf(stderr, "%s\n",
            context ? tensorc_context_error(context) : tensorc_status_string(status));
  tensorc_context_destroy(context);
  /* The mean of 25 measurements has a fifth of the error of one. */
  return status == TENSORC_OK && fabs(error - 0.1) < 0.01 ? 0 : 1;
}
