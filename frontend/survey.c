/* Decides a program's feeds and fetches, and lists the ops between them. */
#include "frontend/survey.h"

#include "frontend/importers.h"
#include "frontend/options.h"
#include "frontend/training.h"

#include <string.h>

typedef struct Surveyor {
    Flow *flow;
    FrontendSurvey survey;
    Map importers;
    Map listed; /* as unsupported */
    Map user_ops;
    Map outputs; /* by the name of a saved output, that of its variable */
    Map fed;
    bool *is_written;
    bool *is_read_first;
    Strings read_first; /* the names of those, in order */
    FlowVariables from_readers;
} Surveyor;

const char *survey_list_names(Context *context, Strings names) {
    enum { MOST_SHOWN = 30 };
    Text text = {.context = context};
    for (int i = 0; i < names.count && i < MOST_SHOWN; i++) {
        text_printf(&text, "%s%s", i > 0 ? ", " : "", names.items[i]);
    }
    if (names.count > MOST_SHOWN) {
        text_printf(&text, " and %d more", names.count - MOST_SHOWN);
    }
    return names.count > 0 ? text_string(&text) : "none";
}

static bool contains(Strings names, const char *name) {
    EACH(i, names) {
        if (string_equals(names.items[i], name)) {
            return true;
        }
    }
    return false;
}

/* People often know a layer, such as conv2d_3, and not what its variables are called. */
static const char *suggest_names(const Flow *flow, const char *name) {
    Strings names = {0};
    EACH(i, flow->main->variables) {
        const char *other = flow->main->variables.items[i]->declaration->name;
        if (strstr(other, name)) {
            PUSH(flow->context, &names, other);
        }
    }
    return names.count > 0 ? string_printf(flow->context, "; these have such a part: %s",
                                           survey_list_names(flow->context, names))
                           : "; 'pdcc ir MODEL --after saved' shows them all";
}

/* A name is that of a saved output, or else of a variable of the main block. */
static FlowVariable *find_variable(const Surveyor *surveyor, const char *flag, const char *name) {
    const Flow *flow = surveyor->flow;
    const char *output = map_get(&surveyor->outputs, name);
    FlowVariable *variable = flow_find(flow, flow->main->source, output ? output : name);
    if (variable) {
        return variable;
    }
    EACH(i, flow->variables) {
        if (string_equals(flow->variables.items[i]->declaration->name, name)) {
            context_fail(flow->context,
                         "%s %s: that variable exists only inside a loop or a branch", flag, name);
        }
    }
    context_fail(flow->context, "%s %s: the program has no such variable%s", flag, name,
                 suggest_names(flow, name));
}

static FlowVariables choose_fetches(Surveyor *surveyor, const FrontendOptions *options) {
    const Flow *flow = surveyor->flow;
    const bool is_saved = options->fetches.count == 0;
    const int count = is_saved ? flow->program->fetches.count : options->fetches.count;
    FlowVariables variables = {0};
    for (int i = 0; i < count; i++) {
        const char *name =
            is_saved ? flow->program->fetches.items[i].name : options->fetches.items[i];
        FlowVariable *variable = find_variable(surveyor, is_saved ? "fetch" : "--fetch", name);
        PUSH(flow->context, &variables, variable);
        PUSH(flow->context, &surveyor->survey.fetches,
             (SourceFetch){name, variable->declaration->name});
    }
    return variables;
}

static void note_reads(Surveyor *surveyor, FlowVariables reads) {
    EACH(i, reads) {
        const FlowVariable *variable = reads.items[i];
        const int number = variable->number;
        if (variable->block == surveyor->flow->main && !variable->declaration->is_persistable &&
            variable->declaration->kind == SOURCE_TENSOR && !variable->is_cut &&
            !surveyor->is_written[number] && !surveyor->is_read_first[number]) {
            surveyor->is_read_first[number] = true;
            PUSH(surveyor->flow->context, &surveyor->read_first, variable->declaration->name);
        }
    }
}

static void check_support(Surveyor *surveyor, const FlowOp *op) {
    Context *context = surveyor->flow->context;
    const SourceOp *source = op->source;
    if (op->forward || map_get(&surveyor->importers, importer_name(context, op)) ||
        importer_supplied(&surveyor->user_ops, source)) {
        return;
    }
    const char *name = map_get(&surveyor->importers, source->type)
                           ? string_printf(context, "%s[complex]", source->saved_type)
                           : source->saved_type;
    if (!map_get(&surveyor->listed, name)) {
        map_put(&surveyor->listed, name, op);
        PUSH(context, &surveyor->survey.unsupported, name);
    }
}

