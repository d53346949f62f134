/* Does one thing right or wrong, as its argument says, for the stand-in to judge. */
#include <cuda_runtime.h>
#include <stdio.h>

enum { THREADS = 128, WARP = 32 };

static __global__ void sum(const int *items, int *total, bool skips_barrier) {
    __shared__ int of_warps[THREADS / WARP];
    int own = items[threadIdx.x];
    for (int distance = 1; distance < WARP; distance *= 2) {
        own += __shfl_xor_sync(~0U, own, distance);
    }
    of_warps[threadIdx.x / WARP] = own;
    if (skips_barrier && threadIdx.x == 5) {
        return;
    }
    __syncthreads();
    *total = of_warps[0] + of_warps[1] + of_warps[2] + of_warps[3];
}

int main(int, char **arguments) {
    const auto is = [=](const char *name) { return strcmp(arguments[1], name) == 0; };
    int items[THREADS];
    for (int index = 0; index < THREADS; index++) {
        items[index] = index;
    }
    int *on_device = NULL;
    int total = -1;
    cudaMalloc((void **)&on_device, sizeof items);
    cudaMemcpy(on_device, items, sizeof items, cudaMemcpyHostToDevice);
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(is("no_blocks") ? 0 : 1, is("tall_grid") ? 65536 : 1);
    config.blockDim = dim3(is("wide_block") ? 1025 : THREADS);
    const int *source = is("host_pointer") ? items : on_device + is("overrun");
    const cudaError_t error = cudaLaunchKernelEx(&config, sum, source, on_device, is("divergent"));
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return 1;
    }
    cudaMemcpyAsync(&total, on_device, sizeof total, cudaMemcpyDeviceToHost, NULL);
    if (!is("no_wait")) {
        cudaStreamSynchronize(NULL);
    }
    printf("%d\n", is("host_read") ? *on_device : total);
    return 0;
}
