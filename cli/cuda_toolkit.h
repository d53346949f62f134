/* Finding the CUDA toolkit, and the flags that compile and link with it. */
#ifndef CLI_CUDA_TOOLKIT_H
#define CLI_CUDA_TOOLKIT_H

#include "codegen/package.h"

typedef struct CudaToolkit {
    Strings compiler; /* nvcc's path, our flags, then the user's; empty for other targets */
    const char *root; /* with include/ and the libraries; NULL if those are the system's own */
} CudaToolkit;

/* The numbers in a list such as "sm_80,sm_90", rising and distinct. NULL gives the default. */
Integers cuda_architectures(Context *context, const char *list);

/* Uses $CUDACXX, or else nvcc, with $CUDAFLAGS. */
CudaToolkit cuda_toolkit_find(Context *context, Integers architectures);

/* Each appends to a command of the C compiler's. */
void cuda_add_include_flags(Context *context, const CudaToolkit *toolkit, Strings *command);
void cuda_add_libraries(const CudaToolkit *toolkit, const Package *package, Strings *command);

#endif
