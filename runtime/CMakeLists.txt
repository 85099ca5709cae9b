add_library(TensorcAbi INTERFACE)
target_include_directories(TensorcAbi INTERFACE include)

# The runtime as an ordinary library, for its tests.
file(GLOB runtime_sources CONFIGURE_DEPENDS src/*.c)
add_library(TensorcRuntime STATIC EXCLUDE_FROM_ALL ${runtime_sources})
target_compile_definitions(TensorcRuntime PRIVATE _GNU_SOURCE)
target_compile_options(TensorcRuntime PRIVATE -Wall -Wextra)
target_link_libraries(TensorcRuntime PUBLIC TensorcAbi)

# What the compiler embeds for each architecture, in ARCH/ here: the runtime as bitcode and as an
# object, and the stubs of the C library. The bitcode must come from the Clang of our own LLVM.
find_program(TENSORC_CLANG clang REQUIRED PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
include(link/Stubs.cmake)
include(matrix/Routines.cmake)

list(TRANSFORM runtime_sources REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE includes)
string(JOIN "" includes ${includes} "#include \"${CMAKE_CURRENT_SOURCE_DIR}/link/builtins.c\"\n")
file(CONFIGURE OUTPUT runtime.c CONTENT "${includes}")

set(aarch64_flags -mno-outline-atomics)
foreach(arch x86_64 aarch64)
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/${arch})
  set(clang ${TENSORC_CLANG} --target=${arch}-linux-gnu ${${arch}_flags} -O2 -fPIC
            -ffunction-sections -fdata-sections)
  if(NOT arch STREQUAL CMAKE_SYSTEM_PROCESSOR)
    find_path(TENSORC_${arch}_HEADERS pthread.h PATHS /usr/${arch}-linux-gnu/include NO_DEFAULT_PATH)
    if(NOT TENSORC_${arch}_HEADERS)
      message(WARNING "The C library's headers for ${arch} are missing, so this build will not "
                      "compile for it. Debian has them in libc6-dev-*-cross.")
      continue()
    endif()
    set(headers -nostdlibinc -isystem ${TENSORC_${arch}_HEADERS})
  else()
    set(headers)
  endif()
  add_custom_command(
    OUTPUT ${directory}/runtime.bc ${directory}/runtime.o
    COMMAND ${clang} ${headers} -std=c11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -fno-stack-protector
            -fvisibility=hidden -fno-ident -I ${CMAKE_CURRENT_SOURCE_DIR}/include
            -MD -MF ${directory}/runtime.d -emit-llvm -c runtime.c -o ${directory}/runtime.bc
    COMMAND ${clang} -Xclang -disable-llvm-passes -c ${directory}/runtime.bc -o ${directory}/runtime.o
    DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/runtime.c
    DEPFILE ${directory}/runtime.d)
  foreach(library IN LISTS stub_libraries)
    tensorc_add_stub(${arch} ${library} ${directory})
  endforeach()
  foreach(name runtime.bc runtime.o ${stub_libraries})
    list(APPEND embedded ${arch}/${name})
  endforeach()
  tensorc_add_matrix_routines(${arch} embedded)
endforeach()
configure_file(include/tensorc/tensorc.h tensorc.h COPYONLY)
configure_file(link/model.lds model.lds COPYONLY)
list(APPEND embedded tensorc.h model.lds)

# One object holds those files, and a table of {name, begin, end} that a null name ends.
set(assembly ".section .data.rel.ro,\"aw\"\n.balign 8\n.globl tensorcEmbeddedFiles\ntensorcEmbeddedFiles:\n")
foreach(name IN LISTS embedded)
  string(APPEND assembly ".quad 1f, 2f, 3f\n.pushsection .rodata\n1: .asciz \"${name}\"\n"
                         ".balign 16\n2: .incbin \"${name}\"\n3:\n.popsection\n")
endforeach()
string(APPEND assembly ".quad 0, 0, 0\n.section .note.GNU-stack,\"\",%progbits\n")
file(CONFIGURE OUTPUT embedded.s CONTENT "${assembly}")
list(TRANSFORM embedded PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(
  OUTPUT embedded.o
  COMMAND ${TENSORC_CLANG} -c embedded.s -o embedded.o
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/embedded.s ${embedded})
add_library(TensorcEmbedded STATIC ${CMAKE_CURRENT_BINARY_DIR}/embedded.o)
set_target_properties(TensorcEmbedded PROPERTIES LINKER_LANGUAGE C)
