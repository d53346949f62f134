/* The stand-in's devices, errors and settings. */
#include "stand_in.hpp"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

namespace stand_in {

Counts counts;

static std::recursive_mutex mutex;
static thread_local cudaError_t last_error;
static thread_local int current_device;

void misuse(const char *problem) {
    fprintf(stderr, "CUDA stand-in: %s\n", problem);
    _exit(98);
}

long long setting(const char *name, long long usual) {
    const char *text = getenv(name);
    return text && *text ? atoll(text) : usual;
}

Call::Call() : lock(mutex), number(++counts.calls) {
}

bool Call::fails() const {
    static const long long failing = setting("STAND_IN_FAILING_CALL", 0);
    counts.failures |= number == failing;
    return number == failing;
}

cudaError_t record(cudaError_t error) {
    return last_error = error;
}

int use_gpu() {
    counts.touched |= 1U << current_device;
    return current_device;
}

static int device_count() {
    return (int)setting("STAND_IN_GPUS", 2);
}

__attribute__((destructor)) static void report() {
    if (setting("STAND_IN_REPORT", 0)) {
        fprintf(stderr,
                "{\"calls\": %lld, \"launches\": %lld, \"products\": %lld, \"captures\": %lld, "
                "\"graph_launches\": %lld, \"uploads\": %lld, \"downloads\": %lld, "
                "\"synchronisations\": %lld, \"allocations\": %lld, \"live_allocations\": %lld, "
                "\"nccl_groups\": %lld, \"failures\": %lld, \"device\": %d, \"touched\": %u}\n",
                counts.calls, counts.launches, counts.products, counts.captures,
                counts.graph_launches, counts.uploads, counts.downloads, counts.synchronisations,
                counts.allocations, counts.live_allocations, counts.nccl_groups, counts.failures,
                counts.device, counts.touched);
    }
}

} // namespace stand_in

using namespace stand_in;

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaSuccess:
        return "no error";
    case cudaErrorInvalidValue:
        return "invalid argument";
    case cudaErrorMemoryAllocation:
        return "out of memory";
    case cudaErrorInvalidConfiguration:
        return "invalid configuration argument";
    case cudaErrorNoDevice:
        return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice:
        return "invalid device ordinal";
    case cudaErrorNoKernelImageForDevice:
        return "no kernel image is available for execution on the device";
    case cudaErrorStreamCaptureUnsupported:
        return "operation not permitted when stream is capturing";
    default:
        return "unknown error";
    }
}

cudaError_t cudaGetLastError() {
    const cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = device_count();
    return *count > 0 ? cudaSuccess : record(cudaErrorNoDevice);
}

cudaError_t cudaGetDevice(int *device) {
    *device = current_device;
    return device_count() > 0 ? cudaSuccess : record(cudaErrorNoDevice);
}

cudaError_t cudaSetDevice(int device) {
    if (device < 0 || device >= device_count()) {
        return record(device_count() > 0 ? cudaErrorInvalidDevice : cudaErrorNoDevice);
    }
    current_device = device;
    counts.device = use_gpu() > 0 ? device : counts.device;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    const Call call;
    if (call.fails() || device < 0 || device >= device_count()) {
        return record(cudaErrorInvalidDevice);
    }
    const int capability = (int)setting("STAND_IN_CAPABILITY", 90);
    *value = attribute == cudaDevAttrComputeCapabilityMajor   ? capability / 10
             : attribute == cudaDevAttrComputeCapabilityMinor ? capability % 10
                                                              : (int)setting("STAND_IN_SMS", 108);
    return cudaSuccess;
}