static void list_ops(Surveyor *surveyor, const FlowBlock *block) {
    Context *context = surveyor->flow->context;
    EACH(i, block->ops) {
        const FlowOp *op = &block->ops.items[i];
        if (!op->is_needed) {
            continue;
        }
        PUSH(context, &surveyor->survey.ops, op->source);
        check_support(surveyor, op);
        note_reads(surveyor, op->reads);
        EACH(j, op->blocks) {
            list_ops(surveyor, op->blocks.items[j]);
        }
        EACH(j, op->outputs) {
            surveyor->is_written[op->outputs.items[j]->number] = true;
        }
    }
}

static void add_feed(Surveyor *surveyor, const char *name) {
    if (!map_get(&surveyor->fed, name)) {
        map_put(&surveyor->fed, name, name);
        PUSH(surveyor->flow->context, &surveyor->survey.feeds, name);
    }
}

/* A cut drops the saved feeds that it leaves unused. */
static void choose_feeds(Surveyor *surveyor, const FrontendOptions *options, bool is_cut) {
    const Flow *flow = surveyor->flow;
    const Strings saved =
        flow->program->feeds.count > 0 ? flow->program->feeds : surveyor->read_first;
    EACH(i, saved) {
        const FlowVariable *variable = find_variable(surveyor, "feed", saved.items[i]);
        if (!is_cut || flow_is_live(flow->main->live_at_start, variable)) {
            add_feed(surveyor, saved.items[i]);
        }
    }
    EACH(i, options->feeds) {
        add_feed(surveyor,
                 find_variable(surveyor, "--feed", options->feeds.items[i])->declaration->name);
    }
    EACH(i, surveyor->from_readers) {
        const FlowVariable *variable = surveyor->from_readers.items[i];
        if (flow_is_live(flow->main->live_at_start, variable)) {
            add_feed(surveyor, variable->declaration->name);
        }
    }
}

/* What an in-graph reader would give is fed instead. */
static void cut_readers(Surveyor *surveyor) {
    const FlowBlock *block = surveyor->flow->main;
    EACH(i, block->ops) {
        const FlowOp *op = &block->ops.items[i];
        for (int k = 0; string_equals(op->source->type, "read") && k < op->outputs.count; k++) {
            op->outputs.items[k]->is_cut = true;
            PUSH(surveyor->flow->context, &surveyor->from_readers, op->outputs.items[k]);
        }
    }
}

/* Training needs the next value of each variable that it keeps, whatever is fetched. */
static FlowVariables with_kept(const Flow *flow, FlowVariables fetches) {
    FlowVariables needed = {0};
    EACH(i, fetches) {
        PUSH(flow->context, &needed, fetches.items[i]);
    }
    EACH(i, flow->main->variables) {
        if (is_kept_in_training(flow->main->variables.items[i])) {
            PUSH(flow->context, &needed, flow->main->variables.items[i]);
        }
    }
    return needed;
}

FrontendSurvey survey_flow(Flow *flow, const FrontendOptions *options) {
    Context *context = flow->context;
    Surveyor surveyor = {
        .flow = flow,
        .importers = importers_by_type(context),
        .listed = {.context = context},
        .user_ops = {.context = context},
        .outputs = {.context = context},
        .fed = {.context = context},
        .is_written = NEW_ARRAY(context, bool, flow->variables.count),
        .is_read_first = NEW_ARRAY(context, bool, flow->variables.count),
    };
    EACH(i, flow->program->fetches) {
        const SourceFetch fetch = flow->program->fetches.items[i];
        map_put(&surveyor.outputs, fetch.name, fetch.variable);
    }
    EACH(i, options->user_ops) {
        const UserOpOption option = option_parse_user_op(context, options->user_ops.items[i]);
        map_put(&surveyor.user_ops, option.type, option.path);
    }
    EACH(i, options->feeds) {
        const char *name = options->feeds.items[i];
        find_variable(&surveyor, "--feed", name)->is_cut = !contains(flow->program->feeds, name);
    }
    cut_readers(&surveyor);
    const bool is_cut =
        options->feeds.count > 0 || (options->fetches.count > 0 && !options->trains);
    FlowVariables fetches = choose_fetches(&surveyor, options);
    EACH(i, options->taps) {
        PUSH(context, &fetches, find_variable(&surveyor, "tap", options->taps.items[i]));
    }
    flow->is_cut = is_cut;
    flow->trains = options->trains;
    flow_mark(flow, flow->trains ? with_kept(flow, fetches) : fetches);
    list_ops(&surveyor, flow->main);
    note_reads(&surveyor, fetches);
    choose_feeds(&surveyor, options, is_cut);
    return surveyor.survey;
}

FrontendSurvey frontend_survey(Context *context, const SourceProgram *program,
                               const FrontendOptions *options) {
    const char *place = context_set_place(context, program->path);
    const FrontendSurvey survey = survey_flow(flow_create(context, program), options);
    context_set_place(context, place);
    return survey;
}
