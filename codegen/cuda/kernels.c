/* Gives a thread to each point of a nest's independent axes, with the last one varying fastest so
 * that accesses coalesce. The thread runs along any other axes in order. Where there are long
 * reductions, a crew of threads shares each point. */
#include "codegen/cuda/kernels.h"

#include "codegen/c/listing.h"
#include "codegen/c/steps.h"

enum { FEWEST_SHARED_TERMS = 32 };

typedef struct Crew {
    Exprs reductions; /* those that it shares, each after any that it uses */
    const Dim *terms; /* of the longest, near enough; NULL if there is no crew */
    bool is_along_points;
} Crew;

static bool is_independent(const FlatNest *flat, int axis) {
    return flat->independent_axes >> axis & 1U;
}

static const Dim *at_first_point(const Atom *atom, void *state) {
    (void)state;
    return atom->kind == ATOM_AXIS ? dim_constant(atom->dim->module, 0) : NULL;
}

/* NULL if the data decides. */
static const Dim *terms_of(const Expr *reduction) {
    const Dim *terms = expr_as_dim(expr_subtract(reduction->operands[1], reduction->operands[0]));
    return terms ? dim_substitute(terms, at_first_point, NULL) : NULL;
}

static void mark_outermost(const Expr *expr, Map *marked) {
    if (expr->has_reduce && !map_get_pointer(marked, expr)) {
        map_put_pointer(marked, expr, expr);
        for (int k = 0; k < expr->count - (expr->kind == EXPR_REDUCE); k++) {
            mark_outermost(expr->operands[k], marked);
        }
    }
}

/* Whether some load is adjacent from point to point, but not from term to term. */
static bool runs_along_points(const Nest *nest, const Expr *reduction) {
    const int last = nest->extents.rank - 1;
    const Exprs nodes = nest_nodes(&(Nest){.value = reduction});
    for (int k = 0; last >= 0 && k < nodes.count; k++) {
        const Expr *load = nodes.items[k];
        if (load->kind == EXPR_LOAD && load->indices & USES_COUNTER) {
            const Dim *across =
                subscript_slope(load->operands[0], dim_axis(last, nest->extents.dims[last]));
            const Dim *along = subscript_slope(load->operands[0], reduction->dim);
            if (across && dim_is(across, 1) && !(along && dim_is(along, 1))) {
                return true;
            }
        }
    }
    return false;
}

/* All of a block must meet at a crew's barriers, which rules out guards and serial axes. */
static Crew crew_of(const FlatNest *flat) {
    const Nest *nest = &flat->nest;
    Crew crew = {0};
    if (nest->guard || nest->value->has_self ||
        flat->independent_axes != (1U << nest->extents.rank) - 1) {
        return crew;
    }
    Map outermost = {.context = nest->value->module->context};
    mark_outermost(nest->value, &outermost);
    const Exprs nodes = nest_nodes(nest);
    EACH(k, nodes) {
        const Expr *node = nodes.items[k];
        const bool is_outermost = node->kind == EXPR_REDUCE && map_get_pointer(&outermost, node);
        const Dim *terms = is_outermost ? terms_of(node) : NULL;
        if (terms && terms->most >= FEWEST_SHARED_TERMS) {
            PUSH(outermost.context, &crew.reductions, node);
            crew.terms = crew.terms ? dim_max(crew.terms, terms) : terms;
            crew.is_along_points |= runs_along_points(nest, node);
        }
    }
    return crew;
}

/* Which axes the statements mention. A kernel that declared others would draw warnings. */
static unsigned used_axes(const Nest *nest, bool is_epilogue) {
    unsigned used = is_epilogue ? 0 : nest->index.at[0]->indices;
    used |= nest->guard ? nest->guard->indices : 0;
    const Exprs nodes = nest_nodes(&(Nest){.value = nest->value});
    EACH(n, nodes) {
        const Expr *node = nodes.items[n];
        for (int k = 0; !(is_epilogue && node->kind == EXPR_SELF) && k < node->count; k++) {
            used |= node->operands[k]->kind == EXPR_DIM ? node->operands[k]->indices : 0;
        }
    }
    return used | (nest->value->kind == EXPR_DIM ? nest->value->indices : 0);
}

/* Declares the index of each independent axis, from the number in `point`. */
static void declare_axes(Body *body, const char *index_type, const char *point, unsigned used) {
    const FlatNest *flat = body->flat;
    int first = 0;
    while (first < flat->nest.extents.rank && !is_independent(flat, first)) {
        first++;
    }
    if (!(used & flat->independent_axes)) {
        return;
    }
    const bool peels = flat->independent_axes >> first > 1;
    if (peels) {
        body_line(body, "%s rest = %s;", index_type, point);
    }
    for (int axis = flat->nest.extents.rank - 1; axis > first; axis--) {
        if (is_independent(flat, axis)) {
            body_line(body, "%spdrt_peel(rest, %s);",
                      used >> axis & 1U ? string_printf(body->context, "const int64_t i%d = ", axis)
                                        : "",
                      body_dim(body, flat->nest.extents.dims[axis]).text);
        }
    }
    if (used >> first & 1U) {
        body_line(body, "const int64_t i%d = %s;", first, peels ? "rest" : point);
    }
}

