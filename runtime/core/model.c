/* Opening a weight blob, and checking that it belongs to the compiled program.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/checksum.h"
#include "runtime/core/context.h"
#include "runtime/core/message.h"

#include <string.h>

_Static_assert(sizeof(pdrt_blob_header) == PDRT_BLOB_ALIGNMENT, "tensors follow the header");

const pdrt_signature *pdrt_get_signature(void) {
    return &pdrt_the_program.signature;
}

static pdrt_status reject(pdrt_error *error, const char *source, const char *problem,
                          const int64_t *values) {
    pdrt_error_set(error, PDRT_BAD_WEIGHTS, "", NULL);
    pdrt_error_add_name(error, source);
    pdrt_error_add(error, problem, values);
    return PDRT_BAD_WEIGHTS;
}

static pdrt_status check_header(const char *source, const void *blob, size_t bytes,
                                pdrt_error *error) {
    pdrt_blob_header header;
    if (bytes < sizeof header) {
        return reject(error, source, " has {} bytes, too few for a weight blob",
                      PDRT_NUMBERS((int64_t)bytes));
    }
    memcpy(&header, blob, sizeof header);
    if (memcmp(header.magic, PDRT_BLOB_MAGIC, sizeof header.magic) != 0) {
        return reject(error, source, " is not a weight blob; make one with pdcc pack", NULL);
    }
    if (header.version != PDRT_BLOB_VERSION) {
        return reject(error, source, " has format version {}, expected {}; run pdcc pack again",
                      PDRT_NUMBERS(header.version, PDRT_BLOB_VERSION));
    }
    if (header.fingerprint != pdrt_the_program.fingerprint) {
        return reject(error, source,
                      " belongs to another graph; run pdcc pack with the model and the flags that "
                      "this code was compiled from",
                      NULL);
    }
    const int64_t expected = (int64_t)pdrt_the_program.weight_bytes;
    if (header.bytes != pdrt_the_program.weight_bytes) {
        return reject(error, source, " is damaged: it declares {} bytes of weights, expected {}",
                      PDRT_NUMBERS((int64_t)header.bytes, expected));
    }
    if (bytes - sizeof header < header.bytes) {
        return reject(error, source, " is truncated: it has {} bytes of weights, expected {}",
                      PDRT_NUMBERS((int64_t)(bytes - sizeof header), expected));
    }
    return PDRT_OK;
}

static pdrt_status open_blob(const char *source, const char *blob, size_t bytes, pdrt_model **model,
                             pdrt_error *error) {
    PDRT_TRY(check_header(source, blob, bytes, error));
    pdrt_execute_function *execute = pdrt_the_program.choose_execute();
    if (!execute) {
        pdrt_error_set(error, PDRT_SYSTEM_ERROR, "this CPU lacks the model's instruction set (",
                       NULL);
        pdrt_error_add(error, pdrt_the_program.instruction_sets, NULL);
        pdrt_error_add(error, "); compile it with --target portable", NULL);
        return PDRT_SYSTEM_ERROR;
    }
    const pdrt_allocator allocator = pdrt_host_allocator();
    pdrt_block self = {0};
    pdrt_model *created = pdrt_block_create(&self, &allocator, 1, sizeof *created);
    if (!created) {
        return pdrt_error_set(error, PDRT_OUT_OF_MEMORY, "cannot allocate a model", NULL);
    }
    created->self = self;
    if ((uintptr_t)blob % PDRT_BLOB_ALIGNMENT != 0) {
        const int64_t used = (int64_t)(sizeof(pdrt_blob_header) + pdrt_the_program.weight_bytes);
        if (!pdrt_block_grow(&created->copy, &allocator, used, 0)) {
            pdrt_model_close(created);
            return pdrt_error_set(error, PDRT_OUT_OF_MEMORY,
                                  "cannot allocate {} bytes to align the weights", &used);
        }
        blob = memcpy(created->copy.data, blob, (size_t)used);
    }
    created->header = (const void *)blob;
    created->weights = blob + sizeof(pdrt_blob_header);
    created->execute = execute;
    const pdrt_device_hooks *device = pdrt_the_program.device;
    const pdrt_status status = device ? device->open_model(created, error) : PDRT_OK;
    if (status != PDRT_OK) {
        pdrt_model_close(created);
        return status;
    }
    *model = created;
    return pdrt_error_clear(error);
}

static pdrt_status begin_opening(const void *source, const char *if_null, pdrt_model **model,
                                 pdrt_error *error) {
    if (!model) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "the place for the model is NULL",
                              NULL);
    }
    *model = NULL;
    return source ? PDRT_OK : pdrt_error_set(error, PDRT_INVALID_ARGUMENT, if_null, NULL);
}

pdrt_status pdrt_model_open_memory(const void *blob, size_t bytes, pdrt_model **model,
                                   pdrt_error *error) {
    PDRT_TRY(begin_opening(blob, "the blob is NULL", model, error));
    return open_blob("the blob", blob, bytes, model, error);
}

pdrt_status pdrt_model_open(const char *path, pdrt_model **model, pdrt_error *error) {
    PDRT_TRY(begin_opening(path, "the path is NULL", model, error));
    pdrt_mapping mapping = {0};
    PDRT_TRY(pdrt_host_map(path, &mapping, error));
    const pdrt_status status = open_blob(path, mapping.data, mapping.bytes, model, error);
    if (status == PDRT_OK) {
        (*model)->mapping = mapping;
    } else {
        pdrt_host_unmap(mapping);
    }
    return status;
}

pdrt_status pdrt_model_check(const pdrt_model *model, pdrt_error *error) {
    if (!model) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "the model is NULL", NULL);
    }
    const size_t bytes = (size_t)pdrt_the_program.weight_bytes;
    if (pdrt_crc32(0, model->weights, bytes) != model->header->checksum) {
        return reject(error, "the blob", " is damaged: it does not match its checksum", NULL);
    }
    return pdrt_error_clear(error);
}

void pdrt_model_close(pdrt_model *model) {
    if (!model) {
        return;
    }
    const pdrt_allocator allocator = pdrt_host_allocator();
    if (model->device) {
        pdrt_the_program.device->close_model(model);
    }
    pdrt_host_unmap(model->mapping);
    pdrt_block_release(model->copy, &allocator);
    pdrt_block_release(model->self, &allocator);
}
