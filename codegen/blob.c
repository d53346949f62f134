/* Packs the stored tensors into a blob. */
#include "codegen/blob.h"

#include <assert.h>
#include <string.h>

#include "runtime/core/blob.h"
#include "runtime/core/checksum.h"
#include "support/hash.h"

uint64_t blob_fingerprint(const Steps *steps) {
    Digest digest = {0};
    digest_add_string(&digest, steps->source);
    if (steps->device_source) {
        digest_add_string(&digest, steps->device_source);
    }
    EACH(i, steps->tensors) {
        const int64_t place[] = {steps->tensors.items[i].offset, steps->tensors.items[i].bytes};
        digest_add(&digest, place, sizeof place);
    }
    return digest.high ^ digest.low;
}

Bytes blob_create(Context *context, const Steps *steps) {
    pdrt_blob_header header = {.version = PDRT_BLOB_VERSION,
                               .fingerprint = blob_fingerprint(steps),
                               .bytes = (uint64_t)steps->weight_bytes};
    const size_t size = sizeof header + (size_t)steps->weight_bytes;
    unsigned char *blob = NEW_ARRAY(context, unsigned char, size);
    unsigned char *tensors = blob + sizeof header;
    EACH(i, steps->tensors) {
        const StoredTensor *tensor = &steps->tensors.items[i];
        assert(tensor->offset + tensor->bytes <= steps->weight_bytes);
        if (tensor->bytes > 0) {
            memcpy(tensors + tensor->offset, value_data(tensor->value), (size_t)tensor->bytes);
        }
    }
    memcpy(header.magic, PDRT_BLOB_MAGIC, sizeof header.magic);
    header.checksum = pdrt_crc32(0, tensors, (size_t)steps->weight_bytes);
    memcpy(blob, &header, sizeof header);
    return (Bytes){blob, size};
}
