/* The folder of batches that a built trainer reads, and one rank's shard of each.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "runtime/train/batches.h"

#include "runtime/driver/failure.h"
#include "runtime/driver/feeds.h"
#include "runtime/driver/launch.h"
#include "runtime/driver/npz.h"
#include "runtime/train/shard.h"
#include "runtime/train/tensor_file.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RANK_MARK "{rank}"
#define OWN_FOLDERS "give each rank its own files, with " RANK_MARK " in --batches"

static int is_batch(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, ".npz") == 0;
}

bool pdrt_batches_open(pdrt_batches *batches, const char *pattern, int rank, int rank_count,
                       pdrt_error *error) {
    const char *mark = strstr(pattern, RANK_MARK);
    *batches = (pdrt_batches){.rank = rank, .rank_count = rank_count, .is_own = mark != NULL};
    const int length =
        mark ? snprintf(batches->directory, PDRT_PATH_BYTES, "%.*s%d%s", (int)(mark - pattern),
                        pattern, rank, mark + strlen(RANK_MARK))
             : snprintf(batches->directory, PDRT_PATH_BYTES, "%s", pattern);
    errno = ENAMETOOLONG;
    const int count = length < PDRT_PATH_BYTES
                          ? scandir(batches->directory, &batches->entries, is_batch, alphasort)
                          : -1;
    if (count < 0) {
        return PDRT_FAILURE(error, "no batches in %s: %s", batches->directory, strerror(errno));
    }
    batches->count = count;
    const int inputs = pdrt_get_signature()->input_count;
    batches->whole = pdrt_allocate_zeroed(inputs, sizeof(pdrt_tensor), error);
    batches->shard = pdrt_allocate_zeroed(inputs, sizeof(pdrt_tensor), error);
    return batches->whole && batches->shard;
}

const char *pdrt_batches_name(const pdrt_batches *batches, int index) {
    return index < batches->count ? batches->entries[index]->d_name : "";
}

/* Keeps the examples from `first` up to `end`. Returns what is left of the room for offsets. */
static int64_t *cut(pdrt_tensor *tensor, int64_t first, int64_t end, int64_t *room) {
    for (int level = 0; level < tensor->lod_levels; level++) {
        const int64_t *offsets = tensor->lod[level].values;
        tensor->lod[level] = (pdrt_offsets){room, end - first + 1};
        for (int64_t index = first; index <= end; index++) {
            *room++ = offsets[index] - offsets[first];
        }
        first = offsets[first];
        end = offsets[end];
    }
    tensor->shape[0] = first;
    tensor->data = tensor->data ? (const char *)tensor->data + pdrt_tensor_bytes(tensor) : NULL;
    tensor->shape[0] = end - first;
    return room;
}

/* Rank 0's share is never the smaller, so it is the last to be empty. */
static int64_t first_example(const pdrt_batches *batches, int rank, int64_t examples) {
    return (examples * rank + batches->rank_count - 1) / batches->rank_count;
}

static bool split(pdrt_batches *batches, pdrt_error *error) {
    const pdrt_signature *signature = pdrt_get_signature();
    const pdrt_port *leader = NULL;
    int64_t examples = 0;
    int64_t offset_count = 0;
    for (int index = 0; index < signature->input_count; index++) {
        const pdrt_port *port = &signature->inputs[index];
        const pdrt_tensor *input = &batches->whole[index];
        if (!pdrt_port_is_batched(port)) {
            continue;
        }
        if (leader && pdrt_example_count(input) != examples) {
            return PDRT_FAILURE(error,
                                "%s cannot be split among the ranks, as '%s' has %" PRId64
                                " examples and '%s' has %" PRId64 "; " OWN_FOLDERS,
                                batches->path, leader->name, examples, port->name,
                                pdrt_example_count(input));
        }
        leader = port;
        examples = pdrt_example_count(input);
        for (int level = 0; level < input->lod_levels; level++) {
            offset_count += input->lod[level].count;
        }
    }
    if (!leader) {
        return PDRT_FAILURE(error, "the size of a batch is fixed, so none can be split among the "
                                   "ranks; " OWN_FOLDERS);
    }
    int64_t *room = batches->offsets = pdrt_allocate_zeroed(offset_count, sizeof *room, error);
    for (int index = 0; room && index < signature->input_count; index++) {
        if (pdrt_port_is_batched(&signature->inputs[index])) {
            room = cut(&batches->shard[index], first_example(batches, batches->rank, examples),
                       first_example(batches, batches->rank + 1, examples), room);
        }
    }
    return room != NULL;
}

static void free_batch(pdrt_batches *batches) {
    for (int index = 0; batches->whole && index < pdrt_get_signature()->input_count; index++) {
        pdrt_tensor_free(&batches->whole[index]);
    }
    free(batches->offsets);
    batches->offsets = NULL;
}

bool pdrt_batches_read(pdrt_batches *batches, int index, pdrt_error *error) {
    const pdrt_signature *signature = pdrt_get_signature();
    free_batch(batches);
    const char *name = pdrt_batches_name(batches, index);
    if (pdrt_path_join(batches->path, batches->directory, name) != 0) {
        return PDRT_FAILURE(error, "the path of %s is too long", name);
    }
    if (index < batches->count &&
        !pdrt_feeds_load(signature, 1, (char *[]){batches->path}, batches->whole, error)) {
        return false;
    }
    memcpy(batches->shard, batches->whole, (size_t)signature->input_count * sizeof(pdrt_tensor));
    /* A batch that is not valid stays whole, for the step to refuse. */
    return batches->rank_count == 1 || batches->is_own || index >= batches->count ||
           pdrt_batch_validate(batches->whole, NULL) != PDRT_OK || split(batches, error);
}

void pdrt_batches_close(pdrt_batches *batches) {
    free_batch(batches);
    for (int index = 0; index < batches->count; index++) {
        free(batches->entries[index]);
    }
    free((void *)batches->entries);
    free(batches->whole);
    free(batches->shard);
}
