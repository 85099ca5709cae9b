# What the compiler embeds for each platform of compiler/Emit/Platform.cpp, in a folder ARCH-SYSTEM:
# the runtime as bitcode and as an object, and whatever else a library is linked with. The bitcode
# must come from the Clang of our own LLVM.

find_program(TENSORC_CLANG clang REQUIRED PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
include(link/Stubs.cmake)

# For each system: the end of its triple, and its sources beside the common ones.
set(gnu_triple linux-gnu)
set(gnu_sources system/pthreads.c system/linux.c)
set(musl_triple linux-musl)
set(musl_sources ${gnu_sources} link/rounding.c)
set(android_triple linux-android29)
set(android_sources ${musl_sources})
set(macos_triple apple-macos11)
set(macos_sources system/pthreads.c system/posix.c link/rounding.c)
set(windows_triple pc-windows-gnu)
set(windows_sources system/windows.c link/rounding.c)
set(wasm_triple unknown-unknown)
set(wasm_sources system/wasm.c)

# What a shared library needs and a static one does not.
set(windows_library_source link/dll.c)
set(wasm_library_source web/exports.c)

set(aarch64_flags -mno-outline-atomics)
set(wasm32_flags -msimd128)

# The three C libraries of Linux agree on all that the runtime uses, so glibc's headers serve each.
foreach(arch x86_64 aarch64)
  set(headers)
  if(TENSORC_TOOLCHAIN OR NOT arch STREQUAL CMAKE_SYSTEM_PROCESSOR)
    find_path(TENSORC_${arch}_HEADERS pthread.h PATHS /usr/${arch}-linux-gnu/include NO_DEFAULT_PATH)
    if(NOT TENSORC_${arch}_HEADERS)
      message(WARNING "The C library's headers for ${arch} are missing, so this build will not "
                      "compile for it.")
      continue()
    endif()
    set(headers -nostdlibinc -isystem ${TENSORC_${arch}_HEADERS})
  elseif(CMAKE_LIBRARY_ARCHITECTURE)
    set(headers -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -idirafter /usr/include)
  endif()
  list(APPEND architectures ${arch})
  foreach(system gnu musl android)
    set(${arch}-${system}_flags ${headers} -D_GNU_SOURCE -fPIC)
    list(APPEND platforms ${arch}-${system})
  endforeach()
endforeach()

# Gives the flags with which the headers of ISO C, and those named after OWN, are link/include/OWN.h.
function(tensorc_declare_headers flags own)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/include-${own})
  foreach(name assert inttypes math stdio stdlib string ${ARGN})
    file(CONFIGURE OUTPUT ${folder}/${name}.h
         CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/link/include/${own}.h\"\n")
  endforeach()
  set(${flags} -nostdlibinc -I ${folder} PARENT_SCOPE)
endfunction()

tensorc_declare_headers(x86_64-windows_flags win32 windows)
list(APPEND platforms x86_64-windows)
foreach(arch IN LISTS architectures)
  tensorc_declare_headers(${arch}-macos_flags macos pthread sched signal time unistd)
  list(APPEND ${arch}-macos_flags -fno-stack-check)
  list(APPEND platforms ${arch}-macos)
endforeach()

# A module carries what it uses of wasi-libc: the allocator, mathematics and formatting.
find_path(TENSORC_wasm32_HEADERS wasi/api.h PATH_SUFFIXES wasm32-wasi)
find_file(TENSORC_WASM_LIBC libc.a PATHS ${TENSORC_wasm32_HEADERS}/../../lib/wasm32-wasi NO_DEFAULT_PATH)
find_file(TENSORC_WASM_BUILTINS libclang_rt.builtins-wasm32.a NO_DEFAULT_PATH
          PATHS ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/lib/wasi)
if(TENSORC_wasm32_HEADERS AND TENSORC_WASM_LIBC AND TENSORC_WASM_BUILTINS)
  set(wasm32-wasm_flags -nostdlibinc -isystem ${TENSORC_wasm32_HEADERS} -D__wasi__ -Os)
  list(APPEND architectures wasm32)
  list(APPEND platforms wasm32-wasm)
  # Some builds of it keep the whole of printf in a library apart.
  cmake_path(REPLACE_FILENAME TENSORC_WASM_LIBC libc-printscan-long-double.a OUTPUT_VARIABLE printf)
  if(NOT EXISTS ${printf})
    set(printf ${CMAKE_CURRENT_BINARY_DIR}/empty.a)
    file(CONFIGURE OUTPUT ${printf} CONTENT "!<arch>\n")
  endif()
  tensorc_embed(wasm32-wasm/printf.a ${printf})
  tensorc_embed(wasm32-wasm/libc.a ${TENSORC_WASM_LIBC})
  tensorc_embed(wasm32-wasm/builtins.a ${TENSORC_WASM_BUILTINS})
else()
  message(WARNING "The C library for wasm32 is missing, so this build will not compile for it.")
endif()

# tensorc_get_clang(VARIABLE PLATFORM) gives the command that compiles C for a platform.
function(tensorc_get_clang variable platform)
  string(REGEX MATCH "(.+)-(.+)" platform ${platform})
  set(${variable} ${TENSORC_CLANG} --target=${CMAKE_MATCH_1}-${${CMAKE_MATCH_2}_triple}
      -std=c11 -O2 ${${CMAKE_MATCH_1}_flags} ${${platform}_flags} -U_FORTIFY_SOURCE
      -fno-stack-protector -fno-ident -I ${CMAKE_CURRENT_SOURCE_DIR}/include
      -Wall -Wextra -Wno-unused-command-line-argument PARENT_SCOPE)
endfunction()

function(tensorc_add_platform platform)
  string(REGEX MATCH "(.+)-(.+)" platform ${platform})
  set(arch ${CMAKE_MATCH_1})
  set(system ${CMAKE_MATCH_2})
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/${platform})
  tensorc_get_clang(clang ${platform})

  set(sources ${common_sources} ${${system}_sources} link/builtins.c)
  list(JOIN sources "\"\n#include \"" includes)
  file(CONFIGURE OUTPUT ${directory}/runtime.c CONTENT "#include \"${includes}\"\n")
  add_custom_command(
    OUTPUT ${directory}/runtime.bc ${directory}/runtime.o
    COMMAND ${clang} -I ${CMAKE_CURRENT_SOURCE_DIR} -fvisibility=hidden -MD -MF ${directory}/runtime.d
            -emit-llvm -c ${directory}/runtime.c -o ${directory}/runtime.bc
    COMMAND ${clang} -ffunction-sections -fdata-sections -Xclang -disable-llvm-passes
            -c ${directory}/runtime.bc -o ${directory}/runtime.o
    DEPENDS ${directory}/runtime.c
    DEPFILE ${directory}/runtime.d)
  tensorc_embed(${platform}/runtime.bc)
  tensorc_embed(${platform}/runtime.o)

  if(${system}_library_source)
    add_custom_command(
      OUTPUT ${directory}/library.o
      COMMAND ${clang} -MD -MF ${directory}/library.d -o ${directory}/library.o
              -c ${CMAKE_CURRENT_SOURCE_DIR}/${${system}_library_source}
      DEPFILE ${directory}/library.d)
    tensorc_embed(${platform}/library.o)
  endif()
  foreach(library IN LISTS ${system}_stubs)
    tensorc_add_stub(${directory}/${library} ${arch} ${system})
    tensorc_embed(${platform}/${library})
  endforeach()
endfunction()

foreach(platform IN LISTS platforms)
  tensorc_add_platform(${platform})
endforeach()
