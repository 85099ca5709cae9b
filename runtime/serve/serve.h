/* The server of protocol.h for native libraries, and what it asks of a system. */
#pragma once

#include <stddef.h>

/* Answers requests until there are no more. */
_Noreturn void serve(void);

/* Each moves some of the bytes and says how many. It ends the process if it can move none. */
size_t receive_some(void *bytes, size_t count);
size_t send_some(const void *bytes, size_t count);

/* Unloads the last library, loads this one, and finds a function in it. NULL after a failure. */
void *load_function(const char *path, const char *name);
