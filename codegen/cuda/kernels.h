/* The CUDA kernels that nests become, each with a C function that launches it. */
#ifndef CODEGEN_CUDA_KERNELS_H
#define CODEGEN_CUDA_KERNELS_H

#include "codegen/c/loops.h"

typedef struct DeviceKernels {
    LoopFunctions functions;
    Text prototypes;
} DeviceKernels;

/* How to call a launcher. It takes the context, `points`, `terms` unless that is NULL, the body's
 * parameters, and then the result. */
typedef struct DeviceKernel {
    const char *launcher;
    const Body *body;
    const Dim *points;
    const Dim *terms;
} DeviceKernel;

/* Under `is_epilogue`, the nest updates a matrix, as it does on a call. */
DeviceKernel device_kernel(DeviceKernels *kernels, const FlatNest *flat, bool is_epilogue,
                           const char *hint);

/* The two files, written as shipped ones are. */
const char *device_kernels_header(const DeviceKernels *kernels);
const char *device_kernels_source(const DeviceKernels *kernels);

#endif
