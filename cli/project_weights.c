/* Tells weights from counters and the optimizer's state, and reads those that are wanted. */
#include "cli/project_weights.h"

#include <math.h>
#include <string.h>

#include "runner/section.h"

typedef VECTOR(SourceVariable *) Declarations;
typedef VECTOR(const SourceOp *) OpList;

/* Several blocks may declare one variable. */
static Declarations list_stored(Context *context, const SourceProgram *program) {
    Declarations stored = {0};
    EACH(b, program->blocks) {
        EACH(k, program->blocks.items[b]->variables) {
            SourceVariable *variable = program->blocks.items[b]->variables.items[k];
            if (variable->is_persistable && variable->kind == SOURCE_TENSOR) {
                PUSH(context, &stored, variable);
            }
        }
    }
    return stored;
}

static bool has_file(Context *context, const char *folder, const SourceVariable *variable) {
    return path_is_file(path_join(context, folder, variable->name));
}

static bool has_separate_files(Context *context, const SourceProgram *program, const char *folder) {
    const Declarations stored = list_stored(context, program);
    EACH(i, stored) {
        if (has_file(context, folder, stored.items[i])) {
            return true;
        }
    }
    return false;
}

static bool has_file_ending(Context *context, const char *folder, const char *ending) {
    const Strings names =
        path_is_directory(folder) ? directory_list(context, folder) : (Strings){0};
    EACH(i, names) {
        if (string_ends_with(names.items[i], ending)) {
            return true;
        }
    }
    return false;
}

bool project_has_weights(Context *context, const SourceProgram *program, const char *folder) {
    return has_separate_files(context, program, folder) ||
           has_file_ending(context, folder, "params") ||
           has_file_ending(context, folder, "__params__");
}

static void require_weights(Context *context, const SourceProgram *program, const char *path) {
    if (!path_is_file(path) && !path_is_directory(path)) {
        context_fail(context, "there is no checkpoint at '%s'", path);
    }
    if (!path_is_file(path) && !project_has_weights(context, program, path) &&
        list_stored(context, program).count > 0) {
        context_fail(context, "'%s' has no file for any variable of %s, such as '%s'", path,
                     program->path, list_stored(context, program).items[0]->name);
    }
}

static void note_slots(Map *set, const SourceSlots *slots, const void *value) {
    EACH(s, *slots) {
        EACH(k, slots->items[s].variables) {
            map_put(set, slots->items[s].variables.items[k], value);
        }
    }
}

/* A variable that one of these writes is a tally. What batch norm writes, say, is a weight. */
static bool counts(const SourceOp *op) {
    static const char *const types[] = {"auc",
                                        "precision_recall",
                                        "positive_negative_pair",
                                        "elementwise_add",
                                        "sum",
                                        "increment",
                                        "assign"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (string_equals(op->type, types[i])) {
            return true;
        }
    }
    return false;
}

static Map find_counters(Context *context, OpList ops) {
    Map counters = {.context = context};
    EACH(i, ops) {
        if (counts(ops.items[i])) {
            note_slots(&counters, &ops.items[i]->outputs, ops.items[i]);
        }
    }
    return counters;
}

/* The names of what the ops read from outside, apart from counters. */
static Map find_weights(Context *context, OpList ops) {
    Map weights = {.context = context};
    Map is_written = find_counters(context, ops);
    EACH(i, ops) {
        const SourceSlots *inputs = &ops.items[i]->inputs;
        EACH(s, *inputs) {
            EACH(k, inputs->items[s].variables) {
                const char *name = inputs->items[s].variables.items[k];
                if (!map_get(&is_written, name)) {
                    map_put(&weights, name, name);
                }
            }
        }
        note_slots(&is_written, &ops.items[i]->outputs, ops.items[i]);
    }
    return weights;
}

/* A program with the values that `path` has. It is the one saved there, if they lie in one file,
 * whose order only that program knows. Otherwise it is a stand-in that has just the wanted ones. */
