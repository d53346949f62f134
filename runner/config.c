/* The keys of each section of a config, and what they mean. */
#include "runner/config.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "runner/section.h"
#include "support/text.h"

#define TOP_KEYS "workspace mode debug dataset hyper_parameters runner phase"
#define DATASET_KEYS                                                                               \
    "name type batch_size data_path sparse_slots dense_slots padding data_converter "              \
    "reader_class_name drop_last shuffle shuffle_buffer_bytes"
#define PHASE_KEYS                                                                                 \
    "name model dataset_name thread_num shuffle_filelist gradient_scale_strategy metrics"
#define HOOK_KEYS                                                                                  \
    "instance_class_path network_class_path startup_class_path runner_class_path "                 \
    "terminal_class_path init_pretraining_model_path"
#define RUNNER_KEYS                                                                                \
    "name class device selected_gpus epochs phases init_model_path print_interval "                \
    "save_checkpoint_interval save_checkpoint_path save_inference_interval save_inference_path "   \
    "save_inference_feed_varnames save_inference_fetch_varnames save_step_interval "               \
    "save_step_path runner_result_dump_path fleet_mode worker_num server_num "                     \
    "distribute_strategy trainer_class " HOOK_KEYS

enum { DEFAULT_SHUFFLE_BYTES = 64000000, MOST_DENSE_VALUES = 1 << 24, MOST_THREADS = 1 << 16 };
enum { MOST_GPUS = 1024 };

typedef struct Sections {
    const char *kind;
    Strings names;
    Map by_name;
} Sections;

typedef struct Parser {
    Context *context;
    Config *config;
    Section top;
    Sections datasets;
    Sections phases;
    Sections runners;
} Parser;

static const char *place_of(const Section *section, const char *key) {
    return string_printf(section->context, "%s:%d", section->path, section_line(section, key));
}

static const char *required_text(const Section *section, const char *key) {
    section_require(section, key);
    return section_text(section, key);
}

static const char *required_path(const Section *section, const char *key) {
    section_require(section, key);
    return section_path(section, key);
}

static void warn(const Parser *parser, const Section *section, const char *key,
                 const char *warning) {
    const char *place = place_of(section, key);
    PUSH(parser->context, &parser->config->warnings,
         string_printf(parser->context, "%s: %s", place, warning));
}

static Sections read_sections(const Parser *parser, const char *kind, const char *keys) {
    Context *context = parser->context;
    Sections sections = {.kind = kind, .by_name = {.context = context}};
    section_require(&parser->top, kind);
    const Node *list = node_get(parser->top.node, kind);
    if (list->kind != NODE_LIST) {
        section_fail(&parser->top, section_line(&parser->top, kind),
                     "'%s' must be a list, whose items start with '- name:'", kind);
    }
    EACH(i, list->items) {
        Section section = parser->top;
        section.node = list->items.items[i];
        const Node *given = node_get(section.node, "name");
        section.title = given && given->text
                            ? string_printf(context, "the %s '%s'", kind, given->text)
                            : string_printf(context, "this %s", kind);
        section_check_keys(&section, keys, &parser->config->warnings);
        const char *name = required_text(&section, "name");
        if (map_get(&sections.by_name, name)) {
            section_fail(&section, section.node->line, "there is already a %s named '%s'", kind,
                         name);
        }
        map_put(&sections.by_name, name, COPY_ARRAY(context, Section, &section, 1));
        PUSH(context, &sections.names, name);
    }
    return sections;
}

/* The section that `key` of `user` names. */
static const Section *find_section(const Sections *sections, const char *name, const Section *user,
                                   const char *key) {
    const Section *section = map_get(&sections->by_name, name);
    if (!section) {
        section_fail(user, section_line(user, key), "there is no %s named '%s'; the %ss are: %s",
                     sections->kind, name, sections->kind,
                     list_names(user->context, sections->names));
    }
    return section;
}

