# Builds Routines.cpp into bitcode for each level of an architecture that Eigen has its own code for.

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
get_target_property(eigen_headers Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)

set(x86_64_matrix_levels base avx2)
set(aarch64_matrix_levels base)
set(avx2_matrix_flags -mavx2 -mfma)

# tensorc_add_matrix_routines(ARCH LIST) builds ARCH/matrix-LEVEL.bc, and appends the names to LIST.
function(tensorc_add_matrix_routines arch list)
  set(headers)
  if(NOT arch STREQUAL CMAKE_SYSTEM_PROCESSOR)
    file(GLOB configurations /usr/${arch}-linux-gnu/include/c++/*/${arch}-linux-gnu)
    if(NOT configurations)
      message(WARNING "The C++ library's headers for ${arch} are missing, so this build will not "
                      "compile large matrix ops for it. Debian has them in libstdc++-*-dev-*-cross.")
      return()
    endif()
    list(GET configurations -1 configuration)
    cmake_path(GET configuration PARENT_PATH library)
    set(headers -nostdlibinc -isystem ${library} -isystem ${configuration}
                -idirafter ${TENSORC_${arch}_HEADERS})
  endif()
  foreach(level IN LISTS ${arch}_matrix_levels)
    set(name ${arch}/matrix-${level}.bc)
    add_custom_command(
      OUTPUT ${name}
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${TENSORC_CLANG} --target=${arch}-linux-gnu
              ${${arch}_flags} ${${level}_matrix_flags} ${headers} -std=c++20 -O2 -fPIC -DNDEBUG
              -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-math-errno -fno-stack-protector
              -fno-slp-vectorize -fno-unroll-loops -fvisibility=hidden -fno-ident
              -isystem ${eigen_headers} -I ${CMAKE_CURRENT_SOURCE_DIR}/include -MD -MF ${name}.d
              -emit-llvm -c ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Routines.cpp -o ${name}
      DEPFILE ${name}.d)
    list(APPEND ${list} ${name})
  endforeach()
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()
