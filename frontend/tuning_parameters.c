/* Looks through the ops that a prediction needs, for parameters and for the marks of export. */
#include "frontend/tuning_parameters.h"

#include "frontend/flow.h"
#include "support/text.h"

#include <fnmatch.h>
#include <string.h>

typedef struct Search {
    Context *context;
    Map read;     /* the names of the variables that ops learn from */
    Map excluded; /* and of those that some op keeps as statistics, or writes */
    Map types;    /* of ops, to one of each */
} Search;

static bool holds_statistics(const SourceOp *op, const char *slot) {
    static const char *const slots[] = {"Mean",           "Variance", "BatchSize", "BatchSum",
                                        "BatchSquareSum", "U",        "V",         "PriorBoxVar"};
    bool holds = strstr(op->type, "quantize") && !string_equals(slot, "X");
    for (size_t k = 0; k < COUNT_OF(slots); k++) {
        holds |= string_equals(slot, slots[k]);
    }
    return holds;
}

static void note_names(Map *set, Strings names) {
    EACH(k, names) {
        map_put(set, names.items[k], names.items[k]);
    }
}

static void search_block(Search *search, const FlowBlock *block) {
    EACH(i, block->ops) {
        const FlowOp *op = &block->ops.items[i];
        const SourceOp *source = op->source;
        if (source_slot(&source->inputs, "Grad").count > 0) {
            context_fail(search->context,
                         "the program has an optimizer already, %s; leave out --loss",
                         source->saved_type);
        }
        if (!op->is_needed) {
            continue;
        }
        map_put(&search->types, strstr(source->type, "quantize") ? "quantize" : source->type,
                source);
        EACH(k, source->inputs) {
            const SourceSlot *slot = &source->inputs.items[k];
            note_names(holds_statistics(source, slot->name) ? &search->excluded : &search->read,
                       slot->variables);
        }
        EACH(k, source->outputs) {
            note_names(&search->excluded, source->outputs.items[k].variables);
        }
        EACH(b, op->blocks) {
            search_block(search, op->blocks.items[b]);
        }
    }
}

static Strings warnings_of(const Search *search) {
    Strings warnings = {0};
    PUSH(search->context, &warnings,
         map_get(&search->types, "dropout")
             ? "export has switched the model's dropout off, and fine-tuning leaves it off"
             : "if the model was trained with dropout or a regulariser, export has removed it");
    if (map_get(&search->types, "batch_norm") || map_get(&search->types, "sync_batch_norm")) {
        PUSH(search->context, &warnings,
             "export has fixed the statistics of batch norm; only its scales and biases train");
    }
    if (map_get(&search->types, "quantize")) {
        PUSH(search->context, &warnings,
             "the model is quantised, and no gradient passes its rounding; only what follows the "
             "last quantised layer trains");
    }
    return warnings;
}

static bool is_frozen(const char *name, Strings patterns, bool *has_matched) {
    bool frozen = false;
    EACH(k, patterns) {
        if (fnmatch(patterns.items[k], name, 0) == 0) {
            frozen = has_matched[k] = true;
        }
    }
    return frozen;
}

TunedParameters tuning_parameters(Context *context, const SourceProgram *program, Strings compared,
                                  Strings frozen) {
    Flow *flow = flow_create(context, program);
    FlowVariables wanted = {0};
    EACH(k, compared) {
        PUSH(context, &wanted, flow_find(flow, flow->main->source, compared.items[k]));
    }
    flow_mark(flow, wanted);
    Search search = {context, {.context = context}, {.context = context}, {.context = context}};
    note_names(&search.read, compared);
    search_block(&search, flow->main);

    TunedParameters tuned = {.warnings = warnings_of(&search)};
    bool *has_matched = NEW_ARRAY(context, bool, frozen.count);
    const char *example = "none";
    EACH(k, flow->main->source->variables) {
        const SourceVariable *variable = flow->main->source->variables.items[k];
        if (variable->data && element_is_float(variable->element) &&
            map_get(&search.read, variable->name) && !map_get(&search.excluded, variable->name)) {
            example = variable->name;
            if (!is_frozen(variable->name, frozen, has_matched)) {
                PUSH(context, &tuned.parameters, variable);
            }
        }
    }
    EACH(k, frozen) {
        if (!has_matched[k]) {
            context_fail(context, "--freeze %s matches no parameter; they have names such as %s",
                         frozen.items[k], example);
        }
    }
    if (tuned.parameters.count == 0) {
        context_fail(context, "%s depends on no parameter that is left to train",
                     compared.items[0]);
    }
    return tuned;
}
