#include "cpu.h"

#include "system.h"

#if defined(__x86_64__)
#include <cpuid.h>

static void read_features(uint32_t words[TENSORC_FEATURE_WORDS]) {
  uint32_t a = 0, b = 0, c = 0, d = 0;
  if (__get_cpuid(1, &a, &b, &c, &d))
    words[TENSORC_CPUID_1_ECX] = c;
  if (words[TENSORC_CPUID_1_ECX] & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(words[TENSORC_XCR0]), "=d"(d) : "c"(0));
  if (__get_cpuid(0x80000001, &a, &b, &c, &d))
    words[TENSORC_CPUID_80000001_ECX] = c;
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d))
    return;
  words[TENSORC_CPUID_7_EBX] = b;
  words[TENSORC_CPUID_7_ECX] = c;
  words[TENSORC_CPUID_7_EDX] = d;
  if (a >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d)) {
    words[TENSORC_CPUID_7_1_EAX] = a;
    words[TENSORC_CPUID_7_1_EDX] = d;
  }
}

static const uint32_t mxcsr_exception_flags = 0x3f;

uint64_t tc_get_float_mode(void) { return __builtin_ia32_stmxcsr() & ~mxcsr_exception_flags; }
void tc_set_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((uint32_t)mode); }

#elif defined(__aarch64__)

static void read_features(uint32_t words[TENSORC_FEATURE_WORDS]) {
  words[TENSORC_HWCAP] = tc_hardware_capabilities(0);
  words[TENSORC_HWCAP2] = tc_hardware_capabilities(1);
}

uint64_t tc_get_float_mode(void) {
  uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void tc_set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }

#elif defined(__wasm__)

/* An engine refuses a whole module whose instructions it lacks, and has one way of rounding. */
static void read_features(uint32_t words[TENSORC_FEATURE_WORDS]) { words[0] = UINT32_MAX; }

uint64_t tc_get_float_mode(void) { return 0; }
void tc_set_float_mode(uint64_t mode) { (void)mode; }

#else
#error "the runtime supports x86-64, AArch64 and WebAssembly"
#endif

const tensorc_variant *tc_pick_variant(const tensorc_program *program) {
  uint32_t present[TENSORC_FEATURE_WORDS] = {0};
  read_features(present);
  for (size_t i = 0; i < program->variant_count; ++i) {
    uint32_t missing = 0;
    for (int word = 0; word < TENSORC_FEATURE_WORDS; ++word)
      missing |= program->variants[i].features[word] & ~present[word];
    if (!missing)
      return &program->variants[i];
  }
  return NULL;
}
