/* A convolution is the product of its patches, [positions, taps x channels], with its weights.
 *
 * Usually the patches are never stored: a block gathers a slab of them into shared memory, beside
 * a slab of weights, and each thread sums a small tile in registers. Where that would leave most of
 * the GPU idle, as in the last layers of a classifier, they are written out for cuBLAS, which can
 * also split the depth.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_conv2d.h"

#include "kernels/cuda/cuda_loops.cuh"
#include "runtime/cuda/device_blas.h"

constexpr int TILE_ROWS = 128;
constexpr int SLAB = 16;    /* of the depth */
constexpr int OWN_ROWS = 8; /* of a thread */
constexpr int THREAD_COLUMNS = 16;
constexpr int64_t MOST_PATCH_FLOATS = 1 << 25;

PDRT_DEVICE float finish(const pdrt_cuda_epilogue &epilogue, float sum, int64_t column,
                         int64_t place) {
    sum = epilogue.bias ? sum + epilogue.bias[column] : sum;
    sum = epilogue.residual ? sum + epilogue.residual[place] : sum;
    sum = pdrt_minf(pdrt_maxf(sum, epilogue.low), epilogue.high);
    return epilogue.hard_swish ? sum * pdrt_minf(pdrt_maxf(sum + 3, 0), 6) * (1.0f / 6) : sum;
}

namespace {

/* A pixel, or the step from a patch's first pixel to one of its taps; and its offset. */
struct spot {
    int64_t y;
    int64_t x;
    int64_t offset;
};

} // namespace

PDRT_DEVICE spot corner_of(const pdrt_cuda_conv2d_shape &shape, uint64_t row) {
    const int64_t x = pdrt_peel(row, shape.output[1]) * shape.stride[1] - shape.padding[1];
    const int64_t y = pdrt_peel(row, shape.output[0]) * shape.stride[0] - shape.padding[0];
    const int64_t pixel = ((int64_t)row * shape.image[0] + y) * shape.image[1] + x;
    return {y, x, pixel * shape.groups * shape.channels};
}

PDRT_DEVICE spot tap_of(const pdrt_cuda_conv2d_shape &shape, uint64_t depth) {
    const int64_t channel = pdrt_peel(depth, shape.channels);
    const int64_t x = pdrt_peel(depth, shape.kernel_size[1]) * shape.dilation[1];
    const int64_t y = (int64_t)depth * shape.dilation[0];
    return {y, x, (y * shape.image[1] + x) * shape.groups * shape.channels + channel};
}

PDRT_DEVICE float pixel_at(const pdrt_cuda_conv2d_shape &shape, const float *input,
                           const spot &corner, const spot &tap) {
    const bool is_inside = (uint64_t)(corner.y + tap.y) < (uint64_t)shape.image[0] &&
                           (uint64_t)(corner.x + tap.x) < (uint64_t)shape.image[1];
    return is_inside ? input[corner.offset + tap.offset] : 0;
}

/* A tile has 16 x OWN_COLUMNS filters of one group. */
template <int OWN_COLUMNS>
PDRT_HEAVY_KERNEL convolve(pdrt_work work, pdrt_cuda_conv2d_shape shape,
                           const float *__restrict__ input, const float *__restrict__ weights,
                           float *__restrict__ output, pdrt_cuda_epilogue epilogue) {
    constexpr int TILE_COLUMNS = THREAD_COLUMNS * OWN_COLUMNS;
    __shared__ spot corners[TILE_ROWS];
    /* The padding spreads the stores of a warp, which run along the depth, over the banks. */
    __shared__ __align__(16) float patches[SLAB][TILE_ROWS + 4];
    __shared__ __align__(16) float filters[SLAB][TILE_COLUMNS];
    const int64_t rows = shape.batch * shape.output[0] * shape.output[1];
    const int64_t depth = shape.kernel_size[0] * shape.kernel_size[1] * shape.channels;
    const int64_t width = shape.groups * shape.filters;
    const int across = threadIdx.x % THREAD_COLUMNS;
    const int down = threadIdx.x / THREAD_COLUMNS;
    PDRT_EACH_BLOCK(tile, work) {
        uint64_t rest = (uint64_t)tile;
        const int64_t first_filter =
            pdrt_peel(rest, (shape.filters - 1) / TILE_COLUMNS + 1) * TILE_COLUMNS;
        const int64_t group = pdrt_peel(rest, shape.groups);
        const int64_t first_row = (int64_t)rest * TILE_ROWS;
        const int64_t first_column = group * shape.filters + first_filter;
        __syncthreads();
        if (threadIdx.x < TILE_ROWS) {
            corners[threadIdx.x] = corner_of(shape, pdrt_min(first_row + threadIdx.x, rows - 1));
            corners[threadIdx.x].offset += group * shape.channels;
        }
        float sums[OWN_ROWS][OWN_COLUMNS] = {};
        for (int64_t start = 0; start < depth; start += SLAB) {
            __syncthreads();
            const spot tap = tap_of(shape, start + across);
#pragma unroll
            for (int r = 0; r < OWN_ROWS; r++) {
                const int row = r * (TILE_ROWS / OWN_ROWS) + down;
                patches[across][row] =
                    start + across < depth ? pixel_at(shape, input, corners[row], tap) : 0;
            }
#pragma unroll
            for (int c = 0; c < OWN_COLUMNS; c++) {
                const int column = c * THREAD_COLUMNS + across;
                filters[down][column] =
                    start + down < depth && first_filter + column < shape.filters
                        ? weights[(start + down) * width + first_column + column]
                        : 0;
            }
            __syncthreads();
#pragma unroll 4
            for (int k = 0; k < SLAB; k++) {
#pragma unroll
                for (int r = 0; r < OWN_ROWS; r++) {
#pragma unroll
                    for (int c = 0; c < OWN_COLUMNS; c++) {
                        sums[r][c] +=
                            patches[k][down * OWN_ROWS + r] * filters[k][across * OWN_COLUMNS + c];
                    }
                }
            }
        }
#pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) {
            const int64_t row = first_row + down * OWN_ROWS + r;
#pragma unroll
            for (int c = 0; c < OWN_COLUMNS; c++) {
                const int64_t column = first_column + across * OWN_COLUMNS + c;
                if (row < rows && first_filter + across * OWN_COLUMNS + c < shape.filters) {
                    output[row * width + column] =
                        finish(epilogue, sums[r][c], column, row * width + column);
                }
            }
        }
    }
}

