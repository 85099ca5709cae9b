/* The server on Windows. It starts at `serve`. */
#include "serve.h"

#include <windows.h>

static DWORD limit(size_t count) { return count < 1 << 20 ? (DWORD)count : 1 << 20; }

size_t receive_some(void *bytes, size_t count) {
  DWORD done = 0;
  if (!ReadFile(GetStdHandle(STD_INPUT_HANDLE), bytes, limit(count), &done, NULL) || done == 0)
    ExitProcess(0);
  return done;
}

size_t send_some(const void *bytes, size_t count) {
  DWORD done = 0;
  if (!WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), bytes, limit(count), &done, NULL))
    ExitProcess(0);
  return done;
}

void *load_function(const char *path, const char *name) {
  static HANDLE library;
  /* Wine shows the machine's files as this drive. */
  static wchar_t wide[4096] = L"Z:";
  if (library)
    FreeLibrary(library);
  library = MultiByteToWideChar(CP_UTF8, 0, path, -1, wide + 2, 4094) ? LoadLibraryW(wide) : NULL;
  return library ? GetProcAddress(library, name) : NULL;
}
