/* Shows the host each result of a training step that is being replayed.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/cuda/device_watch.h"

#include "runtime/core/describe.h"
#include "runtime/cuda/device_context.h"
#include "runtime/train/state.h"

pdrt_status pdrt_cuda_watch(pdrt_context *context, const void *reals, int64_t count,
                            pdrt_element element) {
    if (!context->culprits || context->culprits->of_nan >= 0) {
        return PDRT_OK;
    }
    const int64_t bytes = count * pdrt_element_bytes(element);
    void *copy = NULL;
    PDRT_TRY(pdrt_workspace(context, bytes, &copy));
    PDRT_TRY(pdrt_cuda_download(context, copy, reals, bytes));
    PDRT_TRY(pdrt_cuda_synchronize(context));
    pdrt_watch(context, copy, count, element);
    return PDRT_OK;
}
