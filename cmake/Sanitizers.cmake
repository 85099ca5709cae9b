# Instruments the targets that are declared after this file with the sanitizers in TENSORC_SANITIZE.

if(NOT TENSORC_SANITIZE)
  return()
endif()

# Python is not instrumented, so it could not load an extension that is.
set(is_instrumented "$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>>")
set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")

# The checks that are left out need type information that generated code does not carry. The
# optimiser is off because it takes several times as long over instrumented code.
set(flags -fsanitize=${TENSORC_SANITIZE} -fno-sanitize=function,vptr -fno-sanitize-recover=all -O0)

# LLVM's allocators poison memory in their headers, which its uninstrumented libraries never
# unpoison. The runtime starts threads after a fork. A finding gets a status that no test expects.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/SanitizerOptions.c CONTENT [[
const char *__asan_default_options(void) {
  return "allow_user_poisoning=0:detect_container_overflow=0:allocator_may_return_null=1:"
         "exitcode=99";
}
const char *__ubsan_default_options(void) { return "print_stacktrace=1:exitcode=99"; }
const char *__tsan_default_options(void) { return "die_after_fork=0:exitcode=99"; }
]])
add_library(TensorcSanitizerOptions OBJECT ${PROJECT_BINARY_DIR}/SanitizerOptions.c)

add_compile_options("$<${is_instrumented}:${flags}>")
add_link_options("$<${is_program}:${flags}>")
link_libraries("$<${is_program}:$<TARGET_OBJECTS:TensorcSanitizerOptions>>")
