# Provides LlvmLibraries and LldLibraries: the pinned toolchain's archives, or else a system's shared
# libraries.

add_library(LlvmLibraries INTERFACE)
add_library(LldLibraries INTERFACE)
set(linkers lldCOFF lldELF lldMachO lldWasm lldCommon)

if(TENSORC_TOOLCHAIN)
  # The CMake packages of MLIR and LLD would link the shared libraries. LLD takes archives in any
  # order, and only the members that are used.
  find_package(LLVM 22.1 REQUIRED CONFIG)
  file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)

  # LLD and MLIR register every back end of LLVM. Empty registrations leave out those that no
  # platform has, which are a third of the program.
  set(unused ${LLVM_TARGETS_TO_BUILD})
  list(REMOVE_ITEM unused AArch64 WebAssembly X86)
  set(source "")
  foreach(target IN LISTS unused)
    foreach(part AsmParser AsmPrinter Disassembler Target TargetInfo TargetMC)
      string(APPEND source "void LLVMInitialize${target}${part}(void) {}\n")
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT UnusedBackEnds.c CONTENT "${source}")
  add_library(UnusedBackEnds STATIC ${PROJECT_BINARY_DIR}/UnusedBackEnds.c)

  target_link_libraries(LlvmLibraries INTERFACE UnusedBackEnds ${archives} ZLIB::ZLIB zstd::libzstd_shared
                        ${LLVM_LIBRARY_DIR}/libxml2.so.16 pthread rt ${CMAKE_DL_LIBS})
  list(TRANSFORM linkers REPLACE ".+" "${LLVM_LIBRARY_DIR}/lib\\0.a")
  add_link_options(LINKER:--gc-sections,--as-needed)
  link_libraries(pthread) # Apart from libc, in the toolchain's glibc.
else()
  find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
  find_package(LLD REQUIRED CONFIG HINTS ${LLVM_LIBRARY_DIR}/cmake/lld)
  target_link_libraries(LlvmLibraries INTERFACE MLIR LLVM)
endif()
target_link_libraries(LldLibraries INTERFACE ${linkers})
find_program(MLIR_TBLGEN mlir-tblgen REQUIRED HINTS ${LLVM_TOOLS_BINARY_DIR})

# tensorc_link_for_shipping(TARGET) frees TARGET from the toolchain's libstdc++ and from the
# arithmetic of its libgcc_s, which are newer than many systems'.
#
# A program keeps its copy to itself, but for `operator new`, so that its handler
# also serves the libraries that it loads. It has a fixed address, and so nothing to relocate.
function(tensorc_link_for_shipping target)
  if(NOT TENSORC_TOOLCHAIN OR TENSORC_SANITIZE)
    return()
  endif()
  target_link_options(${target} PRIVATE -static-libstdc++ -l:libgcc.a)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    set(exports ${PROJECT_BINARY_DIR}/program-exports.map)
    file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: _Znwm; _Znam; local: *; };")
    target_link_options(${target} PRIVATE -no-pie LINKER:--version-script=${exports})
  endif()
endfunction()
