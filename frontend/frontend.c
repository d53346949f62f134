/* Builds a module from a surveyed program: its inputs, its ops and its outputs. */
#include "frontend/frontend.h"

#include "frontend/importers.h"
#include "frontend/options.h"
#include "frontend/persistence.h"
#include "frontend/stand_in.h"
#include "frontend/state.h"
#include "frontend/survey.h"
#include "frontend/training.h"
#include "frontend/user_op.h"
#include "ir/gradient.h"

enum { IMPORTS_PER_OP = 64, SPARE_OPS = 50000 };

typedef struct Translation {
    const FrontendOptions *options;
    Flow *flow;
    FrontendSurvey survey;
    Map importers;
    Map user_ops;
    Map shapes;         /* from a feed's name to its ShapeOption */
    Map needs_lod;      /* the feeds that hold sequences although they are not declared to */
    FlowVariables kept; /* the state, once an import has shown it */
    bool bounds_sequences;
    Import import;
} Translation;

static void read_shape_options(Translation *translation, const FrontendOptions *options) {
    Context *context = translation->flow->context;
    const Strings feeds = translation->survey.feeds;
    EACH(i, options->shapes) {
        ShapeOption *option = NEW(context, ShapeOption);
        *option = option_parse_shape(context, options->shapes.items[i]);
        bool is_feed = false;
        EACH(j, feeds) {
            is_feed |= string_equals(feeds.items[j], option->name);
        }
        if (!is_feed) {
            context_fail(context, "--shape %s: %s is not a feed; the feeds are: %s",
                         options->shapes.items[i], option->name, survey_list_names(context, feeds));
        }
        map_put(&translation->shapes, option->name, option);
    }
}

static void load_user_ops(Translation *translation, const FrontendOptions *options) {
    Context *context = translation->flow->context;
    EACH(i, options->user_ops) {
        const UserOpOption option = option_parse_user_op(context, options->user_ops.items[i]);
        map_put(&translation->user_ops, option.type, user_op_load(context, option));
    }
}

static ShapeOption declared_shape(Context *context, const SourceVariable *declaration) {
    ShapeOption option = {.name = declaration->name, .rank = declaration->shape.count};
    if (option.rank > MAX_RANK) {
        context_fail(context, "the feed %s has rank %d, and the limit is %d", option.name,
                     option.rank, MAX_RANK);
    }
    EACH(axis, declaration->shape) {
        const int64_t extent = declaration->shape.items[axis];
        if (extent > MAX_EXTENT) {
            context_fail(context, "the feed %s has an extent of %lld, and the limit is %lld",
                         option.name, (long long)extent, (long long)MAX_EXTENT);
        }
        option.extents[axis] = extent < 0 ? ANY_EXTENT : (ExtentRange){extent, extent, 1};
    }
    return option;
}

/* One letter for each axis, as such shapes are usually written. */
static const char *axis_letters(const ShapeOption *shape) {
    if (shape->rank == 4) {
        const bool has_channels_last = shape->extents[3].most <= 4 && shape->extents[1].most > 4;
        return has_channels_last ? "nhwc" : "nchw";
    }
    return shape->rank == 5 ? "ncdhw" : "ntdefgpqrs";
}

static Shape symbolic_shape(Module *module, const ShapeOption *option) {
    Shape shape = {.rank = option->rank};
    for (int axis = 0; axis < shape.rank; axis++) {
        const ExtentRange range = option->extents[axis];
        if (range.least == range.most) {
            shape.dims[axis] = dim_constant(module, range.least);
            continue;
        }
        const char name[] = {axis_letters(option)[axis], '\0'};
        const Dim *symbol =
            dim_symbol(module, name, range.least / range.step, range.most / range.step);
        shape.dims[axis] = dim_plus(dim_times(symbol, range.step), range.least % range.step);
    }
    return shape;
}

static void add_input(Translation *translation, const char *name) {
    const Import *import = &translation->import;
    Module *module = import->module;
    const FlowVariable *variable = import_variable(import, name);
    const SourceVariable *declaration = variable->declaration;
    if (declaration->kind != SOURCE_TENSOR) {
        import_fail(import, "the feed %s is not a dense tensor", name);
    }
    if (declaration->unsupported_element) {
        import_fail(import, "the feed %s holds %s, which is not supported", name,
                    declaration->unsupported_element);
    }
    if (declaration->lod_levels > MAX_LOD_LEVELS) {
        import_fail(import, "the feed %s has %d levels of LoD, and the limit is %d", name,
                    declaration->lod_levels, MAX_LOD_LEVELS);
    }
    const ShapeOption *given = map_get(&translation->shapes, name);
    const ShapeOption shape = given ? *given : declared_shape(import->context, declaration);
    Port port = {
        .name = name,
        .value = value_create(module, declaration->element, symbolic_shape(module, &shape)),
    };
    if (map_get(&translation->needs_lod, name)) {
        port.lod_levels = 1;
    } else if (shape.rank > 0 && declaration->lod_levels > 0) {
        port.lod_levels = declaration->lod_levels;
    }
    Content content = {.value = port.value, .lod.levels = port.lod_levels};
    for (int level = 0; level < port.lod_levels; level++) {
        const int64_t rows = port.value->shape.dims[0]->most;
        const Dim *sequences =
            dim_symbol(module, "s", 0,
                       translation->bounds_sequences && rows < MAX_EXTENT ? rows : MAX_EXTENT - 1);
        port.lod[level] = value_create(module, ELEMENT_I64, SHAPE(dim_plus(sequences, 1)));
        port.lod[level]->name = string_printf(import->context, "%s.lod%d", name, level);
        content.lod.offsets[level] = port.lod[level];
    }
    variable_assign(import, variable, content);
    PUSH(import->context, &module->inputs, port);
}

