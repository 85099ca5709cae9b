configure_file(lit/lit.site.cfg.py.in lit/lit.site.cfg.py @ONLY)

find_package(GTest REQUIRED)

# One program holds the unit tests of the compiler, so that it is linked and loaded once.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
if(unit_sources)
  add_executable(tensorc-unit-tests ${unit_sources})
  tensorc_target(tensorc-unit-tests TensorcEmit TensorcPipeline GTest::gmock GTest::gtest_main)
  add_test(NAME unit COMMAND tensorc-unit-tests --gtest_brief=1)
endif()
