# tensorc's CMake package: the targets tensorc::tensorc (the command) and tensorc::headers, and
#
#   tensorc_add_model(TARGET MODEL [STATIC | SHARED] [NAME name] [DEPENDS file...] [FLAGS flag...])
#
# which makes a library of MODEL. What links to it can include NAME.h; NAME defaults to TARGET.

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "tensorc's package needs CMake 3.20 or later")
endif()

if(NOT TARGET tensorc::tensorc)
  get_filename_component(_tensorc_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_executable(tensorc::tensorc IMPORTED)
  set_target_properties(tensorc::tensorc PROPERTIES IMPORTED_LOCATION "${_tensorc_prefix}/bin/tensorc")
  add_library(tensorc::headers INTERFACE IMPORTED)
  target_include_directories(tensorc::headers INTERFACE "${_tensorc_prefix}/include")
  unset(_tensorc_prefix)
endif()

function(tensorc_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 arg "STATIC;SHARED" NAME "DEPENDS;FLAGS")
  if(NOT arg_NAME)
    set(arg_NAME ${target})
  endif()
  set(flags ${arg_UNPARSED_ARGUMENTS} ${arg_FLAGS})
  if(CMAKE_CROSSCOMPILING AND NOT flags MATCHES "--target")
    list(APPEND flags --target ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
  endif()

  # Exporters put weights beside the model under these names.
  cmake_path(ABSOLUTE_PATH model NORMALIZE)
  cmake_path(REMOVE_EXTENSION model LAST_ONLY OUTPUT_VARIABLE stem)
  file(GLOB weights CONFIGURE_DEPENDS "${model}.data*" "${model}_data*" "${stem}.data" "${stem}.bin")

  set(directory "${CMAKE_CURRENT_BINARY_DIR}/${target}.tensorc")
  set(header "${directory}/${arg_NAME}.h")
  if(arg_SHARED)
    set(output "${directory}/lib${target}.so")
  else()
    set(output "${directory}/${target}.o")
  endif()
  file(MAKE_DIRECTORY "${directory}")
  add_custom_command(
    OUTPUT "${output}" "${header}"
    COMMAND tensorc::tensorc compile "${model}" -o "${output}" --name ${arg_NAME} ${flags}
    DEPENDS tensorc::tensorc "${model}" ${weights} ${arg_DEPENDS}
    COMMENT "Compiling the model ${model}"
    VERBATIM)

  if(arg_SHARED)
    add_custom_target(${target}_compile ALL DEPENDS "${output}")
    add_library(${target} SHARED IMPORTED GLOBAL)
    set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${output}" IMPORTED_NO_SONAME ON)
    add_dependencies(${target} ${target}_compile)
  else()
    add_library(${target} STATIC "${output}" "${header}")
    get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
    list(FILTER languages INCLUDE REGEX "^C(XX)?$")
    list(POP_FRONT languages language)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE "${language}")
    target_link_libraries(${target} INTERFACE m pthread)
  endif()
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${directory}>")
endfunction()
