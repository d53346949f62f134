/* Follows the chunks of two taggings of a sequence side by side.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/count_chunks.h"

#include <stdbool.h>

typedef struct tagging {
    int64_t type; /* of the latest label */
    int64_t tag;
    int64_t opened; /* where the open chunk began, or -1 */
} tagging;

typedef struct chunk {
    int64_t begin; /* -1 for none */
    int64_t type;
} chunk;

/* Whether a label goes on with the chunk of the label before it. */
static bool continues(const pdrt_count_chunks_shape *shape, const tagging *before, int64_t type,
                      int64_t tag) {
    return type == before->type && tag != shape->begin && tag != shape->single &&
           before->tag != shape->end && before->tag != shape->single;
}

/* Takes the next label, and returns the chunk that ended before it. */
static chunk take(const pdrt_count_chunks_shape *shape, tagging *state, int64_t position,
                  int64_t label) {
    const int64_t type = label / shape->tags;
    const int64_t tag = label % shape->tags;
    chunk ended = {-1, state->type};
    if (!continues(shape, state, type, tag)) {
        ended.begin = state->opened;
        state->opened = type == shape->types ? -1 : position;
    }
    state->type = type;
    state->tag = tag;
    return ended;
}

static bool is_counted(const pdrt_count_chunks_shape *shape, const int64_t *excluded, chunk found) {
    for (int64_t i = 0; i < shape->excluded; i++) {
        if (excluded[i] == found.type) {
            return false;
        }
    }
    return found.begin >= 0;
}

pdrt_status pdrt_count_chunks(pdrt_context *context, const pdrt_count_chunks_shape *shape,
                              const int64_t *starts, const int64_t *lengths,
                              const int64_t *inferred, const int64_t *truth,
                              const int64_t *excluded, int64_t *counts) {
    const int64_t outside = shape->types * shape->tags;
    const int64_t *const labels[2] = {inferred, truth};
    counts[0] = counts[1] = counts[2] = 0;
    for (int64_t s = 0; s < shape->sequences; s++) {
        tagging states[2] = {{shape->types, 0, -1}, {shape->types, 0, -1}};
        for (int64_t p = 0; p <= lengths[s]; p++) {
            chunk ended[2];
            for (int k = 0; k < 2; k++) {
                const int64_t label = p < lengths[s] ? labels[k][starts[s] + p] : outside;
                if (label < 0 || label > outside) {
                    return pdrt_fail(context, PDRT_BAD_INPUT,
                                     "a label is {}, but the scheme's lie from 0 to {}",
                                     (const int64_t[]){label, outside});
                }
                ended[k] = take(shape, &states[k], p, label);
                counts[k] += is_counted(shape, excluded, ended[k]);
            }
            counts[2] += ended[0].begin == ended[1].begin && ended[0].type == ended[1].type &&
                         is_counted(shape, excluded, ended[0]);
        }
    }
    return PDRT_OK;
}
