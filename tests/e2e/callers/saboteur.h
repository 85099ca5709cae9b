/* For a preloaded library: makes a function of the program `tensorc` jump to one of the library. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static void redirect(int64_t bytes_after_start, int (*replacement)(void)) {
  if (strcmp(program_invocation_short_name, "tensorc") != 0)
    return;
#ifdef __aarch64__
  const uint32_t jump[] = {0x58000050, 0xd61f0200}; /* ldr x16, .+8; br x16 */
#else
  const uint8_t jump[] = {0xff, 0x25, 0, 0, 0, 0}; /* jmp *0(%rip) */
#endif
  char *code = (char *)getauxval(AT_ENTRY) + bytes_after_start;
  size_t page = getauxval(AT_PAGESZ);
  if (mprotect(code - (uintptr_t)code % page, 2 * page, PROT_READ | PROT_WRITE | PROT_EXEC))
    abort();
  memcpy(code, jump, sizeof jump);
  memcpy(code + sizeof jump, &replacement, sizeof replacement);
  __builtin___clear_cache(code, code + sizeof jump);
}

#define REDIRECT(name, offset)                                                                     \
  __attribute__((constructor)) static void redirect_##name(void) { redirect(offset, name); }