PDRT_KERNEL write_patches(pdrt_work work, pdrt_cuda_conv2d_shape shape, const float *input,
                          float *patches) {
    PDRT_EACH_POINT(uint32_t, point, work) {
        uint32_t row = point;
        const int64_t depth =
            pdrt_peel(row, shape.kernel_size[0] * shape.kernel_size[1] * shape.channels);
        patches[point] = pixel_at(shape, input, corner_of(shape, row), tap_of(shape, depth));
    }
}

PDRT_KERNEL finish_all(pdrt_work work, int64_t width, float *output, pdrt_cuda_epilogue epilogue) {
    PDRT_EACH_POINT(uint64_t, place, work) {
        output[place] = finish(epilogue, output[place], place % (uint64_t)width, place);
    }
}

static pdrt_status convolve_by_blas(pdrt_context *context, const pdrt_cuda_conv2d_shape &shape,
                                    int64_t rows, int64_t depth, const float *input,
                                    const float *weights, float *output,
                                    const pdrt_cuda_epilogue &epilogue) {
    void *memory = NULL;
    PDRT_TRY(pdrt_cuda_workspace(context, rows * depth * (int64_t)sizeof(float), &memory));
    float *patches = (float *)memory;
    PDRT_TRY(pdrt_launch_points(context, write_patches, rows * depth, shape, input, patches));
    const pdrt_cuda_product product = {1,
                                       rows,
                                       depth,
                                       shape.filters,
                                       {patches, 0, depth, 0},
                                       {weights, 0, shape.filters, 0},
                                       output,
                                       shape.filters,
                                       0};
    PDRT_TRY(pdrt_cuda_multiply(context, &product));
    return pdrt_launch_points(context, finish_all, rows * shape.filters, shape.filters, output,
                              epilogue);
}

pdrt_status pdrt_cuda_conv2d(pdrt_context *context, const pdrt_cuda_conv2d_shape *shape,
                             const float *input, const float *weights, float *output,
                             const pdrt_cuda_epilogue *epilogue) {
    const int64_t rows = shape->batch * shape->output[0] * shape->output[1];
    const int64_t depth = shape->kernel_size[0] * shape->kernel_size[1] * shape->channels;
    const int64_t width = shape->groups * shape->filters;
    const int64_t pixels = shape->batch * shape->image[0] * shape->image[1];
    if (rows == 0 || width == 0) {
        return PDRT_OK;
    }
    pdrt_account(context, 2 * rows * depth * width,
                 (pixels * shape->groups * shape->channels + (depth + rows) * width) *
                     (int64_t)sizeof(float));
    const bool is_narrow = shape->filters <= 2 * THREAD_COLUMNS;
    const int64_t tile_columns = (is_narrow ? 2 : 4) * THREAD_COLUMNS;
    const int64_t tiles =
        ((rows - 1) / TILE_ROWS + 1) * shape->groups * ((shape->filters - 1) / tile_columns + 1);
    if (tiles < pdrt_cuda_queue_of(context)->processors && shape->groups == 1 && depth > 8 * SLAB &&
        depth <= MOST_PATCH_FLOATS / rows) {
        return convolve_by_blas(context, *shape, rows, depth, input, weights, output, *epilogue);
    }
    return pdrt_launch_blocks(context, is_narrow ? convolve<2> : convolve<4>, tiles, *shape, input,
                              weights, output, *epilogue);
}
