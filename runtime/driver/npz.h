/* Reading NumPy's .npy and .npz files into tensors. It needs no compiled model.
 *
 * A function that returns false has described the failure in `error`, naming the file.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_NPZ_H
#define PDRT_NPZ_H

#include "runtime/driver/npy.h"

/* The signatures of a zip archive's records. */
enum {
    PDRT_ZIP_LOCAL_HEADER = 0x04034B50,
    PDRT_ZIP_CENTRAL_HEADER = 0x02014B50,
    PDRT_ZIP_END = 0x06054B50,
    PDRT_ZIP64_END = 0x06064B50,
    PDRT_ZIP64_LOCATOR = 0x07064B50,
    PDRT_ZIP64_EXTRA = 1
};

typedef struct pdrt_npz pdrt_npz;

/* Reads only the list of arrays. `path` outlives the archive. */
bool pdrt_npz_open(const char *path, pdrt_npz **archive, pdrt_error *error);
/* NULL is ignored. */
void pdrt_npz_close(pdrt_npz *archive);

/* The arrays are in the file's order. A level of LoD is an array of its own, NAME.lodN. */
int pdrt_npz_count(const pdrt_npz *archive);
const char *pdrt_npz_name(const pdrt_npz *archive, int index);
/* The index of the last array of that name, or -1. */
int pdrt_npz_find(const pdrt_npz *archive, const char *name);

/* These give a tensor without LoD, as pdrt_npy_decode does. */
bool pdrt_npz_read(pdrt_npz *archive, int index, pdrt_tensor *tensor, pdrt_error *error);
bool pdrt_npy_read(const char *path, pdrt_tensor *tensor, pdrt_error *error);

/* Frees the data and the offsets of a tensor that was read, or is zeroed, and zeroes it. */
void pdrt_tensor_free(pdrt_tensor *tensor);

#endif
