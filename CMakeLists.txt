cmake_minimum_required(VERSION 3.25)
project(tensorc VERSION 0.1.0 LANGUAGES C CXX)

option(TENSORC_BUILD_TESTS "Build the unit tests and configure the lit suite" ON)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Toolchain)
include(Onnx)
include(TensorcLibrary)

add_subdirectory(runtime)
add_subdirectory(compiler)
add_subdirectory(frontends)
add_subdirectory(cli)
include(Install)
if(TENSORC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
