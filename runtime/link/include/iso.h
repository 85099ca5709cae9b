/* The part of ISO C's library that the runtime may use, for the systems whose own headers the
 * toolchain lacks. Each standard header that Clang lacks is this file there. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define static_assert _Static_assert
#define PRId64 __INT64_FMTd__
#define PRIu64 __UINT64_FMTu__
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define isfinite __builtin_isfinite
#define isinf __builtin_isinf
#define isnan __builtin_isnan
#define signbit __builtin_signbit

void *calloc(size_t count, size_t bytes);
void *malloc(size_t bytes);
void free(void *block);
void qsort(void *elements, size_t count, size_t bytes, int (*compare)(const void *, const void *));
double strtod(const char *text, char **end);
float strtof(const char *text, char **end);

int snprintf(char *text, size_t capacity, const char *format, ...);
int vsnprintf(char *text, size_t capacity, const char *format, va_list values);

void *memchr(const void *bytes, int byte, size_t count);
int memcmp(const void *a, const void *b, size_t count);
void *memcpy(void *to, const void *from, size_t count);
void *memmove(void *to, const void *from, size_t count);
void *memset(void *to, int byte, size_t count);
char *strchr(const char *text, int character);
int strcmp(const char *a, const char *b);
size_t strcspn(const char *text, const char *rejected);
size_t strlen(const char *text);
char *strrchr(const char *text, int character);
size_t strspn(const char *text, const char *accepted);
char *strstr(const char *text, const char *wanted);
