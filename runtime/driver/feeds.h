/* Gathering a model's inputs from the files that --input names.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_FEEDS_H
#define PDRT_FEEDS_H

#include "runtime/core/api.h"

#include <stdbool.h>

/* Each of `arguments` is IN.npz or NAME=FILE.npy, and the last that has an array provides it.
 * A model with one input needs no NAME. Arrays are converted as pdrt_tensor_convert does.
 * `inputs` starts zeroed. Whatever the outcome, pdrt_tensor_free frees each. */
bool pdrt_feeds_load(const pdrt_signature *signature, int count, char *const *arguments,
                     pdrt_tensor *inputs, pdrt_error *error);

#endif
