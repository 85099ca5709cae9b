# Run by `cmake --install --component Bundle`. Copies the shared libraries that `command` loads, with
# their licences, so that the installation works on a machine that has none of them.

set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
set(licences "${prefix}/share/doc/tensorc/third-party")
file(MAKE_DIRECTORY "${prefix}/lib" "${licences}")

function(copy_licence file)
  # With a merged /usr, the package manager knows a file by only one of its two paths.
  string(REGEX REPLACE "^/usr" "" alias "${file}")
  execute_process(COMMAND dpkg-query --search "${file}" "${alias}" OUTPUT_VARIABLE owner ERROR_QUIET)
  if(NOT owner MATCHES "^([^:]+):")
    message(FATAL_ERROR "No Debian package owns ${file}, so its licence is unknown.")
  endif()
  file(COPY_FILE /usr/share/doc/${CMAKE_MATCH_1}/copyright "${licences}/${CMAKE_MATCH_1}.txt")
endfunction()

execute_process(COMMAND ldd "${command}" OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "lib[^ \t\n]+ => [^ \n]+" libraries "${listing}")
list(FILTER libraries EXCLUDE REGEX "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
foreach(library IN LISTS libraries)
  string(REGEX MATCH "(.+) => (.+)" library "${library}")
  file(REAL_PATH "${CMAKE_MATCH_2}" file)
  file(COPY_FILE "${file}" "${prefix}/lib/${CMAKE_MATCH_1}")
  copy_licence("${file}")
endforeach()

# What is linked statically, and the full texts that Debian's notices refer to.
foreach(file IN LISTS static_parts)
  file(REAL_PATH "${file}" file)
  copy_licence("${file}")
endforeach()
file(GLOB onnx_licence "${onnx_root}/onnx-*.dist-info/licenses/*")
file(COPY ${onnx_licence} DESTINATION "${licences}/onnx")
file(GLOB texts /usr/share/common-licenses/*[0-9])
file(COPY ${texts} DESTINATION "${licences}/common-licenses")
