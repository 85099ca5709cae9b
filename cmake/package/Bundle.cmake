# Run by `cmake --install`. Copies the toolchain's shared libraries that `command` loads, and the
# licences of all that is shipped, so that the installation works on a machine that has none of them.

set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
file(MAKE_DIRECTORY "${prefix}/lib/tensorc")

# What is linked statically, or has only headers.
set(packages cli11 eigen fmt lld llvmdev mlir onnxruntime-cpp spdlog wasi-libc.txt)

execute_process(COMMAND ldd "${command}" OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "lib[^ \t\n]+ => [^(\n]+ " libraries "${listing}")
list(FILTER libraries EXCLUDE REGEX "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
foreach(library IN LISTS libraries)
  string(REGEX MATCH "(.+) => (.+) " library "${library}")
  file(REAL_PATH "${CMAKE_MATCH_2}" file)
  file(COPY_FILE "${file}" "${prefix}/lib/tensorc/${CMAKE_MATCH_1}")
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${toolchain}")
  execute_process(COMMAND grep -rlF "\"${file}\"" WORKING_DIRECTORY "${toolchain}/conda-meta"
                  OUTPUT_VARIABLE record COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "-[^-]+-[^-]+$" "" package "${record}") # NAME-VERSION-BUILD.json
  list(APPEND packages ${package})
endforeach()

set(licences "${prefix}/share/doc/tensorc/third-party")
list(TRANSFORM packages PREPEND "${toolchain}/licences/")
file(COPY ${packages} DESTINATION "${licences}")
file(GLOB onnx_licence "${onnx_root}/onnx-*.dist-info/licenses/*")
file(COPY ${onnx_licence} DESTINATION "${licences}/onnx")
