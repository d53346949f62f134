/* The steps of a module that has been placed on a device. They are C, as any target's are, and call
 * the launchers of CUDA kernels. */
#ifndef CODEGEN_CUDA_STEPS_H
#define CODEGEN_CUDA_STEPS_H

#include "codegen/c/steps.h"

Steps device_steps_generate(Module *module);

#endif
