/* A phase whose model is a saved program: finds its files, and chooses its metrics. */
#include "cli/project_programs.h"
#include "cli/project_weights.h"

enum { ROLE_LOSS = 256 };

static const char *find_among(Context *context, const char *folder, const char *const *names) {
    for (; *names && path_is_directory(folder); names++) {
        const char *path = path_join(context, folder, *names);
        if (path_is_file(path)) {
            return path;
        }
    }
    return NULL;
}

static const char *only_output(const SourceOp *op, const char *slot) {
    const Strings names = source_slot(&op->outputs, slot);
    return names.count == 1 ? names.items[0] : NULL;
}

/* The saved fetches, or else the loss and the AUCs. Each call of layers.auc adds two ops, for the
 * recent batches and for all. */
static Metrics default_metrics(Context *context, const SourceProgram *program) {
    Metrics metrics = {0};
    EACH(i, program->fetches) {
        const char *name = program->fetches.items[i].name;
        PUSH(context, &metrics, (Metric){name, name});
    }
    const SourceOps ops = program->blocks.items[0]->ops;
    Strings areas = {0};
    for (int i = 0; program->fetches.count == 0 && i < ops.count; i++) {
        const SourceOp *op = ops.items[i];
        const SourceAttribute *role = source_find_attribute(op, "op_role");
        if (role && role->integers.count == 1 && role->integers.items[0] == ROLE_LOSS &&
            only_output(op, "Out")) {
            PUSH(context, &metrics, (Metric){"LOSS", only_output(op, "Out")});
        }
        if (string_equals(op->type, "auc") && only_output(op, "AUC")) {
            PUSH(context, &areas, only_output(op, "AUC"));
        }
    }
    EACH(i, areas) {
        const char *name = areas.count > 2       ? areas.items[i]
                           : i + 1 < areas.count ? "BATCH_AUC"
                                                 : "AUC";
        PUSH(context, &metrics, (Metric){name, areas.items[i]});
    }
    return metrics;
}

Programs project_find_saved(Context *context, Network *network) {
    static const char *const mains[] = {"training.pdmodel", "training.json", "__model__", NULL};
    static const char *const startups[] = {"startup.pdmodel", "startup.json", "startup", NULL};
    const Phase *phase = network->phase;
    const char *main = find_among(context, phase->model, mains);
    const SourceProgram *program = source_read(context, main ? main : phase->model);
    Programs programs = {program->path, find_among(context, phase->model, startups), false, false};
    programs.has_weights = !programs.startup || project_has_weights(context, program, phase->model);
    EACH(i, phase->dataset.slots) {
        PUSH(context, &network->feeds, phase->dataset.slots.items[i].name);
    }
    network->metrics = default_metrics(context, program);
    return programs;
}
