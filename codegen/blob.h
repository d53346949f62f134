/* The weight blob that runtime/core/blob.h describes. */
#ifndef CODEGEN_BLOB_H
#define CODEGEN_BLOB_H

#include "codegen/c/steps.h"
#include "support/file.h"

/* It depends on the steps and the blob's layout, but on no weight, name or target. */
uint64_t blob_fingerprint(const Steps *steps);

Bytes blob_create(Context *context, const Steps *steps);

#endif