static void add_output(const Import *import, SourceFetch fetch) {
    const FlowVariable *variable = import_variable(import, fetch.variable);
    if (variable->declaration->is_complex) {
        import_fail(import, "the output %s holds complex numbers; save paddle.as_real of it",
                    fetch.name);
    }
    const Content content = variable_tensor(import, variable);
    Port port = {.name = fetch.name, .value = content.value, .lod_levels = content.lod.levels};
    for (int level = 0; level < port.lod_levels; level++) {
        Value *reported =
            map_get_pointer(&import->state->reported_offsets, content.lod.offsets[level]);
        port.lod[level] = reported ? reported : content.lod.offsets[level];
    }
    PUSH(import->context, &import->module->outputs, port);
}

static void add_outputs(const Translation *translation) {
    EACH(i, translation->survey.fetches) {
        add_output(&translation->import, translation->survey.fetches.items[i]);
    }
    const Import *import = &translation->import;
    EACH(i, translation->options->taps) {
        const char *name = translation->options->taps.items[i];
        const FlowVariable *variable = import_variable(import, name);
        if (variable_content(import, variable).value && !variable->declaration->is_complex) {
            add_output(import, (SourceFetch){name, name});
        }
    }
}

static void build_module(void *argument) {
    Translation *translation = argument;
    Flow *flow = translation->flow;
    Context *context = flow->context;
    Import *import = &translation->import;
    import->state = NEW(context, ImportState);
    import->module = module_create(context);
    import->module->size_limit = translation->options->max_size;
    import->state->flow = flow;
    import->state->seed = translation->options->seed;
    import->state->uses_int8 = translation->options->uses_int8;
    import->state->reported_offsets = import->state->traces = (Map){.context = context};
    import->state->importers = translation->importers;
    import->state->user_ops = translation->user_ops;
    import->state->contents = NEW_ARRAY(context, Content, flow->variables.count);
    import->state->initial = NEW_ARRAY(context, Content, flow->variables.count);
    import->state->frames[0].target = import->module->body;
    import->state->ops_left = SPARE_OPS + IMPORTS_PER_OP * (int64_t)translation->survey.ops.count;
    EACH(i, translation->survey.feeds) {
        add_input(translation, translation->survey.feeds.items[i]);
    }
    if (flow->trains) {
        const TrainedVariables trained = training_import(import, translation->options->clip_norm);
        add_outputs(translation);
        training_commit(import, trained);
        return;
    }
    const Values keepers = persistence_load(import, translation->kept);
    import_ops(import, flow->main, 0, flow->main->ops.count);
    add_outputs(translation);
    persistence_store(import, translation->kept, keepers);
}

/* Paddle accepts LoD on any feed, whatever its declaration says. */
static void build_with_needed_lod(Translation *translation) {
    Context *context = translation->flow->context;
    while (!context_try(context, build_module, translation)) {
        const ImportState *state = translation->import.state;
        if (!state || !state->feed_without_lod) {
            context_fail_again(context);
        }
        map_put(&translation->needs_lod, state->feed_without_lod, translation);
    }
}

static void check_survey(Context *context, const FrontendSurvey *survey, bool trains) {
    if (survey->unsupported.count > 0) {
        Text types = {.context = context};
        EACH(i, survey->unsupported) {
            text_printf(&types, "%s%s", i > 0 ? ", " : "", survey->unsupported.items[i]);
        }
        context_fail(context,
                     "unsupported op%s: %s; cut the graph with --feed and --fetch, or supply an op "
                     "with --op TYPE=FILE.c",
                     survey->unsupported.count > 1 ? "s" : "", text_string(&types));
    }
    if (survey->fetches.count == 0 && !trains) {
        context_fail(context, "the program has no fetch ops; name its outputs with --fetch");
    }
}

Module *frontend_import(Context *context, const SourceProgram *program,
                        const FrontendOptions *options) {
    const char *place = context_set_place(context, program->path);
    Translation translation = {
        .options = options,
        .flow = flow_create(context, program),
        .importers = importers_by_type(context),
        .user_ops = {.context = context},
        .shapes = {.context = context},
        .needs_lod = {.context = context},
        .bounds_sequences = options->bounds_sequences,
        .import = {.context = context, .program = program, .block = program->blocks.items[0]},
    };
    translation.survey = survey_flow(translation.flow, options);
    if (options->has_stand_ins) {
        stand_ins_supply(&translation.user_ops, translation.survey.unsupported);
        translation.survey.unsupported.count = 0;
    }
    check_survey(context, &translation.survey, options->trains);
    read_shape_options(&translation, options);
    load_user_ops(&translation, options);
    build_with_needed_lod(&translation);
    translation.kept = options->trains ? (FlowVariables){0} : persistence_find(&translation.import);
    if (translation.kept.count > 0) {
        build_with_needed_lod(&translation);
    }
    module_remove_barriers(translation.import.module);
    context_set_place(context, place);
    return translation.import.module;
}
