# What `cmake --install`, CPack and pip install.
if(SKBUILD) # a wheel has the same files, which pip puts under the environment's prefix
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
  set(CMAKE_INSTALL_DATAROOTDIR ${SKBUILD_DATA_DIR}/share)
endif()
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
if(SKBUILD)
  set(program_from_here ../../../bin/pdcc)
else()
  file(RELATIVE_PATH program_from_here
    ${CMAKE_INSTALL_FULL_DATADIR}/cmake/pdcc ${CMAKE_INSTALL_FULL_BINDIR}/pdcc)
endif()
set(module_directory "\${CMAKE_CURRENT_LIST_DIR}")
configure_file(cmake/pdccConfig.cmake.in install/pdccConfig.cmake @ONLY)

install(TARGETS pdcc)
install(FILES cmake/add_model.cmake ${PROJECT_BINARY_DIR}/pdccConfigVersion.cmake
  ${PROJECT_BINARY_DIR}/install/pdccConfig.cmake DESTINATION ${package_directory})
install(FILES packaging/completion.bash RENAME pdcc
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(NOT CMAKE_CROSSCOMPILING) # writing the page takes a pdcc that runs here
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${CMAKE_COMMAND}\"
    \"-DPDCC=$<TARGET_FILE:pdcc>\" \"-DREFERENCE=${PROJECT_SOURCE_DIR}/docs/cli.md\"
    \"-DOUTPUT=${PROJECT_BINARY_DIR}/pdcc.1\" -P \"${PROJECT_SOURCE_DIR}/packaging/manual.cmake\")")
  install(FILES ${PROJECT_BINARY_DIR}/pdcc.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pdcc project" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "ahead-of-time compiler for PaddlePaddle models")
set(CPACK_PACKAGE_DESCRIPTION "pdcc compiles a saved PaddlePaddle model into a native program, a
library or C sources, which need no Paddle, Python or protobuf.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang | gcc | c-compiler, libc6-dev | libc-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, libopenblas-dev")
include(CPack)
