/* Dense floats go from GPU to GPU: each rank adds up one slice of them, in order of rank, and sends
 * that to the others. Sparse rows and counters go through the host's exchange, which also settles
 * each rank's share.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/cuda/device_exchange.h"

#include "runtime/core/describe.h"
#include "runtime/cuda/device_context.h"
#include "runtime/cuda/device_nccl.h"
#include "runtime/train/group.h"

typedef struct exchange {
    pdrt_context *context;
    pdrt_group *group;
    int count;
    pdrt_portion *portions;
    int host_count;
    pdrt_portion *on_host;
    double *factors; /* the host's, one for each rank */
    int64_t slice_bytes;
    char *packed;  /* a slice for each rank */
    char *parcels; /* this rank's slice from each, and then the factors */
} exchange;

static bool is_direct(const pdrt_portion *portion) {
    return !portion->ids && portion->element == PDRT_FLOAT32;
}

static int64_t bytes_of(const pdrt_portion *portion) {
    return (portion->ids ? portion->rows : 1) * portion->count *
           pdrt_element_bytes(portion->element);
}

static int64_t total_bytes(const pdrt_portion *portions, int count, bool direct) {
    int64_t bytes = 0;
    for (const pdrt_portion *portion = portions; portion < portions + count; portion++) {
        bytes += is_direct(portion) == direct ? pdrt_block_round(bytes_of(portion)) : 0;
    }
    return bytes;
}

static pdrt_status bring_to_host(exchange *job) {
    pdrt_block *block = &job->context->device->exchanged;
    const int64_t factor_bytes = job->group->collective.count * (int64_t)sizeof(double);
    const int64_t table_bytes =
        pdrt_block_round(factor_bytes + job->count * (int64_t)sizeof(pdrt_portion));
    PDRT_TRY(pdrt_context_grow(job->context, block,
                               table_bytes + total_bytes(job->portions, job->count, false), 0));
    job->factors = (void *)block->data;
    job->on_host = (void *)(block->data + factor_bytes);
    char *next = block->data + table_bytes;
    for (int index = 0; index < job->count; index++) {
        pdrt_portion portion = job->portions[index];
        if (!is_direct(&portion)) {
            PDRT_TRY(pdrt_cuda_download(job->context, next, portion.data, bytes_of(&portion)));
            portion.data = next;
            job->on_host[job->host_count++] = portion;
            next += pdrt_block_round(bytes_of(&portion));
        }
    }
    return PDRT_OK;
}

static pdrt_status pack(exchange *job, int chunk) {
    pdrt_context *context = job->context;
    const int ranks = job->group->collective.count;
    const int64_t bytes = total_bytes(job->portions, job->count, true);
    job->slice_bytes = pdrt_block_round((bytes + ranks - 1) / ranks);
    void *parcels = NULL;
    PDRT_TRY(pdrt_cuda_reserve(context, chunk, ranks * job->slice_bytes, &job->packed));
    PDRT_TRY(pdrt_cuda_workspace(context, ranks * (job->slice_bytes + (int64_t)sizeof(double)),
                                 &parcels));
    job->parcels = parcels;
    char *next = job->packed;
    for (pdrt_portion *portion = job->portions; portion < job->portions + job->count; portion++) {
        if (is_direct(portion)) {
            PDRT_TRY(pdrt_cuda_copy(context, next, portion->data, bytes_of(portion)));
            portion->data = next;
            next += pdrt_block_round(bytes_of(portion));
        }
    }
    return PDRT_OK;
}

static pdrt_status transfer(const exchange *job, const pdrt_collective *collective) {
    job->group->transfers[collective->rank] = (pdrt_transfer){0};
    return collective->exchange(collective->state, job->group->transfers) == 0 ? PDRT_OK
                                                                               : PDRT_SYSTEM_ERROR;
}

static pdrt_status blend_slices(const exchange *job, const pdrt_collective *collective) {
    pdrt_context *context = job->context;
    pdrt_transfer *transfers = job->group->transfers;
    const int ranks = collective->count;
    const int64_t bytes = job->slice_bytes;
    char *own = job->packed + collective->rank * bytes;
    char *factors = job->parcels + ranks * bytes;
    for (int rank = 0; rank < ranks; rank++) {
        job->factors[rank] = job->group->members[rank].factor;
        transfers[rank] = (pdrt_transfer){job->packed + rank * bytes, (size_t)bytes,
                                          job->parcels + rank * bytes, (size_t)bytes};
    }
    PDRT_TRY(transfer(job, collective));
    PDRT_TRY(pdrt_cuda_copy(context, job->parcels + collective->rank * bytes, own, bytes));
    PDRT_TRY(pdrt_cuda_upload(context, factors, job->factors, ranks * (int64_t)sizeof(double)));
    PDRT_TRY(pdrt_the_cuda_program.blend(context, ranks, bytes / (int64_t)sizeof(float),
                                         (void *)factors, (void *)job->parcels, (void *)own));
    for (int rank = 0; rank < ranks; rank++) {
        transfers[rank] =
            (pdrt_transfer){own, (size_t)bytes, job->packed + rank * bytes, (size_t)bytes};
    }
    PDRT_TRY(transfer(job, collective));
    return pdrt_cuda_synchronize(context);
}

static pdrt_status exchange_directly(const exchange *job) {
    pdrt_collective collective;
    PDRT_TRY(pdrt_cuda_collective(job->context, &collective));
    const pdrt_status status = blend_slices(job, &collective);
    /* The others may be waiting in a transfer, where no vote would reach them. */
    if (status != PDRT_OK) {
        job->group->is_lost = job->group->has_settled = true;
        job->context->device->disconnect(collective.state);
    }
    return status;
}

static pdrt_status bring_back(const exchange *job, int chunk) {
    char *next = NULL;
    PDRT_TRY(pdrt_cuda_reserve(job->context, chunk,
                               total_bytes(job->on_host, job->host_count, false), &next));
    const pdrt_portion *blended = job->on_host;
    for (pdrt_portion *portion = job->portions; portion < job->portions + job->count; portion++) {
        if (!is_direct(portion)) {
            *portion = *blended++;
            PDRT_TRY(pdrt_cuda_upload(job->context, next, portion->data, bytes_of(portion)));
            portion->data = next;
            next += pdrt_block_round(bytes_of(portion));
        }
    }
    return PDRT_OK;
}

pdrt_status pdrt_cuda_exchange(pdrt_context *context, int chunk, pdrt_blend blend, double weight,
                               int count, pdrt_portion *portions) {
    exchange job = {
        .context = context, .group = pdrt_group_of(context), .count = count, .portions = portions};
    if (!job.group || context->culprits) {
        return PDRT_OK;
    }
    PDRT_TRY(bring_to_host(&job));
    PDRT_TRY(pack(&job, chunk));
    PDRT_TRY(pdrt_cuda_synchronize(context));
    PDRT_TRY(pdrt_exchange(context, chunk, blend, weight, job.host_count, job.on_host));
    if (job.slice_bytes > 0) {
        PDRT_TRY(exchange_directly(&job));
    }
    return bring_back(&job, chunk + 1);
}