/* Of "13" or "[2,3]". It is 0 if that is no shape. */
static int64_t count_values(Context *context, const char *shape) {
    const Strings extents = split_words(context, shape, "[],");
    int64_t count = extents.count > 0;
    EACH(i, extents) {
        char *end = NULL;
        const int64_t extent = strtoll(extents.items[i], &end, 10);
        if (*end || extent < 1 || extent > MOST_DENSE_VALUES / count) {
            return 0;
        }
        count *= extent;
    }
    return count;
}

static void read_slots(const Section *section, const char *key, Dataset *dataset, Map *seen) {
    Context *context = section->context;
    const bool are_dense = string_equals(key, "dense_slots");
    const int line = section_line(section, key);
    const Strings words = split_words(context, section_text(section, key), " \t\n");
    digest_add_string(&dataset->slots_digest, key);
    EACH(i, words) {
        const char *word = words.items[i];
        const char *colon = strchr(word, ':');
        const Slot slot = {.name = string_copy(context, word, strcspn(word, ":")),
                           .is_dense = are_dense,
                           .width = colon ? count_values(context, colon + 1) : 0};
        if (are_dense && (slot.width == 0 || colon == word)) {
            section_fail(section, line,
                         "a dense slot needs a name and a size, as in x:13 or x:[2,3], not '%s'",
                         word);
        }
        if (!are_dense && colon) {
            section_fail(section, line, "a sparse slot has only a name, not '%s'", word);
        }
        if (map_get(seen, slot.name)) {
            section_fail(section, line, "the slot '%s' is named twice", slot.name);
        }
        map_put(seen, slot.name, seen);
        PUSH(context, &dataset->slots, slot);
        digest_add_string(&dataset->slots_digest, word);
    }
}

static Dataset read_dataset(const Section *section) {
    Dataset dataset = {.name = section_text(section, "name"),
                       .place = place_of(section, "data_path"),
                       .path = required_path(section, "data_path"),
                       .padding = section_integer(section, "padding", 0, INT64_MIN, INT64_MAX),
                       .drops_last = section_switch(section, "drop_last")};
    section_require(section, "batch_size");
    dataset.batch_size = section_integer(section, "batch_size", 0, 1, INT32_MAX - 1);
    const int64_t shuffle_bytes = section_integer(section, "shuffle_buffer_bytes",
                                                  DEFAULT_SHUFFLE_BYTES, 1, INT64_C(1) << 36);
    dataset.shuffle_bytes = section_switch(section, "shuffle") ? shuffle_bytes : 0;
    const char *type = section_text(section, "type");
    if (type && !string_equals(type, "DataLoader") && !string_equals(type, "QueueDataset")) {
        section_fail(section, section_line(section, "type"),
                     "'type' must be DataLoader or QueueDataset, not '%s'", type);
    }
    Map seen = {.context = section->context};
    read_slots(section, "dense_slots", &dataset, &seen);
    read_slots(section, "sparse_slots", &dataset, &seen);
    if (dataset.slots.count == 0 && section_text(section, "data_converter")) {
        section_fail(section, section_line(section, "data_converter"),
                     "'data_converter' cannot work without Python; convert the data once to "
                     "SLOT:VALUE text, and give sparse_slots and dense_slots");
    }
    if (dataset.slots.count == 0) {
        section_fail(section, section->node->line, "%s needs sparse_slots or dense_slots",
                     section->title);
    }
    return dataset;
}

/* From a list of variables, or a mapping from names to variables. */
static Metrics read_metrics(const Section *phase) {
    Section section = *phase;
    section.node = node_get(phase->node, "metrics");
    Metrics metrics = {0};
    if (section.node && section.node->kind == NODE_MAPPING) {
        section.title = "'metrics'";
        EACH(i, section.node->entries) {
            const char *name = section.node->entries.items[i].key;
            PUSH(phase->context, &metrics, (Metric){name, required_text(&section, name)});
        }
        return metrics;
    }
    const Strings names = section_names(phase, "metrics");
    EACH(i, names) {
        PUSH(phase->context, &metrics, (Metric){names.items[i], names.items[i]});
    }
    return metrics;
}

