/* Runs a startup program as a model without inputs, whose outputs are the variables. */
#include "cli/startup.h"

#include "cli/process.h"
#include "cli/run.h"
#include "support/file.h"
#include "support/text.h"

static Strings shared_variables(Context *context, const SourceBlock *startup,
                                const SourceProgram *program) {
    Map is_set = {.context = context};
    EACH(i, startup->ops) {
        const SourceSlots *slots = &startup->ops.items[i]->outputs;
        EACH(s, *slots) {
            EACH(k, slots->items[s].variables) {
                map_put(&is_set, slots->items[s].variables.items[k], startup);
            }
        }
    }
    Strings names = {0};
    EACH(b, program->blocks) {
        EACH(k, program->blocks.items[b]->variables) {
            const SourceVariable *variable = program->blocks.items[b]->variables.items[k];
            if (variable->is_persistable && variable->kind == SOURCE_TENSOR &&
                map_get(&is_set, variable->name)) {
                map_put(&is_set, variable->name, NULL);
                PUSH(context, &names, variable->name);
            }
        }
    }
    return names;
}

static void assign(Context *context, const Options *options, SourceVariable *variable,
                   const Array *array) {
    bool fits = array->element == variable->element;
    int64_t count = 1;
    EACH(axis, variable->shape) {
        const int64_t extent = variable->shape.items[axis];
        fits = fits && extent >= 0 && (extent == 0 || count <= INT64_MAX / extent);
        count = fits ? count * extent : 0;
    }
    const bool is_cut = variable->first_length > count && variable->first_length == array->count;
    if (!fits || (count != array->count && !is_cut)) {
        context_fail(context, "%s gives %s as %s, but %s declares %s%s", options->startup,
                     variable->name, array->type, options->model,
                     element_long_name(variable->element),
                     source_print_shape(context, variable->shape));
    }
    variable->data = array->data;
}

Options startup_options(Context *context, const Options *options, const SourceProgram *program) {
    Options startup = {.command = options->command,
                       .model = options->startup,
                       .frontend = {.seed = options->frontend.seed},
                       .level = 1,
                       .name = "startup"};
    startup.frontend.fetches =
        shared_variables(context, source_read(context, options->startup)->blocks.items[0], program);
    if (startup.frontend.fetches.count == 0) {
        context_fail(context, "%s sets no variable of %s", options->startup, options->model);
    }
    return startup;
}

void startup_assign(Context *context, const Options *options, SourceProgram *program,
                    Arrays arrays) {
    EACH(b, program->blocks) {
        EACH(k, program->blocks.items[b]->variables) {
            SourceVariable *variable = program->blocks.items[b]->variables.items[k];
            const Array *array = arrays_find(arrays, variable->name);
            if (array && variable->is_persistable) {
                assign(context, options, variable, array);
            }
        }
    }
}

void startup_initialise(Context *context, const Options *options, SourceProgram *program) {
    const Options startup = startup_options(context, options, program);
    const char *path = path_join(context, process_scratch_directory(context), "initial.npz");
    Strings arguments = {0};
    PUSH(context, &arguments, "--output");
    PUSH(context, &arguments, path);
    if (run_model(context, &startup, arguments) != EXIT_DONE) {
        context_fail(context, "the startup program %s failed", options->startup);
    }
    startup_assign(context, options, program, arrays_read(context, path));
}
