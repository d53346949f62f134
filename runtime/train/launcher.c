/* A collective over Open MPI, whose library is found at run time.
 *
 * Its handles are pointers, and the predefined ones are the addresses of exported objects. That
 * has held since release 3.0, as has the library's name.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/train/launcher.h"

#include "runtime/core/message.h"
#include "runtime/core/step.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef __APPLE__
#define LIBRARY "libmpi.40.dylib"
#else
#define LIBRARY "libmpi.so.40"
#endif

enum { THREAD_FUNNELED = 1, LARGEST_MESSAGE = 1 << 30 };

typedef void *handle;

typedef struct mpi {
    handle world;
    handle byte;
    handle errors_return;
    int (*initialized)(int *is_initialized);
    int (*init_thread)(int *count, char ***words, int required, int *provided);
    int (*finalize)(void);
    int (*comm_dup)(handle from, handle *copy);
    int (*comm_free)(handle *communicator);
    int (*comm_set_errhandler)(handle communicator, handle handler);
    int (*comm_rank)(handle communicator, int *rank);
    int (*comm_size)(handle communicator, int *count);
    int (*isend)(const void *data, int count, handle type, int to, int tag, handle communicator,
                 handle *request);
    int (*irecv)(void *data, int count, handle type, int from, int tag, handle communicator,
                 handle *request);
    int (*waitall)(int count, handle *requests, void *statuses);

    handle communicator;
    int count;
    int was_initialized; /* by the application, which then also ends it */
    bool is_lost;
    handle *requests; /* two for each rank */
} mpi;

/* The size of the message that carries a transfer from `done` on. */
static int message_bytes(size_t bytes, size_t done) {
    return bytes <= done                    ? 0
           : bytes - done < LARGEST_MESSAGE ? (int)(bytes - done)
                                            : LARGEST_MESSAGE;
}

static int exchange(void *state, const pdrt_transfer *transfers) {
    mpi *job = state;
    for (size_t done = 0; !job->is_lost; done += LARGEST_MESSAGE) {
        int pending = 0;
        for (int rank = 0; rank < job->count && !job->is_lost; rank++) {
            const pdrt_transfer *transfer = &transfers[rank];
            const int received = message_bytes(transfer->received_bytes, done);
            const int sent = message_bytes(transfer->sent_bytes, done);
            job->is_lost =
                (received > 0 &&
                 job->irecv((char *)transfer->received + done, received, job->byte, rank, 0,
                            job->communicator, &job->requests[pending++])) ||
                (sent > 0 && job->isend((const char *)transfer->sent + done, sent, job->byte, rank,
                                        0, job->communicator, &job->requests[pending++]));
        }
        if (pending == 0) {
            break;
        }
        job->is_lost = job->is_lost || job->waitall(pending, job->requests, NULL) != 0;
    }
    return job->is_lost;
}

static pdrt_status fail(pdrt_error *error, const char *problem, const char *detail) {
    pdrt_error_set(error, PDRT_SYSTEM_ERROR, problem, NULL);
    pdrt_error_add_name(error, detail ? detail : "");
    return PDRT_SYSTEM_ERROR;
}

static pdrt_status load_library(mpi *job, pdrt_error *error) {
    const struct {
        const char *name;
        void *field;
    } symbols[] = {{"ompi_mpi_comm_world", (void *)&job->world},
                   {"ompi_mpi_byte", (void *)&job->byte},
                   {"ompi_mpi_errors_return", (void *)&job->errors_return},
                   {"MPI_Initialized", (void *)&job->initialized},
                   {"MPI_Init_thread", (void *)&job->init_thread},
                   {"MPI_Finalize", (void *)&job->finalize},
                   {"MPI_Comm_dup", (void *)&job->comm_dup},
                   {"MPI_Comm_free", (void *)&job->comm_free},
                   {"MPI_Comm_set_errhandler", (void *)&job->comm_set_errhandler},
                   {"MPI_Comm_rank", (void *)&job->comm_rank},
                   {"MPI_Comm_size", (void *)&job->comm_size},
                   {"MPI_Isend", (void *)&job->isend},
                   {"MPI_Irecv", (void *)&job->irecv},
                   {"MPI_Waitall", (void *)&job->waitall}};
    /* The library's plugins need its symbols. A program that links it may hold the objects itself,
     * so names are looked up as the program would. */
    void *program = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL) ? dlopen(NULL, RTLD_NOW) : NULL;
    if (!program) {
        return fail(error,
                    "mpirun started this, but Open MPI's library cannot be loaded: ", dlerror());
    }
    for (size_t index = 0; index < sizeof symbols / sizeof *symbols; index++) {
        void *address = dlsym(program, symbols[index].name);
        if (!address) {
            return fail(error, LIBRARY " is not Open MPI's: it lacks ", symbols[index].name);
        }
        memcpy(symbols[index].field, (void *)&address, sizeof address);
    }
    return PDRT_OK;
}

static pdrt_status start(mpi *job, int *rank, pdrt_error *error) {
    PDRT_TRY(load_library(job, error));
    int provided = 0;
    if (job->initialized(&job->was_initialized) ||
        (!job->was_initialized && job->init_thread(NULL, NULL, THREAD_FUNNELED, &provided)) ||
        job->comm_dup(job->world, &job->communicator) ||
        job->comm_set_errhandler(job->communicator, job->errors_return) ||
        job->comm_rank(job->communicator, rank) || job->comm_size(job->communicator, &job->count)) {
        return fail(error, "Open MPI could not start", NULL);
    }
    job->requests = (handle *)calloc((size_t)job->count, 2 * sizeof(handle));
    return job->requests
               ? PDRT_OK
               : pdrt_error_set(error, PDRT_OUT_OF_MEMORY, "cannot allocate a list of ranks", NULL);
}

static bool counts_several(const char *variable) {
    const char *value = getenv(variable);
    return value && strtol(value, NULL, 10) > 1;
}

pdrt_status pdrt_launcher_join(pdrt_collective *collective, pdrt_error *error) {
    if (!collective) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "the collective is NULL", NULL);
    }
    *collective = (pdrt_collective){.count = 1};
    if (!getenv("OMPI_COMM_WORLD_SIZE") && counts_several("PMI_SIZE")) {
        /* Each process would otherwise train alone, and all would write the same files. */
        return fail(error, "another MPI's launcher started this; use Open MPI's mpirun", NULL);
    }
    if (!counts_several("OMPI_COMM_WORLD_SIZE")) {
        return pdrt_error_clear(error);
    }
    mpi *job = calloc(1, sizeof *job);
    if (!job) {
        return pdrt_error_set(error, PDRT_OUT_OF_MEMORY, "cannot allocate a list of ranks", NULL);
    }
    int rank = 0;
    const pdrt_status status = start(job, &rank, error);
    if (status != PDRT_OK) {
        free(job);
        return status;
    }
    *collective = (pdrt_collective){rank, job->count, exchange, job};
    return pdrt_error_clear(error);
}

void pdrt_launcher_leave(pdrt_collective *collective) {
    if (!collective || collective->exchange != exchange) {
        return;
    }
    mpi *job = collective->state;
    if (!job->is_lost) {
        job->comm_free(&job->communicator);
        if (!job->was_initialized) {
            job->finalize();
        }
    }
    free((void *)job->requests);
    free(job);
    *collective = (pdrt_collective){.count = 1};
}
