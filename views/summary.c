/* Counts what a saved program declares. */
#include "views/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/estimate.h"
#include "support/checked.h"
#include "support/text.h"

static int compare_counts(const void *left_item, const void *right_item) {
    const OpCount *left = *(const OpCount *const *)left_item;
    const OpCount *right = *(const OpCount *const *)right_item;
    return left->count != right->count ? right->count - left->count
                                       : strcmp(left->type, right->type);
}

static void count_ops(Context *context, Summary *summary, const FrontendSurvey *survey) {
    Map counts = {.context = context};
    EACH(i, survey->ops) {
        const char *type = survey->ops.items[i]->saved_type;
        OpCount *entry = map_get(&counts, type);
        if (!entry) {
            entry = NEW(context, OpCount);
            *entry = (OpCount){type, 0, true};
            map_put(&counts, type, entry);
            PUSH(context, &summary->op_types, entry);
        }
        entry->count++;
    }
    EACH(i, survey->unsupported) {
        OpCount *entry = map_get(&counts, survey->unsupported.items[i]);
        if (entry) {
            entry->is_supported = false;
        }
    }
    if (summary->op_types.count > 1) {
        qsort(summary->op_types.items, (size_t)summary->op_types.count, sizeof(OpCount *),
              compare_counts);
    }
}

static void count_parameter(Context *context, Summary *summary, const SourceVariable *variable) {
    int64_t count = 1;
    EACH(axis, variable->shape) {
        const int64_t extent = variable->shape.items[axis];
        count = checked_multiply(context, count, extent < 0 ? 0 : extent);
    }
    const int64_t bytes =
        checked_multiply(context, count, (int64_t)element_size(variable->element));
    summary->parameter_tensors++;
    summary->parameters = checked_add(context, summary->parameters, count);
    summary->parameter_bytes = checked_add(context, summary->parameter_bytes, bytes);
}

static void count_parameters(Context *context, Summary *summary) {
    Map seen = {.context = context};
    EACH(i, summary->program->blocks) {
        const SourceBlock *block = summary->program->blocks.items[i];
        EACH(j, block->variables) {
            const SourceVariable *variable = block->variables.items[j];
            if (variable->is_persistable && variable->kind == SOURCE_TENSOR &&
                !map_get(&seen, variable->name)) {
                map_put(&seen, variable->name, variable);
                count_parameter(context, summary, variable);
            }
        }
    }
}

Summary summary_create(Context *context, const SourceProgram *program,
                       const FrontendOptions *options) {
    const FrontendSurvey survey = frontend_survey(context, program, options);
    const SourceBlock *main_block = program->blocks.items[0];
    Summary summary = {
        .program = program, .op_count = survey.ops.count, .unsupported = survey.unsupported};
    EACH(i, survey.feeds) {
        const char *name = survey.feeds.items[i];
        PUSH(context, &summary.inputs, (SummaryPort){name, source_find_variable(main_block, name)});
    }
    EACH(i, survey.fetches) {
        const SourceFetch *fetch = &survey.fetches.items[i];
        PUSH(context, &summary.outputs,
             (SummaryPort){fetch->name, source_find_variable(main_block, fetch->variable)});
    }
    count_ops(context, &summary, &survey);
    const char *place = context_set_place(context, program->path);
    count_parameters(context, &summary);
    context_set_place(context, place);
    return summary;
}

Integers summary_guess_shape(const Value *value) {
    Integers extents = {0};
    for (int axis = 0; axis < value->shape.rank; axis++) {
        const double extent = fmin(dim_estimate(value->shape.dims[axis]), (double)MAX_EXTENT);
        PUSH(value->module->context, &extents, (int64_t)fmax(extent, 0));
    }
    return extents;
}

const char *summary_guess_inputs(const Module *module) {
    enum { MOST_SHOWN = 3 };
    Text text = {.context = module->context};
    for (int i = 0; i < module->inputs.count && i < MOST_SHOWN; i++) {
        const Port *port = &module->inputs.items[i];
        text_printf(&text, "%s%s %s", i > 0 ? ", " : "", port->name,
                    source_print_shape(module->context, summary_guess_shape(port->value)));
    }
    if (module->inputs.count > MOST_SHOWN) {
        text_printf(&text, " and %d more", module->inputs.count - MOST_SHOWN);
    }
    return module->inputs.count > 0 ? text_string(&text) : "no inputs";
}
