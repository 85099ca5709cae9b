find_package(CLI11 2.1 REQUIRED CONFIG)
find_package(LibArchive REQUIRED)
find_package(spdlog REQUIRED CONFIG)
set(logging spdlog::spdlog)
if(TENSORC_TOOLCHAIN) # Its shared spdlog and fmt would bring its libstdc++ with them.
  set(logging spdlog::spdlog_header_only fmt::fmt-header-only)
endif()

# Pages and scripts are built in, each as FILE.inc, which holds a raw string literal.
file(GLOB_RECURSE texts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.html *.js *.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${texts})
foreach(text IN LISTS texts)
  file(READ ${text} content)
  file(CONFIGURE OUTPUT ${text}.inc CONTENT "R\"embedded(@content@)embedded\"\n" @ONLY)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(Main|TensorcOpt)\\.cpp$")
add_library(TensorcCli STATIC ${sources})
tensorc_target(TensorcCli TensorcAbi TensorcEmit TensorcOnnx TensorcOpenVino TensorcPipeline
               LibArchive::LibArchive ${logging} CLI11::CLI11 ${CMAKE_DL_LIBS})
# A yardstick must be at full speed in every kind of build.
set_source_files_properties(Execute/Peak.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=fast;-fno-sanitize=all" SKIP_PRECOMPILE_HEADERS ON)

add_executable(tensorc Main.cpp)
tensorc_target(tensorc TensorcCli)
tensorc_link_for_shipping(tensorc)

add_executable(tensorc-opt TensorcOpt.cpp)
tensorc_target(tensorc-opt TensorcPipeline)
tensorc_link_for_shipping(tensorc-opt)
