/* The types that a model's own header builds on, in firmware.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_API_H
#define PDRT_API_H

#include <stddef.h>
#include <stdint.h>

/* The arena's address must be a multiple of this. */
#define PDRT_ARENA_ALIGNMENT 8

typedef enum pdrt_status {
    PDRT_OK = 0,
    PDRT_INVALID_ARGUMENT = 1, /* a pointer is null, misaligned, or an input's lies in the arena */
    PDRT_BAD_INPUT = 2,        /* a size is out of its bounds, or a LoD or a value does not suit */
    PDRT_OUT_OF_MEMORY = 4,    /* an op of your own asked for a workspace */
    PDRT_WRONG_RESULT = 100    /* the self-test failed */
} pdrt_status;

enum { PDRT_ERROR_VALUES = 4 };

typedef struct pdrt_error {
    const char *message; /* each "{}" in it stands for the next of `values` */
    int64_t values[PDRT_ERROR_VALUES];
    int step; /* as the file of steps numbers them, or -1 before the first */
} pdrt_error;

/* One level of LoD: `count` offsets that start at 0 and never fall, so `count - 1` sequences. The
 * last level indexes the rows of the tensor, and each other level the sequences of the next. */
typedef struct pdrt_offsets {
    const int64_t *values;
    int32_t count;
} pdrt_offsets;

#endif
