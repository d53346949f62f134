/* The folder of batches that a built trainer reads, and one rank's shard of each.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_BATCHES_H
#define PDRT_BATCHES_H

#include "runtime/train/files.h"

#include <stdbool.h>

typedef struct pdrt_batches {
    int rank;
    int rank_count;
    bool is_own; /* The folder is this rank's alone, so its files are shards already. */
    char directory[PDRT_PATH_BYTES];
    struct dirent **entries;
    int count;

    /* Of the latest batch. */
    char path[PDRT_PATH_BYTES];
    pdrt_tensor *whole;
    pdrt_tensor *shard;
    int64_t *offsets; /* of the shard's LoD */
} pdrt_batches;

/* Lists the .npz files. "{rank}" in `pattern` stands for the rank, and then the folder may be
 * empty. Close the batches whatever the outcome. */
bool pdrt_batches_open(pdrt_batches *batches, const char *pattern, int rank, int rank_count,
                       pdrt_error *error);
/* The name of a file, or "" past the last. */
const char *pdrt_batches_name(const pdrt_batches *batches, int index);
/* Past the last file, the shard is zeroed. */
bool pdrt_batches_read(pdrt_batches *batches, int index, pdrt_error *error);
void pdrt_batches_close(pdrt_batches *batches);

#endif
