/* A context's cuBLAS handle. cuBLAS is column-major, so it computes the product's transpose.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/cuda/device_blas.h"

#include "runtime/core/message.h"
#include "runtime/cuda/device_context.h"

#include <cublas_v2.h>

/* What NVIDIA recommends for Hopper. Without one of ours, cuBLAS would allocate within graphs. */
enum { WORKSPACE_BYTES = 32 << 20 };

static pdrt_status check(pdrt_context *context, cublasStatus_t result) {
    if (result == CUBLAS_STATUS_SUCCESS) {
        return PDRT_OK;
    }
    if (result == CUBLAS_STATUS_ALLOC_FAILED) {
        return pdrt_fail(context, PDRT_OUT_OF_MEMORY, "the GPU is out of memory (for cuBLAS)",
                         NULL);
    }
    pdrt_fail(context, PDRT_SYSTEM_ERROR, "cuBLAS error {}: ", PDRT_NUMBERS(result));
    pdrt_error_add(context->error, cublasGetStatusString(result), NULL);
    return PDRT_SYSTEM_ERROR;
}

static void destroy(void *handle) {
    (void)cublasDestroy(handle);
}

static pdrt_status prepare(pdrt_context *context) {
    pdrt_device_context *device = context->device;
    if (!device->blas) {
        cublasHandle_t handle = NULL;
        PDRT_TRY(check(context, cublasCreate(&handle)));
        device->blas = handle;
        device->destroy_blas = destroy;
    }
    PDRT_TRY(pdrt_cuda_grow(context, &device->blas_workspace, WORKSPACE_BYTES, 0));
    /* Setting the stream forgets the workspace. */
    PDRT_TRY(check(context, cublasSetStream(device->blas, device->queue.stream)));
    return check(context,
                 cublasSetWorkspace(device->blas, device->blas_workspace.data, WORKSPACE_BYTES));
}

static cublasOperation_t form_of(const pdrt_cuda_matrices *matrices) {
    return matrices->is_turned ? CUBLAS_OP_T : CUBLAS_OP_N;
}

pdrt_status pdrt_cuda_multiply(pdrt_context *context, const pdrt_cuda_product *product) {
    static const float one = 1;
    static const float zero = 0;
    const pdrt_cuda_matrices *left = &product->left;
    const pdrt_cuda_matrices *right = &product->right;
    if (context->device->queue.replays) {
        return PDRT_OK;
    }
    PDRT_TRY(prepare(context));
    cublasHandle_t handle = context->device->blas;
    const cublasStatus_t result =
        product->batch == 1
            ? cublasSgemm_64(handle, form_of(right), form_of(left), product->columns, product->rows,
                             product->depth, &one, right->data, right->leading, left->data,
                             left->leading, &zero, product->output, product->output_leading)
            : cublasSgemmStridedBatched_64(
                  handle, form_of(right), form_of(left), product->columns, product->rows,
                  product->depth, &one, right->data, right->leading, right->batch_stride,
                  left->data, left->leading, left->batch_stride, &zero, product->output,
                  product->output_leading, product->output_batch_stride, product->batch);
    PDRT_TRY(check(context, result));
    return pdrt_cuda_queued(context, cudaSuccess);
}
