configure_file(lit/lit.site.cfg.py.in lit/lit.site.cfg.py @ONLY)

find_package(GTest REQUIRED)

# One program holds the unit tests of the compiler, so that it is linked and loaded once.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
if(unit_sources)
  add_executable(tensorc-unit-tests ${unit_sources})
  tensorc_target(tensorc-unit-tests TensorcEmit TensorcPipeline GTest::gmock GTest::gtest_main)
  add_test(NAME unit COMMAND tensorc-unit-tests --gtest_brief=1)
endif()

# The runtime's tests need neither LLVM nor a compiled model.
file(GLOB runtime_tests CONFIGURE_DEPENDS runtime/*.cpp)
add_executable(tensorc-runtime-tests ${runtime_tests})
target_include_directories(tensorc-runtime-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tensorc-runtime-tests PRIVATE TensorcRuntime GTest::gmock GTest::gtest_main)
add_test(NAME runtime COMMAND tensorc-runtime-tests --gtest_brief=1)
set_tests_properties(runtime PROPERTIES TIMEOUT 300)

add_executable(tensorc-compile-server CompileServer.cpp)
tensorc_target(tensorc-compile-server TensorcCli)

add_subdirectory(fuzz)
