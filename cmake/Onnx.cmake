# Provides the `onnx` target: an installed ONNX 1.24 if there is one, else a build of the C++
# sources that the `onnx` Python package of that version carries.

find_package(Protobuf REQUIRED)
find_package(ONNX 1.24 QUIET CONFIG)
if(ONNX_FOUND)
  add_library(onnx ALIAS ONNX::onnx)
  return()
endif()

execute_process(
  COMMAND ${Python3_EXECUTABLE} -c
          "import importlib.metadata as m; d = m.distribution('onnx'); print(d.version, d.locate_file(''), sep=';')"
  OUTPUT_VARIABLE onnx_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT onnx_package MATCHES "^1\\.24\\.[0-9]+;(.*)$")
  message(FATAL_ERROR "ONNX 1.24 is missing. Install its C++ library, or run "
                      "`${Python3_EXECUTABLE} -m pip install onnx==1.24.0`.")
endif()
set(onnx_root ${CMAKE_MATCH_1})
set(onnx_generated ${PROJECT_BINARY_DIR}/onnx)

file(MAKE_DIRECTORY ${onnx_generated})
foreach(proto onnx-ml onnx-operators-ml onnx-data)
  add_custom_command(
    OUTPUT ${onnx_generated}/onnx/${proto}.pb.cc ${onnx_generated}/onnx/${proto}.pb.h
    COMMAND protobuf::protoc -I ${onnx_root} --cpp_out ${onnx_generated} onnx/${proto}.proto
    DEPENDS ${onnx_root}/onnx/${proto}.proto)
  list(APPEND onnx_protos ${onnx_generated}/onnx/${proto}.pb.cc)
endforeach()

file(GLOB_RECURSE onnx_sources ${onnx_root}/onnx/*.cc)
list(FILTER onnx_sources EXCLUDE REGEX "/onnx/(test|backend)/|cpp2py_export")
add_library(onnx STATIC ${onnx_protos} ${onnx_sources})
target_include_directories(onnx SYSTEM PUBLIC ${onnx_generated} ${onnx_root})
target_compile_definitions(onnx PUBLIC ONNX_ML=1 ONNX_NAMESPACE=onnx)
# Each op's schema is built once, so only the code that they all share repays its optimisation.
target_compile_options(onnx PRIVATE -w -O0)
target_link_libraries(onnx PUBLIC protobuf::libprotobuf)
set_source_files_properties(
  ${onnx_protos} ${onnx_root}/onnx/defs/schema.cc ${onnx_root}/onnx/defs/data_type_utils.cc
  PROPERTIES COMPILE_OPTIONS -O1)
# With assertions, protobuf 3.20's headers call a destructor that only its debug build has.
set_source_files_properties(${onnx_protos} PROPERTIES COMPILE_DEFINITIONS NDEBUG)
