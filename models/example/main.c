/* Recognises handwritten digits with a compiled model. Usage: digits held_out.txt */

#include "digits.h"

#include <stdio.h>

enum { SIDE = 8, PIXELS = SIDE * SIDE, FULL_INK = 16, DIGITS = 10, CAPACITY = 1000, SHOWN = 5 };

static float images[CAPACITY][PIXELS];
static int labels[CAPACITY];

/* Each line holds a digit, then its pixels as the letters a (blank) to q (full). */
static int read_images(FILE *file) {
  char line[PIXELS + 4];
  int count = 0;
  for (; count < CAPACITY && fgets(line, sizeof line, file); ++count) {
    labels[count] = line[0] - '0';
    for (int pixel = 0; pixel < PIXELS; ++pixel)
      images[count][pixel] = (float)(line[2 + pixel] - 'a') / FULL_INK;
  }
  return count;
}

static int most_likely(const float *probabilities) {
  int best = 0;
  for (int digit = 1; digit < DIGITS; ++digit)
    if (probabilities[digit] > probabilities[best])
      best = digit;
  return best;
}

static void draw(int count) {
  for (int row = 0; row < SIDE; ++row) {
    for (int image = 0; image < count; ++image)
      for (int column = 0; column < SIDE; ++column) {
        float ink = images[image][row * SIDE + column];
        printf("%s", ink > 0.6F ? "##" : ink > 0.2F ? "::" : "  ");
      }
    printf("\n");
  }
}

static void report(const float (*probabilities)[DIGITS], int count) {
  int shown = count < SHOWN ? count : SHOWN;
  draw(shown);
  for (int image = 0; image < shown; ++image) {
    int digit = most_likely(probabilities[image]);
    printf("   %d (%5.1f%%)   ", digit, 100 * probabilities[image][digit]);
  }
  int correct = 0;
  for (int image = 0; image < count; ++image)
    correct += most_likely(probabilities[image]) == labels[image];
  printf("\n\n%d of %d held-out digits are right\n", correct, count);
}

int main(int argc, char **argv) {
  FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
  if (!file) {
    fprintf(stderr, "usage: digits held_out.txt\n");
    return 2;
  }
  int count = read_images(file);
  fclose(file);

  tensorc_context *context = NULL;
  tensorc_status status = tensorc_context_create(digits_model(), NULL, &context);
  if (status != TENSORC_OK) {
    fprintf(stderr, "%s\n", tensorc_status_string(status));
    return 1;
  }

  /* The batch size is chosen here, at run time. An output with no `data` is placed in the context.
   */
  tensorc_tensor input = {
      .data = images, .type = TENSORC_F32, .rank = 4, .shape = {count, 1, SIDE, SIDE}};
  tensorc_tensor output = {0};
  status = tensorc_run(context, &input, 1, &output, 1);
  if (status == TENSORC_OK)
    report(output.data, count);
  else
    fprintf(stderr, "%s\n", tensorc_context_error(context));

  tensorc_context_destroy(context);
  return status == TENSORC_OK ? 0 : 1;
}
