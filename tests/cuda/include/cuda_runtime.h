/* What nvcc gives a .cu file, in plain C++: the qualifiers, the built-in variables, barriers,
 * shuffles, atomics and the launch. One block runs at a time, so shared memory is static. */
#ifndef STAND_IN_CUDA_RUNTIME_H
#define STAND_IN_CUDA_RUNTIME_H

#include <cuda_runtime_api.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define __global__
#define __device__
#define __host__
#define __shared__ static
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)

/* The oldest compute capability that the code was compiled for. */
#ifndef STAND_IN_COMPILED_FOR
#define STAND_IN_COMPILED_FOR 0
#endif

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned first = 1, unsigned second = 1, unsigned third = 1)
        : x(first), y(second), z(third) {
    }
};

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

struct cudaLaunchConfig_t {
    dim3 gridDim;
    dim3 blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
};

void __syncthreads();

namespace stand_in {

/* A kernel with its arguments. */
struct Kernel {
    virtual ~Kernel() = default;
    virtual void run_thread() const = 0;
};

/* Takes the kernel over. */
cudaError_t launch(const cudaLaunchConfig_t &config, int compiled_for, Kernel *kernel);
/* Ends the process unless the device can reach the address. */
void expect_device_pointer(const void *pointer);
uint64_t exchange_in_warp(unsigned mask, uint64_t bits, int lane_mask);

template <typename Value> void inspect(const Value &) {
}

template <typename Item> void inspect(Item *const &pointer) {
    expect_device_pointer(pointer);
}

template <typename Call> struct BoundKernel final : Kernel {
    Call call;
    explicit BoundKernel(Call given) : call(given) {
    }
    void run_thread() const override {
        call();
    }
};

template <typename... Parameters>
Kernel *bind(void (*kernel)(Parameters...), Parameters... arguments) {
    static_assert((sizeof(Parameters) + ... + 0) <= 32764, "too many bytes of parameters");
    (inspect(arguments), ...);
    const auto call = [=] { kernel(arguments...); };
    return new BoundKernel<decltype(call)>(call);
}

} // namespace stand_in

template <typename... Parameters, typename... Arguments>
static cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config,
                                      void (*kernel)(Parameters...), Arguments &&...arguments) {
    return stand_in::launch(*config, STAND_IN_COMPILED_FOR,
                            stand_in::bind<Parameters...>(kernel, arguments...));
}

template <typename Value> Value __shfl_xor_sync(unsigned mask, Value value, int lane_mask) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = stand_in::exchange_in_warp(mask, bits, lane_mask);
    memcpy(&value, &bits, sizeof value);
    return value;
}

inline unsigned long long atomicMax(unsigned long long *target, unsigned long long value) {
    const unsigned long long old = *target;
    *target = value > old ? value : old;
    return old;
}

#endif
