/* Loads NCCL, connects the ranks, and turns transfers into groups of sends and receives.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/cuda/device_nccl.h"

#include "runtime/core/message.h"
#include "runtime/cuda/device_context.h"
#include "runtime/train/group.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

/* The ABI of NCCL 2. Results and element types are ints. */
#define LIBRARY "libnccl.so.2"
enum { NCCL_BYTES = 0, NCCL_INVALID_USAGE = 5 };

typedef struct nccl_id {
    char bytes[128];
} nccl_id;

typedef struct nccl_link {
    int (*get_id)(nccl_id *id);
    int (*connect)(void **communicator, int count, nccl_id id, int rank);
    int (*abort)(void *communicator);
    int (*get_late_error)(void *communicator, int *result);
    int (*group_start)(void);
    int (*group_end)(void);
    int (*send)(const void *data, size_t count, int type, int peer, void *communicator,
                cudaStream_t stream);
    int (*receive)(void *data, size_t count, int type, int peer, void *communicator,
                   cudaStream_t stream);
    const char *(*describe)(int result);
    void *communicator;
    pdrt_collective host; /* the one through which the ranks met */
    pdrt_context *context;
} nccl_link;

static pdrt_status check(const nccl_link *link, int result) {
    if (result == 0) {
        return PDRT_OK;
    }
    pdrt_error *error = link->context->error;
    pdrt_fail(link->context, PDRT_SYSTEM_ERROR, "NCCL error {}: ", PDRT_NUMBERS(result));
    pdrt_error_add(error, link->describe(result), NULL);
    if (result == NCCL_INVALID_USAGE && !link->communicator) {
        pdrt_error_add(error, "; each rank needs a GPU of its own", NULL);
    }
    return PDRT_SYSTEM_ERROR;
}

/* It stays loaded, as NCCL leaves threads running. */
static pdrt_status load(nccl_link *link) {
    static const struct {
        const char *name;
        size_t offset;
    } functions[] = {{"ncclGetUniqueId", offsetof(nccl_link, get_id)},
                     {"ncclCommInitRank", offsetof(nccl_link, connect)},
                     {"ncclCommAbort", offsetof(nccl_link, abort)},
                     {"ncclCommGetAsyncError", offsetof(nccl_link, get_late_error)},
                     {"ncclGroupStart", offsetof(nccl_link, group_start)},
                     {"ncclGroupEnd", offsetof(nccl_link, group_end)},
                     {"ncclSend", offsetof(nccl_link, send)},
                     {"ncclRecv", offsetof(nccl_link, receive)},
                     {"ncclGetErrorString", offsetof(nccl_link, describe)}};
    void *library = dlopen(LIBRARY, RTLD_NOW);
    for (size_t k = 0; k < sizeof functions / sizeof *functions; k++) {
        void *address = library ? dlsym(library, functions[k].name) : NULL;
        if (!address) {
            return pdrt_fail(link->context, PDRT_SYSTEM_ERROR,
                             "training on several GPUs needs NCCL 2.7 or later, but " LIBRARY
                             " cannot be loaded",
                             NULL);
        }
        memcpy((char *)link + functions[k].offset, (const void *)&address, sizeof address);
    }
    return PDRT_OK;
}

/* An abort ends any transfer, and does not wait for ranks that may be gone. */
static void disconnect(void *state) {
    nccl_link *link = state;
    if (link->communicator) {
        (void)link->abort(link->communicator);
        link->communicator = NULL;
    }
}

static pdrt_status prepare(pdrt_context *context, nccl_id *id) {
    pdrt_device_context *device = context->device;
    if (!device->link.data &&
        !pdrt_block_create(&device->link, &context->allocator, 1, sizeof(nccl_link))) {
        return pdrt_fail(context, PDRT_OUT_OF_MEMORY, "cannot allocate a link to NCCL", NULL);
    }
    nccl_link *link = (void *)device->link.data;
    device->disconnect = disconnect;
    disconnect(link);
    link->context = context;
    link->host = pdrt_group_of(context)->collective;
    PDRT_TRY(load(link));
    return link->host.rank == 0 ? check(link, link->get_id(id)) : PDRT_OK;
}

static pdrt_status agree(pdrt_context *context, pdrt_status status) {
    return pdrt_group_vote(context, (pdrt_vote){.status = status, .topic = PDRT_TOPIC_AGREE},
                           context->error);
}

static pdrt_status connect_ranks(pdrt_context *context) {
    pdrt_group *group = pdrt_group_of(context);
    const int own = group->collective.rank;
    nccl_id id = {{0}};
    PDRT_TRY(agree(context, prepare(context, &id)));
    for (int rank = 0; rank < group->collective.count; rank++) {
        group->transfers[rank] =
            (pdrt_transfer){&id, own == 0 ? sizeof id : 0, &id, rank == 0 ? sizeof id : 0};
    }
    PDRT_TRY(pdrt_group_transfer(group, context->error));
    nccl_link *link = (void *)context->device->link.data;
    void *communicator = NULL;
    const int result = link->connect(&communicator, group->collective.count, id, own);
    link->communicator = result == 0 ? communicator : NULL;
    const pdrt_status status = agree(context, check(link, result));
    if (status != PDRT_OK) {
        disconnect(link);
    }
    return status;
}

/* A transfer over a broken link never ends, so a plain synchronisation could hang. */
static pdrt_status await_transfers(const nccl_link *link, cudaStream_t stream) {
    cudaError_t progress = cudaStreamQuery(stream);
    for (; progress == cudaErrorNotReady; progress = cudaStreamQuery(stream)) {
        int late = 0;
        (void)cudaGetLastError(); /* not being ready is no error */
        PDRT_TRY(check(link, link->get_late_error(link->communicator, &late)));
        PDRT_TRY(check(link, late));
    }
    return pdrt_cuda_check(link->context, progress);
}

static int exchange(void *state, const pdrt_transfer *transfers) {
    const nccl_link *link = state;
    cudaStream_t stream = link->context->device->queue.stream;
    if (check(link, link->group_start()) != PDRT_OK) {
        return 1;
    }
    int result = 0;
    for (int rank = 0; result == 0 && rank < link->host.count; rank++) {
        const pdrt_transfer *transfer = &transfers[rank];
        if (transfer->sent_bytes > 0) {
            result = link->send(transfer->sent, transfer->sent_bytes, NCCL_BYTES, rank,
                                link->communicator, stream);
        }
        if (result == 0 && transfer->received_bytes > 0) {
            result = link->receive(transfer->received, transfer->received_bytes, NCCL_BYTES, rank,
                                   link->communicator, stream);
        }
    }
    const int ending = link->group_end();
    return check(link, result != 0 ? result : ending) != PDRT_OK ||
           await_transfers(link, stream) != PDRT_OK;
}

pdrt_status pdrt_cuda_collective(pdrt_context *context, pdrt_collective *collective) {
    const pdrt_collective *host = &pdrt_group_of(context)->collective;
    const nccl_link *link = (void *)context->device->link.data;
    if (!link || !link->communicator || link->host.rank != host->rank ||
        link->host.count != host->count || link->host.state != host->state) {
        PDRT_TRY(connect_ranks(context));
    }
    *collective = (pdrt_collective){host->rank, host->count, exchange, context->device->link.data};
    return PDRT_OK;
}