static Phase read_phase(const Parser *parser, const Section *section) {
    if (section_integer(section, "gradient_scale_strategy", 0, 0, 2) == 2) {
        section_fail(section, section_line(section, "gradient_scale_strategy"),
                     "'gradient_scale_strategy: 2' cannot work without Python, which would feed "
                     "the loss's gradient; use 0 or 1");
    }
    Phase phase = {.name = section_text(section, "name"),
                   .place = place_of(section, "model"),
                   .model = required_path(section, "model")};
    const char *dataset = required_text(section, "dataset_name");
    phase.dataset = read_dataset(find_section(&parser->datasets, dataset, section, "dataset_name"));
    phase.threads = (int)section_integer(section, "thread_num", 1, 1, MOST_THREADS);
    phase.shuffles_files = section_switch(section, "shuffle_filelist");
    phase.metrics = read_metrics(section);
    return phase;
}

/* They run in the order of the `phase` section. */
static void read_phases(const Parser *parser, const Section *section, Runner *runner) {
    const Strings chosen =
        node_get(section->node, "phases") ? section_names(section, "phases") : parser->phases.names;
    if (chosen.count == 0) {
        section_fail(section, section_line(section, "phases"), "%s has no phase to run",
                     section->title);
    }
    Map is_chosen = {.context = parser->context};
    EACH(i, chosen) {
        map_put(&is_chosen, chosen.items[i],
                find_section(&parser->phases, chosen.items[i], section, "phases"));
    }
    EACH(i, parser->phases.names) {
        const Section *phase = map_get(&is_chosen, parser->phases.names.items[i]);
        if (phase) {
            const Phase read = read_phase(parser, phase);
            PUSH(parser->context, &runner->phases, read);
        }
    }
}

static bool read_class(const Section *section) {
    const char *class = required_text(section, "class");
    if (strcasecmp(class, "train") != 0 && strcasecmp(class, "infer") != 0) {
        section_fail(section, section_line(section, "class"),
                     "'class' must be train or infer, not '%s'%s", class,
                     strstr(class, "cluster")
                         ? "; for many processes, use train and start pdcc with mpirun"
                         : "");
    }
    return strcasecmp(class, "train") == 0;
}

static void refuse_hooks(const Section *section) {
    const Strings hooks = split_words(section->context, HOOK_KEYS " trainer_class", " ");
    EACH(i, hooks) {
        const char *hook = section_text(section, hooks.items[i]);
        if (hook && !string_equals(hook, "GeneralTrainer")) {
            section_fail(section, section_line(section, hooks.items[i]),
                         "'%s' cannot work without Python; %s", hooks.items[i],
                         string_starts_with(hooks.items[i], "init_")
                             ? "start from those weights with --init-from"
                             : "remove it to use the standard runner");
        }
    }
}

/* Returns whether it is a GPU. */
static bool read_device(const Section *section) {
    const char *device = section_text(section, "device");
    if (device && strcasecmp(device, "gpu") != 0 && strcasecmp(device, "cpu") != 0) {
        section_fail(section, section_line(section, "device"),
                     "'device' must be cpu or gpu, not '%s'", device);
    }
    return device && strcasecmp(device, "gpu") == 0;
}

/* A runner that infers uses only the first. */
static Gpus read_gpus(const Section *section, bool trains) {
    const Strings words = section_names(section, "selected_gpus");
    bool is_selected[MOST_GPUS] = {false};
    Gpus gpus = {0};
    EACH(i, words) {
        char *end = NULL;
        const long gpu = strtol(words.items[i], &end, 10);
        if (*end || end == words.items[i] || gpu < 0 || gpu >= MOST_GPUS || is_selected[gpu]) {
            section_fail(section, section_line(section, "selected_gpus"),
                         "'selected_gpus' takes distinct numbers, as in \"0,1\", not '%s'",
                         words.items[i]);
        }
        is_selected[gpu] = true;
        if (trains || i == 0) {
            PUSH(section->context, &gpus, (int)gpu);
        }
    }
    if (gpus.count == 0) {
        PUSH(section->context, &gpus, 0);
    }
    return gpus;
}

