# Every build compiles the fuzzers. Only one with AddressSanitizer links them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
find_package(pugixml REQUIRED)
add_library(TensorcFuzzers OBJECT ${sources})
tensorc_target(TensorcFuzzers TensorcCli onnx pugixml::pugixml)

if(TENSORC_SANITIZE MATCHES address)
  # Coverage of the code that decodes guides the search. Unlike -fsanitize=fuzzer-no-link, this flag
  # suits the precompiled header.
  foreach(target TensorcBuilder TensorcCli TensorcOnnx TensorcOpenVino TensorcSupport)
    target_compile_options(${target} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  endforeach()
  add_executable(tensorc-fuzz)
  target_link_libraries(tensorc-fuzz PRIVATE TensorcFuzzers)
  target_link_options(tensorc-fuzz PRIVATE -fsanitize=fuzzer)
endif()
