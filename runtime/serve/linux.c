/* The server on Linux. It asks so little of glibc that musl's loader runs it too. */
#include "serve.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

static size_t count_or_exit(ssize_t count) {
  if (count <= 0)
    _exit(0);
  return (size_t)count;
}

size_t receive_some(void *bytes, size_t count) {
  return count_or_exit(read(STDIN_FILENO, bytes, count));
}

size_t send_some(const void *bytes, size_t count) {
  return count_or_exit(write(STDOUT_FILENO, bytes, count));
}

void *load_function(const char *path, const char *name) {
  static void *library;
  if (library)
    dlclose(library);
  library = dlopen(path, RTLD_NOW);
  if (!library)
    fputs(dlerror(), stderr);
  return library ? dlsym(library, name) : NULL;
}

int main(void) { serve(); }
