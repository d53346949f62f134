/* Puts products in cuBLAS's terms. An operand with no dense axis is copied first.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_matmul.h"

#include "kernels/cuda/cuda_loops.cuh"
#include "runtime/cuda/device_blas.h"

namespace {

struct strided {
    const float *data;
    int64_t extents[4];
    int64_t strides[4];

    /* Whether lines along the axis `inner` are dense, and do not overlap along `outer`. */
    bool has_lines(int outer, int inner) const {
        return (strides[inner] == 1 || extents[inner] == 1) &&
               (strides[outer] >= extents[inner] || extents[outer] == 1);
    }
    int64_t count() const {
        return extents[0] * extents[1] * extents[2] * extents[3];
    }
    int64_t floats_to_copy() const {
        return has_lines(2, 3) || has_lines(3, 2) ? 0 : count();
    }
    /* The matrices along one axis of the batch, at a position along the other. */
    pdrt_cuda_matrices matrices(int axis, int64_t position) const {
        const int is_turned = !has_lines(2, 3);
        const int64_t stride = strides[2 + is_turned];
        const int64_t length = extents[3 - is_turned];
        return {data + position * strides[1 - axis], is_turned, stride > length ? stride : length,
                strides[axis]};
    }
};

} // namespace

PDRT_KERNEL make_dense(pdrt_work work, strided source, float *target) {
    PDRT_EACH_POINT(uint64_t, point, work) {
        uint64_t rest = point;
        int64_t offset = 0;
#pragma unroll
        for (int axis = 3; axis >= 0; axis--) {
            offset += pdrt_peel(rest, source.extents[axis]) * source.strides[axis];
        }
        target[point] = source.data[offset];
    }
}

static pdrt_status copy_awkward(pdrt_context *context, strided (&operands)[2]) {
    const int64_t floats = operands[0].floats_to_copy() + operands[1].floats_to_copy();
    void *memory = NULL;
    if (floats > 0) {
        PDRT_TRY(pdrt_cuda_workspace(context, floats * (int64_t)sizeof(float), &memory));
    }
    float *copy = (float *)memory;
    for (strided &operand : operands) {
        if (operand.floats_to_copy() == 0) {
            continue;
        }
        PDRT_TRY(pdrt_launch_points(context, make_dense, operand.count(), operand, copy));
        operand.data = copy;
        int64_t stride = 1;
        for (int axis = 3; axis >= 0; stride *= operand.extents[axis--]) {
            operand.strides[axis] = stride;
        }
        copy += stride;
    }
    return PDRT_OK;
}

/* Many matrices times the same one are a single taller product. */
static void merge_batch(pdrt_cuda_product *product) {
    if (product->right.batch_stride != 0 || product->left.is_turned) {
        return;
    }
    if (product->rows == 1 && product->left.batch_stride >= product->depth &&
        product->output_batch_stride >= product->columns) {
        product->left.leading = product->left.batch_stride;
        product->output_leading = product->output_batch_stride;
    }
    if (product->left.batch_stride == product->rows * product->left.leading &&
        product->output_batch_stride == product->rows * product->output_leading) {
        product->rows *= product->batch;
        product->batch = 1;
    }
}

pdrt_status pdrt_cuda_matmul(pdrt_context *context, const pdrt_cuda_matmul_shape *shape,
                             const float *left, const float *right, float *output) {
    const int64_t *batch = shape->batch;
    strided operands[2] = {{left, {batch[0], batch[1], shape->rows, shape->depth}, {}},
                           {right, {batch[0], batch[1], shape->depth, shape->columns}, {}}};
    for (int axis = 0; axis < 4; axis++) {
        operands[0].strides[axis] = shape->left_strides[axis];
        operands[1].strides[axis] = shape->right_strides[axis];
    }
    const int64_t count = batch[0] * batch[1] * shape->rows * shape->columns;
    if (count == 0 || shape->depth == 0) {
        return pdrt_cuda_zero(context, output, count * (int64_t)sizeof(float));
    }
    pdrt_account(context, 2 * count * shape->depth,
                 (count + operands[0].count() + shape->depth * shape->columns) *
                     (int64_t)sizeof(float));
    PDRT_TRY(copy_awkward(context, operands));
    const int axis = batch[1] > batch[0]; /* cuBLAS takes the longer, and this loop the other */
    const int64_t *strides = shape->output_strides;
    for (int64_t position = 0; position < batch[1 - axis]; position++) {
        pdrt_cuda_product product = {batch[axis],
                                     shape->rows,
                                     shape->depth,
                                     shape->columns,
                                     operands[0].matrices(axis, position),
                                     operands[1].matrices(axis, position),
                                     output + position * strides[1 - axis],
                                     strides[2] > shape->columns ? strides[2] : shape->columns,
                                     strides[axis]};
        merge_batch(&product);
        PDRT_TRY(pdrt_cuda_multiply(context, &product));
    }
    return PDRT_OK;
}
