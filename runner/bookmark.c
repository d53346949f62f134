/* A bookmark is text in a checkpoint's manifest: a version, a line of numbers, a line for each
 * setting on which the results depend, an empty line, and the summary. */
#include "runner/bookmark.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "runner/section.h"

#define HEADING "pdcc train 1\n"
#define MANIFEST "__checkpoint__"

enum { MOST_BOOKMARK_BYTES = 4 << 20 };

static void describe_phase(Text *text, const Network *network) {
    Context *context = text->context;
    const Phase *phase = network->phase;
    const Dataset *dataset = &phase->dataset;
    text_printf(text, "a model and hyper-parameters with the digest %s\n",
                digest_string(context, network->identity));
    text_printf(text, "slots with the digest %s\n", digest_string(context, dataset->slots_digest));
    text_printf(text, "data of %" PRId64 " bytes in %d file%s, with the digest %s\n",
                network->data.bytes, network->data.files.count,
                network->data.files.count > 1 ? "s" : "",
                digest_string(context, network->data.digest));
    text_printf(text, "batch_size: %" PRId64 "\n", dataset->batch_size);
    text_printf(text, "padding: %" PRId64 "\n", dataset->padding);
    text_printf(text, "drop_last: %s\n", dataset->drops_last ? "true" : "false");
    text_printf(text, "shuffle: %s\n", dataset->shuffle_bytes > 0 ? "true" : "false");
    text_printf(text, "shuffle_buffer_bytes: %" PRId64 "\n", dataset->shuffle_bytes);
    text_printf(text, "shuffle_filelist: %s\n", phase->shuffles_files ? "true" : "false");
}

static const char *describe_settings(Context *context, const Training *training) {
    const int phases = training->runner->phases.count;
    Text text = {.context = context};
    text_printf(&text, "%d phase%s\n", phases, phases > 1 ? "s" : "");
    text_printf(&text, "--seed %" PRId64 "\nfirst values from ", training->job->seed);
    text_append_quoted(&text, training->start);
    text_append(&text, "\n");
    for (int i = 0; i < phases; i++) {
        describe_phase(&text, &training->networks[i]);
    }
    return text_string(&text);
}

static const char *companion(Context *context, const char *folder, int phase) {
    const char *name = string_printf(context, ".%s.phase%d", path_name(folder), phase);
    return path_join(context, path_parent(context, folder), name);
}

static int64_t steps_taken(const Engine *engine) {
    return engine->get_progress(engine->context).step;
}

static void save(Context *context, const Engine *engine, const char *folder, const char *text) {
    pdrt_error error = {0};
    engine_check(context,
                 engine->checkpoint_save(engine->context, folder, text, strlen(text), &error),
                 &error);
}

void bookmark_save(Context *context, const Training *training, const Bookmark *bookmark,
                   const char *folder) {
    const Cursor cursor = bookmark->cursor;
    const int64_t numbers[] = {bookmark->epoch,     bookmark->phase, bookmark->batches,
                               bookmark->ends_pass, cursor.file,     cursor.offset,
                               cursor.line,         cursor.taken};
    Text text = {.context = context};
    text_append(&text, HEADING "at");
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        text_printf(&text, " %" PRId64, numbers[i]);
    }
    EACH(i, training->runner->phases) {
        const Engine *engine = training->networks[i].engine;
        text_printf(&text, " %" PRId64, steps_taken(engine));
        if (i != bookmark->phase) {
            save(context, engine, companion(context, folder, i), "");
        }
    }
    text_printf(&text, "\n%s\n%s", describe_settings(context, training), bookmark->summary);
    save(context, training->networks[bookmark->phase].engine, folder, text_string(&text));
}

/* Folders are compared by their dates, and within one tick of the clock by their names. */
typedef struct Candidate {
    const char *folder;
    int64_t order[4];
} Candidate;

/* Reads `prefix` and a number, or sets `at` to NULL. */
static int64_t read_number(const char **at, const char *prefix) {
    const char *digits = *at && string_starts_with(*at, prefix) ? *at + strlen(prefix) : "";
    char *end = NULL;
    errno = 0;
    const int64_t number = strtoll(digits, &end, 10);
    *at = *digits >= '0' && *digits <= '9' && errno == 0 ? end : NULL;
    return number;
}