static SourceProgram *read_donor(Context *context, const SourceProgram *program, const char *path,
                                 const Map *wanted) {
    const bool is_separate = has_separate_files(context, program, path);
    if (!is_separate && (has_file_ending(context, path, "__model__") ||
                         has_file_ending(context, path, ".pdiparams"))) {
        SourceProgram *saved = source_read(context, path);
        source_read_weights(context, saved, NULL);
        return saved;
    }
    SourceBlock *block = NEW(context, SourceBlock);
    SourceProgram *donor = NEW(context, SourceProgram);
    *donor = (SourceProgram){program->path, program->format, .version = program->version};
    PUSH(context, &donor->blocks, block);
    const Declarations stored = list_stored(context, program);
    EACH(i, stored) {
        if (!is_separate || map_get(wanted, stored.items[i]->name)) {
            SourceVariable *copy = COPY_ARRAY(context, SourceVariable, stored.items[i], 1);
            copy->data = NULL;
            PUSH(context, &block->variables, copy);
        }
    }
    source_read_weights(context, donor, path);
    return donor;
}

static bool fits(const SourceVariable *given, const SourceVariable *declared) {
    bool is_equal =
        given->element == declared->element && given->shape.count == declared->shape.count;
    for (int axis = 0; is_equal && axis < given->shape.count; axis++) {
        const int64_t extent = declared->shape.items[axis];
        is_equal = extent < 0 || extent == given->shape.items[axis];
    }
    return is_equal;
}

/* Returns the set of the names that it found. */
static Map read_wanted(Context *context, SourceProgram *program, const char *path,
                       const Map *wanted) {
    require_weights(context, program, path);
    const Declarations offered = list_stored(context, read_donor(context, program, path, wanted));
    Map found = {.context = context};
    EACH(i, offered) {
        if (offered.items[i]->data && map_get(wanted, offered.items[i]->name)) {
            map_put(&found, offered.items[i]->name, offered.items[i]);
        }
    }
    const Declarations stored = list_stored(context, program);
    EACH(i, stored) {
        SourceVariable *variable = stored.items[i];
        const SourceVariable *given = map_get(&found, variable->name);
        if (given && !fits(given, variable)) {
            context_fail(
                context, "'%s' has '%s' as %s%s, but the model needs %s%s", path, variable->name,
                element_long_name(given->element), source_print_shape(context, given->shape),
                element_long_name(variable->element), source_print_shape(context, variable->shape));
        }
        if (given) {
            variable->shape = given->shape;
            variable->data = given->data;
        }
    }
    return found;
}

static void add_ops(Context *context, const SourceBlock *block, OpList *ops) {
    EACH(i, block->ops) {
        const SourceOp *op = block->ops.items[i];
        if (op->forward || string_ends_with(op->type, "_grad")) {
            return;
        }
        EACH(a, op->attributes) {
            EACH(b, op->attributes.items[a].blocks) {
                add_ops(context, op->attributes.items[a].blocks.items[b], ops);
            }
        }
        PUSH(context, ops, op);
    }
}

/* Those before the first gradient op. */
static OpList forward_ops(Context *context, const SourceProgram *program) {
    OpList ops = {0};
    add_ops(context, program->blocks.items[0], &ops);
    return ops;
}

void project_load_weights(Context *context, const Journal *journal, SourceProgram *program,
                          const char *path) {
    const Map weights = find_weights(context, forward_ops(context, program));
    const Map found = read_wanted(context, program, path, &weights);
    if (found.count == 0) {
        context_fail(context, "'%s' has none of the weights of %s", path, program->path);
    }
    const Declarations stored = list_stored(context, program);
    Strings missing = {0};
    Strings state = {0};
    EACH(i, stored) {
        const char *name = stored.items[i]->name;
        if (!map_get(&found, name)) {
            Strings *list = map_get(&weights, name) ? &missing : &state;
            PUSH(context, list, name);
        }
    }
    journal_log(journal, "\tload %zu weights from: \"%s\"; reset: %s", found.count, path,
                list_names(context, state));
    if (missing.count > 0) {
        journal_warn(journal, "'%s' lacks these weights, which start afresh: %s", path,
                     list_names(context, missing));
    }
}

