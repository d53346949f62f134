/* Gathering a model's inputs from the files that --input names.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/driver/feeds.h"

#include "runtime/core/message.h"
#include "runtime/driver/convert.h"
#include "runtime/driver/failure.h"
#include "runtime/driver/npz.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAMES_LISTED = 8, LOD_SUFFIX_BYTES = sizeof ".lod0" - 1 };

typedef struct feed_source {
    const char *path;
    pdrt_npz *archive; /* NULL for NAME=FILE.npy, */
    const char *name;  /* whose name is not terminated */
    size_t name_bytes;
} feed_source;

typedef struct source_list {
    feed_source *items;
    int count;
} source_list;

/* The length of the longest name of an input, or of its LoD, that precedes an '=' at the start of
 * the argument, or 0. Names and paths may both have that character. */
static size_t match_name(const pdrt_signature *signature, const char *argument) {
    size_t longest = 0;
    for (int index = 0; index < signature->input_count; index++) {
        size_t length = strlen(signature->inputs[index].name);
        if (strncmp(argument, signature->inputs[index].name, length) != 0) {
            continue;
        }
        const char *rest = argument + length;
        if (strncmp(rest, ".lod", 4) == 0 && isdigit((unsigned char)rest[4])) {
            length += LOD_SUFFIX_BYTES;
        }
        if (argument[length] == '=' && length > longest) {
            longest = length;
        }
    }
    return longest;
}

/* Adds the name at `index` of a list to a message, or a mark where a long list is cut. */
static void list_name(pdrt_error *error, int index, const char *name) {
    if (index < NAMES_LISTED) {
        pdrt_error_add(error, index > 0 ? ", '" : "'", NULL);
        pdrt_error_add_name(error, name);
        pdrt_error_add(error, "'", NULL);
    } else if (index == NAMES_LISTED) {
        pdrt_error_add(error, " and more", NULL);
    }
}

static bool ends_with(const char *text, const char *suffix) {
    const size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

static bool open_source(const pdrt_signature *signature, const char *argument, feed_source *source,
                        pdrt_error *error) {
    const size_t name_bytes = match_name(signature, argument);
    if (name_bytes > 0) {
        *source = (feed_source){argument + name_bytes + 1, NULL, argument, name_bytes};
        return true;
    }
    *source = (feed_source){.path = argument};
    const bool is_array = ends_with(argument, ".npy");
    const bool has_name = is_array && strchr(argument, '=');
    if (is_array && !has_name && signature->input_count == 1) {
        source->name = signature->inputs[0].name;
        source->name_bytes = strlen(source->name);
        return true;
    }
    if (!has_name) {
        return pdrt_npz_open(argument, &source->archive, error);
    }
    (void)PDRT_FAILURE(error, "the model has no input '%.*s'; it has %s",
                       (int)strcspn(argument, "="), argument,
                       signature->input_count == 0 ? "none" : "");
    for (int index = 0; index < signature->input_count; index++) {
        list_name(error, index, signature->inputs[index].name);
    }
    return false;
}

static const feed_source *find_source(const source_list *sources, const char *name) {
    for (int index = sources->count - 1; index >= 0; index--) {
        const feed_source *source = &sources->items[index];
        if (source->archive ? pdrt_npz_find(source->archive, name) >= 0
                            : strlen(name) == source->name_bytes &&
                                  memcmp(name, source->name, source->name_bytes) == 0) {
            return source;
        }
    }
    return NULL;
}

static bool read_as(const feed_source *source, const char *name, pdrt_element element,
                    pdrt_tensor *tensor, pdrt_error *error) {
    pdrt_npz *archive = source->archive;
    if (!(archive ? pdrt_npz_read(archive, pdrt_npz_find(archive, name), tensor, error)
                  : pdrt_npy_read(source->path, tensor, error))) {
        return false;
    }
    return pdrt_tensor_convert(tensor, element, error) ||
           PDRT_FAILURE_WITHIN(error, "%s: input '%s' ", source->path, name);
}

static bool reject_missing(const source_list *sources, const char *name, pdrt_error *error) {
    const feed_source *only = sources->count == 1 ? sources->items : NULL;
    if (!only || !only->archive) {
        return PDRT_FAILURE(error, "input '%s' is missing; pass --input %s=FILE.npy", name, name);
    }
    const int count = pdrt_npz_count(only->archive);
    (void)PDRT_FAILURE(error, "%s: input '%s' is missing; the file has %s", only->path, name,
                       count == 0 ? "no arrays" : "");
    for (int index = 0; index < count; index++) {
        list_name(error, index, pdrt_npz_name(only->archive, index));
    }
    return false;
}

static bool add_level(const feed_source *source, const char *name, pdrt_tensor *input,
                      pdrt_error *error) {
    if (input->lod_levels == PDRT_MAX_LOD_LEVELS) {
        return PDRT_FAILURE(error, "%s: '%s' is past the limit of %d levels of LoD", source->path,
                            name, PDRT_MAX_LOD_LEVELS);
    }
    pdrt_tensor offsets = {0};
    const bool is_read = read_as(source, name, PDRT_INT64, &offsets, error);
    input->lod[input->lod_levels++] = (pdrt_offsets){offsets.data, offsets.shape[0]};
    return is_read && (offsets.rank == 1 || PDRT_FAILURE(error, "%s: '%s' has rank %d, expected 1",
                                                         source->path, name, offsets.rank));
}

/* Reads all the levels that there are. Whether they are those of the port is the run's to say. */
static bool load_lod(const source_list *sources, const pdrt_port *port, pdrt_tensor *input,
                     pdrt_error *error) {
    const size_t room = strlen(port->name) + LOD_SUFFIX_BYTES + 1;
    char *name = pdrt_allocate_or_fail(room, error);
    bool is_loaded = name != NULL;
    while (is_loaded) {
        snprintf(name, room, "%s.lod%c", port->name, '0' + input->lod_levels);
        const feed_source *source = find_source(sources, name);
        if (!source) {
            break;
        }
        is_loaded = add_level(source, name, input, error);
    }
    free(name);
    return is_loaded;
}

static bool load_input(const source_list *sources, const pdrt_port *port, pdrt_tensor *input,
                       pdrt_error *error) {
    const feed_source *source = find_source(sources, port->name);
    if (!source) {
        return reject_missing(sources, port->name, error);
    }
    return read_as(source, port->name, port->element, input, error) &&
           (port->lod_levels == 0 || load_lod(sources, port, input, error));
}

bool pdrt_feeds_load(const pdrt_signature *signature, int count, char *const *arguments,
                     pdrt_tensor *inputs, pdrt_error *error) {
    source_list sources = {pdrt_allocate_or_fail((uint64_t)count * sizeof(feed_source), error), 0};
    bool is_loaded = sources.items != NULL;
    for (; is_loaded && sources.count < count; sources.count++) {
        is_loaded =
            open_source(signature, arguments[sources.count], &sources.items[sources.count], error);
    }
    for (int index = 0; is_loaded && index < signature->input_count; index++) {
        is_loaded = load_input(&sources, &signature->inputs[index], &inputs[index], error);
    }
    for (int index = 0; index < sources.count; index++) {
        pdrt_npz_close(sources.items[index].archive);
    }
    free(sources.items);
    return is_loaded;
}