static void write_statements(Body *body, const Crew *crew, const Dim *points) {
    const FlatNest *flat = body->flat;
    const Nest *nest = &flat->nest;
    const char *index_type = points->most <= INT32_MAX ? "uint32_t" : "uint64_t";
    body_open(body, crew->terms ? "PDRT_EACH_CREW(crew, work)"
                                : string_printf(body->context, "PDRT_EACH_POINT(%s, point, work)",
                                                index_type));
    declare_axes(body, index_type, crew->terms ? "crew.point()" : "point",
                 used_axes(nest, body->tile_element != NULL));
    EACH(k, crew->reductions) {
        body_reduce_in_crew(body, crew->reductions.items[k]);
    }
    if (crew->terms) {
        body_open(body, "if (crew.leads())");
    }
    for (int axis = 0; axis < nest->extents.rank; axis++) {
        if (!is_independent(flat, axis)) {
            body_open_axis(body, axis, NULL, "0", body_dim(body, nest->extents.dims[axis]).text);
        }
    }
    if (nest->guard) {
        body_open(body, string_printf(body->context, "if (%s)", body_expr(body, nest->guard).text));
    }
    const char *target =
        body->tile_element
            ? body->tile_element
            : string_printf(body->context, "result[%s]", body_expr(body, nest->index.at[0]).text);
    body_line(body, "%s = %s;", target, body_expr(body, nest->value).text);
}

/* None if any extent is 0, as what is moved out of an empty loop might be out of range. */
static const Dim *count_points(const FlatNest *flat) {
    const Dim *one = dim_constant(flat->nest.value->module, 1);
    const Dim *points = one;
    for (int axis = 0; axis < flat->nest.extents.rank; axis++) {
        const Dim *extent = dim_max(flat->nest.extents.dims[axis], dim_plus(one, -1));
        points = dim_multiply(points, is_independent(flat, axis) ? extent : dim_min(extent, one));
    }
    return points;
}

static const char *launch_code(const Body *body, const Crew *crew) {
    Text text = {.context = body->context};
    if (crew->terms) {
        text_printf(&text, "pdrt_launch_crews(context, " FUNCTION_NAME ", points, terms, %s, ",
                    crew->is_along_points ? "PDRT_ALONG_POINTS" : "PDRT_ALONG_TERMS");
    } else {
        text_append(&text, "pdrt_launch_points(context, " FUNCTION_NAME ", points, ");
    }
    EACH(k, body->parameters) {
        text_printf(&text, "%s, ", body->parameters.items[k].name);
    }
    text_append(&text, "result)");
    return text_string(&text);
}

/* With long lines broken. */
static const char *lay_out(Context *context, int depth, const char *line) {
    Listing listing = {.context = context, .depth = depth};
    Text text = {.context = context};
    listing_add(&listing, "%s", line);
    listing_write(&listing, (Strings){0}, &text);
    return text_string(&text);
}

static const char *launcher_head(Context *context, const char *name, const Crew *crew,
                                 const char *parameters, const char *ending) {
    return lay_out(context, 0,
                   string_printf(context,
                                 "pdrt_status pdrt_launch_%s(pdrt_context *context, "
                                 "int64_t points, %s%s)%s",
                                 name, crew->terms ? "int64_t terms, " : "", parameters, ending));
}

DeviceKernel device_kernel(DeviceKernels *kernels, const FlatNest *flat, bool is_epilogue,
                           const char *hint) {
    Body *body = body_create(flat);
    Context *context = body->context;
    const Crew crew = crew_of(flat);
    const Dim *points = count_points(flat);
    body->is_for_device = true;
    body->tile_element = is_epilogue ? "result[point]" : NULL;
    write_statements(body, &crew, points);
    const char *statements = body_finish(body);
    const char *parameters = strings_join(context, loop_declarations(body, true));
    const char *text = string_printf(
        context, "%s%s}\n\n%s%s}\n",
        lay_out(context, 0,
                string_printf(context, "PDRT_KERNEL " FUNCTION_NAME "(pdrt_work work, %s) {",
                              parameters)),
        statements, launcher_head(context, FUNCTION_NAME, &crew, parameters, " {"),
        lay_out(context, 1, string_printf(context, "return %s;", launch_code(body, &crew))));
    const bool is_new = !map_get(&kernels->functions.names, text);
    const char *name = loop_define(&kernels->functions, text, hint);
    if (is_new) {
        text_append(&kernels->prototypes, launcher_head(context, name, &crew, parameters, ";"));
    }
    return (DeviceKernel){string_printf(context, "pdrt_launch_%s", name), body, points, crew.terms};
}

const char *device_kernels_header(const DeviceKernels *kernels) {
    return string_printf(kernels->prototypes.context,
                         "/* The launchers of the model's own kernels. */\n"
                         "#ifndef PDRT_DEVICE_LOOPS_H\n"
                         "#define PDRT_DEVICE_LOOPS_H\n\n"
                         "#include \"runtime/cuda/device.h\"\n\n"
                         "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                         "%s\n"
                         "#ifdef __cplusplus\n}\n#endif\n\n"
                         "#endif\n",
                         text_string(&kernels->prototypes));
}

const char *device_kernels_source(const DeviceKernels *kernels) {
    return string_printf(kernels->prototypes.context,
                         "/* The model's own kernels: the loops that no other kernel covers. */\n"
                         "#include \"" DEVICE_LOOPS_HEADER "\"\n\n"
                         "#include \"kernels/cuda/cuda_loops.cuh\"\n\n%s",
                         text_string(&kernels->functions.definitions));
}
