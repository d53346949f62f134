# What `cmake --install`, CPack and pip install.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_DATADIR}/cmake/pdcc)

# pdcc runs on the machine that builds, so it suits a project for any architecture.
write_basic_package_version_file(${PROJECT_BINARY_DIR}/pdccConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

# One configuration serves the build directory, and another any prefix.
set(program_from_here pdcc)
set(module_directory ${CMAKE_CURRENT_LIST_DIR})
configure_file(cmake/pdccConfig.cmake.in pdccConfig.cmake @ONLY)
file(RELATIVE_PATH program_from_here
  ${CMAKE_INSTALL_FULL_DATADIR}/cmake/pdcc ${CMAKE_INSTALL_FULL_BINDIR}/pdcc)
set(module_directory "\${CMAKE_CURRENT_LIST_DIR}")
configure_file(cmake/pdccConfig.cmake.in install/pdccConfig.cmake @ONLY)

install(TARGETS pdcc)
install(FILES cmake/add_model.cmake ${PROJECT_BINARY_DIR}/pdccConfigVersion.cmake
  ${PROJECT_BINARY_DIR}/install/pdccConfig.cmake DESTINATION ${package_directory})
