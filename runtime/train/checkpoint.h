/* Checkpoints: folders with a Paddle tensor file for each variable, and a manifest that holds the
 * progress, the caller's own state and a checksum of every file.
 *
 * If the context has a collective, every rank makes the same call and gets the same status. Rank 0
 * writes, and all ranks read.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CHECKPOINT_H
#define PDRT_CHECKPOINT_H

#include "runtime/core/api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Writes a checkpoint with `extra`, such as a position in the data, and returns once it is on the
 * disk. Whenever this fails or the process dies, `directory` holds what it held, or else all of
 * the new checkpoint. Files of other names in it are kept. It refuses, with PDRT_NOT_FINITE, to
 * save weights or optimizer state that have become infinite or NaN. */
pdrt_status pdrt_checkpoint_save(pdrt_context *context, const char *directory, const void *extra,
                                 size_t extra_bytes, pdrt_error *error);

/* Whether `directory` has a manifest, sound or not. */
int pdrt_checkpoint_exists(const char *directory);

/* Restores the variables and the progress. `*extra_bytes` is the room at `extra`, and becomes the
 * size that was saved; if it is NULL, that state is passed over. A checkpoint that is damaged or
 * belongs to another program gives PDRT_BAD_WEIGHTS. A failure changes nothing. */
pdrt_status pdrt_checkpoint_load(pdrt_context *context, const char *directory, void *extra,
                                 size_t *extra_bytes, pdrt_error *error);

/* These read a checkpoint or a folder that Paddle saved, and leave the progress as it is. The
 * first needs a file for every variable, like load_persistables. The second reads only those of
 * the role PDRT_WEIGHT. A failure changes nothing. */
pdrt_status pdrt_load_variables(pdrt_context *context, const char *directory, pdrt_error *error);
pdrt_status pdrt_load_weights(pdrt_context *context, const char *directory, pdrt_error *error);

#ifdef __cplusplus
}
#endif

#endif
