/* Reads variables from a checkpoint, or from a folder that Paddle saved. All the files are mapped
 * and checked before any variable changes.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "runtime/core/checksum.h"
#include "runtime/core/describe.h"
#include "runtime/core/message.h"
#include "runtime/core/step.h"
#include "runtime/train/folder.h"
#include "runtime/train/group.h"
#include "runtime/train/manifest.h"
#include "runtime/train/state.h"
#include "runtime/train/tensor_file.h"
#include "runtime/train/train.h"

#include <errno.h>
#include <unistd.h>

typedef enum scope { CHECKPOINT, ALL_VARIABLES, WEIGHTS_ALONE } scope;

/* The file of a variable. */
typedef struct source {
    bool is_listed; /* by the manifest, with this checksum */
    uint32_t checksum;
    pdrt_mapping file;
    const void *elements; /* NULL if the variable stays as it is */
} source;

typedef struct loader {
    pdrt_context *context;
    scope reads;
    const char *directory;
    void *extra;
    size_t *extra_bytes;
    pdrt_mapping manifest_file;
    pdrt_manifest manifest;
    pdrt_block block;
    source *sources;
    pdrt_error error;
} loader;

static bool is_absent(const char *path) {
    return access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

int pdrt_checkpoint_exists(const char *directory) {
    char room[PDRT_PATH_BYTES];
    char path[PDRT_PATH_BYTES];
    return directory && directory[0] != '\0' &&
           pdrt_path_join(path, pdrt_folder_locate(directory, room), PDRT_MANIFEST_NAME) == 0 &&
           !is_absent(path);
}

/* Leaves `*is_found` false, and succeeds, if there is no such file. */
static pdrt_status map_file(loader *job, const char *name, pdrt_mapping *file, bool *is_found) {
    char path[PDRT_PATH_BYTES];
    const int failure = pdrt_path_join(path, job->directory, name);
    if (failure != 0) {
        return pdrt_file_failure(&job->error, "cannot open ", job->directory, name, failure);
    }
    *is_found = !is_absent(path);
    return *is_found ? pdrt_host_map(path, file, &job->error) : PDRT_OK;
}

static pdrt_status reject_as_foreign(loader *job, const char *problem, const char *name) {
    pdrt_file_reject(&job->error, job->directory, NULL, " belongs to another program: it ", NULL);
    pdrt_error_add(&job->error, problem, NULL);
    pdrt_error_add_name(&job->error, name);
    return PDRT_BAD_WEIGHTS;
}

/* The search starts at `guess`, as the order is usually the program's. */
static source *find_source(const loader *job, pdrt_bytes name, int guess) {
    const int count = pdrt_variable_count();
    for (int tried = 0; tried < count; tried++) {
        const int index = (guess % count + tried) % count;
        const char *candidate = pdrt_variable_name(index);
        if (strlen(candidate) == name.size && memcmp(candidate, name.data, name.size) == 0) {
            return &job->sources[index];
        }
    }
    return NULL;
}

static pdrt_status read_manifest(loader *job) {
    bool is_found = false;
    PDRT_TRY(map_file(job, PDRT_MANIFEST_NAME, &job->manifest_file, &is_found));
    if (!is_found) {
        return pdrt_file_reject(&job->error, job->directory, NULL,
                                " is not a checkpoint: it has no file " PDRT_MANIFEST_NAME, NULL);
    }
    const pdrt_bytes text = {job->manifest_file.data, job->manifest_file.bytes};
    PDRT_TRY(pdrt_manifest_parse(text, job->directory, &job->manifest, &job->error));
    for (int index = 0; index < job->manifest.file_count; index++) {
        const pdrt_manifest_file file = pdrt_manifest_next_file(&job->manifest);
        source *found = find_source(job, file.name, index);
        if (!found) {
            char name[256] = "";
            memcpy(name, file.name.data, file.name.size < 255 ? file.name.size : 255);
            return reject_as_foreign(job, "has the unknown variable ", name);
        }
        *found = (source){.is_listed = true, .checksum = file.checksum};
    }
    const size_t size = job->manifest.extra.size;
    if (job->extra_bytes && size > (job->extra ? *job->extra_bytes : 0)) {
        return pdrt_file_reject(&job->error, job->directory, NULL,
                                " has {} bytes of its writer's own state, too many for this reader",
                                PDRT_NUMBERS((int64_t)size));
    }
    return PDRT_OK;
}

/* Paddle's ops add and drop extents of 1 in their state. */
static bool have_same_type(const pdrt_tensor *left, const pdrt_tensor *right) {
    int axis = 0;
    for (int other = 0;; axis++, other++) {
        while (axis < left->rank && left->shape[axis] == 1) {
            axis++;
        }
        while (other < right->rank && right->shape[other] == 1) {
            other++;
        }
        if (axis == left->rank || other == right->rank) {
            return axis == left->rank && other == right->rank && left->element == right->element;
        }
        if (left->shape[axis] != right->shape[other]) {
            return false;
        }
    }
}

static void add_type(pdrt_error *error, const char *before, const pdrt_tensor *tensor) {
    pdrt_error_add(error, before, NULL);
    pdrt_error_add(error, pdrt_element_name(tensor->element), NULL);
    pdrt_error_add_shape(error, tensor->rank, tensor->shape);
}

/* Checks the file of a variable, and finds the elements that are to replace the variable's. */
static pdrt_status admit(loader *job, int index) {
    const char *name = pdrt_variable_name(index);
    const pdrt_role role = pdrt_variable_role(index);
    const pdrt_tensor present = pdrt_variable_at(job->context, index);
    source *from = &job->sources[index];
    const pdrt_bytes file = {from->file.data, from->file.bytes};
    pdrt_error *error = &job->error;
    pdrt_tensor stored;
    if (from->is_listed && pdrt_crc32(0, file.data, file.size) != from->checksum) {
        return pdrt_file_reject(error, job->directory, name,
                                " is damaged: it does not match its checksum", NULL);
    }
    if (!pdrt_tensor_file_parse(file, &stored)) {
        return pdrt_file_reject(error, job->directory, name,
                                " is cut short, or is not Paddle's file of one tensor", NULL);
    }
    if (!have_same_type(&stored, &present)) {
        /* The size of a result may vary with the batch. */
        if (role == PDRT_OTHER_STATE) {
            return PDRT_OK;
        }
        pdrt_file_reject(error, job->directory, name, " belongs to another program", NULL);
        add_type(error, ": it holds ", &stored);
        add_type(error, ", expected ", &present);
        return PDRT_BAD_WEIGHTS;
    }
    const size_t bytes = pdrt_tensor_bytes(&present);
    for (size_t at = 0; stored.element == PDRT_BOOL && at < bytes; at++) {
        if (((const uint8_t *)stored.data)[at] > 1) {
            return pdrt_file_reject(error, job->directory, name,
                                    " is damaged: a bool is neither 0 nor 1", NULL);
        }
    }
    if (pdrt_the_program.variables[index].offset >= 0) {
        from->elements = stored.data;
    } else if (role == PDRT_WEIGHT && memcmp(stored.data, present.data, bytes) != 0) {
        return pdrt_file_reject(error, job->directory, name,
                                " differs from this build's, in which no step changes it; give "
                                "the folder to pdcc with --params",
                                NULL);
    }
    return PDRT_OK;
}

static pdrt_status read_variable(loader *job, int index) {
    const char *name = pdrt_variable_name(index);
    const pdrt_role role = pdrt_variable_role(index);
    source *from = &job->sources[index];
    if (job->reads == CHECKPOINT && !from->is_listed) {
        return role == PDRT_OTHER_STATE ? PDRT_OK
                                        : reject_as_foreign(job, "lacks the variable ", name);
    }
    if (job->reads == WEIGHTS_ALONE && role != PDRT_WEIGHT) {
        return PDRT_OK;
    }
    bool is_found = false;
    PDRT_TRY(map_file(job, name, &from->file, &is_found));
    if (is_found) {
        return admit(job, index);
    }
    return role == PDRT_OTHER_STATE && !from->is_listed
               ? PDRT_OK
               : pdrt_file_reject(&job->error, job->directory, name,
                                  " is missing; expected a file for each variable", NULL);
}

static pdrt_status read_all(loader *job, char room[PDRT_PATH_BYTES]) {
    if (!job->directory || job->directory[0] == '\0') {
        return pdrt_error_set(&job->error, PDRT_INVALID_ARGUMENT, "the directory is NULL or empty",
                              NULL);
    }
    job->directory = pdrt_folder_locate(job->directory, room);
    if (access(job->directory, F_OK) != 0) {
        return pdrt_file_failure(&job->error, "cannot open ", job->directory, NULL, errno);
    }
    job->sources = pdrt_block_create(&job->block, &job->context->allocator, pdrt_variable_count(),
                                     sizeof *job->sources);
    if (!job->sources) {
        return pdrt_error_set(&job->error, PDRT_OUT_OF_MEMORY, "cannot allocate a list of files",
                              NULL);
    }
    if (job->reads == CHECKPOINT) {
        PDRT_TRY(read_manifest(job));
    }
    for (int index = 0; index < pdrt_variable_count(); index++) {
        PDRT_TRY(read_variable(job, index));
    }
    return PDRT_OK;
}

static void adopt(loader *job) {
    pdrt_context *context = job->context;
    for (int index = 0; job->sources && index < pdrt_variable_count(); index++) {
        if (job->sources[index].elements &&
            pdrt_variable_put(context, index, job->sources[index].elements, &job->error) !=
                PDRT_OK) {
            return;
        }
    }
    if (job->reads == CHECKPOINT) {
        pdrt_set_progress(context, (pdrt_progress){job->manifest.seed, job->manifest.step});
    }
    if (job->extra_bytes && (*job->extra_bytes = job->manifest.extra.size) > 0) {
        memcpy(job->extra, job->manifest.extra.data, job->manifest.extra.size);
    }
}

static pdrt_status load(loader *job, pdrt_error *error) {
    pdrt_context *context = job->context;
    PDRT_TRY(pdrt_claim(context, error));
    char room[PDRT_PATH_BYTES];
    pdrt_vote vote = {.status = read_all(job, room), .topic = PDRT_TOPIC_LOAD};
    vote.detail = job->manifest.checksum;
    if (pdrt_group_vote(context, vote, &job->error) == PDRT_OK) {
        adopt(job);
    }
    for (int index = 0; job->sources && index < pdrt_variable_count(); index++) {
        pdrt_host_unmap(job->sources[index].file);
    }
    pdrt_host_unmap(job->manifest_file);
    pdrt_block_release(job->block, &context->allocator);
    job->directory = NULL;
    return pdrt_release(context, &job->error, error);
}

pdrt_status pdrt_checkpoint_load(pdrt_context *context, const char *directory, void *extra,
                                 size_t *extra_bytes, pdrt_error *error) {
    loader job = {.context = context, .reads = CHECKPOINT, .directory = directory};
    job.extra = extra;
    job.extra_bytes = extra_bytes;
    return load(&job, error);
}

pdrt_status pdrt_load_variables(pdrt_context *context, const char *directory, pdrt_error *error) {
    return load(&(loader){.context = context, .reads = ALL_VARIABLES, .directory = directory},
                error);
}

pdrt_status pdrt_load_weights(pdrt_context *context, const char *directory, pdrt_error *error) {
    return load(&(loader){.context = context, .reads = WEIGHTS_ALONE, .directory = directory},
                error);
}
