/* Finds a program's weights, in a file each or combined in one, and matches them to its
 * variables. */
#include "frontend/source.h"

#include <stdlib.h>
#include <string.h>

#include "frontend/read/checkpoint.h"
#include "frontend/read/content.h"
#include "frontend/read/tensor_file.h"
#include "support/file.h"
#include "support/text.h"

/* A persistable variable. Several blocks may declare it. */
typedef struct Weight {
    SourceVariable *variable;
    const SourceBlock *writer; /* the outermost open block that is known to have written it */
    bool is_needed;            /* the program may read it before writing it */
} Weight;

typedef struct Weights {
    Context *context;
    SourceProgram *program;
    VECTOR(Weight *) sorted; /* by name, as in a combined file */
    Map by_name;
    TensorFile *file;
} Weights;

static bool is_stored(const SourceVariable *variable) {
    return variable->is_persistable &&
           (variable->kind == SOURCE_TENSOR || variable->kind == SOURCE_SELECTED_ROWS);
}

static int compare_weights(const void *left, const void *right) {
    return strcmp((*(Weight *const *)left)->variable->name,
                  (*(Weight *const *)right)->variable->name);
}

static void each_stored(Weights *weights, void (*visit)(Weights *, SourceVariable *)) {
    EACH(index, weights->program->blocks) {
        const SourceBlock *block = weights->program->blocks.items[index];
        EACH(item, block->variables) {
            if (is_stored(block->variables.items[item])) {
                visit(weights, block->variables.items[item]);
            }
        }
    }
}

static void collect(Weights *weights, SourceVariable *variable) {
    if (!map_get(&weights->by_name, variable->name)) {
        Weight *weight = NEW(weights->context, Weight);
        weight->variable = variable;
        map_put(&weights->by_name, variable->name, weight);
        PUSH(weights->context, &weights->sorted, weight);
    }
}

static Weights list_weights(Context *context, SourceProgram *program) {
    Weights weights = {.context = context, .program = program, .by_name = {.context = context}};
    each_stored(&weights, collect);
    if (weights.sorted.count > 0) {
        qsort((void *)weights.sorted.items, (size_t)weights.sorted.count, sizeof(Weight *),
              compare_weights);
    }
    return weights;
}

static void copy_first_declaration(Weights *weights, SourceVariable *variable) {
    const Weight *weight = map_get(&weights->by_name, variable->name);
    *variable = *weight->variable;
}

static bool is_written(const Weight *weight, const SourceBlock *block) {
    while (block && block != weight->writer) {
        block = block->parent;
    }
    return block != NULL;
}

static void note_uses(Weights *weights, const SourceBlock *block, Strings names, bool is_write) {
    EACH(index, names) {
        Weight *weight = map_get(&weights->by_name, names.items[index]);
        if (!weight || is_written(weight, block)) {
            continue;
        }
        if (is_write) {
            weight->writer = block;
        } else {
            weight->is_needed = true;
        }
    }
}

/* The pass that joins the three projections of an attention layer declares their extents wrongly.
 */
static void forget_joined_extents(Weights *weights, const SourceOp *op, const char *slot) {
    const Strings names = source_slot(&op->inputs, slot);
    EACH(index, names) {
        const Weight *weight = map_get(&weights->by_name, names.items[index]);
        if (weight && weight->variable->shape.count > 0) {
            weight->variable->shape.items[weight->variable->shape.count - 1] = -1;
        }
    }
}

static void note_block(Weights *weights, const SourceBlock *block) {
    EACH(index, block->ops) {
        const SourceOp *op = block->ops.items[index];
        if (string_equals(op->type, "multihead_matmul")) {
            forget_joined_extents(weights, op, "W");
            forget_joined_extents(weights, op, "Bias");
        }
        bool may_skip_writes = false;
        EACH(slot, op->inputs) {
            note_uses(weights, block, op->inputs.items[slot].variables, false);
        }
        EACH(position, op->attributes) {
            const SourceAttribute *attribute = &op->attributes.items[position];
            if (attribute->kind == SOURCE_VARIABLES) {
                note_uses(weights, block, attribute->strings, false);
            }
            EACH(item, attribute->blocks) {
                note_block(weights, attribute->blocks.items[item]);
                may_skip_writes = true;
            }
        }
        for (int slot = 0; !may_skip_writes && slot < op->outputs.count; slot++) {
            note_uses(weights, block, op->outputs.items[slot].variables, true);
        }
    }
}

static void mark_needed(Weights *weights) {
    const SourceProgram *program = weights->program;
    const SourceBlock *main_block = program->blocks.items[0];
    Strings fetched = {0};
    EACH(index, program->fetches) {
        PUSH(weights->context, &fetched, program->fetches.items[index].variable);
    }
    note_uses(weights, main_block, program->feeds, true);
    note_block(weights, main_block);
    note_uses(weights, main_block, fetched, false);
}

static void read_combined(Weights *weights, const char *path) {
    tensor_file_open(weights->file, path);
    EACH(index, weights->sorted) {
        tensor_file_read(weights->file, weights->sorted.items[index]->variable);
    }
    tensor_file_close(weights->file);
}

/* The file of one variable, or NULL. A name may hold slashes, but never leaves the directory. */
static const char *find_separate(Context *context, const char *directory, const Weight *weight) {
    const char *name = weight->variable->name;
    const char *path = path_join(context, directory, name);
    return !strstr(string_printf(context, "/%s/", name), "/../") && path_is_file(path) ? path
                                                                                       : NULL;
}

static void read_separate(Weights *weights, const char *directory) {
    EACH(index, weights->sorted) {
        const Weight *weight = weights->sorted.items[index];
        const char *path = find_separate(weights->context, directory, weight);
        if (path) {
            tensor_file_open(weights->file, path);
            tensor_file_read(weights->file, weight->variable);
            tensor_file_close(weights->file);
        }
    }
}

