/* Streams, graphs and launches. Nothing runs before it must, so a missing synchronisation shows. */
#include "stand_in.hpp"

#include <memory>
#include <set>
#include <vector>

using Works = std::vector<stand_in::Work>;

struct CUgraph_st {
    Works works;
};

struct CUgraphExec_st {
    std::shared_ptr<const Works> works;
};

struct CUstream_st {
    Works waiting;
    CUgraph_st *capture = nullptr;
    int gpu = 0;
};

namespace stand_in {

static auto &default_stream = *new CUstream_st;
static auto &streams = *new std::set<cudaStream_t>;
static thread_local int capture_count;

static CUstream_st &stream_of(cudaStream_t stream) {
    if (!stream || stream == cudaStreamLegacy) {
        return default_stream;
    }
    if (!streams.count(stream)) {
        misuse("a stream was used that does not exist");
    }
    return *stream;
}

bool is_capturing(cudaStream_t stream) {
    return stream_of(stream).capture != nullptr;
}

bool thread_is_capturing() {
    return capture_count > 0;
}

void enqueue(cudaStream_t stream, Work work) {
    CUstream_st &own = stream_of(stream);
    (own.capture ? own.capture->works : own.waiting).push_back(std::move(work));
}

void drain(cudaStream_t stream) {
    Works &waiting = stream_of(stream).waiting;
    if (waiting.empty()) {
        return;
    }
    open_device_memory(true);
    for (const Work &work : waiting) {
        work();
    }
    open_device_memory(false);
    waiting.clear();
}

void drain_all() {
    drain(nullptr);
    for (cudaStream_t stream : streams) {
        drain(stream);
    }
}

/* The limits of every compute capability from 5.0 on. */
static bool is_valid(const cudaLaunchConfig_t &config) {
    const dim3 grid = config.gridDim;
    const dim3 block = config.blockDim;
    const uint64_t threads = (uint64_t)block.x * block.y * block.z;
    return grid.x >= 1 && grid.x <= INT32_MAX && grid.y >= 1 && grid.y <= 65535 && grid.z >= 1 &&
           grid.z <= 65535 && threads >= 1 && threads <= 1024 && block.z <= 64 &&
           config.dynamicSmemBytes <= 48 * 1024;
}

cudaError_t launch(const cudaLaunchConfig_t &config, int compiled_for, Kernel *kernel) {
    const Call call;
    const std::shared_ptr<const Kernel> owned(kernel);
    static const long long capability = setting("STAND_IN_CAPABILITY", 90);
    if (call.fails() || compiled_for > capability) {
        return record(call.fails() ? cudaErrorUnknown : cudaErrorNoKernelImageForDevice);
    }
    if (!is_valid(config)) {
        return record(cudaErrorInvalidConfiguration);
    }
    if (streams.count(config.stream) && config.stream->gpu != use_gpu()) {
        misuse("a kernel was launched in a stream of a GPU that is not current");
    }
    counts.launches++;
    enqueue(config.stream, [=] { run_grid(config.gridDim, config.blockDim, *owned); });
    return cudaSuccess;
}

} // namespace stand_in

using namespace stand_in;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
    const Call call;
    if (call.fails()) {
        return record(cudaErrorMemoryAllocation);
    }
    streams.insert(*stream = new CUstream_st);
    (*stream)->gpu = use_gpu();
    counts.live_allocations++;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    const Call call;
    drain(stream);
    streams.erase(stream);
    delete stream;
    counts.live_allocations--;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    const Call call;
    if (is_capturing(stream)) {
        return record(cudaErrorStreamCaptureUnsupported);
    }
    counts.synchronisations++;
    drain(stream);
    return call.fails() ? record(cudaErrorUnknown) : cudaSuccess;
}

/* The work is done at every second asking, or never if it waits on a broken link. */
cudaError_t cudaStreamQuery(cudaStream_t stream) {
    static thread_local bool is_ready = true;
    is_ready = !is_ready && !setting("STAND_IN_LINK_FAILS", 0);
    return is_ready ? cudaStreamSynchronize(stream) : cudaErrorNotReady;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
    const Call call;
    CUstream_st &own = stream_of(stream);
    if (call.fails() || &own == &default_stream || own.capture) {
        return record(cudaErrorStreamCaptureUnsupported);
    }
    own.capture = new CUgraph_st;
    capture_count++;
    counts.captures++;
    counts.live_allocations++;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    const Call call;
    CUstream_st &own = stream_of(stream);
    if (!own.capture) {
        return record(cudaErrorIllegalState);
    }
    *graph = own.capture;
    own.capture = nullptr;
    capture_count--;
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *instance, cudaGraph_t graph,
                                          unsigned long long) {
    const Call call;
    if (call.fails()) {
        return record(cudaErrorMemoryAllocation);
    }
    *instance = new CUgraphExec_st{std::make_shared<const Works>(graph->works)};
    counts.live_allocations++;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
    const Call call;
    if (call.fails()) {
        return record(cudaErrorUnknown);
    }
    counts.graph_launches++;
    enqueue(stream, [works = instance->works] {
        for (const Work &work : *works) {
            work();
        }
    });
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    const Call call;
    delete graph;
    counts.live_allocations--;
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
    const Call call;
    delete instance;
    counts.live_allocations--;
    return cudaSuccess;
}
