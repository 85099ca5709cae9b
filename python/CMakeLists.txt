# Assembles the package in build/python/tensorc, from links to its sources and to the command.

find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
set(package ${PROJECT_BINARY_DIR}/python/tensorc)

add_library(TensorcPython MODULE interrupt.c native.c values.c)
set_target_properties(TensorcPython PROPERTIES
  C_VISIBILITY_PRESET hidden OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(TensorcPython PRIVATE
  Py_LIMITED_API=0x030A0000 TENSORC_VERSION="${PROJECT_VERSION}")
target_compile_options(TensorcPython PRIVATE -Wall -Wextra -Wno-unused-parameter)
target_link_libraries(TensorcPython PRIVATE TensorcAbi Python3::Module Python3::NumPy ${CMAKE_DL_LIBS})

file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tensorc ${package}/bin/tensorc SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS tensorc/*.py tensorc/*.pyi tensorc/py.typed)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
