# Stand-ins for each system's libraries, which a model is linked against. They hold no code, only
# the names of the symbols that a model may use. A version is glibc's, of which 2.28 will do; a name
# without one is as old as the port.

# What the runtime's common sources may call on every system. include/iso.h declares these.
set(iso_symbols
    calloc free malloc memchr memcmp memcpy@2.14 memmove memset qsort snprintf strchr strcmp strcspn strlen
    strrchr strspn strstr strtod strtof vsnprintf)

set(math_symbols exp expf@2.27 exp2 exp2f@2.27 log logf@2.27 log2 log2f@2.27 pow powf@2.27
                 frexp hypot ldexp)
foreach(name acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc expm1 floor
             fma fmax fmin fmod llrint llround log10 log1p lrint lround modf nearbyint remainder rint
             round sin sinh sqrt tan tanh trunc)
  list(APPEND math_symbols ${name} ${name}f)
endforeach()
set(unix_math_symbols ${math_symbols} fabs fabsf frexpf hypotf ldexpf)

set(posix_symbols clock_gettime@2.17 getpid posix_memalign pthread_attr_destroy pthread_attr_init
                  sched_yield sigdelset sigfillset)
set(thread_symbols pthread_attr_getstacksize pthread_attr_setstacksize pthread_create pthread_join
                   pthread_sigmask)
set(linux_symbols ${iso_symbols} ${posix_symbols} close getauxval@2.16 madvise mmap munmap open read
                  sched_getaffinity@2.3.4 syscall)

# Each system's libraries, and for each library its symbols.
set(gnu_stubs libc.so.6 libm.so.6 libpthread.so.0)
set(gnu_libc.so.6 ${linux_symbols} bcmp)
set(gnu_libm.so.6 ${unix_math_symbols} exp10 exp10f roundeven@2.25 roundevenf@2.25 sincos sincosf)
set(gnu_libpthread.so.0 ${thread_symbols})

set(musl_stubs libc.so)
set(musl_libc.so ${linux_symbols} ${thread_symbols} ${unix_math_symbols} bcmp exp10 exp10f sincos
                 sincosf)

set(android_stubs libc.so libm.so)
set(android_libc.so ${linux_symbols} ${thread_symbols} __tls_get_addr)
set(android_libm.so ${unix_math_symbols} sincos sincosf)

set(macos_stubs libSystem.tbd)
set(macos_libSystem.tbd
    ${iso_symbols} ${posix_symbols} ${thread_symbols} ${unix_math_symbols} __bzero __exp10 __exp10f
    __sincos_stret __sincosf_stret _tlv_bootstrap bzero pthread_cond_broadcast pthread_cond_init
    pthread_cond_wait pthread_mutex_init pthread_mutex_lock pthread_mutex_unlock sysconf)

set(windows_stubs kernel32.lib ntdll.lib ucrtbase.lib)
file(READ ${CMAKE_CURRENT_LIST_DIR}/include/win32.h declarations)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS link/include/win32.h)
string(REGEX MATCHALL "[A-Z][a-z][A-Za-z]+\\(" windows_kernel32.lib "${declarations}")
list(TRANSFORM windows_kernel32.lib REPLACE "\\(" "")
set(windows_ntdll.lib __chkstk)
set(windows_ucrtbase.lib ${iso_symbols} ${math_symbols} __stdio_common_vsprintf _aligned_free
                         _aligned_malloc fabs)
list(REMOVE_ITEM windows_ucrtbase.lib snprintf vsnprintf) # Those of dll.c.

set(x86_64_first_glibc 2.2.5)
set(aarch64_first_glibc 2.17)

# A version script that gives each of `symbols` the version that glibc has for `arch`.
function(tensorc_write_glibc_versions file arch symbols)
  set(script "")
  foreach(symbol IN LISTS symbols)
    string(REGEX MATCH "^([^@]+)@?(.*)$" symbol ${symbol})
    set(version "${CMAKE_MATCH_2}")
    if(version VERSION_LESS ${arch}_first_glibc)
      set(version ${${arch}_first_glibc})
    endif()
    list(APPEND versions ${version})
    string(APPEND names_${version} " ${CMAKE_MATCH_1};")
  endforeach()
  list(REMOVE_DUPLICATES versions)
  foreach(version IN LISTS versions)
    string(APPEND script "GLIBC_${version} {${names_${version}} };\n")
  endforeach()
  file(CONFIGURE OUTPUT ${file} CONTENT "${script}")
endfunction()

# tensorc_add_stub(STUB ARCH SYSTEM) builds the file STUB, in the format that its ending names.
function(tensorc_add_stub stub arch system)
  cmake_path(GET stub FILENAME library)
  list(TRANSFORM ${system}_${library} REPLACE "@.*" "" OUTPUT_VARIABLE names)
  if(library MATCHES "\\.tbd$")
    list(JOIN names ", _" names)
    file(CONFIGURE OUTPUT ${stub} CONTENT "--- !tapi-tbd
tbd-version: 4
targets: [x86_64-macos, arm64-macos]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [x86_64-macos, arm64-macos]
    symbols: [dyld_stub_binder, _${names}]
...
")
  elseif(library MATCHES "(.+)\\.lib$")
    list(JOIN names "\n" names)
    file(CONFIGURE OUTPUT ${stub}.def CONTENT "LIBRARY ${CMAKE_MATCH_1}.dll\nEXPORTS\n${names}\n")
    add_custom_command(
      OUTPUT ${stub}
      COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-dlltool -m i386:x86-64 -d ${stub}.def -l ${stub}
      DEPENDS ${stub}.def)
  else()
    list(JOIN names "(void) {}\nvoid " source)
    file(CONFIGURE OUTPUT ${stub}.c CONTENT "void ${source}(void) {}\n")
    set(script)
    if(system STREQUAL gnu)
      set(script ${stub}.map)
      tensorc_write_glibc_versions(${script} ${arch} "${gnu_${library}}")
    endif()
    add_custom_command(
      OUTPUT ${stub}
      COMMAND ${TENSORC_CLANG} --target=${arch}-linux-gnu -shared -nostdlib -fno-builtin -w -s
              -fuse-ld=lld -Wl,-soname,${library} $<$<BOOL:${script}>:-Wl,--version-script,${script}>
              ${stub}.c -o ${stub}
      DEPENDS ${stub}.c ${script}
      COMMAND_EXPAND_LISTS)
  endif()
endfunction()
