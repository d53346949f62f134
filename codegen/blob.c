/* Packs the stored tensors into a blob. */
#include "codegen/blob.h"

#include <assert.h>
#include <string.h>

#include "runtime/core/blob.h"
#include "runtime/core/checksum.h"
#include "support/hash.h"

uint64_t blob_fingerprint(const Steps *steps) {
    Digest digest = {0};
    digest_add(&digest, &steps->lineage, sizeof steps->lineage);
    bool is_quantised = false;
    EACH(i, steps->tensors) {
        const StoredTensor *tensor = &steps->tensors.items[i];
        const int64_t place[] = {tensor->offset, tensor->bytes};
        digest_add(&digest, place, sizeof place);
        digest_add_string(&digest, tensor->value->name ? tensor->value->name : "");
        digest_add_string(&digest, value_type_string(tensor->value));
        is_quantised |= tensor->value->element == ELEMENT_I8;
    }
    if (is_quantised) {
        digest_add_string(&digest, steps->source); /* it holds the scales that go with the levels */
    }
    return digest_number(digest);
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
