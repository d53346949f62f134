/* What the files of the stand-in share. */
#ifndef STAND_IN_STAND_IN_HPP
#define STAND_IN_STAND_IN_HPP

#include <cuda_runtime.h>

#include <functional>
#include <mutex>

namespace stand_in {

/* Reports what a real GPU would leave undefined, and ends the process with status 98. */
[[noreturn]] void misuse(const char *problem);
/* The number in the environment variable, or `usual`. */
long long setting(const char *name, long long usual);

/* Every function of the API holds one of these. */
struct Call {
    std::lock_guard<std::recursive_mutex> lock;
    long long number;
    Call();
    /* Whether this is the call that STAND_IN_FAILING_CALL names. */
    bool fails() const;
};

/* The thread's current GPU, which counts as touched. */
int use_gpu();

/* Keeps the error for cudaGetLastError, and returns it. */
cudaError_t record(cudaError_t error);

/* What the process has asked for so far, which STAND_IN_REPORT prints at its exit. */
struct Counts {
    long long calls, failures, launches, products, captures, graph_launches, uploads, downloads,
        synchronisations, allocations, live_allocations, nccl_groups;
    int device;       /* the last one other than 0 that was made current */
    unsigned touched; /* a bit for each GPU on which CUDA would have made a context */
};
extern Counts counts;

/* Work waits in its stream until something must wait for it, as late as CUDA allows. */
using Work = std::function<void()>;
void enqueue(cudaStream_t stream, Work work);
void drain(cudaStream_t stream);
void drain_all();
bool is_capturing(cudaStream_t stream);
/* Whether a call that is not allowed during a capture meets one. */
bool thread_is_capturing();

/* Device memory is readable only while work runs. */
void open_device_memory(bool is_open);
bool is_device_range(const void *start, size_t bytes);

void run_grid(dim3 grid, dim3 block, const Kernel &kernel);

} // namespace stand_in

#endif
