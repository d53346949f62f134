/* Runs project_export.py, and caches what it writes.
 *
 * Which files and keys a model reads is known only once it has run. So the manifest, which lists
 * them, is found by the model's text and hyper-parameters, and the rest by all that it lists. */
#include <jansson.h>
#include <string.h>

#include "cli/cache.h"
#include "cli/process.h"
#include "cli/project_programs.h"
#include "codegen/embedded.h"

#define SCRIPT "cli/project_export.py"

enum { MANIFEST_VERSION = 1 };
enum { PART_MAIN, PART_STARTUP, PART_MANIFEST, PART_COUNT };

static const char *const part_names[PART_COUNT] = {"main", "startup", "manifest"};
static const char *const extensions[PART_COUNT] = {".main", ".startup", ".manifest"};

typedef struct Exporter {
    Context *context;
    const Config *config;
    const Phase *phase;
    bool trains;
    Digest listing_key;
    const char *parts[PART_COUNT];
} Exporter;

static const char *script_text(void) {
    int index = 0;
    while (!string_equals(embedded_files[index].path, SCRIPT)) {
        index++;
    }
    return embedded_files[index].text;
}

static void release_json(void *json) {
    json_decref(json);
}

/* NULL if it is unusable. */
static const json_t *read_manifest(Context *context, const char *path) {
    json_t *manifest = path ? json_load_file(path, 0, NULL) : NULL;
    context_defer(context, release_json, manifest);
    return json_integer_value(json_object_get(manifest, "version")) == MANIFEST_VERSION ? manifest
                                                                                        : NULL;
}

static Strings strings_of(Context *context, const json_t *array) {
    Strings strings = {0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        PUSH(context, &strings, text ? text : "");
    }
    return strings;
}

static void add_file(Context *context, Digest *digest, const char *path) {
    const Bytes contents = path_is_file(path) ? file_read(context, path) : (Bytes){0};
    digest_add(digest, contents.size > 0 ? (const void *)contents.data : "", contents.size);
}

static void add_key(const Exporter *exporter, Digest *digest, const char *key) {
    const Node *node = node_follow(exporter->config->root, key);
    digest_add(digest, node ? &node->digest : &(Digest){0}, sizeof(Digest));
}

static Digest parts_key(const Exporter *exporter, const json_t *manifest) {
    Context *context = exporter->context;
    const Strings files = strings_of(context, json_object_get(manifest, "files"));
    const Strings keys = strings_of(context, json_object_get(manifest, "keys"));
    const char *folder = path_parent(context, exporter->phase->model);
    Digest key = exporter->listing_key;
    EACH(i, files) {
        digest_add_string(&key, files.items[i]);
        add_file(context, &key, path_join(context, folder, files.items[i]));
    }
    EACH(i, keys) {
        digest_add_string(&key, keys.items[i]);
        add_key(exporter, &key, keys.items[i]);
    }
    return key;
}

static const json_t *find_cached(Exporter *exporter) {
    Context *context = exporter->context;
    const json_t *listing =
        read_manifest(context, cache_find(context, exporter->listing_key, ".listing"));
    if (!listing) {
        return NULL;
    }
    const Digest key = parts_key(exporter, listing);
    for (int part = 0; part < PART_COUNT; part++) {
        exporter->parts[part] = cache_find(context, key, extensions[part]);
        if (!exporter->parts[part]) {
            return NULL;
        }
    }
    return read_manifest(context, exporter->parts[PART_MANIFEST]);
}

static const json_t *run_python(Exporter *exporter, const char *python) {
    Context *context = exporter->context;
    const Phase *phase = exporter->phase;
    if (!python) {
        context_fail(context,
                     "%s has not been exported with these hyper-parameters and slots, or has "
                     "changed; add --python PATH, with a Python that has PaddleRec 1.8",
                     phase->model);
    }
    const char *program = process_find_program(context, python);
    if (!program) {
        context_fail(context, "cannot find the Python '%s', which --python names", python);
    }
    const char *scratch = process_scratch_directory(context);
    const char *script = path_join(context, scratch, path_name(SCRIPT));
    file_write(context, script, script_text(), strlen(script_text()));
    const char *words[] = {program,     "-B",
                           script,      exporter->config->path,
                           phase->name, exporter->trains ? "train" : "infer",
                           scratch};
    const int status = process_run(context, (Strings){words, COUNT_OF(words), COUNT_OF(words)});
    for (int part = 0; part < PART_COUNT; part++) {
        exporter->parts[part] = path_join(context, scratch, part_names[part]);
    }
    const json_t *manifest = read_manifest(context, exporter->parts[PART_MANIFEST]);
    if (status != 0 || !manifest) {
        context_fail(context,
                     "'%s' could not export %s; it must be a Python 3 with PaddleRec 1.8, "
                     "and any reason of its own is above",
                     python, phase->model);
    }
    const Digest key = parts_key(exporter, manifest);
    for (int part = 0; part < PART_COUNT; part++) {
        cache_store(context, key, extensions[part], exporter->parts[part]);
    }
    cache_store(context, exporter->listing_key, ".listing", exporter->parts[PART_MANIFEST]);
    return manifest;
}

static void describe_network(Context *context, const json_t *manifest, Network *network) {
    const Dataset *dataset = &network->phase->dataset;
    network->feeds = strings_of(context, json_object_get(manifest, "feeds"));
    if (network->feeds.count != dataset->slots.count) {
        context_fail(context, "%s has %d inputs, but the dataset '%s' has %d slots",
                     network->phase->model, network->feeds.count, dataset->name,
                     dataset->slots.count);
    }
    const json_t *metrics = json_object_get(manifest, "metrics");
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const Strings pair = strings_of(context, json_array_get(metrics, i));
        if (pair.count == 2) {
            PUSH(context, &network->metrics, (Metric){pair.items[0], pair.items[1]});
        }
    }
    const json_t *summaries = json_object_get(manifest, "summaries");
    for (size_t i = 0; i < json_array_size(summaries); i++) {
        const Strings words = strings_of(context, json_array_get(summaries, i));
        if (words.count > 2) {
            const Strings variables = {words.items + 2, words.count - 2, words.count - 2};
            PUSH(context, &network->summaries,
                 (Summary){words.items[0], words.items[1], variables});
        }
    }
}

Programs project_export(Context *context, const Options *options, const Config *config, bool trains,
                        Network *network) {
    const Phase *phase = network->phase;
    Exporter exporter = {.context = context, .config = config, .phase = phase, .trains = trains};
    const Bytes model = file_read(context, phase->model);
    add_key(&exporter, &network->identity, "hyper_parameters");
    exporter.listing_key = network->identity;
    digest_add(&exporter.listing_key, model.data, model.size);
    digest_add(&exporter.listing_key, &phase->dataset.slots_digest, sizeof(Digest));
    digest_add_string(&exporter.listing_key, phase->dataset.name);
    digest_add_string(&exporter.listing_key, trains ? "train" : "infer");
    digest_add_string(&exporter.listing_key, script_text());
    const json_t *manifest = find_cached(&exporter);
    describe_network(context, manifest ? manifest : run_python(&exporter, options->python),
                     network);
    return (Programs){exporter.parts[PART_MAIN], exporter.parts[PART_STARTUP], .is_exported = true};
}
