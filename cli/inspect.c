/* pdcc inspect: describes a saved program. It needs no weights and imports nothing, so it also
 * works on a program that cannot be compiled. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/model.h"
#include "support/checked.h"
#include "support/text.h"

typedef struct Tensor {
    const char *name;
    const SourceVariable *variable; /* or NULL if it is not declared */
} Tensor;

typedef VECTOR(Tensor) Tensors;

typedef struct OpCount {
    const char *type;
    int count;
    bool is_supported;
} OpCount;

typedef struct Summary {
    const SourceProgram *program;
    const char *version; /* or NULL if the file does not say */
    Tensors inputs;
    Tensors outputs;
    int op_count;
    VECTOR(OpCount *) op_types; /* the commonest first */
    Strings unsupported;
    int64_t parameter_tensors;
    int64_t parameters;
    int64_t parameter_bytes;
} Summary;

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

static Summary summarise(Context *context, const Options *options) {
    const SourceProgram *program = source_read(context, options->model);
    const FrontendSurvey survey = frontend_survey(context, program, &options->frontend);
    const SourceBlock *main_block = program->blocks.items[0];
    Summary summary = {
        .program = program, .op_count = survey.ops.count, .unsupported = survey.unsupported};
    if (program->format == SOURCE_PROGRAM_DESC && program->version > 0) {
        summary.version =
            string_printf(context, "%" PRId64 ".%" PRId64 ".%" PRId64, program->version / 1000000,
                          program->version / 1000 % 1000, program->version % 1000);
    }
    EACH(i, survey.feeds) {
        const char *name = survey.feeds.items[i];
        PUSH(context, &summary.inputs, (Tensor){name, source_find_variable(main_block, name)});
    }
    EACH(i, survey.fetches) {
        const SourceFetch *fetch = &survey.fetches.items[i];
        PUSH(context, &summary.outputs,
             (Tensor){fetch->name, source_find_variable(main_block, fetch->variable)});
    }
    count_ops(context, &summary, &survey);
    const char *place = context_set_place(context, program->path);
    count_parameters(context, &summary);
    context_set_place(context, place);
    return summary;
}

static const char *format_name(const SourceProgram *program) {
    return program->format == SOURCE_PIR ? "PIR" : "ProgramDesc";
}

static const char *type_name(const SourceVariable *variable) {
    return variable->unsupported_element ? variable->unsupported_element
                                         : element_long_name(variable->element);
}

static void append_shape(Text *text, Integers shape, const char *unknown) {
    text_append(text, "[");
    EACH(axis, shape) {
        text_append(text, axis > 0 ? ", " : "");
        if (shape.items[axis] < 0) {
            text_append(text, unknown);
        } else {
            text_printf(text, "%" PRId64, shape.items[axis]);
        }
    }
    text_append(text, "]");
}

/* A name as it is, unless JSON would escape some of it. */
static const char *printable(Context *context, const char *name) {
    Text text = {.context = context};
    text_append_json(&text, name);
    return text.length == strlen(name) + 2 ? name : text_string(&text);
}

static void describe_tensors(Text *text, const char *title, Tensors tensors) {
    text_printf(text, "\n%s:\n", title);
    EACH(i, tensors) {
        const SourceVariable *variable = tensors.items[i].variable;
        text_printf(text, "  %-32s", printable(text->context, tensors.items[i].name));
        if (variable) {
            text_printf(text, " %s ", type_name(variable));
            append_shape(text, variable->shape, "?");
        }
        if (variable && variable->lod_levels > 0) {
            text_printf(text, ", LoD level %d", variable->lod_levels);
        }
        text_append(text, "\n");
    }
}

