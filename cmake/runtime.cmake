# The runtime that ships inside the output, built here for the tests and for pdcc's own use.

# A program that links pdcc_runtime defines pdrt_the_program.
file(GLOB runtime_sources CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/runtime/core/*.c ${PROJECT_SOURCE_DIR}/runtime/hosted/*.c)
add_library(pdcc_runtime STATIC ${runtime_sources})
target_link_libraries(pdcc_runtime PUBLIC Threads::Threads m)

# NumPy's array files (runtime/driver/npz.h and npz_writer.h). They need no compiled model.
set(npz_sources driver/failure.c driver/inflate.c driver/npy.c driver/npz.c driver/npz_writer.c
  core/checksum.c core/describe.c core/message.c)
list(TRANSFORM npz_sources PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
add_library(pdcc_npz STATIC ${npz_sources})

# main() of a built program.
file(GLOB driver_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/driver/*.c)
list(REMOVE_ITEM driver_sources ${npz_sources})
add_library(pdcc_driver STATIC ${driver_sources})
target_link_libraries(pdcc_driver PUBLIC pdcc_npz pdcc_runtime)

# What training adds, with the main() of a program built with --train.
file(GLOB train_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/train/*.c)
add_library(pdcc_train STATIC ${train_sources})
target_link_libraries(pdcc_train PUBLIC pdcc_driver ${CMAKE_DL_LIBS})
