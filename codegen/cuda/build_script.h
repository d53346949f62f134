/* What CUDA adds to the output's CMakeLists.txt. */
#ifndef CODEGEN_CUDA_BUILD_SCRIPT_H
#define CODEGEN_CUDA_BUILD_SCRIPT_H

#include "codegen/package.h"
#include "support/text.h"

/* Appends the lines that give the library its kernels. */
void device_build_script(Text *text, const Package *package);

#endif
