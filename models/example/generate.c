/* Continues a sequence of token ids with the likeliest ones.
 *
 *   tensorc compile model.onnx --stateful --last-logits -o libdecoder.so --name decoder
 *   cc generate.c -I . -L . -ldecoder -o generate
 *   ./generate COUNT ID...
 */
#include "decoder.h"

#include <stdio.h>
#include <stdlib.h>

/* Adds tokens to the context's cache. Returns the likeliest next one, or -1 after a failure. */
static int64_t step(tensorc_context *context, int64_t *ids, int64_t count) {
  tensorc_tensor tokens = {.data = ids, .type = TENSORC_I64, .rank = 2, .shape = {1, count}};
  tensorc_tensor logits = {0};
  if (tensorc_run(context, &tokens, 1, &logits, 1) != TENSORC_OK)
    return -1;
  const float *scores = logits.data;
  int64_t best = 0;
  for (int64_t id = 1; id < logits.shape[logits.rank - 1]; ++id)
    best = scores[id] > scores[best] ? id : best;
  return best;
}

int main(int argc, char **argv) {
  if (argc < 3) {
    fprintf(stderr, "usage: %s COUNT ID...\n", argv[0]);
    return 2;
  }
  tensorc_context *context = NULL;
  tensorc_status status = tensorc_context_create(decoder_model(), NULL, &context);
  if (status != TENSORC_OK) {
    fprintf(stderr, "%s\n", tensorc_status_string(status));
    return 1;
  }
  int64_t length = argc - 2;
  int64_t ids[length];
  for (int64_t i = 0; i < length; ++i)
    ids[i] = strtoll(argv[i + 2], NULL, 10);

  for (long left = strtol(argv[1], NULL, 10); left > 0; --left, length = 1) {
    ids[0] = step(context, ids, length);
    if (ids[0] < 0) {
      fprintf(stderr, "%s\n", tensorc_context_error(context));
      break;
    }
    printf("%lld\n", (long long)ids[0]);
  }
  tensorc_context_destroy(context);
  return ids[0] < 0;
}