/* Reads a .pdparams file, and the .pdopt beside it if there is one. */
static void read_checkpoint(Weights *weights, const char *path) {
    Context *context = weights->context;
    const int count = weights->sorted.count;
    SourceVariable **variables = NEW_ARRAY(context, SourceVariable *, count);
    EACH(index, weights->sorted) {
        variables[index] = weights->sorted.items[index]->variable;
    }
    const char *state =
        string_printf(context, "%.*s.pdopt", (int)(strrchr(path, '.') - path), path);
    if (checkpoint_read(context, path, variables, count) == 0) {
        context_fail(context, "'%s' has none of the program's variables, such as '%s'", path,
                     variables[0]->name);
    }
    if (path_is_file(state)) {
        checkpoint_read(context, state, variables, count);
    }
    EACH(index, weights->sorted) {
        if (weights->sorted.items[index]->is_needed && !variables[index]->data) {
            context_fail(context,
                         "'%s' has no value for '%s'; if that is an optimizer's, put '%s' beside "
                         "it, or add --startup",
                         path, variables[index]->name, path_name(state));
        }
    }
}

/* The program's file name without ".pdmodel" or ".json"; NULL if it ends otherwise. */
static const char *program_prefix(Context *context, const SourceProgram *program) {
    const char *name = path_name(program->path);
    if (!string_ends_with(name, ".pdmodel") && !string_ends_with(name, ".json")) {
        return NULL;
    }
    return string_copy(context, name, (size_t)(strrchr(name, '.') - name));
}

/* The combined file under a name that is not the program's own, or NULL. */
static const char *find_combined(Context *context, const char *directory) {
    const Strings names = directory_list(context, directory);
    const char *found = NULL;
    EACH(index, names) {
        const char *name = names.items[index];
        const char *path = path_join(context, directory, name);
        if (!path_is_file(path) ||
            !(string_equals(name, "__params__") || string_equals(name, "params") ||
              string_equals(name, "__variables__"))) {
            continue;
        }
        if (found) {
            context_fail(context, "the weights could be '%s' or '%s'; choose one with --params",
                         found, path);
        }
        found = path;
    }
    return found;
}

/* Another program's .pdiparams file may fit this one by chance, so it is only suggested. */
static _Noreturn void fail_without_weights(const Weights *weights, const char *directory,
                                           const char *prefix, const char *variable) {
    Context *context = weights->context;
    const char *advice = "put them there, or give their path with --params";
    const Strings names = directory_list(context, directory);
    EACH(index, names) {
        const char *path = path_join(context, directory, names.items[index]);
        if (string_ends_with(path, ".pdiparams") || string_ends_with(path, ".pdparams")) {
            advice = string_printf(context, "if they are in '%s', give it with --params", path);
            break;
        }
    }
    context_fail(context,
                 "no weights for '%s' in '%s': expected %s, or a file for each variable such as "
                 "'%s'; %s",
                 weights->program->path, directory,
                 prefix ? string_printf(context, "%s.pdiparams", prefix) : "__params__, params",
                 variable, advice);
}

static void read_directory(Weights *weights, const char *directory) {
    Context *context = weights->context;
    const char *prefix = program_prefix(context, weights->program);
    if (prefix) {
        const char *own =
            path_join(context, directory, string_printf(context, "%s.pdiparams", prefix));
        if (path_is_file(own)) {
            read_combined(weights, own);
            return;
        }
        own = path_join(context, directory, string_printf(context, "%s.pdparams", prefix));
        if (path_is_file(own)) {
            read_checkpoint(weights, own);
            return;
        }
    }
    Strings missing = {0};
    int needed = 0;
    EACH(index, weights->sorted) {
        const Weight *weight = weights->sorted.items[index];
        needed += weight->is_needed;
        if (weight->is_needed && !find_separate(context, directory, weight)) {
            PUSH(context, &missing, weight->variable->name);
        }
    }
    if (missing.count == 0) {
        read_separate(weights, directory);
        return;
    }
    const char *combined = find_combined(context, directory);
    if (combined) {
        read_combined(weights, combined);
    } else if (missing.count == needed) {
        fail_without_weights(weights, directory, prefix, missing.items[0]);
    } else {
        context_fail(context,
                     "no file for variable '%s' in '%s', which lacks %d of the %d that the program "
                     "needs; copy the whole directory again",
                     missing.items[0], directory, missing.count, needed);
    }
}

SourceVariables source_stored_variables(Context *context, SourceProgram *program) {
    const Weights weights = list_weights(context, program);
    SourceVariables variables = {0};
    EACH(index, weights.sorted) {
        PUSH(context, &variables, weights.sorted.items[index]->variable);
    }
    return variables;
}

void source_read_weights(Context *context, SourceProgram *program, const char *params) {
    if (params && !path_is_file(params) && !path_is_directory(params)) {
        context_fail(context, "no weights at '%s': expected a file or a directory; check --params",
                     params);
    }
    Weights weights = list_weights(context, program);
    weights.file = tensor_file_create(context);
    if (weights.sorted.count == 0) {
        if (params && path_is_file(params) && content_head(context, params).size > 0) {
            context_fail(context, "'%s' has no weights to take from '%s'; leave out --params",
                         program->path, params);
        }
        return;
    }
    mark_needed(&weights);
    if (params && path_is_file(params) && string_ends_with(params, ".pdparams")) {
        read_checkpoint(&weights, params);
    } else if (params && path_is_file(params)) {
        read_combined(&weights, params);
    } else {
        read_directory(&weights, params ? params : path_parent(context, program->path));
    }
    each_stored(&weights, copy_first_declaration);
}
