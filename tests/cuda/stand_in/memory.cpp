/* Device memory, which faults when the host touches it, and the copies to and from it. A new
 * allocation is full of NaNs, and ends at a page that nothing may touch. */
#include "stand_in.hpp"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>

namespace stand_in {

enum { ALIGNMENT = 256 };

struct Allocation {
    char *data;
    size_t bytes;
    size_t mapped; /* without the guard */
};

/* By the start of their mappings. They outlive every destructor that might free them. */
static auto &allocations = *new std::map<char *, Allocation>;
static auto &pinned = *new std::map<char *, size_t>;
static size_t allocated_bytes;
static bool memory_is_open;
static struct sigaction earlier_action;

static size_t page_bytes() {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The allocation whose mapping, with its guard, holds the address. */
static const Allocation *allocation_at(const void *address) {
    auto found = allocations.upper_bound((char *)address);
    if (found == allocations.begin()) {
        return nullptr;
    }
    --found;
    return (char *)address < found->first + found->second.mapped + page_bytes() ? &found->second
                                                                                : nullptr;
}

static bool is_pinned(const void *address) {
    auto found = pinned.upper_bound((char *)address);
    return found != pinned.begin() && (--found, (char *)address < found->first + found->second);
}

bool is_device_range(const void *start, size_t bytes) {
    const Allocation *allocation = allocation_at(start);
    return allocation && (const char *)start >= allocation->data &&
           (size_t)((const char *)start - allocation->data) + bytes <= allocation->bytes;
}

void expect_device_pointer(const void *pointer) {
    const Call call;
    counts.calls--;
    if (pointer && !allocation_at(pointer) && !is_pinned(pointer)) {
        misuse("a kernel was given a pointer to the host's memory");
    }
}

void open_device_memory(bool is_open) {
    memory_is_open = is_open;
    for (const auto &[start, allocation] : allocations) {
        mprotect(start, allocation.mapped, is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
    }
}

/* Any other fault recurs under the handler that was there before. */
static void explain_fault(int, siginfo_t *fault, void *) {
    if (allocation_at(fault->si_addr)) {
        misuse(memory_is_open ? "the device went past the end of an allocation"
                              : "the host touched device memory");
    }
    sigaction(SIGSEGV, &earlier_action, nullptr);
}

static void catch_faults() {
    struct sigaction action = {};
    action.sa_sigaction = explain_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &earlier_action);
}

static size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

static cudaError_t check_copy(const void *target, size_t target_bytes, const void *source,
                              size_t source_bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    const bool to_device = allocation_at(target) != nullptr;
    const bool from_device = allocation_at(source) != nullptr;
    if (!target || !source || (to_device && !is_device_range(target, target_bytes)) ||
        (from_device && !is_device_range(source, source_bytes)) ||
        (kind != cudaMemcpyDefault && (to_device != (kind != cudaMemcpyDeviceToHost) ||
                                       from_device != (kind != cudaMemcpyHostToDevice)))) {
        return record(cudaErrorInvalidValue);
    }
    if ((const char *)target < (const char *)source + source_bytes &&
        (const char *)source < (const char *)target + target_bytes) {
        misuse("the two ends of a copy overlap");
    }
    if (is_capturing(stream) && !(to_device && from_device)) {
        misuse("a graph holds a copy that involves the host");
    }
    counts.uploads += to_device && !from_device;
    counts.downloads += from_device && !to_device;
    return cudaSuccess;
}

} // namespace stand_in

using namespace stand_in;

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    const Call call;
    static std::once_flag once;
    std::call_once(once, catch_faults);
    use_gpu();
    if (thread_is_capturing()) {
        return record(cudaErrorStreamCaptureUnsupported);
    }
    static bool is_exhausted; /* or a smaller request would hide the failure */
    is_exhausted |= call.fails();
    if (is_exhausted || bytes > (size_t)setting("STAND_IN_MEMORY", 16LL << 30) - allocated_bytes) {
        return record(cudaErrorMemoryAllocation);
    }
    const size_t mapped = round_up(bytes, page_bytes());
    char *start = (char *)mmap(nullptr, mapped + page_bytes(), PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        return record(cudaErrorMemoryAllocation);
    }
    mprotect(start, mapped, PROT_READ | PROT_WRITE);
    memset(start, 0xFF, mapped < (1U << 24) ? mapped : 1U << 24);
    mprotect(start, mapped, PROT_NONE);
    *memory = start + mapped - round_up(bytes, ALIGNMENT);
    allocations[start] = {(char *)*memory, bytes, mapped};
    allocated_bytes += bytes;
    counts.allocations++;
    counts.live_allocations++;
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory) {
    const Call call;
    const Allocation *allocation = allocation_at(memory);
    if (!memory) {
        return cudaSuccess;
    }
    if (!allocation || allocation->data != memory || thread_is_capturing()) {
        misuse("cudaFree was called on what is no allocation, or during a capture");
    }
    drain_all();
    char *start = allocation->data + round_up(allocation->bytes, ALIGNMENT) - allocation->mapped;
    munmap(start, allocation->mapped + page_bytes());
    allocated_bytes -= allocation->bytes;
    allocations.erase(start);
    counts.live_allocations--;
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes) {
    const Call call;
    if (thread_is_capturing()) {
        return record(cudaErrorStreamCaptureUnsupported);
    }
    *memory = call.fails() ? nullptr : aligned_alloc(ALIGNMENT, round_up(bytes, ALIGNMENT));
    if (!*memory) {
        return record(cudaErrorMemoryAllocation);
    }
    pinned[(char *)*memory] = bytes;
    counts.live_allocations++;
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *memory) {
    const Call call;
    counts.live_allocations -= (long long)pinned.erase((char *)memory);
    free(memory);
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
    const Call call;
    attributes->type = allocation_at(pointer) ? cudaMemoryTypeDevice
                       : is_pinned(pointer)   ? cudaMemoryTypeHost
                                              : cudaMemoryTypeUnregistered;
    return cudaGetDevice(&attributes->device);
}

cudaError_t cudaMemcpy2DAsync(void *target, size_t target_pitch, const void *source,
                              size_t source_pitch, size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
    const Call call;
    if (call.fails() || width > target_pitch || width > source_pitch ||
        (height > 1 && (target_pitch > INT32_MAX || source_pitch > INT32_MAX))) {
        return record(cudaErrorInvalidValue);
    }
    if (width == 0 || height == 0) {
        return cudaSuccess;
    }
    const cudaError_t error = check_copy(target, (height - 1) * target_pitch + width, source,
                                         (height - 1) * source_pitch + width, kind, stream);
    if (error == cudaSuccess) {
        enqueue(stream, [=] {
            for (size_t row = 0; row < height; row++) {
                memcpy((char *)target + row * target_pitch,
                       (const char *)source + row * source_pitch, width);
            }
        });
    }
    return error;
}

cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return cudaMemcpy2DAsync(target, bytes, source, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy(void *target, const void *source, size_t bytes, cudaMemcpyKind kind) {
    const cudaError_t error = cudaMemcpyAsync(target, source, bytes, kind, nullptr);
    return error == cudaSuccess ? cudaStreamSynchronize(nullptr) : error;
}

cudaError_t cudaMemsetAsync(void *target, int byte, size_t bytes, cudaStream_t stream) {
    const Call call;
    if (call.fails() || !is_device_range(target, bytes)) {
        return record(cudaErrorInvalidValue);
    }
    enqueue(stream, [=] { memset(target, byte, bytes); });
    return cudaSuccess;
}