/* A process chooses its GPUs once, so the first runner to want any chooses for all. */
static void share_gpus(const Parser *parser, const Runner *runner) {
    Config *config = parser->config;
    const Section *section = map_get(&parser->runners.by_name, runner->name);
    const Gpus gpus = read_gpus(section, runner->trains);
    const bool has_chosen = node_get(section->node, "selected_gpus") != NULL;
    const char *key = has_chosen ? "selected_gpus" : "device";
    if (config->gpus.count == 0) {
        config->gpus = gpus;
        config->gpus_place = place_of(section, key);
    }
    if (!runner->trains && has_chosen && gpus.items[0] != config->gpus.items[0]) {
        warn(parser, section, key,
             string_printf(parser->context, "%s runs on GPU %d, which %s selects for the job",
                           section->title, config->gpus.items[0], config->gpus_place));
    }
    if (runner->trains &&
        (gpus.count != config->gpus.count ||
         memcmp(gpus.items, config->gpus.items, (size_t)gpus.count * sizeof(int)) != 0)) {
        section_fail(section, section_line(section, key),
                     "%s wants other GPUs than %s selects; run it as a job of its own",
                     section->title, config->gpus_place);
    }
}

/* Runners that train choose first. */
static void choose_gpus(const Parser *parser) {
    for (int trains = 1; trains >= 0; trains--) {
        EACH(i, parser->config->runners) {
            const Runner *runner = &parser->config->runners.items[i];
            if (runner->uses_gpu && runner->trains == trains) {
                share_gpus(parser, runner);
            }
        }
    }
}

static Saving read_saving(const Section *section, const char *kind) {
    const char *interval = string_printf(section->context, "save_%s_interval", kind);
    const char *path = string_printf(section->context, "save_%s_path", kind);
    return (Saving){section_path(section, path),
                    section_integer(section, interval, -1, INT32_MIN, INT64_MAX)};
}

/* PaddleRec asks whether the interval divides the number of epochs, so its sign does not count. */
static void read_savings(const Parser *parser, const Section *section, Runner *runner) {
    runner->checkpoints = read_saving(section, "checkpoint");
    runner->checkpoints.interval = llabs(runner->checkpoints.interval);
    runner->inference = read_saving(section, "inference");
    runner->inference.interval = llabs(runner->inference.interval);
    runner->steps = read_saving(section, "step");
    if (runner->steps.interval > 0 && !runner->steps.path) {
        warn(parser, section, "save_step_interval",
             "no step is saved, since that needs 'save_step_path' too");
    }
    runner->steps.path = runner->steps.interval > 0 ? runner->steps.path : NULL;
    runner->inference_feeds = section_names(section, "save_inference_feed_varnames");
    runner->inference_fetches = section_names(section, "save_inference_fetch_varnames");
    const int lists = (runner->inference_feeds.count > 0) + (runner->inference_fetches.count > 0);
    if (lists == 1) {
        warn(parser, section, "save_inference_fetch_varnames",
             "no inference model is saved, since that needs both feed and fetch varnames");
    }
    if (lists == 2) {
        section_require(section, "save_inference_path");
    } else {
        runner->inference.path = NULL;
    }
}

