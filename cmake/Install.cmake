# What `cmake --install` writes. The components are Command, Python and Tools.

include(CMakePackageConfigHelpers)

# The old kind of search path, unlike the new, also serves the libraries that ours load.
set_target_properties(tensorc tensorc-opt PROPERTIES INSTALL_RPATH $ORIGIN/../lib/tensorc)
target_link_options(tensorc PRIVATE LINKER:--disable-new-dtags)
target_link_options(tensorc-opt PRIVATE LINKER:--disable-new-dtags)
install(TARGETS tensorc DESTINATION bin COMPONENT Command)
install(TARGETS tensorc-opt DESTINATION bin COMPONENT Tools)

# These stand in the build folder as they do when installed, so that either serves as a prefix.
set(package lib/cmake/tensorc)
configure_file(cmake/package/tensorcConfig.cmake ${package}/tensorcConfig.cmake COPYONLY)
configure_file(runtime/include/tensorc/tensorc.h include/tensorc/tensorc.h COPYONLY)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/${package}/tensorcConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(DIRECTORY ${PROJECT_BINARY_DIR}/${package} DESTINATION lib/cmake COMPONENT Command)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include DESTINATION . COMPONENT Command)
install(FILES LICENSE DESTINATION share/doc/tensorc COMPONENT Command)
install(DIRECTORY docs/ DESTINATION share/doc/tensorc COMPONENT Tools)

install(TARGETS TensorcPython DESTINATION lib/python/tensorc COMPONENT Python)
install(DIRECTORY python/tensorc DESTINATION lib/python COMPONENT Python
        PATTERN __pycache__ EXCLUDE)

if(TENSORC_TOOLCHAIN)
  install(CODE "
    set(command \"$<TARGET_FILE:tensorc>\")
    set(toolchain \"${TENSORC_TOOLCHAIN}\")
    set(onnx_root \"${onnx_root}\")
    include(\"${PROJECT_SOURCE_DIR}/cmake/package/Bundle.cmake\")"
    COMPONENT Command)
else()
  set_target_properties(tensorc tensorc-opt PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