static void describe(Text *text, const Summary *summary) {
    text_printf(text, "%s: %s%s%s\n", summary->program->path, format_name(summary->program),
                summary->version ? ", saved by Paddle " : "",
                summary->version ? summary->version : "");
    text_printf(text, "%" PRId64 " parameters in %" PRId64 " tensors, %" PRId64 " bytes\n",
                summary->parameters, summary->parameter_tensors, summary->parameter_bytes);
    describe_tensors(text, "inputs", summary->inputs);
    describe_tensors(text, "outputs, as declared", summary->outputs);
    text_printf(text, "\n%d ops of %d types:\n", summary->op_count, summary->op_types.count);
    EACH(i, summary->op_types) {
        const OpCount *entry = summary->op_types.items[i];
        text_printf(text, "  %5d %s%s\n", entry->count, printable(text->context, entry->type),
                    entry->is_supported ? "" : " (unsupported)");
    }
    if (summary->unsupported.count == 0) {
        text_append(text, "\nEvery op is supported.\n");
        return;
    }
    text_append(text, "\nUnsupported ops: ");
    EACH(i, summary->unsupported) {
        text_printf(text, "%s%s", i > 0 ? ", " : "",
                    printable(text->context, summary->unsupported.items[i]));
    }
    text_append(text, "\nCut them off with --feed or --fetch, or supply them with --op.\n");
}

static void describe_tensors_as_json(Text *text, const char *key, Tensors tensors) {
    text_printf(text, "  \"%s\": [", key);
    EACH(i, tensors) {
        const SourceVariable *variable = tensors.items[i].variable;
        text_printf(text, "%s\n    {\"name\": ", i > 0 ? "," : "");
        text_append_json(text, tensors.items[i].name);
        if (variable) {
            text_append(text, ", \"dtype\": ");
            text_append_json(text, type_name(variable));
            text_append(text, ", \"shape\": ");
            append_shape(text, variable->shape, "-1");
            text_printf(text, ", \"lod_levels\": %d", variable->lod_levels);
        }
        text_append(text, "}");
    }
    text_append(text, "\n  ],\n");
}

static void describe_as_json(Text *text, const Summary *summary) {
    text_append(text, "{\n  \"program\": ");
    text_append_json(text, summary->program->path);
    text_printf(text,
                ",\n  \"format\": \"%s\",\n  \"paddle_version\": ", format_name(summary->program));
    text_printf(text, summary->version ? "\"%s\",\n" : "%s,\n",
                summary->version ? summary->version : "null");
    describe_tensors_as_json(text, "inputs", summary->inputs);
    describe_tensors_as_json(text, "outputs", summary->outputs);
    text_printf(text,
                "  \"parameters\": {\"tensors\": %" PRId64 ", \"elements\": %" PRId64
                ", \"bytes\": %" PRId64 "},\n  \"op_count\": %d,\n  \"ops\": {",
                summary->parameter_tensors, summary->parameters, summary->parameter_bytes,
                summary->op_count);
    EACH(i, summary->op_types) {
        text_printf(text, "%s\n    ", i > 0 ? "," : "");
        text_append_json(text, summary->op_types.items[i]->type);
        text_printf(text, ": %d", summary->op_types.items[i]->count);
    }
    text_append(text, "\n  },\n  \"unsupported\": [");
    EACH(i, summary->unsupported) {
        text_append(text, i > 0 ? ", " : "");
        text_append_json(text, summary->unsupported.items[i]);
    }
    text_append(text, "]\n}\n");
}

static void check(Context *context, const Options *options) {
    if (options->lists_ops && (options->model || options->as_json)) {
        context_fail(context, "--ops takes neither a MODEL nor --json");
    }
}

static int run(Context *context, const Options *options) {
    if (options->lists_ops) {
        fputs(frontend_describe_ops(context), stdout);
        return EXIT_DONE;
    }
    if (model_is_text(context, options)) {
        context_fail(context, "%s is IR text, not a saved program; 'pdcc ir' checks and prints it",
                     options->model);
    }
    const Summary summary = summarise(context, options);
    Text text = {.context = context};
    (options->as_json ? describe_as_json : describe)(&text, &summary);
    fputs(text_string(&text), stdout);
    return EXIT_DONE;
}

const Command command_inspect = {
    .name = "inspect",
    .arguments = "MODEL",
    .summary = "Lists the inputs, outputs, ops and sizes, and every unsupported op",
    .example = "pdcc inspect my_model/ --json",
    .flag_groups = FLAGS_MODEL | FLAGS_TRAIN | FLAGS_INSPECT,
    .check = check,
    .run = run,
};
