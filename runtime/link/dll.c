/* What the start-up code and the static part of a C library would give a DLL. A model has neither,
 * and imports the rest from the Universal CRT, which is part of Windows. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): Windows fixes them. */
int __stdio_common_vsprintf(uint64_t options, char *text, size_t capacity, const char *format,
                            void *locale, va_list values);

int vsnprintf(char *text, size_t capacity, const char *format, va_list values) {
  const uint64_t as_in_c99 = 2;
  return __stdio_common_vsprintf(as_in_c99, text, capacity, format, NULL, values);
}

int snprintf(char *text, size_t capacity, const char *format, ...) {
  va_list values;
  va_start(values, format);
  int length = vsnprintf(text, capacity, format, values);
  va_end(values);
  return length;
}

double strtod_of_ucrt(const char *text, char **end) __asm__("strtod");
double strtod(const char *text, char **end) { return strtod_of_ucrt(text, end); }

/* The linker sorts thread-local variables between these two, and the loader reads `_tls_used`. */
__attribute__((section(".tls"))) char _tls_start;
__attribute__((section(".tls$ZZZ"))) char _tls_end;
uint32_t _tls_index;

const struct {
  const char *begin, *end;
  uint32_t *index;
  const void *callbacks;
  uint32_t zero_fill_bytes, characteristics;
} _tls_used = {&_tls_start, &_tls_end, &_tls_index, NULL, 0, 0};
/* NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming) */
