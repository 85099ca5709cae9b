# Builds Routines.cpp into bitcode for each level of an architecture that Eigen has its own code for.
# The bitcode calls only ISO C, with arguments that are scalars, so it serves every system.

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
get_target_property(eigen_headers Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)

set(x86_64_matrix_levels base avx2)
set(aarch64_matrix_levels base)
set(wasm32_matrix_levels base)
set(avx2_matrix_flags -mavx2 -mfma)

# tensorc_add_matrix_routines(ARCH) builds and embeds ARCH/matrix-LEVEL.bc.
function(tensorc_add_matrix_routines arch)
  set(flags --target=${arch}-linux-gnu)
  if(arch STREQUAL wasm32)
    set(flags --target=wasm32-wasip1)
    file(GLOB libraries ${TENSORC_wasm32_HEADERS}/c++/v1
                        ${LLVM_INSTALL_PREFIX}/include/wasm32-wasi/c++/v1)
  elseif(NOT arch STREQUAL CMAKE_SYSTEM_PROCESSOR)
    file(GLOB libraries /usr/${arch}-linux-gnu/include/c++/*)
  endif()
  # The toolchain's Clang finds the headers of each Linux by itself.
  if(arch STREQUAL wasm32 OR NOT (TENSORC_TOOLCHAIN OR arch STREQUAL CMAKE_SYSTEM_PROCESSOR))
    if(NOT libraries)
      message(WARNING "The C++ library's headers for ${arch} are missing, so this build will not "
                      "compile large matrix ops for it.")
      return()
    endif()
    list(GET libraries -1 library)
    list(APPEND flags -nostdlibinc -isystem ${library} -isystem ${library}/${arch}-linux-gnu
                      -idirafter ${TENSORC_${arch}_HEADERS})
  endif()
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${arch})
  foreach(level IN LISTS ${arch}_matrix_levels)
    set(name ${arch}/matrix-${level}.bc)
    add_custom_command(
      OUTPUT ${name}
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${TENSORC_CLANG} ${flags} ${${arch}_flags}
              ${${level}_matrix_flags} -std=c++20 -O2 -fPIC -DNDEBUG
              -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-math-errno -fno-stack-protector
              -fno-slp-vectorize -fno-unroll-loops -fvisibility=hidden -fno-ident
              -isystem ${eigen_headers} -I ${CMAKE_CURRENT_SOURCE_DIR}/include -MD -MF ${name}.d
              -emit-llvm -c ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Routines.cpp -o ${name}
      DEPFILE ${name}.d)
    tensorc_embed(${name})
  endforeach()
endfunction()

foreach(arch IN LISTS architectures)
  tensorc_add_matrix_routines(${arch})
endforeach()
