# Stand-ins for glibc 2.28, which a model is linked against. They hold no code, only the names and
# versions of the symbols that a model may use. A name without a version is as old as the port.

set(stub_libraries libc.so.6 libm.so.6 libpthread.so.0)

set(libc.so.6_symbols
    bcmp clock_gettime@2.17 close free getauxval@2.16 getpid madvise memchr memcmp memcpy@2.14
    memmove memset mmap munmap open posix_memalign read sched_getaffinity@2.3.4 sched_yield
    sigdelset sigfillset snprintf strchr strcspn strlen strrchr strspn strstr syscall vsnprintf)

set(libpthread.so.0_symbols pthread_create pthread_join pthread_sigmask)

set(libm.so.6_symbols
    exp expf@2.27 exp2 exp2f@2.27 log logf@2.27 log2 log2f@2.27 pow powf@2.27
    roundeven@2.25 roundevenf@2.25)
foreach(name acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp10 expm1
             fabs floor fma fmax fmin fmod frexp hypot ldexp llrint llround log10 log1p lrint lround
             modf nearbyint remainder rint round sin sincos sinh sqrt tan tanh trunc)
  list(APPEND libm.so.6_symbols ${name} ${name}f)
endforeach()

set(x86_64_first_glibc 2.2.5)
set(aarch64_first_glibc 2.17)

# tensorc_add_stub(ARCH LIBRARY DIRECTORY) builds DIRECTORY/LIBRARY.
function(tensorc_add_stub arch library directory)
  foreach(symbol IN LISTS ${library}_symbols)
    string(REGEX MATCH "^([^@]+)@?(.*)$" symbol ${symbol})
    set(version "${CMAKE_MATCH_2}")
    if(version VERSION_LESS ${arch}_first_glibc)
      set(version ${${arch}_first_glibc})
    endif()
    list(APPEND versions ${version})
    string(APPEND names_${version} " ${CMAKE_MATCH_1};")
    string(APPEND source "void ${CMAKE_MATCH_1}(void) {}\n")
  endforeach()
  list(REMOVE_DUPLICATES versions)
  foreach(version IN LISTS versions)
    string(APPEND script "GLIBC_${version} {${names_${version}} };\n")
  endforeach()

  set(stub ${directory}/${library})
  file(CONFIGURE OUTPUT ${stub}.c CONTENT "${source}")
  file(CONFIGURE OUTPUT ${stub}.map CONTENT "${script}")
  add_custom_command(
    OUTPUT ${stub}
    COMMAND ${TENSORC_CLANG} --target=${arch}-linux-gnu -shared -nostdlib -fno-builtin -w -s
            -fuse-ld=lld -Wl,-soname,${library},--version-script,${stub}.map ${stub}.c -o ${stub}
    DEPENDS ${stub}.c ${stub}.map)
endfunction()
