# Makes CMake use the pinned toolchain, to which `./dev` links .toolchain.

file(REAL_PATH ../.toolchain TENSORC_TOOLCHAIN BASE_DIRECTORY ${CMAKE_CURRENT_LIST_DIR})
if(NOT EXISTS ${TENSORC_TOOLCHAIN}/bin/clang)
  message(FATAL_ERROR "The toolchain is missing. `./dev build` installs it.")
endif()

set(CMAKE_C_COMPILER ${TENSORC_TOOLCHAIN}/bin/clang)
set(CMAKE_CXX_COMPILER ${TENSORC_TOOLCHAIN}/bin/clang++)
set(CMAKE_MAKE_PROGRAM ${TENSORC_TOOLCHAIN}/bin/ninja CACHE FILEPATH "")
set(CMAKE_PREFIX_PATH ${TENSORC_TOOLCHAIN} ${TENSORC_TOOLCHAIN}/wasi-sysroot)

foreach(arch x86_64 aarch64)
  set(TENSORC_${arch}_HEADERS ${TENSORC_TOOLCHAIN}/${arch}-conda-linux-gnu/sysroot/usr/include)
endforeach()