static void clear_counter(Context *context, SourceVariable *variable) {
    size_t count = 1;
    EACH(axis, variable->shape) {
        int64_t *extent = &variable->shape.items[axis];
        *extent = *extent < 0 ? 1 : *extent;
        count = __builtin_mul_overflow(count, (size_t)*extent, &count) ? SIZE_MAX : count;
    }
    variable->data = context_allocate(context, count, element_size(variable->element));
}

void project_load_for_evaluation(Context *context, SourceProgram *program,
                                 const FrontendOptions *options, const char *path) {
    const FrontendSurvey survey = frontend_survey(context, program, options);
    const OpList ops = {survey.ops.items, survey.ops.count, survey.ops.count};
    const Map counters = find_counters(context, ops);
    const Map weights = find_weights(context, ops);
    if (path) {
        read_wanted(context, program, path, &weights);
    } else {
        source_read_weights(context, program, NULL);
    }
    const Declarations stored = list_stored(context, program);
    EACH(i, stored) {
        SourceVariable *variable = stored.items[i];
        if (map_get(&counters, variable->name)) {
            clear_counter(context, variable);
        } else if (map_get(&weights, variable->name) && !variable->data) {
            context_fail(context, "'%s' has no value for '%s'", path ? path : program->path,
                         variable->name);
        }
    }
}

/* NaN unless the startup program fills the variable with a constant. */
static double constant_of(const SourceProgram *startup, const char *name) {
    const SourceOps ops = startup->blocks.items[0]->ops;
    EACH(i, ops) {
        const Strings outputs = source_slot(&ops.items[i]->outputs, "Out");
        const SourceAttribute *value = source_find_attribute(ops.items[i], "value");
        if (outputs.count == 1 && string_equals(outputs.items[0], name) && value &&
            value->reals.count == 1) {
            return value->reals.items[0];
        }
    }
    return NAN;
}

/* That of an optimizer's op, or NULL. */
static const SourceVariable *learning_rate(const SourceBlock *block, int op) {
    const Strings names = source_slot(&block->ops.items[op]->inputs, "LearningRate");
    return names.count == 1 ? source_find_variable(block, names.items[0]) : NULL;
}

static void check_learning_rate(const Journal *journal, const SourceProgram *program,
                                const SourceProgram *startup, const char *path) {
    const SourceBlock *block = program->blocks.items[0];
    EACH(i, block->ops) {
        const SourceVariable *rate = learning_rate(block, i);
        if (!rate || !rate->data || rate->element != ELEMENT_F32 || rate->shape.count != 1 ||
            rate->shape.items[0] != 1) {
            continue;
        }
        const float loaded = *(const float *)rate->data;
        const float configured = (float)constant_of(startup, rate->name);
        if (!isnan(configured) && loaded != configured) {
            journal_warn(journal,
                         "the learning rate is %g, from '%s', and not the model's %g; to take only "
                         "the weights from there, use --init-from",
                         loaded, path, configured);
            return;
        }
    }
}

/* A folder with the weights but not the rest gets advice, rather than being called incomplete. */
static void require_state(Context *context, const SourceProgram *program, const char *path) {
    const SourceBlock *block = program->blocks.items[0];
    EACH(i, block->ops) {
        const SourceVariable *rate = learning_rate(block, i);
        if (rate && rate->is_persistable && !has_file(context, path, rate)) {
            context_fail(context,
                         "'%s' has no optimizer state, such as '%s'; to start from weights alone, "
                         "use --init-from",
                         path, rate->name);
        }
    }
}

void project_load_all(Context *context, const Journal *journal, SourceProgram *program,
                      const SourceProgram *startup, const char *path) {
    require_weights(context, program, path);
    if (has_separate_files(context, program, path)) {
        require_state(context, program, path);
    }
    source_read_weights(context, program, path);
    if (startup) {
        check_learning_rate(journal, program, startup, path);
    }
}