static void consider_folders(Context *context, const char *path, bool are_steps, Candidate *best) {
    const Strings names =
        path && path_is_directory(path) ? directory_list(context, path) : (Strings){0};
    EACH(i, names) {
        const char *at = names.items[i];
        const int64_t epoch = read_number(&at, are_steps ? "epoch_" : "");
        const int64_t batch = are_steps ? read_number(&at, "_batch_") : INT64_MAX;
        const char *folder = path_join(context, path, names.items[i]);
        struct stat status;
        if (!at || *at || stat(path_join(context, folder, MANIFEST), &status) != 0) {
            continue;
        }
        const Candidate found = {folder,
                                 {status.st_mtim.tv_sec, status.st_mtim.tv_nsec, epoch, batch}};
        size_t k = 0;
        while (k + 1 < COUNT_OF(found.order) && found.order[k] == best->order[k]) {
            k++;
        }
        *best = !best->folder || found.order[k] > best->order[k] ? found : *best;
    }
}

const char *bookmark_find_latest(Context *context, const Runner *runner) {
    Candidate best = {0};
    consider_folders(context, runner->checkpoints.path, false, &best);
    consider_folders(context, runner->steps.path, true, &best);
    return best.folder;
}

static void load(Context *context, const Engine *engine, const char *folder) {
    pdrt_error error = {0};
    engine_check(context, engine->checkpoint_load(engine->context, folder, NULL, NULL, &error),
                 &error);
}

/* Only the text tells which phase the folder is of, so each gets to try. Returns that one's index.
 */
static int load_text(Context *context, const Training *training, const char *folder, char *text) {
    pdrt_error error = {0};
    EACH(i, training->runner->phases) {
        const Engine *engine = training->networks[i].engine;
        size_t bytes = MOST_BOOKMARK_BYTES;
        if (engine->checkpoint_load(engine->context, folder, text, &bytes, &error) == PDRT_OK) {
            text[bytes] = '\0';
            return i;
        }
    }
    context_fail(context, "%s", error.message);
}

/* Returns what follows the settings. */
static const char *compare_settings(Context *context, const Training *training, const char *saved) {
    const Strings present = split_words(context, describe_settings(context, training), "\n");
    EACH(i, present) {
        const size_t length = strcspn(saved, "\n");
        const char *setting = string_copy(context, saved, length);
        if (!string_equals(setting, present.items[i])) {
            context_fail(context,
                         "it was trained with %s, and this job has %s; to start anew from its "
                         "weights, use --init-from in place of --resume",
                         setting, present.items[i]);
        }
        saved += length + (saved[length] == '\n');
    }
    return saved + (*saved == '\n');
}

Bookmark bookmark_load(Context *context, const Training *training, const char *folder) {
    const char *place =
        context_set_place(context, string_printf(context, "cannot resume from '%s'", folder));
    char *text = NEW_ARRAY(context, char, MOST_BOOKMARK_BYTES + 1);
    const int loaded = load_text(context, training, folder, text);
    const char *at = text;
    Bookmark bookmark = {.epoch = read_number(&at, HEADING "at ")};
    bookmark.phase = read_number(&at, " ");
    bookmark.batches = read_number(&at, " ");
    bookmark.ends_pass = read_number(&at, " ") != 0;
    int64_t *const parts[] = {&bookmark.cursor.file, &bookmark.cursor.offset, &bookmark.cursor.line,
                              &bookmark.cursor.taken};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *parts[i] = read_number(&at, " ");
    }
    if (!at || !strchr(at, '\n')) {
        context_fail(context, "this version of pdcc train did not save it; use --init-from");
    }
    bookmark.summary = compare_settings(context, training, strchr(at, '\n') + 1);
    EACH(i, training->runner->phases) {
        const Engine *engine = training->networks[i].engine;
        const char *own = i == bookmark.phase ? folder : companion(context, folder, i);
        if (i != loaded || i != bookmark.phase) {
            load(context, engine, own);
        }
        if (read_number(&at, " ") != steps_taken(engine) || !at) {
            context_fail(context, "'%s' is from another run", own);
        }
    }
    context_set_place(context, place);
    return bookmark;
}
