# The plugin execution provider for ONNX Runtime. It is built only if that has its headers here.

find_path(ONNXRUNTIME_HEADERS onnxruntime_ep_c_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(EXISTS ${ONNXRUNTIME_HEADERS}/onnxruntime_c_api.h)
  file(STRINGS ${ONNXRUNTIME_HEADERS}/onnxruntime_c_api.h api REGEX "^#define ORT_API_VERSION ")
  string(REGEX MATCH "[0-9]+" api "${api}")
endif()
if(NOT api GREATER_EQUAL 24)
  message(STATUS "Leaving out the execution provider: it needs the headers of ONNX Runtime 1.24")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(TensorcProvider MODULE ${sources})
set_target_properties(TensorcProvider PROPERTIES
  OUTPUT_NAME tensorc_provider LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  CXX_VISIBILITY_PRESET hidden SKIP_BUILD_RPATH ON)
target_include_directories(TensorcProvider PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(TensorcProvider SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS} ${LLVM_INCLUDE_DIRS})
target_compile_definitions(TensorcProvider PRIVATE
  ORT_API_MANUAL_INIT TENSORC_VERSION="${PROJECT_VERSION}")
target_compile_options(TensorcProvider PRIVATE -Wall -Wextra -Wno-unused-parameter)

# It lives in other people's processes, which may have another LLVM or protobuf. So it exports only
# its entry points, and needs no library but those of C and C++.
target_link_libraries(TensorcProvider PRIVATE TensorcAbi LLVMSupport LLVMTargetParser ${CMAKE_DL_LIBS})
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: CreateEpFactories; ReleaseEpFactory; local: *; };")
target_link_options(TensorcProvider PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map,--gc-sections,--as-needed,-z,defs
  LINKER:-z,nodelete) # The thread of Termination.cpp outlives the last run.
tensorc_link_for_shipping(TensorcProvider)
add_dependencies(TensorcPython TensorcProvider)

install(TARGETS TensorcProvider DESTINATION lib COMPONENT Command)
