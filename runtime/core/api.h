/* The base API of a compiled model. The model's own header adds typed inputs and outputs.
 *
 * A model is immutable, and any number of threads may share it. A context holds the working
 * memory of one run at a time, so each thread needs its own. Every fallible call returns a status
 * and describes a failure in `error`, which may be NULL. Nothing prints, exits or aborts.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_API_H
#define PDRT_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It rises whenever a struct here changes, so that files of two versions cannot be mixed. */
#define PDRT_API_VERSION 1

#define PDRT_MAX_RANK 10
#define PDRT_MAX_LOD_LEVELS 4
/* No dimension of a tensor exceeds this. */
#define PDRT_MAX_EXTENT INT64_C(2147483647)

typedef enum pdrt_status {
    PDRT_OK = 0,
    PDRT_INVALID_ARGUMENT = 1, /* the call itself is wrong, such as a null pointer */
    PDRT_BAD_INPUT = 2,        /* a tensor's type, shape, LoD or values do not suit the model */
    PDRT_BAD_WEIGHTS = 3,      /* the blob is damaged, or belongs to another graph */
    PDRT_OUT_OF_MEMORY = 4,
    PDRT_SYSTEM_ERROR = 5, /* a file or a thread could not be opened */
    PDRT_BUSY = 6,         /* another thread is running in this context */
    PDRT_NOT_FINITE = 7,   /* a training step met an infinity or a NaN, and was not applied */
    PDRT_CANCELLED = 8     /* by the time limit, or at the caller's request */
} pdrt_status;

typedef struct pdrt_error {
    pdrt_status status;
    char message[1024];
} pdrt_error;

typedef enum pdrt_element {
    PDRT_BOOL = 0, /* a byte that is 0 or 1 */
    PDRT_INT8 = 1,
    PDRT_UINT8 = 2,
    PDRT_INT16 = 3,
    PDRT_INT32 = 4,
    PDRT_INT64 = 5,
    PDRT_FLOAT32 = 6,
    PDRT_FLOAT64 = 7
} pdrt_element;

/* One level of LoD: `count` offsets that start at 0 and never fall, so `count - 1` sequences. The
 * last level indexes the rows of the tensor, and each other level the sequences of the next. */
typedef struct pdrt_offsets {
    const int64_t *values;
    int64_t count;
} pdrt_offsets;

/* A dense row-major tensor. `data` may be NULL if there are no elements. */
typedef struct pdrt_tensor {
    const void *data;
    pdrt_element element;
    int rank;
    int64_t shape[PDRT_MAX_RANK];
    int lod_levels;
    pdrt_offsets lod[PDRT_MAX_LOD_LEVELS];
} pdrt_tensor;

/* The sizes that a dimension may have: least, least + step, ... up to most. */
typedef struct pdrt_extent {
    int64_t least;
    int64_t most;
    int64_t step;
} pdrt_extent;

/* An input or output of the model. */
typedef struct pdrt_port {
    const char *name; /* as Paddle names it */
    pdrt_element element;
    int rank;
    const pdrt_extent *shape;
    int lod_levels;
} pdrt_port;

typedef struct pdrt_signature {
    const pdrt_port *inputs;
    const pdrt_port *outputs;
    int input_count;
    int output_count;
} pdrt_signature;

/* Memory from the caller. `allocate` returns NULL on failure; it need not align. */
typedef struct pdrt_allocator {
    void *(*allocate)(void *state, size_t bytes);
    void (*release)(void *state, void *memory);
    void *state;
} pdrt_allocator;

/* Threads from the caller. `run` calls `task(argument, index)` once for each index below `count`,
 * on any threads and in any order, and returns when all calls have. */
typedef struct pdrt_parallel_for {
    void (*run)(void *state, int count, void (*task)(void *argument, int index), void *argument);
    void *state;
} pdrt_parallel_for;

/* `is_requested` is asked at each turn of the model's loops, on the thread that called the run. */
typedef struct pdrt_cancellation {
    int (*is_requested)(void *state);
    void *state;
} pdrt_cancellation;

/* A zeroed struct, or NULL in its place, gives the defaults. */
typedef struct pdrt_options {
    int threads;                    /* the caller's included; 0 means 1 */
    int profile;                    /* nonzero to time each step */
    pdrt_allocator allocator;       /* default: malloc and free */
    pdrt_parallel_for parallel_for; /* default: a pool that the context owns */
    int64_t memory_limit;           /* the most bytes that the context may hold; 0 for any */
    int64_t time_limit; /* the milliseconds after which a run's loops stop; 0 for never */
    pdrt_cancellation cancellation;
} pdrt_options;

/* What a step of the model has cost, summed over the runs of a context. */
typedef struct pdrt_step_profile {
    const char *label;
    int64_t calls;
    int64_t nanoseconds;
    int64_t operations; /* floating-point, counting a multiply-add as two */
    int64_t bytes;      /* of operands and results */
} pdrt_step_profile;

typedef struct pdrt_model pdrt_model;
typedef struct pdrt_context pdrt_context;

/* The names, types and shapes of the inputs and outputs, in the order of the tensor arrays. */
const pdrt_signature *pdrt_get_signature(void);

/* Maps a weight blob from a file. */
pdrt_status pdrt_model_open(const char *path, pdrt_model **model, pdrt_error *error);
/* Uses a blob in place, which must outlive the model. One that is not aligned to 64 is copied. */
pdrt_status pdrt_model_open_memory(const void *blob, size_t bytes, pdrt_model **model,
                                   pdrt_error *error);
/* Uses the blob that was linked in by compiling with PDRT_EMBED_WEIGHTS defined. */
pdrt_status pdrt_model_open_embedded(pdrt_model **model, pdrt_error *error);
/* Compares the blob with its checksum. Opening does not, so that it reads only what runs need. */
pdrt_status pdrt_model_check(const pdrt_model *model, pdrt_error *error);
/* Destroy the model's contexts first. NULL is ignored. */
void pdrt_model_close(pdrt_model *model);

pdrt_status pdrt_context_create(const pdrt_model *model, const pdrt_options *options,
                                pdrt_context **context, pdrt_error *error);
/* NULL is ignored. */
void pdrt_context_destroy(pdrt_context *context);

/* Runs the model. The outputs point into the context, and hold until its next run, of which they
 * may be inputs. After a failure the context is still usable. */
pdrt_status pdrt_run_tensors(pdrt_context *context, const pdrt_tensor *inputs, pdrt_tensor *outputs,
                             pdrt_error *error);

/* The steps of a context created with `profile`. Without it, `count` is set to 0. */
const pdrt_step_profile *pdrt_context_profile(const pdrt_context *context, int *count);

#ifdef __cplusplus
}
#endif

#endif
