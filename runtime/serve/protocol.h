/* How the command line runs a library that it cannot load: a server does, under Wine, QEMU or Node,
 * and the two talk over its standard input and output. It ends when its input does.
 *
 * A number is an int64. A text is its length and its bytes, and a list is its count and its
 * entries. A tensor is its type, rank and sizes, and then its elements: a list of tensors for a
 * sequence or a map, a list of texts for strings, and else one text. A request starts with one of
 * the numbers below. A reply starts with a status and a text, and ends there if that is an error.
 */
#pragma once

enum {
  /* A library's path. It takes the place of the last one, and its file may then be removed. */
  TENSORC_SERVE_LOAD = 0,
  /* The threads and the seed of a context, which takes the place of the last one. */
  TENSORC_SERVE_CREATE = 1,
  /* The inputs. The reply has the outputs. */
  TENSORC_SERVE_RUN = 2,
  /* The same, with no numbers or strings. */
  TENSORC_SERVE_SHAPES = 3,
  TENSORC_SERVE_RESET = 4,
  /* The reply's text is the CPU, and the numbers of `tensorc_context_info` follow. */
  TENSORC_SERVE_QUERY = 5
};
