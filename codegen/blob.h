/* The weight blob that runtime/core/blob.h describes. */
#ifndef CODEGEN_BLOB_H
#define CODEGEN_BLOB_H

#include "codegen/c/steps.h"
#include "support/file.h"

/* It depends on the imported graph and the blob's layout, but not on the text of the steps, so
 * that a release which writes better code for the same layout opens an earlier one's blobs. */
uint64_t blob_fingerprint(const Steps *steps);

Bytes blob_create(Context *context, const Steps *steps);

#endif
