add_library(TensorcAbi INTERFACE)
target_include_directories(TensorcAbi INTERFACE include)

# These are the same on every system. They may call the ISO C of link/include/iso.h, and system.h.
file(GLOB common_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} src/*.c)

# The runtime as ordinary libraries, for its tests: as on Linux, and as on macOS.
function(tensorc_add_runtime name system)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${common_sources} system/pthreads.c ${system})
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
  target_compile_options(${name} PRIVATE -Wall -Wextra)
  target_link_libraries(${name} PUBLIC TensorcAbi)
endfunction()
tensorc_add_runtime(TensorcRuntime system/linux.c)
tensorc_add_runtime(TensorcPosixRuntime system/posix.c)

# tensorc_embed(NAME [FILE]) builds a file into the compiler; by default, NAME in the build folder.
function(tensorc_embed name)
  set(path ${ARGN} ${name})
  list(GET path 0 path)
  cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set_property(DIRECTORY APPEND PROPERTY embedded_names ${name})
  set_property(DIRECTORY APPEND PROPERTY embedded_paths ${path})
endfunction()

include(Platforms.cmake)
include(matrix/Routines.cmake)
include(order/Routines.cmake)
include(serve/Servers.cmake)
foreach(source include/tensorc/tensorc.h link/model.lds web/model.mjs web/model.d.mts)
  cmake_path(GET source FILENAME name)
  tensorc_embed(${name} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
endforeach()

# One object holds those files, and a table of {name, begin, end} that a null name ends.
get_directory_property(names embedded_names)
get_directory_property(paths embedded_paths)
set(assembly ".section .data.rel.ro,\"aw\"\n.balign 8\n.globl tensorcEmbeddedFiles\ntensorcEmbeddedFiles:\n")
foreach(name path IN ZIP_LISTS names paths)
  string(APPEND assembly ".quad 1f, 2f, 3f\n.pushsection .rodata\n1: .asciz \"${name}\"\n"
                         ".balign 16\n2: .incbin \"${path}\"\n3:\n.popsection\n")
endforeach()
string(APPEND assembly ".quad 0, 0, 0\n.section .note.GNU-stack,\"\",%progbits\n")
file(CONFIGURE OUTPUT embedded.s CONTENT "${assembly}")
add_custom_command(
  OUTPUT embedded.o
  COMMAND ${TENSORC_CLANG} -c embedded.s -o embedded.o
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/embedded.s ${paths})
add_library(TensorcEmbedded STATIC ${CMAKE_CURRENT_BINARY_DIR}/embedded.o)
set_target_properties(TensorcEmbedded PROPERTIES LINKER_LANGUAGE C)