static Runner read_runner(const Parser *parser, const Section *section) {
    Runner runner = {.name = section_text(section, "name"),
                     .place = place_of(section, "init_model_path"),
                     .trains = read_class(section)};
    refuse_hooks(section);
    runner.uses_gpu = read_device(section);
    read_phases(parser, section, &runner);
    runner.print_interval = section_integer(section, "print_interval", 20, 1, INT64_MAX);
    runner.init_model_path = section_path(section, "init_model_path");
    runner.dump_path = section_path(section, "runner_result_dump_path");
    if (!runner.trains) {
        return runner;
    }
    section_require(section, "epochs");
    runner.epochs = section_integer(section, "epochs", 0, 0, INT32_MAX);
    read_savings(parser, section, &runner);
    if (runner.phases.count > 1) {
        warn(parser, section, "phases",
             string_printf(parser->context,
                           "%s runs %d phases; as in PaddleRec, each trains a model of its own, "
                           "and an epoch's folder ends up with that of '%s'",
                           section->title, runner.phases.count,
                           runner.phases.items[runner.phases.count - 1].name));
    }
    return runner;
}

static void check_generation(const Section *top) {
    const Node *runner = node_get(top->node, "runner");
    if (top->node->kind != NODE_MAPPING) {
        section_fail(top, top->node->line,
                     "this is no PaddleRec config: expected the keys workspace, dataset, mode, "
                     "runner and phase");
    }
    if (runner && runner->kind == NODE_MAPPING && !node_get(top->node, "phase")) {
        section_fail(
            top, section_line(top, "runner"),
            "this config is for PaddleRec 2.x, and pdcc reads the form of 1.8. To bring the model "
            "over, build its static_model.py with its optimizer, and save the main and startup "
            "programs as DIR/training.pdmodel and DIR/startup.pdmodel. Then write a config whose "
            "phase has 'model: DIR', and whose dataset names a slot for each input. "
            "docs/paddlerec.md has an example");
    }
}

/* All else among the hyper-parameters is the model's own. */
static void check_optimizer(const Section *top, Strings *warnings) {
    Section section = *top;
    section.node = node_get(top->node, "hyper_parameters");
    section.title = "'hyper_parameters'";
    const Node *optimizer = node_get(section.node, "optimizer");
    if (optimizer) {
        section.node = optimizer;
        section.title = "the optimizer";
    }
    if (section.node) {
        section_check_keys(&section, optimizer ? "class learning_rate strategy" : "optimizer",
                           optimizer ? warnings : NULL);
    }
}

static const char *read_workspace(const Section *top) {
    const char *workspace = section_text(top, "workspace");
    if (workspace && string_starts_with(workspace, "paddlerec.")) {
        section_fail(top, section_line(top, "workspace"),
                     "'workspace' names the package %s, which cannot be found without Python; "
                     "give the path of its folder",
                     workspace);
    }
    return workspace ? workspace : ".";
}

const Config *config_parse(Context *context, const char *path, Bytes contents) {
    Config *config = NEW(context, Config);
    *config = (Config){.path = path, .root = document_parse(context, path, contents)};
    Parser parser = {.context = context,
                     .config = config,
                     .top = {context, path, NULL, "the config", config->root}};
    check_generation(&parser.top);
    section_check_keys(&parser.top, TOP_KEYS, &config->warnings);
    check_optimizer(&parser.top, &config->warnings);
    parser.top.workspace = read_workspace(&parser.top);
    parser.datasets = read_sections(&parser, "dataset", DATASET_KEYS);
    parser.runners = read_sections(&parser, "runner", RUNNER_KEYS);
    parser.phases = read_sections(&parser, "phase", PHASE_KEYS);
    const Strings modes = section_names(&parser.top, "mode");
    if (modes.count == 0) {
        section_fail(&parser.top, section_line(&parser.top, "mode"),
                     "the config needs 'mode' to name some of its runners: %s",
                     list_names(context, parser.runners.names));
    }
    EACH(i, modes) {
        const Runner runner = read_runner(
            &parser, find_section(&parser.runners, modes.items[i], &parser.top, "mode"));
        PUSH(context, &config->runners, runner);
    }
    choose_gpus(&parser);
    return config;
}
