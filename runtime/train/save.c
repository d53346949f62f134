/* Writes the variables as Paddle does, alone or as a checkpoint.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/describe.h"
#include "runtime/core/message.h"
#include "runtime/core/step.h"
#include "runtime/train/folder.h"
#include "runtime/train/group.h"
#include "runtime/train/manifest.h"
#include "runtime/train/state.h"
#include "runtime/train/tensor_file.h"
#include "runtime/train/train.h"

/* `files` receives what a manifest says of each, unless it is NULL. */
static pdrt_status write_variables(const pdrt_context *context, const char *directory,
                                   pdrt_manifest_file *files, pdrt_error *error) {
    for (int index = 0; index < pdrt_variable_count(); index++) {
        const char *name = pdrt_variable_name(index);
        const pdrt_tensor tensor = pdrt_variable_at(context, index);
        PDRT_TRY(pdrt_tensor_file_write(directory, name, &tensor,
                                        files ? &files[index].checksum : NULL, error));
        if (files) {
            files[index].name = (pdrt_bytes){name, strlen(name)};
        }
    }
    return PDRT_OK;
}

static pdrt_status save_variables(const pdrt_context *context, const char *directory,
                                  pdrt_error *error) {
    if (!directory || directory[0] == '\0') {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "the directory is NULL or empty", NULL);
    }
    PDRT_TRY(pdrt_variables_fetch(context, 0, pdrt_variable_count(), error));
    PDRT_TRY(write_variables(context, directory, NULL, error));
    return pdrt_error_clear(error);
}

/* The claim keeps a step from changing the variables meanwhile, and leaves no trace. */
pdrt_status pdrt_save_variables(const pdrt_context *context, const char *directory,
                                pdrt_error *error) {
    PDRT_TRY(pdrt_claim((pdrt_context *)context, error));
    pdrt_error outcome;
    save_variables(context, directory, &outcome);
    return pdrt_release((pdrt_context *)context, &outcome, error);
}

/* An update can overflow although its gradient was finite. An infinity that the variable began
 * with, as in a mask, is meant. */
static bool has_gone_astray(pdrt_context *context, int index) {
    const pdrt_tensor tensor = pdrt_variable_at(context, index);
    const pdrt_role role = pdrt_variable_role(index);
    const int64_t size = pdrt_element_bytes(tensor.element);
    const int64_t count = (int64_t)pdrt_tensor_bytes(&tensor) / size;
    if ((role != PDRT_WEIGHT && role != PDRT_OPTIMIZER_STATE) ||
        (tensor.element != PDRT_FLOAT32 && tensor.element != PDRT_FLOAT64) ||
        pdrt_are_finite(context, tensor.data, count, tensor.element)) {
        return false;
    }
    const char *initial =
        (const char *)context->model->weights + pdrt_the_program.variables[index].initial;
    for (int64_t at = 0; at < count * size; at += size) {
        const char *real = (const char *)tensor.data + at;
        if (memcmp(real, initial + at, (size_t)size) != 0 &&
            !pdrt_are_finite(context, real, 1, tensor.element)) {
            return true;
        }
    }
    return false;
}

static pdrt_status check_variables(pdrt_context *context, pdrt_error *error) {
    for (int index = 0; index < pdrt_variable_count(); index++) {
        const char *name = pdrt_variable_name(index);
        const bool is_reserved = strcmp(name, PDRT_MANIFEST_NAME) == 0;
        if (is_reserved || has_gone_astray(context, index)) {
            const pdrt_status status = is_reserved ? PDRT_INVALID_ARGUMENT : PDRT_NOT_FINITE;
            pdrt_error_set(error, status, "no checkpoint was written: the variable ", NULL);
            pdrt_error_add_name(error, name);
            pdrt_error_add(error, is_reserved ? " has the manifest's name" : " is not finite",
                           NULL);
            return status;
        }
    }
    return PDRT_OK;
}

typedef struct saver {
    const pdrt_context *context;
    pdrt_manifest manifest;
    pdrt_block files;
    pdrt_block text;
} saver;

static pdrt_status fill(void *state, const char *directory, pdrt_error *error) {
    saver *job = state;
    const pdrt_allocator *allocator = &job->context->allocator;
    pdrt_manifest_file *files =
        pdrt_block_create(&job->files, allocator, job->manifest.file_count, sizeof *files);
    if (files) {
        PDRT_TRY(write_variables(job->context, directory, files, error));
    }
    if (!files || !pdrt_block_grow(&job->text, allocator,
                                   (int64_t)pdrt_manifest_format(&job->manifest, files, NULL), 0)) {
        return pdrt_error_set(error, PDRT_OUT_OF_MEMORY, "cannot allocate a manifest", NULL);
    }
    const pdrt_bytes text = {job->text.data,
                             pdrt_manifest_format(&job->manifest, files, job->text.data)};
    const int failure = pdrt_file_write(directory, PDRT_MANIFEST_NAME, 1, &text);
    return failure == 0
               ? PDRT_OK
               : pdrt_file_failure(error, "cannot write ", directory, PDRT_MANIFEST_NAME, failure);
}

static pdrt_status write_checkpoint(pdrt_context *context, const char *directory, pdrt_bytes extra,
                                    pdrt_error *error) {
    if ((!extra.data && extra.size > 0) || context->training_step < 0) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT,
                              "the extra state is NULL, or the step is negative", NULL);
    }
    PDRT_TRY(pdrt_variables_fetch(context, 0, pdrt_variable_count(), error));
    PDRT_TRY(check_variables(context, error));
    saver job = {.context = context,
                 .manifest = {.seed = context->seed,
                              .step = context->training_step,
                              .extra = extra,
                              .file_count = pdrt_variable_count()}};
    const pdrt_status status = pdrt_folder_write(directory, fill, &job, error);
    pdrt_block_release(job.files, &context->allocator);
    pdrt_block_release(job.text, &context->allocator);
    return status;
}

pdrt_status pdrt_checkpoint_save(pdrt_context *context, const char *directory, const void *extra,
                                 size_t extra_bytes, pdrt_error *error) {
    PDRT_TRY(pdrt_claim(context, error));
    pdrt_error own = {0};
    pdrt_status status = PDRT_OK;
    if (pdrt_rank(context) == 0) {
        status = write_checkpoint(context, directory, (pdrt_bytes){extra, extra_bytes}, &own);
    }
    pdrt_group_vote(context, (pdrt_vote){.status = status, .topic = PDRT_TOPIC_SAVE}, &own);
    return pdrt_release(context, &own, error);
}
