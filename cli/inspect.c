/* pdcc inspect: describes a saved program, even one that cannot be compiled. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/measure.h"
#include "cli/model.h"
#include "frontend/source_print.h"
#include "support/text.h"
#include "views/layers.h"
#include "views/summary.h"
#include "views/units.h"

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

static void describe_tensors(Text *text, const char *title, SummaryPorts tensors) {
    text_printf(text, "\n%s:\n", title);
    EACH(i, tensors) {
        const SourceVariable *variable = tensors.items[i].variable;
        text_printf(text, "  %-32s", string_printable(text->context, tensors.items[i].name));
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

static void describe_measures(Text *text, const Summary *summary, const Measures *measures) {
    Context *context = text->context;
    text_printf(text, "\ncost, at %s:\n",
                string_printable(context, summary_guess_inputs(measures->module)));
    text_printf(text, "  arithmetic   %s%s%s\n",
                units_count(context, measures->cost.operations, "FLOP"),
                measures->cost.has_blocks ? ", with each loop body and branch once" : "",
                summary->unsupported.count > 0 ? ", without the unsupported ops" : "");
    if (measures->has_memory) {
        const Timeline *memory = &measures->memory;
        text_printf(text, "  weights      %s, as packed\n  activations  %s for each context\n",
                    units_bytes(context, memory->constant_bytes),
                    units_bytes(context, memory->arena_bytes));
        if (memory->state_bytes > 0) {
            text_printf(text, "  variables    %s\n", units_bytes(context, memory->state_bytes));
        }
    }
}

static void describe_ops(Text *text, const Summary *summary, const Measures *measures) {
    text_printf(text, "\n%d ops of %d types:\n", summary->op_count, summary->op_types.count);
    EACH(i, summary->op_types) {
        const OpCount *entry = summary->op_types.items[i];
        const char *type = string_printable(text->context, entry->type);
        const double *operations = map_get(&measures->cost.by_origin, entry->type);
        if (entry->is_supported && operations && *operations > 0) {
            text_printf(text, "  %5d %-28s %10s %5.1f%%\n", entry->count, type,
                        units_count(text->context, *operations, "FLOP"),
                        100 * *operations / measures->cost.operations);
        } else {
            text_printf(text, "  %5d %s%s\n", entry->count, type,
                        entry->is_supported ? "" : " (unsupported)");
        }
    }
}

static void describe(Text *text, const Summary *summary, const Measures *measures) {
    Context *context = text->context;
    text_printf(text, "%s: %s\n", string_printable(context, summary->program->path),
                source_print_format(context, summary->program));
    text_printf(text, "%" PRId64 " parameters in %" PRId64 " tensors, %s\n", summary->parameters,
                summary->parameter_tensors, units_bytes(context, (double)summary->parameter_bytes));
    describe_tensors(text, "inputs", summary->inputs);
    describe_tensors(text, "outputs, as declared", summary->outputs);
    if (measures->module) {
        describe_measures(text, summary, measures);
    }
    describe_ops(text, summary, measures);
    if (measures->problem) {
        text_printf(text, "\nIt does not compile as it is: %s\n",
                    string_printable(context, measures->problem));
    }
    if (summary->unsupported.count == 0) {
        text_append(text, "\nEvery op is supported.\n");
        return;
    }
    text_append(text, "\nUnsupported ops: ");
    EACH(i, summary->unsupported) {
        text_printf(text, "%s%s", i > 0 ? ", " : "",
                    string_printable(text->context, summary->unsupported.items[i]));
    }
    text_append(text, "\nCut them off with --feed or --fetch, or supply them with --op.\n");
}

static void describe_tensors_as_json(Text *text, const char *key, SummaryPorts tensors) {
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

static void describe_measures_as_json(Text *text, const Measures *measures) {
    text_append(text, "  \"assumed_shapes\": {");
    for (int i = 0; measures->module && i < measures->module->inputs.count; i++) {
        const Port *port = &measures->module->inputs.items[i];
        text_append(text, i > 0 ? ", " : "");
        text_append_json(text, port->name);
        text_append(text, ": ");
        append_shape(text, summary_guess_shape(port->value), "");
    }
    text_printf(text, measures->module ? "},\n  \"flops\": %.15g" : "},\n  \"flops\": null",
                measures->cost.operations);
    if (measures->has_memory) {
        const Timeline *memory = &measures->memory;
        text_printf(text,
                    ",\n  \"memory\": {\"weights\": %.15g, \"activations\": %.15g, "
                    "\"variables\": %.15g}",
                    memory->constant_bytes, memory->arena_bytes, memory->state_bytes);
    } else {
        text_append(text, ",\n  \"memory\": null");
    }
    text_append(text, ",\n  \"problem\": ");
    if (measures->problem) {
        text_append_json(text, measures->problem);
    }
    text_append(text, measures->problem ? ",\n" : "null,\n");
}

static void describe_as_json(Text *text, const Summary *summary, const Measures *measures) {
    const SourceProgram *program = summary->program;
    text_append(text, "{\n  \"program\": ");
    text_append_json(text, program->path);
    text_printf(text, ",\n  \"format\": \"%s\",\n  \"paddle_version\": ",
                program->format == SOURCE_PIR ? "PIR" : "ProgramDesc");
    const char *release = source_print_release(text->context, program);
    text_printf(text, release ? "\"%s\",\n" : "%s,\n", release ? release : "null");
    describe_tensors_as_json(text, "inputs", summary->inputs);
    describe_tensors_as_json(text, "outputs", summary->outputs);
    describe_measures_as_json(text, measures);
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
    SourceProgram *program = source_read(context, options->model);
    Text text = {.context = context};
    if (options->profile) {
        const LayerTime *model = layers_read(context, program, options->profile);
        (options->as_json ? layers_print_json : layers_print)(&text, model);
        text_append(&text, options->as_json ? "\n" : "");
    } else {
        const Summary summary = summary_create(context, program, &options->frontend);
        const Measures measures = measure_model(context, options);
        (options->as_json ? describe_as_json : describe)(&text, &summary, &measures);
    }
    fputs(text_string(&text), stdout);
    return EXIT_DONE;
}

const Command command_inspect = {
    .name = "inspect",
    .arguments = "MODEL",
    .summary = "Lists the inputs, outputs, ops, FLOPs and memory, and every unsupported op",
    .example = "pdcc inspect my_model/ --json",
    .flag_groups = FLAGS_MODEL | FLAGS_TRAIN | FLAGS_INSPECT,
    .check = check,
    .run = run,
};
