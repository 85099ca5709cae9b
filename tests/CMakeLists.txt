configure_file(lit/lit.site.cfg.py.in lit/lit.site.cfg.py @ONLY)

find_package(GTest REQUIRED)

# One program holds the unit tests of the compiler, so that it is linked and loaded once.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
if(unit_sources)
  add_executable(tensorc-unit-tests ${unit_sources})
  tensorc_target(tensorc-unit-tests TensorcEmit TensorcPipeline GTest::gmock GTest::gtest_main)
  add_test(NAME unit COMMAND tensorc-unit-tests --gtest_brief=1)
endif()

# The runtime's tests need neither LLVM nor a compiled model. They also run on macOS's system layer.
file(GLOB runtime_tests CONFIGURE_DEPENDS runtime/*.cpp)
list(FILTER runtime_tests EXCLUDE REGEX "/LinuxTest\\.cpp$")
add_library(TensorcRuntimeTests OBJECT ${runtime_tests})
target_include_directories(TensorcRuntimeTests PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(TensorcRuntimeTests PUBLIC TensorcAbi GTest::gmock GTest::gtest_main)
add_executable(tensorc-runtime-tests runtime/LinuxTest.cpp)
target_link_libraries(tensorc-runtime-tests PRIVATE TensorcRuntimeTests TensorcRuntime)
add_executable(tensorc-posix-runtime-tests)
target_link_libraries(tensorc-posix-runtime-tests PRIVATE TensorcRuntimeTests TensorcPosixRuntime)
foreach(name runtime posix-runtime)
  add_test(NAME ${name} COMMAND tensorc-${name}-tests --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

add_executable(tensorc-compile-server CompileServer.cpp)
tensorc_target(tensorc-compile-server TensorcCli)

add_subdirectory(fuzz)
