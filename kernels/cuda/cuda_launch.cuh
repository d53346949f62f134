/* The one place where kernels are launched, and how their threads find their work.
 *
 * A kernel's first parameter is a pdrt_work. It must loop over its share with PDRT_EACH_POINT,
 * PDRT_EACH_BLOCK or PDRT_EACH_CREW, so any amount of work fits a grid of bounded size. Those also
 * keep it idle once a check has failed. No work means no launch.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CUDA_LAUNCH_CUH
#define PDRT_CUDA_LAUNCH_CUH

#include "runtime/cuda/device.h"

#include <cuda_runtime.h>

#ifndef PDRT_MOST_BLOCKS
#define PDRT_MOST_BLOCKS (1 << 20)
#endif

constexpr int PDRT_BLOCK = 256; /* threads, in every kernel */
constexpr int PDRT_WARP = 32;

#define PDRT_KERNEL static __global__ void __launch_bounds__(PDRT_BLOCK)
/* It may take 128 registers for each thread, where ptxas would spill to fit in more blocks. */
#define PDRT_HEAVY_KERNEL static __global__ void __launch_bounds__(PDRT_BLOCK, 2)
#define PDRT_DEVICE static __device__ __forceinline__

struct pdrt_work {
    pdrt_cuda_fault *fault;
    int64_t count;
    int crew_size;  /* the threads that share a point: a power of two */
    int member_gap; /* how far apart they are in the block: another */
};

PDRT_DEVICE int64_t pdrt_open_count(const pdrt_work &work) {
    return work.fault->raised ? 0 : work.count;
}

/* A thread for each point. `Index` may be uint32_t, which divides faster, for up to 2^31. */
#define PDRT_EACH_POINT(Index, point, work)                                                        \
    for (Index point = blockIdx.x * PDRT_BLOCK + threadIdx.x,                                      \
               point##_end = (Index)pdrt_open_count(work);                                         \
         point < point##_end; point += gridDim.x * PDRT_BLOCK)

/* A block for each item. */
#define PDRT_EACH_BLOCK(item, work)                                                                \
    for (int64_t item = blockIdx.x, item##_end = pdrt_open_count(work); item < item##_end;         \
         item += gridDim.x)

/* The threads that reduce for one point together. All crews of a block take as many turns, as they
 * share its barriers: those left over repeat the last point, and none of their members leads. */
struct pdrt_crew {
    int size;
    int gap;
    int member;
    int slot;      /* among the block's crews */
    int64_t first; /* the point of slot 0 */
    int64_t count;

    __device__ explicit pdrt_crew(const pdrt_work &work)
        : size(work.crew_size), gap(work.member_gap), member((int)threadIdx.x / gap & (size - 1)),
          slot(gap == 1 ? (int)threadIdx.x / size : (int)threadIdx.x & (gap - 1)),
          first((int64_t)blockIdx.x * (PDRT_BLOCK / size)), count(pdrt_open_count(work)) {
    }
    __device__ int64_t point() const {
        return first + slot < count ? first + slot : count - 1;
    }
    __device__ bool has_point() const {
        return first + slot < count;
    }
    __device__ bool leads() const {
        return member == 0 && has_point();
    }

    /* Gives every member the combination of all their values, in an order that is always the same.
     * The whole block must call it. */
    template <typename Value, typename Combine>
    __device__ Value combine(Value value, Combine both) const {
        __shared__ Value offered[PDRT_BLOCK];
        for (int distance = gap; distance < gap * size; distance *= 2) {
            if (distance < PDRT_WARP) {
                value = both(value, (Value)__shfl_xor_sync(~0U, value, distance));
                continue;
            }
            __syncthreads();
            offered[threadIdx.x] = value;
            __syncthreads();
            value = both(value, offered[threadIdx.x ^ distance]);
        }
        return value;
    }
};

#define PDRT_EACH_CREW(crew, work)                                                                 \
    for (pdrt_crew crew(work); crew.first < crew.count;                                            \
         crew.first += (int64_t)gridDim.x * (PDRT_BLOCK / crew.size))

/* `work.count` items, of which a block takes `per_block` at a time. */
template <typename... Parameters, typename... Arguments>
static pdrt_status pdrt_launch_work(pdrt_context *context, void (*kernel)(pdrt_work, Parameters...),
                                    pdrt_work work, int per_block, Arguments... arguments) {
    const pdrt_cuda_queue *queue = pdrt_cuda_queue_of(context);
    if (work.count <= 0 || queue->replays) {
        return PDRT_OK;
    }
    const int64_t blocks = (work.count - 1) / per_block + 1;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3((unsigned)(blocks < PDRT_MOST_BLOCKS ? blocks : PDRT_MOST_BLOCKS));
    config.blockDim = dim3(PDRT_BLOCK);
    config.stream = (cudaStream_t)queue->stream;
    work.fault = queue->fault;
    return pdrt_cuda_queued(context, cudaLaunchKernelEx(&config, kernel, work, arguments...));
}

template <typename Kernel, typename... Arguments>
static pdrt_status pdrt_launch_points(pdrt_context *context, Kernel kernel, int64_t points,
                                      Arguments... arguments) {
    return pdrt_launch_work(context, kernel, {NULL, points, 1, 1}, PDRT_BLOCK, arguments...);
}

template <typename Kernel, typename... Arguments>
static pdrt_status pdrt_launch_blocks(pdrt_context *context, Kernel kernel, int64_t items,
                                      Arguments... arguments) {
    return pdrt_launch_work(context, kernel, {NULL, items, PDRT_BLOCK, 1}, 1, arguments...);
}

/* What is adjacent in memory: the terms of one point, or the same term of neighbouring points. */
enum pdrt_grain { PDRT_ALONG_TERMS, PDRT_ALONG_POINTS };

/* Crews are as large as it takes for loads to coalesce and to fill the GPU. They depend on the
 * sizes alone, so that sums round alike on every GPU. */
template <typename Kernel, typename... Arguments>
static pdrt_status pdrt_launch_crews(pdrt_context *context, Kernel kernel, int64_t points,
                                     int64_t terms, pdrt_grain grain, Arguments... arguments) {
    constexpr int ENOUGH_THREADS = 1 << 17;
    constexpr int FEWEST_TERMS = 8; /* for each member */
    int neighbours = 1;
    while (grain == PDRT_ALONG_POINTS && neighbours < PDRT_WARP && neighbours < points) {
        neighbours *= 2;
    }
    int size = 1;
    while (size * neighbours < PDRT_BLOCK && 2 * size * FEWEST_TERMS <= terms &&
           (points < ENOUGH_THREADS / size || (grain == PDRT_ALONG_TERMS && size < PDRT_WARP))) {
        size *= 2;
    }
    const int gap = neighbours > 1 ? PDRT_BLOCK / size : 1;
    return pdrt_launch_work(context, kernel, {NULL, points, size, gap}, PDRT_BLOCK / size,
                            arguments...);
}

#endif
